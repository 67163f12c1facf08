"""Long tables, which have a row for each step of each series, in any order."""

import numpy as np
import pandas as pd

from jaxts.data import names
from jaxts.data.dataset import Dataset
from jaxts.data.keys import paired
from jaxts.data.layouts import series_key
from jaxts.data.roles import Roles


def from_long(roles: Roles) -> Dataset:
    """The series in the order of their ids. Several columns of values are channels."""
    table = roles.table
    roles.id = roles.id or roles.take(series_key(roles))
    if not roles.id:
        raise ValueError("A long table needs a column of ids. Name it: pass id=COLUMN.")
    named = roles.named(names.VALUE) if roles.value is None else []
    columns = named[:1] or roles.required_values()
    codes, ids = table.keys(roles.id)
    times: np.ndarray | list[np.ndarray] | None
    if roles.time:
        steps, distinct = roles.ranked_times()
        places = paired(codes, steps, len(ids), len(distinct))
        order = _sorting_order(roles, places, len(ids) * len(distinct))
    else:
        order = np.argsort(codes, kind="stable")
    if roles.time and len(table) == len(ids) * len(distinct):
        lengths, times = np.full(len(ids), len(distinct)), distinct
    else:
        lengths = np.bincount(codes)
        _refuse_stray_spellings(ids, lengths)
        times = list(_split(distinct[steps[order]], lengths)) if roles.time else None

    values = table.numbers(columns)
    labels = _one_label_each(roles, order, lengths)
    described = f"values from {table.describe(columns)}"
    return Dataset(
        _split((values if len(columns) > 1 else values[:, 0])[order], lengths),
        ids,
        labels,
        times,
        channels=tuple(str(table.name(column) or column) for column in columns),
        layout="; ".join(["a long table", described, *roles.summary(columns)]),
    )


def _sorting_order(roles: Roles, places: np.ndarray, n_places: int) -> np.ndarray | slice:
    """The rows by their place in the grid of ids and times. Two in one place are refused."""
    if all((top[1:] > top[:-1]).all() for top in (places[:100_000], places)):
        return slice(None)
    if n_places <= 4 * len(places):  # A grid this full is filled quicker than it is sorted.
        grid = np.full(n_places, -1, np.min_scalar_type(-n_places))
        grid[places] = np.arange(len(places), dtype=grid.dtype)
        if np.count_nonzero(filled := grid >= 0) == len(places):
            return grid if filled.all() else grid[filled]
    order = np.argsort(places)
    roles.refuse_repeats(order, np.diff(places[order]) == 0)
    return order


def _one_label_each(
    roles: Roles, order: np.ndarray | slice, lengths: np.ndarray
) -> np.ndarray | None:
    """Each series' label; None if the labels belong to single steps, and change along a series."""
    if not roles.label:
        return None
    labels = roles.table.labels(roles.label[0])[order]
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


def _split(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray | list[np.ndarray]:
    if (lengths == lengths[0]).all():
        return rows.reshape(len(lengths), -1, *rows.shape[1:])
    return np.split(rows, np.cumsum(lengths)[:-1])
