"""Ids and other recurring cells, as codes into their distinct values."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from jaxts.data.cells import unescape


def factorize(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """`pandas.factorize`, sped up for a long table's columns, which come in runs or in cycles."""
    top = pd.factorize(cells.iloc[:100_000])[0]
    returns = np.flatnonzero(top[1:] == top[0])
    if len(returns) and not isinstance(cells.dtype, pd.CategoricalDtype):
        lag, array = returns[0] + 1, cells.array
        if np.mean(top[lag:] == top[:-lag]) > 0.9:
            changed = pd.Series(array[lag:] != array[:-lag]).to_numpy(bool, na_value=True)
            if not changed.any():
                codes, distinct = pd.factorize(cells.iloc[:lag])
                return np.tile(codes.astype(np.int32), -(-len(cells) // lag))[
                    : len(cells)
                ], distinct
            if lag == 1:
                starts = np.append(True, changed)
                codes, distinct = pd.factorize(array[starts])
                runs = np.diff(np.flatnonzero(starts), append=len(cells))
                return np.repeat(codes.astype(np.int32), runs), pd.Index(distinct)
    codes, distinct = pd.factorize(cells)
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return codes, distinct


def ranked(codes: np.ndarray, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The same column, as codes into values that are sorted and distinct."""
    index = pd.Index(values)
    if index.is_monotonic_increasing and index.is_unique:
        return codes, index.to_numpy()
    ranks, distinct = pd.factorize(index, sort=True)
    return ranks.astype(np.int32).take(codes), distinct.to_numpy()


def paired(first: np.ndarray, second: np.ndarray, n_first: int, n_second: int) -> np.ndarray:
    """One code for each pair of codes, ordered by the first and then by the second."""
    pairs = np.multiply(first, n_second, dtype=np.int32 if n_first * n_second < 2**31 else np.int64)
    return np.add(pairs, second, out=pairs, casting="unsafe")


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """`numbers` as integers if they all are."""
    if numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all():
        whole = numbers.astype(np.int64)
        return whole if (whole == numbers).all() else numbers
    return numbers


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
