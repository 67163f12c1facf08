"""Dates, clock times and step numbers, as people spell them, to arrays that can be compared."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from jaxts.series.tables.cells import CLOCK, Kind, kind_of

_LARGEST_FIRST = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_DAY_AND_MONTH = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d+)"
_OFFSET = r":\d\d(?:\.\d+)? ?([+-]\d\d):?(\d\d)?\s*$"


def parse_times(cells: pd.Index, dayfirst: bool | None) -> np.ndarray:
    """Dates or clock times as `datetime64` or `timedelta64`, with NaT for what is neither."""
    if isinstance(cells, pd.PeriodIndex):
        cells = cells.to_timestamp()
    if cells.inferred_type in ("timedelta", "timedelta64"):
        return pd.to_timedelta(cells).to_numpy()
    if isinstance(cells, pd.DatetimeIndex):
        return _on_one_clock(cells, cells.dropna()[0])
    if getattr(cells.dtype, "storage", None) == "pyarrow":
        # Arrow reads plain ISO dates ten times as fast as pandas does, and refuses all others.
        with suppress(ValueError):
            return np.asarray(cells.array.astype("timestamp[ns][pyarrow]"), "datetime64[ns]")
    texts = cells.astype(str).str.strip()
    if is_clock(texts):
        return _parse_clock(texts)
    with warnings.catch_warnings(action="ignore"):
        return _parse_dates(texts, dayfirst)


def is_clock(cells: Any) -> bool:
    """Whether the cells are times of day. `10.03.04` is a date; `18.00.00` cannot be one."""
    texts = [str(cell).strip() for cell in cells[:100]]
    return all(map(CLOCK.fullmatch, texts)) and any(re.search(r":|\.00\.", text) for text in texts)


def _parse_clock(texts: pd.Index) -> np.ndarray:
    texts = texts.str.replace(r"^(\d+)\.(\d\d)\.", r"\1:\2:", regex=True)
    if texts.str.contains("[mM]").any():
        moments = pd.to_datetime(texts, format="mixed", errors="coerce")
        return (moments - moments.normalize()).to_numpy()
    with_seconds = texts.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    return pd.to_timedelta(with_seconds, errors="coerce").to_numpy()


def _parse_dates(texts: pd.Index, dayfirst: bool | None) -> np.ndarray:
    first = texts[0]
    if re.match(r"\d{4}[-/.]\d", first):
        dayfirst, spelling = False, "ISO8601"
    else:
        dayfirst = _day_comes_first(texts) if dayfirst is None else dayfirst
        spelling = guess_datetime_format(first, dayfirst) or "mixed"
        if re.fullmatch(r"[A-Za-z]{3}-\d\d", first):  # A spreadsheet's Jan-24 is a month.
            spelling = "%b-%y"
    moments = pd.to_datetime(texts, format=spelling, dayfirst=dayfirst, utc=True, errors="coerce")
    if moments.hasnans:
        # Spellings vary within a column: May is a short and a long name, and midnight is left out.
        dated = [kind_of(text) is Kind.TIME for text in texts]
        moments = pd.to_datetime(
            texts.where(dated), format="mixed", dayfirst=dayfirst, utc=True, errors="coerce"
        )
    return _on_one_clock(moments, pd.to_datetime(first, errors="coerce"))


def _day_comes_first(texts: pd.Index) -> bool:
    """Whether 01/02/2024 is in February, judged by all the dates in the column."""
    parts = texts.str.slice(0, 10).unique().str.extract(_DAY_AND_MONTH).dropna()
    if (parts[3].str.len() == 2).all() and parts[3].nunique() > max(parts[0].nunique(), 3):
        raise ValueError(f"In '{texts[0]}' the year could come first or last. Give it four digits.")
    former, latter = parts[0].astype(int), parts[2].astype(int)
    day_first, month_first = (former > 12).any(), (latter > 12).any()
    if day_first != month_first:
        return bool(day_first)
    if not day_first and ((parts[1] == ".") | (former == latter)).all():
        return True
    raise ValueError(
        f"The dates, such as '{texts[0]}', do not show whether the day or the month comes first. "
        "Pass dayfirst=True or dayfirst=False."
    )


def _on_one_clock(moments: pd.DatetimeIndex, first: pd.Timestamp) -> np.ndarray:
    """Times at the UTC offset of `first`: days stay local, and no hour comes twice in autumn."""
    if moments.tz is None:
        return moments.to_numpy()
    offset = None if first is pd.NaT else first.utcoffset()
    universal = moments.tz_convert(None)
    return (universal + offset if offset else universal).to_numpy()


def utc_offsets(cells: pd.Series) -> np.ndarray | None:
    """How far each time is ahead of UTC; None if the first one does not say."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return (cells.dt.tz_localize(None) - cells.dt.tz_convert(None)).to_numpy()
    if not re.search(_OFFSET, str(cells.iloc[0])):
        return None
    codes, distinct = pd.factorize(cells)
    parts = pd.Series(distinct.astype(str)).str.extract(_OFFSET).fillna("00")
    minutes = parts[0].astype(int).abs() * 60 + parts[1].astype(int)
    return np.where(parts[0].str[0] == "-", -minutes, minutes).astype("timedelta64[m]")[codes]


