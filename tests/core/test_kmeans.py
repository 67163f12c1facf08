import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxts.backend.selection import fold_selected
from jaxts.backend.tuning import ACCELERATOR, CPU, use_tuning
from jaxts.cluster.kmeans import bounded
from jaxts.cluster.kmeans.assignment import assign
from jaxts.cluster.kmeans.lloyd import lloyd
from jaxts.cluster.kmeans.seeding import seed_centres
from jaxts.tracking.device import DeviceSlice
from jaxts.tracking.splits import Spread, best_splits, separations
from tests.oracles import kmeans as oracle

pytestmark = pytest.mark.optimised

N, K = 400, 11

seeds = st.integers(0, 2**32 - 1)
# Each tuning and each way to a distance once: a compilation costs more than all the examples.
settings = pytest.mark.parametrize(
    ("tuning", "n_features"), [(CPU, 2), (ACCELERATOR, 10)], ids=["cpu-2", "accelerator-10"]
)


def problem(seed, n_features):
    """Weighted blobs with padding, and a start of which up to two centres take no points."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(N, n_features)) + 3 * rng.integers(3, size=(N, 1))
    weights = rng.uniform(0.5, 2, N) * (rng.random(N) < 0.9)
    centres = points[:K].copy()
    centres[: rng.integers(3)] += 1000
    return points, weights, centres


def run_bounded(points, weights, centres, max_iter):
    state = bounded.begin(weights, centres)
    for passes in (min(3, max_iter + 1), max_iter + 1):
        state = bounded.advance(state, points, weights, passes)
    return bounded.conclude(state, points, weights, max_iter)


@pytest.mark.parametrize("n_features", [3, 10])
def test_assign_finds_the_two_nearest_of_the_centres_in_use(rng, tuning, n_features):
    points, centres = rng.normal(size=(N, n_features)), rng.normal(size=(K, n_features))
    centres[4], centres[7] = np.inf, centres[2]
    nearest = jax.jit(assign)(points, centres)
    distances = oracle.squared_distances(points, centres)
    np.testing.assert_array_equal(nearest.labels, distances.argmin(axis=1))
    np.testing.assert_allclose(nearest.distance, np.sort(distances)[:, 0], rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(nearest.runner_up, np.sort(distances)[:, 1], rtol=1e-5, atol=1e-5)


@settings
@pytest.mark.parametrize("driver", [lloyd, run_bounded])
@given(seed=seeds, max_iter=st.sampled_from([1, 4, 300]))
def test_both_drivers_give_lloyds_result(driver, tuning, n_features, seed, max_iter):
    points, weights, start = problem(seed, n_features)
    with use_tuning(tuning), jax.enable_x64():
        result = jax.device_get(driver(points, weights, start, max_iter))
    centres, labels, inertia, n_iter = oracle.lloyd(points, weights, start, max_iter)
    np.testing.assert_array_equal(result.labels, labels)
    np.testing.assert_allclose(result.centres, centres, atol=1e-10)
    assert result.inertia == pytest.approx(inertia)
    assert result.n_iter == n_iter


def test_few_points_are_at_risk_at_the_end(x64):
    points, weights, centres = problem(1, 2)
    with use_tuning(CPU):
        state = bounded.advance(bounded.begin(weights, centres), points, weights, 300)
    real = weights > 0
    assert np.mean(state.limit[real] <= state.drift[state.labels[real]]) < 0.05


@settings
@given(seed=seeds, k=st.integers(1, K))
def test_seeding_matches_the_oracle_for_any_k(tuning, n_features, seed, k):
    points, weights, _ = problem(seed, n_features)
    draws = np.random.default_rng(seed).random((K, 4))
    with use_tuning(tuning), jax.enable_x64():
        centres = np.asarray(seed_centres(points, weights, draws, k))
    np.testing.assert_array_equal(centres[:k], oracle.greedy_seeds(points, weights, draws[:k]))
    assert np.isinf(centres[k:]).all()


def test_random_seeds_are_distinct_points(rng):
    points = np.repeat(rng.normal(size=(K, 2)), 30, axis=0).astype(np.float32)
    centres = seed_centres(points, np.ones(len(points)), rng.random((K, 1)), K, spread=False)
    np.testing.assert_array_equal(np.unique(centres, axis=0), np.unique(points, axis=0))


@jax.jit
def count_visits(mask):
    visits = jnp.zeros(len(mask), int)
    return fold_selected(lambda total, rows: total.at[rows].add(1, mode="drop"), visits, mask, 48)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_each_selected_row_is_visited_once(rng, tuning, share):
    mask = rng.random(333) < share
    np.testing.assert_array_equal(count_visits(mask), mask)


def test_separation_is_the_distance_in_standard_deviations(rng, x64):
    """Cluster 0 is one Gaussian, 1 is two that lie 10 apart, and 2 lies 7 from 0."""
    places = np.array([[0, 0], [40, 5], [40, -5], [7, 0]])
    points = rng.normal(size=(N, 2)) + places.repeat([120, 80, 80, 120], axis=0)
    centres = np.full((K, 2), np.inf)
    centres[:3] = [0, 0], [40, 0], [7, 0]
    weights = np.ones(N)
    with use_tuning(CPU):
        state = bounded.advance(bounded.begin(weights, centres), points, weights, 300)
    device = DeviceSlice(points, weights, state)
    splits = best_splits(device, Spread(np.zeros(2), np.inf))
    assert splits.separation[0] < 3.3
    assert splits.separation[1] == pytest.approx(10, rel=0.15)
    assert separations(device, Spread(np.zeros(2), np.inf))[0, 2] == pytest.approx(7, rel=0.15)
    assert separations(device, Spread(np.array([3.0, 99]), np.inf))[0, 2] == pytest.approx(
        3.5, rel=0.15
    )
    assert separations(device, Spread(np.zeros(2), 0.25))[0, 2] == pytest.approx(14, rel=0.15)
    halves = points[120:280].reshape(2, 80, 2)
    np.testing.assert_allclose(
        sorted(splits.halves[1].tolist(), key=lambda half: -half[1]), halves.mean(axis=1)
    )
    assert splits.gain[1] == pytest.approx(160 * halves.mean(axis=1).var(axis=0).sum())
