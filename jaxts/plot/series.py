"""Plots of the series themselves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.utils.validation import check_is_fitted

from jaxts import shapes
from jaxts.cluster.sequential import MAX_ERROR
from jaxts.estimators.centroids import CentroidClusterer
from jaxts.inspection import members
from jaxts.plot.style import (
    INK,
    check_channel,
    cluster_numbers,
    colour,
    legend_above,
    literal,
    one_axes,
    several_axes,
    spelled,
)
from jaxts.series.canonical import Series
from jaxts.series.dataset import Dataset
from jaxts.series.inputs import as_series
from jaxts.settings import check_count

# A panel's band is taken over so many members, and its lines have at most so many steps.
BAND_MEMBERS, MOST_STEPS = 1000, 1000
_TIME_UNITS = {
    "days": np.timedelta64(1, "D"),
    "hours": np.timedelta64(1, "h"),
    "minutes": np.timedelta64(1, "m"),
}


def clusters(
    model: Any,
    X: Any,
    labels: Any = None,
    *,
    channel: int = 0,
    standardize: bool | None = None,
    n_lines: int = 20,
    max_clusters: int = 60,
    ax: Any = None,
) -> np.ndarray:
    """A panel for each cluster: some members, a band for the rest, and its representative.

    `X` is the fitted data, or any other with `labels=model.predict(X)`. `standardize` gives each
    series mean 0 and spread 1; by default it does if the model ignores level and amplitude.
    Beyond `max_clusters`, only the largest are drawn. `ax` needs one axes for each panel.
    """
    series, labels = drawn_members(model, X, labels)
    check_channel(channel, series)
    n_lines = check_count("n_lines", n_lines, least=0)
    standardize = ignores_level(model) if standardize is None else standardize
    last, along = _extent(X, series)
    steps = np.linspace(0, last, min(int(series.lengths.max()), MOST_STEPS))

    def curves(rows: Series) -> np.ndarray:
        return curves_of(rows, len(steps), channel, standardize)

    sizes = np.bincount(labels)
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    drawn = np.sort(largest[: check_count("max_clusters", max_clusters)])
    n_columns = len(drawn) if len(drawn) < 4 else int(np.ceil(np.sqrt(len(drawn))))
    axes = several_axes(ax, len(drawn), n_columns, (3.2, 2.2) if len(drawn) <= 12 else (2, 1.45))
    centres, names = _centres(model, series, standardize)
    rng, font = np.random.default_rng(0), 10 if len(drawn) <= 12 else 8
    for panel, cluster in zip(axes, drawn.tolist(), strict=True):
        rows = rng.permutation(np.flatnonzero(labels == cluster))[:BAND_MEMBERS]
        number = int(cluster_numbers(model, cluster))
        _draw_members(panel, steps, curves(series.take(rows)), n_lines, colour(number))
        title = f"Cluster {number}: {sizes[cluster]:,} series"
        if centres is not None and cluster < len(centres):
            panel.plot(steps, curves(centres.take([cluster]))[0], color=INK, linewidth=1.2)
            title += f"\nblack: {names[cluster]}" if names else ""
        panel.set_title(title, loc="left", size=font, **literal())
        panel.tick_params(labelsize=font - 1)

    quantity = "standardised value" if standardize else "value"
    quantity += f" of channel {channel}" if series.n_channels > 1 else ""
    _align(axes, n_columns if ax is None else None)
    if ax is not None:
        axes[0].set(xlabel=along, ylabel=quantity)
        return axes
    key = {
        f"black: the {'representative' if names else 'centre'}": centres is not None,
        "band: the middle 80% of the members": sizes.max() > n_lines,
        f"the {len(drawn)} largest of {len(largest):,} clusters": len(drawn) < len(largest),
    }
    caption = "; ".join(part for part, applies in key.items() if applies)
    axes[0].figure.supxlabel(f"{along}\n{caption}", size=9, wrap=True)
    axes[0].figure.supylabel(quantity, size=9)
    return axes


def drawn_members(model: Any, X: Any, labels: Any = None) -> tuple[Series, np.ndarray]:
    """As `members`, but a model that was fitted on distances takes the series behind them."""
    if getattr(model, "metric", None) != "precomputed":
        return members(model, X, labels)
    check_is_fitted(model)
    series = as_series(X, channel_axis=model.channel_axis)
    labels = np.asarray(model.labels_ if labels is None else labels)
    if labels.shape != (len(series),):
        raise ValueError(
            f"X has {len(series)} rows, but there are {labels.size} labels. Pass the series "
            "whose distances the model was fitted on."
        )
    return series, labels


def curves_of(series: Series, n_steps: int, channel: int, standardize: bool) -> np.ndarray:
    """(series, step): one channel, stretched to one width."""
    values = np.asarray(series.resampled(n_steps)[:, :, channel], np.float64)
    if not standardize:
        return values
    spread = values.std(axis=1, keepdims=True)
    return (values - values.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)


def _extent(X: Any, series: Series) -> tuple[float, str]:
    """Where the series end on the horizontal axis, and what it measures."""
    length = int(series.lengths.max())
    if series.lengths.min() < length:
        return 100, "position in the series (%)"
    if isinstance(X, Dataset) and isinstance(X.times, np.ndarray) and X.times.dtype.kind == "m":
        span = X.times[length - 1] - X.times[0]
        for name, unit in _TIME_UNITS.items():
            if span >= 3 * unit:
                return float(span / unit), f"{name} from the start"
    return length - 1, "step"


def _align(axes: np.ndarray, n_columns: int | None) -> None:
    """One scale for all panels, labelled on a grid's edges. Sharing 50 axes would take seconds."""
    limits = [panel.get_ylim() for panel in axes]
    for at, panel in enumerate(axes):
        panel.set_ylim(np.min(limits), np.max(limits))
        if n_columns:
            panel.tick_params(
                labelleft=at % n_columns == 0, labelbottom=at + n_columns >= len(axes)
            )


