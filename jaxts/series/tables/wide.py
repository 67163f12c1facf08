"""Tables with a series in each row: their steps, their ids and their labels."""

import numpy as np

from jaxts.series.dataset import Dataset
from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.keys import is_name, key_ids, smallest_key
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.table import Column, describe
from jaxts.series.tables.times import MixedSpellingsError, on_calendar, step_times


def from_rows(roles: Roles) -> Dataset:
    """The series of a table that has one in each row. Like blocks of columns are channels."""
    table, time, roles.time = roles.table, roles.time or [], []
    if roles.label is None and len(roles.values()) > 1:
        roles.label = [each for each in roles.free() if each.is_named(names.LABEL)][:1] or None
    blocks = [run.columns for run in roles.runs]
    is_stack = len(blocks) > 1 and len(set(map(len, blocks))) == 1
    if is_stack and len(table.header) > 1 and not roles.value:
        steps = [each for block in blocks for each in block]
    else:
        steps = roles.value or _only_run(roles) or _unnamed_steps(roles, time)
        if not (is_stack and roles.value and len(steps) == sum(map(len, blocks))):
            blocks = [steps]
    _find_ids_and_labels(roles, steps, time)
    ordered = list(map(_in_order, blocks))
    columns, times = ordered[0]
    values = table.values([each for block, _ in ordered for each in block])
    if len(blocks) > 1:
        values = values.reshape(len(table), len(blocks), -1).swapaxes(1, 2)
    ids = np.arange(len(table)) if table.row_ids is None else table.row_ids.to_numpy()
    kept: np.ndarray | slice = slice(None)
    if roles.id:
        codes, distinct = key_ids(roles.id)
        ids = distinct[codes]
        if len(distinct) < len(ids) and (copies := table.cells.duplicated().to_numpy()).any():
            kept = ~copies
            table.notes.append(f"dropped {copies.sum():,} identical rows")
    if times is not None and columns[0].family != "#" and on_calendar(times).dtype.kind not in "mM":
        times = None  # Numbers in names such as t1 only give an order.
    axis = "" if table.from_text else table.level_names[-1]
    return Dataset(
        values[kept],
        ids[kept],
        labels=roles.label[0].labels()[kept] if roles.label else None,
        times=times,
        channels=tuple(names.words(block[0].family) for block in blocks if len(blocks) > 1),
        layout=roles.summary("one series in each row", steps),
        columns=tuple(str(each.name) for each in columns if table.header),
        unit=names.unit_of(columns[0].name) or names.unit_of(axis),
        labels_guessed=roles.label_is_guessed,
    )


def _in_order(columns: list[Column]) -> tuple[list[Column], np.ndarray | None]:
    """The columns sorted by the times or numbers in their names, and those times if they are."""
    table, times = columns[0].table, None
    if columns[0].family and len({each.family for each in columns}) == 1:
        try:
            is_below = len(table.header) > 1 and len({each.levels[0] for each in columns}) == 1
            header = [each.levels[-1] if is_below else each.name for each in columns]
            times = step_times(header, table.options.dayfirst, table.options.decimal)
        except MixedSpellingsError as error:
            table.notes.append(f"kept the order of the columns ({error})")
    if times is None:
        return columns, None
    return [columns[at] for at in np.argsort(times)], np.sort(times)


def _find_ids_and_labels(roles: Roles, steps: list[Column], time: list[Column]) -> None:
    """Ids are what tells the rows apart; text that recurs may be a class."""
    table, index, inside = roles.table, roles.table.row_ids, set(steps)
    rest = [each for each in roles.free() if each not in inside]

    def may_be_id(column: Column) -> bool:
        if column.kind is not Kind.NUMBER or column.in_index or column.is_named(names.ID):
            return True
        is_in_front = index is None and column.position < steps[0].position
        return column in time or column.numbers_rows or (is_in_front and column.is_whole)

    has_ids = index is not None and (index.name or index.dtype.kind != "i")
    if roles.id is None and (not has_ids or any(each.is_named(names.ID) for each in rest)):
        candidates, counts = list(filter(may_be_id, rest)), roles.counts
        key = smallest_key(candidates, counts) if len(table) > 1 else candidates[:1]
        n_ids = counts.series(key)
        is_named = any(each.in_index or each.is_named(names.ID) for each in key)
        if is_named or n_ids == len(table) or n_ids > max(0.7 * len(table), 2):
            roles.id = sorted(key, key=lambda each: (each.has_gaps, each in time, each.position))
    label = roles.label and table.options.label is None and roles.label[0]
    if label and not (roles.id or has_ids) and label.kind is Kind.TEXT and label.is_unique:
        roles.id, roles.label = [label], []
    texts = [each for each in roles.free(Kind.TEXT) if is_name(each) and each not in inside]
    if roles.label is None and len(classes := [each for each in texts if each.mostly_repeats]) == 1:
        roles.label, roles.label_is_guessed = classes, True


