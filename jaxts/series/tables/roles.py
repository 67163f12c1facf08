"""What each column of a table is for, and where its times are: in the header or in a column."""

from collections import Counter
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.keys import Counts, is_name
from jaxts.series.tables.table import TOP_ROWS, Coded, Column, Table, describe
from jaxts.series.tables.times import (
    are_years,
    is_clock,
    is_even,
    join_times,
    on_calendar,
    read_times,
    unwrapped,
)

# How surely a run of names are steps: x1 could be a sensor, t1 hardly, 1960 not.
NUMBERED, TIMED, DATED = range(3)
_LARGEST = dict(
    zip((*names.UNITS, "period"), (2200, 4, 13, 53, 7, 366, 24, 59, 60, 300), strict=True)
)


class Run(NamedTuple):
    """Columns whose names are of one family, like W0, W1, W2."""

    columns: list[Column]
    certainty: int


class Roles:
    """Columns by role. None is an open question; [] says that there is no such column."""

    def __init__(self, table: Table) -> None:
        self.table, options = table, table.options
        self.id = table.find("id", options.id)
        self.time = table.find("time", options.time)
        self.label = table.find("label", options.label)
        self.value = table.find("value", options.value)
        self.ignore = table.find("ignore", options.ignore)
        if twice := [column for column, count in self._taken().items() if count > 1]:
            raise ValueError(f"The options name {describe(twice)} twice. Give it one role.")
        self.label_is_guessed = False
        self.counts = Counts(len(table))
        self._top = Counts(min(len(table), TOP_ROWS))
        self.runs = _find_runs(self.values())
        self.time = self._find_time() if self.time is None else self.time

    def _taken(self) -> Counter[Column]:
        roles = (self.id, self.time, self.label, self.value, self.ignore)
        return Counter(column for columns in roles for column in columns or [])

    def free(self, *kinds: Kind) -> list[Column]:
        """The columns that have no role yet, and hold one of these kinds of cell, or any."""
        taken, kinds = self._taken(), kinds or tuple(Kind)
        return [each for each in self.table.columns if each not in taken and each.kind in kinds]

    def values(self) -> list[Column]:
        """Those that the option names, or else all free columns of numbers but row numbers."""
        numbers = (each for each in self.free(Kind.NUMBER) if not each.in_index)
        return self.value or [each for each in numbers if not each.numbers_rows]

    def names(self) -> list[Column]:
        """The columns that are given as ids, or that can only name things."""
        return self.id or list(filter(is_name, self.free(Kind.TEXT, Kind.NUMBER)))

    def _find_time(self) -> list[Column]:
        """The column that runs most like steps, with those that divide its steps further."""
        others = [each for each in self.free() if each.kind is Kind.TIME or not each.family]
        clocks = [each for each in others if each.kind is Kind.TIME and is_clock(each.sample)]
        ranks = {each: rank for each in others if each not in clocks and (rank := self._rank(each))}
        if not ranks:
            return clocks[:1] or self._last_index_level()
        first, *rivals = sorted(ranks, key=ranks.__getitem__, reverse=True)
        if first.kind is Kind.TIME:
            first = next((each for each in rivals if self._dates_series(first, each)), first)
        if ranks[first][0] < 2 and first.kind is Kind.NUMBER and first.n_distinct > 2:
            self._refuse_rivals(first, others)
        units = {unit: each for each in others[::-1] if (unit := _calendar_unit(each))}
        if first.kind is Kind.TIME:
            finer = [] if clocks else ["hour", "minute", "period"]
            return self._refined(first, units, finer) + clocks[:1]
        if first not in units.values() or (clocks and self._tells_apart(clocks[:1])):
            return clocks[:1] or [first]
        # Months say more than quarters or weeks, and days more than weekdays.
        spare = ["quarter", "week"] * ("month" in units) + ["weekday"] * ("day" in units)
        parts = self._refined(first, units, [unit for unit in _LARGEST if unit not in spare])
        return sorted(parts, key=attrgetter("position")) + clocks[:1]

    def _refined(self, first: Column, units: dict[str, Column], wanted: list[str]) -> list[Column]:
        """`first` and the parts of the calendar that go with it. One column stays as a value."""
        time = [first]
        for unit, part in ((unit, units[unit]) for unit in wanted if unit in units):
            is_year = unit == "year" and are_years(read_times(part.distinct.values))
            is_needed = is_year or unit in ("quarter", "month") or not self._tells_apart(time)
            if is_needed and part is not first and set(self.values()) - {*time, part}:
                time.append(part)
        return time

    def _refuse_rivals(self, named: Column, others: list[Column]) -> None:
        """Ask if only its name speaks for a column, while another has the structure of steps."""
        # A dozen values may rise by chance.
        if (len(self.table) > 12 and _mostly_rises(named.top)) or self._are_steps(named):
            return
        for rival in filter(self._are_steps, others[:6]):
            raise ValueError(
                f"The {describe([named])} is named like a time, but {describe([rival])} runs like "
                f"one. Pass time={rival.reference} or time={named.reference}."
            )

    def _are_steps(self, column: Column) -> bool:
        numbers = column.top if column.is_whole else names.step_numbers(list(column.sample))
        if numbers is None or len(np.unique(numbers)) < 3 or not is_even(np.unique(numbers)):
            return False
        return self._tells_apart([column]) and (column.mostly_repeats or _mostly_rises(numbers))

    def _tells_apart(self, time: list[Column]) -> bool:
        """Whether no two rows agree in these columns and in all that name things."""
        texts = [each for each in self.names()[:9] if each.mostly_repeats and each not in time]
        texts = [each for each in texts if not each.is_whole] or texts
        return self._top.series(texts + time) == self._top.n_rows

    def _rank(self, column: Column) -> tuple[int, ...] | None:
        """Dates (3), then years and periods (2), then even steps; names decide among equals."""
        hint = 2 * column.is_named(names.TIME, names.CALENDAR) or column.is_named(names.MAYBE_TIME)
        if column.kind is Kind.TIME:
            return 3, not column.has_gaps, column.is_named(names.TIME), len(column.stamps.values)
        if column.kind is Kind.TEXT:
            may_be_ids = self.runs or (column.is_unique and column.is_named(names.ID))
            if column.is_numbered and _certainty(list(column.sample)) and (hint or not may_be_ids):
                return 2, hint
            fits = hint and not self.runs and (column.is_numbered or column.is_unique)
            return (0, hint) if fits else None
        may_be_years = column.position < 6 and not self.runs and self.table.header
        is_candidate = hint or (may_be_years and column.is_whole)
        if not is_candidate or column.has_gaps or self.values() == [column]:
            return None
        steps = np.sort(read_times(pd.Index(column.stamps.values).unique()))
        if np.isnan(steps).any():
            return None
        is_dated = on_calendar(steps).dtype.kind == "M"
        if is_dated and len(steps) > 2 and (is_even(steps) or steps.dtype.kind == "M"):
            return 2, hint
        in_order = column.cells.is_monotonic_increasing or column.cells.is_monotonic_decreasing
        recurs = column.mostly_repeats or any(each.mostly_repeats for each in self.names())
        if hint and (is_dated or in_order or is_even(steps) or recurs):
            return is_even(steps), self._tells_apart([column]), hint
        return None

    def _dates_series(self, date: Column, steps: Column) -> bool:
        """Whether `date` belongs to whole series, like a day of signing up, while `steps` run."""
        if _calendar_unit(steps) in ("hour", "minute") or steps.has_gaps:
            return False
        if date.is_named(names.TIME) or self.counts.series([date, steps]) == date.n_distinct:
            return False
        keys = [[], *([each] for each in self.names() if each.mostly_repeats)]
        return any(self.counts.series([*key, date]) == self.counts.series(key) for key in keys)

    def _last_index_level(self) -> list[Column]:
        """As in sktime, where a frame is indexed by series and then by time."""
        last = self.table.columns[self.table.n_index_columns - 1]
        if self.table.n_index_columns < 2 or last not in self.free(Kind.NUMBER):
            return []
        is_series = self.runs and (last.name != "" or len(self.values()) >= last.n_distinct)
        return [] if is_series else [last]

    @cached_property
    def times(self) -> Coded:
        """Each row's time, as a code into the sorted distinct times."""
        first, *others = self.time or []
        if self.times_are_words():
            return Coded(np.arange(len(self.table)), np.arange(len(self.table)))
        if not others:
            codes, times = first.times
            if first.kind is Kind.TEXT and np.isin(np.diff(codes), (0, 1, 1 - len(times))).all():
                times = unwrapped(times, self.unit)
            return Coded(codes, times).ranked()
        time = [first, *others]
        parts = {_calendar_unit(each) or each.title: each.times.by_row() for each in time}
        return Coded(*pd.factorize(join_times(parts), sort=True))

    def times_are_words(self) -> bool:
        """Whether the times are all different words, which are best left in their order."""
        first, *others = self.time or []
        is_text = not others and first.kind is Kind.TEXT and first.is_unique
        return is_text and names.step_numbers(first.cells.tolist()) is None

    @property
    def unit(self) -> str:
        """The unit of time that a single time column counts in, if it says."""
        if not self.time or len(self.time) > 1 or self.times_are_words():
            return ""
        return names.unit_of(self.time[0].sample[0]) or names.unit_of(self.time[0].name)

    def summary(self, opening: str, values: list[Column]) -> str:
        """The roles in words, with every column that has none and every line that was skipped."""
        labels = "guessed labels" if self.label_is_guessed else "labels"
        used = {"ids": self.id, "times": self.time, labels: self.label}
        parts = [f"{role} from {describe(columns)}" for role, columns in used.items() if columns]
        known = {*values, *self._taken()}
        rest = [each for each in self.table.columns if each not in known]
        if rest and self.value is None:
            parts.append(f"left out {describe(rest)}")
        return "; ".join([opening, *parts, *self.table.notes])


