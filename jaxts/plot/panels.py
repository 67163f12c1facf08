"""`plot.clusters`: a panel for each cluster, with its members and what sets it apart."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from jaxts.inspection import cluster_numbers, ignores_level, is_precomputed
from jaxts.plot.style import INK, channel_position, colour, literal, several_axes, spelled
from jaxts.plot.ticks import drawn_steps, label_axis
from jaxts.series.inputs import as_series
from jaxts.settings import check_count
from jaxts.summary.curves import Curves, curves_of, median_and_band, standardised
from jaxts.summary.scores import outliers_of
from jaxts.summary.sentences import sentences
from jaxts.summary.traits import traits_of

# Beyond this many, panels are small, and have neither sentences nor outliers' names.
MOST_ROOMY = 12
# Positive values get a logarithmic axis if the largest is this many times the least.
LEAST_LOG_RANGE = 300
_HALO = [withStroke(linewidth=3, foreground="white")]


class _Lines(NamedTuple):
    """What one cluster's panels show: `(line, step, channel)` values."""

    members: np.ndarray
    band: np.ndarray
    """The median, and the edges."""

    centre: np.ndarray
    outliers: np.ndarray


def clusters(
    model: Any,
    X: Any,
    labels: Any = None,
    *,
    channel: int | str | None = 0,
    standardize: bool | None = None,
    n_lines: int = 20,
    n_outliers: int = 2,
    max_clusters: int = 60,
    describe: bool = True,
    ax: Any = None,
) -> np.ndarray:
    """A panel for each cluster: its median and band, some members, its representative and outliers.

    `X` is the fitted data, or any other with `labels=model.predict(X)`. `channel` is a name or a
    position; None draws them all, in a row for each cluster. `standardize` gives each series mean
    0 and spread 1; by default it does if the model ignores level and amplitude. `describe` adds the
    sentences of `summarize`. Beyond `max_clusters`, only the largest are drawn. `ax` needs one axes
    for each panel.
    """
    curves = curves_of(model, X, labels, standardize)
    names, sizes = curves.channels, np.bincount(curves.labels)
    channels = range(len(names)) if channel is None else [channel_position(channel, names)]
    n_lines = check_count("n_lines", n_lines, least=0)
    n_outliers = check_count("n_outliers", n_outliers, least=0)
    samples = curves.samples(n_largest=check_count("max_clusters", max_clusters))
    odd = outliers_of(model, curves.series, curves.labels, labels is None, n_outliers)
    centres = _centres(model, curves, are_fitted=labels is None)
    drawn = [
        _lines(curves, rows, odd.get(label, rows[:0]), centres[label : label + 1], n_lines)
        for label, rows in samples.items()
    ]

    count, is_grid, roomy = len(samples), len(channels) > 1, len(samples) <= MOST_ROOMY
    n_columns = len(channels) if is_grid else count if count < 4 else int(np.ceil(np.sqrt(count)))
    size = (2, 1.45) if not roomy else (3.6, 2.1 if is_grid else 2.7)
    axes = several_axes(ax, count * len(channels), n_columns, size).reshape(count, -1)
    steps, x = drawn_steps(curves.timeline)
    for row, label, lines in zip(axes, samples, drawn, strict=True):
        number = int(cluster_numbers(model, label))
        ids = [_name(curves.series.ids, each) for each in odd.get(label, ()) if roomy]
        for panel, at in zip(row, channels, strict=True):
            _draw(panel, x, _Lines(*(each[:, steps, at] for each in lines)), colour(number), ids)
            along = label_axis(panel, curves.timeline, 5 if roomy else 3)
            panel.tick_params(labelsize=9 if roomy else 7)
        title = f"Cluster {number}: {sizes[label]:,} series"
        if len(lines.centre) and hasattr(model, "medoid_indices_"):
            title += ", like " if roomy else "\nlike "
            title += _name(model.ids_, model.medoid_indices_[label])
        row[0].set_title(title, loc="left", size=10 if roomy else 8, **literal())
    if describe and roomy:
        _add_sentences(axes[:, 0], curves._replace(standardize=ignores_level(model)), len(channels))

    for column in axes.T:
        _share_scale(column, may_be_log=not curves.standardize and not curves.are_points)
    quantities = [
        spelled(names[at], 40) + " (standardised)" * curves.standardize for at in channels
    ]
    if is_grid:
        for panel, quantity in zip(axes.flat, quantities * count, strict=True):
            panel.set_ylabel(quantity, size=9, **literal())
    if ax is not None:
        axes[0, 0].set_xlabel(along)
        axes[0, 0].set_ylabel(quantities[0], **literal())
    else:
        _label_edges_only(axes.ravel(), n_columns, is_grid)
        caption = _caption(model, drawn, len(np.flatnonzero(sizes)))
        axes[0, 0].figure.supxlabel(f"{along}\n{caption}".strip(), size=9, wrap=True)
        if not is_grid:
            axes[0, 0].figure.supylabel(quantities[0], size=9, **literal())
    return axes if channel is None else axes[:, 0]


