"""Tables with a series in each row: their ids, their labels and the order of their steps."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from jaxts.data.cells import Kind, kind_of, parse_number
from jaxts.data.dataset import Dataset
from jaxts.data.keys import whole_if_possible
from jaxts.data.names import names_a_step
from jaxts.data.roles import Roles
from jaxts.data.table import Table
from jaxts.data.times import numbers_as_times, parse_times, step_numbers


def from_rows(roles: Roles) -> Dataset:
    """The series of a table that has one in each row."""
    table = roles.table
    _claim_text_columns(roles)
    if roles.value is None:
        _claim_odd_names(roles)
        if table.from_text:
            _claim_whole_edges(roles)
    if roles.id is None:
        roles.id = roles.row_numbers
    columns, times = _in_order(table, roles.values())
    if roles.id:
        codes, distinct = table.keys(roles.id)
        ids = distinct[codes]
    else:
        ids = np.arange(len(table)) if table.row_ids is None else table.row_ids
    return Dataset(
        table.numbers(columns),
        ids,
        labels=table.labels(roles.label[0]) if roles.label else None,
        times=times,
        layout="; ".join(["one series in each row", *roles.summary(columns)]),
    )


def _claim_text_columns(roles: Roles) -> None:
    """Ids are what tells the rows apart; labels are text that recurs."""
    table, time, roles.time = roles.table, roles.time or [], []
    texts = roles.of_kind(Kind.TEXT)
    if roles.id is None:
        keys = roles.named_ids + texts + time
        unique = [[column] for column in keys if table.count(column) == len(table)]
        # The days of several meters: neither the meter nor the day is enough.
        both = (roles.named_ids or texts)[:1] + time if time else roles.named_ids[:1]
        if key := (unique[0] if unique and table.row_ids is None else both):
            roles.id = roles.take(key)
    recurring = [
        column
        for column in roles.of_kind(Kind.TEXT)
        if 1 < table.count(column) < len(table) and table.cells.iloc[:, column].notna().all()
    ]
    if roles.label is None and len(recurring) == 1:
        roles.label = roles.take(recurring)


def _claim_odd_names(roles: Roles) -> None:
    """Among columns named t1, t2, ..., one named `store` or `total` is no step."""
    table, values = roles.table, roles.values()
    odd = [at for at in values if not _is_numbered(table.name(at))]
    if not odd or 3 * len(odd) > len(values):
        return
    roles.take(odd)
    if roles.id is None and table.row_ids is None:
        keys = [at for at in odd if table.is_whole(at) and table.count(at) == len(table)]
        roles.id = keys[:1] or None


def _is_numbered(name: Hashable) -> bool:
    return any(map(str.isdigit, str(name))) or names_a_step(name)


def _claim_whole_edges(roles: Roles) -> None:
    """Find the ids and labels among bare numbers: outer columns that are unlike those between."""
    table = roles.table
    for at_start in (True, True, False):
        values = roles.values() if at_start else roles.values()[::-1]
        if len(values) < 3 or _is_numbered(table.name(values[0])) or not table.is_whole(values[0]):
            continue
        column, count = values[0], table.count(values[0])
        if at_start and roles.id is None and 1 < count == len(table):
            role = "id"
        elif table.options.label is None and (at_start or _is_class_like(table, column)):
            role = "label"
        else:
            continue
        verdict = _stands_apart(table, values)
        if verdict is None and roles.label is None:
            raise ValueError(
                f"The {table.describe([column])} could hold {role}s or values. Pass "
                f"{role}={table.reference(column)}, or id='none' and label='none' if it is data."
            )
        if verdict:
            roles.take([column])
            setattr(roles, role, getattr(roles, role) or [column])


def _is_class_like(table: Table, column: int) -> bool:
    return 1 < table.count(column) <= len(table) / 2 or table.is_coded(column)


def _stands_apart(table: Table, columns: list[int]) -> bool | None:
    """Whether the first of `columns`, which is whole, is no part of the series. None: perhaps."""
    inner = columns[1:-1][:: max(len(columns) // 20, 1)]
    edge = np.nan_to_num(table.numbers(columns[:3]), posinf=0, neginf=0)
    jump, next_jump = np.abs(np.diff(edge)).max(axis=0)
    runs_on = jump <= 3 * next_jump
    if 2 * sum(map(table.is_whole, inner)) > len(inner):
        coded = table.is_coded(columns[0]) and not any(map(table.is_coded, inner))
        aloof = not runs_on and table.count(columns[0]) > 2
        return None if coded or aloof else False
    # Clean curves may all start at whole numbers, and returns and indices start at 0 or 100.
    smooth = jump < np.ptp(edge[:, 0]) / 2
    based = set(edge[:, 0]) in ({0}, {100}) or len(edge) == 1
    return not (runs_on and (smooth or based))


def _in_order(table: Table, columns: list[int]) -> tuple[list[int], np.ndarray | None]:
    """The columns sorted by the times or numbers in their names, and those times if they are."""
    header = [table.name(column) for column in columns]
    kinds = set(map(kind_of, header))
    times = None
    if kinds == {Kind.TIME}:
        times = parse_times(pd.Index(header), table.options.dayfirst)
    elif kinds == {Kind.NUMBER}:
        numbers = [parse_number(str(name), table.options.decimal or ".") for name in header]
        times = numbers_as_times(whole_if_possible(np.array(numbers, float)))
    steps = step_numbers(header) if times is None else times
    if steps is None or pd.isna(steps).any() or len(np.unique(steps)) < len(steps):
        return columns, None
    order = np.argsort(steps)
    return [columns[at] for at in order], None if times is None else times[order]
