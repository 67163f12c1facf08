"""Delimited text to a `Table`. pandas parses; the first lines show what to tell it."""

import csv
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.io.header import HEAD_ROWS, TooManyFieldsError, blank_rows, find_head, trimmed_table
from jaxts.io.limits import Limits
from jaxts.series.tables import names
from jaxts.series.tables.cells import (
    MISSING,
    ZERO_PADDED,
    Kind,
    count_values,
    find_decimal,
    kind_of,
)
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table

# As a separator: any run of spaces and tabs.
SPACES = " "
# Long lines are judged by fewer than HEAD_ROWS of them.
LEAST_HEAD_ROWS, HEAD_CHARACTERS = 16, 20_000


def read_text(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """A table in a text file, separated by tabs, semicolons, bars, commas or spaces."""
    text = _Text(path, options, limits)
    if not text.head.lines and len({len(row) for row in text.rows if any(row)}) > 1:
        text.measure()
    try:
        cells = text.read()
    except TooManyFieldsError:
        if text.head.lines:
            raise
        text.measure()
        cells = text.read()
    blank = blank_rows(cells)
    if blank and not text.head.lines:
        # A line that spells out its missing values is a series or a step all the same.
        numbered, wanted = enumerate(islice(text.lines(), blank[-1]), start=1), set(blank)
        blank = [at for at, line in numbered if at in wanted and not re.search(r"[\w?]", line)]
    return trimmed_table(cells, blank, text.head, replace(options, decimal=text.decimal))


def _split_rows(lines: list[str], separator: str) -> list[list[str]]:
    """The cells of each row. As in pandas, a quoted cell may run over several lines."""
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    ended = (f"{line}\n" for line in lines)
    return list(csv.reader(ended, delimiter=separator, skipinitialspace=True))


def _find_separator(lines: list[str]) -> str:
    """The separator that sets free the most numbers and dates. Spaces are the last resort."""
    sample = [line[:500] for line in lines if re.search(r"\d", line)][-40:]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    if not common:
        return "," if sample and kind_of(sample[-1]) is not Kind.TEXT else SPACES
    # Between spaces, commas may be decimal marks.
    if common == [","] and all(re.fullmatch(r"[-+\d\s,.eE]*", line) for line in sample[1:]):
        common.append(SPACES)
    if len(common) == 1:
        return common[0]
    # Line by line, since cutting the sample short may have left a quote open.
    return max(
        common, key=lambda mark: sum(count_values(_split_rows([line], mark)) for line in sample)
    )


@dataclass
class _Text:
    """A file, and what its first lines say about it."""

    path: Path
    options: ReadOptions
    limits: Limits

    def __post_init__(self) -> None:
        self.top: list[str] = []
        for line in islice(self.lines(), HEAD_ROWS):
            if len(self.top) >= LEAST_HEAD_ROWS and sum(map(len, self.top)) > HEAD_CHARACTERS:
                break
            # To pandas the first is no part of a cell. NumPy puts the second before a header.
            self.top.append(line.removeprefix("\ufeff").removeprefix("# ").rstrip("\n"))
        self._judge(self.options.separator or _find_separator(self.top))

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding=self.options.encoding) as file:
            yield from file

    def _judge(self, separator: str) -> None:
        rows, self.separator = _split_rows(self.top, separator), separator
        self.limits.check_shape(1, max(map(len, rows), default=0))
        self.head = find_head(rows, self.options)
        self.rows = rows[self.head.start :]
        self.width = max([1, *map(len, self.head.lines + self.rows)])
        # Between commas, a quoted 1,234 is a thousand. Semicolons suggest decimal commas.
        doubtful, cells = {",": "", ";": ".,"}.get(separator, ","), chain.from_iterable(self.rows)
        self.decimal = (
            self.options.decimal or find_decimal(cells, doubtful) or (None if doubtful else ".")
        )

    def measure(self) -> None:
        """Take the separator and the width that fit all the lines, which differ in length."""

        def widths(mark: str) -> list[int]:
            lines = filter(str.strip, islice(self.lines(), self.head.start, None))
            return [len(line.split()) if mark == SPACES else line.count(mark) + 1 for line in lines]

        # Columns that were lined up by eye have a second tab here and there.
        if self.separator == "\t" and len(set(widths(SPACES))) == 1:
            self._judge(SPACES)
        counts = widths(self.separator)
        self.width = max(counts)
        self.limits.check_padding(len(counts), self.width, sum(counts))

    def read(self) -> pd.DataFrame:
        """The body, indexed by line number. Ids keep their spelling."""
        if self.limits.apply:
            self.limits.check_shape(sum(1 for _ in self.lines()), self.width)
        texts = [at for at, kind in enumerate(self.head.kinds) if kind in (Kind.TEXT, Kind.TIME)]
        self.limits.check_count(len(texts), 5_000, "columns of text")
        plain_ids, fragile_ids = self._numeric_ids(texts)
        # pandas is twice as fast when it picks the types itself, so it gets the first try.
        cells = self._parse(texts, forced=fragile_ids)
        if lost := [at for at in texts + plain_ids if not self._is_intact(cells[at], at)]:
            cells = self._parse(texts, forced=fragile_ids + lost)
        return cells.set_axis(range(self.head.start + 1, self.head.start + 1 + len(cells)))

    def _numeric_ids(self, texts: list[int]) -> tuple[list[int], list[int]]:
        """Numbers that may be ids: plain integers, and those like 007 that pandas would change."""
        header = Table(pd.DataFrame(np.zeros((0, self.width))), self.head.lines, self.options)
        named = [
            each
            for each in header.columns
            if not each.family and each.is_named(names.ID, names.CODE, names.LABEL)
        ]
        given = (header.find("id", self.options.id) or []) + (
            header.find("label", self.options.label) or []
        )
        ids, plain, fragile = {each.position for each in named + given}, [], []
        for at in sorted((ids | {0, 1}).intersection(range(self.width)).difference(texts)):
            cells = [row[at].strip() for row in self.rows if at < len(row)]
            whole = all(cell.removeprefix("-").isdecimal() for cell in cells if cell)
            if any(map(ZERO_PADDED.fullmatch, cells)) or (at in ids and not whole):
                fragile.append(at)
            elif at in ids or (at == 0 and whole):
                plain.append(at)
        return plain, fragile

    def _is_intact(self, cells: pd.Series, column: int) -> bool:
        """Whether the column is text, or integers none of which can have been written like 007."""
        if cells.dtype.kind != "i":
            return pd.api.types.infer_dtype(cells) in ("string", "empty") or cells.isna().all()
        is_bare = not (self._body_has('"', "\n ", f"{self.separator} ") or self.separator == SPACES)
        is_plain = is_bare and self.options.encoding.startswith("utf-8")
        return is_plain and not _has_zero_padding(self.path, self.separator if column else None)

    def _body_has(self, *texts: str) -> bool:
        return any(text in "\n".join(["", *self.top[self.head.start :]]) for text in texts)

    def _parse(self, texts: list[int], forced: list[int]) -> pd.DataFrame:
        """The body, with the `forced` columns as text whatever they hold."""
        # A marker that is a number waits until it is known which columns are values.
        markers = {
            "",
            *MISSING,
            *(text for text in self.options.markers if kind_of(text) is not Kind.NUMBER),
        }
        verbatim = {*texts, *forced}  # NA and None are fair ids.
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
                    decimal=self.decimal or ".",
                    na_values=by_column if verbatim else markers,
                    keep_default_na=False,
                    skipinitialspace=self._body_has("\n ", f"{self.separator} "),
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
