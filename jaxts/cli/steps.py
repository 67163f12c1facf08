"""The first and the last step of `cluster` and `predict`: read the series, report the clusters."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import jaxts
from jaxts.cli.messages import in_flags, say
from jaxts.cli.output import write_csv
from jaxts.series.dataset import Dataset, listing
from jaxts.series.tables.options import ReadOptions

# Clusters whose sizes the summary lists.
MOST_SIZES = 30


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


def report(data: Dataset, clusters: np.ndarray, out: Path | None, headline: str) -> None:
    """Write the clusters of the series that have values, sum them up, and perhaps score them."""
    clustered = data.has_values()
    column = pd.Series(clusters, np.flatnonzero(clustered), "Int64").reindex(range(len(data)))
    write_csv(pd.DataFrame({"id": data.ids, "cluster": column}), out)
    say(f"{headline} Cluster sizes: {listing(np.bincount(clusters), MOST_SIZES)}.")
    if data.labels is not None and (classes := pd.factorize(data.labels[clustered])[0]).max() > 0:
        known = classes >= 0
        say(f"Against the file's labels: {scores(classes[known], clusters[known])}.")


def scores(classes: np.ndarray, clusters: np.ndarray) -> str:
    ari = jaxts.metrics.adjusted_rand_score(classes, clusters)
    return f"ARI {ari:.3f}, purity {jaxts.metrics.purity(classes, clusters):.3f}"
