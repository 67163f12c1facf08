"""The store of compiled programs is bounded, and no call hangs: on threads, or after a fork."""

import gc
import multiprocessing
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from sklearn.base import clone

import jaxts
from jaxts.backend import programs
from jaxts.backend.programs import program
from jaxts.datasets import cylinder_bell_funnel

every_jax = pytest.mark.every_jax
X = cylinder_bell_funnel(55, 32)[0]
FUNCTIONS = {
    "feature_points": jaxts.feature_points,
    "compress": lambda X: jaxts.compress(X, 0.5),
    "shape_similarity": jaxts.shape_similarity,
    "silhouette": lambda X: jaxts.metrics.silhouette(X, np.arange(len(X)) % 3),
    "validity_index": lambda X: jaxts.metrics.validity_index(X, np.arange(len(X)) % 3),
    "sweep": lambda X: jaxts.sweep(jaxts.KMeans(), X, {"n_clusters": [2, 3]}),
}
MODELS = [
    jaxts.SDCTS(3),
    jaxts.SDCTS.as_published(),
    jaxts.NPEC(3, n_members=7),
    jaxts.NPEC.as_published(3, n_components=6, n_members=7),
    jaxts.NPE(6),
    jaxts.ShapeProfile(),
    jaxts.KMeans(3),
    jaxts.DKCA(3),
]


@pytest.fixture
def store(monkeypatch):
    """An empty store of three programs."""
    monkeypatch.setattr(programs, "_store", type(programs._store)())
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 3)
    return programs._store


@every_jax
def test_the_programs_used_longest_ago_are_dropped(store):
    traced = []
    doubled = program()(lambda values: traced.append(len(values)) or 2 * values)
    for size in (1, 2, 3, 1, 4, 1, 3, 2):
        np.testing.assert_array_equal(doubled(np.ones(size)), np.full(size, 2))
    assert traced == [1, 2, 3, 4, 2]
    assert len(store) == 3


@every_jax
def test_dropped_programs_are_freed(store):
    doubled, client = program()(lambda values: 2 * values), jax.devices()[0].client
    doubled(np.ones(1))
    first = weakref.ref(*store.values())
    gc.collect()
    before = len(client.live_executables())
    for size in range(2, 12):
        doubled(np.ones(size))
    gc.collect()
    assert first() is None
    assert len(client.live_executables()) <= before + 2


@every_jax
def test_static_arguments_and_precision_get_programs_of_their_own(store):
    power = program(static=("exponent",))(lambda values, exponent: values**exponent)
    assert [power(np.array(2.0), 2), power(np.array(2.0), exponent=3)] == [4, 8]
    with jax.enable_x64():
        assert power(np.array(2.0), 2).dtype == np.float64
    assert jax.vmap(lambda value: power(value, 5))(np.array([2.0])) == 32
    assert len(store) == 3


@every_jax
def test_transforms_and_factorisations_finish_on_many_threads(rng):
    spectra = program()(lambda rows: abs(jax.numpy.fft.rfft(rows + 1)))
    factors = program()(lambda matrices: jax.numpy.linalg.cholesky(matrices))
    rows, matrices = rng.random((2048, 256), np.float32), np.tile(4 * np.eye(20), (2048, 1, 1))
    with ThreadPoolExecutor(8) as pool:
        powers = list(pool.map(lambda _: float(np.asarray(spectra(rows))[0, 0]), range(400)))
        roots = list(pool.map(lambda _: float(np.asarray(factors(matrices))[0, 0, 0]), range(32)))
    assert powers == pytest.approx([rows[0].sum() + 256] * 400, abs=1e-2)
    assert roots == [2] * 32


@every_jax
def test_a_default_fit_of_several_blocks_finishes():
    X, classes = cylinder_bell_funnel(2250, 131)
    for _ in range(3):
        assert jaxts.metrics.purity(classes, jaxts.SDCTS().fit(X).labels_) > 0.9


@every_jax
def test_a_sweep_of_npec_on_threads_finishes():
    grid = {"n_neighbors": [18, 20], "n_components": [3, 4], "random_state": range(6)}
    series = cylinder_bell_funnel(1000, 64)[0]
    table = jaxts.sweep(jaxts.NPEC(3, 4, n_neighbors=20), series, grid, finalists=1)
    assert table["silhouette"].notna().sum() == 24


def outcome_in_a_fork(call):
    def work():
        try:
            call()
            sender.send("finished")
        except RuntimeError as error:
            sender.send(str(error))

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=work)
    worker.start()
    try:
        return receiver.recv() if receiver.poll(20) else "no answer"
    finally:
        worker.kill()
        worker.join()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
class TestForkedWorkers:
    @every_jax
    @pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
    def test_an_estimator_names_the_remedy(self, model):
        fitted = clone(model).fit(X)
        use = getattr(fitted, "predict", None) or fitted.transform
        assert "spawn" in outcome_in_a_fork(lambda: use(X))
        assert "spawn" in outcome_in_a_fork(lambda: clone(model).fit(X.repeat(100, axis=0)))

    @pytest.mark.parametrize("name", FUNCTIONS)
    def test_a_function_names_the_remedy(self, name):
        # The parent's threads are gone in the child.
        jaxts.feature_points(many := X.repeat(400, axis=0))
        assert "spawn" in outcome_in_a_fork(lambda: FUNCTIONS[name](many[::4]))
