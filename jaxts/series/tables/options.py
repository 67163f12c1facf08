"""What a user can say about a table when it does not speak for itself."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

Layout = Literal["rows", "columns", "long"]
Columns = Hashable | Sequence[Hashable] | None


@dataclass(frozen=True)
class ReadOptions:
    """The options of `jaxts.read`. None leaves a choice to the reader.

    A column is given by its name, or by its position from 0 (-1 is the last). "none" says that
    the table has no such column.
    """

    layout: Layout | None = None
    id: Columns = None
    time: Columns = None
    value: Columns = None
    label: Columns = None
    ignore: Columns = None
    missing: str | float | Sequence[str | float] | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    zone: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    channel_axis: int | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, "rows", "columns", "long"):
            raise ValueError(f"layout must be 'rows', 'columns' or 'long'; got {self.layout!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ','; got {self.decimal!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(
                f"separator must be one character, not a quote; got {self.separator!r}."
            )
        if self.channel_axis not in (None, 1, 2, -1, -2):
            raise ValueError(f"channel_axis must be 1, 2 or -1; got {self.channel_axis!r}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"encoding={self.encoding!r} is unknown. Try 'cp1252'.") from None
        if self.zone is not None:
            try:
                ZoneInfo(self.zone)
            except (KeyError, ValueError, OSError):
                raise ValueError(f"zone={self.zone!r} is unknown. Try 'Europe/Berlin'.") from None
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise ValueError(f"header must be a line number, or 0 for none; got {self.header!r}.")

    @cached_property
    def markers(self) -> list[str]:
        """The user's spellings of a missing value."""
        return [str(marker).strip() for marker in listed(self.missing)]


def listed(option: object) -> list:
    """An option that takes one item or several, as a list."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple | range) else [option]
