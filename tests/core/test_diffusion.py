import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxts.cluster.graph import JUMP, MOST_INCOMING, diffuse, neighbor_graph, slow_modes, spread
from jaxts.cluster.spectral import assign_sequentially
from jaxts.distances.neighbors import nearest_neighbors
from tests.oracles import profile as oracle

pytestmark = pytest.mark.optimised

SIZE, N_NEIGHBORS = 128, 6
seeds = st.integers(0, 2**32 - 1)


def graph_of(points, scale_rank=3):
    valid = np.arange(SIZE) < len(points)
    padded = np.pad(points, ((0, SIZE - len(points)), (0, 0)))
    neighbors = nearest_neighbors(padded, N_NEIGHBORS + 1, valid, padded)
    return jax.jit(neighbor_graph)(neighbors, valid, scale_rank), valid


def as_matrix(graph):
    return np.asarray(jax.jit(spread)(graph, np.eye(SIZE)))


@given(seeds, st.integers(8, SIZE), st.integers(1, 3))
def test_graph_matches_the_oracle(seed, n_points, scale_rank):
    points = np.random.default_rng(seed).normal(size=(n_points, 2))
    with jax.enable_x64():
        matrix = as_matrix(graph_of(points, scale_rank)[0])
    expected = np.pad(oracle.graph_matrix(points, N_NEIGHBORS, scale_rank), (0, SIZE - n_points))
    np.testing.assert_allclose(matrix, expected, atol=1e-8)


def test_a_hub_refuses_links_at_both_their_ends(rng, x64):
    points = np.vstack([np.zeros(60), np.diag(rng.uniform(1, 1.1, 60))])
    matrix = as_matrix(graph_of(points)[0])
    assert np.count_nonzero(matrix[0]) == N_NEIGHBORS + MOST_INCOMING
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-12)


@pytest.mark.parametrize("n_points", [12, 120])
def test_modes_match_the_dense_eigensolver(rng, tuning, n_points):
    points = rng.normal(size=(n_points, 2)) + 9 * (np.arange(n_points) % 2)[:, None]
    graph, valid = graph_of(points)
    modes = jax.jit(slow_modes)(graph, valid, rng.normal(size=(SIZE, 32)))
    matrix = oracle.graph_matrix(points, N_NEIGHBORS, 3)
    rates, cosines = oracle.walk_products(matrix, JUMP, 20)
    np.testing.assert_allclose(np.asarray(modes.rates)[:3], rates[:3], atol=1e-4)
    embedded = np.asarray(diffuse(modes, 20.0))
    np.testing.assert_allclose(
        embedded @ embedded.T, np.pad(cosines, (0, SIZE - n_points)), atol=5e-3
    )


@given(seeds, st.floats(-0.2, 0.9))
def test_sequential_assignment_matches_the_oracle(seed, least_cosine):
    points = np.random.default_rng(seed).normal(size=(30, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    expected = [np.mean(each, axis=0) for each in oracle.sequential_clusters(points, least_cosine)]
    np.testing.assert_allclose(assign_sequentially(points, least_cosine), expected, atol=1e-9)
