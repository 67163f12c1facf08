"""How far a file may grow as it is read, so that a small one cannot take much time or memory."""

from typing import NamedTuple

SMALL_BYTES = 2**20
# What a small file may unpack to.
MOST_BYTES, MOST_CELLS, MOST_COLUMNS = 16 * 2**20, 5 * 10**6, 20_000
# How many times its size a larger one may unpack to, and how much of a table may be padding.
MOST_GROWTH, MOST_PADDING = 200, 20


class Limits(NamedTuple):
    file_bytes: int

    @property
    def apply(self) -> bool:
        return self.file_bytes < SMALL_BYTES

    def check_bytes(self, unpacked: int) -> None:
        if unpacked > (most := MOST_BYTES if self.apply else MOST_GROWTH * self.file_bytes):
            raise ValueError(
                f"It unpacks to over {most // 2**20:,} MB, the limit for a file of its size. "
                "Unpack it, or save it as plain CSV."
            )

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        if self.apply and (n_rows * n_columns > MOST_CELLS or n_columns > MOST_COLUMNS):
            raise ValueError(
                f"A file under 1 MB may have {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells, "
                "empty ones included. Store it as a long table (id, time, value), .ts or .npy."
            )

    def check_count(self, count: int, most: int, what: str) -> None:
        """For things that take much longer to read than a cell."""
        if self.apply and count > most:
            raise ValueError(
                f"A file under 1 MB may have {most:,} {what}. Store it as a long table."
            )

    def check_padding(self, n_rows: int, width: int, n_cells: int) -> None:
        if n_rows * width > max(20 * MOST_CELLS, MOST_PADDING * n_cells):
            raise ValueError(
                f"One line has {width:,} fields, too many to pad the other {n_rows - 1:,} to. "
                "Store such unequal series as a long table (id, time, value) or a .ts file."
            )