def _only_run(roles: Roles) -> list[Column]:
    """The run of steps, with any column of its family that holds too much text to be numbers."""
    table, runs = roles.table, [run.columns for run in roles.runs]
    if len(runs) > 1 and not table.from_text and len(roles.values()) == len(table.columns):
        table.notes.append("joined blocks of columns with different names")
        return roles.values()
    if len(runs) > 1:
        blocks = [f"{run[0].title}..{run[-1].title}" for run in runs[:6]]
        raise ValueError(
            f"The columns form {len(runs)} blocks of steps. Pass value='{blocks[0]}' for one of "
            f"them, or value='{','.join(blocks)}' for all."
        )
    if not runs or not roles.runs[0].certainty:
        return runs[0] if runs else []
    return [each for each in roles.free() if each.family == runs[0][0].family and not each.in_index]


def _unnamed_steps(roles: Roles, time: list[Column]) -> list[Column]:
    """The columns of numbers, but for outer ones that are unlike those between: ids and labels."""
    values = roles.values()
    named = [each for each in values if each.is_named(names.ID)]
    ids = [each for each in named if each.position == 0 or each.is_whole]
    steps = [each for each in values if each not in ids + time] or values
    for at in (0, 0, -1) * roles.table.from_text:
        if len(steps) < 3 or not (edge := steps[at]).is_whole:
            continue
        has_ids = roles.id is not None or ids or any(each.is_unique for each in roles.names())
        may_be_id = at == 0 and edge.is_unique and edge.n_distinct > 1
        role = "id" if may_be_id and not has_ids else "label"
        may_be_class = at == 0 or edge.mostly_repeats or is_numbering(edge)
        if role == "label" and (roles.table.options.label is not None or not may_be_class):
            continue
        verdict = _stands_apart(steps[:: 1 if at == 0 else -1])
        if verdict is None and roles.label is None:
            raise ValueError(
                f"The {describe([edge])} could hold {role}s or values. Pass "
                f"{role}={edge.reference}, or id='none' and label='none' if it is data."
            )
        if verdict and not getattr(roles, role):
            setattr(roles, role, [edge])
            roles.label_is_guessed |= role == "label"
        steps = [each for each in steps if not (verdict and each is edge)]
    return steps


def is_numbering(column: Column) -> bool:
    """Whether a column numbers things: 0, 1, 2, ... or 1, 2, ... or -1, 1, skipping none."""
    codes = np.unique(column.numbers) if column.is_whole else np.zeros(1)
    counted = codes[0] in (-1, 0, 1) and (np.diff(codes) == 1).all()
    return len(codes) > 1 and bool(counted or list(codes) == [-1, 1])


def _stands_apart(columns: list[Column]) -> bool | None:
    """Whether the first of `columns`, which is whole, is no part of the series. None: perhaps."""
    edge, inner = columns[0], columns[1:-1][:: max(len(columns) // 20, 1)]
    steps = np.nan_to_num([column.numbers for column in columns[:3]], posinf=0, neginf=0)
    jump, next_jump = np.abs(np.diff(steps, axis=0)).max(axis=1)
    runs_on = jump <= 3 * next_jump
    if 2 * sum(column.is_whole for column in inner) > len(inner):
        numbering = is_numbering(edge) and not any(map(is_numbering, inner))
        return None if numbering or (not runs_on and edge.n_distinct > 2) else False
    # Clean curves may all start at whole numbers, and returns and indices start at 0 or 100.
    smooth = jump < np.ptp(edge.numbers) / 2
    based = set(edge.numbers) in ({0}, {100}) or len(edge.numbers) == 1
    return not (runs_on and (smooth or based))
