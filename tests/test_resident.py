"""What is kept on the device for a model, and the threads that feed the device."""

import gc
import weakref

import jax
import numpy as np
import pytest

from jaxts.backend.resident import resident
from jaxts.backend.streaming import run_blocks


def test_a_model_is_prepared_once_and_freed_with_its_arrays():
    prepare = resident(lambda model: jax.device_put(model[0]))
    model = (np.zeros(4096, np.float32), 0.5)
    kept = weakref.ref(prepare(model))
    assert prepare(model) is kept()
    assert prepare((model[0], 0.25)) is not kept()
    with jax.enable_x64():
        assert prepare(model) is not kept()
    del model
    gc.collect()
    assert kept() is None


def test_nested_blocks_finish_in_order():
    def total(depth):
        return sum(run_blocks(total, [depth - 1] * 6)) if depth else 1

    assert list(run_blocks(total, [3, 0, 2, 4])) == [216, 1, 36, 1296]


def test_a_failed_block_stops_the_rest():
    begun = []
    with pytest.raises(ZeroDivisionError):
        list(run_blocks(lambda block: begun.append(block) or 1 / (block - 2), range(10_000)))
    assert 2 in begun
    assert len(begun) < 1000
