"""Dates, clock times and step numbers, as people spell them, to arrays that can be compared."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from jaxts.series.tables import names
from jaxts.series.tables.cells import CLOCK, Kind, kind_of, parse_number, whole_if_possible

_DAY_AND_MONTH = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d+)"
_ISO = r"\d{4}[-/.]\d"
_OFFSET = r":\d\d(?:\.\d+)? ?(?:([+-]\d\d):?(\d\d)?|Z|UTC)\s*$"
_PERIOD = r"(?i)^(\d{4})[- ]?([qshmw])(\d\d?)$"
_SECONDS = (31_556_952, 7_889_238, 2_629_746, 604_800, 86_400, 86_400, 3_600, 60, 1)


class MixedSpellingsError(ValueError):
    """Some dates were rewritten, as a spreadsheet does to those that it misreads."""


def parse_times(cells: pd.Index, dayfirst: bool | None) -> np.ndarray:
    """Dates or clock times as `datetime64` or `timedelta64`, with NaT for what is neither."""
    if isinstance(cells, pd.PeriodIndex):
        cells = cells.to_timestamp()
    if cells.inferred_type in ("timedelta", "timedelta64"):
        return pd.to_timedelta(cells).to_numpy()
    if isinstance(cells, pd.DatetimeIndex):
        return _on_one_clock(cells, cells[0])
    if getattr(cells.dtype, "storage", None) == "pyarrow":
        # Arrow reads plain ISO dates ten times as fast as pandas does, and refuses all others.
        with suppress(ValueError):
            return np.asarray(cells.array.astype("timestamp[ns][pyarrow]"), "datetime64[ns]")
    texts = cells.astype(str).str.strip()
    with warnings.catch_warnings(action="ignore"):
        if is_clock(texts):
            return _parse_clock(texts)
        periods = _parse_periods(texts)
        return _parse_dates(texts, dayfirst) if periods is None else periods


def is_clock(cells: Any) -> bool:
    """Whether the cells are times of day. `10.03.04` is a date; `18.00.00` cannot be one."""
    texts = [str(cell).strip() for cell in cells[:100]]
    return all(map(CLOCK.fullmatch, texts)) and any(re.search(r":|\.00\.", text) for text in texts)


def _parse_clock(texts: pd.Index) -> np.ndarray:
    texts = texts.str.replace(r"^(\d+)\.(\d\d)\.", r"\1:\2:", regex=True)
    texts = texts.str.replace(r" ?-.*", "", regex=True)
    if texts.str.contains("[mM]").any():
        moments = pd.to_datetime(texts, format="mixed", errors="coerce")
        return (moments - moments.normalize()).to_numpy()
    with_seconds = texts.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    return pd.to_timedelta(with_seconds, errors="coerce").to_numpy()


def _parse_periods(texts: pd.Index) -> np.ndarray | None:
    """The starts of 2020-Q1, Q1 2020, 2020M01, 2020-S1 or 2020-W01, or of 2019/20 and its like."""
    if len(texts[0]) > 9:
        return None
    spans = texts.str.extract(r"^(\d{4})[-/](\d\d(?:\d\d)?)$").astype(float)
    if (((spans[1] - spans[0]) % 100 == 1) | (spans[1] > 100)).all():
        return on_calendar(spans[0].to_numpy(int))
    parts = texts.str.replace(r"(?i)^(q\d)\W?(\d{4})$", r"\2\1", regex=True).str.extract(_PERIOD)
    if (units := parts[1].dropna().str.lower()).nunique() != 1:
        return None
    if units.iloc[0] == "w":
        spelled, spelling = parts[0] + " " + parts[2] + " 1", "%G %V %u"
    else:
        months = (parts[2].astype("Int64") - 1) * {"m": 1, "q": 3}.get(units.iloc[0], 6) + 1
        spelled, spelling = parts[0] + " " + months.astype(str), "%Y %m"
    return pd.to_datetime(spelled, format=spelling, errors="coerce").to_numpy()


def _parse_dates(texts: pd.Index, dayfirst: bool | None) -> np.ndarray:
    first = texts[0]
    if re.match(_ISO, first):
        spelling, dayfirst = "ISO8601", False
    else:
        dayfirst = _day_comes_first(texts) if dayfirst is None else dayfirst
        spelling = guess_datetime_format(first, dayfirst) or "mixed"
        if re.fullmatch(r"[A-Za-z]{3}-\d\d", first):  # A spreadsheet's Jan-24 is a month.
            spelling = "%b-%y"
    moments = pd.to_datetime(texts, format=spelling, dayfirst=dayfirst, utc=True, errors="coerce")
    if moments.hasnans:
        # Spellings vary within a column: May is a short and a long name, and midnight is left out.
        dated = texts.where([kind_of(text) is Kind.TIME for text in texts])
        moments = pd.to_datetime(
            dated, format="mixed", dayfirst=dayfirst, utc=True, errors="coerce"
        )
    if not (moments.is_monotonic_increasing or moments.is_monotonic_decreasing or moments.hasnans):
        iso, other = texts.str.match(_ISO), texts.str.match(_DAY_AND_MONTH)
        if iso.any() and other.any():
            raise MixedSpellingsError(
                f"Dates are spelled both like '{texts[other][0]}' and like '{texts[iso][0]}', and "
                "are out of order. Spell them alike."
            )
    return _on_one_clock(moments, pd.to_datetime(first, errors="coerce"))


def _day_comes_first(texts: pd.Index) -> bool:
    """Whether 01/02/2024 is in February, judged by all the dates in the column."""
    parts = texts.str.slice(0, 10).unique().str.extract(_DAY_AND_MONTH).dropna()
    former, latter, years = parts[0].astype(int), parts[2].astype(int), parts[3].nunique()
    monthly = years > 1 and {former.nunique(), latter.nunique()} in ({1, 4}, {1, 12})
    if (parts[3].str.len() == 2).all() and years > max(former.nunique(), 3) and not monthly:
        raise ValueError(f"In '{texts[0]}' the year could come first or last. Give it four digits.")
    day_first, month_first = (former > 12).any(), (latter > 12).any()
    if day_first != month_first:
        return bool(day_first)
    if not day_first and (monthly or ((parts[1] == ".") | (former == latter)).all()):
        return not monthly or former.nunique() == 1
    raise ValueError(
        f"The dates, such as '{texts[0]}', do not show whether the day or the month comes first. "
        "Pass dayfirst=True or dayfirst=False."
    )


def _on_one_clock(moments: pd.DatetimeIndex, first: pd.Timestamp) -> np.ndarray:
    """Times at the UTC offset of `first`: days stay local, and no hour comes twice in autumn."""
    if moments.tz is None:
        return moments.to_numpy()
    offset = None if first is pd.NaT else first.utcoffset()
    return (moments.tz_convert(None) + offset if offset else moments.tz_convert(None)).to_numpy()


def utc_offsets(cells: pd.Index) -> np.ndarray | None:
    """How far each time is ahead of UTC; None if the first one does not say."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return (cells.tz_localize(None) - cells.tz_convert(None)).to_numpy()
    if not re.search(_OFFSET, str(cells[0])):
        return None
    parts = cells.astype(str).str.extract(_OFFSET).fillna("00")
    minutes = parts[0].astype(int).abs() * 60 + parts[1].astype(int)
    return np.where(parts[0].str[0] == "-", -minutes, minutes).astype("timedelta64[m]")


