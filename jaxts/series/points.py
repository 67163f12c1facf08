"""The input of KMeans and DKCA: rows are points, all of one length.

NaN and infinities are found later, in the pass that moves the points to the device.
"""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from jaxts.series.dataset import Dataset, listing
from jaxts.series.tables.frames import as_pandas


def as_points(X: Any, name: str = "X", *, flatten: bool = True) -> np.ndarray | jax.Array:
    """`X` as an array (points, features). It may be the user's own array: never write to it.

    With `flatten`, an array (series, time, channel) has one point for each series.
    """
    values: Any = X.values if isinstance(X, Dataset) else as_table(X)
    if not _is_plain_array(values):
        _check_lengths(values, name)
        _check_columns(values, name)
        values = check_array(
            unmasked(values), allow_nd=True, ensure_all_finite=False, input_name=name
        )
    if values.ndim > (3 if flatten else 2):
        raise ValueError(
            f"{name} has the shape {values.shape}, but must be (points, features)"
            + (" or (series, time, channel)." if flatten else ". Pass a stack of slices to `fit`.")
        )
    if values.size == 0:
        raise ValueError(f"{name} has the shape {values.shape}. It needs at least one feature.")
    return values if values.ndim == 2 else values.reshape(len(values), -1)


def as_table(X: Any) -> Any:
    """Polars and Arrow tables as pandas'. A labelled array keeps its axes as they are."""
    return X if isinstance(X, jax.Array) or hasattr(X, "dims") else as_pandas(X)


def unmasked(values: Any) -> Any:
    """An array, or a list of rows, with NaN in place of masked values."""
    rows = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(row, np.ma.MaskedArray) for row in rows):
        if np.ma.is_masked(values := np.ma.asarray(values)):
            return np.where(values.mask, np.nan, values.data)
        return values.data
    return values


def feature_names(X: Any) -> list[str] | None:
    """The names of a table's columns, if they are text and do not stand for times."""
    if isinstance(X, Dataset):
        return list(X.columns) if X.columns and X.times is None else None
    named = isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)
    return list(X.columns) if named else None


def order_by_name(given: Iterable[str], fitted: Iterable[str], what: str) -> list[int] | slice:
    """Where each of the `fitted` names is among those `given`."""
    if (given := list(given)) == (fitted := list(fitted)):
        return slice(None)
    if sorted(given) != sorted(set(fitted)):
        raise ValueError(
            f"{what} {listing(given)}, but the model was fitted on {listing(fitted)}. "
            "Give it those, in any order."
        )
    return [given.index(name) for name in fitted]


def ids_of(X: Any) -> np.ndarray | None:
    """The ids that `X` carries: a Dataset's, or a DataFrame's index unless it only counts rows."""
    if isinstance(X, Dataset):
        return X.ids
    if isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(len(X))):
        return X.index.to_numpy()
    return None


def as_weights(sample_weight: Any, n_points: int) -> np.ndarray:
    """One finite, non-negative weight for each point."""
    weights = np.asarray(1 if sample_weight is None else unmasked(sample_weight), np.float64)
    if weights.shape not in ((), (n_points,)):
        raise ValueError(
            f"sample_weight has the shape {weights.shape}; give one weight for each of the "
            f"{n_points} points."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        row = np.flatnonzero(~np.isfinite(weights) | (weights < 0))[0]
        raise ValueError(
            f"sample_weight must be finite and not negative; row {row} has {weights.flat[row]}."
        )
    if not weights.any():
        raise ValueError("sample_weight is all zero. At least one weight must be positive.")
    return np.broadcast_to(weights, n_points)


def as_centres(init: Any, n_clusters: int | None, n_features: int) -> np.ndarray:
    """Starting centres given as an array, in float64."""
    centres = np.asarray(as_points(init, "init"), np.float64)
    expected = (n_clusters or len(centres), n_features)
    if centres.shape != expected:
        raise ValueError(
            f"init has the shape {centres.shape}, but (n_clusters, features) is {expected}. "
            "Give one starting centre for each cluster."
        )
    if not np.isfinite(centres).all():
        row = np.flatnonzero(~np.isfinite(centres).all(axis=1))[0]
        raise ValueError(f"init contains NaN or infinity in row {row}. Give finite centres.")
    return centres


def _is_plain_array(values: Any) -> bool:
    """Whether scikit-learn's conversion has nothing to do. It would copy from the device."""
    return (
        (type(values) is np.ndarray or isinstance(values, jax.Array))
        and values.ndim >= 2
        and values.size > 0
        and (values.dtype.kind in "biu" or jnp.issubdtype(values.dtype, jnp.floating))
    )


def _check_lengths(rows: Any, name: str) -> None:
    if not isinstance(rows, list | tuple) or not all(hasattr(row, "__len__") for row in rows):
        return
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Row {number} of {name} has {len(row)} values, but row 0 has {len(rows[0])}. "
                "KMeans and DKCA need points of one length: use SDCTS or NPEC for unequal series."
            )


def _check_columns(table: Any, name: str) -> None:
    if not isinstance(table, pd.DataFrame):
        return
    for column, dtype in table.infer_objects().dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise ValueError(
                f"Column {column!r} of {name} holds {dtype} values, not numbers. Drop it, or make "
                "it the index if it holds ids."
            )
