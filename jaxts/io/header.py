"""Where a table starts among the first rows of a file: below titles, its header and units."""

import re
from collections import Counter
from collections.abc import Hashable
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from jaxts.series.tables.cells import Kind, kind_of, usual_kind
from jaxts.series.tables.names import names_a_role
from jaxts.series.tables.numerals import parse_number
from jaxts.series.tables.options import ReadOptions

# The top of a file, from which its form is judged.
HEAD_ROWS = 200


class Head(NamedTuple):
    names: list[Hashable] | None
    """The header's cells, if there is one."""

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
    filled = [at for at, kinds in enumerate(grid) if _count_filled(kinds)]
    if not filled:
        raise ValueError("The table is empty.")
    lower_half = [grid[at] for at in filled[len(filled) // 2 :]]
    body = [usual_kind(column) for column in zip_longest(*lower_half, fillvalue=Kind.EMPTY)]

    if options.header is None:
        start = _first_data_row(grid, body)
        header = _find_header(rows, grid, body, start)
    elif options.header <= len(rows):
        start, header = filled[0], options.header - 1 if options.header else None
    else:
        raise ValueError(f"header={options.header} is too far down. Name the line with the names.")
    if header is not None:
        start = header + 1
        while start < len(grid) and _is_units(grid[start], body):
            start += 1
    skipped = [at + 1 for at in filled if at < start and at != header]
    return Head(None if header is None else _names(rows, header), start, body, skipped)


def _count_filled(kinds: list[Kind]) -> int:
    return len(kinds) - kinds.count(Kind.EMPTY)


def _is_data(kinds: list[Kind], body: list[Kind]) -> bool:
    pairs = set(zip(kinds, body, strict=False))
    fitting = {(Kind.NUMBER, Kind.NUMBER), (Kind.MISSING, Kind.NUMBER), (Kind.TIME, Kind.TIME)}
    return bool(pairs & fitting) and not pairs & {(Kind.TEXT, Kind.TIME), (Kind.TIME, Kind.NUMBER)}


def _is_units(kinds: list[Kind], body: list[Kind]) -> bool:
    """Whether a row has no number or time of its own, and so cannot be a step or a series."""
    words = list(zip(kinds, body, strict=False)).count((Kind.TEXT, Kind.NUMBER))
    return not {Kind.NUMBER, Kind.TIME} & set(kinds) and (words > 1 or Kind.TIME in body)


def _first_data_row(grid: list[list[Kind]], body: list[Kind]) -> int:
    """The start of the first run of data rows. `Exported,2024-01-31` is too narrow to begin one."""
    data = [at for at, kinds in enumerate(grid) if _is_data(kinds, body)]
    if not data:
        raise ValueError(
            "The table has no rows of numbers. Look for a stray quote, or name the file's "
            "separator or encoding."
        )
    wide_enough = min(3, max(_count_filled(grid[at]) for at in data))
    start = next(at for at in data if _count_filled(grid[at]) >= wide_enough)
    while start - 1 in data:
        start -= 1
    return start


def _find_header(
    rows: list[list[Any]], grid: list[list[Kind]], body: list[Kind], start: int
) -> int | None:
    numeric = [at for at, kind in enumerate(body) if kind is Kind.NUMBER]
    in_use = [at for at, kind in enumerate(body) if kind is not Kind.EMPTY]

    def names_most(at: int) -> bool:
        named = {column for column, kind in enumerate(grid[at]) if kind is not Kind.EMPTY}
        most = any(2 * len(named & set(columns)) > len(columns) for columns in (numeric, in_use))
        return most and len(named) >= min(2, len(numeric))

    def merit(at: int) -> tuple[bool, int]:
        cells = {str(cell).strip() for cell in rows[at]} - {""}
        return any(map(names_a_role, cells)) and 2 * len(cells) > len(body), len(cells)

    if candidates := [at for at in range(start) if names_most(at)]:
        # A header's names differ, while those of groups above it and of units below it repeat.
        best = max(candidates, key=merit)
        if merit(best)[1] > 2 or not _is_numbered_header(rows[start:], grid[start:], ask=False):
            return best
        return start
    return start if _is_numbered_header(rows[start:], grid[start:], ask=True) else None


def _is_numbered_header(rows: list[list[Any]], grid: list[list[Kind]], ask: bool) -> bool:
    """Whether the first row names the steps by numbers, like `id,0,1,2` or `,2019,2020,2021`."""
    if len(rows) < 2:
        return False
    words = [cell for cell, kind in zip(rows[0], grid[0], strict=True) if kind is Kind.TEXT]
    if any(map(names_a_role, words)) and not any(word in row for word in words for row in rows[1:]):
        return True
    first, *others = (_numbers(row) for row in rows[:20])
    if not _rises(first):
        return False
    if grid[0][0] is Kind.EMPTY and all(kinds[0] is not Kind.EMPTY for kinds in grid[1:3] if kinds):
        return True
    counts = _rises(first, evenly=True) and not any(_rises(row, evenly=True) for row in others)
    fractional = any((row % 1).any() for row in others)
    if counts and not (first % 1).any() and (fractional or len(first) >= 12):
        return True
    if ask and (counts or (len(first) >= 8 and not any(map(_rises, others)))):
        raise ValueError(
            f"The first row ({', '.join(map(str, rows[0][:4]))}, ...) could be a header or a "
            "series. Pass header=1 if line 1 names the columns, or header=0 if no line does."
        )
    return False


def _numbers(row: list[Any]) -> np.ndarray:
    numbers = (parse_number(str(cell).replace(",", "."), ".") for cell in row[:100])
    return np.array([number for number in numbers if number is not None and np.isfinite(number)])


def _rises(numbers: np.ndarray, evenly: bool = False) -> bool:
    steps = np.diff(numbers)
    return len(steps) >= 2 and all(steps > 0) and (not evenly or np.allclose(steps, steps[0]))


def _names(rows: list[list[Any]], header: int) -> list[Hashable]:
    """The header's cells. A name that comes twice is told apart by the cell above it."""
    names = [_on_one_line(cell) if isinstance(cell, str) else cell for cell in rows[header]]
    counts = Counter(names)
    for at, above in enumerate(rows[header - 1][: len(names)] if header else []):
        if names[at] != "" and counts[names[at]] > 1:
            names[at] = f"{above} {names[at]}".strip()
    return names


def _on_one_line(name: str) -> str:
    return re.sub(r"\s*\n\s*", " ", name.strip())
