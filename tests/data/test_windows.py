import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jaxts


def hourly(n_hours, start="2024-01-01"):
    return pd.Series(np.arange(float(n_hours)), pd.date_range(start, periods=n_hours, freq="h"))


def test_windows_of_steps():
    windows = jaxts.cut(np.arange(8), 4, step=3)
    assert_array_equal(windows.values, [[0, 1, 2, 3], [3, 4, 5, 6]])
    assert list(windows.ids) == [0, 3]
    channels = np.arange(12).reshape(6, 2)
    assert_array_equal(jaxts.cut(channels, 3).values, channels.reshape(2, 3, 2))


def test_days_start_at_midnight_and_partial_ones_are_left_out():
    days = jaxts.cut(hourly(60, "2024-01-01 18:00"), "day")
    assert_array_equal(days.values, np.arange(6, 54).reshape(2, 24))
    assert_array_equal(days.ids, pd.to_datetime(["2024-01-02", "2024-01-03"]))
    assert "left out 2" in days.layout


def test_absent_rows_do_not_shift_the_hours_of_a_day():
    recording = hourly(48)
    days = jaxts.cut(recording.drop(recording.index[[3, 4, 22, 23]]), "day")
    assert_array_equal(days.values[0], [*range(22), 21, 21])
    assert_array_equal(days.values[1], range(24, 48))


def test_readings_a_little_off_the_hour_keep_their_slots(rng):
    recording = hourly(72)
    recording.index += pd.to_timedelta(rng.integers(-20, 20, 72), "s")
    assert_array_equal(jaxts.cut(recording, "day").values, np.arange(72).reshape(3, 24))


def test_durations_overlap_and_months_differ_in_length():
    assert_array_equal(jaxts.cut(hourly(9), "6h", step="3h").values, [range(6), range(3, 9)])
    months = jaxts.cut(hourly(60 * 24), "month")
    assert list(map(len, months.values)) == [31 * 24, 29 * 24]


def test_each_series_of_a_long_table_is_cut_on_its_own():
    frame = pd.DataFrame({"a": hourly(48), "b": -hourly(24)}).rename_axis("time")
    days = jaxts.cut(frame.reset_index().melt("time", var_name="meter").dropna(), "day")
    assert list(days.ids) == ["a/2024-01-01", "a/2024-01-02", "b/2024-01-01"]
    assert_array_equal(days.values[2], -np.arange(24))


def test_a_series_with_too_few_values_is_named_and_does_not_stop_the_others():
    meters = {"a": hourly(48), "new": hourly(1), "rare": hourly(96)[::24]}
    table = pd.concat(meters, names=["meter", "time"]).reset_index(name="load")
    days = jaxts.cut(jaxts.read(table, id="meter"), "day")
    assert list(days.ids) == ["a/2024-01-01", "a/2024-01-02"]
    assert "no window from 2 series (new, rare)" in days.layout


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("clock", ["offsets", "zoned", "naive", "utc", "arrow", "from Z"])
@pytest.mark.parametrize("long", [False, True])
def test_days_follow_daylight_saving(start, clock, long):
    zone = "Europe/London" if clock == "from Z" else "Europe/Berlin"
    times = pd.date_range(start, periods=72, freq="h", tz=zone, name="time")
    spelled = {
        "offsets": times.astype(str),
        "zoned": times,
        "arrow": times.astype("timestamp[us, tz=Europe/Berlin][pyarrow]"),
        "from Z": times.astype(str).str.replace("+00:00", "Z"),
        "naive": times.tz_localize(None),
        "utc": times.tz_convert("UTC").astype(str),
    }
    table = pd.DataFrame({"time": spelled[clock], "load": times.hour * 1.0})
    table = (
        pd.concat([table.assign(id=name) for name in "ab"], ignore_index=True) if long else table
    )
    days = jaxts.cut(jaxts.read(table, zone="Europe/Berlin" if clock == "utc" else None), "day")
    assert_array_equal(days.values[:, :23], np.tile(np.arange(23), (6 if long else 3, 1)))


def test_times_count_from_a_windows_start():
    assert_array_equal(jaxts.cut(hourly(48), "day").times, pd.to_timedelta(range(24), "h"))
    assert jaxts.cut(hourly(60 * 24), "month").times is None


