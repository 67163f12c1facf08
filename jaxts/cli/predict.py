"""`jaxts predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import jaxts
from jaxts.cli.options import Files, MinCoverage, Out, Step, Window, reads_files
from jaxts.data.options import ReadOptions


@reads_files
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from --save or jaxts.save.")],
    files: Files,
    out: Out = None,
    window: Window = None,
    step: Step = None,
    min_coverage: MinCoverage = 0.75,
    *,
    options: ReadOptions,
) -> None:
    """Assign new series to the clusters of a saved model, and print id,cluster."""
    from jaxts.cli.output import check_outputs
    from jaxts.cli.steps import read_series, report

    check_outputs([model, *files], out=out)
    estimator = jaxts.load(model)
    name = type(estimator).__name__
    if not hasattr(estimator, "predict"):
        raise ValueError(f"{model} holds a {name} model, which has no clusters to assign to.")
    data = read_series(files, options, window, step, min_coverage)
    report(data, estimator.predict(data), out, f"Assigned them to the clusters of a {name} model.")
