"""Tables and labelled arrays in memory: pandas, Polars, Arrow and xarray."""

from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset
from jaxts.series.tables.cells import Kind, kind_of
from jaxts.series.tables.names import family, names_a_time
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table
from jaxts.series.tables.times import are_years, is_even


def as_pandas(X: Any) -> Any:
    """A Polars or Arrow table as a DataFrame, a DataArray as a `Dataset`; all else as it is."""
    if isinstance(X, np.ndarray | list | pd.DataFrame | pd.Series | Dataset):
        return X
    if hasattr(X, "dims") and hasattr(X, "coords"):
        return _from_xarray(X.to_dataarray() if hasattr(X, "data_vars") else X)
    table = nw.from_native(X, pass_through=True, allow_series=True)
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    return table.to_pandas() if isinstance(table, nw.DataFrame | nw.Series) else X


def _from_xarray(array: Any) -> Dataset:
    """Dimensions without a telling type or name are in the order (series, time, channel)."""
    dims = list(array.dims)
    timed = [dim for dim in dims if array[dim].dtype.kind in "mM"]
    time = (timed or list(filter(names_a_time, dims)) or dims[1:] or dims)[0]
    others = [dim for dim in dims if dim != time]
    channel = [dim for dim in others if dim in ("channel", "variable", "feature")][:1]
    if not channel and len(others) == 2 and others[1] not in ("x", "y", "lon", "longitude"):
        channel = others[1:]
    keys = [dim for dim in others if dim not in channel]
    if not array.get_index(time).is_monotonic_increasing:
        array = array.sortby(time)
    values = array.transpose(*keys, time, *channel).to_numpy()
    ids = array[keys[0]].to_numpy() if keys else np.arange(1)
    if len(keys) > 1:
        places = pd.MultiIndex.from_product([array.get_index(key).astype(str) for key in keys])
        ids = places.map("/".join).to_numpy()
    times = array[time].to_numpy()
    return Dataset(
        values.reshape(len(ids), *values.shape[len(keys) :]),
        ids,
        times=times if time in array.coords and times.dtype.kind in "mMiuf" else None,
        channels=tuple(str(name) for dim in channel for name in array.indexes.get(dim, ())),
        layout=f"series along {keys}; times along {time!r}",
    )


def frame_as_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    """`frame`, with an index that holds times or repeats brought in among the columns."""
    if frame.empty:
        raise ValueError(f"The table is empty (shape={frame.shape}). Pass at least one series.")
    index, cells = frame.index, frame.reset_index(drop=True)
    header = [frame.columns.get_level_values(at).tolist() for at in range(frame.columns.nlevels)]
    header = [["" if name is pd.NaT else name for name in line] for line in header]
    is_dated = kind_of(index[0]) is Kind.TIME
    if frame.columns.inferred_type in ("string", "mixed"):
        # A RangeIndex from 1600 on is more likely the end of a longer frame than years.
        may_be_years = type(index) is pd.Index and len(index) > 2 and not family(header[0][-1])
        is_dated |= may_be_years and are_years(index.to_numpy()) and is_even(index.to_numpy())
    elif isinstance(index[0], str):
        is_dated = False
    timed = is_dated or names_a_time(index.name)
    keyed = index.name is not None and (options.id is not None or index.has_duplicates)
    n_levels = index.nlevels if timed or keyed or index.nlevels > 1 else 0
    if n_levels:
        levels = pd.DataFrame({at: index.get_level_values(at) for at in range(n_levels)})
        cells = pd.concat([levels, cells], axis=1, ignore_index=True)
        header = [[""] * n_levels + line for line in header]
        header[0][:n_levels] = [name or "" for name in index.names]
    for at, dtype in enumerate(cells.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and getattr(dtype.pyarrow_dtype, "unit", None):
            cells.isetitem(at, cells.iloc[:, at].array.__arrow_array__().to_pandas())
        cell = cells.iat[0, at] if dtype.kind == "O" else None
        if pd.api.types.is_list_like(cell) and not isinstance(cell, tuple):
            raise ValueError(
                f"The column {header[0][at]!r} holds a whole series in each cell. Pass an "
                "estimator that column alone, or explode it into a long table."
            )
    row_ids = None if n_levels or index.equals(pd.RangeIndex(len(index))) else index
    return Table(cells, header, options, False, row_ids, n_levels, frame.columns.names)
