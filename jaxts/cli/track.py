"""`jaxts track`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jaxts
from jaxts.cli.messages import say
from jaxts.cli.methods import AsPublished
from jaxts.cli.options import MinCoverage, Out, Plot, Save, Seed, Step, Window, reads_files
from jaxts.series.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

# Events that the summary spells out.
MOST_EVENTS = 20

_PHRASES = {"split": "split from", "merged": "merged into"}


@reads_files
def track(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A row for each point at each time, or series to cut.")
    ],
    k: Annotated[
        int | None,
        Option(
            "-k", "--clusters", min=1, help="How many clusters. By default it follows the data."
        ),
    ] = None,
    max_clusters: Annotated[int, Option(min=1, help="The most clusters to find without -k.")] = 64,
    standardize: Annotated[
        bool | None,
        Option(help="By default: each window, or features whose spreads differ over tenfold."),
    ] = None,
    as_published: AsPublished = False,
    seed: Seed = 0,
    out: Out = None,
    events: Annotated[Path | None, Option(help="Write the events to this CSV file.")] = None,
    flows: Annotated[Path | None, Option(help="Write the flow counts to this CSV file.")] = None,
    paths: Annotated[Path | None, Option(help="Write the centres' paths to this CSV file.")] = None,
    save: Save = None,
    plot: Plot = None,
    window: Window = None,
    step: Step = None,
    min_coverage: MinCoverage = 0.75,
    *,
    options: ReadOptions,
) -> None:
    """Follow clusters of points, or of shapes with --window, and print time,id,cluster."""
    from jaxts.cli.output import check_outputs, write_csv
    from jaxts.cli.steps import read_series
    from jaxts.io.files import read_observations
    from jaxts.series.slices import order_of

    check_outputs([file], out=out, events=events, flows=flows, paths=paths, save=save, plot=plot)
    if as_published and k is None:
        raise ValueError("--as-published needs the number of clusters. Add -k N.")
    model = jaxts.DKCA.as_published(k) if as_published and k else jaxts.DKCA(k or "auto")
    model.set_params(max_clusters=max_clusters, random_state=seed)
    if standardize is not None:
        model.set_params(scaling=("series" if window else "dataset") if standardize else None)
    data: Any
    if window is None and step is None:
        data = read_observations(file, options)
        say(f"Read {len(data.values):,} rows: {data.layout}.")
    else:
        data = read_series([file], options, window, step, min_coverage)

    start = time.perf_counter()
    steps = model.fit(data).history_
    seconds = time.perf_counter() - start
    if model.scaling_ is not None:
        what = "each window" if model.scaling_ == "series" else "the features, by the first slice"
        say(f"Standardised {what}. --no-standardize keeps the values as they are.")
    if save is not None:
        if window:
            model.reading_ = dict(data.options)
        jaxts.save(model, save)
    tables = model.events, model.flows, model.curves if window else model.paths
    for path, table in zip((events, flows, paths), tables, strict=True):
        if path is not None:
            write_csv(table(), path)
    if plot is not None:
        _draw(model, plot)
    points = model.assignments().drop(columns="step")
    if data.ids is None:
        # With no id to name a point by, give its row in the table.
        points = points.assign(id=order_of(data)).rename(columns={"id": "row"})
    write_csv(points, out)

    first, last = len(steps[0].sizes), len(steps[-1].sizes)
    say(f"DKCA followed {len(steps):,} slices in {seconds:.1f} s, from {first} clusters to {last}.")
    if len(changes := model.changes()):
        moved = changes["time"].astype(str).value_counts()
        say(f"{len(changes):,} changes of cluster; the most, {moved.max():,}, in {moved.idxmax()}.")
    _tell(model.events().query("kind not in ('grew', 'shrank')"))
    if save is not None:
        say(f"Saved the model to {save}.")


def _draw(model: Any, path: Path) -> None:
    from matplotlib.pyplot import figure

    from jaxts.cli.output import write_plot
    from jaxts.plot.periods import COLUMNS, MOST_PANELS, ROWS

    if model.history_[0].last_time is None:
        above, below = figure(figsize=(9, 10), layout="constrained").subplots(2)
        axes = [jaxts.plot.paths(model, ax=above), jaxts.plot.flows(model, ax=below)]
        write_plot(axes, path)
        return
    n_curves = min(model.paths()["cluster"].nunique(), MOST_PANELS)
    n_series = min(model.assignments()["id"].nunique(), ROWS * COLUMNS)
    n_columns = -(-n_series // ROWS)
    heights = max(0.85 * n_curves, 4), 1 + 0.135 * n_series / n_columns
    page = figure(figsize=(14, sum(heights)), layout="constrained")
    grid = page.add_gridspec(2, 2, height_ratios=heights)
    curves, flows, bottom = grid[0, 0], grid[0, 1], grid[1, :]
    jaxts.plot.shapes(model, ax=curves.subgridspec(n_curves, 1).subplots())
    jaxts.plot.flows(model, ax=page.add_subplot(flows))
    write_plot(jaxts.plot.timelines(model, ax=bottom.subgridspec(1, n_columns).subplots()), path)


def _tell(events: "pd.DataFrame") -> None:
    for event in events.astype({"time": str})[:MOST_EVENTS].itertuples():
        what = f"{_PHRASES[event.kind]} {event.other}" if event.kind in _PHRASES else event.kind
        say(f"{event.time}: cluster {event.cluster} {what}.")
    if len(events) > MOST_EVENTS:
        say(f"... and {len(events) - MOST_EVENTS:,} more. --events FILE lists them all.")
