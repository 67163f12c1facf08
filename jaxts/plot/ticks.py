"""Time on the horizontal axis: dates, clock times, weekdays, months or numbers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from jaxts.plot.style import literal, spelled
from jaxts.summary.timeline import Timeline

MOST_STEPS = 1000
_LABELS = {"date": "", "%": "position in the series (%)"}
# Distances between ticks that divide each cycle, in its unit.
_STRIDES = {"day": (1, 2, 3, 6, 12), "week": (1, 2), "year": (1, 2, 3, 6)}


def drawn_steps(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """At most 1,000 of the steps, and where they lie on the axis."""
    length = len(timeline.times)
    if length == 1:  # A lone value is drawn as a level line.
        return np.zeros(2, int), positions(timeline.times) + np.array([-0.5, 0.5])
    steps = np.linspace(0, length - 1, min(length, MOST_STEPS)).round().astype(int)
    return steps, positions(timeline.times[steps])


def label_axis(ax: Axes, timeline: Timeline, most: int) -> str:
    """Give `ax` the timeline's limits and about `most` ticks. Returns a name for the axis."""
    x = positions(timeline.times)
    if len(x) > 1:
        ax.set_xlim(x[0], x[-1])
    if timeline.cycle:
        strides = _STRIDES[timeline.cycle]
        stride = next((each for each in strides if np.ptp(x) / each <= most + 2), strides[-1])
        first = 1 if timeline.cycle == "year" else np.ceil(x[0] / stride) * stride
        ticks = np.arange(first, x[-1] + 1e-9, stride)
        width = 5 if timeline.cycle == "day" else 3
        ax.set_xticks(ticks, [timeline.name_in_cycle(tick)[:width] for tick in ticks])
        return "time of day" if timeline.cycle == "day" else ""
    if timeline.names:
        names = [spelled(name, 12) for name in timeline.names]
        shown = slice(None, None, -(-len(x) * (max(map(len, names)) + 2) // (8 * most)))
        ax.set_xticks(x[shown], names[shown], **literal())
        return ""
    time_ticks(ax, timeline.times, most)
    return _LABELS.get(timeline.unit, timeline.unit)


def positions(times: Any) -> np.ndarray:
    times = np.asarray(times)
    if times.dtype.kind == "m":
        return times / np.timedelta64(1, "D")
    return date2num(times) if times.dtype.kind == "M" else times.astype(float)


def time_ticks(ax: Axes, times: Any, most: int) -> None:
    if np.asarray(times).dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=most + 1))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.xaxis.set_major_locator(
            MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
        )
        ax.ticklabel_format(axis="x", useOffset=False)
