"""Time and memory at ten times the series. Each fit has a process of its own.

python -m benchmarks.scale CASE N times one fit.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jaxts
from benchmarks.harness import duration, header, row, timed, watch_memory
from benchmarks.points import many_series

# The model, what its series are suited to, their length, and their smaller number.
CASES = {
    "outline": (jaxts.SDCTS(), "outline", 128, 100_000),
    "profile": (jaxts.SDCTS(), "profile", 128, 100_000),
    "DTW": (jaxts.TimeSeriesKMeans(10), "profile", 48, 30_000),
}
WARM_UP = 10_000


def run(data: Path | None) -> Iterator[str]:
    yield header("case", "fit", "peak memory", "ten times the series", "peak memory")
    for case, (*_, length, count) in CASES.items():
        commands = ([sys.executable, "-m", __name__, case, str(n)] for n in (count, 10 * count))
        cells = (subprocess.check_output(command, text=True).strip() for command in commands)
        yield row(f"{case}, {count:,} x {length}", *cells)


def time_fit(case: str, count: int) -> str:
    model, representation, length, _ = CASES[case]
    X, _ = many_series(representation, count, length)
    with watch_memory() as used:
        model.fit(X[:WARM_UP])
        seconds, _ = timed(partial(model.fit, X))
    iterations = f", {model.n_iter_} iterations" if hasattr(model, "n_iter_") else ""
    return row(duration(seconds) + iterations, f"{max(used) / 1e9:.2f} GB")


if __name__ == "__main__":
    print(time_fit(sys.argv[1], int(sys.argv[2])))
