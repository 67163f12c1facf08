"""The top of a hierarchy, with the curves that each branch holds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from jaxts.estimators.hierarchical import Hierarchical
from jaxts.plot.style import INK, channel_position, colour, literal, several_axes, spelled
from jaxts.plot.ticks import drawn_steps, label_axis
from jaxts.settings import check_count
from jaxts.summary.curves import curves_of

MOST_BRANCHES = 200


def dendrogram(
    model: Any,
    X: Any,
    *,
    n_branches: int | None = None,
    channel: int | str = 0,
    standardize: bool | None = None,
    n_lines: int = 10,
    ax: Any = None,
) -> np.ndarray:
    """A `Hierarchical`'s tree down to `n_branches`, and beside each branch some of its series.

    `X` is the fitted data; after a fit on precomputed distances, the series behind them. By
    default there are twice as many branches as clusters, from 12 to 40. `ax` needs two axes.
    """
    if not isinstance(model, Hierarchical):
        raise TypeError(f"A {type(model).__name__} has no tree. Fit jaxts.Hierarchical.")
    members = curves_of(model, X, standardize=standardize)
    labels, channel = members.labels, channel_position(channel, members.channels)
    n_lines = check_count("n_lines", n_lines)
    if n_branches is None:
        n_branches = min(max(2 * model.n_clusters_, 12), 40)
    n_branches = min(
        check_count("n_branches", n_branches), MOST_BRANCHES, len(model.sample_indices_)
    )
    axes = several_axes(ax, 2, 2, (4, 0.8 + 0.42 * n_branches))

    branches = model.cut(n_branches)
    nodes = _draw_tree(axes[0], model, n_branches)
    (steps, x), rng = drawn_steps(members.timeline), np.random.default_rng(0)
    groups = [np.flatnonzero(branches == branches[row]) for row in nodes]
    curves = [members.shown(rng.permutation(rows)[:n_lines])[:, steps, channel] for rows in groups]
    # One scale for all branches, on which each fills at most its own row.
    low, high = np.nanmin(drawn := np.concatenate(curves)), np.nanmax(drawn)
    for place, (rows, values) in enumerate(zip(groups, curves, strict=True)):
        heights = place + 0.95 * ((values - low) / (high - low or 1) - 0.5)
        lines = [np.column_stack([x, curve]) for curve in heights]
        opacity = 0.9 if len(lines) < 3 else 0.45
        axes[1].add_collection(
            LineCollection(lines, colors=[_colour(labels[rows])], linewidths=0.7, alpha=opacity)
        )
    names = [_name(model, rows, labels) for rows in groups]
    axes[1].set_yticks(range(n_branches), names, size=8, **literal())
    axes[1].tick_params(left=False, labelleft=False, labelright=True)
    axes[1].set_xlabel(label_axis(axes[1], members.timeline, 6))
    for panel in axes:
        panel.set_ylim(-0.6, n_branches - 0.4)
        panel.spines["left"].set_visible(False)
    return axes


def _draw_tree(ax: Axes, model: Hierarchical, n_branches: int) -> list[int]:
    """Draw the last merges. Returns a series of each branch, from the bottom of the plot up."""
    tree, n_leaves = model.linkage_, len(model.sample_indices_)
    first_merge = n_leaves - n_branches
    # A leaf below each node. SciPy's own walks recurse, and a chain of merges is too deep for that.
    leaves = list(range(n_leaves))
    for left in tree[:, 0].astype(int):
        leaves.append(leaves[left])
    tips, waiting = [], [len(leaves) - 1]
    while waiting:
        node = waiting.pop()
        if node < n_leaves + first_merge:
            tips.append(node)
        else:
            waiting += tree[node - n_leaves, :2].astype(int).tolist()

    rows = model.sample_indices_[leaves]
    points = {node: (0.0, float(place)) for place, node in enumerate(tips)}
    for merge in range(first_merge, n_leaves - 1):
        (x0, y0), (x1, y1) = (points[int(child)] for child in tree[merge, :2])
        height, within = tree[merge, 2], merge < n_leaves - model.n_clusters_
        hue = colour(model.labels_[rows[n_leaves + merge]]) if within else INK
        ax.plot([x0, height, height, x1], [y0, y0, y1, y1], color=hue, linewidth=1.1)
        points[n_leaves + merge] = height, (y0 + y1) / 2
    ax.set_xlim(1.03 * tree[:, 2].max(initial=0) or 1, 0)
    ax.set(xlabel="height of the merge", yticks=[])
    ax.set_title(f"{n_branches} branches of {n_leaves:,} leaves", loc="left", size=10)
    return rows[tips].tolist()


def _colour(labels: np.ndarray) -> Any:
    return colour(labels[0]) if (labels == labels[0]).all() else INK


def _name(model: Hierarchical, rows: np.ndarray, labels: np.ndarray) -> str:
    clusters = np.unique(labels[rows])
    where = f"cluster {clusters[0]}" if len(clusters) == 1 else f"{len(clusters)} clusters"
    if len(rows) > 1:
        return f"{len(rows):,} series, {where}"
    return f"{f'row {rows[0]}' if model.ids_ is None else spelled(model.ids_[rows[0]])}, {where}"
