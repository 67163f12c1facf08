"""A plot of how two series meet under an elastic distance."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from jaxts.distances.batch import batch_of
from jaxts.elastic import warping_path
from jaxts.inspection import channels_of
from jaxts.plot.style import channel_position, colour, legend_above, one_axes
from jaxts.series.inputs import as_series

MOST_LINKS = 200


def alignment(
    x: Any,
    y: Any,
    metric: str = "dtw",
    window: float | None = None,
    *,
    c: float | None = None,
    channel: int | str = 0,
    channel_axis: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Two series, one above the other, with a line between the steps that `warping_path` pairs."""
    path, distance = warping_path(x, y, metric, window, c=c, channel_axis=channel_axis)
    pair = [as_series([values], channel_axis=channel_axis) for values in (x, y)]
    channel = channel_position(channel, channels_of(pair[0]))
    upper, lower = (batch_of(one, np.dtype(float)).restored()[0, :, channel] for one in pair)
    lower += upper.min() - lower.max() - (max(np.ptp(upper), np.ptp(lower)) or 1) / 3
    i, j = path[:: -(-len(path) // MOST_LINKS)].T
    links = np.stack([np.column_stack([i, upper[i]]), np.column_stack([j, lower[j]])], axis=1)

    ax = one_axes(ax, (8, 3.6))
    ax.add_collection(LineCollection(list(links), colors="0.7", linewidths=0.5))
    ax.plot(upper, color=colour(0), label="x")
    ax.plot(lower, color=colour(1), label="y, moved down")
    ax.set(xlabel="step", yticks=[])
    ax.spines["left"].set_visible(False)
    ax.set_title(f"{metric.upper()} distance {distance:.4g}", loc="left", size=10)
    legend_above(ax)
    return ax
