"""Tables with a series in each row: their ids, their labels and the order of their steps."""

import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset
from jaxts.series.tables.cells import Kind, kind_of
from jaxts.series.tables.column import Column, describe
from jaxts.series.tables.names import names_a_step
from jaxts.series.tables.numerals import parse_number, whole_if_possible
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.times import numbers_as_times, parse_times, step_numbers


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
    columns, times = _in_order(roles.value_columns(), table.options)
    row_ids = np.arange(len(table)) if table.row_ids is None else table.row_ids
    return Dataset(
        table.values(columns),
        roles.ids().by_row() if roles.id else row_ids,
        labels=roles.label[0].labels() if roles.label else None,
        times=times,
        layout=roles.summary("one series in each row", columns),
    )


def _claim_text_columns(roles: Roles) -> None:
    """Ids are what tells the rows apart; labels are text that recurs."""
    time, roles.time = roles.time or [], []
    texts = roles.of_kind(Kind.TEXT)
    if roles.id is None:
        unique = [column for column in roles.named_ids + texts + time if column.is_unique]
        # The days of several meters: neither the meter nor the day is enough.
        both = (roles.named_ids or texts)[:1] + time if time else roles.named_ids[:1]
        if key := (unique[:1] if unique and roles.table.row_ids is None else both):
            roles.id = roles.take(key)
    recurring = [
        column
        for column in roles.of_kind(Kind.TEXT)
        if column.forms_groups and not column.cells.hasnans
    ]
    if roles.label is None and len(recurring) == 1:
        roles.label = roles.take(recurring)


def _claim_odd_names(roles: Roles) -> None:
    """Among columns named t1, t2, ..., one named `store` or `total` is no step."""
    values = roles.value_columns()
    odd = [column for column in values if not _has_numbered_name(column)]
    if not odd or 3 * len(odd) > len(values):
        return
    roles.take(odd)
    if roles.id is None and roles.table.row_ids is None:
        roles.id = [column for column in odd if column.is_whole and column.is_unique][:1] or None


def _has_numbered_name(column: Column) -> bool:
    name = column.name
    return name != "" and (any(map(str.isdigit, str(name))) or names_a_step(name))


def _claim_whole_edges(roles: Roles) -> None:
    """Find the ids and labels among bare numbers: outer columns that are unlike those between."""
    for at_start in (True, True, False):
        values = roles.value_columns()[:: 1 if at_start else -1]
        if len(values) < 3 or _has_numbered_name(edge := values[0]) or not edge.is_whole:
            continue
        if at_start and roles.id is None and edge.is_unique and edge.n_distinct > 1:
            role = "id"
        elif roles.table.options.label is None and (at_start or _is_class_like(edge)):
            role = "label"
        else:
            continue
        verdict = _stands_apart(values)
        if verdict is None and roles.label is None:
            raise ValueError(
                f"The {describe([edge])} could hold {role}s or values. Pass "
                f"{role}={edge.reference}, or id='none' and label='none' if it is data."
            )
        if verdict:
            roles.take([edge])
            setattr(roles, role, getattr(roles, role) or [edge])


def _is_class_like(column: Column) -> bool:
    return (column.forms_groups and column.mostly_repeats) or column.is_numbering


def _stands_apart(columns: list[Column]) -> bool | None:
    """Whether the first of `columns`, which is whole, is no part of the series. None: perhaps."""
    edge, inner = columns[0], columns[1:-1][:: max(len(columns) // 20, 1)]
    steps = np.nan_to_num([column.numbers for column in columns[:3]], posinf=0, neginf=0)
    jump, next_jump = np.abs(np.diff(steps, axis=0)).max(axis=1)
    runs_on = jump <= 3 * next_jump
    if 2 * sum(column.is_whole for column in inner) > len(inner):
        numbering = edge.is_numbering and not any(column.is_numbering for column in inner)
        aloof = not runs_on and edge.n_distinct > 2
        return None if numbering or aloof else False
    # Clean curves may all start at whole numbers, and returns and indices start at 0 or 100.
    smooth = jump < np.ptp(edge.numbers) / 2
    based = set(edge.numbers) in ({0}, {100}) or len(edge.numbers) == 1
    return not (runs_on and (smooth or based))


def _in_order(
    columns: list[Column], options: ReadOptions
) -> tuple[list[Column], np.ndarray | None]:
    """The columns sorted by the times or numbers in their names, and those times if they are."""
    header = [column.name for column in columns]
    times = None
    if all(kind_of(name) is Kind.TIME for name in header):
        times = parse_times(pd.Index(header), options.dayfirst)
    elif all(kind_of(name) is Kind.NUMBER for name in header):
        numbers = [parse_number(str(name), options.decimal or ".") for name in header]
        times = numbers_as_times(whole_if_possible(np.array(numbers, float)))
    steps = step_numbers(header) if times is None else times
    if steps is None or pd.isna(steps).any() or len(np.unique(steps)) < len(steps):
        return columns, None
    order = np.argsort(steps)
    return [columns[at] for at in order], None if times is None else times[order]
