"""Where a table lies in a file or a sheet: below titles and its header, above notes and totals."""

import re
from collections import Counter
from itertools import accumulate, chain, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.series.dataset import listing
from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind, kind_of, parse_number, usual_kind, whole_if_possible
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table
from jaxts.series.tables.times import are_years, is_even

# The top and the bottom of a file, from which its form is judged.
HEAD_ROWS = 200
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_REMARK = re.compile(r"(source|note)s?:", re.IGNORECASE)
_ROLES = (names.ID, names.LABEL, names.TIME, names.CALENDAR)


class TooManyFieldsError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f"Line {line} has more fields than the header has names. Name every column, and put "
            "quotes around cells that contain the separator."
        )


class Head(NamedTuple):
    lines: list[list[Any]]
    """The lines of names: none, one or two."""

    corners: list[Any]
    """Their first cells, which say what they name."""

    start: int
    """The first row of the body."""

    kinds: list[Kind]
    """What each column holds, as far as these rows show."""

    skipped: list[int]
    """The numbers of the other lines above the body that hold something."""


def find_head(rows: list[list[Any]], options: ReadOptions) -> Head:
    """Tell the body from what stands above it by the kinds of their cells."""
    kind = {cell: kind_of(cell, options.markers) for cell in set(chain.from_iterable(rows))}
    grid = [[kind[cell] for cell in row] for row in rows]
    if not (filled := [at for at, kinds in enumerate(grid) if _count_filled(kinds)]):
        raise ValueError("The table is empty.")
    # Titles and footers have fewer numbers than most rows.
    counts = [grid[at][1:].count(Kind.NUMBER) for at in filled]
    usual = np.median([count for count in counts if count] or 0)
    full = [grid[at] for at, count in zip(filled, counts, strict=True) if count >= usual]
    lower_half = full[len(full) // 2 :]
    body = [usual_kind(column) for column in zip_longest(*lower_half, fillvalue=Kind.EMPTY)]
    if options.header is None:
        start = _first_data_row(grid, body)
        header = _find_header(rows, grid, body, start)
    elif options.header <= len(rows):
        start, header = filled[0], options.header - 1 if options.header else None
    else:
        raise ValueError(f"header={options.header} is too far down. Name the line with the names.")
    lines = {}
    if header is not None:
        start = header + 1
        while start < len(grid) and _is_caption(rows[start], grid[start], body):
            start += 1
        lines = _lines_of_names(rows[:start], header)
    skipped = [at + 1 for at in filled if at < start and at not in lines]
    corners = [line[0] for line in lines.values()]
    if skipped[-1:] == [start] and lines and _count_filled(grid[start - 1][1:]) == 0:
        # Below several lines of names, pandas gives the first column's name a line of its own.
        for line, name in zip(lines.values(), (rows[skipped.pop() - 1][0], ""), strict=False):
            line[0] = name
    return Head(list(lines.values()), corners, start, body, skipped)


def _count_filled(kinds: list[Kind]) -> int:
    return len(kinds) - kinds.count(Kind.EMPTY)


def _is_data(kinds: list[Kind], body: list[Kind]) -> bool:
    pairs = set(zip(kinds, body, strict=False))
    fitting = {(Kind.NUMBER, Kind.NUMBER), (Kind.MISSING, Kind.NUMBER), (Kind.TIME, Kind.TIME)}
    return bool(pairs & fitting) and not pairs & {(Kind.TEXT, Kind.TIME), (Kind.TIME, Kind.NUMBER)}


def _is_caption(row: list[Any], kinds: list[Kind], body: list[Kind]) -> bool:
    """Whether a row gives units or the like, and so cannot be a step or a series."""
    pairs = list(zip(kinds, body, strict=False))
    if pairs[:1] == [(Kind.TEXT, Kind.TIME)] and not re.search(r"\d", str(row[0])):
        return True
    in_words = pairs.count((Kind.TEXT, Kind.NUMBER)) + pairs.count((Kind.TIME, Kind.NUMBER))
    is_valued = Kind.NUMBER in kinds or (Kind.TIME, Kind.TIME) in pairs
    return not is_valued and (in_words > 1 or Kind.TIME in body or not _count_filled(kinds))


def _first_data_row(grid: list[list[Kind]], body: list[Kind]) -> int:
    """The start of the first run of data rows. `Exported,2024-01-31` is too narrow to begin one."""
    if not (data := [at for at, kinds in enumerate(grid) if _is_data(kinds, body)]):
        raise ValueError(
            "The table has no rows of numbers. Look for a stray quote, or name the file's "
            "separator or encoding."
        )
    wide_enough = min(3, max(_count_filled(grid[at]) for at in data))
    start = next(at for at in data if _count_filled(grid[at]) >= wide_enough)
    while start - 1 in data:
        start -= 1
    # Years above a line of quarters or months are names too.
    is_above_names = start + 2 in data and set(grid[start + 1][1:]) == {Kind.TEXT}
    return start + 2 * is_above_names


def _find_header(
    rows: list[list[Any]], grid: list[list[Kind]], body: list[Kind], start: int
) -> int | None:
    numeric = {at for at, kind in enumerate(body) if kind is Kind.NUMBER}
    in_use = {at for at, kind in enumerate(body) if kind is not Kind.EMPTY}

    def named(at: int) -> set[int]:
        return {column for column, kind in enumerate(grid[at]) if kind is not Kind.EMPTY}

    def names_most(at: int) -> bool:
        most = any(2 * len(named(at) & columns) > len(columns) for columns in (numeric, in_use))
        return most and len(named(at)) >= min(2, len(numeric))

    def merit(at: int) -> tuple[bool, bool, int]:
        cells = {str(cell).strip() for cell in rows[at]} - {""}
        has_roles = any(names.is_named(cell, *_ROLES) for cell in cells)
        return numeric - {0} <= named(at), has_roles and 2 * len(cells) > len(body), len(cells)

    # A header's names differ, while those of groups above it and of units below it repeat.
    best = max(filter(names_most, range(start)), key=merit, default=None)
    is_clear = best is not None and merit(best)[2] > 2
    return (
        start
        if not is_clear and _is_numbered_header(rows[start:], grid[start:], ask=best is None)
        else best
    )


def _is_numbered_header(rows: list[list[Any]], grid: list[list[Kind]], ask: bool) -> bool:
    """Whether the first row names the steps by numbers, like `id,0,1,2` or `,2019,2020,2021`."""
    if len(rows) < 2:
        return False
    words = [cell for cell, kind in zip(rows[0], grid[0], strict=True) if kind is Kind.TEXT]
    if any(
        names.is_named(word, *_ROLES) and not any(word in row for row in rows[1:]) for word in words
    ):
        return True
    first, *others = (_numbers(row[-100:]) for row in rows[:20])
    if len(first) > 1 and are_years(first) and (_rises(first, 2) or _rises(-first, 2)):
        return not any(len(row) > 1 and are_years(row) for row in others)
    if not _rises(first):
        return False
    if grid[0][0] is Kind.EMPTY and all(kinds[0] is not Kind.EMPTY for kinds in grid[1:3] if kinds):
        return True
    counts = is_even(first) and not any(_rises(row) and is_even(row) for row in others)
    stands_out = first.dtype.kind == "i" and any(row.dtype.kind == "f" for row in others)
    if counts and first.dtype.kind == "i" and (stands_out or len(first) >= 12):
        return True
    rises_alone = len(first) >= (4 if words else 8) and not any(map(_rises, others))
    if ask and (counts or rises_alone or (words and stands_out)):
        raise ValueError(
            f"The first row ({listing(rows[0], 4)}) could be a header or a series. Pass header=1 "
            "if line 1 names the columns, or header=0 if no line does."
        )
    return False


def _numbers(row: list[Any]) -> np.ndarray:
    numbers = np.array([parse_number(str(cell).replace(",", "."), ".") for cell in row], float)
    return whole_if_possible(numbers[np.isfinite(numbers)])


def _rises(numbers: np.ndarray, least: int = 3) -> bool:
    return len(numbers) >= least and bool((np.diff(numbers) > 0).all())


def _lines_of_names(rows: list[list[Any]], header: int) -> dict[int, list[Any]]:
    """The header, and a line beside it if that tells apart names which come twice."""

    def cleaned(row: list[Any]) -> list[Any]:
        return [
            re.sub(r"\s*\n\s*", " ", cell.strip()) if isinstance(cell, str) else cell
            for cell in row
        ]

    line = cleaned(rows[header])
    counts = Counter(filter(None, line))
    for at in (at for at in (header - 1, header + 1) if 0 <= at < len(rows)):
        # A merged cell names all the columns up to the next.
        other: list = list(
            accumulate(cleaned(rows[at]), lambda left, cell: left if cell == "" else cell)
        )
        is_years = at < header and len(years := _numbers(rows[at])) > 1 and are_years(years)
        other = [
            cell if is_years or counts[name] > 1 else ""
            for cell, name in zip(other, line, strict=False)
        ]
        if is_years or len(set(zip(other, line, strict=False))) > len(set(line)):
            other[0] = cleaned(rows[at])[0]
            return dict(sorted({header: line, at: other}.items()))
    return {header: line}


def trimmed_table(cells: pd.DataFrame, blank: list[int], head: Head, options: ReadOptions) -> Table:
    """The table without its `blank` rows, its blank margins and its footer."""
    cells = cells.drop(index=blank) if blank else cells
    header = [line + [""] * (cells.shape[1] - len(line)) for line in head.lines]

    def is_margin(at: int) -> bool:
        unused = at >= len(head.kinds) or head.kinds[at] is Kind.EMPTY
        return unused and all(line[at] == "" for line in header) and cells[at].isna().all()

    if cells.empty or not (kept := [at for at in cells.columns if not is_margin(at)]):
        raise ValueError("The table has no rows.")
    if not header:
        kept = list(range(kept[0], kept[-1] + 1))
    elif kept[-1] >= max(map(len, head.lines)):
        raise TooManyFieldsError(cells[kept[-1]].first_valid_index())
    cells, header = cells[kept], [[line[at] for at in kept] for line in header]
    kinds = [head.kinds[at] for at in kept if at < len(head.kinds)]
    end = _end_of_body(cells, kinds, set(blank))
    skipped = [*head.skipped, *cells.index[end:]]
    notes = [f"skipped line{'s' * (len(skipped) > 1)} {listing(skipped)}"] if skipped else []
    return Table(cells.iloc[:end], header, options, True, level_names=head.corners, notes=notes)


def blank_rows(cells: pd.DataFrame) -> list[int]:
    """The numbers of the lines without a value. In a table of one column they are gaps."""
    if cells.shape[1] < 2 or not (suspect := cells.iloc[:, 0].isna().to_numpy()).any():
        return []
    return list(cells.index[suspect][cells[suspect].isna().all(axis=1)])


def _end_of_body(cells: pd.DataFrame, body: list[Kind], blank: set[int]) -> int:
    """Below the last row of numbers, a footer starts at a blank line, a remark or a total."""
    end, bottom = len(cells), cells.iloc[-HEAD_ROWS:, :HEAD_ROWS].to_numpy(object)
    for row, at in zip(bottom[::-1], range(len(cells) - 1, 0, -1), strict=False):
        kinds, first = list(map(kind_of, row)), str(row[0]).strip()
        pairs = list(zip(kinds, body, strict=False))
        is_data = (Kind.NUMBER,) * 2 in pairs[1:] or pairs[0] == (Kind.TIME,) * 2
        if _REMARK.match(first) or _is_total(cells, at, body):
            end = at
        elif is_data or (Kind.NUMBER not in body[1:] and first[:1] not in "*`"):
            break
        is_set_off = cells.index[at] - 1 in blank and Kind.MISSING not in kinds[1:]
        is_no_id = body[0] is not Kind.TEXT or not first[:1].isalnum()
        end = at if is_set_off or (kinds[0] is Kind.TEXT and is_no_id) else end
    return end


def _is_total(cells: pd.DataFrame, row: int, body: list[Kind]) -> bool:
    """A `Total` that recurs, or that is no sum of the rows above, is an id like any other."""
    for at in range(min(2, len(body))):
        column = cells.iloc[:, at]
        if _TOTAL.fullmatch(str(column.iat[row]).strip()) and column.eq(column.iat[row]).sum() == 1:
            numeric = [each for each, kind in enumerate(body) if kind is Kind.NUMBER][:3]
            numbers = cells.iloc[: row + 1, numeric].apply(pd.to_numeric, errors="coerce")
            differs = (numbers.iloc[:-1].sum() / numbers.iloc[-1] - 1).abs() > 0.02
            return body[at] is not Kind.TEXT or Kind.TIME in body or (row > 1 and not differs.any())
    return False