@pytest.mark.parametrize(
    ("recording", "settings", "message"),
    [
        (np.arange(9), {"window": "day"}, "needs dates"),
        (np.arange(9), {"window": 10}, "shorter window"),
        (np.arange(9), {"window": 4, "step": 0}, "step of at least 1"),
        (np.arange(9), {"window": 4, "min_coverage": 0}, "min_coverage"),
        (np.zeros(10**6), {"window": 10**4, "step": 1}, "limit"),
        (np.zeros((2, 3, 4)), {"window": 2}, "shape"),
        (hourly(48), {"window": "hour"}, "longer window"),
        (hourly(48), {"window": "fortnight"}, "duration"),
    ],
)
def test_impossible_cuts_name_the_remedy(recording, settings, message):
    with pytest.raises(ValueError, match=message):
        jaxts.cut(recording, **settings)


def monthly_panel(n_years):
    months = pd.date_range("2001-01-01", periods=12 * n_years, freq="MS")
    steps = np.arange(12.0 * n_years)
    return pd.DataFrame({"a": steps, "b": -steps}, months)


@pytest.mark.parametrize(
    ("window", "step", "size", "stride"),
    [("quarter", None, 3, 3), ("year", "quarter", 12, 3), ("20 years", "6 months", 240, 6)],
)
@pytest.mark.parametrize("month_ends", [False, True])
def test_calendar_windows_and_steps(window, step, size, stride, month_ends):
    panel = monthly_panel(21)
    dated = panel.shift(1, "ME") if month_ends else panel
    windows = jaxts.cut(dated, window, step=step, min_coverage=1)
    firsts = np.arange(0, len(panel) - size + 1, stride)
    assert_array_equal(windows.values[: len(firsts)], firsts[:, None] + np.arange(size))
    assert_array_equal(windows.series_ids, np.repeat(["a", "b"], len(firsts)))
    assert_array_equal(windows.starts, np.tile(panel.index[firsts], 2))


def test_years_are_a_calendar():
    panel = pd.DataFrame(np.arange(20.0).reshape(2, 10), ["a", "b"], range(1990, 2000))
    by_count, by_time = jaxts.cut(panel, 4, step=3), jaxts.cut(panel, "4 years", step="3 years")
    assert list(by_count.starts) == list(by_time.starts) == [1990, 1993, 1996] * 2
    assert_array_equal(by_count.values, by_time.values)
    assert by_time.ids[1] == "a/1993"


def test_steps_after_the_last_window_are_mentioned():
    assert "left out 99 steps" in jaxts.cut(np.arange(199), 100).layout


def test_masked_values_are_gaps():
    assert_array_equal(jaxts.cut(np.ma.masked_equal([0, -999, 2, 3], -999), 4).values, [range(4)])


@pytest.mark.parametrize("n_hourly", [30, 3])
def test_a_change_of_sampling_rate_loses_no_day(n_hourly):
    slow = pd.date_range("2024-01-01", periods=24 * n_hourly, freq="h")
    times = slow.append(pd.date_range(slow[-1].ceil("D"), periods=960, freq="15min"))
    days = jaxts.cut(pd.Series((times - times[0]) / pd.Timedelta("1h"), times), "day")
    assert len(days) == n_hourly + 10
    np.testing.assert_allclose(days.values[1], 24 + np.arange(96) / 4)


def test_weekends_without_trading_are_no_gaps():
    prices = pd.Series(np.arange(65.0), pd.bdate_range("2024-01-01", periods=65))
    assert (len(jaxts.cut(prices, "week")), len(jaxts.cut(prices, "month"))) == (13, 3)


def test_a_sparse_recording_is_refused_before_memory_is_taken():
    times = pd.to_datetime(["2014-01-01 00:00:00.000", "2014-01-01 00:00:00.001"])
    recording = pd.Series(1.0, times.append(pd.to_datetime(["2024-01-01"])))
    tracemalloc.start()
    with pytest.raises(ValueError, match="No window"):
        jaxts.cut(recording, "day")
    assert tracemalloc.get_traced_memory()[1] < 10**7
    tracemalloc.stop()
