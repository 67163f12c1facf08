"""Ids and other recurring cells, as codes into their distinct values."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.series.tables.formulas import unescape
from jaxts.series.tables.numerals import whole_if_possible

# A pattern in a column is looked for among this many rows.
TOP_ROWS = 20_000


class Coded(NamedTuple):
    codes: np.ndarray
    """Each row's index into `values`."""

    values: Any
    """An array or a pandas Index."""

    def by_row(self) -> np.ndarray:
        return self.values[self.codes]


def factorize(cells: pd.Series) -> Coded:
    """`pandas.factorize`, sped up for a sorted long table: ids come in runs, times in cycles."""
    if lag := _usual_lag(cells):
        differs = cells.array[lag:] != cells.array[:-lag]
        changed = pd.Series(differs).to_numpy(bool, na_value=True)
        if not changed.any():
            codes, distinct = pd.factorize(cells.iloc[:lag])
            cycles = np.tile(codes.astype(np.int32), len(cells) // lag + 1)
            return Coded(cycles[: len(cells)], distinct)
        if lag == 1:
            starts = np.append(True, changed)
            codes, distinct = pd.factorize(cells[starts])
            runs = np.diff(np.flatnonzero(starts), append=len(cells))
            return Coded(np.repeat(codes.astype(np.int32), runs), distinct)
    return Coded(*pd.factorize(cells))


def _usual_lag(cells: pd.Series) -> int | None:
    """After how many rows the cells at the top of a large table mostly come again, if they do."""
    if len(cells) <= TOP_ROWS:
        return None
    top = pd.factorize(cells.iloc[:TOP_ROWS])[0]
    lag = 1 + int(np.argmax(top[1:] == top[0]))
    return lag if np.mean(top[lag:] == top[:-lag]) > 0.9 else None


def ranked(codes: np.ndarray, values: Any) -> Coded:
    """The same rows, as codes into values that are sorted and distinct."""
    index = pd.Index(values)
    if index.is_monotonic_increasing and index.is_unique:
        return Coded(codes, index.to_numpy())
    ranks, distinct = pd.factorize(index, sort=True)
    return Coded(ranks.astype(np.int32).take(codes), distinct.to_numpy())


def paired(first: Coded, second: Coded) -> np.ndarray:
    """One code for each row's pair of codes, ordered by the first and then by the second."""
    dtype = np.int32 if len(first.values) * len(second.values) < 2**31 else np.int64
    pairs = np.multiply(first.codes, len(second.values), dtype=dtype)
    pairs += second.codes
    return pairs


def joined(first: Coded, second: Coded) -> Coded:
    """Two columns of ids as one, like `store 3/item 9`."""
    codes, pairs = pd.factorize(paired(first, second), sort=True)
    firsts, seconds = np.divmod(pairs, len(second.values))
    ids = map("{}/{}".format, first.values[firsts], second.values[seconds])
    return Coded(codes, np.array(list(ids), object))


def ids_from_text(cells: Any) -> np.ndarray:
    """Ids as a file spells them: integers if that loses nothing, else text."""
    cells = np.asarray(cells)
    if cells.dtype.kind in "iuf":
        return whole_if_possible(cells)
    if cells.dtype.kind == "M":
        return cells
    texts = [str(cell).strip() for cell in cells.tolist()]
    if not (everything := "".join(texts)).isascii() or "'" in everything:
        texts = [unescape(unicodedata.normalize("NFC", text)) for text in texts]
    try:
        numbers = np.array(list(map(int, texts)), np.int64)
    except (ValueError, OverflowError):
        return np.array(texts, object)
    return numbers if list(map(str, numbers.tolist())) == texts else np.array(texts, object)
