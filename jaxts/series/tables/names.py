"""The column names that say what a column is for."""

import re
from collections.abc import Hashable

from jaxts.series.tables.cells import MONTH, Kind, kind_of

_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_UNITS = "year|quarter|month|week|weekday|day|hour|minute|second|period|step"

ID = re.compile(r"(.+ )?(id|name)|key|series|ticker|symbol")
LABEL = re.compile(r"(class |true )?(labels?|class|target)")
VALUE = re.compile("value")
ROW_NUMBER = re.compile(r"|index|unnamed 0")
TIME = re.compile(r"(date ?)?time( ?(stamp|step|point|idx|index|s|ms|ns|sec))?|date")
CALENDAR = re.compile(_UNITS)
HOUR = re.compile("hour")
# "T" may be a temperature and "hours" a workload, so these count only if nothing else is a time.
MAYBE_TIME = re.compile(rf"t|ts|ds|({_UNITS})s")

# Names of the steps of a series that runs along a row.
STEP = re.compile(rf"(t|h|d|time|{_UNITS}) ?\d+|{MONTH}")
# Names that tools give to the columns of any matrix.
FEATURE = re.compile(r"(x|v|f|w|att|col|column|dim|feature|val|value)? ?\d+( \d+)?|[xyz]")


def words(name: Hashable) -> str:
    """`storeID` and `Store_id` are both `store id`."""
    return _BREAK.sub(" ", str(name)).strip().casefold()


def is_named(name: Hashable, *patterns: re.Pattern) -> bool:
    """Whether the words of `name` fit a pattern, however they are joined or capitalised."""
    spelled = words(name)
    return any(pattern.fullmatch(spelled) for pattern in patterns)


def names_a_role(name: Hashable) -> bool:
    return is_named(name, ID, LABEL, TIME, CALENDAR)


def names_a_time(name: Hashable) -> bool:
    return is_named(name, TIME, CALENDAR, MAYBE_TIME)


def names_a_feature(name: Hashable) -> bool:
    return is_named(name, FEATURE)


def names_a_step(name: Hashable) -> bool:
    return is_named(name, STEP) or kind_of(name) is Kind.TIME
