"""Input of a slightly different size, or another threshold or seed, must not compile again."""

import jax
import pytest

import jaxts

X = jaxts.datasets.cylinder_bell_funnel(63, 32)[0]
CALLS = {
    "feature_points": lambda X, turn: jaxts.feature_points(X, 0.1 + turn / 10),
    "shape_similarity": lambda X, turn: jaxts.shape_similarity(X, max_error=0.1 + turn / 10),
    "SDCTS": lambda X, turn: jaxts.SDCTS(3, random_state=turn).fit(X).predict(X[turn:]),
    "published SDCTS": lambda X, turn: jaxts.SDCTS.as_published(threshold=0.2 + turn / 99).fit(X),
    "NPEC": lambda X, turn: jaxts.NPEC(3, n_members=7, random_state=turn).fit(X).predict(X),
    "KMeans": lambda X, turn: jaxts.KMeans(3 + turn, random_state=turn).fit(X).predict(X),
    "DKCA": lambda X, turn: jaxts.DKCA.as_published(3).fit([X[1 + turn :], X]),
}


@pytest.fixture
def compilations():
    seen = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            seen.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    jax.jit(lambda: 0)()
    assert seen.pop()
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("name", CALLS)
def test_like_sizes_share_their_compilations(name, compilations):
    CALLS[name](X[:55], 0)
    compilations.clear()
    for turn, n_series in enumerate([52, 57, 58, 61], start=1):
        CALLS[name](X[:n_series], turn)
    assert not compilations


def test_like_lengths_share_the_programs_of_the_published_shapes(compilations):
    for n_steps in (32, 31, 24, 17):
        compilations.clear()
        jaxts.compress(X[:55, :n_steps], 0.5)
        for name in ("feature_points", "shape_similarity", "published SDCTS"):
            CALLS[name](X[:55, :n_steps], 0)
        assert n_steps == 32 or not compilations


def test_compilations_grow_with_the_logarithm_of_the_size(compilations):
    for n_series in range(200, 1000, 20):
        jaxts.feature_points(X.repeat(16, axis=0)[:n_series, :8])
    assert len(compilations) <= 10
