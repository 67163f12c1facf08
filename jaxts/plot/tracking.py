"""Plots of how DKCA's clusters move and trade points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import StrMethodFormatter
from matplotlib.transforms import ScaledTranslation
from sklearn.utils.validation import check_is_fitted

from jaxts.plot.style import INK, colour, legend_above, literal, one_axes, spelled, tag
from jaxts.tracking.history import NOBODY, Step

# With more slices than this, ribbons would be too narrow to follow.
MOST_RIBBON_SLICES = 40
_BAR = 0.07
_MARKERS = {"split": "<", "merged": ">", "appeared": "o", "vanished": "X"}
# A cluster that ended was last seen in the slice before.
_ENDINGS = ("merged", "vanished")


def paths(
    model: Any, features: Sequence[int | str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """The path of each of DKCA's centres, in the plane of two `features` or along time for one.

    Features go by name or position; the default is the first two.
    """
    steps = history_of(model)
    names = list(
        getattr(model, "feature_names_in_", map("feature {}".format, range(model.n_features_in_)))
    )
    wanted = range(min(2, len(names))) if features is None else np.array(features, object, ndmin=1)
    columns = [names.index(feature) if feature in names else feature for feature in wanted]
    if len(columns) not in (1, 2) or not all(column in range(len(names)) for column in columns):
        raise ValueError(
            f"features must be one or two of {names}, or their positions; got {features!r}."
        )
    ids = np.concatenate([step.cluster_ids for step in steps])
    when = np.repeat(np.arange(len(steps)), [len(step.sizes) for step in steps])
    places = np.concatenate([step.centers[:, columns] for step in steps])
    places = places if len(columns) == 2 else np.column_stack([when, places])

    ax = one_axes(ax, (6.4, 5.4) if len(columns) == 2 else (8, 4))
    tracks = pd.Series(ids).groupby(ids).indices
    crowded = len(tracks) > 15
    for cluster, rows in tracks.items():
        path, hue, lasts = places[rows], colour(cluster), when[rows[-1]] == len(steps) - 1
        ax.plot(*path.T, color=hue, linewidth=1.2, marker="." if len(steps) <= 30 else "", ms=4)
        ax.plot(*path[0], "o", markerfacecolor="white", markeredgecolor=hue, markersize=5)
        ax.plot(
            *path[-1], "o" if lasts else "X", color=hue, markersize=11 if crowded else 15, alpha=0.6
        )
        tag(ax, path[-1, 0], path[-1, 1], cluster, crowded)
    if len(columns) == 2:
        ax.set_xlabel(spelled(names[columns[0]], 60), **literal())
    else:
        _time_axis(ax, steps)
    ax.set_ylabel(spelled(names[columns[-1]], 60), **literal())
    ended = "; a cross: it ended there" * (len(tracks) > len(steps[-1].sizes))
    ax.set_title(
        f"Centres over {len(steps):,} slices, from ring to number{ended}", loc="left", size=10
    )
    return ax


def flows(model: Any, *, ax: Axes | None = None) -> Axes:
    """The sizes of DKCA's clusters over time, the points that move between them, and the events.

    Up to 40 slices, a ribbon joins two bars for the points that they share; the rest of a bar was
    added or removed. Longer histories show the sizes alone.
    """
    steps = history_of(model)
    order = _stacking_order(steps)
    sizes = np.zeros((len(steps), len(order)))
    for at, step in enumerate(steps):
        sizes[at, [order[cluster] for cluster in step.cluster_ids]] = step.sizes
    bottoms = np.cumsum(sizes, axis=1) - sizes
    colours = [colour(cluster) for cluster in order]

    ax = one_axes(ax, (9, 4.5 if len(order) <= 20 else 7))
    if len(steps) <= MOST_RIBBON_SLICES:
        when, places = np.nonzero(sizes)
        style: dict[str, Any] = {
            "color": [colours[at] for at in places],
            "edgecolor": "white",
            "linewidth": 0.4,
        }
        ax.bar(when, sizes[when, places], 2 * _BAR, bottoms[when, places], zorder=2, **style)
        _draw_ribbons(ax, steps, order, bottoms)
        subject = "in each cluster, and their flow"
    else:
        ax.stackplot(range(len(steps)), sizes.T, colors=colours, alpha=0.7, lw=0.3, ec="white")
        subject = "in each cluster"
    unit = "points" if steps[0].last_time is None else "series"
    middles, top = bottoms + sizes / 2, sizes.sum(axis=1).max()
    # A number goes on the cluster's own bar, where that is tall.
    room = np.minimum(sizes, top / 15) + np.hanning(len(steps) + 2)[1:-1, None] * top / 1000
    for cluster, place in order.items():
        if sizes[at := int((room[:, place] * (sizes[:, place] > 0)).argmax()), place] > top / 70:
            tag(ax, at, middles[at, place], cluster, crowded=len(order) > 15)
    _mark_events(ax, steps, order, middles)
    _time_axis(ax, steps)
    ax.margins(x=0.01)
    ax.set(ylabel=unit, ylim=(0, 1.02 * top))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.set_title(f"{unit.capitalize()} {subject}", loc="left", size=10)
    return ax


def history_of(model: Any) -> list[Step]:
    """The steps of a fitted DKCA."""
    check_is_fitted(model)
    if not hasattr(model, "history_"):
        raise TypeError(f"{type(model).__name__} follows no clusters over time. Pass a DKCA.")
    return model.history_


def _stacking_order(steps: list[Step]) -> dict[int, int]:
    """Each cluster's place from the bottom. One that split off lies beside its origin."""
    order = steps[0].cluster_ids.tolist()
    for step in steps[1:]:
        origins = {event.cluster: event.other for event in step.events if event.kind == "split"}
        for cluster in np.setdiff1d(step.cluster_ids, order).tolist():
            origin = origins.get(cluster)
            order.insert(order.index(origin) + 1 if origin in order else len(order), cluster)
    return {cluster: place for place, cluster in enumerate(order)}


