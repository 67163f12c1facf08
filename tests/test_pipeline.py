"""The default fit stays on the device, and compiles few programs."""

import jax
import numpy as np
import pytest

import jaxts
from benchmarks.everyday_data import trends
from jaxts.backend import programs
from jaxts.cluster.spectral import N_FOUNDERS, N_MODES, TIMES
from tests.transfers import transfers

INPUTS = {
    "profile": jaxts.datasets.cylinder_bell_funnel(1000, 61)[0],
    "outline": trends(np.random.default_rng(0), 1000, 61)[0],
}
cases = pytest.mark.parametrize(("name", "k"), [(name, k) for name in INPUTS for k in (None, 3)])


def fit(name, k):
    model = jaxts.SDCTS(k, n_landmarks=240).fit(INPUTS[name])
    assert model.similarity_ == name


@cases
def test_only_scalars_rows_to_assign_and_results_come_back(name, k):
    with transfers() as seen:
        fit(name, k)
    arrays = [each for each in seen.to_host if each.shape and "placement.py" not in each.place]
    rows = (len(TIMES), min(N_FOUNDERS, 256) + N_MODES, N_MODES)
    assert [each.shape for each in arrays] == [rows] * (name == "profile" and k is None)
    assert all(len(each.shape) <= 1 for each in seen.to_host if "placement.py" in each.place)


@cases
def test_each_series_goes_to_the_device_once(name, k):
    with transfers() as seen:
        fit(name, k)
    blocks = [each.shape[0] for each in seen.to_device if each.shape[1:] == (1, 64)]
    assert 1000 <= sum(blocks) < 1000 + blocks[0] + blocks[-1]


@cases
def test_a_first_fit_compiles_at_most_eight_programs(name, k, monkeypatch):
    keys, stored, eager = set(), programs._stored, []
    monkeypatch.setattr(programs, "_stored", lambda key, build: keys.add(key) or stored(key, build))
    fit(name, k)
    assert len(keys) <= 8, [key[0].__name__ for key in keys]

    # An operation outside a program would compile too, at a size that no other test has.
    def listen(event, seconds, **details):
        eager.extend([details["fun_name"]] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        jaxts.SDCTS(k, n_landmarks=237).fit(INPUTS[name][:991, :59])
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not eager
