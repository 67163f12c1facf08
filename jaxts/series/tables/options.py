"""What a user can say about a table when it does not speak for itself."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

Layout = Literal["rows", "columns", "long"]
Repeats = Literal["mean", "sum", "first", "last"]
Columns = Hashable | Sequence[Hashable] | None


@dataclass(frozen=True)
class ReadOptions:
    """The options of `jaxts.read`. None leaves a choice to the reader.

    A column is given by its name, or by its position from 0 (-1 is the last), and a run of them
    as "first..last". "none" says that the table has no such column.
    """

    layout: Layout | None = None
    id: Columns = None
    time: Columns = None
    value: Columns = None
    label: Columns = None
    ignore: Columns = None
    missing: str | float | Sequence[str | float] | None = None
    repeats: Repeats | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    zone: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    channel_axis: int | None = None

    remembered: Collection[str] = ()
    """The options that come from a fitted model. They lapse if the table lacks their columns."""

    def __post_init__(self) -> None:
        choices = {"layout": get_args(Layout), "repeats": get_args(Repeats), "decimal": (".", ",")}
        for name, valid in {**choices, "channel_axis": (1, 2, -1, -2)}.items():
            if getattr(self, name) not in (None, *valid):
                raise ValueError(f"{name} must be one of {valid}; got {getattr(self, name)!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(
                f"separator must be one character, not a quote; got {self.separator!r}."
            )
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

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, as a model keeps them."""
        pairs = ((each, getattr(self, each.name)) for each in fields(self)[:-1])
        return {
            each.name: value if isinstance(value, str | int) else list(map(str, listed(value)))
            for each, value in pairs
            if value != each.default
        }

    def over(self, kept: Mapping[str, Any]) -> "ReadOptions":
        """These options, and for the others what a model has kept."""
        given = self.given()
        recalled = {each.name: kept[each.name] for each in fields(self) if each.name in kept}
        return ReadOptions(**{**recalled, **given}, remembered=set(recalled) - set(given))

    @cached_property
    def markers(self) -> list[str]:
        """The user's spellings of a missing value."""
        return [str(marker).strip() for marker in listed(self.missing)]


def listed(option: object) -> list:
    """An option that takes one item or several, as a list."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple | range) else [option]
