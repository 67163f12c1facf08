"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from jaxts.series.tables.options import ReadOptions

Files = Annotated[
    list[Path],
    Argument(metavar="FILE", help="CSV, TSV, .xlsx, .parquet, .ts, .arff or .npy files; also .gz."),
]
Out = Annotated[
    Path | None, Option("--out", "-o", help="Write the CSV here instead of to standard output.")
]
Save = Annotated[Path | None, Option(help="Save the fitted model to this file.")]
Plot = Annotated[Path | None, Option(help="Draw the result in this .png, .svg or .pdf file.")]
Scores = Annotated[bool, Option("--scores", help="Add the columns membership and outlier_score.")]
Seed = Annotated[int, Option(min=0, help="The seed of every random choice.")]


def _cutting(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Cutting a recording")


Window = Annotated[
    str | None,
    _cutting("A number of steps, day, week, month, quarter, year, or a duration like 6h.", "SPAN"),
]
Step = Annotated[str | None, _cutting("From one window's start to the next.", "SPAN")]
_COVERAGE = _cutting("Leave out windows with fewer of their values.", "SHARE")
MinCoverage = Annotated[float, _COVERAGE]
AnyCoverage = Annotated[float | None, _COVERAGE]


def _column(text: str) -> Any:
    panel = "Columns (a name, a position from 0, a,b or first..last, or none)"
    return Option(help=text, metavar="COLUMN", rich_help_panel=panel)


def _form(text: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel="Form of the file")


def _reading_flags(
    id: Annotated[list[str] | None, _column("Which series a row belongs to.")] = None,
    time: Annotated[list[str] | None, _column("Dates, clock times or step numbers.")] = None,
    value: Annotated[list[str] | None, _column("The values; by default, all numbers.")] = None,
    label: Annotated[list[str] | None, _column("Known classes, used only to score.")] = None,
    ignore: Annotated[list[str] | None, _column("Columns to leave out.")] = None,
    layout: Annotated[
        Literal["rows", "columns", "long"] | None, _form("Where the series are.")
    ] = None,
    missing: Annotated[list[str] | None, _form("Marks a gap, like -200.", metavar="TEXT")] = None,
    repeats: Annotated[
        Literal["mean", "sum", "first", "last"] | None, _form("Merges rows of one id and time.")
    ] = None,
    header: Annotated[int | None, _form("The line of names; 0 for none.", metavar="LINE")] = None,
    separator: Annotated[str | None, _form("Such as ; or tab.", metavar="CHARACTER")] = None,
    decimal: Annotated[str | None, _form("A point or a comma.", metavar="CHARACTER")] = None,
    dayfirst: Annotated[
        bool | None, _form("How to read 01/02/2024.", "--dayfirst/--monthfirst")
    ] = None,
    zone: Annotated[str | None, _form("Local time for UTC times.", metavar="AREA/CITY")] = None,
    encoding: Annotated[str, _form("Of a text file.", metavar="NAME")] = ReadOptions.encoding,
    sheet: Annotated[str | None, _form("Of a workbook.", metavar="NAME")] = None,
    channel_axis: Annotated[int | None, _form("Of a 3-D .npy array.", metavar="AXIS")] = None,
) -> None:
    """A flag for each field of `ReadOptions`. Only the signature is used."""


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags. It gets them in its keyword argument `options`."""
    flags = inspect.signature(_reading_flags).parameters
    own = inspect.signature(command).parameters

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        if arguments["separator"] in ("tab", r"\t"):
            arguments["separator"] = "\t"
        options = ReadOptions(**{name: arguments.pop(name) for name in flags})
        command(**arguments, options=options)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, parameter in {**own, **flags}.items()
        if name != "options"
    ]
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
