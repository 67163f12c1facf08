"""Which way round a table is, from its structure. Where two readings remain, the error asks.

1. A run of dates or steps in the header: a series in each row.
2. A column of times that recur, and a key that tells their rows apart: a long table.
3. A column of times that do not recur: a series in each column.
4. No times: a long table if an id recurs, else a series in each row.
"""

from typing import NoReturn

import numpy as np

from jaxts.series.resampling import EVEN_STEPS
from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.keys import familiarity, is_name, key_of_long_table
from jaxts.series.tables.options import Layout
from jaxts.series.tables.roles import DATED, NUMBERED, Roles
from jaxts.series.tables.table import Column, describe
from jaxts.series.tables.times import is_even

_CHOICES = {
    "rows": "layout='rows' if each row is a series",
    "columns": "layout='columns' if each column is one",
    "long": "layout='long' if each row is one step of a series",
}
STEPS_OF_A_DAY = (24, 48, 96, 144, 288)


def choose_layout(roles: Roles) -> Layout:
    if not roles.values():
        raise ValueError("No column holds numbers to cluster. Name one: pass value=COLUMN.")
    if layout := roles.table.options.layout:
        return layout
    if _steps_are_in_header(roles):
        return "rows"
    return _layout_with_times(roles) if roles.time else _layout_without_times(roles)


def _ask(reason: str, *layouts: Layout, **columns: Column) -> NoReturn:
    choices = [_CHOICES[layout] for layout in layouts]
    if roles := " and ".join(f"{role}={column.reference}" for role, column in columns.items()):
        choices.insert(0, f"{roles} if so")
    raise ValueError(f"{reason} Pass {', or '.join(choices)}.")


def _steps_are_in_header(roles: Roles) -> bool:
    if not roles.table.from_text and any(map(names.names_a_time, roles.table.level_names)):
        return True
    if not roles.runs:
        return False
    (columns, certainty), family = roles.runs[0], roles.runs[0].columns[0].family
    if not roles.time or family in ("date", "clock"):
        return certainty > NUMBERED
    recurs = not roles.time[0].is_unique and len(roles.time) == 1
    has_ids = recurs or any(each.is_unique or each.is_named(names.ID) for each in roles.names())
    if certainty == NUMBERED or len(columns) < 3 or (certainty == DATED and not has_ids):
        # A row for each day of each meter, or as many sensors?
        is_doubtful = has_ids or (family == "#" and roles.table.from_text)
        if not (is_doubtful and len(columns) in STEPS_OF_A_DAY and _are_days(roles.times.values)):
            return False
        if has_ids and family == "#":
            return True
    elif has_ids and (certainty == DATED or (len(columns) >= 7 and family != "t#") or not recurs):
        return True
    _ask("Both the rows and the columns look like times.", "rows", "long" if has_ids else "columns")


def _are_days(times: np.ndarray) -> bool:
    return times.dtype.kind == "M" and np.timedelta64(1, "D") in np.sort(np.diff(times))[:1]


def _layout_with_times(roles: Roles) -> Layout:
    if roles.id:
        return "rows" if len(roles.id) == 1 and roles.id[0].is_unique else "long"
    if roles.id is None and (key := series_key(roles)):
        roles.id = key
        return "long"
    for column in roles.names() * (roles.id is None):
        counts = column.kind is Kind.TEXT or column.cells.is_monotonic_increasing
        if column.is_named(names.ID) and column.is_unique and counts:
            _ask("Each row has both an id and a time of its own.", "rows", "columns")
    return "columns"


def series_key(roles: Roles) -> list[Column]:
    """The columns that tell the series of a long table apart; [] if none does."""
    if roles.time and len(roles.times.values) <= 0.8 * len(roles.table):
        needed = max(roles.values()[::-1], key=_likeness_to_a_value)
        numbers = [each for each in roles.free(Kind.NUMBER) if each is not needed]
        key = key_of_long_table(roles.free(Kind.TEXT) + numbers[:30], roles.times)
        return sorted(key, key=lambda each: (each.has_gaps, each.position))
    first = min((each.position for each in roles.time or []), default=0)
    in_front = [each for each in roles.values() if each.position < first and each.is_whole]
    named = [each for each in roles.names() + in_front if not each.is_unique]
    named = [each for each in named if roles.values() != [each]]
    named.sort(key=lambda each: (each.n_distinct > 1, familiarity(each)), reverse=True)
    return next(([each] for each in named if not roles.time or _names_series(each, roles)), [])


