"""What names suggest. They only break ties that a table's structure leaves."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from jaxts.series.tables.cells import CLOCK, MONTH, Kind, kind_of

_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
UNITS = ("year", "quarter", "month", "week", "weekday", "day", "hour", "minute", "second")
_OTHER_SPELLINGS = {
    "quarter": "q",
    "week": "w|wk|week of year",
    "weekday": "day of week",
    "day": "d|day of year",
    "hour": "h|hr|he|hour ending",
}
_UNITS = "|".join(
    [*UNITS, "(.+ )?period", "step", "day of (week|year)", "week of year", "hour ending"]
)

ID = re.compile(r"(.+ )?(id|name)|key|series|ticker|symbol")
CODE = re.compile(r"(.+ )?(id|code|iso|fips)\d?")
LABEL = re.compile(r"(class |true )?(labels?|class|target)")
VALUE = re.compile("(obs )?value")
ROW_NUMBER = re.compile(r"|index|unnamed 0")
TIME = re.compile(r"(date ?)?time( ?(stamp|step|points?|period|idx|index|s|ms|ns|sec))?|date")
CALENDAR = re.compile(_UNITS)
# "T" may be a temperature and "hours" a workload, so these count only if nothing else is a time.
MAYBE_TIME = re.compile(rf"t|ts|ds|hh|({_UNITS})s")
# Names that tools give to the columns of any matrix.
FEATURE = re.compile(r"(x|v|f|att|col|column|dim|feature|val|value)? ?\d+( \d+)?")
CHANNEL = re.compile("open|high|low|close|adj close|volume")

_CYCLES = {
    "month": (re.compile(rf"{MONTH}\.?"), "jan feb mar apr may jun jul aug sep oct nov dec"),
    "weekday": (
        re.compile(r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"),
        "mon tue wed thu fri sat sun",
    ),
}
_NUMBER = re.compile(r"\d{1,15}(?:\.\d+)?")


def words(name: Hashable) -> str:
    """`storeID` and `Store_id` are both `store id`."""
    return _BREAK.sub(" ", str(name)).strip().casefold()


def is_named(name: Hashable, *patterns: re.Pattern) -> bool:
    """Whether the words of `name` fit a pattern, however they are joined or capitalised."""
    spelled = words(name)
    return any(pattern.fullmatch(spelled) for pattern in patterns)


def names_a_time(name: Hashable) -> bool:
    return is_named(name, TIME, CALENDAR, MAYBE_TIME)


@lru_cache(4096, typed=True)
def family(name: Hashable) -> str | None:
    """What the names of one run of steps share: `w#` for W0 and W1; None if `name` is no step."""
    text, kind = str(name).strip().casefold(), kind_of(name)
    if kind is Kind.TIME:
        return "clock" if CLOCK.fullmatch(text) else "date"
    if kind is Kind.NUMBER:
        return "#"
    cycles = [cycle for cycle, (pattern, _) in _CYCLES.items() if pattern.fullmatch(text)]
    return cycles[0] if cycles else _NUMBER.sub("#", text) if _NUMBER.search(text) else None


def unit_of(name: Hashable) -> str:
    """The unit of time in `week`, `W3`, `d_12` or `Jan`; "" if there is none."""
    word = words(family(name) or name).removesuffix("s")
    return next(
        (unit for unit in UNITS if word in (unit, *_OTHER_SPELLINGS.get(unit, unit).split("|"))), ""
    )


def step_numbers(names: Sequence) -> np.ndarray | None:
    """The numbers in t1, t10, t2, or those of months or weekdays, if all are of one family."""
    shared, texts = family(names[0]), [str(name).strip().casefold() for name in names]
    if shared is None or any(family(name) != shared for name in names):
        return None
    if shared in _CYCLES:
        return np.array([_CYCLES[shared][1].index(text[:3]) // 4 + 1 for text in texts])
    numbers = np.array([_NUMBER.findall(text) for text in texts], float)
    varying = numbers[:, (numbers != numbers[0]).any(axis=0) | (len(names) == 1)]
    # As in `1960 [YR1960]`, several numbers may count along with each other.
    return varying[:, 0] if varying.size and not np.diff(varying - varying[0]).any() else None
