"""A table of cells under column names, and its columns read as numbers, times, ids or labels."""

import unicodedata
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from numbers import Number
from operator import attrgetter
from re import Pattern
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from jaxts.series.dataset import listing
from jaxts.series.tables import cells as spelling
from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind, kind_of, whole_if_possible
from jaxts.series.tables.formulas import unescape
from jaxts.series.tables.options import Columns, ReadOptions, listed
from jaxts.series.tables.times import read_times

# What a column holds is told from this many stretches of this many cells.
STRETCHES, STRETCH = 4, 25
# What these first rows show of a column need not be checked in the others.
TOP_ROWS = 10_000


class Coded(NamedTuple):
    codes: np.ndarray
    """Each row's index into `values`; -1 for an empty cell."""

    values: Any
    """An array or a pandas Index."""

    def by_row(self) -> np.ndarray:
        return self.values[self.codes]

    def ranked(self) -> "Coded":
        """The same rows, as codes into values that are sorted and distinct."""
        if self.values.dtype != object and (self.values[1:] > self.values[:-1]).all():
            return self
        ranks, distinct = pd.factorize(self.values, sort=True)
        return Coded(np.append(ranks, -1).astype(np.int32).take(self.codes), distinct)


@dataclass(eq=False)
class Table:
    cells: pd.DataFrame
    """The body, indexed by the line or row numbers that messages quote."""

    header: list[list[Hashable]]
    """The lines of column names: none, one, or several levels."""

    options: ReadOptions

    from_text: bool = False
    """Whether the cells come from a text file or a spreadsheet rather than a DataFrame."""

    row_ids: pd.Index | None = None
    """A DataFrame's index, if it is not among the columns."""

    n_index_columns: int = 0
    level_names: Sequence[Hashable] = ()
    """What each line of the header names, such as tickers or times."""

    notes: list[str] = field(default_factory=list)
    """What was skipped or changed on the way, for the user to see."""

    drops_copies: bool = True
    """Whether a row that repeats another's id, time and values is dropped, rather than refused."""

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def columns(self) -> list["Column"]:
        levels = list(zip_longest(*self.header, fillvalue=""))
        titles = [parts[0] for parts in levels]
        if len(self.header) > 1:  # A level that says the same of every column names none.
            full = [parts for parts in levels if "" not in parts]
            varies = [len(set(level)) > 1 for level in zip(*full, strict=True)]
            titles = [_title(parts, varies) for parts in levels]
        each = zip_longest(self.cells.dtypes, titles, levels, fillvalue="")
        return [Column(self, at, *about) for at, about in enumerate(each)]

    def find(self, option: str, wanted: Columns) -> list["Column"] | None:
        """The columns that an option names; None if the option is not given."""
        found = []
        for item in listed(wanted):
            if columns := self._named(str(item).strip()):
                found += columns
            elif item is False or str(item).casefold() == "none":
                continue
            elif option in self.options.remembered:
                return None
            else:
                raise ValueError(
                    f"{option}={item!r} names no column. The table has {describe(self.columns)}; "
                    "a position from 0 also names one."
                )
        return None if wanted is None else found

    def _named(self, text: str) -> list["Column"]:
        """By name, by one level of the header, by position, or as `a,b` or `first..last`."""
        for spell in (str, str.casefold):
            if same := [each for each in self.columns if spell(str(each.name)) == spell(text)]:
                return same[:1]
        if below := [each for each in self.columns if text in map(str, each.levels)]:
            return below
        if text.removeprefix("-").isdecimal() and -len(self.columns) <= int(text) < len(
            self.columns
        ):
            return [self.columns[int(text)]]
        mark = "," if "," in text else ".."
        parts = [self._named(part.strip()) for part in text.split(mark)] if mark in text else [[]]
        if not all(parts) or mark == ",":
            return [column for part in parts for column in part] * all(parts)
        first, last = parts[0][0], parts[-1][0]
        between = self.columns[first.position : last.position + 1]
        return [
            each for each in between if first.family != last.family or each.family == last.family
        ]

    def values(self, columns: list["Column"]) -> np.ndarray:
        """Floats (row, column), with NaN for whatever is marked as missing."""
        if imaginary := [column for column in columns if column.dtype.kind == "c"]:
            raise ValueError(f"Complex data not supported, in {describe(imaginary)}.")
        cells = self.cells.iloc[:, [column.position for column in columns]]
        if (plain := np.array([column.dtype.kind in "biuf" for column in columns])).all():
            narrow = all(column.dtype == np.float32 for column in columns)
            values = cells.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan)
        else:
            values = np.empty(cells.shape)
            values[:, plain] = cells.iloc[:, plain].to_numpy(np.float64, na_value=np.nan)
            values[:, ~plain] = self.parse(
                [columns[at] for at in np.flatnonzero(~plain)], self.notes
            )
        return spelling.without_markers(values, self.options.markers)

    def parse(self, columns: list["Column"], notes: list[str] | None = None) -> np.ndarray:
        """The numbers in columns of text. With `notes`, a cell that holds none is refused."""
        cells = self.cells.iloc[:, [column.position for column in columns]].to_numpy(object)
        codes, distinct = pd.factorize(cells.ravel())
        texts = (cell for cell in distinct if isinstance(cell, str))
        decimal = self.options.decimal or spelling.find_decimal(texts) or "."
        numbers = np.full(len(distinct) + 1, np.nan)  # Code -1 picks the last.
        changes: dict[str, str] = {}
        for code, cell in enumerate(distinct):
            text = str(cell).strip()
            if isinstance(cell, Number | np.bool_):
                numbers[code] = cell
            elif (number := spelling.parse_number(text, decimal)) is not None:
                numbers[code] = np.nan if text in self.options.markers else number
                if (parts := spelling.FLAGGED.fullmatch(text)) and parts["number"] != text:
                    changes.setdefault(parts["bound"], f"read cells like {text!r} as {number:g}")
            elif (
                notes is not None
                and text
                and kind_of(text, self.options.markers) is not Kind.MISSING
            ):
                faulty = (codes == code).reshape(cells.shape)
                at = faulty.any(axis=0).argmax()
                columns[at].refuse(faulty[:, at], _fault(text, decimal))
        if notes is not None:
            notes += changes.values()
        return numbers[codes].reshape(cells.shape)

    def encode(self) -> None:
        """Find the distinct cells of a large table's likely ids and times side by side."""
        likely = [each for each in self.columns[:3] if each.dtype.kind != "f"]
        if len(self) > 10 * TOP_ROWS and len(likely) > 1 and len(self.columns) < 20:
            with ThreadPoolExecutor() as pool:
                list(pool.map(attrgetter("stamps"), likely))

    def place(self, row: int) -> str:
        return f"{'line' if self.from_text else 'row'} {self.cells.index[row]}"


