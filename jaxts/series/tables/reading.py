"""A `Table` to a `Dataset`: the roles of its columns, then its layout, then its series."""

import re
import warnings

import pandas as pd

from jaxts.series.dataset import Dataset
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.layouts import choose_layout
from jaxts.series.tables.long import from_long
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.table import Table
from jaxts.series.tables.tall import from_columns
from jaxts.series.tables.wide import from_rows


def from_frame(frame: pd.DataFrame) -> Dataset:
    """The series in a wide or a long DataFrame."""
    try:
        data = from_table(frame_as_table(frame, ReadOptions()))
    except ValueError as error:
        if not re.search(r"\w=", str(error)) or frame.empty:
            raise
        raise ValueError(f"{error} These options go to jaxts.read(frame, ...).") from None
    if "; left out" in data.layout:
        advice = "jaxts.read(frame, ...) lets you choose the columns."
        warnings.warn(f"Read the DataFrame as {data.layout}. {advice}", stacklevel=2)
    return data


def from_table(table: Table) -> Dataset:
    """The series in `table`, whichever way round it is."""
    roles = Roles(table)
    build = {"rows": from_rows, "columns": from_columns, "long": from_long}
    return build[choose_layout(roles)](roles)
