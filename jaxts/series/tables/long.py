"""Long tables, which have a row for each step of each series, in any order."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset, split_series
from jaxts.series.tables import names
from jaxts.series.tables.column import describe
from jaxts.series.tables.keys import Coded, paired
from jaxts.series.tables.layouts import series_key
from jaxts.series.tables.roles import Roles


def from_long(roles: Roles) -> Dataset:
    """The series in the order of their ids. Several columns of values are channels."""
    roles.id = roles.id or roles.take(series_key(roles))
    if not roles.id:
        raise ValueError("A long table needs a column of ids. Name it: pass id=COLUMN.")
    named = roles.named(names.VALUE) if roles.value is None else []
    columns = named[:1] or roles.required_value_columns()
    ids = roles.ids()
    targets, lengths, times = _arrange(roles, ids)
    _refuse_stray_spellings(ids.values, lengths)
    values, local = roles.table.values(columns), roles.local_times()
    return Dataset(
        split_series(_moved(values if len(columns) > 1 else values[:, 0], targets), lengths),
        ids.values,
        _one_label_each(roles, targets, lengths),
        times,
        channels=tuple(str(column.title) for column in columns),
        layout=roles.summary(f"a long table; values from {describe(columns)}", columns),
        local_times=None if local is None else list(split_series(_moved(local, targets), lengths)),
    )


class _Arrangement(NamedTuple):
    targets: np.ndarray | None
    """Where each row goes when sorted by id and then by time; None if all are there already."""

    lengths: np.ndarray
    times: np.ndarray | list[np.ndarray] | None


def _arrange(roles: Roles, ids: Coded) -> _Arrangement:
    if not roles.time:
        order = np.argsort(ids.codes, kind="stable")
        return _Arrangement(_moved(np.arange(len(order)), order), np.bincount(ids.codes), None)
    times = roles.ranked_times()
    n_ids, n_times = len(ids.values), len(times.values)
    targets = _targets(roles, paired(ids, times), n_ids * n_times)
    n_steps = len(roles.table) if targets is None else targets.max() + 1
    if n_steps == n_ids * n_times:
        return _Arrangement(targets, np.full(n_ids, n_times), times.values)
    lengths = np.bincount(_moved(ids.codes, targets))
    return _Arrangement(
        targets, lengths, list(split_series(_moved(times.by_row(), targets), lengths))
    )


def _targets(roles: Roles, places: np.ndarray, n_places: int) -> np.ndarray | None:
    """Each row's rank by its place in the grid of ids and times. Two in one place are refused."""
    if (places[1:] > places[:-1]).all():
        return None
    if n_places <= 4 * len(places):  # A grid this full is filled quicker than it is sorted.
        filled, places = np.zeros(n_places, bool), places.astype(np.intp)
        filled[places] = True
        if np.count_nonzero(filled) == len(places):
            return places if filled.all() else np.cumsum(filled)[places] - 1
    order = np.argsort(places)
    repeated = np.diff(places[order]) == 0
    roles.refuse_repeats(order, repeated)
    return _moved(np.append(0, np.cumsum(~repeated)), order)


def _moved(rows: np.ndarray, targets: np.ndarray | None) -> np.ndarray:
    if targets is None:
        return rows
    moved = np.empty((targets.max() + 1, *rows.shape[1:]), rows.dtype)
    moved[targets] = rows
    return moved


def _one_label_each(
    roles: Roles, targets: np.ndarray | None, lengths: np.ndarray
) -> np.ndarray | None:
    """Each series' label; None if the labels belong to single steps, and change along a series."""
    if not roles.label:
        return None
    labels = _moved(roles.label[0].labels(), targets)
    classes, firsts = pd.factorize(labels)[0], np.cumsum(lengths) - lengths
    if (classes == np.repeat(classes[firsts], lengths)).all():
        return labels[firsts]
    roles.label = None
    return None


def _refuse_stray_spellings(ids: np.ndarray, lengths: np.ndarray) -> None:
    """A series of one step, named like another but for case or punctuation, is a slip."""
    if ids.dtype != object or lengths.min() > 1 or lengths.max() < 3:
        return
    spelled = pd.Index(ids).astype(str).str.normalize("NFKC").str.casefold().str.strip(" .")
    for stray in np.flatnonzero((lengths == 1) & spelled.isin(spelled[lengths > 1]))[:1]:
        usual = ids[(spelled == spelled[stray]) & (lengths > 1)][0]
        raise ValueError(f"The id {ids[stray]!r} has one row, {usual!r} many. Spell them alike.")
