import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import jaxts
from jaxts import Dataset
from jaxts.series.inputs import as_series
from tests.oracles import resampling

NAN = np.nan
VALUES = np.array([[1.0, 2, 4, 3], [5, 7, 6, 9]])


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def gappy(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(5, 12, 2))
    gaps = rng.random(values.shape) < 0.3
    lengths = rng.integers(1, 13, 5)
    gaps[np.arange(5), rng.integers(0, lengths)] = False
    values[gaps | (np.arange(12) >= lengths[:, None])[:, :, None]] = NAN
    return values, lengths


@given(st.integers(0, 10**6), st.sampled_from(["host", "device", "list"]), st.sampled_from([7, 12]))
def test_resampling_matches_the_oracle(seed, form, length):
    values, lengths = gappy(seed)
    ragged = [row[:end] for row, end in zip(values, lengths, strict=True)]
    series = as_series({"host": values, "device": jnp.asarray(values), "list": ragged}[form])
    expected = np.array([resampling.resample(row, length) for row in values])
    assert_allclose(series.resampled(length), expected, atol=1e-5)
    assert_allclose(series.take([3, 1]).resampled(length), expected[[3, 1]], atol=1e-5)
    assert_allclose(series.take(slice(1, 3)).resampled(length), expected[1:3], atol=1e-5)


@given(st.integers(0, 10**6), st.booleans())
def test_uneven_times_match_the_oracle(seed, shared):
    values, _ = gappy(seed)
    times = np.cumsum(np.tile([1, 5], 6) * np.random.default_rng(seed).uniform(1, 2, (5, 12)), 1)
    times[:] = times[0] if shared else times
    data = Dataset(values, np.arange(5), times=times[0] if shared else list(times))
    expected = [resampling.resample(row, 9, own) for row, own in zip(values, times, strict=True)]
    assert_allclose(as_series(data).resampled(9), expected, atol=1e-9)


def test_months_count_as_even_steps():
    frame = pd.DataFrame(VALUES.T, pd.date_range("2024-01-01", periods=4, freq="MS"))
    assert_array_equal(as_series(frame).resampled(4)[:, :, 0], VALUES)


def test_a_clean_array_is_not_copied():
    assert np.shares_memory(as_series(VALUES).resampled(4), VALUES)


def test_a_device_array_stays_on_the_device():
    values = jnp.asarray(gappy(0)[0])
    with jax.transfer_guard_device_to_host("disallow"):
        assert isinstance(as_series(values).resampled(7), jax.Array)


def test_a_memory_mapped_array_is_not_loaded_whole(tmp_path):
    values = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float16, (40_000, 500))
    values[-1, 100:] = NAN
    peak = peak_bytes(lambda: as_series(values).take(slice(-100, None)).resampled(50))
    assert peak < values.nbytes / 4


def test_one_long_series_pads_no_other():
    ragged = [np.ones(50_000)] + [np.ones(10)] * 2_000
    assert peak_bytes(lambda: as_series(ragged).resampled(20)) < 20 * 8 * 70_000


def test_as_given_keeps_the_users_shape_and_gaps():
    assert_array_equal(as_series([[1, None, 3], [4, 5]]).as_given(), [[1, NAN, 3], [4, 5, NAN]])
    aeon_order = [np.ones((2, 5)), np.ones((2, 3))]
    assert as_series(aeon_order, channel_axis=1).as_given().shape == (2, 5, 2)


WIDE = pd.DataFrame(VALUES, ["a", "b"])
LONG = WIDE.rename_axis(index="id", columns="time").stack().rename("value")
DAYS = pd.date_range("2024-01-01", periods=4)
WITH_IDS = {
    "index": WIDE,
    "named index": WIDE.rename_axis("shop"),
    "id column": WIDE.rename_axis("id").reset_index(),
    "nullable": WIDE.convert_dtypes(),
    "dates across": WIDE.set_axis(DAYS, axis=1).iloc[:, ::-1],
    "dates down": WIDE.set_axis(DAYS, axis=1).T,
    "periods down": WIDE.set_axis(DAYS.to_period(), axis=1).T,
    "years down": WIDE.set_axis([1990, 1991, 1992, 1993], axis=1).T,
    "steps down": WIDE.T.rename_axis("time"),
    "long": LONG.reset_index().iloc[::-1],
    "long with categories": LONG.reset_index().astype({"id": "category"}),
    "long with dates as index": LONG.reset_index("id").set_axis(DAYS.append(DAYS)),
    "two-level index": LONG.to_frame(),
    "two-level Series": LONG,
    "pivoted": LONG.reset_index().pivot(index="id", columns="time"),
    "unnamed levels": LONG.rename_axis([None, None]).to_frame(0),
    "Arrow, long": pa.table(LONG.reset_index()),
    "Arrow, wide": pa.table(WIDE.add_prefix("t").rename_axis("id").reset_index()),
    "dict": dict(zip("ab", VALUES, strict=True)),
    "Series of series": pd.Series(list(VALUES), ["a", "b"]),
}


@pytest.mark.parametrize("form", WITH_IDS)
def test_forms_with_ids(form):
    series = as_series(WITH_IDS[form])
    assert_array_equal(series.as_given(), VALUES)
    assert list(series.ids) == ["a", "b"]


