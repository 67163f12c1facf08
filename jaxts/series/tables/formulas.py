"""Keep a spreadsheet from taking text for a formula, and a terminal from obeying it."""

import re
import unicodedata

from jaxts.series.tables.cells import PLAIN_NUMBER

# A spreadsheet may also split a line at these, whatever the quotes around a comma's cell.
_FIELD = re.compile(r"^[^;\t\r\n]+|[^;\t\r\n ][^;\t\r\n]*")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def escape(text: str) -> str:
    """`text` as a CSV cell that stays text. `unescape` undoes it, but for control characters."""
    shown = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    safe = _FIELD.sub(lambda field: "'" * _is_risky(field[0]) + field[0], shown)
    return "'" * _starts_blank(safe) + safe


def unescape(cell: str) -> str:
    """The text that `escape` made `cell` from."""
    cell = cell.removeprefix("'") if _starts_blank(cell) else cell
    return _FIELD.sub(lambda field: field[0].removeprefix("'" * _is_risky(field[0])), cell)


def _starts_blank(text: str) -> bool:
    return text.lstrip("'").startswith(("\t", "\r", "\n"))


def _is_risky(field: str) -> bool:
    # Text that already looks escaped is escaped again, so that it too comes back as it was.
    bare = field.lstrip("'")
    start = unicodedata.normalize("NFKC", bare.lstrip().lstrip('"')[:1])
    return start in ("=", "+", "-", "@") and not PLAIN_NUMBER.fullmatch(bare)
