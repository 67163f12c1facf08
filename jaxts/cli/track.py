"""`jaxts track`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import jaxts
from jaxts.cli.messages import say
from jaxts.cli.methods import AsPublished
from jaxts.cli.options import Out, Plot, Save, Seed, reads_files
from jaxts.series.tables.options import ReadOptions

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from jaxts.series.tables.observations import Observations

# Events that the summary spells out.
MOST_EVENTS = 20
# Features whose spreads differ by more than this factor are taken to be in different units.
MOST_SPREAD_RATIO = 10

_PHRASES = {"split": "split from", "merged": "merged into"}


@reads_files
def track(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with a row for each point at each time.")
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
        Option(help="Give all features one spread. By default, if theirs differ over tenfold."),
    ] = None,
    as_published: AsPublished = False,
    seed: Seed = 0,
    out: Out = None,
    events: Annotated[Path | None, Option(help="Write the events to this CSV file.")] = None,
    flows: Annotated[Path | None, Option(help="Write the flow counts to this CSV file.")] = None,
    paths: Annotated[Path | None, Option(help="Write the centres' paths to this CSV file.")] = None,
    save: Save = None,
    plot: Plot = None,
    *,
    options: ReadOptions,
) -> None:
    """Follow clusters of points through time, and print a CSV with the columns time,id,cluster."""
    from jaxts.cli.output import check_outputs, write_csv, write_plot
    from jaxts.io.files import read_observations
    from jaxts.series.slices import order_of

    check_outputs([file], out=out, events=events, flows=flows, paths=paths, save=save, plot=plot)
    if as_published and k is None:
        raise ValueError("--as-published needs the number of clusters. Add -k N.")
    model = jaxts.DKCA.as_published(k) if as_published and k else jaxts.DKCA(k or "auto")
    rows = read_observations(file, options)
    say(f"Read {len(rows.values):,} rows: {rows.layout}.")
    units = _units(rows, False if standardize is None and as_published else standardize)
    if units is not None:
        if save is not None:
            raise ValueError(
                "A saved model cannot keep that scaling. Leave out --save, or scale the columns "
                "in the file, or add --no-standardize."
            )
        rows = rows._replace(values=rows.values / units)

    start = time.perf_counter()
    steps = model.set_params(max_clusters=max_clusters, random_state=seed).fit(rows).history_
    seconds = time.perf_counter() - start
    if units is not None:  # Paths are written and drawn in the file's own units.
        model.history_ = [step._replace(centers=step.centers * units) for step in steps]
    if save is not None:
        jaxts.save(model, save)
    for path, table in ((events, model.events), (flows, model.flows), (paths, model.paths)):
        if path is not None:
            write_csv(table(), path)
    if plot is not None:
        from matplotlib.pyplot import subplots

        above, below = subplots(2, figsize=(9, 10), layout="constrained")[1]
        write_plot([jaxts.plot.paths(model, ax=above), jaxts.plot.flows(model, ax=below)], plot)
    points = model.assignments().drop(columns="step")
    if rows.ids is None:
        # With no id to name a point by, give its row in the table.
        points = points.assign(id=order_of(rows)).rename(columns={"id": "row"})
    write_csv(points, out)

    first, last = len(steps[0].sizes), len(steps[-1].sizes)
    say(f"DKCA followed {len(steps):,} slices in {seconds:.1f} s, from {first} clusters to {last}.")
    _tell(model.events().query("kind not in ('grew', 'shrank')"))
    if save is not None:
        say(f"Saved the model to {save}.")


def _units(rows: "Observations", standardize: bool | None) -> "np.ndarray | None":
    """What to divide each feature by, if anything. It is one number for all the slices."""
    spreads = rows.values.std(axis=0, dtype=float)
    varies = rows.values.min(axis=0) < rows.values.max(axis=0)
    if standardize is False or not varies.any():
        return None
    ratio = spreads[varies].max() / spreads[varies].min()
    if standardize is None and ratio <= MOST_SPREAD_RATIO:
        return None
    say(
        f"Standardised the features, whose spreads differ by a factor of {ratio:,.0f}. "
        "--no-standardize keeps them as they are."
    )
    spreads[~varies] = 1
    return spreads


def _tell(events: "pd.DataFrame") -> None:
    for event in events.astype({"time": str})[:MOST_EVENTS].itertuples():
        what = f"{_PHRASES[event.kind]} {event.other}" if event.kind in _PHRASES else event.kind
        say(f"{event.time}: cluster {event.cluster} {what}.")
    if len(events) > MOST_EVENTS:
        say(f"... and {len(events) - MOST_EVENTS:,} more. --events FILE lists them all.")