def test_polars_and_xarray():
    pl, xr = pytest.importorskip("polars"), pytest.importorskip("xarray")
    table = pl.from_pandas(LONG.reset_index())
    array = xr.DataArray(VALUES.T, {"day": DAYS, "shop": ["a", "b"]})
    for form in (table, table.lazy(), array, array.T, array.to_dataset(name="sales")):
        assert_array_equal(as_series(form).padded()[:, :, 0], VALUES)
        assert list(as_series(form).ids) == ["a", "b"]
    assert len(jaxts.cut(array, "2D")) == len(jaxts.cut(table, 2)) == 4


def test_a_frame_indexed_by_series_and_time_has_channels():
    index = pd.MultiIndex.from_product([[0, 1], range(4)], names=["instances", "timepoints"])
    frame = pd.DataFrame({"var_0": VALUES.ravel(), "var_1": -VALUES.ravel()}, index)
    for form in (frame, frame.set_axis(["x", "y"], axis=1).unstack()):
        assert_array_equal(as_series(form).as_given(), np.stack([VALUES, -VALUES], axis=2))


def test_a_frame_of_days_may_have_as_many_series_as_a_day_has_hours(rng):
    assert len(as_series(pd.DataFrame(rng.random((4, 24)), DAYS))) == 24


@pytest.mark.parametrize("marker", [9999, -999.9, -200, 32767, 1e30])
@pytest.mark.parametrize("form", [np.float32, np.float64, jnp.asarray, list, pd.DataFrame])
def test_a_repeated_far_value_is_named_and_becomes_a_gap(rng, marker, form):
    values = rng.normal(size=(30, 20))
    marked = rng.random(values.shape) < 0.02
    values[marked] = marker
    with pytest.warns(UserWarning, match=f"Took {marker:g} for a gap".replace("+", ".")):
        series = as_series(form(values))
    assert_array_equal(np.isnan(series.as_given()), marked)
    assert as_series(Dataset(values, np.arange(30))).complete
    assert np.isfinite(jaxts.read(pd.DataFrame(values), missing="none").values).all()


def test_repeated_values_that_are_data_stay(rng):
    noise, chosen = rng.normal(size=(30, 20)), rng.random((30, 20)) < 0.1
    closed, capped = np.where(chosen, 0, 1000 + noise), np.where(chosen, 100, noise)
    prices = np.where(chosen, 999, rng.uniform(0, 900, noise.shape))
    constant, square = (np.vstack([noise, row]) for row in ([1e4] * 20, [0] * 10 + [1e4] * 10))
    for values in (
        closed,
        constant,
        square,
        capped,
        prices,
        500.0 * chosen,
        rng.poisson(200, noise.shape),
    ):
        assert as_series(values).complete


def test_a_frame_of_bare_numbers_is_the_array(rng):
    values = np.column_stack([np.arange(9) % 2, rng.normal(size=(9, 5))]).astype(np.float32)
    for frame in (pd.DataFrame(values), pd.DataFrame(values, columns=list("abcdef"))):
        assert_array_equal(as_series(frame).as_given(), values, strict=True)


def test_a_column_that_is_left_out_is_reported():
    with pytest.warns(UserWarning, match="left out column 'height'"):
        assert list(as_series(WIDE.add_prefix("t").assign(height=1.5)).lengths) == [4, 4]


def test_masks_and_time_indexes_are_honoured():
    masked = np.ma.masked_equal([[0, -1, 2]], -1)
    assert_array_equal(as_series(masked).resampled(3).ravel(), [0, 1, 2])
    timed = [pd.Series([3, 0, 1], DAYS[[3, 0, 1]])]
    assert_allclose(as_series(timed).resampled(4).ravel(), [0, 1, 2, 3])


def test_results_come_back_by_id():
    result = Dataset(VALUES, np.array(["a", "b"])).by_id([1, 0])
    assert result.to_dict() == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "empty"),
        (np.ones((0, 3)), "empty"),
        (pd.DataFrame(), "empty"),
        (np.ones((3, 0)), "0 feature"),
        (np.ones((3, 1)), "one time step"),
        (np.ones(5), "Reshape your data"),
        (np.ones((2, 2, 2, 2)), "got shape"),
        (VALUES * 1j, "Complex"),
        (np.array([["1", "x"]]), "only numbers"),
        (np.array([DAYS]), "dates"),
        ([[1, 2], []], "Series 1 of X has shape"),
        ([[1, 2], [3, np.inf, 4]], "Series 1 of X contains infinity"),
        ({"a": [1, 2], "b": [NAN]}, "Series 'b' .* has no values"),
        (np.array([[[1, NAN], [2, NAN]]]), "Series 0 .* in channel 1"),
        ([np.ones((2, 5)), np.ones((2, 3))], "channel_axis=1"),
        ([pd.Series([1, 2], DAYS[[0, 0]])], "twice"),
        (pd.concat([LONG, LONG]), r"repeated.*jaxts\.read"),
        (pd.DataFrame({"load": list(VALUES)}), "column alone"),
        (pd.DataFrame({"unit": [1, 2] * 6, "cycle": np.arange(12) // 2, "v": 0.5}), "time='cycle'"),
        (pd.DataFrame({"a": 1.0, "b": NAN}, DAYS), "Series 'b' .* no values"),
        (scipy.sparse.eye_array(3), "sparse"),
        ("series.csv", r"jaxts\.read"),
    ],
)
def test_bad_input_names_its_fault(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_series(X)


def test_a_fitted_number_of_channels_is_checked():
    assert as_series(np.ones((1, 2, 3)), n_channels=3).n_channels == 3
    with pytest.raises(ValueError, match="fitted on 3"):
        as_series(VALUES, n_channels=3)
