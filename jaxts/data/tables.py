"""Tables, from a file or a DataFrame, to series."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxts.data import names
from jaxts.data.dataset import Dataset
from jaxts.data.keys import ids_from_text
from jaxts.data.layouts import choose_layout
from jaxts.data.long import from_long
from jaxts.data.options import ReadOptions
from jaxts.data.roles import Roles
from jaxts.data.table import Table
from jaxts.data.wide import from_rows


def from_frame(frame: pd.DataFrame) -> Dataset:
    """The series in a wide or a long DataFrame."""
    try:
        data = from_table(frame_as_table(frame, ReadOptions()))
    except ValueError as error:
        if not re.search(r"\w=", str(error)) or frame.empty:
            raise
        raise ValueError(f"{error} These options go to jaxts.read(frame, ...).") from None
    if "; left out" in data.layout:
        advice = "jaxts.read(frame, ...) lets you choose the columns."
        warnings.warn(f"Read the DataFrame as {data.layout}. {advice}", stacklevel=2)
    return data


def frame_as_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    """`frame`, with an index that holds times or repeats brought in among the columns."""
    if frame.empty:
        raise ValueError(f"The table is empty (shape={frame.shape}). Pass at least one series.")
    for name, cell in (
        frame.iloc[:1, np.flatnonzero(frame.dtypes == np.dtype(object))].iloc[0].items()
    ):
        if pd.api.types.is_list_like(cell) and not isinstance(cell, tuple):
            raise ValueError(
                f"The column {name!r} holds a whole series in each cell. Pass an estimator that "
                "column alone, or explode it into a long table."
            )
    index = frame.index
    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else name
        for name in frame.columns
    ]
    cells, row_ids = frame.set_axis(range(len(header)), axis=1), None
    dated = index.dtype.kind in "mM" or index.inferred_type in ("period", "date")
    timed = dated or names.names_a_time(index.name or "")
    # Whatever it is called, an index holds no values.
    keyed = index.name is not None and (options.id is not None or index.has_duplicates)
    if timed or keyed or index.nlevels > 1:
        levels = pd.DataFrame({at: index.get_level_values(at) for at in range(index.nlevels)})
        cells = pd.concat([levels, cells.reset_index(drop=True)], axis=1, ignore_index=True)
        header = [name or "" for name in index.names] + header
        if options.id is None and keyed and not timed:
            options = replace(options, id=index.name)
    elif not index.equals(pd.RangeIndex(len(index))):
        row_ids = index.to_numpy()
    steps = names.names_a_time(frame.columns.name or "")
    return Table(cells.reset_index(drop=True), header, options, False, row_ids, steps)


def from_table(table: Table) -> Dataset:
    """The series in `table`, whichever way round it is."""
    roles = Roles.find(table)
    roles.required_values()
    build = {"rows": from_rows, "columns": _from_columns, "long": from_long}
    return build[choose_layout(roles)](roles)


def _from_columns(roles: Roles) -> Dataset:
    table = roles.table
    roles.id = roles.label = None
    columns = roles.values()
    if not roles.time and table.options.time is None and table.from_text:
        first = roles.row_numbers or (columns[:1] if columns[1:] and roles.value is None else [])
        if first and _counts_time(table, first[0]):
            roles.time = roles.take(first)
            columns = roles.values()
    values, times = table.numbers(columns).T, None
    if roles.times_are_words():
        table.notes.append("steps in the order of the rows")
    elif roles.time:
        times = roles.times()
        if not (times[1:] > times[:-1]).all():
            order = np.argsort(times, kind="stable")
            values, times = values[:, order], times[order]
            roles.refuse_repeats(order, times[1:] == times[:-1])
    if roles.value is None and table.from_text:
        filled = [at for at, row in enumerate(values) if row[0] == row[0] or pd.notna(row).any()]
        if 0 < len(filled) < len(columns):
            values, columns = values[filled], [columns[at] for at in filled]
    ids = pd.Index([table.name(at) if table.name(at) != "" else at for at in columns]).to_numpy()
    return Dataset(
        values,
        ids_from_text(ids) if table.from_text else ids,
        times=times,
        layout="; ".join(["one series in each column", *roles.summary(columns)]),
    )


def _counts_time(table: Table, column: int) -> bool:
    """Whether a column only rises, and evenly too unless it is nameless."""
    steps = np.diff(table.numbers([column])[:, 0])
    even = len(steps) > 2 and np.allclose(steps, steps[0], rtol=0.01)
    return bool((steps > 0).all()) and (even or table.name(column) == "")
