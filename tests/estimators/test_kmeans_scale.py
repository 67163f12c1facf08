"""One device's result comes out on several, on several hosts, streamed and in a sweep."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.sharding import AbstractMesh, NamedSharding

import jaxts
from jaxts.backend.devices import ROWS, SPLIT, use_mesh
from jaxts.backend.tuning import ACCELERATOR, use_tuning
from jaxts.cluster.kmeans import bounded, points, seeding
from jaxts.tracking import device, splits
from tests.estimators.kmeans_worker import results
from tests.workers import run_workers

WORKER = "tests.estimators.kmeans_worker:on_all_devices"


@pytest.fixture(scope="module")
def expected():
    return results(None)


def check_hosts(hosts, expected):
    for model, labels in enumerate(expected["labels"]):
        joined = np.concatenate([host["labels"][model] for host in hosts])
        np.testing.assert_array_equal(joined, labels)
    for host in hosts:
        for centres, reference in zip(host["centres"], expected["centres"], strict=True):
            np.testing.assert_allclose(centres, reference, atol=1e-4)
        np.testing.assert_allclose(host["inertias"], expected["inertias"], rtol=1e-5)
        assert host["best"] == expected["best"] == {"n_clusters": 3}
        pd.testing.assert_frame_equal(host["flows"], expected["flows"])
        pd.testing.assert_frame_equal(host["events"], expected["events"])
    assert "split" in set(expected["events"].kind)
    assert "NaN in row 3" in hosts[0]["refusal"]


@pytest.mark.every_jax
def test_four_devices(tmp_path, expected):
    hosts = run_workers(WORKER, tmp_path, n_devices=4)
    check_hosts(hosts, expected)
    assert hosts[0]["shares"] == [0.25] * 4


def test_two_hosts_with_their_own_rows(tmp_path, expected):
    hosts = run_workers(WORKER, tmp_path, n_hosts=2)
    check_hosts(hosts, expected)
    assert [host["shares"] for host in hosts] == [[0.5], [0.5]]
    assert "host 0 was refused" in hosts[1]["refusal"]


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_sharded_kernels_lower(platform):
    def fit(rows, weights):
        draws = jnp.full((8, 3), 0.5, rows.dtype)
        centres, _ = seeding.add_seeds(seeding.no_seeds(rows, draws), rows, weights, draws, 0, 5)
        first = device.DeviceSlice(rows, weights, bounded.begin(weights, centres))
        then = device.edit(first, jnp.arange(16).reshape(2, 8), centres, None)
        then = then._replace(state=bounded.advance(then.state, *then[:2], 9))
        blur = splits.Spread(splits.rounding_variance(then), 9.0)
        return splits.best_splits(then, blur), splits.separations(then, blur)

    mesh = AbstractMesh((4,), (ROWS,))
    shapes = [
        jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh, SPLIT))
        for shape in ((512, 12), (512,))
    ]
    with use_mesh(mesh), use_tuning(ACCELERATOR):
        exported = jax.export.export(jax.jit(fit), platforms=[platform])(*shapes)
    assert exported.nr_devices == 4
    assert "all_reduce" in exported.mlir_module()


def test_a_file_larger_than_the_device_is_streamed(rng, tmp_path, monkeypatch):
    X, weights = 1e6 + rng.normal(size=(1500, 2)), rng.uniform(0.5, 2, 1500)
    np.save(tmp_path / "points.npy", X)
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    whole = jaxts.KMeans(5, init=X[:5], tol=0).fit(X, sample_weight=weights)

    monkeypatch.setattr(points, "_rows_that_fit", lambda rows: 1220)
    monkeypatch.setattr(points, "BLOCK", 6100)
    streamed = jaxts.KMeans(5, init=X[:5], tol=0).fit(mapped, sample_weight=weights)
    np.testing.assert_array_equal(streamed.labels_, whole.labels_)
    np.testing.assert_array_equal(streamed.predict(mapped), whole.labels_)
    assert (streamed.inertia_, streamed.n_iter_) == (
        pytest.approx(whole.inertia_, rel=1e-5),
        whole.n_iter_,
    )
    for init in ("k-means++", np.vstack([X[:4], [0, 0]])):
        model = jaxts.KMeans(5, init=init).fit(mapped, sample_weight=weights)
        assert model.inertia_ < 1.05 * whole.inertia_
    X[1400] = np.nan
    with pytest.raises(ValueError, match="NaN in row 1400"):
        jaxts.KMeans(5).fit(X)


def test_each_row_of_a_sweep_is_its_single_fit(rng):
    X = rng.normal(size=(610, 2))
    table = jaxts.sweep(jaxts.KMeans(), X, {"n_clusters": [2, 7, 12], "random_state": [0, 1]})
    for row in table.itertuples():
        single = jaxts.KMeans(row.n_clusters, random_state=row.random_state).fit(X)
        assert row.inertia == pytest.approx(single.inertia_, rel=1e-6)
