"""Plots of DKCA's clusters period by period: their curves, and which series belong to them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from jaxts.plot.style import INK, channel_position, colour, literal, several_axes, spelled
from jaxts.plot.ticks import positions, time_ticks
from jaxts.plot.tracking import history_of
from jaxts.series.dataset import listing

# The clusters with the most members over time get a panel.
MOST_PANELS = 12
# Series in one panel of `timelines`, and panels.
ROWS, COLUMNS = 60, 4


def shapes(model: Any, *, channel: int | str = 0, ax: Any = None) -> np.ndarray:
    """Each cluster's mean curve in each period, on the data's own time axis, and its size.

    The model is a DKCA that was fitted on `jaxts.cut(...)`. There is a panel for each of the 12
    largest clusters. Of windows that overlap, some are drawn faintly.
    """
    history_of(model)
    curves = model.curves()
    names = list(curves)[5:]
    name = names[channel_position(channel, names)]
    totals = curves.groupby("cluster")["size"].sum()
    drawn = totals.nlargest(MOST_PANELS).index.sort_values()
    curves = curves.assign(at=positions(times := curves["at"]))
    axes = several_axes(ax, len(drawn), 1, (9, 1.05))
    for panel, cluster in zip(axes, drawn, strict=True):
        free = -np.inf
        for _, curve in curves[curves["cluster"] == cluster].groupby("step"):
            x, y = curve["at"].to_numpy(), curve[name].to_numpy()
            if bold := x[0] >= free:
                free = x[-1]
                top = panel.get_xaxis_transform()
                size = f"{curve['size'].iloc[0]:,}" * (len(x) * 25 > times.nunique())
                panel.text(x.mean(), 1, size, transform=top, ha="center", va="top", size=8)
            panel.plot(x, y, color=colour(cluster), lw=2 if bold else 1, alpha=1 if bold else 0.3)
        low, high = curves[name].min(), curves[name].max()
        panel.set_ylim(low - (high - low or 1) / 20, high + (high - low or 1) / 4)
        panel.set_xlim(curves["at"].min(), curves["at"].max())
        panel.set_ylabel(f"cluster {cluster}", color=colour(cluster), weight="bold", size=9)
        panel.tick_params(labelbottom=panel is axes[-1], labelsize=8)
        time_ticks(panel, times, 10)
    subject = spelled(name) if len(names) > 1 else "curve"
    scaled = " (standardised)" * (model.scaling_ == "series")
    some = f"; the largest {len(drawn)} of {len(totals)}" * (len(drawn) < len(totals))
    title = f"Mean {subject}{scaled} and size, period by period{some}"
    axes[0].set_title(title, loc="left", size=10, **literal())
    return axes


def timelines(model: Any, ids: Sequence | None = None, *, ax: Any = None) -> np.ndarray:
    """A row for each series or point, coloured by its cluster in each period.

    `ids` picks the rows. By default there are up to 240, first those that changed cluster most
    often. A window's cell lies at its middle.
    """
    steps = [step for step in history_of(model) if step.labels is not None]
    table = model.assignments().pivot(index="id", columns="step", values="cluster")
    if table.empty:
        raise ValueError("history_ has no labels: steps by update keep none. Use partial_fit.")
    if ids is None:
        changes = (table.diff(axis=1).abs() > 0).sum(axis=1)
        rows = table[table.index.isin(changes.nlargest(ROWS * COLUMNS).index)]
    elif (
        unknown := [id for id in ids if id not in table.index] or not 0 < len(ids) <= ROWS * COLUMNS
    ):
        some = f"; the model has no {listing(unknown)}" if isinstance(unknown, list) else ""
        raise ValueError(f"ids must list 1 to {ROWS * COLUMNS} of the model's ids{some}.")
    else:
        rows = table.loc[list(ids)]

    times = pd.Index([step.time for step in steps])
    if windows := steps[0].last_time is not None:
        times += (pd.Index([step.last_time for step in steps]) - times) / 2
    elif times.dtype.kind not in "Mmiuf" or not (times.is_monotonic_increasing and times.is_unique):
        times = pd.Index([step.step for step in steps])
    x = positions(times)
    half = np.diff(x).min() / 2 if len(x) > 1 else 0.5
    edges = np.concatenate([x[:1] - half, (x[1:] + x[:-1]) / 2, x[-1:] + half])

    n_panels = -(-len(rows) // ROWS)
    height = -(-len(rows) // n_panels)
    axes = several_axes(ax, n_panels, n_panels, (max(9 / n_panels, 3.2), 0.5 + 0.135 * height))
    for start, panel in zip(range(0, len(rows), height), axes, strict=False):
        _draw_rows(panel, rows.iloc[start : start + height], edges)
        panel.set_ylim(height, 0)
        time_ticks(panel, times, 12 // n_panels + 1)
        panel.set_xlabel("middle of the window" if windows else "slice", size=8)
    some = f" ({len(rows):,} of {len(table):,})" * (len(rows) < len(table))
    axes[0].set_title(
        f"Cluster of each {'series' if windows else 'point'}{some}", loc="left", size=10
    )
    return axes


def _draw_rows(ax: Axes, rows: pd.DataFrame, edges: np.ndarray) -> None:
    """Bands of colour, each with its cluster's number if there is room."""
    clusters = rows.fillna(-1).to_numpy(int)
    cells = [[colour(each) if each >= 0 else (1, 1, 1) for each in row] for row in clusters]
    ax.pcolormesh(edges, np.arange(len(rows) + 1), np.array(cells, float), alpha=0.7, lw=0)
    ax.hlines(range(len(rows)), edges[0], edges[-1], color="white", linewidth=1)
    for y, row in enumerate(clusters):
        bounds = np.flatnonzero(np.diff(row, prepend=-2, append=-2))
        for left, right, cluster in zip(
            edges[bounds[:-1]], edges[bounds[1:]], row[bounds[:-1]], strict=True
        ):
            if cluster >= 0 and 15 * (right - left) > edges[-1] - edges[0]:
                ax.text(
                    (left + right) / 2, y + 0.55, cluster, ha="center", va="center", size=6, c=INK
                )
    names = [spelled(id, 22) for id in rows.index]
    ax.set_yticks(np.arange(len(rows)) + 0.5, names, size=7, **literal())
    ax.tick_params(axis="y", length=0)
    ax.tick_params(axis="x", labelsize=8, top=True, labeltop=len(rows) > ROWS // 2)
