import re

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxts.backend.tuning import ACCELERATOR, use_tuning
from jaxts.represent.feature_points import LONG_SERIES, feature_points, points_within_budget
from jaxts.represent.segments import segments
from tests.oracles import sdcts as oracle

pytestmark = pytest.mark.optimised

# Small whole numbers bring flat runs and exactly straight stretches.
stepped = arrays(np.float64, (4, 24), elements=st.integers(-2, 2))


def walks(rng, n_series, length):
    return oracle.unit_range(rng.normal(size=(n_series, length)).cumsum(axis=1))


def test_worked_example():
    X = np.array([[0.0, 1, 2, 3, 2, 1, 1, 1, 1], [0, 2, 4, 4, 4, 4, 3, 2, 1]])
    kept = [np.flatnonzero(row).tolist() for row in feature_points(X, 0.05)]
    assert kept == [[0, 3, 5, 8], [0, 2, 5, 8]]


@pytest.mark.parametrize("shape", [(3, 1), (3, 2), (3, 3), (140, 70), (3, LONG_SERIES + 500)])
def test_matches_oracle(rng, x64, tuning, shape):
    X = walks(rng, *shape) + 0.05 * rng.normal(size=shape) * (np.arange(shape[0]) % 2)[:, None]
    X[0] = X[0].round(1)
    np.testing.assert_array_equal(feature_points(X, 0.0751), oracle.feature_mask(X, 0.0751))


@given(stepped, st.sampled_from([0.0137, 0.3137, 1.137]))
def test_flat_runs_match_oracle(X, max_error):
    np.testing.assert_array_equal(feature_points(X, max_error), oracle.feature_mask(X, max_error))


@pytest.mark.every_jax
@given(stepped, arrays(np.int32, 4, elements=st.integers(1, 24)))
def test_padding_is_ignored(X, lengths):
    kept = feature_points(X, 0.3137, lengths)
    for row, x, length in zip(kept, X, lengths, strict=True):
        np.testing.assert_array_equal(np.flatnonzero(row), oracle.feature_times(x[:length], 0.3137))


@pytest.mark.parametrize("window", [2048, 16])
def test_blocks_of_steps_match_oracle_on_long_flat_runs_and_padding(rng, x64, window):
    X = (rng.normal(size=(140, 70)) * (rng.random((140, 70)) < rng.random((140, 1)) ** 3)).cumsum(1)
    lengths = rng.integers(1, 71, 140)
    X[np.arange(70) >= lengths[:, None]] = np.nan
    with use_tuning(ACCELERATOR._replace(chord_window=window, block_elements=2**10)):
        for max_error in (0.0137, 0.3137, 1.137):
            for row, x, n in zip(feature_points(X, max_error, lengths), X, lengths, strict=True):
                assert (
                    np.flatnonzero(row).tolist() == oracle.feature_times(x[:n], max_error).tolist()
                )


def test_an_accelerator_never_waits_within_feature_points():
    with use_tuning(ACCELERATOR):
        for shape in [(16, 100_000), (100_000, 1000)]:
            program = str(jax.make_jaxpr(feature_points)(jax.ShapeDtypeStruct(shape, "f4"), 0.1))
            assert "while" not in program
            assert max(map(int, re.findall(r"length=(\d+)", program))) < shape[1] / 14


@given(stepped, st.integers(2, 24))
def test_budget_is_kept(X, most):
    kept = np.asarray(points_within_budget(X, most))
    assert kept[:, [0, -1]].all()
    assert kept.sum(axis=1).max() <= most


def test_budget_is_nearly_used(rng):
    assert np.asarray(points_within_budget(walks(rng, 4, 24), 8)).sum(axis=1).min() >= 6


def test_segments_match_interpolation(rng, x64, tuning):
    X = walks(rng, 5, 40)
    kept = oracle.feature_mask(X, 0.05)
    lines = jax.device_get(segments(X, kept))
    for row, times in enumerate(map(np.flatnonzero, kept)):
        level = np.interp(np.arange(40), times, X[row, times])
        lengths = np.diff(times)
        np.testing.assert_allclose(lines.level[row], level, atol=1e-12)
        np.testing.assert_allclose(lines.slope[row, :-1], np.diff(level), atol=1e-12)
        np.testing.assert_array_equal(lines.length[row, :-1], lengths.repeat(lengths))
        np.testing.assert_allclose(lines.rise[row, :-1], np.diff(X[row, times]).repeat(lengths))
