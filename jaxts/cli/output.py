"""The files and the CSV that the commands write."""

import os
import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxts.cli.messages import say
from jaxts.io.atomic import replacing
from jaxts.series.tables.formulas import escape


def check_outputs(inputs: Iterable[Path], **outputs: Path | None) -> None:
    """Before any work, refuse an output that is an input, another output or cannot be written."""
    taken = {path: f"the input {path}" for path in inputs}
    for option, path in outputs.items():
        if path is None:
            continue
        for other, what in taken.items():
            if _same_file(path, other):
                raise ValueError(f"--{option} would overwrite {what}. Choose another name.")
        folder = path.resolve().parent
        if path.is_dir() or not folder.is_dir():
            raise ValueError(f"--{option} {path} must name a file in a folder that exists.")
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise ValueError(f"--{option} {path} cannot be written. Choose another place.")
        if option == "plot":
            _prepare_to_plot(path)
        taken[path] = f"the file of --{option}"


def _prepare_to_plot(path: Path) -> None:
    if path.suffix.casefold() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot {path} must end in .png, .svg or .pdf.")
    import_module("jaxts.plot")  # It says so if matplotlib is missing.
    import_module("matplotlib").use("agg")


def write_plot(axes: Any, path: Path) -> None:
    """Write the figure that `axes` belong to. `check_outputs(..., plot=path)` comes first."""
    figure = np.ravel(axes)[0].figure
    with replacing(path) as file, warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always", UserWarning)
        figure.savefig(file, format=path.suffix[1:].casefold(), dpi=120)
    import_module("matplotlib.pyplot").close(figure)
    if any("missing from" in str(complaint.message) for complaint in complaints):
        say(
            "warning: Some letters show as boxes. Install a font that has them, like Noto Sans CJK."
        )


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def write_csv(table: pd.DataFrame, out: Path | None) -> None:
    """Write `table` to `out` or standard output, so that its text stays text in a spreadsheet."""
    safe = table.apply(_escaped).rename(columns=lambda name: escape(str(name)))
    if out is None:
        safe.to_csv(sys.stdout, index=False, lineterminator="\n")
        sys.stdout.flush()
        return
    with replacing(out) as file:
        safe.to_csv(file, index=False, lineterminator="\n", encoding="utf-8")


def _escaped(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufM":
        return column
    return column.map(lambda cell: escape(str(cell)), na_action="ignore")