def _draw_ribbons(ax: Axes, steps: list[Step], order: dict[int, int], bottoms: np.ndarray) -> None:
    along = np.linspace(0, 1, 16)
    eased = along**2 * (3 - 2 * along)
    shapes, colours = [], []
    for at, step in enumerate(steps[1:]):
        left, right = bottoms[at].copy(), bottoms[at + 1].copy()
        moves = [move for move in zip(*step.flows, strict=True) if NOBODY not in move[:2]]
        for source, target, points in sorted(moves, key=lambda it: (order[it[0]], order[it[1]])):
            start, end = left[order[source]], right[order[target]]
            left[order[source]] += points
            right[order[target]] += points
            edge = np.column_stack(
                [at + _BAR + along * (1 - 2 * _BAR), start + (end - start) * eased]
            )
            shapes.append(np.vstack([edge, edge[::-1] + np.array([[0, points]])]))
            colours.append((*colour(source), 0.25 if source == target else 0.75))
    ax.add_collection(PolyCollection(shapes, facecolors=colours, linewidths=0))


def _mark_events(ax: Axes, steps: list[Step], order: dict[int, int], middles: np.ndarray) -> None:
    for kind, marker in _MARKERS.items():
        back = kind in _ENDINGS
        spots = [
            (at - back, middles[at - back, order[event.cluster]])
            for at, step in enumerate(steps[1:], start=1)
            for event in step.events
            if event.kind == kind
        ]
        if spots:
            style: dict[str, Any] = {
                "color": INK,
                "edgecolors": "white",
                "linewidths": 0.6,
                "zorder": 4,
            }
            x, y = np.transpose(spots)
            marks = ax.scatter(x, y, 55, marker=marker, label=kind, clip_on=False, **style)
            # Beside the bar, on the side where it happened, since a number may be on it.
            shift = ScaledTranslation(0.15 if back else -0.15, 0, ax.figure.dpi_scale_trans)
            marks.set_offset_transform(ax.transData + shift)
    if ax.get_legend_handles_labels()[0]:
        legend_above(ax, handletextpad=0, columnspacing=0.8)


def _time_axis(ax: Axes, steps: list[Step]) -> None:
    """Slices lie evenly along the axis, and are labelled with their times."""
    times = pd.Index([step.time for step in steps])
    names = times.astype(str)
    if isinstance(times, pd.DatetimeIndex) and times.is_normalized and (times.day == 1).all():
        names = times.strftime("%Y" if (times.month == 1).all() else "%Y-%m")
    room = max(70 // (min(max(map(len, names)), 19) + 3), 2)
    ticks = np.arange(0, len(steps), -(-len(steps) // room))
    ax.set_xticks(ticks, [spelled(name, 20) for name in names[ticks]], size=9, **literal())
    ax.set_xlabel("slice" if steps[0].last_time is None else "start of the window")
