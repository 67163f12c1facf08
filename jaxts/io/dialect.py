"""The lines of a text file, the separator in them, and how many fields they have."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jaxts.io.header import HEAD_ROWS
from jaxts.series.tables.cells import Kind, count_values, kind_of

# As a separator: any run of spaces and tabs.
SPACES = " "
# Long lines are judged by fewer than HEAD_ROWS of them.
LEAST_HEAD_ROWS, HEAD_CHARACTERS = 8, 10_000
# Rows of unequal length are padded. Past this many cells, they must fill a twentieth of them.
MOST_PADDED_CELLS = 10**8


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding) as file:
        yield from file


def top_lines(path: Path, encoding: str) -> list[str]:
    """The lines from which the file's form is judged."""
    lines: list[str] = []
    characters = 0
    for line in islice(read_lines(path, encoding), HEAD_ROWS):
        if len(lines) >= LEAST_HEAD_ROWS and characters > HEAD_CHARACTERS:
            break
        characters += len(line)
        # pandas takes the first for no part of a cell, and NumPy puts the second before a header.
        lines.append(line.removeprefix("\ufeff").removeprefix("# ").rstrip("\n"))
    return lines


def split_rows(lines: list[str], separator: str) -> list[list[str]]:
    """The cells of each row. As in pandas, a quoted cell may run over several lines."""
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    ended = (f"{line}\n" for line in lines)
    return list(csv.reader(ended, delimiter=separator, skipinitialspace=True))


def find_separator(lines: list[str]) -> str:
    """The separator that sets free the most numbers and dates. Spaces are the last resort."""
    sample = [line[:500] for line in lines if line.strip()][-20:]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    if not common:
        return "," if sample and kind_of(sample[-1]) is not Kind.TEXT else SPACES
    # Between spaces, commas may be decimal marks.
    if common == [","] and all(re.fullmatch(r"[-+\d\s,.eE]*", line) for line in sample[1:]):
        common.append(SPACES)
    if len(common) == 1:
        return common[0]
    # Line by line, since cutting the sample short may have left a quote open.
    return max(
        common, key=lambda mark: sum(count_values(split_rows([line], mark)) for line in sample)
    )


def measure_uneven(path: Path, encoding: str, separator: str, start: int) -> tuple[str, int]:
    """The separator and the most fields in a line, for a table whose rows differ in length."""

    def widths(separator: str) -> list[int]:
        lines = (line for line in islice(read_lines(path, encoding), start, None) if line.strip())
        if separator == SPACES:
            return [len(line.split()) for line in lines]
        return [line.count(separator) + 1 for line in lines]

    # Columns that were lined up by eye have a second tab here and there.
    if separator == "\t" and len(set(spaced := widths(SPACES))) == 1:
        return SPACES, spaced[0]
    counts = widths(separator)
    if len(counts) * max(counts) > max(MOST_PADDED_CELLS, 20 * sum(counts)):
        raise ValueError(
            f"One line has {max(counts):,} fields, too many to pad the other {len(counts) - 1:,} "
            "to. Store such unequal series as a long table (id, time, value) or a .ts file."
        )
    return separator, max(counts)
