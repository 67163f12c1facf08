"""Spreadsheets to a `Table`, and the tidying that their CSV exports need as well."""

import re
import warnings
from pathlib import Path

import pandas as pd

from jaxts.data.cells import Kind, count_values
from jaxts.data.header import HEAD_ROWS, Head, find_head
from jaxts.data.options import ReadOptions
from jaxts.data.table import Table

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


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
    return tidy(cells, list(blank_rows(cells)), head, options)


def blank_rows(cells: pd.DataFrame) -> pd.Index:
    """Rows without a value. In a table of one column they are gaps."""
    suspect = cells.iloc[:, 0].isna().to_numpy()
    if cells.shape[1] < 2 or not suspect.any():
        return cells.index[:0]
    suspects = cells[suspect]
    return suspects.index[suspects.isna().all(axis=1)]


def tidy(cells: pd.DataFrame, blank: list[int], head: Head, options: ReadOptions) -> Table:
    """The table without its `blank` rows, blank margins and a closing row of totals."""
    if blank:
        cells = cells.drop(index=blank)
    names = head.names and head.names + [""] * (cells.shape[1] - len(head.names))

    def is_margin(column: int) -> bool:
        unused = column >= len(head.kinds) or head.kinds[column] is Kind.EMPTY
        return unused and not (names and names[column] != "") and cells[column].isna().all()

    kept = [column for column in cells.columns if not is_margin(column)]
    if cells.empty or not kept:
        raise ValueError("The table has no rows.")
    if head.names is None:
        kept = list(range(kept[0], kept[-1] + 1))
    elif kept[-1] >= len(head.names):
        raise ValueError(too_many_fields(cells[kept[-1]].first_valid_index()))
    if len(kept) < cells.shape[1]:
        cells, names = cells[kept], names and [names[column] for column in kept]
    notes = head.notes
    if len(cells) > 2 and any(_TOTAL.fullmatch(str(cell)) for cell in cells.iloc[-1:, :2].iloc[0]):
        cells, notes = cells.iloc[:-1], [*notes, f"skipped the totals in line {cells.index[-1]}"]
    return Table(cells, names, options, from_text=True, notes=notes)


def too_many_fields(line: int) -> str:
    return (
        f"Line {line} has more fields than the header has names. Name every column, and put "
        "quotes around cells that contain the separator."
    )
