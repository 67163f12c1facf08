"""`jaxts predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import jaxts
from jaxts.cli.options import AnyCoverage, Files, Out, Plot, Scores, Step, Window, reads_files
from jaxts.series.tables.options import ReadOptions


@reads_files
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from --save or jaxts.save.")],
    files: Files,
    out: Out = None,
    scores: Scores = False,
    plot: Plot = None,
    window: Window = None,
    step: Step = None,
    min_coverage: AnyCoverage = None,
    *,
    options: ReadOptions,
) -> None:
    """Assign new series to the clusters of a saved model, and print id,cluster.

    The files are read and cut as the model's own were. Flags override that, as does --window none.
    """
    from jaxts.cli.output import check_outputs
    from jaxts.cli.steps import draw, read_series, report, scores_for_csv, with_values
    from jaxts.inspection import cluster_numbers

    check_outputs([model, *files], out=out, plot=plot)
    estimator = jaxts.load(model)
    name = type(estimator).__name__
    if not hasattr(estimator, "predict"):
        raise ValueError(f"{model} holds a {name} model, which has no clusters to assign to.")
    kept = getattr(estimator, "reading_", {})
    if window is None and "window" in kept:
        window, step = str(kept["window"]), step or (kept["step"] and str(kept["step"]))
    window = None if window == "none" else window
    coverage = kept.get("min_coverage", 0.75) if min_coverage is None else min_coverage
    everything = read_series(files, options.over(kept), window, step, coverage)
    data = with_values(everything)
    clusters = estimator.predict(data)
    columns = scores_for_csv(estimator, data, clusters, are_fitted=False) if scores else {}
    headline = f"Assigned them to the clusters of the {name} model."
    report(everything, cluster_numbers(estimator, clusters), out, headline, columns)
    if plot is not None:
        draw(estimator, data, clusters, plot)
