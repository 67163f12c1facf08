"""A `Table` to a `Dataset`: the roles of its columns, then its layout, then its series."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from jaxts.series.dataset import Dataset
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.layout import choose_layout
from jaxts.series.tables.long import from_columns, from_long
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.table import Table
from jaxts.series.tables.wide import from_rows


def from_frame(frame: pd.DataFrame, kept: Mapping[str, Any] | None = None) -> Dataset:
    """The series in a wide or a long DataFrame, read with the options that a model has `kept`."""
    try:
        table = frame_as_table(frame, ReadOptions().over(kept or {}))
        data = from_table(replace(table, drops_copies=False))
    except ValueError as error:
        if not re.search(r"\w=", str(error)) or frame.empty:
            raise
        raise ValueError(f"{error} These options go to jaxts.read(frame, ...).") from None
    if re.search("; (left out|dropped|joined|kept)", data.layout):
        advice = "jaxts.read(frame, ...) lets you choose the columns."
        warnings.warn(f"Read the DataFrame as {data.layout}. {advice}", stacklevel=2)
    return data


def from_table(table: Table) -> Dataset:
    """The series in `table`, whichever way round it is."""
    table.encode()
    roles = Roles(table)
    build = {"rows": from_rows, "columns": from_columns, "long": from_long}
    data = build[choose_layout(roles)](roles)
    return replace(data, options={**table.options.given(), **data.options})
