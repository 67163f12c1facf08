"""A plot of the table that `jaxts.sweep` returns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxts.plot.style import colour, literal, several_axes, spelled

_SCORES = {
    "silhouette": "silhouette (higher is better)",
    "stability": "stability (finalists)",
    "ari": "ARI against the labels",
    "inertia": "inertia",
    "n_clusters_found": "clusters found",
}
_NOT_SETTINGS = {*_SCORES, "agreement", "seconds"}
MOST_LEGEND_ENTRIES = 12


def sweep(
    table: pd.DataFrame, x: str | None = None, scores: Any = None, *, ax: Any = None
) -> np.ndarray:
    """A panel for each of a sweep's `scores`, against the parameter `x`.

    Each combination of the other parameters gets a line. Seeds are averaged, with a band from
    the least to the most. By default `x` is the parameter with the most values.
    """
    settings = [name for name in table if name not in _NOT_SETTINGS]
    varied = [name for name in settings if name != "random_state" and _count(table[name]) > 1]
    x = x or max(varied or settings, key=lambda name: _count(table[name]), default=None)
    if scores is None:
        scores = [name for name in _SCORES if name in table and table[name].notna().any()]
        if x == "n_clusters" and "n_clusters_found" in scores[1:]:
            scores.remove("n_clusters_found")
    scores = [scores] if isinstance(scores, str) else list(scores)
    if not scores or not {x, *scores} <= set(table):
        raise ValueError(
            f"x and scores must name columns of the sweep: {', '.join(map(str, table))}."
        )

    axes = several_axes(ax, len(scores), 2 if len(scores) == 4 else len(scores), (3.8, 3))
    numeric = table[x].dtype.kind in "iuf" and table[x].notna().all()
    codes, names = pd.factorize(table[x].map(str))
    places = table[x] if numeric else pd.Series(codes, table.index)
    others = [name for name in varied if name != x]
    lines = pd.Series("", table.index, object)
    for name in others:
        lines += table[name].map(lambda value, name=name: f", {name}={spelled(value, 16)}")
    for panel, score in zip(axes, scores, strict=True):
        for number, (line, part) in enumerate(table[score].groupby(lines, sort=False)):
            _draw_line(panel, part.groupby(places), numeric, colour(number), line[2:])
        panel.set_xlabel(str(x), **literal())
        panel.set_title(_SCORES.get(score, score), loc="left", size=10, **literal())
        if not numeric:
            panel.set_xlim(-0.5, len(names) - 0.5)
            panel.set_xticks(range(len(names)), [spelled(name, 14) for name in names], **literal())
        elif table[x].dtype.kind != "f":
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if table[score].dtype.kind in "iu":
            panel.yaxis.set_major_locator(MaxNLocator(integer=True))
    if 1 < lines.nunique() <= MOST_LEGEND_ENTRIES:
        legend = axes[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
        for text in legend.get_texts():
            text.set(**literal())
    return axes


def _count(column: pd.Series) -> int:
    return column.map(str).nunique()


def _draw_line(ax: Axes, groups: Any, joined: bool, hue: Any, label: str) -> None:
    spread = groups.agg(["min", "mean", "max"])
    style = {"color": hue, "markersize": 3.5 if joined else 6, "linestyle": "-" if joined else ""}
    ax.plot(spread.index, spread["mean"], marker="o", label=label, **style)
    band = ax.fill_between if joined else ax.vlines
    band(
        spread.index,
        spread["min"],
        spread["max"],
        color=hue,
        alpha=0.25,
        linewidth=0 if joined else 5,
    )
