"""`jaxts.cut`: long recordings to windows or days, which can then be clustered."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxts.series import grids
from jaxts.series.canonical import as_floats
from jaxts.series.dataset import Dataset, listing, split_series
from jaxts.series.grids import Grid, Span, TooSparseError
from jaxts.series.inputs import as_dataset
from jaxts.series.markers import with_gaps
from jaxts.series.resampling import bridge_packed
from jaxts.series.tables.times import are_years, on_calendar

# The windows may hold this many values, or this many times the recording's if that is more.
MOST_VALUES, MOST_GROWTH = 2**25, 64
# What a window's id and start count for against that limit.
VALUES_PER_ID = 16
BLOCK_VALUES = 2**21


def cut(
    recording: Any,
    window: Span | timedelta,
    *,
    step: Span | timedelta | None = None,
    min_coverage: float = 0.75,
) -> Dataset:
    """Cut one or more long recordings into windows.

    Args:
        recording: an array (time,) or (time, channel), a pandas Series, or a table or
            `Dataset`, each of whose series is cut on its own.
        window: a number of steps; "hour", "day", "week", "month", "quarter" or "year" of the
            calendar, or several, as in "5 years"; or a duration such as "6h", counted from the
            first midnight.
        step: how far each window starts after the one before; by default they do not overlap.
        min_coverage: the share of a window that must have values. Emptier windows are left out,
            and the gaps in the others are bridged.

    Returns:
        The windows, with their `series_ids` and `starts`. Each one's id is its start, after the
        recording's id if there are several. Windows of time that are all of one size have `times`
        that count from their start.
    """
    if not 0 < min_coverage <= 1:
        raise ValueError(f"min_coverage must be above 0 and at most 1; got {min_coverage!r}.")
    data = _as_dataset(recording)
    window, step = _plain(window), None if step is None else _plain(step)
    cutter = _Cutter(window, step, min_coverage)
    if not (parts := list(cutter.cut(data))):
        raise ValueError(
            cutter.refusal
            or f"No window of {window!r} fits in the recording with {min_coverage:.0%} of its "
            "values. Choose a shorter window, or lower min_coverage."
        )
    values, sizes, rows, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    stacked = split_series(values if data.values[0].ndim == 2 else values[:, 0], sizes)
    since_start = None
    if not cutter.by_count:
        starts, ends = (each.astype(cutter.bounds[0].dtype) for each in (starts, ends))
        if isinstance(stacked, np.ndarray):
            since_start = pd.timedelta_range(0, ends[0] - starts[0], sizes[0] + 1)[:-1].to_numpy()
        if are_years(data.each_times()[0]) and pd.Index(starts).is_year_start.all():
            starts, ends = (pd.Index(each).year.to_numpy(np.int64) for each in (starts, ends))
    ids = pd.Index(starts)
    if len(data) > 1:
        codes, distinct = pd.factorize(ids)
        ids = pd.Index(data.ids).astype(str)[rows] + "/" + distinct.astype(str)[codes]
    lost = data.ids[np.bincount(rows, minlength=len(data)) == 0]
    return Dataset(
        stacked,
        ids.to_numpy(),
        None if data.labels is None else data.labels[rows],
        since_start,
        data.channels,
        cutter.summary(lost),
        series_ids=data.ids[rows],
        starts=starts,
        ends=ends,
        labels_guessed=data.labels_guessed,
        options={**data.options, "window": window, "step": step, "min_coverage": min_coverage},
    )


def _plain(span: Any) -> Span:
    """A count of steps or a text, which a model file can hold."""
    if isinstance(span, timedelta | np.timedelta64):
        return f"{pd.Timedelta(span).total_seconds():.15g}s"
    return int(span) if isinstance(span, np.integer) else span


def _as_dataset(recording: Any) -> Dataset:
    if isinstance(recording, pd.Series) and recording.index.dtype.kind in "mM":
        recording = recording.rename("value").rename_axis(None).to_frame()
    if isinstance(recording := as_dataset(recording), Dataset):
        return recording
    values = np.asarray(recording)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or values.size == 0:
        raise ValueError(
            f"recording must be numbers of shape (time,) or (time, channel); got {values.dtype} "
            f"of shape {values.shape}."
        )
    if np.ma.is_masked(recording):
        values = np.where(recording.mask, np.nan, values)
    return with_gaps(Dataset(values[None], np.arange(1)), warn=True)


class _Windows(NamedTuple):
    values: np.ndarray
    """(step, channel): the windows end to end."""

    sizes: np.ndarray
    rows: np.ndarray
    """The series that each comes from."""

    starts: np.ndarray
    ends: np.ndarray


@dataclass
class _Cutter:
    """Cuts series, and counts what it leaves out."""

    window: Span
    step: Span | None
    min_coverage: float
    n_sparse: int = 0
    n_last_steps: int = 0
    refusal: str = ""
    bounds: tuple[np.ndarray, ...] = field(init=False)
    room: int = field(init=False)

    @property
    def by_count(self) -> bool:
        return isinstance(self.window, int)

    def cut(self, data: Dataset) -> Iterator[_Windows]:
        recordings = self._recordings(data)
        size = sum(values.size for _, values, _ in recordings)
        size = min(size, data.file_bytes // 2) if data.file_bytes else size  # It may be compressed.
        self.room = max(MOST_VALUES, MOST_GROWTH * size)
        if not self.by_count:
            edges = np.array([(times.min(), times.max()) for *_, times in recordings])
            if edges.dtype.kind != "M":
                raise ValueError(
                    f"Cutting by {self.window!r} needs dates. Name their column with time=COLUMN, "
                    "or give the window as a number of steps."
                )
            self.bounds = grids.window_bounds(edges.min(), edges.max(), self.window, self.step)
        for first_row, values, times in recordings:
            try:
                yield from self._cut_alike(first_row, values, times)
            except TooSparseError as error:
                self.refusal = str(error)

    def _recordings(self, data: Dataset) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """Series that share their times: the first one's row, all their values, and the times."""
        if isinstance(data.values, list) or isinstance(data.times, list):
            groups = [values[None] for values in data.values]
        else:
            groups = [data.values]
        clocks = data.each_times() if self.by_count else map(on_calendar, data.each_local_times())
        return [
            (row, np.asarray(as_floats(values)).reshape(*values.shape[:2], -1), times)
            for row, (values, times) in enumerate(zip(groups, clocks, strict=False))
        ]

    def _cut_alike(self, row: int, values: np.ndarray, times: np.ndarray) -> Iterator[_Windows]:
        if isinstance(self.window, int):
            grid, least = grids.grid_by_count(times, self.window, self.step), self.min_coverage
            used = (grid.firsts + grid.counts).max(initial=0)
            self.n_last_steps += int(np.count_nonzero(~np.isnan(values[:, used:, 0])))
        else:
            starts, ends = self.bounds
            near = slice(ends.searchsorted(times.min()), starts.searchsorted(times.max()) + 2)
            self._spend(len(starts[near]))
            values, times, grid = grids.grid_by_time(values, times, starts[near], ends[near])
            least = self.min_coverage * grids.working_share(times, grid)
            hopeful = grid.counts >= least * grid.sizes
            self.n_sparse += len(values) * int(np.count_nonzero(~hopeful))
            grid = grid.take(hopeful)
        if not len(grid.sizes):
            return
        each = int(np.maximum(grid.counts, grid.sizes).sum()) * values.shape[2]
        self._spend(len(values) * (each + VALUES_PER_ID * len(grid.sizes)))
        n_series, n_parts = (
            BLOCK_VALUES // each or 1,
            min(-(-each // BLOCK_VALUES), len(grid.sizes)),
        )
        for at in range(0, len(values), n_series):
            for part in map(grid.take, np.array_split(np.arange(len(grid.sizes)), n_parts)):
                slots = grids.lay_out(values[at : at + n_series], times, part)
                if len((windows := self._filled(slots, part, row + at, least)).sizes):
                    yield windows

    def _spend(self, n_values: int) -> None:
        self.room -= n_values
        if self.room < 0:
            raise ValueError(
                f"The windows would hold too much: the limit is {MOST_VALUES:,} values, or "
                f"{MOST_GROWTH} times the recording. Choose a longer step or a shorter window."
            )

    def _filled(self, slots: np.ndarray, grid: Grid, row: int, least: float) -> _Windows:
        """The windows that have enough values, with their gaps bridged.

        A gap at a window's end would otherwise pass for padding, and stretch it.
        """
        rows, windows = np.divmod(np.arange(len(slots) * len(grid.sizes)), len(grid.sizes))
        values, sizes = slots.reshape(-1, slots.shape[2]), grid.sizes[windows]
        if (missing := np.isnan(values)).any():
            gaps = np.add.reduceat(missing, np.cumsum(sizes) - sizes, dtype=np.intp).max(axis=1)
            kept = 1 - gaps / sizes >= least
            self.n_sparse += int(np.count_nonzero(~kept))
            values = bridge_packed(values.compress(np.repeat(kept, sizes), axis=0), sizes[kept])
            rows, windows, sizes = rows[kept], windows[kept], sizes[kept]
        return _Windows(values, sizes, rows + row, grid.starts[windows], grid.ends[windows])

    def summary(self, lost: np.ndarray) -> str:
        parts = {
            f"a window of {self.window!r} each": True,
            f"left out {self.n_sparse:,} with under {self.min_coverage:.0%} of their values": (
                self.n_sparse
            ),
            f"left out {self.n_last_steps:,} steps after the last window": self.n_last_steps,
            f"no window from {len(lost):,} series ({listing(lost, 3)})": len(lost),
        }
        return "; ".join(text for text, applies in parts.items() if applies)
