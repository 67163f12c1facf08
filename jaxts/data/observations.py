"""A long table of points in time, as `jaxts track` takes it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxts.data.cells import Kind
from jaxts.data.files import read_table, reading, without_markers
from jaxts.data.options import ReadOptions
from jaxts.data.roles import Roles
from jaxts.data.table import Table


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


def read_observations(path: Path, options: ReadOptions) -> Observations:
    """Read a table with a time, the features and perhaps an id in each row."""
    with reading(path):
        return observations_in(read_table(path, options))


def observations_in(table: Table) -> Observations:
    """The rows of a table from a file or a DataFrame."""
    roles = Roles.find(table)
    if not roles.time:
        raise ValueError("No column holds times. Name it: pass time=COLUMN.")
    if roles.id is None:
        texts = sorted(roles.of_kind(Kind.TEXT), key=table.count, reverse=True)
        roles.id = roles.take((roles.named_ids or texts)[:1])
    if roles.value is None and not roles.id:
        _refuse_unnamed_ids(roles)
    columns = roles.required_values()
    values = without_markers(table.numbers(columns), table.options)
    for column, finite in zip(columns, np.isfinite(values).T, strict=True):
        table.refuse_any(column, ~finite, "is not a finite number. Correct or remove the row.")
    ids = None
    if roles.id:
        codes, distinct = table.keys(roles.id)
        ids = distinct[codes]
    return Observations(
        values,
        roles.times(),
        ids,
        tuple(str(table.name(column) or column) for column in columns),
        "; ".join([f"features from {table.describe(columns)}", *roles.summary(columns)]),
    )


def _refuse_unnamed_ids(roles: Roles) -> None:
    """Whole numbers that recur over time, but never within one time, could well be ids."""
    table = roles.table
    for column in roles.values()[:1]:
        recurs = table.count(column) < len(table) and table.is_whole(column)
        if recurs and not table.repeats([column, *(roles.time or [])]):
            raise ValueError(
                f"The {table.describe([column])} could hold ids or a feature. Pass "
                f"id={table.reference(column)}, or list the features with value=COLUMN,COLUMN."
            )
