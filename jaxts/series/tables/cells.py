"""What one cell of a table holds."""

import datetime
import re
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum, auto
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from jaxts.series.tables.numerals import PLAIN_NUMBER, fitting_decimals


class Kind(StrEnum):
    EMPTY = auto()
    MISSING = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()


MISSING = ("NaN", "NA", "N/A", "#N/A", "<NA>", "NULL", "None", "?", "-", "--", "..")
_MISSING = {marker.casefold() for marker in MISSING}

MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|t|ober)?"
)
_YEAR, _TO_12, _TO_31 = r"(1[6-9]|2[01])\d\d", r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
CLOCK = re.compile(r"\d\d?(:\d\d(:\d\d(\.\d+)?)?|\.\d\d\.\d\d)( ?[ap]m)?", re.IGNORECASE)
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({_YEAR}[-/.]{_TO_12}([-/.]{_TO_31})?|{_YEAR}-?q[1-4]"
    rf"|{_TO_31}[-/.]{_TO_31}[-/.](\d\d|{_YEAR})|{_TO_12}[-/]{_YEAR}"
    rf"|({_TO_31}\.?[- /]?)?{MONTH}\.?[- /]?({_TO_31},? )?(\d\d|{_YEAR}))"
    r"((t|,? )\d\d?[:.]\d\d.*)?",
    re.IGNORECASE,
)


def kind_of(cell: Any, markers: Collection[str] = ()) -> Kind:
    """What `cell` holds. `markers` are further spellings of a missing value."""
    if isinstance(cell, str):
        return _kind_of_text(cell.strip(), markers)
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta | pd.Period):
        return Kind.EMPTY if cell is pd.NaT else Kind.TIME
    if pd.isna(cell) is True:
        return Kind.EMPTY
    return Kind.NUMBER if isinstance(cell, Number | np.bool_) else Kind.TEXT


def _kind_of_text(text: str, markers: Collection[str]) -> Kind:
    if not text:
        return Kind.EMPTY
    if PLAIN_NUMBER.fullmatch(text):
        return Kind.NUMBER
    if text.casefold() in _MISSING or text in markers:
        return Kind.MISSING
    if _DATE.fullmatch(text) or CLOCK.fullmatch(text):
        return Kind.TIME
    return Kind.NUMBER if fitting_decimals(text) else Kind.TEXT


def usual_kind(kinds: Sequence[Kind]) -> Kind:
    """What most of the cells that hold something hold."""
    kind = max((Kind.NUMBER, Kind.TIME, Kind.TEXT), key=kinds.count)
    return kind if kind in kinds else Kind.MISSING if Kind.MISSING in kinds else Kind.EMPTY


def count_values(rows: Iterable[Iterable]) -> int:
    """How many of the cells hold a number or a time."""
    return sum(kind_of(cell) in (Kind.NUMBER, Kind.TIME) for row in rows for cell in row)
