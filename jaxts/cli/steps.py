"""The first and the last step of `cluster` and `predict`: read the series, report the clusters."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import jaxts
from jaxts.cli.messages import in_flags, say
from jaxts.cli.output import write_csv, write_plot
from jaxts.inspection import is_precomputed, members
from jaxts.series.dataset import Dataset, listing
from jaxts.series.tables.options import ReadOptions
from jaxts.summary.curves import curves_of
from jaxts.summary.scores import scores_of
from jaxts.summary.sentences import sentences
from jaxts.summary.tendency import Tendency
from jaxts.summary.traits import traits_of

# Clusters whose sizes the summary lists, and those that it describes.
MOST_SIZES, MOST_SENTENCES = 30, 12
# Channels that a plot shows side by side.
MOST_CHANNELS = 6


def read_series(
    files: list[Path],
    options: ReadOptions,
    window: str | None,
    step: str | None,
    min_coverage: float,
) -> Dataset:
    """Read the files, cut them if asked to, and say what came of it."""
    if step is not None and window is None:
        raise ValueError("--step is the step between windows. Add --window.")
    data = jaxts.read(files, **vars(options))
    if data.labels_guessed:
        data = replace(data, labels=None)
    say(f"Read {data.describe()}: {in_flags(data.layout)}.")
    if window is not None:
        stride = None if step is None else _span(step)
        data = jaxts.cut(data, _span(window), step=stride, min_coverage=min_coverage)
        say(f"Cut into {data.describe()}: {data.layout}.")
    return data


def _span(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def with_values(data: Dataset, least: int = 1) -> Dataset:
    """The series that can be clustered. The others are named."""
    empty = data.ids[~data.has_values()]
    if len(empty) == len(data):
        raise ValueError("No series has values in every channel. Choose some with value=COLUMN.")
    if len(empty):
        where = " in some channel" * (len(data.channels) > 1)
        say(f"Passed over {len(empty):,} series without values{where}: {listing(empty, 20)}.")
    if len(data) - len(empty) < least:
        remedy = (
            "Choose a shorter --window."
            if data.starts is not None
            else "To compare its parts, add --window day, week or year, or a number of steps."
        )
        raise ValueError(f"There is just one series, and nothing to compare it with. {remedy}")
    return data.dropna()


def warn_of_channels(data: Dataset, options: ReadOptions) -> None:
    """A table's other columns, such as prices beside sales, are seldom meant to count."""
    if len(data.channels) > 1 and options.value is None:
        say(
            f"warning: The clusters depend on all of {listing(data.channels, 12)} alike. For one "
            f"of them, add --value {shlex.quote(data.channels[0])} or another name."
        )


def scores_for_csv(model: Any, data: Dataset, labels: np.ndarray, are_fitted: bool) -> dict:
    """The columns that --scores adds."""
    found = scores_of(model, *members(model, data, labels), are_fitted)
    return {name: column.astype(float).round(4) for name, column in found._asdict().items()}


def draw(model: Any, data: Dataset, labels: np.ndarray | None, path: Path) -> None:
    """Plot the clusters, in all their channels if those are few."""
    is_grid = 1 < len(data.channels) <= MOST_CHANNELS
    settings: dict[str, Any] = {"channel": None, "max_clusters": MOST_SENTENCES} if is_grid else {}
    write_plot(jaxts.plot.clusters(model, data, labels, **settings), path)


def explain(model: Any, data: Dataset) -> None:
    """Say what sets the largest clusters apart, and if there are no clear groups."""
    if is_precomputed(model):
        return
    traits, tendency = traits_of(curves := curves_of(model, data, model.labels_), MOST_SENTENCES)
    if tendency is not Tendency.STRUCTURE:
        say(f"There are no clear groups: {tendency.value}.")
    if tendency is not Tendency.NOISE:
        for label, text in sentences(traits, curves).items():
            say(f"  {label}: {text}")
        if more := np.count_nonzero(np.bincount(model.labels_)) - len(traits):
            say(f"  ... and {more:,} smaller. --summary FILE describes them all.")


def report(
    data: Dataset, clusters: np.ndarray, out: Path | None, headline: str, columns: dict
) -> None:
    """Write the clusters of the series that have values, sum them up, and perhaps score them."""
    clustered = data.has_values()
    table = pd.DataFrame({"cluster": clusters, **columns}, np.flatnonzero(clustered))
    table = table.astype({"cluster": "Int64"}).reindex(range(len(data)))
    write_csv(pd.DataFrame({"id": data.ids, **table}), out)
    numbers, sizes = np.unique(clusters, return_counts=True)
    # Sizes go without their clusters' numbers only if those count from 0.
    named = [f"{size} in cluster {number}" for number, size in zip(numbers, sizes, strict=True)]
    listed = listing(sizes if numbers[-1] < len(numbers) else named, MOST_SIZES)
    say(f"{headline} Cluster sizes: {listed}.")
    if data.labels is not None and (classes := pd.factorize(data.labels[clustered])[0]).max() > 0:
        known = classes >= 0
        say(f"Against the file's labels: {scores(classes[known], clusters[known])}.")


def scores(classes: np.ndarray, clusters: np.ndarray) -> str:
    ari = jaxts.metrics.adjusted_rand_score(classes, clusters)
    return f"ARI {ari:.3f}, purity {jaxts.metrics.purity(classes, clusters):.3f}"
