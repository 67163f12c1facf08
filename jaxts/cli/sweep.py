"""`jaxts sweep`."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxts
from jaxts.cli.messages import say
from jaxts.cli.methods import (
    AsPublished,
    Clusters,
    Method,
    Metric,
    Settings,
    build_estimator,
    literal,
    name_and_text,
)
from jaxts.cli.options import Files, MinCoverage, Plot, Seed, Step, Window, reads_files
from jaxts.series.tables.options import ReadOptions

MOST_VALUES = 100_000
SCORES = ["silhouette", "agreement", "stability", "ari"]


@reads_files
def sweep(
    files: Files,
    grid: Annotated[
        list[str],
        Option(metavar="NAME=VALUES", help="Such as 2,3,5 or 2..20, or 0.1..0.3/5 for 5 values."),
    ],
    method: Method = "sdcts",
    metric: Metric = None,
    k: Clusters = None,
    as_published: AsPublished = False,
    settings: Settings = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option("--out", "-o", help="Keep the table here, and resume from it.")
    ] = None,
    save: Annotated[Path | None, Option(help="Save the best model to this file.")] = None,
    plot: Plot = None,
    window: Window = None,
    step: Step = None,
    min_coverage: MinCoverage = 0.75,
    *,
    options: ReadOptions,
) -> None:
    """Cluster with every combination of settings, and print a CSV with a row of scores for each."""
    from jaxts.cli.output import check_outputs, write_csv, write_plot
    from jaxts.cli.steps import read_series, warn_of_channels, with_values

    check_outputs(files, out=out, save=save, plot=plot)
    values: dict[str, list] = {}
    for name, text in (name_and_text("--grid", item) for item in grid):
        values.setdefault(name, []).extend(
            value for part in text.split(",") for value in _values(part.strip())
        )
    model = build_estimator(method, metric, k, as_published, settings, seed, swept=values)
    data = with_values(read_series(files, options, window, step, min_coverage), least=2)

    table = jaxts.sweep(model, data, values, out=out)
    if save is not None:
        table.best_estimator_.reading_ = dict(data.options)
        jaxts.save(table.best_estimator_, save)
    if plot is not None:
        write_plot(jaxts.plot.sweep(table), plot)
    if out is None:
        write_csv(table.round(dict.fromkeys(SCORES, 4) | {"seconds": 3}), None)
    best = ", ".join(f"{name}={value}" for name, value in table.best_params_.items())
    if table.silhouette.notna().any():
        used = ", ".join(table.filter(["silhouette", "agreement", "stability"]))
        say(f"Of {len(table):,} settings, {best} has the best product of its scores ({used}).")
    else:
        say("No setting gave more than one cluster, so none has a silhouette.")
    warn_of_channels(data, options)


def _values(text: str) -> list[Any]:
    """One value, all whole numbers from one to another, or so many values evenly spaced."""
    if not (span := re.fullmatch(r"(.+?)\.\.([^/]+)(?:/(\d+))?", text)):
        return [literal(text)]
    first, last = literal(span[1]), literal(span[2])
    whole = isinstance(first, int) and isinstance(last, int)
    numeric = isinstance(first, int | float) and isinstance(last, int | float)
    count = int(span[3]) if span[3] and numeric else last - first + 1 if whole else 0
    if not 1 <= count <= MOST_VALUES:
        raise ValueError(
            f"--grid cannot use {text!r}. Write 2..20 for whole numbers, or 0.1..0.3/5 for 5 "
            f"evenly spaced values, with at most {MOST_VALUES:,} values."
        )
    steps = [first + (last - first) * at / max(count - 1, 1) for at in range(count)]
    if whole and all(value % 1 == 0 for value in steps):
        return list(map(int, steps))
    return [float(f"{value:.12g}") for value in steps]
