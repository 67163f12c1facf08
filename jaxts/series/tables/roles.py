"""What each column of a table is for, as far as the options and the header say."""

from collections import Counter
from functools import reduce
from re import Pattern

import numpy as np
import pandas as pd

from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.column import Column, describe, repeats
from jaxts.series.tables.keys import Coded, joined, ranked
from jaxts.series.tables.table import Table
from jaxts.series.tables.times import (
    clocks_go_back,
    is_clock,
    join_times,
    on_local_clock,
    utc_offsets,
)


class Roles:
    """Columns by role. None is an open question; [] says that there is no such column."""

    def __init__(self, table: Table) -> None:
        self.table, options = table, table.options
        self.notes = list(table.notes)
        self.id = table.find("id", options.id)
        self.time = table.find("time", options.time)
        self.label = table.find("label", options.label)
        self.value = table.find("value", options.value)
        self.ignore = table.find("ignore", options.ignore)
        given = Counter(self._with_a_role())
        if twice := [column for column, count in given.items() if count > 1]:
            raise ValueError(f"The options name {describe(twice)} twice. Give it one role.")

        # The columns that no option and no rule has claimed, as an ordered set.
        self.free = dict.fromkeys(column for column in table.columns if column not in given)
        # Columns with names like `store_id` are never values, whether or not they give the ids.
        self.named_ids = self.take(self.named(names.ID))
        self._find_time()
        self._find_label()
        self.row_numbers = self.take(table.columns[:1]) if self._has_row_numbers() else []

    def _with_a_role(self) -> list[Column]:
        roles = (self.id, self.time, self.label, self.value, self.ignore)
        return [column for columns in roles for column in columns or []]

    def _find_time(self) -> None:
        dated = self.take(self.of_kind(Kind.TIME))
        calendar = self.take(self.named(names.CALENDAR))
        stamps = self.take(self.named(names.TIME))
        if self.time is not None:
            return
        clocks = [column for column in dated if is_clock(column.sample)]
        if dates := [column for column in dated if column not in clocks]:
            stamped = [column for column in dates if column.is_named(names.TIME)]
            hours = [column for column in calendar if column.is_named(names.HOUR)]
            self.time = (stamped or dates)[:1] + (clocks or hours)[:1]
        else:
            self.time = (stamps[:1] or calendar) + clocks[:1]
            self.time = self.time or self.take(self.named(names.MAYBE_TIME)[:1])

    def _find_label(self) -> None:
        labels = self.named(names.LABEL)
        # In some long tables "target" is the measured value.
        if self.label is None and labels and set(self.value_columns()) - set(labels):
            self.label = self.take(labels)[:1]

    def _has_row_numbers(self) -> bool:
        """Whether the first column counts the rows, or has no name, as pandas and R write it."""
        table, first = self.table, self.table.columns[0]
        if table.names is None or first not in self.free or first.kind is not Kind.NUMBER:
            return False
        if first.is_named(names.ROW_NUMBER):
            return True
        if not table.from_text or len(table) < 5 or first.is_named(names.FEATURE):
            return False
        return bool((np.diff(first.numbers) == 1).all())

    def take(self, columns: list[Column]) -> list[Column]:
        """Claim `columns`, so that they are not values."""
        for column in columns:
            self.free.pop(column, None)
        return columns

    def named(self, pattern: Pattern) -> list[Column]:
        """The free columns with such a name."""
        return [column for column in self.free if column.is_named(pattern)]

    def of_kind(self, kind: Kind) -> list[Column]:
        """The free columns that hold this."""
        return [column for column in self.free if column.kind is kind]

    def value_columns(self) -> list[Column]:
        """Those that the option names, or else all free columns of numbers."""
        return self.of_kind(Kind.NUMBER) if self.value is None else self.value

    def required_value_columns(self) -> list[Column]:
        if not (columns := self.value_columns()):
            raise ValueError("No column holds numbers to cluster. Name one: pass value=COLUMN.")
        return columns

    def ids(self) -> Coded:
        """Each row's id. Several columns make one."""
        return reduce(joined, [column.ids() for column in self.id or []])

    def times(self) -> np.ndarray:
        """Each row's time. A date and a clock time, or a year and a month, make one."""
        return join_times({str(column.title): column.times.by_row() for column in self.time or []})

    def local_times(self) -> np.ndarray | None:
        """What the local clock showed in each row; None if that is `times`."""
        if not self.time:
            return None
        offsets, zone = utc_offsets(self.time[0].cells), self.table.options.zone
        if zone is None and (offsets is None or (offsets == offsets[0]).all()):
            return None
        times = self.times()
        return on_local_clock(times, offsets, zone) if times.dtype.kind == "M" else None

    def ranked_times(self) -> Coded:
        """Each row's time, as a code into the sorted distinct times."""
        if self.time and len(self.time) == 1:
            return ranked(*self.time[0].times)
        return ranked(*pd.factorize(self.times()))

    def times_are_words(self) -> bool:
        """Whether the times are all different words, like Jan or Monday, best left in order."""
        time = self.time or []
        return len(time) == 1 and time[0].kind is Kind.TEXT and not repeats(time)

    def refuse_repeats(self, order: np.ndarray, repeated: np.ndarray) -> None:
        """Name the first row in `order` whose time and id the next one repeats.

        The hour that comes twice in autumn is let through. The caller keeps its later rows.
        """
        if not repeated.any():
            return
        only_twice = not (repeated[1:] & repeated[:-1]).any()
        if only_twice and clocks_go_back(self.times()[order[1:][repeated]]):
            self.notes.append("skipped the hour that comes twice when the clocks go back")
            return
        at, place = int(repeated.argmax()), self.table.columns[0].place
        first, second = sorted(order[at : at + 2])
        key, time = (
            " ".join(str(column.cells.iloc[first]) for column in columns or [])
            for columns in (self.id, self.time)
        )
        raise ValueError(
            f"The time {time} is repeated{f' for id {key!r}' if key else ''}, in {place(first)} "
            f"and {place(second)}. Remove one, or name the columns that tell the series apart "
            "with id=COLUMN,COLUMN."
        )

    def summary(self, opening: str, values: list[Column]) -> str:
        """The roles in words, with every column that has none and every line that was skipped."""
        used = {"ids": self.id, "times": self.time, "labels": self.label}
        parts = [f"{role} from {describe(columns)}" for role, columns in used.items() if columns]
        known = {*values, *self._with_a_role()}
        rest = [column for column in self.table.columns if column not in known]
        if self.value is None and rest:
            parts.append(f"left out {describe(rest)}")
        return "; ".join([opening, *parts, *self.notes])
