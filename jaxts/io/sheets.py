"""A workbook to a `Table`."""

import warnings
from pathlib import Path

import pandas as pd

from jaxts.io.header import HEAD_ROWS, find_head
from jaxts.io.margins import blank_rows, trimmed_table
from jaxts.series.tables.cells import count_values
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table


def read_excel(path: Path, options: ReadOptions) -> Table:
    """The table in a workbook: on the sheet that is named, or on the only one with numbers."""
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise ValueError(f"sheet={options.sheet!r} is not among {book.sheet_names}.")
        names = book.sheet_names if options.sheet is None else [options.sheet]
        sheets = book.parse(names, header=None, dtype=object, keep_default_na=False)
    tables = [name for name in names if count_values(sheets[name].head(50).to_numpy()) > 3]
    if len(tables) > 1:
        raise ValueError(f"The sheets {tables} all hold numbers. Choose: sheet={tables[0]!r}.")
    cells = sheets[(tables or names)[0]].fillna("")
    head = find_head(cells.head(HEAD_ROWS).to_numpy().tolist(), options)
    cells = cells.iloc[head.start :]
    cells = cells.where(cells != "").infer_objects().set_axis(cells.index + 1)
    return trimmed_table(cells, blank_rows(cells), head, options)
