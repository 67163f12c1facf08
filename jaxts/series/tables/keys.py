"""Which columns identify a series: the fewest that tell apart the rows of one time."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.table import Coded, Column

# The key of a large table is judged by about so many rows: all those of a few times.
SAMPLE_ROWS, SAMPLE_TIMES = 20_000, 8
MOST_CANDIDATES = 24
# A column that belongs to the key leaves series at least this share of their length.
LEAST_LENGTH = 0.6
_WORD = re.compile(r"[^\W\dA-Z_]{2}")


def is_name(column: Column) -> bool:
    """Whether a column can only name things: it is text or an index, or whole and called an id."""
    if column.in_index or column.kind is Kind.TEXT:
        return not column.has_gaps or column.is_named(names.ID)
    return column.is_named(names.ID) and column.is_whole


def familiarity(column: Column) -> int:
    """How well a person would know a series by this column: names, then codes, then numbers."""
    if column.in_index or names.words(column.name) in ("id", "unique id"):
        return 4
    if column.kind is not Kind.TEXT:
        return int(column.is_named(names.ID) or column.kind is Kind.TIME) + names.words(
            column.name
        ).endswith("name")
    in_words = any(_WORD.search(str(cell)) for cell in column.sample)
    return 3 if in_words and not column.is_named(names.CODE) else 2


class Counts:
    """How many distinct combinations sets of columns have, alone or together with the time."""

    def __init__(self, n_rows: int, times: Coded | None = None) -> None:
        self.rows: np.ndarray | slice = slice(n_rows)
        if times and (stride := min(n_rows // SAMPLE_ROWS, len(times.values) // SAMPLE_TIMES)) > 1:
            self.rows = np.flatnonzero(
                (np.arange(len(times.values)) % stride == 0).take(times.codes)
            )
        self.times = times.codes[self.rows] if times else np.zeros(n_rows, np.int8)
        self.n_rows = len(self.times)
        self._codes: dict[Column, np.ndarray] = {}

    def series(self, key: Sequence[Column]) -> int:
        return self._distinct(key, np.zeros_like(self.times))

    def steps(self, key: Sequence[Column]) -> int:
        return self._distinct(key, self.times)

    def length(self, key: Sequence[Column]) -> float:
        return self.steps(key) / self.series(key)

    def _distinct(self, key: Sequence[Column], codes: np.ndarray) -> int:
        for column in key:
            if column not in self._codes:
                cells = column.cells.array if column.dtype.kind in "iuf" else column.distinct.codes
                self._codes[column] = pd.factorize(cells[self.rows])[0] + 1
            codes = pd.factorize(codes.astype(np.int64) * (self.n_rows + 1) + self._codes[column])[
                0
            ]
        return int(codes.max()) + 1 if key else len(pd.unique(codes))


def smallest_key(candidates: list[Column], counts: Counts) -> list[Column]:
    """Columns that tell as many rows apart as all the candidates do, and make the fewest series."""
    merit = {
        each: (counts.length([each]), familiarity(each), -each.position) for each in candidates
    }
    key = candidates = sorted(candidates, key=merit.__getitem__)[-MOST_CANDIDATES:]
    most = counts.steps(key)
    for column in candidates:
        if counts.steps(rest := [each for each in key if each is not column]) == most:
            key = rest
    alone = [[each] for each in candidates[::-1] if key and counts.steps([each]) == most]
    return min(
        [*alone, key],
        key=lambda key: (counts.series(key), -min(map(familiarity, key), default=0), len(key)),
    )


def key_of_long_table(candidates: list[Column], times: Coded) -> list[Column]:
    """The key of a table whose times recur. A column that shreds the series is no part of it."""
    counts = Counts(len(times.codes), times)
    candidates = [each for each in candidates if is_name(each) or counts.length([each]) >= 1.5]
    while key := smallest_key(candidates, counts):
        if not (strays := [each for each in key if not _belongs(each, key, counts)]):
            break
        # What stands for a measurement goes first, which may be all that was wrong.
        candidates.remove(min(strays, key=lambda each: (is_name(each), counts.length([each]))))
    return key


def _belongs(column: Column, key: list[Column], counts: Counts) -> bool:
    rest = [each for each in key if each is not column]
    if counts.length(key) >= LEAST_LENGTH * counts.length(rest):
        return True
    # Series that start and end at different times are shorter than the table, too.
    explains = counts.steps(key) - counts.steps(rest) >= counts.n_rows / 5
    suffices = column.is_whole and not rest and counts.steps(key) == counts.n_rows
    return explains and (is_name(column) or (suffices and counts.length(key) >= 3))


def key_ids(key: list[Column]) -> Coded:
    """Each row's id, as a code into the sorted ids. Several columns make one, like `shop 3/tea`."""
    parts = [column.ids for column in key]
    if (
        all(column.has_gaps for column in key)
        and (nameless := np.all([part.codes < 0 for part in parts], axis=0)).any()
    ):
        key[0].refuse(nameless, "is empty, so the row has no id. Fill it in or remove the row.")
    codes, ids = parts[0]
    for part in parts[1:]:
        width = len(part.values) + 1
        codes, pairs = pd.factorize(
            (codes.astype(np.int64) + 1) * width + part.codes + 1, sort=True
        )
        firsts, seconds = (
            np.append("", pd.Index(values).astype(str).to_numpy(object))[at]
            for values, at in zip((ids, part.values), np.divmod(pairs, width), strict=True)
        )
        ids = np.where((firsts == "") | (seconds == ""), firsts + seconds, firsts + "/" + seconds)
    return Coded(codes, ids)
