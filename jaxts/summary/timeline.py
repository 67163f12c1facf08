"""The time axis of a cluster's curve, in the user's own terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

DAY = 86_400
# In seconds, coarse to fine. Counts of months are read as multiples of the mean month.
UNITS = {
    "year": 31_556_952,
    "quarter": 7_889_238,
    "month": 2_629_746,
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3_600,
    "minute": 60,
    "second": 1,
}
# What each cycle of the calendar is counted in: the unit, its first value, and how many it has.
CYCLES = {"day": ("hour", 0, 24), "week": ("day", 0, 7), "year": ("month", 1, 12)}
_MONDAY = pd.Timestamp(2001, 1, 1)


class Timeline(NamedTuple):
    """Where the steps of a curve lie."""

    times: np.ndarray
    """Dates, or numbers in the `unit`."""

    unit: str
    """Either "date", "step", "feature", "%" of a stretched series, or one of `UNITS`."""

    cycle: str = ""
    """Either "day", "week" or "year", if the steps are the parts of one."""

    names: Sequence[str] = ()
    """The steps' own names, from a table's header."""

    def name(self, step: int) -> str:
        """A step as a reader would call it: `Mar 2020`, `07:30`, `week 12`."""
        if self.unit == "date":
            return _date_name(self.times, step)
        if self.names:
            return f"step {name}" if (name := self.names[step]).isdecimal() else name
        if self.cycle:
            return self.name_in_cycle(self.times[step])
        if self.unit == "%":
            return f"{self.times[step]:.0f}% of the way"
        return f"{self.unit} {self.times[step]:.6g}"

    def value(self, step: int) -> Any:
        """A step for a table: its date or number, or else its name."""
        if self.unit == "date":
            return pd.Timestamp(self.times[step])
        return self.name(step) if self.cycle or self.names else self.times[step]

    def name_in_cycle(self, time: float) -> str:
        if self.cycle == "year":
            return _MONDAY.replace(month=int(time - 1) % 12 + 1).month_name()
        moment = _MONDAY + pd.Timedelta(round(time * UNITS[self.unit] / 60), "min")
        return _part_of(self.cycle, moment, UNITS[self.unit] * self._stride())

    def duration(self, n_steps: float) -> tuple[float, str]:
        """So many steps, as a number and its unit. A cycle of the calendar is recognised."""
        if self.unit not in ("date", *UNITS):
            return n_steps * self._stride(), self.unit
        stride = self._stride() * UNITS.get(self.unit, 1)
        seconds = n_steps * stride
        for cycle in CYCLES:
            if abs(seconds / UNITS[cycle] - 1) < 0.04:
                return 1, cycle
        unit = next((unit for unit in UNITS if UNITS[unit] <= 1.05 * stride), "second")
        if self.unit != "date":
            unit = self.unit
        return seconds / UNITS[unit], unit

    def phase(self, step: int, cycle: str) -> str:
        """The part of the `cycle` that a dated step is in: `July`, `Saturday`, `07:30`."""
        return _part_of(cycle, pd.Timestamp(self.times[step]), self._stride())

    def _stride(self) -> float:
        """The mean step, in seconds for dates."""
        span = self.times[-1] - self.times[0]
        span = span / np.timedelta64(1, "s") if self.unit == "date" else span
        return float(span) / max(len(self.times) - 1, 1)


def timeline_of(times: np.ndarray, names: Sequence[str] = ()) -> Timeline:
    """The timeline of steps that all the series share."""
    names = tuple(names) if len(names) == len(times) else ()
    if times.dtype.kind == "M":
        return Timeline(times, "date")
    if times.dtype.kind != "m":
        return Timeline(times, "step", names=names)
    seconds = times / np.timedelta64(1, "s")
    if 6 * UNITS["hour"] <= np.ptp(seconds) <= DAY and seconds[-1] < 2 * DAY:
        return Timeline(seconds / UNITS["hour"], "hour", "day")
    # A unit suits if it counts the steps whole, or else if there are several of it.
    whole = (unit for unit, size in UNITS.items() if not (seconds % size).any())
    several = (unit for unit in ("day", "hour", "minute") if seconds[-1] >= 3 * UNITS[unit])
    unit = max(next(whole, "second"), next(several, "second"), key=UNITS.__getitem__)
    return Timeline(seconds / UNITS[unit], unit, names=names)


def cycle_timeline(cycle: str, n_steps: int) -> Timeline:
    """The timeline of windows that are each a day, a week or a year."""
    unit, first, count = CYCLES[cycle]
    return Timeline(first + count * np.arange(n_steps) / n_steps, unit, cycle)


def _date_name(dates: np.ndarray, step: int) -> str:
    """A date, without the parts that do not tell it from its neighbours."""
    date = pd.Timestamp(dates[step])
    stride = np.diff(dates).min() / np.timedelta64(1, "s") if len(dates) > 1 else DAY
    if stride >= 365 * DAY:
        return str(date.year)
    if stride >= 28 * DAY:
        return f"{date.month_name()[:3]} {date.year}"
    day = f"{date.day} {date.month_name()[:3]} {date.year}"
    if stride >= 23 * UNITS["hour"]:
        return day
    clock = f"{date:%H:%M}" if stride >= 60 else f"{date:%H:%M:%S}"
    return clock if dates[-1] - dates[0] <= np.timedelta64(1, "D") else f"{day} {clock}"


def _part_of(cycle: str, moment: pd.Timestamp, stride: float) -> str:
    if cycle == "year":
        return moment.month_name()
    if cycle == "day":
        return f"{moment:%H:%M}"
    return moment.day_name() + f" {moment:%H:%M}" * (stride < 0.9 * DAY)
