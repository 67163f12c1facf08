"""The series estimators and sweeps give one device's result on several devices and hosts."""

import jax
import numpy as np
import pytest
from jax.sharding import AbstractMesh, AxisType, NamedSharding, PartitionSpec

import jaxts
from jaxts.backend.devices import ROWS, as_mesh, use_mesh
from jaxts.backend.tuning import ACCELERATOR, use_tuning
from tests.core.kernels import KERNELS
from tests.core.test_portability import faults
from tests.workers import run_workers


def results(devices="all"):
    X = jaxts.datasets.cylinder_bell_funnel(61, 32)[0]
    models = [
        jaxts.SDCTS.as_published(devices=devices),
        jaxts.NPEC.as_published(3, n_components=6, n_members=7, devices=devices),
    ]
    labels = [(model.fit_predict(X), model.predict(X[:5])) for model in models]
    table = jaxts.sweep(jaxts.SDCTS(), X, {"n_clusters": [2, 3]}, finalists=1, devices=devices)
    return labels, table["silhouette"].to_numpy(), table.best_estimator_.labels_


@pytest.mark.parametrize(
    "machines",
    [pytest.param({"n_devices": 4}, marks=pytest.mark.every_jax), {"n_hosts": 2}],
    ids=str,
)
def test_results_match_one_device(tmp_path, machines):
    expected = jax.tree.leaves(results(None))
    for host in run_workers("tests.test_devices:results", tmp_path, **machines):
        for actual, reference in zip(jax.tree.leaves(host), expected, strict=True):
            np.testing.assert_allclose(actual, reference, atol=1e-4)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("name", ["shape_similarity", "nearest_neighbors"])
def test_spread_kernels_lower(name, platform):
    function, arguments = KERNELS[name]()
    mesh = AbstractMesh((3,), (ROWS,), (AxisType.Auto,))
    everywhere = NamedSharding(mesh, PartitionSpec())
    shapes = [jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=everywhere) for a in arguments]
    with use_mesh(mesh), use_tuning(ACCELERATOR):
        exported = jax.export.export(jax.jit(function), platforms=[platform])(*shapes)
    assert exported.nr_devices == 3
    assert "all_gather" in exported.mlir_module()
    assert not faults(exported.mlir_module())


@pytest.mark.parametrize("devices", [0, 1000, "gpu", [], ["cpu"], 1.5])
def test_impossible_devices_are_named(devices):
    with pytest.raises(ValueError, match="devices must be"):
        as_mesh(devices)
