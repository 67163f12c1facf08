"""The recorder of transfers catches every way to write one."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxts.backend.programs import program
from tests.transfers import transfers

pytestmark = pytest.mark.every_jax

VALUES = np.ones((2, 3), np.float32)


@program()
def doubled(values):
    return 2 * values


def on_another_thread(values):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(np.asarray, values).result()


ARRAY_FETCHES = {
    "asarray": np.asarray,
    "array": np.array,
    "ufunc": np.sqrt,
    "concatenate": lambda values: np.concatenate([values, VALUES]),
    "assignment": lambda values: VALUES.copy().__setitem__(..., values),
    "memoryview": memoryview,
    "device_get": lambda values: jax.device_get(values),
    "tolist": lambda values: values.tolist(),
    "str": str,
    "thread": on_another_thread,
}
SCALAR_FETCHES = {
    "item": lambda value: value.item(),
    "bool": bool,
    "int": int,
    "float": float,
    "index": range,
}
SENDS = {
    "device_put": jax.device_put,
    "device_put on a device": lambda values: jax.device_put(values, jax.devices()[0]),
    "asarray": jnp.asarray,
    "array": jnp.array,
    "eager": jnp.sqrt,
    "jit": jax.jit(lambda values: values + 1),
    "program": doubled,
}


@pytest.mark.parametrize(
    ("fetch", "shape"),
    [pytest.param(fetch, (2, 3), id=name) for name, fetch in ARRAY_FETCHES.items()]
    + [pytest.param(fetch, (), id=name) for name, fetch in SCALAR_FETCHES.items()],
)
def test_a_fetch_is_seen_and_is_a_wait(fetch, shape):
    values = doubled(np.ones(shape, np.int32))
    with transfers() as seen:
        fetch(values)
    assert [each.shape for each in seen.to_host] == [shape]
    assert (len(seen.waits), seen.to_device) == (1, [])


@pytest.mark.parametrize("name", SENDS)
def test_a_send_is_seen_in_warm_calls_too(name):
    SENDS[name](VALUES)
    with transfers() as seen:
        SENDS[name](VALUES)
        SENDS[name](VALUES)
    assert [each.shape for each in seen.to_device] == [(2, 3), (2, 3)]
    assert all(each.place.startswith("tests/test_transfers.py:") for each in seen.to_device)
    assert (seen.waits, seen.to_host) == ([], [])


def test_a_tree_is_one_wait():
    tree = doubled(VALUES), doubled(VALUES)
    with transfers() as seen:
        tree[0].block_until_ready()
        jax.block_until_ready(tree)
        jax.device_get(tree)
    assert (len(seen.waits), len(seen.to_host)) == (3, 2)


def test_work_that_stays_on_one_side_is_not_recorded():
    values = doubled(VALUES)
    with transfers() as seen:
        doubled(doubled(jax.device_put(values)))
        jax.device_get(np.sqrt(VALUES))
    np.asarray(doubled(VALUES))
    assert seen == ([], [], [])
