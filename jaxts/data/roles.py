"""What each column of a table is for, as far as the options and the header say."""

from collections import Counter
from dataclasses import dataclass, field
from re import Pattern

import numpy as np
import pandas as pd

from jaxts.data import names
from jaxts.data.cells import Kind
from jaxts.data.keys import ranked
from jaxts.data.table import Table
from jaxts.data.times import is_clock, join_times


@dataclass
class Roles:
    """Columns by role. None is an open question; [] says that there is no such column."""

    table: Table
    id: list[int] | None
    time: list[int] | None
    label: list[int] | None
    value: list[int] | None
    ignore: list[int] | None

    free: dict[int, Kind] = field(default_factory=dict)
    """The columns that no option and no rule has claimed."""

    named_ids: list[int] = field(default_factory=list)
    """Columns with names like `store_id`. They are never values, whether or not they give ids."""

    row_numbers: list[int] = field(default_factory=list)
    """A first column that counts the rows, or has no name, as pandas and R write it."""

    @classmethod
    def find(cls, table: Table) -> "Roles":
        options = ("id", "time", "label", "value", "ignore")
        given = [table.find(role, getattr(table.options, role)) for role in options]
        claimed = [column for columns in given for column in columns or []]
        if twice := [column for column, count in Counter(claimed).items() if count > 1]:
            raise ValueError(f"The options name {table.describe(twice)} twice. Give it one role.")
        roles = cls(table, given[0], given[1], given[2], given[3], given[4])
        roles.free = {column: table.kind(column) for column in table.columns}
        roles.take(claimed)
        roles._read_the_header()
        return roles

    def _read_the_header(self) -> None:
        table = self.table
        self.named_ids = self.take(self.named(names.ID))
        self._find_time()
        labels = self.named(names.LABEL)
        # In some long tables "target" is the measured value.
        if self.label is None and labels and set(self.values()) - set(labels):
            self.label = self.take(labels)[:1]
        if table.names is not None and self.free.get(0) is Kind.NUMBER and self._numbers_the_rows():
            self.row_numbers = self.take([0])

    def _numbers_the_rows(self) -> bool:
        table = self.table
        if names.is_named(table.name(0), names.ROW_NUMBER):
            return True
        if not table.from_text or len(table) < 5 or names.names_a_feature(table.name(0)):
            return False
        return bool((np.diff(table.numbers([0]), axis=0) == 1).all())

    def _find_time(self) -> None:
        table = self.table
        dated = self.take(self.of_kind(Kind.TIME))
        calendar = self.take(self.named(names.CALENDAR))
        stamps = self.take(self.named(names.TIME))
        if self.time is not None:
            return
        clocks = [column for column in dated if is_clock(table.sample(column))]
        dates = [column for column in dated if column not in clocks]
        hours = [column for column in calendar if names.is_named(table.name(column), names.HOUR)]
        if dates:
            stamped = [column for column in dates if names.is_named(table.name(column), names.TIME)]
            self.time = (stamped or dates)[:1] + (clocks or hours)[:1]
        else:
            self.time = (stamps[:1] or calendar) + clocks[:1]
            self.time = self.time or self.take(self.named(names.MAYBE_TIME)[:1])

    def take(self, columns: list[int]) -> list[int]:
        """Claim `columns`, so that they are not values."""
        for column in columns:
            self.free.pop(column, None)
        return columns

    def named(self, pattern: Pattern) -> list[int]:
        """The free columns with such a name."""
        return [column for column in self.table.named(pattern) if column in self.free]

    def of_kind(self, wanted: Kind) -> list[int]:
        return [column for column, kind in self.free.items() if kind is wanted]

    def values(self) -> list[int]:
        """The columns of values: those that the option names, or else all free numbers."""
        return self.of_kind(Kind.NUMBER) if self.value is None else self.value

    def required_values(self) -> list[int]:
        if not (columns := self.values()):
            raise ValueError("No column holds numbers to cluster. Name one: pass value=COLUMN.")
        return columns

    def times_are_words(self) -> bool:
        """Whether the times are all different words, like Jan or Monday, best left in order."""
        table, time = self.table, self.time or []
        return len(time) == 1 and table.kind(time[0]) is Kind.TEXT and not table.repeats(time)

    def ranked_times(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index into the sorted distinct times, and those."""
        if self.time and len(self.time) == 1:
            return ranked(*self.table.coded_times(self.time[0]))
        return ranked(*pd.factorize(self.times()))

    def refuse_repeats(self, order: np.ndarray, repeated: np.ndarray) -> None:
        """Name the first row in `order` whose time and id the next one repeats."""
        if not repeated.any():
            return
        table, at = self.table, int(repeated.argmax())
        first, second = sorted(order[at : at + 2])
        key, time = (
            " ".join(str(table.cells.iloc[first, column]) for column in columns or [])
            for columns in (self.id, self.time)
        )
        raise ValueError(
            f"The time {time} is repeated{f' for id {key!r}' if key else ''}, in "
            f"{table.place(first)} and {table.place(second)}. Remove one, or name the columns "
            "that tell the series apart with id=COLUMN,COLUMN."
        )

    def times(self) -> np.ndarray:
        """Each row's time. A date and a clock time, or a year and a month, make one."""
        table = self.table
        return join_times({str(table.name(at) or at): table.times(at) for at in self.time or []})

    def summary(self, values: list[int]) -> list[str]:
        """The roles in words, with every column that has none."""
        used = {"ids": self.id, "times": self.time, "labels": self.label}
        parts = [f"{role} from {self.table.describe(at)}" for role, at in used.items() if at]
        known = {*values, *(self.ignore or []), *(at for ats in used.values() for at in ats or [])}
        if self.value is None and (rest := [at for at in self.table.columns if at not in known]):
            parts.append(f"left out {self.table.describe(rest)}")
        return parts + self.table.notes
