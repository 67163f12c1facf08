"""Delimited text to a `Table`. pandas parses; the first lines show what to tell it."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.data.cells import MISSING, Kind, count_values, find_decimal, kind_of
from jaxts.data.header import HEAD_ROWS, Head, find_head
from jaxts.data.names import ID, is_named
from jaxts.data.options import ReadOptions
from jaxts.data.sheets import blank_rows, tidy, too_many_fields
from jaxts.data.table import Table

# Long lines are judged by fewer than HEAD_ROWS of them.
LEAST_HEAD_ROWS, HEAD_CHARACTERS = 8, 30_000
# Rows of unequal length are padded. Past this many cells, they must fill a twentieth of them.
MOST_PADDED_CELLS = 10**8

_SPACES = " "
_ZERO_PADDED = re.compile(r"0\d+")


def read_text(path: Path, options: ReadOptions) -> Table:
    """A table in a text file, separated by tabs, semicolons, bars, commas or spaces."""
    lines = list(_top(_lines(path, options)))
    separator = options.separator or _find_separator(lines)
    head = find_head([_split(line, separator) for line in lines], options)
    width = max(len(_split(line, separator)) for line in lines[head.start :] or [""])
    if head.names is not None:
        width = max(width, len(head.names))
    elif not _is_even(lines[head.start :], separator):
        separator, width = _measure(path, options, separator, head.start)
        head = find_head([_split(line, separator) for line in lines], options)
    body = [_split(line, separator) for line in lines[head.start :]]
    if options.decimal is None:
        # Where commas separate, a quoted 1,234 is a thousand. Semicolons suggest decimal commas.
        doubtful = {",": "", ";": ".,"}.get(separator, ",")
        decimal = find_decimal((cell for row in body for cell in row), doubtful)
        options = replace(options, decimal=decimal or (None if doubtful else "."))

    verbatim = _verbatim_columns(head, body, options)
    spaced = any(line[:1] == " " or f"{separator} " in line for line in lines[head.start :])
    parser = _Parser(path, options, separator, head.start, width, verbatim, spaced)
    try:
        cells = parser.read(quoted=any('"' in line for line in lines[head.start :]))
    except _TooManyFieldsError:
        if head.names is not None:
            raise
        separator, width = _measure(path, options, separator, head.start)
        cells = replace(parser, separator=separator, width=width).read(quoted=True)

    blank = list(blank_rows(cells))
    if blank and head.names is None:
        # A line that spells out its missing values is a series or a step all the same.
        numbered, wanted = enumerate(islice(_lines(path, options), blank[-1]), 1), set(blank)
        blank = [at for at, line in numbered if at in wanted and not re.search(r"[\w?]", line)]
    return tidy(cells, blank, head, options)


class _TooManyFieldsError(ValueError):
    pass


@dataclass(frozen=True)
class _Parser:
    path: Path
    options: ReadOptions
    separator: str
    start: int
    width: int

    verbatim: dict[int, bool]
    """The columns that must keep their spelling, and whether pandas would surely change it."""

    spaced: bool

    def read(self, quoted: bool) -> pd.DataFrame:
        """The body, indexed by line number."""
        # pandas is several times faster when it picks the types itself, so it gets the first try.
        as_text = [column for column, fragile in self.verbatim.items() if fragile]
        cells = self._parse(as_text)
        if lost := [at for at in self.verbatim if not self._is_intact(cells[at], at, quoted)]:
            cells = self._parse(as_text + lost)
        return cells.set_axis(range(self.start + 1, self.start + 1 + len(cells)))

    def _is_intact(self, cells: pd.Series, column: int, quoted: bool) -> bool:
        """Whether the column is text, or integers none of which can have been written like 007."""
        if cells.dtype.kind != "i":
            return pd.api.types.infer_dtype(cells) in ("string", "empty") or cells.isna().all()
        bare = not (quoted or self.spaced or self.separator == _SPACES)
        if not (bare and self.options.encoding.startswith("utf-8")):
            return False
        return not _has_zero_padding(self.path, self.separator if column else None)

    def _parse(self, as_text: list[int]) -> pd.DataFrame:
        # A marker that is a number waits until it is known which columns are values.
        words = [text for text in self.options.markers if kind_of(text) is not Kind.NUMBER]
        markers = {"", *MISSING, "nan", "null", "n/a", *words}
        # NA and None are fair ids.
        by_column = {at: {""} if at in self.verbatim else markers for at in range(self.width)}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self.path.absolute(),
                    sep=r"\s+" if self.separator == _SPACES else self.separator,
                    skiprows=self.start,
                    header=None,
                    names=range(self.width),
                    dtype=dict.fromkeys(as_text, object) or None,
                    decimal=self.options.decimal or ".",
                    na_values=by_column if self.verbatim else markers,
                    keep_default_na=False,
                    skipinitialspace=self.spaced,
                    skip_blank_lines=False,
                    encoding=self.options.encoding,
                    compression=None,
                )
        except pd.errors.ParserError as error:
            if excess := re.search(r"line (\d+), saw \d+", str(error)):
                raise _TooManyFieldsError(too_many_fields(int(excess[1]))) from None
            raise ValueError(f"The table is broken; look for a stray quote. ({error})") from None


def _has_zero_padding(path: Path, before: str | None) -> bool:
    """Whether a field after `before`, or first in a line, starts like 007. A regex is slower."""
    text, size = np.memmap(path, np.uint8, mode="r").view(np.ndarray), 2**18
    for start in range(0, len(text), size):
        block = text[start : start + size + 2]
        breaks = block[:-2] == ord(before) if before else block[:-2] <= ord("\r")
        zeros = breaks & (block[1:-1] == ord("0"))
        if zeros.any() and (zeros & (block[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return False


def _lines(path: Path, options: ReadOptions) -> Iterator[str]:
    with path.open(encoding=options.encoding) as file:
        yield from file


def _top(lines: Iterable[str]) -> Iterator[str]:
    characters = 0
    for count, line in enumerate(islice(lines, HEAD_ROWS)):
        if count >= LEAST_HEAD_ROWS and characters > HEAD_CHARACTERS:
            return
        if line.count("\0") > 2:
            raise UnicodeError("it is full of NUL characters")
        characters += len(line)
        yield line.removeprefix("\ufeff").removeprefix("# ").rstrip("\n")


def _split(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line = line.replace("\t", " ").strip()
    if '"' not in line:
        return line.split(None if separator == _SPACES else separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _find_separator(lines: list[str]) -> str:
    """The separator that sets free the most numbers and dates. Spaces are the last resort."""
    sample = [line[:500] for line in lines if line.strip()][-20:]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    if not common:
        return "," if sample and kind_of(sample[-1]) is not Kind.TEXT else _SPACES
    # Between spaces, commas may be decimal marks.
    if common == [","] and all(re.fullmatch(r"[-+\d\s,.eE]*", line) for line in sample[1:]):
        common.append(_SPACES)
    if len(common) == 1:
        return common[0]
    return max(common, key=lambda mark: count_values(_split(line, mark) for line in sample))


def _is_even(lines: list[str], separator: str) -> bool:
    return len({len(_split(line, separator)) for line in lines if line.strip()}) == 1


def _measure(path: Path, options: ReadOptions, separator: str, start: int) -> tuple[str, int]:
    """The separator and the most fields in a line, for a table whose rows differ in length."""

    def widths(separator: str) -> list[int]:
        lines = (line for line in islice(_lines(path, options), start, None) if not line.isspace())
        if separator == _SPACES:
            return [len(line.split()) for line in lines]
        return [line.count(separator) + 1 for line in lines]

    # Columns that were lined up by eye have a second tab here and there.
    if separator == "\t" and len(set(spaced := widths(_SPACES))) == 1:
        return _SPACES, spaced[0]
    counts = widths(separator)
    if len(counts) * max(counts) > max(MOST_PADDED_CELLS, 20 * sum(counts)):
        raise ValueError(
            f"One line has {max(counts):,} fields, too many to pad the other {len(counts) - 1:,} "
            "to. Store such unequal series as a long table (id, time, value) or a .ts file."
        )
    return separator, max(counts)


def _verbatim_columns(head: Head, body: list[list[str]], options: ReadOptions) -> dict[int, bool]:
    """Text, dates and whatever may be ids, each with whether it is best read as text at once."""
    header = head.names or []
    given = Table(pd.DataFrame([head.kinds]), head.names, options).find("id", options.id) or []
    ids = {*given, *(at for at, name in enumerate(header) if is_named(name, ID))}
    verbatim = {}
    for column, kind in enumerate(head.kinds):
        if kind in (Kind.TEXT, Kind.TIME):
            verbatim[column] = False
        elif column in ids or column < 2:
            cells = [row[column].strip() for row in body if column < len(row)]
            whole = all(cell.isdecimal() for cell in cells if cell)
            padded = any(map(_ZERO_PADDED.fullmatch, cells))
            if column in ids or padded or (whole and column == 0):
                verbatim[column] = padded or not whole
    return verbatim
