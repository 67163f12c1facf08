"""What the commands tell the user, on standard error."""

import re
import sys
from dataclasses import fields

from jaxts.series.tables.options import ReadOptions

_FLAGS = {field.name: f"--{field.name.replace('_', '-')}" for field in fields(ReadOptions)}
_ARGUMENT = re.compile(rf"(?<![\w'-])({'|'.join(_FLAGS)})=(?:'([\w-]+)')?")
_PHRASES = {
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--monthfirst",
    "missing='none'": "--missing none",
    "min_coverage": "--min-coverage",
    "jaxts.cut makes": "--window makes",
    " of X ": " ",
}


def say(text: str) -> None:
    """Print a line. Control characters from a file are shown, not sent to the terminal."""
    shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
    print(shown, file=sys.stderr)


def complain(error: Exception) -> None:
    if isinstance(error, OSError) and error.filename:
        say(f"error: {error.filename}: {error.strerror}.")
    else:
        say(f"error: {in_flags(str(error)) or 'There is not enough memory for this input.'}")


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(f"warning: {in_flags(str(message))}")


def in_flags(message: str) -> str:
    """A library message with the command's spelling: `layout='rows'` is `--layout rows`."""
    for phrase, spelling in _PHRASES.items():
        message = message.replace(phrase, spelling)
    message = _ARGUMENT.sub(lambda match: f"{_FLAGS[match[1]]} {match[2] or ''}", message)
    return " ".join(message.split())
