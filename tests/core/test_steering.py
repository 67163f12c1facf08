import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxts.represent import steering
from tests.oracles import profile as oracle

pytestmark = pytest.mark.optimised

CLASSES = np.array([0, 1, 2, 0, 1, 0, 1, 1, -1, -1])
seeds = st.integers(0, 2**32 - 1)
loss = jax.jit(steering.neighborhood_loss)


@given(seeds)
def test_loss_matches_the_oracle(seed):
    rng = np.random.default_rng(seed)
    change, points = rng.normal(size=(3, 3)) / 5, rng.normal(size=(10, 3)) / 3
    constants = steering.SHARPNESS, steering.PENALTY
    expected = oracle.neighborhood_loss(change, points[:8], CLASSES[:8], *constants)
    assert float(loss(change, points, CLASSES)) == pytest.approx(expected, rel=1e-4)


def test_the_map_favours_the_feature_that_tells_classes_apart(rng):
    classes = np.arange(40) % 2
    points = np.column_stack([0.2 * classes, rng.normal(size=(40, 2)) / 2])
    stretches = np.linalg.norm(steering.learn_map(points, classes), axis=1)
    assert stretches[0] > 2 * stretches[1:].max()


@given(seeds)
def test_scores_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    points, diffused, examples = *rng.normal(size=(2, 20, 3)), rng.permutation(20)[:10]
    expected = oracle.class_scores(points, diffused, examples[:8], CLASSES[:8], steering.RIDGE)
    scores = steering.class_scores(points, diffused, examples, CLASSES, 3)
    np.testing.assert_allclose(scores, expected, atol=1e-3)
