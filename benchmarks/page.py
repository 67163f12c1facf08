"""docs/speed.md. A generated section lies between `<!--name-->` and `<!--/name-->`."""

from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/speed.md"


def read(name: str) -> str:
    return _around(name)[1].strip()


def write(name: str, text: str) -> None:
    before, _, after = _around(name)
    section = f"<!--{name}-->\n\n{text.strip()}\n\n<!--/{name}-->"
    PAGE.write_text(before + section + after, encoding="utf-8")


def _around(name: str) -> tuple[str, str, str]:
    before, rest = PAGE.read_text(encoding="utf-8").split(f"<!--{name}-->")
    section, after = rest.split(f"<!--/{name}-->")
    return before, section, after
