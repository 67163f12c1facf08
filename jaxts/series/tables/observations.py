"""A long table of points in time, as `jaxts track` takes it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxts.io.files import read_table, reading
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.column import Column, describe, repeats
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.table import Table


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
    roles = Roles(table)
    if not roles.time:
        raise ValueError("No column holds times. Name it: pass time=COLUMN.")
    if roles.id is None:
        texts = sorted(roles.of_kind(Kind.TEXT), key=lambda column: -column.n_distinct)
        roles.id = roles.take((roles.named_ids or texts)[:1])
    columns = roles.required_value_columns()
    if roles.value is None and not roles.id:
        _refuse_unnamed_ids(columns[0], roles.time)
    values = table.values(columns)
    for column, finite in zip(columns, np.isfinite(values).T, strict=True):
        column.refuse_any(~finite, "is not a finite number. Correct or remove the row.")
    return Observations(
        values,
        roles.times(),
        roles.ids().by_row() if roles.id else None,
        tuple(str(column.title) for column in columns),
        roles.summary(f"features from {describe(columns)}", columns),
    )


def _refuse_unnamed_ids(column: Column, time: list[Column]) -> None:
    """Whole numbers that recur over time, but never within one time, could well be ids."""
    if column.is_whole and not column.is_unique and not repeats([column, *time]):
        raise ValueError(
            f"The {describe([column])} could hold ids or a feature. Pass id={column.reference}, "
            "or list the features with value=COLUMN,COLUMN."
        )
