import os
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import settings

from jaxts.backend import programs
from jaxts.backend.tuning import ACCELERATOR, CPU, use_tuning

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
jax.config.update("jax_numpy_rank_promotion", "raise")
# Tracing again takes time. This many hold about half of the memory maps that a process may have.
programs.MOST_PROGRAMS = 192
# Several test processes may share one GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(autouse=True)
def optimiser(request):
    """On small data, XLA's optimiser takes far longer than it saves."""
    wanted = request.node.get_closest_marker("optimised") or jax.default_backend() != "cpu"
    jax.config.update("jax_disable_most_optimizations", not wanted)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x64():
    with jax.enable_x64():
        yield


@pytest.fixture(params=[CPU, ACCELERATOR], ids=["cpu-tuning", "accelerator-tuning"])
def tuning(request):
    """Run a test with each backend's loop orders, whatever the hardware."""
    with use_tuning(request.param):
        yield request.param


@pytest.fixture(scope="session")
def data_folder():
    """Real data sets, which are not part of the repository (see docs/development.md)."""
    folder = os.environ.get("JAXTS_DATA")
    if not folder:
        pytest.skip("JAXTS_DATA is not set")
    return Path(folder)
