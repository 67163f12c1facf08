import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxts.cluster.ensemble import vote, weigh_members
from tests.oracles import npec as oracle

pytestmark = pytest.mark.optimised


@pytest.mark.parametrize("n_members", [5, 6])
def test_weights_match_oracle(rng, x64, tuning, n_members):
    truth = rng.integers(3, size=40)
    noisy = rng.random((n_members, 40)) < rng.uniform(0.1, 0.5, (n_members, 1))
    members = np.where(noisy, rng.integers(3, size=noisy.shape), truth)
    standing = weigh_members(np.pad(members, ((0, 0), (0, 4))), 3, np.arange(44) < 40)
    beta = oracle.agreement(members, 3)
    np.testing.assert_allclose(standing.agreement, beta)
    np.testing.assert_allclose(standing.weights, (1 / beta) / np.sum(1 / beta))
    tables = [oracle.table(labels, members[beta.argmax()], 3) for labels in members]
    np.testing.assert_array_equal(standing.overlaps, tables)


@given(arrays(np.int32, (4, 10), elements=st.integers(0, 2)))
def test_votes_are_weighted_counts(members):
    weights = np.asarray(weigh_members(members, 3).weights)
    assert weights.sum() == pytest.approx(1)
    expected = [np.bincount(labels, weights, minlength=3) for labels in members.T]
    np.testing.assert_allclose(vote(members, weights, 3), expected, atol=1e-6)
