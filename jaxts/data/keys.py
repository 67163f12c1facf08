"""Ids and other recurring cells, as codes into their distinct values."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.data.cells import unescape
from jaxts.data.numerals import whole_if_possible


class Coded(NamedTuple):
    codes: np.ndarray
    """Each row's index into `values`."""

    values: Any
    """An array or a pandas Index."""

    def by_row(self) -> np.ndarray:
        return self.values[self.codes]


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
    texts = [unescape(unicodedata.normalize("NFC", str(cell).strip())) for cell in cells]
    try:
        numbers = np.array(list(map(int, texts)), np.int64)
    except (ValueError, OverflowError):
        return np.array(texts, object)
    return numbers if list(map(str, numbers.tolist())) == texts else np.array(texts, object)
