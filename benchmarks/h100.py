"""Compile the programs that each call runs for an H100, on a machine with no GPU.

Usage: JAX_PLATFORMS=cpu python -m benchmarks.h100 [PATTERN ...]

It needs `jax[cuda13]`. The calls run on the CPU, with the accelerator's tuning. There are no run
times, and compile times leave out autotuning, which needs the card.
"""

import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import NamedTuple
from unittest.mock import patch

import jax
import numpy as np
from jax.experimental import topologies

import jaxts
from jaxts.backend import programs
from jaxts.backend.tuning import ACCELERATOR, use_tuning
from jaxts.distances.names import METRICS
from tests.transfers import transfers

CARD = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "shared_memory_per_block": 48 * 1024,
    "shared_memory_per_block_optin": 227 * 1024,
    "shared_memory_per_core": 228 * 1024,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "memory_bandwidth": 3350 * 10**9,
    "l2_cache_size": 50 * 2**20,
    "device_memory_size": 79 * 2**30,
}
TARGET = (
    f"gpu_device_info {{ {' '.join(f'{name}: {value}' for name, value in CARD.items())} "
    "cuda_compute_capability { major: 9 } } platform_name: 'CUDA' runtime_version { major: 13 } "
    "dnn_version_info { major: 9 minor: 22 } device_description_str: 'NVIDIA H100 80GB HBM3'"
)
LAUNCH = re.compile(r" (fusion|custom-call|copy|sort)\(")


class Report(NamedTuple):
    name: str
    seconds: float
    scratch: int
    launches: int
    """Outside loops. Every branch of a conditional counts."""

    loops: list[str]
    """Each as `launches x steps [inner loops]`. At each of `?` steps, the card waits."""


def calls() -> dict[str, Callable[[], object]]:
    X = jaxts.datasets.cylinder_bell_funnel(2000, 128)[0]
    # Large enough for the bounded k-means.
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(200, 64)).repeat(1500, 0) + rng.random((300_000, 64))).astype("f4")
    moved = points[:, :8] + (rng.random((len(points), 1)) < 0.01)
    return {
        "SDCTS": lambda: jaxts.SDCTS().fit(X).predict(X),
        "published SDCTS": lambda: jaxts.SDCTS.as_published().fit(X[:500]).predict(X[:500]),
        "NPEC": lambda: jaxts.NPEC(3).fit(X).predict(X),
        "published NPEC": lambda: jaxts.NPEC.as_published(3).fit(X).predict(X),
        "ShapeProfile": lambda: jaxts.ShapeProfile().fit_transform(X),
        "NPE": lambda: jaxts.NPE().fit_transform(X),
        "KMeans": lambda: jaxts.KMeans(64).fit(points).predict(points),
        "DKCA": lambda: jaxts.DKCA(8).fit([points[::10, :8], moved[::10]]),
        "pairwise_distances": lambda: [jaxts.pairwise_distances(X[:64], metric=m) for m in METRICS],
        "barycenter": lambda: [jaxts.barycenter(X[:32], m, max_iter=1) for m in METRICS],
        "feature_points": lambda: jaxts.feature_points(X),
        "long feature_points": lambda: jaxts.feature_points(X.reshape(-1, 8000)[:2]),
    }


def report(jitted: Callable, *args: object, **kwargs: object) -> Report:
    """Compile a jitted function for the card. Arguments may be `jax.ShapeDtypeStruct`s."""

    def on_card(leaf: object) -> object:
        if not isinstance(leaf, np.ndarray | jax.Array | jax.ShapeDtypeStruct):
            return leaf
        dtype = jax.dtypes.canonicalize_dtype(leaf.dtype)
        return jax.ShapeDtypeStruct(leaf.shape, dtype, sharding=_card())

    args, kwargs = jax.tree.map(on_card, (args, kwargs))
    start = time.perf_counter()
    compiled = jitted.lower(*args, **kwargs).compile(programs.UNTUNED)
    seconds, text = time.perf_counter() - start, compiled.as_text()
    bodies = dict(re.findall(r"^(?:ENTRY )?%(\S+) \(.*?\n(.*?)^}", text, re.M | re.S))
    entry = re.findall(r"^ENTRY %(\S+)", text, re.M)[0]
    scratch = compiled.memory_analysis().temp_size_in_bytes
    return Report(jitted.__name__, seconds, scratch, *_launches(entry, bodies))


def survey(name: str, call: Callable[[], object]) -> None:
    """Run `call`, and print a row for each program that it takes from the store."""
    reports: dict[Hashable, Report] = {}
    counts: Counter[Hashable] = Counter()
    stored, lock = programs._stored, threading.Lock()

    def observed(key: Hashable, build: Callable, *args: object, **kwargs: object) -> object:
        found = stored(key, build)
        with lock:
            counts[key] += 1
            if key not in reports:
                jitted = found.args[0] if isinstance(found, partial) else found
                reports[key] = report(jitted, *args, **kwargs)
        return found(*args, **kwargs)

    hook = patch.object(programs, "_stored", lambda *entry: partial(observed, *entry))
    with hook, use_tuning(ACCELERATOR), transfers() as seen:
        call()
    seconds = sum(each.seconds for each in reports.values())
    print(f"\n## {name}: {len(reports)} programs, {seconds:.1f} s, {len(seen.waits)} waits\n")
    print("| program | calls | compile | scratch | launches | loops: launches x steps |")
    print("|---|---|---|---|---|---|")
    for key, each in reports.items():
        sizes = f"{each.seconds:.1f} s | {each.scratch / 1e6:,.0f} MB | {each.launches}"
        print(f"| {each.name} | {counts[key]} | {sizes} | {', '.join(each.loops)} |", flush=True)


@cache
def _card() -> jax.sharding.Sharding:
    topology = topologies.get_topology_desc("h100", "cuda", target_config=TARGET, topology="1x1x1")
    return jax.sharding.make_single_device_sharding(topology.devices[0])


def _launches(name: str, bodies: dict[str, str]) -> tuple[int, list[str]]:
    """The launches and the loops of one computation in optimised HLO."""
    count, loops = len(LAUNCH.findall(bodies[name])), []
    for line in bodies[name].splitlines():
        if loop := re.search(r" while\(.*condition=%([^\s,]+), body=%([^\s,]+)", line):
            steps = re.search(r"known_trip_count\D+(\d+)", line)
            each, inner = _launches(loop[2], bodies)
            each += 0 if steps else _launches(loop[1], bodies)[0]
            within = f" [{', '.join(inner)}]" if inner else ""
            loops.append(f"{each} x {steps[1] if steps else '?'}{within}")
        elif called := re.search(r" (?:conditional|call)\(.*?\), (.*)", line):
            for branch in filter(bodies.__contains__, re.findall(r"%([^\s,}]+)", called[1])):
                each, inner = _launches(branch, bodies)
                count, loops = count + each, loops + inner
    return count, loops


if __name__ == "__main__":
    for name, call in calls().items():
        if re.search("|".join(sys.argv[1:]), name):
            survey(name, call)
