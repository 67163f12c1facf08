"""The cases that users try first. They must come out exactly."""

import numpy as np
import pytest
from scipy import signal
from sklearn.metrics import adjusted_rand_score

import jaxts

TIME = np.linspace(0, 1, 64)
FAMILIES = {
    "waves": np.array(
        [
            np.sin(4 * np.pi * TIME),
            signal.square(4 * np.pi * TIME),
            2 * TIME - 1,
            signal.sawtooth(6 * np.pi * TIME),
            2 * np.exp(-(((TIME - 0.5) / 0.06) ** 2)),
        ]
    ),
    "sines": np.sin(np.pi * np.arange(2, 32)[:, None] * TIME),
    "bumps": 2 * np.exp(-(((TIME - (np.arange(30)[:, None] + 0.5) / 30) * 60) ** 2)),
    "scribbles": np.random.default_rng(1).normal(size=(30, len(TIME))),
}


def noisy(shapes, sizes, noise=0.1):
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.repeat(np.arange(len(shapes)), sizes))
    return shapes[classes] + noise * rng.normal(size=(len(classes), len(TIME))), classes


def assert_found(X, classes):
    k = classes.max() + 1
    for model in (jaxts.SDCTS(), jaxts.SDCTS(k), jaxts.NPEC(k)):
        assert adjusted_rand_score(classes, model.fit_predict(X)) == 1, model
        assert model.n_clusters_ == k


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("k", "size"), [(1, 6), (1, 60), (2, 3), (3, 2), (5, 12), (12, 5), (30, 2)]
)
def test_plainly_different_shapes(family, k, size):
    assert_found(*noisy(FAMILIES[family][:k], size))


@pytest.mark.parametrize(("family", "k"), [("waves", 1), ("waves", 5), ("sines", 30)])
def test_five_thousand_series(family, k):
    assert_found(*noisy(FAMILIES[family][:k], 5000 // k))


def test_very_unequal_groups():
    assert_found(*noisy(FAMILIES["waves"][:3], [500, 100, 10]))


@pytest.mark.parametrize("k", [1, 2, 5])
def test_exact_duplicates(k):
    assert_found(*noisy(FAMILIES["waves"][:k], 60 // k, noise=0))
    X, classes = noisy(FAMILIES["waves"][:k], 3, noise=0.05)
    assert_found(X.repeat(4, axis=0), classes.repeat(4))


@pytest.mark.parametrize("noise", [0, 0.05])
def test_rising_against_falling_lines(rng, noise):
    classes = np.arange(60) % 2
    slopes = (2 * classes - 1) * rng.uniform(0.5, 3, 60)
    X = np.outer(slopes, TIME) + rng.normal(size=(60, 1)) + noise * rng.normal(size=(60, len(TIME)))
    assert_found(X, classes)


def test_slight_shifts_make_no_clusters_of_their_own(rng):
    X, classes = noisy(FAMILIES["waves"][[0, 2, 4]], 20, noise=0.02)
    assert_found(np.array([np.roll(x, rng.integers(-1, 2)) for x in X]), classes)


def test_one_or_two_series():
    shapes = FAMILIES["waves"]
    assert jaxts.SDCTS().fit(shapes[:1]).predict(shapes).tolist() == [0] * 5
    assert jaxts.SDCTS().fit(shapes[:2]).n_clusters_ in (1, 2)
    assert_found(shapes[:2].repeat(2, axis=0), np.array([0, 0, 1, 1]))
    for model in (jaxts.SDCTS(2), jaxts.NPEC(2)):
        assert sorted(model.fit_predict(shapes[:2])) == [0, 1]