def _likeness_to_a_value(column: Column) -> tuple[bool, bool, int]:
    return column.is_named(names.VALUE), not is_name(column), len(np.unique(column.top))


def _names_series(column: Column, roles: Roles) -> bool:
    """Where times hardly recur: whether `column` names series, or only annotates the rows."""
    codes, is_id = column.distinct.codes, column.is_named(names.ID)
    if column.in_index or roles.table.options.layout or (is_id and column.kind is Kind.TEXT):
        return True
    if is_id and np.count_nonzero(np.diff(codes)) == column.n_distinct - 1 <= len(codes) / 5:
        return True
    is_flag = str(column.sample[0]).casefold() in ("true", "false", "yes", "no")
    if is_flag or not column.mostly_repeats or names.unit_of(column.sample[0]):
        return False
    gaps = np.diff(roles.times.values).astype(float)
    if np.median(gaps) > EVEN_STEPS * gaps.min() and len(set(roles.values()) - {column}) == 1:
        return True  # Single readings, at odd moments.
    _ask(f"The {describe([column])} could say which series a row belongs to.", "columns", id=column)


def _layout_without_times(roles: Roles) -> Layout:
    table, key = roles.table, roles.names()[:9]
    values = [each for each in roles.values() if each not in key] or roles.values()
    sample = values[:: max(len(values) // 20, 1)]
    is_matrix = 3 * sum(each.is_named(names.FEATURE) for each in sample) >= 2 * len(sample)
    is_plain = is_matrix or not table.header
    if not key and len(values) > 2 and len(table) >= 10 and not is_matrix and values[0].is_whole:
        _look_for_steps(roles, values[:1], values[1:])
    if key and not key[0].is_unique:
        if _look_for_steps(roles, key, values):
            return "long"
        n_series = roles.counts.series(key)
        if len(values) == 1 and n_series == key[0].n_distinct:
            return "long"
        is_id = not is_plain and (roles.id or key[0].is_named(names.ID))
        if len(values) == 1 or (is_id and n_series < len(table)):
            _ask(f"The {describe(key)} repeats, but none holds times.", "rows", "long")
    return _layout_of_bare_rows(roles, len(values), is_plain)


def _layout_of_bare_rows(roles: Roles, n_values: int, is_plain: bool) -> Layout:
    """Without times or a recurring id. A matrix has its series in rows; named columns may not."""
    table, first = roles.table, roles.table.columns[0]
    doubt = f"The {describe([first])} could hold ids or times."
    counts = first.is_whole and is_even(first.numbers)
    runs = counts or (first.is_numbered and names.unit_of(first.sample[0]))
    if len(table) > 3 and not is_plain and runs and first in roles.free():
        _ask(doubt, "rows", "columns")
    named = [each for each in roles.free() if each.is_named(names.ID, names.LABEL)]
    has_roles = any(each is first or is_name(each) or each.is_whole for each in named)
    if not table.from_text or roles.id or roles.label or has_roles:
        return "rows"
    if roles.free(Kind.TEXT):
        # Text that never repeats beside a few named columns may be dates in an unknown spelling.
        is_tall = not is_plain and len(table) > 2 * n_values
        if is_tall and first.kind is Kind.TEXT and first.is_unique:
            _ask(doubt, "rows", "columns")
        return "rows"
    if n_values == 1:
        return "columns"
    if not is_plain:
        _ask("No column holds ids or times.", "rows", "columns")
    if not table.header and len(table) >= max(n_values, 10) and (np.diff(first.numbers) > 0).all():
        _ask(doubt, "rows", "columns")
    return "rows"


def _look_for_steps(roles: Roles, key: list[Column], values: list[Column]) -> bool:
    """Take as the time a column that numbers the rows of each series, or ask whether it is one."""
    numbered = [each for each in key if each.is_whole or each.is_numbered]
    for column in values[:2] * (len(values + key) > 2) + numbered[::-1] * (not roles.runs):
        ids = [each for each in key if each is not column]
        ids = [each for each in ids if not each.is_whole] or ids
        recur = ids and column.mostly_repeats and roles.counts.series(ids) <= len(roles.table) / 1.5
        if not recur or roles.counts.series([*ids, column]) < len(roles.table):
            continue
        is_sure = len(values) == 2 and column in values and is_name(ids[0]) and roles.table.header
        if is_sure and column.n_distinct > 2 and is_even(np.unique(column.numbers)):
            roles.time = [column]
            return True
        reason = f"The {describe([ids[0], column])} look like ids and times."
        _ask(reason, "rows", id=ids[0], time=column)
    return False
