"""A table of cells with column names, whose columns can be read as numbers, times or ids."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from re import Pattern
from typing import NoReturn

import numpy as np
import pandas as pd

from jaxts.data.cells import Kind, find_decimal, kind_of, parse_number
from jaxts.data.keys import factorize, ids_from_text, paired, ranked, whole_if_possible
from jaxts.data.names import words
from jaxts.data.options import Columns, ReadOptions, listed
from jaxts.data.times import numbers_as_times, parse_times, step_numbers

# Cells that are looked at to tell what a column holds.
SAMPLE = 100


@dataclass
class Table:
    """Columns are known by their position."""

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

    notes: list[str] = field(default_factory=list)
    """What was skipped on the way, for the user to see."""

    def __post_init__(self) -> None:
        self._dtypes = list(self.cells.dtypes)
        self._words = list(map(words, self.names or []))
        self._times: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._factors: dict[int, tuple[np.ndarray, pd.Index]] = {}

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> range:
        return range(len(self._dtypes))

    def name(self, column: int) -> Hashable:
        return "" if self.names is None else self.names[column]

    def named(self, pattern: Pattern) -> list[int]:
        """The columns with such a name."""
        return [column for column, name in enumerate(self._words) if pattern.fullmatch(name)]

    def reference(self, column: int) -> str:
        """How an option would name the column."""
        return f"'{self.name(column)}'" if self.name(column) != "" else str(column)

    def describe(self, columns: list[int]) -> str:
        more = f" and {len(columns) - 6:,} more" if len(columns) > 6 else ""
        listing = ", ".join(map(self.reference, columns[:6])) + more
        return f"columns {listing}" if len(columns) > 1 else f"column {listing}"

    def find(self, option: str, wanted: Columns) -> list[int] | None:
        """The columns that an option names; None if the option is not given."""
        if wanted is None:
            return None
        found = []
        for item in listed(wanted):
            if (column := self._position(item)) is not None:
                found.append(column)
            elif isinstance(item, str) and "," in item:
                found += self.find(option, item.split(",")) or []
            elif item is not False and str(item).casefold() != "none":
                raise ValueError(
                    f"{option}={item!r} names no column. The table has "
                    f"{self.describe(list(self.columns))}; a position from 0 also names one."
                )
        return found

    def _position(self, item: Hashable) -> int | None:
        text = str(item).strip()
        for spell in (str, str.casefold):
            names = [spell(str(name)) for name in self.names or []]
            if spell(text) in names:
                return names.index(spell(text))
        width = len(self.columns)
        is_position = text.removeprefix("-").isdecimal() and -width <= int(text) < width
        return int(text) % width if is_position else None

    def kind(self, column: int) -> Kind:
        """What most of the column holds. Whole numbers like 007 are text."""
        dtype = self._dtypes[column]
        if dtype.kind in "biufc":
            return Kind.NUMBER
        if dtype.kind in "mM":
            return Kind.TIME
        sample = self.sample(column)
        kinds = Counter(kind_of(cell, self.options.markers) for cell in sample)
        kind = max((Kind.NUMBER, Kind.TIME, Kind.TEXT), key=kinds.__getitem__)
        padded = any(cell[:1] == "0" and cell[1:].isdecimal() for cell in map(str, sample))
        return Kind.TEXT if kind is Kind.NUMBER and padded else kind

    def sample(self, column: int) -> list:
        """Distinct cells from all over the column."""
        cells, size = self.cells.iloc[:, column], SAMPLE // 4
        starts = np.unique(np.linspace(0, max(len(cells) - size, 0), 4).astype(int))
        spots = pd.concat([cells.iloc[start : start + size] for start in starts]).dropna()
        return list((spots if len(spots) else cells.dropna().iloc[:SAMPLE]).unique())

    def count(self, column: int) -> int:
        """How many distinct cells the column has."""
        return len(self._factorize(column)[1])

    def repeats(self, columns: list[int]) -> bool:
        """Whether two rows agree in these columns. The first rows usually show it."""
        cells = self.cells.iloc[:, columns]
        return any(cells.iloc[:rows].duplicated().any() for rows in (10_000, None))

    def is_whole(self, column: int) -> bool:
        """Whether every cell is a whole number."""
        numbers = self.numbers([column])
        return all(whole_if_possible(numbers[:rows]).dtype.kind == "i" for rows in (100, None))

    def is_coded(self, column: int) -> bool:
        """Whether the column numbers things: 0, 1, 2, ... or 1, 2, ... or -1, 1, skipping none."""
        if self.kind(column) is not Kind.NUMBER:
            return False
        codes = np.unique(self.numbers([column]))
        counted = codes[0] in (-1, 0, 1) and (np.diff(codes) == 1).all()
        return len(codes) > 1 and bool(counted or list(codes) == [-1, 1])

    def numbers(self, columns: list[int]) -> np.ndarray:
        """Floats (row, column), with NaN for missing values."""
        cells = self.cells.iloc[:, columns]
        for at, column in enumerate(columns):
            if self._dtypes[column].kind == "c":
                raise ValueError(f"Complex data not supported, in {self.describe([column])}.")
            if self._dtypes[column].kind not in "biuf":
                cells.isetitem(at, self._parse_numbers(column))
        narrow = all(self._dtypes[column] == np.float32 for column in columns)
        return cells.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan)

    def _parse_numbers(self, column: int) -> np.ndarray:
        codes, cells = self._factorize(column)
        texts = (cell for cell in cells if isinstance(cell, str))
        decimal = self.options.decimal or find_decimal(texts) or "."
        numbers = np.full(len(cells) + 1, np.nan)  # The last is for code -1, an empty cell.
        for code, cell in enumerate(cells):
            number = parse_number(cell, decimal) if isinstance(cell, str) else None
            kind = Kind.NUMBER if number is not None else kind_of(cell, self.options.markers)
            if kind is Kind.NUMBER and (number is not None or not isinstance(cell, str)):
                numbers[code] = cell if number is None else number
            elif kind is Kind.NUMBER:
                self.refuse(column, codes == code, f"does not fit decimal='{decimal}'.")
            elif kind not in (Kind.EMPTY, Kind.MISSING):
                remedy = f"Correct it, or pass missing={str(cell)!r} if it marks a missing value."
                self.refuse(column, codes == code, f"is not a number. {remedy}")
        return numbers[codes]

    def times(self, column: int) -> np.ndarray:
        """The column as `datetime64`, `timedelta64` or numbers."""
        codes, times = self.coded_times(column)
        return times if len(times) == len(codes) else times[codes]

    def coded_times(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The column as codes into its times, which are in the order of their first rows."""
        if column not in self._times:
            cells = self.cells.iloc[:, column]
            # Times that all differ would only be slowed down by the search for repeats.
            if cells.iloc[:10_000].is_unique and not cells.hasnans:
                codes, distinct = np.arange(len(cells), dtype=np.int32), pd.Index(cells.array)
            else:
                codes, distinct = self._factorize(column)
                self.refuse_any(column, codes < 0, "is not a time. Fill it in or remove the row.")
            times = self._parse_times(distinct, self.kind(column))
            if (faulty := ~np.isfinite(times)).any():
                self.refuse(column, faulty[codes], "is not a time. Write it like 2024-01-31 or 12.")
            self._times[column] = codes, numbers_as_times(times)
        return self._times[column]

    def _parse_times(self, cells: pd.Index, kind: Kind) -> np.ndarray:
        if cells.dtype.kind in "iuf":
            return whole_if_possible(cells.to_numpy())
        if kind is Kind.TIME:
            return parse_times(cells, self.options.dayfirst)
        if (steps := step_numbers(cells)) is not None:
            return steps
        numbers = [parse_number(str(cell), self.options.decimal or ".") for cell in cells]
        return whole_if_possible(np.array(numbers, float))

    def keys(self, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index into the sorted distinct ids, and those. Columns are joined by `/`."""
        codes, ids = self._column_keys(columns[0])
        for column in columns[1:]:
            more_codes, more = self._column_keys(column)
            codes, pairs = pd.factorize(paired(codes, more_codes, len(ids), len(more)), sort=True)
            joined = [f"{ids[pair // len(more)]}/{more[pair % len(more)]}" for pair in pairs]
            ids = np.array(joined, object)
        return codes, ids

    def _column_keys(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        codes, cells = self._factorize(column)
        remedy = f"Fill it in, or pass ignore={self.reference(column)}."
        self.refuse_any(column, codes < 0, f"is empty, so the row has no id. {remedy}")
        return ranked(codes, ids_from_text(cells) if self.from_text else cells)

    def labels(self, column: int) -> np.ndarray:
        """The column as classes: whole numbers where they all are, and NaN where there is none."""
        codes, cells = self._factorize(column)
        if all(kind_of(cell) is Kind.NUMBER for cell in cells):
            return whole_if_possible(self.numbers([column])[:, 0])
        texts = ids_from_text(cells) if self.from_text else cells.to_numpy()
        return np.append(texts.astype(object), np.nan)[codes]

    def _factorize(self, column: int) -> tuple[np.ndarray, pd.Index]:
        """Codes into the distinct cells, so that each is parsed once. An empty cell has code -1."""
        if column not in self._factors:
            self._factors[column] = factorize(self.cells.iloc[:, column])
        return self._factors[column]

    def refuse_any(self, column: int, faulty: np.ndarray, fault: str) -> None:
        if faulty.any():
            self.refuse(column, faulty, fault)

    def refuse(self, column: int, faulty: np.ndarray, fault: str) -> NoReturn:
        """Raise an error about the first faulty cell of a column."""
        row = int(faulty.argmax())
        cell = self.cells.iloc[row, column]
        shown = "the cell" if kind_of(cell) is Kind.EMPTY else repr(str(cell)[:60])
        raise ValueError(f"In {self.place(row)}, {self.describe([column])}: {shown} {fault}")

    def place(self, row: int) -> str:
        return f"{'line' if self.from_text else 'row'} {self.cells.index[row]}"