def _lines(
    curves: Curves, rows: np.ndarray, outliers: np.ndarray, centre: np.ndarray, n_lines: int
) -> _Lines:
    """There is a band only where some members are not drawn."""
    values = curves.shown(rows)
    return _Lines(
        values[~np.isin(rows, outliers)][:n_lines],
        median_and_band(values)[: 3 if len(rows) > n_lines else 1],
        centre,
        curves.shown(outliers) if len(outliers) else values[:0],
    )


def _caption(model: Any, drawn: list[_Lines], n_clusters: int) -> str:
    centre = "representative" if hasattr(model, "medoid_indices_") else "centre"
    key = {
        "thick: the median": True,
        "band: the middle 80% of the members": any(len(lines.band) > 1 for lines in drawn),
        f"black: the {centre}": any(len(lines.centre) for lines in drawn),
        "dotted: outliers": any(len(lines.outliers) for lines in drawn),
        f"the {len(drawn)} largest of {n_clusters:,} clusters": len(drawn) < n_clusters,
    }
    return "; ".join(part for part, applies in key.items() if applies)


def _centres(model: Any, curves: Curves, are_fitted: bool) -> np.ndarray:
    """The curves that stand for the clusters, or none if they do not fit these axes."""
    shape = curves.alignment.length, len(curves.channels)
    has_medoids = hasattr(model, "medoid_indices_")
    if has_medoids and are_fitted:
        return curves.shown(model.medoid_indices_)
    in_other_units = not has_medoids and ignores_level(model) and not curves.standardize
    if not hasattr(model, "cluster_centers_") or is_precomputed(model) or in_other_units:
        return np.empty((0, *shape))
    values = model.cluster_centers_.reshape(len(model.cluster_centers_), -1, shape[1])
    if curves.alignment.calendar is None:
        values = np.asarray(as_series(values, n_channels=shape[1]).resampled(shape[0]))
    if values.shape[1:] != shape:
        return np.empty((0, *shape))
    return standardised(values.astype(float)) if curves.standardize else values


def _name(ids: np.ndarray | None, row: int) -> str:
    return f"row {row}" if ids is None else spelled(ids[row], 20)


def _draw(ax: Axes, x: np.ndarray, lines: _Lines, hue: Any, outliers: list[str]) -> None:
    median, *edges = lines.band
    if edges:
        ax.fill_between(x, *edges, color=hue, alpha=0.25, lw=0)
    members = [np.column_stack([x, curve]) for curve in lines.members]
    opacity = 0.8 if len(members) < 6 else 0.3
    ax.add_collection(LineCollection(members, colors=[hue], linewidths=0.5, alpha=opacity))
    for centre in lines.centre:
        ax.plot(x, centre, color=INK, linewidth=0.8)
    width = 2.2 if len(x) < 300 else 1
    halo = [withStroke(linewidth=1.6 * width, foreground="white")]
    ax.plot(x, median, color=np.multiply(hue, 0.8), linewidth=width, path_effects=halo, zorder=3)
    ax.plot(x, lines.outliers.T, color=INK, linewidth=0.9, linestyle=":")
    free = np.ones(len(x), bool)
    for name, curve in zip(outliers, lines.outliers, strict=False):
        # A name stands where its line strays farthest, and away from the names before it.
        step = int(np.argmax(np.nan_to_num(np.abs(curve - median), nan=-1) * free))
        free &= np.abs(x - x[step]) > np.ptp(x) / 3
        side, shift = ("left", 4) if step < len(x) / 2 else ("right", -4)
        style: dict[str, Any] = {"ha": side, "va": "center", "size": 7, "path_effects": _HALO}
        style |= {"textcoords": "offset points", "zorder": 4, **literal()}
        ax.annotate(name, (x[step], curve[step]), (shift, 0), **style)


def _add_sentences(axes: np.ndarray, curves: Curves, n_panels: int) -> None:
    """Between each title and its panel. A sentence may run over `n_panels` side by side."""
    traits, tendency = traits_of(curves, len(axes))
    texts = sentences(traits, curves, tendency).values()
    wrapped = [textwrap.wrap(spelled(text, 400), 54 * n_panels) for text in texts]
    height = 10.5 * max(map(len, wrapped))
    for panel, lines in zip(axes, wrapped, strict=True):
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        note = panel.annotate(
            "\n".join(lines), (0, 1), (0, height + 3), va="top", size=8, **place, **literal()
        )
        note.set_in_layout(False)
        panel.set_title(panel.get_title("left"), loc="left", size=10, pad=height + 8, **literal())


def _share_scale(axes: np.ndarray, may_be_log: bool) -> None:
    """Sharing 50 axes would take seconds."""
    low, high = min(each.dataLim.y0 for each in axes), max(each.dataLim.y1 for each in axes)
    is_log = may_be_log and 0 < LEAST_LOG_RANGE * low < high
    margin = (high - low or 1) / 20
    for panel in axes:
        if is_log:
            panel.set_yscale("log")
        panel.set_ylim((low / 1.3, high * 1.3) if is_log else (low - margin, high + margin))


def _label_edges_only(axes: np.ndarray, n_columns: int, is_grid: bool) -> None:
    for at, panel in enumerate(axes):
        is_lowest = at + n_columns >= len(axes)
        panel.tick_params(labelleft=is_grid or at % n_columns == 0, labelbottom=is_lowest)
        panel.xaxis.get_offset_text().set_visible(is_lowest)
