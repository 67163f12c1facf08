"""The first and the last step of `cluster` and `predict`: read the series, report the clusters."""

from pathlib import Path

import numpy as np
import pandas as pd

import jaxts
from jaxts.cli.messages import say
from jaxts.cli.output import write_csv
from jaxts.series.dataset import Dataset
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
    say(f"Read {data.describe()}: {data.layout}.")
    if not options.markers and (marker := _likely_marker(data)) is not None:
        say(f"warning: {marker} lies far below all else. If it marks gaps, add --missing {marker}.")
    if window is not None:
        stride = None if step is None else _span(step)
        data = jaxts.cut(data, _span(window), step=stride, min_coverage=min_coverage)
        say(f"Cut into {data.describe()}: {data.layout}.")
    return data


def _span(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _likely_marker(data: Dataset) -> int | None:
    """A number like -999 that stands for a missing value, judged by the first million values."""
    rows = data.values[: max(10**6 // data.values[0].size, 1)]
    values = np.concatenate([np.ravel(row[: 10**6]) for row in rows], dtype=float)
    lowest = np.min(values, initial=0, where=np.isfinite(values))
    alone = not ((lowest < values) & (values < lowest / 2)).any()
    recurs = np.count_nonzero(values == lowest) > 2
    return int(lowest) if lowest <= -99 and lowest % 1 == 0 and alone and recurs else None


def report(data: Dataset, clusters: np.ndarray, out: Path | None, headline: str) -> None:
    """Write each series' cluster, then sum the clusters up, and score them if there are labels."""
    write_csv(pd.DataFrame({"id": data.ids, "cluster": clusters}), out)
    sizes = np.bincount(clusters)
    listing = ", ".join(map(str, sizes[:MOST_SIZES])) + ", ..." * (len(sizes) > MOST_SIZES)
    say(f"{headline} Cluster sizes: {listing}.")
    if data.labels is not None and (classes := pd.factorize(data.labels)[0]).max() > 0:
        known = classes >= 0
        say(f"Against the file's labels: {scores(classes[known], clusters[known])}.")


def scores(classes: np.ndarray, clusters: np.ndarray) -> str:
    ari = jaxts.metrics.adjusted_rand_score(classes, clusters)
    return f"ARI {ari:.3f}, purity {jaxts.metrics.purity(classes, clusters):.3f}"