def _mostly_rises(numbers: np.ndarray) -> bool:
    """As the times of a table do that is sorted by time, or by series and then by time."""
    changes = np.sign(np.diff(numbers))
    return bool(abs(changes.sum()) >= 0.5 * np.count_nonzero(changes))


def _calendar_unit(column: Column) -> str:
    """The unit of a column that is called month, hour or the like, if its cells could be that."""
    if not column.is_named(names.CALENDAR):
        return ""
    unit = names.unit_of(column.name) or "period"
    if column.is_numbered:
        return {"m#": "month", "q#": "quarter"}.get(names.family(column.sample[0]) or "", unit)
    fits = column.is_whole and column.top.min() >= 0 and column.top.max() <= _LARGEST[unit]
    return unit if fits else ""


def _find_runs(values: list[Column]) -> list[Run]:
    """The runs of columns that are most surely steps. Several are rivals."""
    families: dict[str | None, list[Column]] = {}
    for column in values:
        families.setdefault(column.family, []).append(column)
    blocks = [columns for family, columns in families.items() if family and len(columns) > 1]
    runs = [Run(block, _certainty([each.name for each in block[:50]])) for block in blocks[:99]]
    if 3 * sum(map(len, blocks)) < 2 * len(values):  # Among many other columns, few names count.
        runs = [
            run
            for run in runs
            if len(run.columns) >= {DATED: 2, TIMED: 3}.get(run.certainty, np.inf)
        ]
    half = max((len(run.columns) for run in runs), default=0) / 2
    runs = [
        run
        for run in runs
        if len(run.columns) >= (min(half, 3) if run.certainty == DATED else half)
    ]
    return [run for run in runs if run.certainty == max(run.certainty for run in runs)]


def _certainty(steps: list) -> int:
    if (family := names.family(steps[0])) in ("date", "clock"):
        return DATED
    if on_calendar(read_times(pd.Index(steps, tupleize_cols=False))).dtype.kind == "M":
        return DATED
    return TIMED if names.unit_of(steps[0]) or names.names_a_time(family) else NUMBERED
