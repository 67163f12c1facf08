"""What surrounds a table in a spreadsheet or its export: blank rows and columns, and a footer."""

import re

import pandas as pd

from jaxts.io.header import Head
from jaxts.series.tables.cells import Kind, kind_of
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_REMARK = re.compile(r"(source|note)s?: ", re.IGNORECASE)


class TooManyFieldsError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f"Line {line} has more fields than the header has names. Name every column, and put "
            "quotes around cells that contain the separator."
        )


def blank_rows(cells: pd.DataFrame) -> list[int]:
    """The numbers of the lines without a value. In a table of one column they are gaps."""
    suspect = cells.iloc[:, 0].isna().to_numpy()
    if cells.shape[1] < 2 or not suspect.any():
        return []
    suspects = cells[suspect]
    return list(suspects.index[suspects.isna().all(axis=1)])


def trimmed_table(cells: pd.DataFrame, blank: list[int], head: Head, options: ReadOptions) -> Table:
    """The table without its `blank` rows, its blank margins and its footer."""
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
        raise TooManyFieldsError(cells[kept[-1]].first_valid_index())
    if len(kept) < cells.shape[1]:
        cells, names = cells[kept], names and [names[column] for column in kept]

    end = len(cells)
    while end > 1 and (_is_remark(cells, end - 1) or _is_total(cells, end - 1)):
        end -= 1
    skipped = [*head.skipped, *cells.index[end:]]
    note = f"skipped line{'s' * (len(skipped) > 1)} {', '.join(map(str, skipped))}"
    body = cells if end == len(cells) else cells.iloc[:end]
    return Table(body, names, options, from_text=True, notes=(note,) if skipped else ())


def _is_remark(cells: pd.DataFrame, row: int) -> bool:
    """`Source: ...`, or a lone cell like `* estimated`. A lone name is a series without values."""
    if kind_of(first := cells.iat[row, 0]) is not Kind.TEXT:
        return False
    text = str(first).strip()
    is_lone_mark = not text[0].isalnum() and cells.iloc[row].count() == 1
    return is_lone_mark or bool(_REMARK.match(text))


def _is_total(cells: pd.DataFrame, row: int) -> bool:
    """In a long table, a `Total` that recurs is the id of a series like any other."""
    return row > 1 and any(
        _TOTAL.fullmatch(str(column.iat[row]).strip()) and column.eq(column.iat[row]).sum() == 1
        for _, column in cells.iloc[:, :2].items()
    )
