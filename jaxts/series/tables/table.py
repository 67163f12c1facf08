"""A table of cells under column names: what every reader of rows and columns hands on."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np
import pandas as pd

from jaxts.series.tables.column import Column, describe
from jaxts.series.tables.numerals import without_markers
from jaxts.series.tables.options import Columns, ReadOptions, listed


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """The body, indexed by the line or row numbers that messages quote."""

    names: list[Hashable] | None
    """The header, if there is one."""

    options: ReadOptions

    from_text: bool = False
    """Whether the cells come from a text file or a spreadsheet rather than a DataFrame."""

    row_ids: np.ndarray | None = None
    """A DataFrame's index, which gives the ids if no column does."""

    steps_in_columns: bool = False
    """Whether a DataFrame's columns are, by their axis's name, times."""

    notes: tuple[str, ...] = ()
    """What was skipped on the way, for the user to see."""

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def columns(self) -> list[Column]:
        names = chain(self.names or [], repeat(""))
        return [
            Column(self.cells, position, name, dtype, self.options, self.from_text)
            for position, (dtype, name) in enumerate(zip(self.cells.dtypes, names, strict=False))
        ]

    def find(self, option: str, wanted: Columns) -> list[Column] | None:
        """The columns that an option names; None if the option is not given."""
        if wanted is None:
            return None
        found = []
        for item in listed(wanted):
            if column := self._find_one(str(item).strip()):
                found.append(column)
            elif isinstance(item, str) and "," in item:
                found += self.find(option, item.split(",")) or []
            elif item is not False and str(item).casefold() != "none":
                raise ValueError(
                    f"{option}={item!r} names no column. The table has {describe(self.columns)}; "
                    "a position from 0 also names one."
                )
        return found

    def _find_one(self, text: str) -> Column | None:
        for spell in (str, str.casefold):
            for name, column in zip(self.names or [], self.columns, strict=False):
                if spell(str(name)) == spell(text):
                    return column
        width = len(self.columns)
        is_position = text.removeprefix("-").isdecimal() and -width <= int(text) < width
        return self.columns[int(text)] if is_position else None

    def values(self, columns: list[Column]) -> np.ndarray:
        """Floats (row, column), with NaN for whatever is marked as missing."""
        cells = self.cells.iloc[:, [column.position for column in columns]]
        for at, column in enumerate(columns):
            if column.dtype.kind not in "biuf":
                cells.isetitem(at, column.numbers)
        narrow = all(column.dtype == np.float32 for column in columns)
        values = cells.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan)
        return without_markers(values, self.options.markers)
