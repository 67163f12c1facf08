"""What can be shown about accelerators without one."""

import re

import jax
import numpy as np
import pytest

from jaxts import NPE
from jaxts.backend.tuning import ACCELERATOR, use_tuning
from jaxts.datasets import control_charts
from jaxts.represent.npe import preserving_axes
from tests.core.kernels import KERNELS, floats
from tests.transfers import transfers


def lowered(function, arguments, platform):
    with use_tuning(ACCELERATOR):
        return jax.jit(function).trace(*arguments).lower(lowering_platforms=(platform,)).as_text()


def faults(program):
    """Products of unstated precision, float64 values, and calls back to the host."""
    products = re.findall(r"stablehlo\.(?:dot_general|dot|convolution)\b.*", program)
    unstated = [line for line in products if not re.search(r"HIGHEST|algorithm", line)]
    return unstated + re.findall(r"[<x]f64>|callback", program)


@pytest.mark.parametrize("platform", [pytest.param("cuda", marks=pytest.mark.every_jax), "tpu"])
@pytest.mark.parametrize("name", KERNELS)
def test_kernel_lowers_at_a_stated_precision(name, platform):
    assert not faults(lowered(*KERNELS[name](), platform))


@pytest.mark.parametrize("name", KERNELS)
def test_float32_results_stay_float32_when_float64_is_enabled(name):
    function, arguments = KERNELS[name]()
    with jax.enable_x64():
        results = jax.tree.leaves(jax.eval_shape(function, *arguments))
    takes_floats = any(
        jax.numpy.result_type(leaf) == np.float32 for leaf in jax.tree.leaves(arguments)
    )
    assert not (takes_floats and any(result.dtype == np.float64 for result in results))


def test_faults_are_caught(x64):
    assert faults(lowered(lambda x: x @ x, (floats(3, 3),), "cuda"))
    assert faults(lowered(lambda x: x * np.ones(3), (floats(3),), "tpu"))


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_works_under_jit_and_vmap(name):
    function, arguments = KERNELS[name]()
    single = jax.jit(function)(*arguments)
    stacked = jax.tree.map(lambda leaf: jax.numpy.stack([leaf, leaf]), arguments)
    batched = jax.jit(jax.vmap(function))(*stacked)
    for one, two in zip(jax.tree.leaves(single), jax.tree.leaves(batched), strict=True):
        np.testing.assert_allclose(two[1], one, rtol=1e-3, atol=1e-3)


def test_npe_is_one_program_without_data_dependent_loops():
    # A GPU asks the host whether to go on at each step of such a loop.
    program = lowered(lambda x: preserving_axes(x, 10), (floats(2000, 16),), "cuda")
    assert "stablehlo.while" not in program
    assert not faults(program)


def test_npe_waits_as_often_for_many_points_as_for_few():
    waits = []
    for n_series in (120, 1200):
        with transfers() as seen:
            NPE(5).fit(control_charts(n_series, 24)[0])
        waits.append(seen.waits)
    assert waits[0] == waits[1]
    assert 0 < len(waits[0]) <= 4
