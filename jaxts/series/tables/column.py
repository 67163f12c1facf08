"""One column of a table, read as numbers, times, ids or labels. Each reading is made once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from re import Pattern
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind, kind_of, usual_kind
from jaxts.series.tables.keys import Coded, factorize, ids_from_text, ranked
from jaxts.series.tables.numerals import ZERO_PADDED, find_decimal, parse_number, whole_if_possible
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.times import numbers_as_times, parse_times, step_numbers

# What a column holds is told from this many stretches of this many cells.
STRETCHES, STRETCH = 4, 25


@dataclass(eq=False, repr=False)
class Column:
    body: pd.DataFrame
    """The whole table's cells. Most columns of a wide table are never taken out of it."""

    position: int

    name: Hashable
    """The header's cell, or "" if there is none."""

    dtype: Any
    options: ReadOptions
    from_text: bool

    @cached_property
    def cells(self) -> pd.Series:
        return self.body.iloc[:, self.position]

    @property
    def title(self) -> Hashable:
        """The name, or else the position."""
        return self.position if self.name == "" else self.name

    @property
    def reference(self) -> str:
        """How an option would name the column."""
        return str(self.position) if self.name == "" else f"'{self.name}'"

    @cached_property
    def _words(self) -> str:
        return names.words(self.name)

    def is_named(self, pattern: Pattern) -> bool:
        return bool(pattern.fullmatch(self._words))

    @cached_property
    def sample(self) -> np.ndarray:
        """Distinct cells from all over the column."""
        cells = self.cells.array
        starts = np.linspace(0, max(len(cells) - STRETCH, 0), STRETCHES).astype(int)
        spots = np.concatenate([cells[at : at + STRETCH].to_numpy(object) for at in starts])
        if pd.isna(spots).all():
            spots = cells.dropna()[: STRETCHES * STRETCH].to_numpy(object)
        return pd.unique(spots[pd.notna(spots)])

    @cached_property
    def kind(self) -> Kind:
        """What most of the column holds. Whole numbers like 007 are text."""
        if self.dtype.kind in "biufc":
            return Kind.NUMBER
        if self.dtype.kind in "mM":
            return Kind.TIME
        kind = usual_kind([kind_of(cell, self.options.markers) for cell in self.sample])
        if kind in (Kind.TIME, Kind.TEXT):
            return kind
        padded = any(ZERO_PADDED.fullmatch(str(cell)) for cell in self.sample)
        return Kind.TEXT if padded else Kind.NUMBER

    @cached_property
    def distinct(self) -> Coded:
        """The cells as codes, so that each spelling is parsed once. An empty cell has code -1."""
        codes, cells = factorize(self.cells)
        if isinstance(cells, pd.CategoricalIndex):
            cells = cells.astype(cells.categories.dtype)
        return Coded(codes, cells)

    @property
    def n_distinct(self) -> int:
        return len(self.distinct.values)

    @property
    def is_unique(self) -> bool:
        """Whether every row has a cell, and no two the same."""
        return self.n_distinct == len(self.body)

    @property
    def forms_groups(self) -> bool:
        """Whether some rows agree in this column, but not all."""
        return 1 < self.n_distinct < len(self.body)

    @property
    def mostly_repeats(self) -> bool:
        return self.n_distinct <= len(self.body) / 2

    @cached_property
    def is_whole(self) -> bool:
        """Whether every cell is a whole number. The first rows usually show that one is not."""
        return all(whole_if_possible(self.numbers[:rows]).dtype.kind == "i" for rows in (100, None))

    @cached_property
    def is_numbering(self) -> bool:
        """Whether the column numbers things: 0, 1, 2, ... or 1, 2, ... or -1, 1, skipping none."""
        if self.kind is not Kind.NUMBER or not self.is_whole:
            return False
        codes = np.unique(self.numbers)
        counted = codes[0] in (-1, 0, 1) and (np.diff(codes) == 1).all()
        return len(codes) > 1 and bool(counted or list(codes) == [-1, 1])

    @cached_property
    def numbers(self) -> np.ndarray:
        """Floats, with NaN for missing values."""
        if self.dtype.kind == "c":
            raise ValueError(f"Complex data not supported, in {describe([self])}.")
        if self.dtype.kind in "biuf":
            return self.cells.to_numpy(np.float64, na_value=np.nan)
        codes, cells = self.distinct.codes, self.distinct.values.tolist()
        texts = (cell for cell in cells if isinstance(cell, str))
        decimal = self.options.decimal or find_decimal(texts) or "."
        numbers = [self._number(code, cell, decimal) for code, cell in enumerate(cells)]
        return np.array([*numbers, np.nan], np.float64)[codes]  # Code -1 picks the last.

    def _number(self, code: int, cell: Any, decimal: str) -> float:
        if isinstance(cell, str) and (number := parse_number(cell, decimal)) is not None:
            return number
        kind = kind_of(cell, self.options.markers)
        if kind in (Kind.EMPTY, Kind.MISSING):
            return np.nan
        if kind is not Kind.NUMBER:
            remedy = f"Correct it, or pass missing={str(cell)!r} if it marks a missing value."
            self.refuse(self.distinct.codes == code, f"is not a number. {remedy}")
        if isinstance(cell, str):
            self.refuse(self.distinct.codes == code, f"does not fit decimal='{decimal}'.")
        return cell

    @cached_property
    def times(self) -> Coded:
        """`datetime64`, `timedelta64` or numbers, in the order of their first rows."""
        # Times that all differ would only be slowed down by the search for repeats.
        if self.cells.iloc[:10_000].is_unique and not self.cells.hasnans:
            codes, cells = np.arange(len(self.body), dtype=np.int32), pd.Index(self.cells.array)
        else:
            codes, cells = self.distinct
            self.refuse_any(codes < 0, "is not a time. Fill it in or remove the row.")
        times = self._parse_times(cells)
        if (faulty := ~np.isfinite(times)).any():
            self.refuse(faulty[codes], "is not a time. Write it like 2024-01-31 or 12.")
        return Coded(codes, numbers_as_times(times))

    def _parse_times(self, cells: pd.Index) -> np.ndarray:
        if cells.dtype.kind in "iuf":
            return whole_if_possible(cells.to_numpy())
        if self.kind is Kind.TIME:
            return parse_times(cells, self.options.dayfirst)
        if (steps := step_numbers(cells)) is not None:
            return steps
        numbers = [parse_number(str(cell), self.options.decimal or ".") for cell in cells]
        return whole_if_possible(np.array(numbers, float))

    def ids(self) -> Coded:
        """The cells as ids, which are sorted and distinct."""
        codes, cells = self.distinct
        remedy = f"Fill it in, or pass ignore={self.reference}."
        self.refuse_any(codes < 0, f"is empty, so the row has no id. {remedy}")
        return ranked(codes, ids_from_text(cells) if self.from_text else cells)

    def labels(self) -> np.ndarray:
        """Each row's class: a whole number where they all are, and NaN where there is none."""
        codes, cells = self.distinct
        if all(kind_of(cell) is Kind.NUMBER for cell in cells):
            return whole_if_possible(self.numbers)
        texts = ids_from_text(cells) if self.from_text else cells.to_numpy()
        return np.append(texts.astype(object), np.nan)[codes]

    def refuse_any(self, faulty: np.ndarray, fault: str) -> None:
        if faulty.any():
            self.refuse(faulty, fault)

    def refuse(self, faulty: np.ndarray, fault: str) -> NoReturn:
        """Raise an error about the first faulty cell."""
        row = int(faulty.argmax())
        cell = self.cells.iloc[row]
        shown = "the cell" if kind_of(cell) is Kind.EMPTY else repr(str(cell)[:60])
        raise ValueError(f"In {self.place(row)}, {describe([self])}: {shown} {fault}")

    def place(self, row: int) -> str:
        return f"{'line' if self.from_text else 'row'} {self.body.index[row]}"


def describe(columns: Sequence[Column]) -> str:
    more = f" and {len(columns) - 6:,} more" if len(columns) > 6 else ""
    listing = ", ".join(column.reference for column in columns[:6]) + more
    return f"columns {listing}" if len(columns) > 1 else f"column {listing}"


def repeats(columns: Sequence[Column]) -> bool:
    """Whether two rows agree in these columns. The first rows usually show it."""
    codes = pd.DataFrame({column.position: column.distinct.codes for column in columns}, copy=False)
    return any(codes.iloc[:rows].duplicated().any() for rows in (10_000, None))
