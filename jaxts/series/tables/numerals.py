"""Numbers as people spell them: with either decimal mark, thousands marks, currency or brackets."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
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
_VOTES_ENOUGH = 100


def parse_number(text: str, decimal: str) -> float | None:
    """The number in `text`, be it `-1234.5`, `$1,234.50` or `(1 234,5)`; None if there is none."""
    if decimal == "." and PLAIN_NUMBER.fullmatch(text):
        return float(text)
    sign, digits = _sign_and_digits(text)
    if not _DIGITS[decimal].fullmatch(digits):
        return None
    return sign * float(digits.translate(str.maketrans(decimal, ".", _THOUSANDS_MARKS[decimal])))


def fitting_decimals(text: str) -> list[str]:
    """The decimal marks with which `text` is a number."""
    digits = _sign_and_digits(text)[1]
    return [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)]


def _sign_and_digits(text: str) -> tuple[int, str]:
    text = _UNITS.sub("", unicodedata.normalize("NFKC", text).replace("\u2212", "-")).strip()
    if not (signed := _SIGNED.fullmatch(text)):
        return 1, ""
    return 1 if signed.lastgroup == "plus" else -1, signed[signed.lastgroup or 0]


def find_decimal(texts: Iterable[str], doubtful: str = ",") -> str | None:
    """The decimal mark that `texts` show; None if they show none and it makes no difference.

    `1,234` and `1.234` can be read both ways. If nothing else settles it, a cell like that with a
    mark in `doubtful` is refused.
    """
    votes, doubt = {".": 0, ",": 0}, None
    for text in texts:
        if "." in text or "," in text:
            marks = fitting_decimals(text)
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and any(mark in text for mark in doubtful):
                doubt = text
            if sum(votes.values()) > _VOTES_ENOUGH:
                break
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubt is not None:
        raise ValueError(
            f"'{doubt}' could hold a decimal mark or a thousands mark. Name the decimal mark: "
            "pass decimal='.' or decimal=','."
        )
    return None


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """`numbers` as integers if they all are."""
    if numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all():
        whole = numbers.astype(np.int64)
        return whole if (whole == numbers).all() else numbers
    return numbers


def without_markers(values: np.ndarray, markers: Iterable[str]) -> np.ndarray:
    """`values` with NaN for the markers that are numbers, however the file spelled them."""
    parsed = (parse_number(marker.replace(",", "."), ".") for marker in markers)
    if not (numbers := [number for number in parsed if number is not None]):
        return values
    precision = values.dtype if values.dtype.kind == "f" else float
    return np.where(np.isin(values, np.array(numbers, precision)), np.nan, values)
