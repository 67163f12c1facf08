"""A DataFrame to a `Table`."""

from dataclasses import replace

import pandas as pd

from jaxts.series.tables.names import names_a_time
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table


def frame_as_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    """`frame`, with an index that holds times or repeats brought in among the columns."""
    if frame.empty:
        raise ValueError(f"The table is empty (shape={frame.shape}). Pass at least one series.")
    _refuse_nested(frame)
    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else name
        for name in frame.columns
    ]
    index, cells, row_ids = frame.index, frame.reset_index(drop=True), None
    dated = index.dtype.kind in "mM" or index.inferred_type in ("period", "date")
    timed = dated or names_a_time(index.name or "")
    # Whatever it is called, an index holds no values.
    keyed = index.name is not None and (options.id is not None or index.has_duplicates)
    if timed or keyed or index.nlevels > 1:
        levels = pd.DataFrame({at: index.get_level_values(at) for at in range(index.nlevels)})
        cells = pd.concat([levels, cells], axis=1, ignore_index=True)
        header = [name or "" for name in index.names] + header
        if options.id is None and keyed and not timed:
            options = replace(options, id=index.name)
    elif not index.equals(pd.RangeIndex(len(index))):
        row_ids = index.to_numpy()
    steps_in_columns = names_a_time(frame.columns.name or "")
    return Table(cells, header, options, row_ids=row_ids, steps_in_columns=steps_in_columns)


def _refuse_nested(frame: pd.DataFrame) -> None:
    for at, dtype in enumerate(frame.dtypes):
        cell = frame.iat[0, at] if pd.api.types.is_object_dtype(dtype) else None
        if pd.api.types.is_list_like(cell) and not isinstance(cell, tuple):
            raise ValueError(
                f"The column {frame.columns[at]!r} holds a whole series in each cell. Pass an "
                "estimator that column alone, or explode it into a long table."
            )
