"""Time jaxts and its peers side by side, and give the results as lines of a Markdown table."""

import platform
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import jax
import joblib
import numpy as np
import psutil
from sklearn.metrics import adjusted_rand_score

ROUNDS = 7
SECONDS_PER_CONTENDER = 1.0
# OpenMP and BLAS threads spin for a while after a call, which would slow the next contender.
PAUSE = 0.15
PEERS = {"scikit-learn", "faiss-cpu", "aeon", "tslearn", "dtaidistance", "tsdistances", "numba"}
PEERS |= {"pandas", "torch", "flash-kmeans"}

Calls = dict[str, Callable[[], object]]


@dataclass
class Timing:
    first: float
    warm: float
    result: object


def installed(*modules: str) -> bool:
    return all(find_spec(module) for module in modules)


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = f"{joblib.cpu_count()} cores of {model[1] if model else platform.machine()}"
    # Virtual machines give several generations one name.
    if model and (widest := re.findall(r"\bavx(?:2|512f)\b", info.read_text())):
        processor += " with AVX-512" if "avx512f" in widest else " with AVX2"
    card = "" if jax.default_backend() == "cpu" else f"{jax.devices()[0].device_kind}, "
    versions = {each.name.replace("_", "-"): each.version for each in distributions()}
    peers = (f"{name} {versions[name]}" for name in sorted(PEERS & versions.keys()))
    software = f"Python {platform.python_version()}, JAX {jax.__version__}"
    return f"{card}{processor}, {software}. Peers: {', '.join(peers)}."


def load_ucr(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A set in the UCR archive's layout: float32 values and labels, merged and shuffled."""
    files = sorted((folder / name).glob(f"{name}_T*.tsv"))
    rows = np.random.default_rng(0).permutation(np.vstack([np.loadtxt(file) for file in files]))
    return rows[:, 1:].astype(np.float32), rows[:, 0]


def timed(call: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def once(call: Callable[[], object]) -> Timing:
    """For a slow call that has nothing left to compile."""
    seconds, result = timed(call)
    return Timing(seconds, seconds, result)


def measure(calls: Calls) -> dict[str, Timing]:
    """Each call's first time, and the median of later ones. The calls take turns.

    A call must return only when its work is done.
    """
    timings = {name: once(call) for name, call in calls.items()}
    warm = {name: [] for name in calls}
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


@contextmanager
def watch_memory() -> Iterator[list[int]]:
    """Samples of the process's resident bytes, from the start of the block to its end."""
    process, done = psutil.Process(), threading.Event()
    used = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(0.005):
            used.append(process.memory_info().rss)

    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        yield used
    finally:
        done.set()
        watcher.join()


def race(
    case: str,
    ours: Callable[[], object],
    peers: Calls,
    note: Callable[[object, object], str] | None = None,
    slow: bool = False,
) -> str:
    """Time `ours` and the `peers`, and give the row. `slow` peers run once: compile them first.

    `note` makes a last cell from our result and that of the fastest peer.
    """
    timings = measure({"jaxts": ours} | ({} if slow else peers))
    own = timings.pop("jaxts")
    if slow:
        timings = {name: once(call) for name, call in peers.items()}
    if not timings:
        return result_row(case, own, {})
    fastest = min(timings.values(), key=lambda timing: timing.warm)
    notes = [note(own.result, fastest.result)] if note else []
    return result_row(case, own, {name: timing.warm for name, timing in timings.items()}, *notes)


def agreement(classes: np.ndarray, *labellings: np.ndarray) -> str:
    """A note that gives each side's adjusted Rand index."""
    return "/".join(f"{adjusted_rand_score(classes, labels):.2f}" for labels in labellings)


def result_header(*more: str) -> str:
    return header("case", "warm", "first", "fastest peer", "speed-up", *more)


def result_row(case: str, own: Timing, peers: dict[str, float], *more: str) -> str:
    rival = ["", ""]
    if peers:
        name = min(peers, key=peers.get)
        rival = [f"{name} {duration(peers[name])}", speed_up(peers[name] / own.warm)]
    return row(case, duration(own.warm), duration(own.first), *rival, *more)


def header(*names: str) -> str:
    return f"\n{row(*names)}\n{'|'.join(['---'] * len(names))}"


def row(*cells: object) -> str:
    return " | ".join(map(str, cells)).rstrip()


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def speed_up(ratio: float) -> str:
    """Rounded down, so that a near miss does not read as a whole number."""
    digits = 0 if ratio >= 10 else 1 if ratio >= 1 else 2
    return f"{int(ratio * 10**digits) / 10**digits:.{digits}f}x"


def size(X: np.ndarray) -> str:
    return f"{len(X):,} x {X.shape[1]:,}"