def clocks_go_back(times: np.ndarray) -> bool:
    """Whether all `times` lie where daylight saving ends in Europe, North America or Oceania."""
    if times.dtype.kind != "M":
        return False
    moments = pd.DatetimeIndex(times)
    at_night = (moments.day_of_week == 6) & moments.hour.isin([1, 2, 3])
    return bool((at_night & moments.month.isin([4, 10, 11])).all())


def read_times(
    cells: pd.Index, dayfirst: bool | None = None, decimal: str | None = None
) -> np.ndarray:
    """Distinct cells of any kind as times or numbers, with NaT or NaN for what is neither."""
    if cells.dtype.kind in "iuf":
        return _numbers_as_times(cells.to_numpy())
    kinds = [kind_of(cell) for cell in cells[:20]]
    if 2 * kinds.count(Kind.TIME) >= len(kinds):
        return parse_times(cells, dayfirst)
    if Kind.NUMBER in kinds or (numbers := names.step_numbers(cells.tolist())) is None:
        numbers = np.array([parse_number(str(cell), decimal or ".") for cell in cells], float)
    return _numbers_as_times(numbers)


def _numbers_as_times(numbers: np.ndarray) -> np.ndarray:
    """Numbers stay numbers, unless they are dates like 20240131 or 202401, whose steps mislead."""
    numbers = whole_if_possible(numbers)
    for digits, spelling in ((10**4, "%Y%m%d"), (10**2, "%Y%m")):
        if numbers.dtype.kind == "i" and 1900 <= numbers[0] // digits <= 2100:
            dates = pd.to_datetime(numbers.astype(str), format=spelling, errors="coerce")
            if not dates.hasnans:
                return dates.to_numpy()
    return numbers


