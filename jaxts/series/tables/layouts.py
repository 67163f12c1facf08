"""Which way round a table is. Where it can be read in two ways, the error names the option."""

from collections.abc import Callable, Hashable
from typing import NoReturn

import numpy as np

from jaxts.series.resampling import EVEN_STEPS
from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind, kind_of
from jaxts.series.tables.column import Column, describe, repeats
from jaxts.series.tables.options import Layout
from jaxts.series.tables.roles import Roles

_CHOICES = {
    "rows": "layout='rows' if each row is a series",
    "columns": "layout='columns' if each column is one",
    "long": "layout='long', id=COLUMN and time=COLUMN if each row is one step of a series",
}


def choose_layout(roles: Roles) -> Layout:
    """Series in rows, series in columns, or a long table with a row for each step."""
    table, values = roles.table, roles.required_value_columns()
    if table.options.layout:
        return table.options.layout
    has_steps = len(values) > 2 and _most_names(names.names_a_step, values)
    if table.steps_in_columns or (has_steps and (roles.id or roles.named_ids or not roles.time)):
        return "rows"
    if has_steps:
        if _most_names(lambda name: kind_of(name) is Kind.TIME, values):
            return "rows"
        _ask("Both the rows and the columns look like times.", "rows", "columns")
    return _layout_with_times(roles) if roles.time else _layout_without_times(roles)


def series_key(roles: Roles) -> list[Column]:
    """The columns that tell the series of a long table apart; [] if none could."""
    named = [column for column in roles.named_ids if repeats([column])]
    texts = [column for column in roles.of_kind(Kind.TEXT) if column.forms_groups]
    candidates = named + texts or _numbered_keys(roles)
    if len(candidates) > 1 and roles.time:
        for key in [*([column] for column in candidates), named, candidates]:
            if key and not repeats(key + roles.time):
                return key
    return candidates[:1]


def _layout_with_times(roles: Roles) -> Layout:
    if roles.id:
        return "long" if repeats(roles.id) else "rows"
    if roles.id is None and (key := series_key(roles)):
        if key[0] not in roles.named_ids and not _times_fit_a_long_table(roles, key):
            raise ValueError(
                f"The {describe(key)} could say which series a row belongs to. Pass "
                f"id={key[0].reference} if it does, or layout='columns' if each column is a series."
            )
        roles.id = roles.take(key)
        return "long"
    if roles.id is None and roles.named_ids:
        _ask("Each row has both an id and a time of its own.", "rows", "columns")
    return "columns"


def _layout_without_times(roles: Roles) -> Layout:
    table, values = roles.table, roles.value_columns()
    ids = roles.id or roles.named_ids
    key = ids or roles.of_kind(Kind.TEXT)[:1]
    key_repeats = bool(key) and repeats(key)
    plain = table.names is None or _most_names(names.names_a_feature, values)
    if key_repeats:
        taken = {*key, *values}
        others = [column for column in roles.free if column not in taken]
        if len(values) == 1 and not _has_step_column(key, others):
            return "long"
        if len(values) == 1 or (ids and not plain) or _has_step_column(key, values):
            _ask(f"The {describe(key)} repeats, but none holds times.", "rows", "long")
    if not key and len(values) > 2 and (table.names is None or not plain) and _looks_long(roles):
        _ask(f"The {describe(values[:2])} look like ids and times.", "rows", "long")
    if ids or roles.label or not table.from_text:
        return "rows"
    if key:
        # Text that never repeats beside a few named columns may be dates in an unknown spelling.
        if key[0].position == 0 and not (plain or key_repeats) and len(table) > 2 * len(values):
            _ask(f"The {describe(key)} could hold ids or times.", "rows", "columns")
        return "rows"
    if len(values) == 1:
        return "columns"
    if not plain:
        _ask("No column holds ids or times.", "rows", "columns")
    tall = table.names is None and len(table) >= max(len(values), 10)
    if tall and (np.diff(values[0].numbers) > 0).all():
        _ask("Column 0 rises, as ids and times both do.", "rows", "columns")
    return "rows"


def _looks_long(roles: Roles) -> bool:
    """Whether the first two columns are whole numbers that recur, but never as a pair."""
    n_rows, (first, second, *_) = len(roles.table), roles.value_columns()
    recurs = first.is_whole and first.n_distinct < n_rows / 2
    return n_rows >= 10 and recurs and _has_step_column([first], [second])


def _numbered_keys(roles: Roles) -> list[Column]:
    """Columns of recurring whole numbers, if something else also hints at a long table."""
    value = roles.value or roles.named(names.VALUE)
    has_value = roles.value is None and bool(value)
    first_time = min((column.position for column in roles.time or []), default=0)
    return [
        column
        for column in roles.of_kind(Kind.NUMBER)[:5]
        if column not in value
        and column.is_whole
        and (has_value or column.position < first_time or _times_are_shared(roles))
        and column.forms_groups
        and column.mostly_repeats
    ]


def _times_are_shared(roles: Roles) -> bool:
    """Whether times recur throughout, and not just by a slip or when the clocks go back."""
    if not roles.time or roles.times_are_words():
        return False
    return len(roles.ranked_times().values) <= 0.75 * len(roles.table)


def _times_fit_a_long_table(roles: Roles, key: list[Column]) -> bool:
    """Whether the times are shared, or are the odd moments at which single readings arrived."""
    if _times_are_shared(roles):
        return True
    if roles.times_are_words() or len(set(roles.value_columns()) - set(key)) != 1:
        return False
    steps = np.diff(roles.ranked_times().values).astype(float)
    return len(steps) > 0 and np.median(steps) > EVEN_STEPS * steps.min()


def _has_step_column(key: list[Column], columns: list[Column]) -> bool:
    """Whether one of the first `columns` numbers the rows of each `key`, as a time would."""
    return any(column.mostly_repeats and not repeats([*key, column]) for column in columns[:2])


def _most_names(test: Callable[[Hashable], bool], columns: list[Column]) -> bool:
    sample = [column.name for column in columns[:: max(len(columns) // 20, 1)]]
    return 3 * sum(map(test, sample)) >= 2 * len(sample)


def _ask(reason: str, *layouts: Layout) -> NoReturn:
    raise ValueError(f"{reason} Pass {', or '.join(_CHOICES[layout] for layout in layouts)}.")
