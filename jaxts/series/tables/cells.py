"""What one cell of a table holds, and numbers as people spell them."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum, auto
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd


class Kind(StrEnum):
    EMPTY = auto()
    MISSING = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()


MISSING = ("NaN", "nan", "NA", "N/A", "#N/A", "<NA>", "NULL", "null", "None", "?", "-", "..", ":")
# Statistics offices' marks: estimated, provisional, break in series... No k or m, which multiply.
_FLAG = r"(?: (?!bn)[bcdefnprsuzEPR]{1,3}|(?<=\d)[pr]| ?\*{1,3}| ?\([a-zA-Z]\)| ?\[[a-z]\])"
_MISSING = re.compile(
    rf"(?i:{'|'.join(map(re.escape, MISSING))}|n\.a\.?|\(NA\)|[-.*\u2013\u2014\u2026]+)"
    rf"(?:{_FLAG}| @?[a-zA-Z])?|\[[cuwxz]\]|\([DLSX]\)"
)
FLAGGED = re.compile(rf"(?P<bound>[<>\u2264\u2265]=? ?)?(?P<number>.*?)(?P<flag>{_FLAG})?", re.S)

PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
ZERO_PADDED = re.compile(r"0\d+")
_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|(?P<trailing>.+)-|-(?P<leading>.+)|\+?(?P<plus>.+)")
_UNITS = re.compile(r"\s*[$€£¥₹₩₽₺%]\s*")
_THOUSANDS_MARKS = {".": ", '\u2019", ",": ". '\u2019"}
_DIGITS = {
    mark: re.compile(
        rf"(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
        r"|(?i:inf|infinity)"
    )
    for mark, groups in _THOUSANDS_MARKS.items()
}
LONGEST_VALUE = 100

MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|t|ober)?"
)
_YEAR, _TO_12, _TO_31 = r"(1[6-9]|2[01])\d\d", r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
CLOCK = re.compile(r"\d\d?(:\d\d(:\d\d(\.\d+)?)?|\.\d\d\.\d\d)( ?[ap]m)?( ?- ?\d\d?:\d\d)?", re.I)
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({_YEAR}[-/.]{_TO_12}([-/.]{_TO_31})?|{_YEAR}[- ]?([qshmw]\d\d?|{MONTH})"
    rf"|{_TO_31}[-/.]{_TO_31}[-/.](\d\d|{_YEAR})|({_TO_12}[-/]|q[1-4][- /]?){_YEAR}"
    rf"|({_TO_31}\.?[- /]?)?{MONTH}\.?[- /]?({_TO_31},? )?(\d\d|{_YEAR})"
    rf"|{_YEAR}[-/](\d\d|{_YEAR}))((t|,? )\d\d?[:.]\d\d.*)?",
    re.IGNORECASE,
)


def kind_of(cell: Any, markers: Collection[str] = ()) -> Kind:
    """What `cell` holds. `markers` are further spellings of a missing value."""
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta | pd.Period):
        return Kind.EMPTY if cell is pd.NaT else Kind.TIME
    if not isinstance(cell, str):
        if pd.isna(cell) is True:
            return Kind.EMPTY
        return Kind.NUMBER if isinstance(cell, Number | np.bool_) else Kind.TEXT
    if not (text := cell.strip()):
        return Kind.EMPTY
    if PLAIN_NUMBER.fullmatch(text):
        return Kind.NUMBER
    if text in markers or _MISSING.fullmatch(text):
        return Kind.MISSING
    if _DATE.fullmatch(text) or CLOCK.fullmatch(text):
        return Kind.TIME
    return Kind.NUMBER if _fitting_decimals(text) else Kind.TEXT


def usual_kind(kinds: Sequence[Kind]) -> Kind:
    """What most of the cells that hold something hold."""
    kind = max((Kind.NUMBER, Kind.TIME, Kind.TEXT), key=kinds.count)
    return kind if kind in kinds else Kind.MISSING if Kind.MISSING in kinds else Kind.EMPTY


def count_values(rows: Iterable[Iterable]) -> int:
    """How many of the cells hold a number or a time."""
    return sum(kind_of(cell) in (Kind.NUMBER, Kind.TIME) for row in rows for cell in row)


def parse_number(text: str, decimal: str) -> float | None:
    """The number in `-1234.5`, `$1,234.50`, `(1 234,5)` or `5.1 p`. `<1` is half of its bound."""
    if decimal == "." and PLAIN_NUMBER.fullmatch(text):
        return float(text)
    factor, digits = _factor_and_digits(text)
    if not _DIGITS[decimal].fullmatch(digits):
        return None
    return factor * float(digits.translate(str.maketrans(decimal, ".", _THOUSANDS_MARKS[decimal])))


def _fitting_decimals(text: str) -> list[str]:
    digits = _factor_and_digits(text)[1]
    return [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)]


def _factor_and_digits(text: str) -> tuple[float, str]:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()
    parts = FLAGGED.fullmatch(text) if len(text) <= LONGEST_VALUE else None
    if not (parts and (signed := _SIGNED.fullmatch(_UNITS.sub("", parts["number"])))):
        return 1, ""
    below = (parts["bound"] or "").startswith(("<", "\u2264"))
    return -1 if signed.lastgroup != "plus" else 0.5 if below else 1, signed[signed.lastgroup or 0]


def find_decimal(texts: Iterable[str], doubtful: str = ",") -> str | None:
    """The decimal mark that `texts` show; None if they show none and it makes no difference.

    `1,234` and `1.234` can be read both ways. If nothing else settles it, a cell like that with a
    mark in `doubtful` is refused.
    """
    votes, doubt = [], None
    for text in (text for text in texts if "." in text or "," in text):
        if len(marks := _fitting_decimals(text)) == 1:
            votes += marks
        elif marks and any(mark in text for mark in doubtful):
            doubt = text
        if len(votes) > 100:
            break
    if doubt is not None and not votes:
        raise ValueError(
            f"'{doubt}' could hold a decimal mark or a thousands mark. Name the decimal mark: "
            "pass decimal='.' or decimal=','."
        )
    return max(".,", key=votes.count) if votes else None


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """`numbers` as integers if they all are."""
    if numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all():
        whole = numbers.astype(np.int64)
        return whole if (whole == numbers).all() else numbers
    return numbers


def marker_numbers(markers: Iterable[str]) -> list[float]:
    """Those of the spellings of a missing value that are numbers."""
    parsed = (parse_number(marker.replace(",", "."), ".") for marker in markers)
    return [number for number in parsed if number is not None]


def without_markers(values: np.ndarray, markers: Iterable[str]) -> np.ndarray:
    """`values` with NaN for the markers that are numbers, however the file spelled them."""
    if not (numbers := marker_numbers(markers)):
        return values
    precision = values.dtype if values.dtype.kind == "f" else float
    return np.where(np.isin(values, np.array(numbers, precision)), np.nan, values)
