"""What one cell of a table holds, and how numbers and ids are spelled in files."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable
from enum import Enum, auto
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd


class Kind(Enum):
    EMPTY = auto()
    MISSING = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()


MISSING = ("NaN", "NA", "N/A", "#N/A", "<NA>", "NULL", "None", "?", "-", "--", "..")
_MISSING = {marker.casefold() for marker in MISSING}

PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|(?P<trailing>.+)-|-(?P<leading>.+)|\+?(?P<plus>.+)")
_UNITS = re.compile(r"\s*[$€£¥₹₩₽₺%]\s*")
_GROUPS = {".": ", '\u2019", ",": ". '\u2019"}
_DIGITS = {
    mark: re.compile(
        rf"(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
        r"|(?i:inf|infinity)"
    )
    for mark, groups in _GROUPS.items()
}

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
    is_number = parse_number(text, ".") is not None or parse_number(text, ",") is not None
    return Kind.NUMBER if is_number else Kind.TEXT


def count_values(rows: Iterable[Iterable]) -> int:
    """How many of the cells hold a number or a time."""
    return sum(kind_of(cell) in (Kind.NUMBER, Kind.TIME) for row in rows for cell in row)


def parse_number(text: str, decimal: str) -> float | None:
    """The number in `text`, be it `-1234.5`, `$1,234.50` or `(1 234,5)`; None if there is none."""
    if decimal == "." and PLAIN_NUMBER.fullmatch(text):
        return float(text)
    text = _UNITS.sub("", unicodedata.normalize("NFKC", text).replace("\u2212", "-")).strip()
    signed = _SIGNED.fullmatch(text)
    if not signed or not _DIGITS[decimal].fullmatch(digits := signed[signed.lastgroup or 0]):
        return None
    size = float(digits.translate(str.maketrans(decimal, ".", _GROUPS[decimal])))
    return size if signed.lastgroup == "plus" else -size


def find_decimal(texts: Iterable[str], doubtful: str = ",") -> str | None:
    """The decimal mark that `texts` show; None if they show none and it makes no difference.

    `1,234` and `1.234` can be read both ways. If nothing else settles it, a cell like that with a
    mark in `doubtful` is refused.
    """
    votes, doubt = {".": 0, ",": 0}, None
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark in votes if parse_number(text, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and any(mark in text for mark in doubtful):
                doubt = text
            if votes["."] + votes[","] > 100:
                break
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubt is not None:
        raise ValueError(
            f"'{doubt}' could hold a decimal mark or a thousands mark. Name the decimal mark: "
            "pass decimal='.' or decimal=','."
        )
    return None


def escape(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet takes for a formula. `unescape` undoes it."""
    return f"'{text}" if _needs_escape(text) else text


def unescape(cell: str) -> str:
    """The text that `escape` made `cell` from."""
    return cell[1:] if cell.startswith("'") and _needs_escape(cell[1:]) else cell


def _needs_escape(text: str) -> bool:
    # Text that already looks escaped is escaped again, so that it too comes back as it was.
    bare = text.lstrip("'")
    start = unicodedata.normalize("NFKC", bare.lstrip()[:1])
    risky = start in ("=", "+", "-", "@") or bare.startswith(("\t", "\r", "\n"))
    return risky and not PLAIN_NUMBER.fullmatch(bare)