def step_times(
    header: Sequence, dayfirst: bool | None = None, decimal: str | None = None
) -> np.ndarray | None:
    """The times that a header gives its steps; None unless each has one of its own."""
    times = read_times(pd.Index(header, tupleize_cols=False), dayfirst, decimal)
    if pd.isna(times).any() or not pd.Index(times).is_unique:
        return None
    return unwrapped(times, names.unit_of(header[0]))


def unwrapped(times: np.ndarray, unit: str) -> np.ndarray:
    """A cycle that starts anywhere, such as July to June or 00:30 to 00:00, as rising times."""
    is_cyclic = times.dtype.kind == "m" or (
        unit and times.dtype.kind == "i" and not are_years(times)
    )
    if (
        not is_cyclic
        or len(times) < 4
        or times[-1] > times[0]
        or (times[1:] < times[:-1]).sum() != 1
    ):
        return times
    cycle = np.timedelta64(1, "D") if times.dtype.kind == "m" else np.ptp(times) + 1
    return np.where(times < times[0], times + cycle, times)


def are_years(numbers: np.ndarray) -> bool:
    return numbers.dtype.kind in "iu" and numbers.min() >= 1600 and numbers.max() < 2200


def on_calendar(times: np.ndarray, unit: str = "") -> np.ndarray:
    """Years and Unix times as `datetime64`, and counts of a `unit` of time as `timedelta64`."""
    if times.dtype.kind not in "iu" or not len(times):
        return times
    if unit in ("", "year") and are_years(times):
        return (times.astype(np.int64) - 1970).astype("datetime64[Y]").astype("datetime64[s]")
    for power, tick in enumerate(("s", "ms", "us", "ns")):
        if times.min() > 6 * 10 ** (8 + 3 * power) and times.max() < 4 * 10 ** (9 + 3 * power):
            return times.astype(f"datetime64[{tick}]")
    return times * np.timedelta64(_SECONDS[names.UNITS.index(unit)], "s") if unit else times


def is_even(steps: np.ndarray) -> bool:
    gaps = np.diff(steps).astype(float)
    return bool(gaps.all() and np.allclose(gaps, gaps[:1], rtol=0.01, atol=0))


def join_times(parts: dict[Any, np.ndarray]) -> np.ndarray:
    """One time from several, by unit: a date and a time of day, or a year, a month, ..."""
    if set(parts) <= set(names.UNITS):
        parts = {unit: parts[unit] for unit in names.UNITS if unit in parts}
    frame, (first, second, *more) = pd.DataFrame(parts), parts.values()
    if first.dtype.kind == "M" and second.dtype.kind == "m":
        return (pd.DatetimeIndex(first).normalize() + second).to_numpy()
    if first.dtype.kind == "M" and second.dtype.kind in "if" and second.max() <= 300:
        minutes = second * 60 / max(round(second.max() / 24), 1) + sum(more)  # Or half-hours.
        return (pd.DatetimeIndex(first).normalize() + pd.to_timedelta(minutes, "min")).to_numpy()
    if are_years(first) and list(parts)[1:] == ["quarter"]:
        return join_times({"year": first, "month": 3 * second - 2})
    if are_years(first) and list(parts)[1:] in (["week"], ["day"]) and second.min() > 0:
        return on_calendar(first) + (second - 1) * np.timedelta64(7 if "week" in parts else 1, "D")
    if list(parts)[:2] == ["year", "month"] and not {"week", "weekday"} & set(parts):
        with suppress(ValueError):  # Such as a year 1, or a month 13.
            return pd.to_datetime(frame.assign(day=frame.get("day", 1))).to_numpy()
    return frame.groupby(list(parts)).ngroup().to_numpy()
