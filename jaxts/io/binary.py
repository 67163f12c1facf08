"""Workbooks, Parquet files and NumPy's `.npy` files."""

import warnings
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from jaxts.io.header import HEAD_ROWS, blank_rows, find_head, trimmed_table
from jaxts.io.limits import Limits
from jaxts.series.dataset import Dataset
from jaxts.series.tables.cells import count_values, without_markers
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table


def read_excel(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """The table in a workbook: on the sheet that is named, or on the only one with numbers."""
    import openpyxl  # Not through pandas, which takes errors such as #DIV/0! for gaps.

    with ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if options.sheet is not None and options.sheet not in sheets:
            raise ValueError(f"sheet={options.sheet!r} is not among {list(sheets)}.")
        names = list(sheets) if options.sheet is None else [options.sheet]
        tables = [name for name in names if count_values(_rows(sheets[name], limits, 50)) > 3]
        if len(tables) > 1:
            raise ValueError(f"The sheets {tables} all hold numbers. Choose: sheet={tables[0]!r}.")
        cells = pd.DataFrame(_rows(sheets[(tables or names)[0]], limits), dtype=object).fillna("")
    head = find_head(cells.head(HEAD_ROWS).to_numpy().tolist(), options)
    cells = cells.iloc[head.start :]
    cells = cells.where(cells != "").infer_objects().set_axis(cells.index + 1)
    return trimmed_table(cells, blank_rows(cells), head, options)


def _rows(sheet: Any, limits: Limits, most: int | None = None) -> list[list]:
    rows, width = [], 1
    sheet.reset_dimensions()
    for row in sheet.iter_rows(max_row=most, values_only=True):
        rows.append(list(row))
        # A cell of a sheet costs several of a text file.
        limits.check_shape(8 * len(rows), width := max(width, len(row)))
    return rows


def read_parquet(path: Path, options: ReadOptions, limits: Limits) -> Table:
    from pyarrow import parquet

    about = parquet.read_metadata(path)
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(about.num_columns)]
    limits.check_bytes(
        sum(max(each.total_uncompressed_size, 4 * each.num_values) for each in chunks)
    )
    # Text stays encoded, so that a long word in every row is held once.
    texts = {each.path_in_schema for each in chunks if each.physical_type == "BYTE_ARRAY"}
    return frame_as_table(pd.read_parquet(path, read_dictionary=list(texts)), options)


def read_npy(path: Path, options: ReadOptions, _: Limits) -> Dataset | Table:
    """The array, memory-mapped; or a table, if the options give its columns roles."""
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError) as error:
        raise ValueError(f"This is not a whole .npy file of plain numbers. ({error})") from None
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2, 3) or values.size == 0:
        raise ValueError(
            f"The array is {values.dtype} of shape {values.shape}. Save real numbers as "
            "(series, time) or (series, time, channel)."
        )
    if values.ndim == 2 and any(
        role is not None for role in (options.id, options.time, options.label, options.value)
    ):
        return frame_as_table(pd.DataFrame(values), options)
    series, layout = np.atleast_2d(values), "one series in each row"
    if values.ndim == 2 and options.layout == "columns":
        series, layout = series.T, "one series in each column"
    elif values.ndim == 3 and options.channel_axis in (1, -2):
        series, layout = series.swapaxes(1, 2), "an array (series, channel, time)"
    elif values.ndim == 3:
        layout = "an array (series, time, channel)"
        if options.channel_axis is None and values.shape[2] > values.shape[1]:
            raise ValueError(
                f"The shape {values.shape} has more channels than steps. Pass channel_axis=1 if it "
                "is (series, channel, time), or channel_axis=2 if it is (series, time, channel)."
            )
    return Dataset(without_markers(series, options.markers), np.arange(len(series)), layout=layout)
