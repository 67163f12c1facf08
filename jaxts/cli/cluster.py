"""`jaxts cluster`."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxts
from jaxts.cli.messages import say
from jaxts.cli.methods import AsPublished, Clusters, Method, Metric, Settings, build_estimator
from jaxts.cli.options import (
    Files,
    MinCoverage,
    Out,
    Plot,
    Save,
    Scores,
    Seed,
    Step,
    Window,
    reads_files,
)
from jaxts.series.tables.options import ReadOptions


@reads_files
def cluster(
    files: Files,
    method: Method = "sdcts",
    metric: Metric = None,
    k: Clusters = None,
    as_published: AsPublished = False,
    settings: Settings = None,
    examples: Annotated[
        Path | None, Option(help="A CSV of some ids and their labels, to learn the grouping from.")
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    scores: Scores = False,
    summary: Annotated[
        Path | None, Option(help="Write a CSV with a row for each cluster to this file.")
    ] = None,
    save: Save = None,
    plot: Plot = None,
    window: Window = None,
    step: Step = None,
    min_coverage: MinCoverage = 0.75,
    *,
    options: ReadOptions,
) -> None:
    """Cluster the series in one or more files, and print a CSV with the columns id,cluster."""
    from sklearn.utils.validation import has_fit_parameter

    from jaxts.cli.examples import read_examples
    from jaxts.cli.output import check_outputs, write_csv
    from jaxts.cli.steps import (
        draw,
        explain,
        read_series,
        report,
        scores_for_csv,
        warn_of_channels,
        with_values,
    )

    inputs = files if examples is None else [*files, examples]
    check_outputs(inputs, out=out, summary=summary, save=save, plot=plot)
    model = build_estimator(method, metric, k, as_published, settings, seed)
    if examples is not None and not has_fit_parameter(model, "examples"):
        raise ValueError(f"--method {method} cannot learn from --examples. Use sdcts.")
    everything = read_series(files, options, window, step, min_coverage)
    data = with_values(everything, least=2)
    if k is not None and k > len(data):
        raise ValueError(f"-k {k} asks for more clusters than there are series ({len(data)}).")
    given = {}
    if examples is not None:
        given["examples"] = read_examples(examples, everything.ids, options)[
            everything.has_values()
        ]

    start = time.perf_counter()
    clusters = model.fit(data, **given).labels_
    seconds, found = time.perf_counter() - start, len(set(clusters.tolist()))
    name = type(model).__name__ + " as published" * as_published
    headline = f"{name} found {found} cluster{'s' * (found > 1)} in {seconds:.1f} s."
    if save is not None:
        model.reading_ = dict(data.options)
        jaxts.save(model, save)
    if summary is not None:
        table = jaxts.summarize(model, data).reset_index()
        write_csv(table.map(_as_cell), summary)
    if plot is not None:
        draw(model, data, None, plot)
    columns = scores_for_csv(model, data, clusters, are_fitted=True) if scores else {}
    report(everything, clusters, out, headline, columns)
    if explanation := getattr(model, "explanation_", None):
        say(explanation)
    explain(model, data)
    warn_of_channels(data, options)


def _as_cell(value: Any) -> Any:
    if isinstance(value, list):
        return "; ".join(str(each).removesuffix(" 00:00:00") for each in value)
    if not isinstance(value, float):
        return value
    # Levels may be of any size, so small numbers keep their digits.
    return round(value, 4) if abs(value) >= 0.1 else float(f"{value:.4g}")
