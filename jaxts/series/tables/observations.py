"""A long table of points in time, as `jaxts track` takes it."""

from typing import NamedTuple

import numpy as np

from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.keys import Counts, is_name, key_ids
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.table import Table, describe


class Observations(NamedTuple):
    """One entry for each row of the file, in the file's order."""

    values: np.ndarray
    """Floats (row, feature), none of them missing."""

    times: np.ndarray
    ids: np.ndarray | None

    features: tuple[str, ...]
    """The names of the columns of `values`."""

    layout: str
    """Which column was taken for what, in words."""


def observations_in(table: Table) -> Observations:
    """The rows of a table from a file or a DataFrame."""
    roles = Roles(table)
    if not roles.time:
        raise ValueError("No column holds times. Name it: pass time=COLUMN.")
    if roles.id is None:
        named = filter(is_name, roles.free(Kind.TEXT, Kind.NUMBER))
        roles.id = sorted(named, key=lambda each: (not each.is_named(names.ID), -each.n_distinct))[
            :1
        ]
    columns = roles.value or [
        each
        for each in roles.values()
        if not each.is_named(names.ID, names.LABEL, names.TIME, names.CALENDAR)
    ]
    if not columns:
        raise ValueError("No column holds numbers to cluster. Name one: pass value=COLUMN.")
    first, counts = columns[0], Counts(len(table), roles.times)
    # Whole numbers that recur over time, but never within one time, could well be ids.
    if (
        not (roles.value or roles.id)
        and first.is_whole
        and not first.is_unique
        and counts.steps([first]) == counts.n_rows
    ):
        raise ValueError(
            f"The {describe([first])} could hold ids or a feature. Pass id={first.reference}, "
            "or list the features with value=COLUMN,COLUMN."
        )
    values = table.values(columns)
    for column, finite in zip(columns, np.isfinite(values).T, strict=True):
        if not finite.all():
            column.refuse(~finite, "is not a finite number. Correct or remove the row.")
    return Observations(
        values,
        roles.times.by_row(),
        key_ids(roles.id).by_row() if roles.id else None,
        tuple(str(column.title) for column in columns),
        roles.summary(f"features from {describe(columns)}", columns),
    )
