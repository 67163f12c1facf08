"""Keep a spreadsheet from taking text for a formula."""

import unicodedata

from jaxts.series.tables.numerals import PLAIN_NUMBER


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
