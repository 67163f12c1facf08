"""Time jaxts and its peers side by side, and print one table."""

import platform
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import jax
import joblib
import numpy as np
import psutil

from jaxts.backend.precision import matmul

ROUNDS = 9
SECONDS_PER_CONTENDER = 2.0
# OpenMP and BLAS threads spin for a while after a call, which would slow the next contender.
PAUSE = 0.15


@dataclass
class Timing:
    first: float
    warm: float
    memory: float
    """The largest rise in the process's memory during the first call, in bytes."""

    result: object


@dataclass
class Ceilings:
    bandwidth: float
    """Bytes read and written per second."""

    matrix_rate: float
    """Floating-point operations per second."""


def installed(*modules: str) -> bool:
    return all(find_spec(module) for module in modules)


def on_gpu() -> bool:
    return jax.default_backend() == "gpu"


def describe_machine() -> str:
    kind = jax.devices()[0].device_kind
    return f"{kind}, {joblib.cpu_count()} {platform.machine()} cores, JAX {jax.__version__}"


@cache
def card_ceilings() -> Ceilings:
    """What this device reaches on a large copy and on a large full-precision float32 product."""
    size = 8192 if on_gpu() else 2048
    matrix = jax.random.normal(jax.random.key(0), (size, size))
    large = jax.numpy.tile(matrix, (8, 1))
    copy, product = jax.jit(lambda x: x + 1), jax.jit(matmul)
    timings = measure(
        {
            "copy": lambda: copy(large).block_until_ready().shape,
            "product": lambda: product(matrix, matrix).block_until_ready().shape,
        }
    )
    return Ceilings(2 * large.nbytes / timings["copy"].warm, 2 * size**3 / timings["product"].warm)


def load_ucr(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A set in the UCR archive's layout: float32 values and labels, merged and shuffled."""
    files = sorted((folder / name).glob(f"{name}_T*.tsv"))
    rows = np.random.default_rng(0).permutation(np.vstack([np.loadtxt(file) for file in files]))
    return rows[:, 1:].astype(np.float32), rows[:, 0]


def measure(calls: dict[str, Callable[[], object]]) -> dict[str, Timing]:
    """Each call's first time, and the median of later ones. The calls take turns.

    A call must return only when its work is done.
    """
    timings, warm = {}, {name: [] for name in calls}
    for name, call in calls.items():
        with watch_memory() as rise:
            seconds, result = timed(call)
        timings[name] = Timing(seconds, seconds, max(rise), result)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if sum(warm[name]) < SECONDS_PER_CONTENDER:
                time.sleep(PAUSE)
                # A short call runs once more beforehand, so that it meets awake cores.
                if warm[name] and warm[name][-1] < 0.05:
                    call()
                warm[name].append(timed(call)[0])
    for name, seconds in warm.items():
        timings[name].warm = statistics.median(seconds)
    return timings


def heading(title: str) -> None:
    print(f"\n## {title}\n")
    print("| case | jaxts | first call | peak memory | fastest peer | speed-up | notes |")
    print("|---|---|---|---|---|---|---|")


def race(
    case: str,
    ours: Callable[[], object],
    peers: dict[str, Callable[[], object]],
    note: Callable[[dict[str, Timing]], str] | None = None,
) -> dict[str, Timing]:
    """Time `ours` (under the name "jaxts") and the `peers`, and print a row.

    `note` can check the results, and says so in the last column.
    """
    timings = measure({"jaxts": ours, **peers})
    own = timings["jaxts"]
    ranked = sorted(peers, key=lambda name: timings[name].warm)
    times = [f"{name} {duration(timings[name].warm)}" for name in ranked]
    cells = [
        case,
        duration(own.warm),
        duration(own.first),
        f"{own.memory / 1e6:,.0f} MB",
        times[0] if peers else "",
        f"{timings[ranked[0]].warm / own.warm:.2f}x" if peers else "",
        "; ".join(times[1:] + ([note(timings)] if note else [])),
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
    return timings


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def timed(call: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


@contextmanager
def watch_memory() -> Iterator[list[float]]:
    """Sample the rise in resident memory, the compiler's included, plus the device's own."""
    process, device, done = psutil.Process(), jax.devices()[0], threading.Event()

    def used() -> float:
        return process.memory_info().rss + (device.memory_stats() or {}).get("bytes_in_use", 0)

    def sample() -> None:
        while not done.wait(0.002):
            rise.append(used() - before)

    before, rise = used(), [0.0]
    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        yield rise
    finally:
        done.set()
        watcher.join()