def ignores_level(model: Any) -> bool:
    """Whether the model standardises each series, or its centres."""
    if isinstance(model, CentroidClusterer) or getattr(model, "representation", "") == "values":
        return False
    if getattr(model, "metric", None) in ("sbd", "precomputed"):
        return model.metric == "sbd"
    scaling = getattr(model, "scaling", "dataset")
    aligned = getattr(model, "similarity", "") == "aligned"
    return aligned or scaling == "series" or (scaling == "auto" and model.n_channels_ == 1)


def _centres(
    model: Any, series: Series, standardize: bool
) -> tuple[Series | None, list[str] | None]:
    """The curves that stand for the clusters, and their names if they are real members."""
    if not hasattr(model, "cluster_centers_"):
        return None, None
    values = model.cluster_centers_
    if not hasattr(model, "medoid_indices_"):
        if ignores_level(model) and not standardize:  # The centres are not in the members' units.
            return None, None
        values = values.reshape(len(values), -1, series.n_channels)
        return as_series(values, n_channels=series.n_channels), None
    rows = model.medoid_indices_
    names = [f"row {row}" if model.ids_ is None else spelled(model.ids_[row], 24) for row in rows]
    return as_series(values, n_channels=series.n_channels), names


def _draw_members(ax: Axes, steps: np.ndarray, curves: np.ndarray, n_lines: int, hue: Any) -> None:
    if len(curves) > n_lines:
        ax.fill_between(
            steps, *np.percentile(curves, [10, 90], axis=0), color=hue, alpha=0.25, lw=0
        )
    lines = [np.column_stack([steps, curve]) for curve in curves[:n_lines]]
    opacity = 0.8 if len(lines) < 6 else 0.35
    ax.add_collection(LineCollection(lines, colors=[hue], linewidths=0.6, alpha=opacity))
    ax.margins(x=0)
    ax.autoscale_view()


def feature_points(x: Any, max_error: float = MAX_ERROR, *, ax: Axes | None = None) -> Axes:
    """One series, and the lines between its feature points. `max_error` is in the series' units."""
    if np.ndim(x) != 1:
        raise ValueError(f"x must be one series, such as X[0]; got shape {np.shape(x)}.")
    length = int(as_series([x], name="x").lengths[0])
    series = as_series([np.asarray(x)[:length]], name="x")
    values = np.asarray(series.resampled(length))
    kept = np.flatnonzero(shapes.feature_points(values[:, :, 0], max_error)[0])
    ax = one_axes(ax, (8, 3))
    ax.plot(series.as_given()[0], color="0.65", linewidth=1, label="series")
    marker = "o" if len(kept) <= 300 else ""
    style: dict[str, Any] = {
        "color": colour(0),
        "linewidth": 1.3 if marker else 0.6,
        "markersize": 3.5,
    }
    ax.plot(kept, values[0, kept, 0], marker=marker, label="feature points", **style)
    ax.set_title(
        f"{len(kept):,} of {length:,} points at max_error={max_error:g}", loc="left", size=10
    )
    ax.set(xlabel="step", ylabel="value")
    legend_above(ax)
    return ax
