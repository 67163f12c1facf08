"""`jaxts.cut`: long recordings to windows or days, which can then be clustered."""

from typing import Any

import numpy as np
import pandas as pd

from jaxts.series.canonical import as_floats
from jaxts.series.dataset import Dataset, split_series
from jaxts.series.grids import Span, TooSparseError, Windows, windows_by_count, windows_by_time
from jaxts.series.resampling import bridge_packed
from jaxts.series.tables.reading import from_frame


def cut(
    recording: Any, window: Span, *, step: Span | None = None, min_coverage: float = 0.75
) -> Dataset:
    """Cut one or more long recordings into windows.

    Args:
        recording: an array (time,) or (time, channel), a pandas Series, or a DataFrame or
            `Dataset`, each of whose series is cut on its own.
        window: a number of steps; "hour", "day", "week", "month" or "year" of the calendar; or
            a duration such as "6h", counted from the first midnight.
        step: how far each window starts after the one before; by default they do not overlap.
        min_coverage: the share of a window that must have values. Emptier windows are left out,
            and the gaps in the others are bridged.

    Returns:
        The windows. Each one's id is its start, after the recording's id if there are several.
        Windows of one duration and size have `times` that count from their start.
    """
    if not 0 < min_coverage <= 1:
        raise ValueError(f"min_coverage must be above 0 and at most 1; got {min_coverage!r}.")
    data = _as_dataset(recording)
    parts, refusals, n_left_out = {}, [], 0
    each_series = zip(data.values, data.each_times(), data.each_local_times(), strict=True)
    for row, (values, times, local) in enumerate(each_series):
        values = np.asarray(as_floats(values)).reshape(len(values), -1)
        try:
            if isinstance(window, int | np.integer):
                every = windows_by_count(values, times, window, step)
            else:
                every = windows_by_time(values, local, window, step)
        except TooSparseError as error:
            refusals.append(str(error))
            continue
        parts[row] = _filled(every, min_coverage)
        n_left_out += len(every.sizes) - len(parts[row].sizes)
    if not parts:
        raise ValueError(refusals[0])
    counts = [len(parts[row].sizes) if row in parts else 0 for row in range(len(data))]
    if not any(counts):
        raise ValueError(
            f"No window of {window!r} fits in the recording with {min_coverage:.0%} of its values. "
            "Choose a shorter window, or lower min_coverage."
        )
    values, sizes, starts, spans = map(np.concatenate, zip(*parts.values(), strict=True))
    ids = pd.Index(starts)
    if len(data) > 1:
        ids = pd.Index(np.repeat(data.ids, counts)).astype(str) + "/" + ids.astype(str)
    layout = f"a window of {window!r} each"
    if n_left_out:
        layout += f"; left out {n_left_out:,} with under {min_coverage:.0%} of their values"
    if lost := [str(name) for name in data.ids[np.equal(counts, 0)]]:
        listing = ", ".join(lost[:3]) + ", ..." * (len(lost) > 3)
        layout += f"; no window from {len(lost):,} series ({listing})"
    stacked = split_series(values if data.values[0].ndim == 2 else values[:, 0], sizes)
    since_start = None
    if len(set(spans)) == 1 and isinstance(stacked, np.ndarray):
        since_start = pd.timedelta_range(0, spans[0], stacked.shape[1] + 1)[:-1].to_numpy()
    return Dataset(
        stacked,
        ids.to_numpy(),
        None if data.labels is None else np.repeat(data.labels, counts),
        since_start,
        data.channels,
        layout,
    )


def _as_dataset(recording: Any) -> Dataset:
    if isinstance(recording, pd.Series) and recording.index.dtype.kind in "mM":
        recording = recording.rename("value").rename_axis(None).to_frame()
    if isinstance(recording, Dataset):
        return recording
    if isinstance(recording, pd.DataFrame):
        return from_frame(recording)
    values = np.asarray(recording)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or values.size == 0:
        raise ValueError(
            f"recording must be numbers of shape (time,) or (time, channel); got {values.dtype} "
            f"of shape {values.shape}."
        )
    return Dataset(values[None], np.arange(1))


def _filled(windows: Windows, min_coverage: float) -> Windows:
    """The windows that have enough values, with their gaps bridged.

    A gap at a window's end would otherwise pass for padding, and stretch it.
    """
    values, sizes, starts, _ = windows
    if not (missing := np.isnan(values)).any():
        return windows
    gaps = np.add.reduceat(missing, np.cumsum(sizes) - sizes, dtype=np.intp).max(axis=1)
    kept = 1 - gaps / sizes >= min_coverage
    values = bridge_packed(values.compress(np.repeat(kept, sizes), axis=0), sizes[kept])
    return windows._replace(values=values, sizes=sizes[kept], starts=starts[kept])