def on_local_clock(times: np.ndarray, offsets: np.ndarray | None, zone: str | None) -> np.ndarray:
    """Undo `_on_one_clock`, by each time's own offset or by `zone`. No offsets means UTC."""
    universal = times if offsets is None else times - offsets[0]
    if zone is None:
        return times if offsets is None else universal + offsets
    return pd.DatetimeIndex(universal, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()


def clocks_go_back(times: np.ndarray) -> bool:
    """Whether all `times` lie where daylight saving ends in Europe, North America or Oceania."""
    if times.dtype.kind != "M":
        return False
    moments = pd.DatetimeIndex(times)
    at_night = (moments.day_of_week == 6) & moments.hour.isin([1, 2, 3])
    return bool((at_night & moments.month.isin([4, 10, 11])).all())


def numbers_as_times(numbers: np.ndarray) -> np.ndarray:
    """`numbers` unchanged, unless they are dates like 20240131 or 202401, whose steps mislead."""
    if numbers.dtype.kind == "i":
        for digits, spelling in ((10**4, "%Y%m%d"), (10**2, "%Y%m")):
            if 1900 <= numbers[0] // digits <= 2100:
                codes, distinct = pd.factorize(numbers)
                dates = pd.to_datetime(distinct.astype(str), format=spelling, errors="coerce")
                if not dates.hasnans:
                    return dates.to_numpy()[codes]
    return numbers


def are_years(numbers: np.ndarray) -> bool:
    return numbers.dtype.kind in "iu" and numbers.min() >= 1600 and numbers.max() < 2200


def on_calendar(times: np.ndarray) -> np.ndarray:
    """Years and Unix times as `datetime64`. Any other times stay as they are."""
    if are_years(times):
        return (times.astype(np.int64) - 1970).astype("datetime64[Y]").astype("datetime64[s]")
    for power, unit in enumerate(("s", "ms", "us", "ns") if times.dtype.kind in "iu" else ()):
        if times.min() > 6 * 10 ** (8 + 3 * power) and times.max() < 4 * 10 ** (9 + 3 * power):
            return times.astype(f"datetime64[{unit}]")
    return times


def join_times(parts: dict[str, np.ndarray]) -> np.ndarray:
    """One time from several columns: a date and a clock time or hour, or a year, a month, ..."""
    first, *others = parts.values()
    if not others:
        return first
    if first.dtype.kind == "M" and len(others) == 1 and others[0].dtype.kind != "M":
        clock = others[0] if others[0].dtype.kind == "m" else pd.to_timedelta(others[0], "h")
        return (pd.DatetimeIndex(first).normalize() + clock).to_numpy()
    frame = pd.DataFrame({name.casefold().removesuffix("s"): part for name, part in parts.items()})
    units = [unit for unit in _LARGEST_FIRST if unit in frame]
    if units[:2] == ["year", "month"] and not {"quarter", "week"} & set(units):
        return pd.to_datetime(frame[units].assign(day=frame.get("day", 1))).to_numpy()
    return frame.groupby(units if len(units) == len(parts) else list(frame)).ngroup().to_numpy()


def step_numbers(cells: Any) -> np.ndarray | None:
    """The numbers in names like t1, t10, t2, if they differ in nothing else."""
    matches = [re.fullmatch(r"(\D*)(\d{1,18})(\D*)", str(cell).strip()) for cell in cells]
    if len({match and (match[1].casefold(), match[3]) for match in matches}) != 1 or not matches[0]:
        return None
    return np.array([int(match[2]) for match in matches if match])
