"""Tables, from a file or a DataFrame, to series."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxts.data import names
from jaxts.data.cells import Kind
from jaxts.data.dataset import Dataset
from jaxts.data.layouts import choose_layout, series_key
from jaxts.data.options import ReadOptions
from jaxts.data.roles import Roles
from jaxts.data.table import Table, ids_from_text
from jaxts.data.wide import from_rows

_NO_VALUES = "No column holds numbers to cluster. Name one: pass value=COLUMN."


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
    index = frame.index
    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else name
        for name in frame.columns
    ]
    cells, row_ids = frame.set_axis(range(len(header)), axis=1), None
    dated = index.dtype.kind in "mM" or index.inferred_type in ("period", "date")
    if dated or index.nlevels > 1 or index.name is not None:
        levels = index.to_frame(index=False, allow_duplicates=True)
        cells = pd.concat([levels, cells.reset_index(drop=True)], axis=1, ignore_index=True)
        header = [name or "" for name in index.names] + header
        # Whatever it is called, an index holds no values.
        if options.id is None and not dated and index.nlevels == 1:
            options = options if names.names_a_time(index.name) else replace(options, id=0)
    elif not index.equals(pd.RangeIndex(len(index))):
        row_ids = index.to_numpy()
    steps = names.names_a_time(frame.columns.name or "")
    return Table(cells.reset_index(drop=True), header, options, False, row_ids, steps)


def from_table(table: Table) -> Dataset:
    """The series in `table`, whichever way round it is."""
    roles = Roles.find(table)
    if not roles.values():
        raise ValueError(_NO_VALUES)
    build = {"rows": from_rows, "columns": _from_columns, "long": _from_long}
    return build[choose_layout(roles)](roles)


def _from_columns(roles: Roles) -> Dataset:
    table = roles.table
    roles.id = roles.label = None
    columns = roles.values()
    if not roles.time and table.options.time is None and table.from_text:
        # A nameless first column that only rises is a count of the steps.
        first = roles.row_numbers or (columns[:1] if table.names is None and columns[1:] else [])
        if first and roles.value is None and (np.diff(table.numbers(first), axis=0) > 0).all():
            roles.time = roles.take(first)
            columns = roles.values()
    values, times = table.numbers(columns).T, None
    if roles.time and not _are_words(roles):
        times = roles.times()
        if not (times[1:] > times[:-1]).all():
            order = np.argsort(times, kind="stable")
            values, times = values[:, order], times[order]
            _refuse_repeats(roles, order, times[1:] == times[:-1])
    if roles.value is None:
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


def _are_words(roles: Roles) -> bool:
    """Whether the times are all different words, like Jan or Monday: their order is the file's."""
    table, (column, *others) = roles.table, roles.time or [0]
    return not others and table.kind(column) is Kind.TEXT and table.count(column) == len(table)


def _from_long(roles: Roles) -> Dataset:
    table = roles.table
    roles.id = roles.id or roles.take(series_key(roles))
    if not roles.id:
        raise ValueError("A long table needs a column of ids. Name it: pass id=COLUMN.")
    named = roles.named(names.VALUE) if roles.value is None else []
    columns = named if len(named) == 1 and table.name(named[0]) != "y" else roles.values()
    if not columns:
        raise ValueError(_NO_VALUES)
    codes, ids = table.keys(roles.id)
    times = roles.times() if roles.time else None
    order = _sorting_order(roles, codes, times)
    lengths = np.bincount(codes)
    _refuse_stray_spellings(ids, lengths)

    values = table.numbers(columns)[order]
    labels = table.labels(roles.label[0])[order] if roles.label else None
    if labels is not None:
        classes, firsts = pd.factorize(labels)[0], np.cumsum(lengths) - lengths
        constant = (classes == np.repeat(classes[firsts], lengths)).all()
        labels, roles.label = (labels[firsts], roles.label) if constant else (None, None)
    if times is not None:
        own = _split(times[order], lengths)
        shared = isinstance(own, np.ndarray) and (own == own[0]).all()
        step_times = own[0] if shared else list(own)
    described = f"values from {table.describe(columns)}"
    return Dataset(
        _split(values if len(columns) > 1 else values[:, 0], lengths),
        ids,
        labels,
        None if times is None else step_times,
        channels=tuple(str(table.name(column) or column) for column in columns),
        layout="; ".join(["a long table", described, *roles.summary(columns)]),
    )


def _sorting_order(roles: Roles, codes: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """The rows by series, and by time within each. Most tables need only the first sort."""
    order = np.argsort(codes, kind="stable")
    if times is None:
        return order
    same_series = np.diff(codes[order]) == 0
    in_order = times[order]
    if (same_series & (in_order[1:] <= in_order[:-1])).any():
        order = np.argsort(times.view(np.int64) if times.dtype.kind in "mM" else times)
        order = order[np.argsort(codes[order], kind="stable")]
        in_order = times[order]
        _refuse_repeats(roles, order, same_series & (in_order[1:] == in_order[:-1]))
    return order


def _refuse_repeats(roles: Roles, order: np.ndarray, repeated: np.ndarray) -> None:
    if not repeated.any():
        return
    table, at = roles.table, int(repeated.argmax())
    first, second = sorted(order[at : at + 2])
    id_, time = (
        " ".join(str(table.cells.iloc[first, column]) for column in columns or [])
        for columns in (roles.id, roles.time)
    )
    raise ValueError(
        f"The time {time} is repeated{f' for id {id_!r}' if id_ else ''}, in {table.place(first)} "
        f"and {table.place(second)}. Remove one, or name the columns that tell the series apart "
        "with id=COLUMN,COLUMN."
    )


def _refuse_stray_spellings(ids: np.ndarray, lengths: np.ndarray) -> None:
    """A series of one step, named like another but for case or punctuation, is a slip."""
    if ids.dtype != object or lengths.min() > 1 or lengths.max() < 3:
        return
    spelled = pd.Index(ids).astype(str).str.normalize("NFKC").str.casefold().str.strip(" .")
    for stray in np.flatnonzero((lengths == 1) & spelled.isin(spelled[lengths > 1]))[:1]:
        usual = ids[(spelled == spelled[stray]) & (lengths > 1)][0]
        raise ValueError(
            f"The id {ids[stray]!r} has one row, and {usual!r} many. Spell them alike."
        )


def _split(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray | list[np.ndarray]:
    if (lengths == lengths[0]).all():
        return rows.reshape(len(lengths), -1, *rows.shape[1:])
    return np.split(rows, np.cumsum(lengths)[:-1])
