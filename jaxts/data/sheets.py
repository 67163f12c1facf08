"""Delimited text and spreadsheets to a `Table`. pandas parses; this finds out what to tell it."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.data.cells import MISSING, Kind, find_decimal, kind_of
from jaxts.data.header import Head, find_head
from jaxts.data.names import ID, is_named
from jaxts.data.options import ReadOptions, listed
from jaxts.data.table import Table

# The top of a file, from which its form is judged: so many lines, or fewer if they are long.
HEAD_LINES, LEAST_HEAD_LINES, HEAD_CHARACTERS = 200, 8, 100_000
# Rows of unequal length are padded. Past this many cells, they must fill a twentieth of them.
MOST_PADDED_CELLS = 10**8

_SPACES = " "
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


def read_text(path: Path, options: ReadOptions) -> Table:
    """A table in a text file, separated by tabs, semicolons, bars, commas or spaces."""
    lines = list(_top(_lines(path, options)))
    separator = options.separator or _find_separator(lines)
    rows = [_split(line, separator) for line in lines]
    head = find_head(rows, options)
    body = rows[head.start :]
    if head.names is None:
        separator, width = _measure(path, options, separator, head.start)
        if separator == _SPACES:
            head = find_head([_split(line, separator) for line in lines], options)
    else:
        width = max([len(head.names), *map(len, body)])
    if options.decimal is None:
        # Where commas separate, a quoted 1,234 is a thousand. Semicolons suggest decimal commas.
        doubtful = {",": "", ";": ".,"}.get(separator, ",")
        cells = (cell for row in body for cell in row)
        decimal = find_decimal(cells, doubtful) or (None if doubtful else ".")
        options = replace(options, decimal=decimal)

    verbatim = _verbatim_columns(head, body, options)
    cells = _parse(path, options, separator, head.start, width, verbatim)
    blank = _blank_rows(cells)
    if len(blank) and not verbatim:
        # A line that spells out its missing values is a series or a step all the same.
        numbered = enumerate(islice(_lines(path, options), blank[-1]), start=1)
        wanted = set(blank)
        blank = [at for at, line in numbered if at in wanted and not re.search(r"\w", line)]
    return _tidy(cells, blank, head, options)


def read_excel(path: Path, options: ReadOptions) -> Table:
    """The table in a workbook: on the sheet that is named, or on the only one with numbers."""
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise ValueError(f"sheet={options.sheet!r} is not among {book.sheet_names}.")
        names = book.sheet_names if options.sheet is None else [options.sheet]
        sheets = book.parse(names, header=None, dtype=object, keep_default_na=False)
    tables = [name for name in names if _count_values(sheets[name].head(50).to_numpy()) > 3]
    if len(tables) > 1:
        raise ValueError(f"The sheets {tables} all hold numbers. Choose: sheet={tables[0]!r}.")
    cells = sheets[(tables or names)[0]].fillna("")
    head = find_head(cells.head(HEAD_LINES).to_numpy().tolist(), options)
    cells = cells.iloc[head.start :]
    cells = cells.where(cells != "").infer_objects().set_axis(cells.index + 1)
    return _tidy(cells, _blank_rows(cells), head, options)


def _lines(path: Path, options: ReadOptions) -> Iterator[str]:
    with path.open(encoding=options.encoding) as file:
        yield from file


def _top(lines: Iterable[str]) -> Iterator[str]:
    characters = 0
    for count, line in enumerate(islice(lines, HEAD_LINES)):
        if count >= LEAST_HEAD_LINES and characters > HEAD_CHARACTERS:
            return
        if "\0\0" in line or line.count("\0") > 2:
            raise UnicodeError("it is full of NUL characters")
        characters += len(line)
        yield line.removeprefix("\ufeff").removeprefix("# ").rstrip("\n")


def _split(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line = line.replace("\t", " ").strip()
    if '"' not in line:
        return line.split(None if separator == _SPACES else separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _count_values(rows: Iterable[Iterable]) -> int:
    return sum(kind_of(cell) in (Kind.NUMBER, Kind.TIME) for row in rows for cell in row)


def _find_separator(lines: list[str]) -> str:
    """The separator that sets free the most numbers and dates. Spaces are the last resort."""
    sample = [line[:2000] for line in lines if line.strip()][-20:]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    # Between spaces, commas with digits on both sides of them may be decimal marks.
    if common in ([], [","]) and all(re.fullmatch(r"[-+\d\s,.eE]*", line) for line in sample[1:]):
        common.append(_SPACES)
    dated = all(kind_of(line) is not Kind.TEXT for line in sample[1:])
    return max(
        common or ["," if dated else _SPACES],
        key=lambda mark: _count_values(_split(line, mark) for line in sample),
    )


def _measure(path: Path, options: ReadOptions, separator: str, start: int) -> tuple[str, int]:
    """The separator and the most fields in a line, for a table whose rows may differ in length."""

    def widths(separator: str) -> list[int]:
        lines = (line for line in islice(_lines(path, options), start, None) if not line.isspace())
        if separator == _SPACES:
            return [len(line.split()) for line in lines]
        return [line.count(separator) + 1 for line in lines]

    counts = widths(separator)
    # Columns that were lined up by eye have a second tab here and there.
    if separator == "\t" and len(set(counts)) > 1 and len(set(spaced := widths(_SPACES))) == 1:
        return _SPACES, spaced[0]
    if len(counts) * max(counts) > max(MOST_PADDED_CELLS, 20 * sum(counts)):
        raise ValueError(
            f"One line has {max(counts):,} fields, too many to pad the other {len(counts) - 1:,} "
            "to. Store such unequal series as a long table (id, time, value) or a .ts file."
        )
    return separator, max(counts)


def _verbatim_columns(head: Head, body: list[list[str]], options: ReadOptions) -> dict[int, str]:
    """The types for columns that must keep their spelling: text, dates, and ids like 007."""
    width = len(head.kinds)
    probe = Table(pd.DataFrame(np.empty((0, width))), head.names, options)
    ids = probe.find("id", options.id) if listed(options.id) else []
    types = {}
    for column, kind in enumerate(head.kinds):
        name = head.names[column] if head.names and column < len(head.names) else ""
        is_id = column in (ids or []) or is_named(name, ID)
        if is_id or kind in (Kind.TEXT, Kind.TIME) or column < 2:
            cells = [row[column].strip() for row in body if column < len(row)]
            counts = column == 0 and all(cell.isdecimal() for cell in cells if cell)
            padded = any(re.fullmatch(r"0\d+", cell) for cell in cells)
            if is_id or kind in (Kind.TEXT, Kind.TIME) or counts or padded:
                types[column] = "category" if 2 * len(set(cells)) < len(cells) else "object"
    return types


def _parse(
    path: Path,
    options: ReadOptions,
    separator: str,
    start: int,
    width: int,
    verbatim: dict[int, str],
) -> pd.DataFrame:
    """The body, indexed by line number."""
    markers = {"", *MISSING, "nan", "null", "n/a", *options.markers}
    # NA and None are fair ids.
    by_column = {column: [""] if column in verbatim else markers for column in range(width)}
    try:
        with (
            warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
            path.open(encoding=options.encoding) as file,
        ):
            for _ in range(start):
                file.readline()
            cells = pd.read_csv(
                file,
                sep=r"\s+" if separator == _SPACES else separator,
                header=None,
                names=range(width),
                dtype=verbatim or None,
                decimal=options.decimal or ".",
                na_values=by_column if verbatim else markers,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        if excess := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise ValueError(_too_many_fields(start + int(excess[1]))) from None
        raise ValueError(f"The table is broken; look for a stray quote. ({error})") from None
    return cells.set_axis(range(start + 1, start + 1 + len(cells)))


def _too_many_fields(line: int) -> str:
    return (
        f"Line {line} has more fields than the header has names. Name every column, and put "
        "quotes around cells that contain the separator."
    )


def _blank_rows(cells: pd.DataFrame) -> pd.Index:
    """Rows without a value. In a table of one column they are gaps."""
    if cells.shape[1] < 2:
        return cells.index[:0]
    suspects = cells[cells.iloc[:, 0].isna()]
    return suspects.index[suspects.isna().all(axis=1)]


def _tidy(cells: pd.DataFrame, blank: Iterable[int], head: Head, options: ReadOptions) -> Table:
    """The table without blank rows, blank margins and a closing row of totals."""
    if blank := list(blank):
        cells = cells.drop(index=blank)
    if cells.empty:
        raise ValueError("The table has a header but no rows.")
    names = head.names and head.names + [""] * (cells.shape[1] - len(head.names))

    def is_margin(column: int) -> bool:
        unused = column >= len(head.kinds) or head.kinds[column] is Kind.EMPTY
        return unused and not (names and names[column] != "") and cells[column].isna().all()

    kept = [column for column in cells.columns if not is_margin(column)]
    if names is None:
        kept = list(range(kept[0], kept[-1] + 1))
    elif kept[-1] >= len(head.names or []):
        raise ValueError(_too_many_fields(cells[kept[-1]].first_valid_index()))
    if len(kept) < cells.shape[1]:
        cells, names = cells[kept], names and [names[column] for column in kept]
    notes = head.notes
    if len(cells) > 2 and any(_TOTAL.fullmatch(str(cell)) for cell in cells.iloc[-1, :2]):
        cells, notes = cells.iloc[:-1], [*notes, f"skipped the totals in line {cells.index[-1]}"]
    return Table(cells, names, options, from_text=True, notes=notes)