def _title(parts: tuple, varies: list[bool]) -> Hashable:
    kept = [part for part in parts if part != ""]
    if len(kept) == len(parts) and any(varies):
        kept = [part for part, counts in zip(parts, varies, strict=True) if counts]
    return kept[0] if len(kept) == 1 else " ".join(map(str, kept))


def _fault(text: str, decimal: str) -> str:
    if kind_of(text) is Kind.NUMBER:
        return f"does not fit decimal='{decimal}'."
    # A cell with digits holds data, which must not be advised into a gap.
    if any(map(str.isdigit, text)) and not text.startswith("#"):
        return "is not a number. Write it as one, without words or units."
    return f"is not a number. Correct it, or pass missing={text!r} if it marks a missing value."


@dataclass(eq=False, repr=False)
class Column:
    """Each reading is made once. Most columns of a wide table are never taken out of it."""

    table: Table
    position: int
    dtype: Any
    name: Hashable
    """The header's cell, or "" if there is none."""

    levels: Sequence[Hashable]

    @cached_property
    def cells(self) -> pd.Series:
        return self.table.cells.iloc[:, self.position]

    @property
    def title(self) -> Hashable:
        """The name, or else the position."""
        return self.position if self.name == "" else self.name

    @property
    def reference(self) -> str:
        """How an option would name the column."""
        return str(self.position) if self.name == "" else f"'{self.name}'"

    @cached_property
    def family(self) -> str | None:
        return names.family(self.name)

    @property
    def in_index(self) -> bool:
        return self.position < self.table.n_index_columns

    @cached_property
    def numbers_rows(self) -> bool:
        """Whether this is a first column that counts, or has no name, as pandas and R write it."""
        table = self.table
        if self.position or self.family or not table.header or len(table.columns) < 2:
            return False
        counts = table.from_text and len(table) >= 5 and (np.diff(self.top[:30]) == 1).all()
        return bool(counts) or self.is_named(names.ROW_NUMBER)

    def is_named(self, *patterns: Pattern) -> bool:
        return names.is_named(self.name, *patterns)

    @cached_property
    def sample(self) -> np.ndarray:
        """Distinct cells from all over the column."""
        cells = self.cells.array
        starts = range(0, len(cells), max(len(cells) // STRETCHES, STRETCH))
        spots = np.concatenate([cells[at : at + STRETCH].to_numpy(object) for at in starts])
        if pd.isna(spots).all():
            spots = cells.dropna()[: STRETCHES * STRETCH].to_numpy(object)
        return pd.unique(spots[pd.notna(spots)])

    @cached_property
    def kind(self) -> Kind:
        """What most of the column holds. Whole numbers like 007 are text."""
        if self.dtype.kind in "biufcmM":
            return Kind.TIME if self.dtype.kind in "mM" else Kind.NUMBER
        markers = self.table.options.markers
        kind = spelling.usual_kind([kind_of(cell, markers) for cell in self.sample])
        if kind in (Kind.TIME, Kind.TEXT):
            return kind
        padded = any(spelling.ZERO_PADDED.fullmatch(str(cell)) for cell in self.sample)
        return Kind.TEXT if padded else Kind.NUMBER

    @cached_property
    def distinct(self) -> Coded:
        """The cells as codes, so that each spelling is parsed once."""
        if getattr(self.dtype, "storage", None) == "pyarrow":  # pandas would widen the codes.
            encoded = self.cells.array.__arrow_array__().dictionary_encode().combine_chunks()
            codes = encoded.indices.fill_null(-1).to_numpy()
            return Coded(codes, pd.Index(pd.array(encoded.dictionary, self.dtype)))
        if self.dtype == np.int64 and len(self.table) > TOP_ROWS:
            # Numbers that skip none are their own codes, which need neither hashing nor sorting.
            numbers = self.cells.to_numpy()
            low, high = int(numbers.min()), int(numbers.max())
            if high - low < len(numbers) and np.bincount(codes := numbers - low).all():
                return Coded(codes, pd.Index(np.arange(low, high + 1)))
        codes, cells = pd.factorize(self.cells)
        if isinstance(cells, pd.CategoricalIndex):
            cells = cells.astype(cells.categories.dtype)
        return Coded(codes, cells)

    @property
    def n_distinct(self) -> int:
        return len(self.distinct.values)

    @property
    def is_unique(self) -> bool:
        return self.n_distinct == len(self.table)

    @property
    def mostly_repeats(self) -> bool:
        return 1 < self.n_distinct <= len(self.table) * 2 / 3

    @cached_property
    def has_gaps(self) -> bool:
        return bool(self.cells.hasnans)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Floats, with NaN for whatever is no number."""
        if self.dtype.kind in "biuf":
            return self.cells.to_numpy(np.float64, na_value=np.nan)
        return self.table.parse([self])[:, 0]

    @cached_property
    def top(self) -> np.ndarray:
        """The numbers in the first rows."""
        if self.dtype.kind in "biuf":
            return self.cells.iloc[:TOP_ROWS].to_numpy(np.float64, na_value=np.nan)
        return self.numbers[:TOP_ROWS]

    @cached_property
    def is_whole(self) -> bool:
        """Whether every cell is a whole number. The first rows usually show that one is not."""
        if self.kind is not Kind.NUMBER or (self.dtype.kind in "iu" and not self.has_gaps):
            return self.kind is Kind.NUMBER
        return (
            whole_if_possible(self.top).dtype.kind == "i"
            and whole_if_possible(self.numbers).dtype.kind == "i"
        )

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the cells are text that could number steps, such as W1, W2 or Jan, Feb."""
        return self.kind is Kind.TEXT and names.step_numbers(list(self.sample)) is not None

    @cached_property
    def rarely_repeats(self) -> bool:
        return len(self.table) > TOP_ROWS and self.cells.iloc[:TOP_ROWS].is_unique

    @cached_property
    def stamps(self) -> Coded:
        """As `distinct`, without the slow search for repeats among times that all differ."""
        if self.rarely_repeats and not self.has_gaps:
            return Coded(np.arange(len(self.table), dtype=np.int32), pd.Index(self.cells.array))
        return self.distinct

    @cached_property
    def times(self) -> Coded:
        """`datetime64`, `timedelta64` or numbers, in the order of their first rows."""
        (codes, cells), options = self.stamps, self.table.options
        if self.has_gaps:
            self.refuse(codes < 0, "is not a time. Fill it in or remove the row.")
        times = read_times(cells, options.dayfirst, options.decimal)
        if (faulty := ~np.isfinite(times)).any():
            self.refuse(faulty[codes], "is not a time. Write it like 2024-01-31 or 12.")
        return Coded(codes, times)

    @cached_property
    def ids(self) -> Coded:
        """The cells as ids, which are sorted and distinct."""
        codes, cells = self.distinct
        return Coded(
            codes, ids_from_text(cells) if self.table.from_text else cells.to_numpy()
        ).ranked()

    def labels(self) -> np.ndarray:
        """Each row's class: a whole number where they all are, and NaN where there is none."""
        codes, cells = self.distinct
        is_numeric = all(kind_of(cell) is Kind.NUMBER for cell in cells)
        if is_numeric and len(pd.unique(self.numbers[codes >= 0])) == len(cells):  # 1.1, 1.10
            return whole_if_possible(self.numbers)
        texts = ids_from_text(cells) if self.table.from_text else cells.to_numpy()
        return np.append(texts.astype(object), np.nan)[codes]

    def refuse(self, faulty: np.ndarray, fault: str) -> NoReturn:
        """Raise an error about the first faulty cell."""
        cell = self.cells.iloc[row := int(faulty.argmax())]
        shown = "the cell" if kind_of(cell) is Kind.EMPTY else repr(str(cell)[:60])
        raise ValueError(f"In {self.table.place(row)}, {describe([self])}: {shown} {fault}")


def describe(columns: Sequence[Column]) -> str:
    return f"column{'s' * (len(columns) > 1)} {listing([each.reference for each in columns])}"


def ids_from_text(cells: Any) -> np.ndarray:
    """Ids as a file spells them: integers if that loses nothing, else text."""
    cells = np.asarray(cells)
    if cells.dtype.kind in "iufM":
        return whole_if_possible(cells)
    texts = [str(cell).strip() for cell in cells.tolist()]
    if not (everything := "".join(texts)).isascii() or "'" in everything:
        texts = [unescape(unicodedata.normalize("NFC", text)) for text in texts]
    try:
        numbers = np.array(list(map(int, texts)), np.int64)
    except (ValueError, OverflowError):
        return np.array(texts, object)
    return numbers if list(map(str, numbers.tolist())) == texts else np.array(texts, object)
