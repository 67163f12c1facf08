"""Delimited text to a `Table`. pandas parses; the first lines show what to tell it."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.io.dialect import (
    SPACES,
    find_separator,
    measure_uneven,
    read_lines,
    split_rows,
    top_lines,
)
from jaxts.io.header import Head, find_head
from jaxts.io.margins import TooManyFieldsError, blank_rows, trimmed_table
from jaxts.series.tables.cells import MISSING, Kind, kind_of
from jaxts.series.tables.names import ID, is_named
from jaxts.series.tables.numerals import ZERO_PADDED, find_decimal
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table


def read_text(path: Path, options: ReadOptions) -> Table:
    """A table in a text file, separated by tabs, semicolons, bars, commas or spaces."""
    lines = top_lines(path, options.encoding)
    text = _Text.judge(path, lines, options.separator or find_separator(lines), options)
    if text.head.names is None and not text.is_even():
        text = text.measured()
    try:
        cells = text.read()
    except TooManyFieldsError:
        if text.head.names is not None:
            raise
        text = text.measured()
        cells = text.read()
    return trimmed_table(cells, text.blank_lines(cells), text.head, text.options)


@dataclass(frozen=True)
class _Text:
    """A file, and what its first lines say about it."""

    path: Path
    lines: list[str]
    separator: str
    options: ReadOptions
    head: Head

    rows: list[list[str]]
    """The first rows of the body."""

    width: int

    @classmethod
    def judge(cls, path: Path, lines: list[str], separator: str, options: ReadOptions) -> "_Text":
        rows = split_rows(lines, separator)
        head = find_head(rows, options)
        rows = rows[head.start :]
        if options.decimal is None:
            # Between commas, a quoted 1,234 is a thousand. Semicolons suggest decimal commas.
            doubtful = {",": "", ";": ".,"}.get(separator, ",")
            decimal = find_decimal(chain.from_iterable(rows), doubtful)
            options = replace(options, decimal=decimal or (None if doubtful else "."))
        width = max([1, len(head.names or []), *map(len, rows)])
        return cls(path, lines, separator, options, head, rows, width)

    def is_even(self) -> bool:
        return len({len(row) for row in self.rows if any(row)}) == 1

    def measured(self) -> "_Text":
        """The same, with the separator and the width that fit all the lines of the file."""
        encoding, start = self.options.encoding, self.head.start
        separator, width = measure_uneven(self.path, encoding, self.separator, start)
        return replace(self.judge(self.path, self.lines, separator, self.options), width=width)

    def read(self) -> pd.DataFrame:
        """The body, indexed by line number. Ids keep their spelling."""
        texts = [at for at, kind in enumerate(self.head.kinds) if kind in (Kind.TEXT, Kind.TIME)]
        plain_ids, fragile_ids = self._numeric_ids(texts)
        # pandas is twice as fast when it picks the types itself, so it gets the first try.
        cells = self._parse(texts, forced=fragile_ids)
        if lost := [at for at in texts + plain_ids if not self._is_intact(cells[at], at)]:
            cells = self._parse(texts, forced=fragile_ids + lost)
        first = self.head.start + 1
        return cells.set_axis(range(first, first + len(cells)))

    def blank_lines(self, cells: pd.DataFrame) -> list[int]:
        blank = blank_rows(cells)
        if not blank or self.head.names is not None:
            return blank
        # A line that spells out its missing values is a series or a step all the same.
        lines, wanted = islice(read_lines(self.path, self.options.encoding), blank[-1]), set(blank)
        numbered = enumerate(lines, start=1)
        return [at for at, line in numbered if at in wanted and not re.search(r"[\w?]", line)]

    def _numeric_ids(self, texts: list[int]) -> tuple[list[int], list[int]]:
        """Numbers that may be ids: plain integers, and those like 007 that pandas would change."""
        ids = {at for at, name in enumerate(self.head.names or []) if is_named(name, ID)}
        if self.options.id is not None:
            header = Table(pd.DataFrame(columns=range(self.width)), self.head.names, self.options)
            ids |= {column.position for column in header.find("id", self.options.id) or []}
        plain, fragile = [], []
        for at in sorted((ids | {0, 1}).intersection(range(self.width)).difference(texts)):
            cells = [row[at].strip() for row in self.rows if at < len(row)]
            whole = all(cell.isdecimal() for cell in cells if cell)
            if any(map(ZERO_PADDED.fullmatch, cells)) or (at in ids and not whole):
                fragile.append(at)
            elif at in ids or (at == 0 and whole):
                plain.append(at)
        return plain, fragile

    def _is_intact(self, cells: pd.Series, column: int) -> bool:
        """Whether the column is text, or integers none of which can have been written like 007."""
        if cells.dtype.kind != "i":
            return pd.api.types.infer_dtype(cells) in ("string", "empty") or cells.isna().all()
        is_bare = not (self._body_has('"') or self._is_spaced() or self.separator == SPACES)
        if not (is_bare and self.options.encoding.startswith("utf-8")):
            return False
        return not _has_zero_padding(self.path, self.separator if column else None)

    def _body_has(self, text: str) -> bool:
        return text in "\n".join(["", *self.lines[self.head.start :]])

    def _is_spaced(self) -> bool:
        return self._body_has("\n ") or self._body_has(f"{self.separator} ")

    def _parse(self, texts: list[int], forced: list[int]) -> pd.DataFrame:
        """The body, with the `forced` columns as text whatever they hold."""
        # A marker that is a number waits until it is known which columns are values.
        words = [text for text in self.options.markers if kind_of(text) is not Kind.NUMBER]
        markers = {"", *MISSING, "nan", "null", "n/a", *words}
        # NA and None are fair ids.
        verbatim = {*texts, *forced}
        by_column = {at: {""} if at in verbatim else markers for at in range(self.width)}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self.path.absolute(),
                    sep=r"\s+" if self.separator == SPACES else self.separator,
                    skiprows=self.head.start,
                    header=None,
                    names=range(self.width),
                    dtype=dict.fromkeys(forced, object) or None,
                    decimal=self.options.decimal or ".",
                    na_values=by_column if verbatim else markers,
                    keep_default_na=False,
                    skipinitialspace=self._is_spaced(),
                    skip_blank_lines=False,
                    encoding=self.options.encoding,
                    compression=None,
                )
        except pd.errors.ParserError as error:
            if excess := re.search(r"line (\d+), saw \d+", str(error)):
                raise TooManyFieldsError(int(excess[1])) from None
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
