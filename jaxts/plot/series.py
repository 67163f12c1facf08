"""A plot of one series and its feature points."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from jaxts import shapes
from jaxts.cluster.sequential import MAX_ERROR
from jaxts.plot.style import colour, legend_above, one_axes
from jaxts.series.inputs import as_series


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
