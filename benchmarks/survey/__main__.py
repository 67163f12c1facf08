"""python -m benchmarks.survey [PATTERN] [--forms FORM ...]"""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from functools import cache, partial

import jax

from benchmarks.harness import PAUSE, Timing, describe_machine, duration, timed, watch_memory
from benchmarks.survey.call import Call
from benchmarks.survey.commands import every_command
from benchmarks.survey.estimators import estimators, models, single_series, tracking
from benchmarks.survey.functions import data, metrics, shapes
from benchmarks.survey.inputs import FORMS, days

GROUPS = shapes, estimators, single_series, tracking, metrics, data, models, every_command
SECONDS, MOST_ROUNDS = 0.4, 200
# Quicker calls may be slower than their peers, and one series may take three times as long.
NOTICEABLE, ONE_SERIES = 0.01, 3

compilations: list[str] = []


def measure(call: Callable[[], object]) -> Timing:
    time.sleep(PAUSE)
    with watch_memory() as rise:
        first, _ = timed(call)
    warm = [timed(call)[0]]
    while sum(warm) < SECONDS and len(warm) < MOST_ROUNDS:
        warm.append(timed(call)[0])
    return Timing(first, statistics.median(warm), max(rise), None)


def ours(call: Call, form: str, size: int) -> Callable[[], object]:
    make, _, convert = FORMS[form]
    X = make(size)
    run = call.ours(convert(X))
    return lambda: run(convert(X))


@cache
def peer_seconds(call: Call, form: str, size: int) -> float:
    """The peer's time on the array, and the time that it takes to make an array of this form."""
    if form == "array":
        peers = call.peer if isinstance(call.peer, tuple) else (call.peer,)
        return min(measure(partial(peer(days(size)), days(size))).warm for peer in peers)
    return peer_seconds(call, "array", size) + conversion_seconds(form, size)


@cache
def conversion_seconds(form: str, size: int) -> float:
    make, convert, _ = FORMS[form]
    return measure(partial(convert, make(size))).warm


def survey(call: Call, form: str) -> list[str]:
    """Print a row, and return its shortfalls."""
    cells, shortfalls, timings = [], [], []
    for size in call.sizes:
        timings.append(timing := measure(ours(call, form, size)))
        cells.append(duration(timing.warm))
        if call.peer:
            speed_up = peer_seconds(call, form, size) / timing.warm
            cells[-1] += f", {speed_up:.2g}x" if speed_up < 99 else f", {speed_up:.0f}x"
            if (
                speed_up < 1 / ONE_SERIES
                if size == 1
                else speed_up < 1 and timing.warm > NOTICEABLE
            ):
                shortfalls.append(f"{call.name}, {form}, {size:,} series: {cells[-1]}")
    if len(call.sizes) > 1 and not call.name.startswith("jaxts"):
        compilations.clear()
        for size in call.sizes[:2]:
            ours(call, form, size + 3)()
        if compilations:
            shortfalls.append(f"{call.name}, {form}: 3 more series compile {set(compilations)}")
    cells += [""] * (3 - len(cells))
    sizes = " / ".join(f"{size:,}" for size in call.sizes)
    firsts = " / ".join(duration(timing.first) for timing in timings[:2])
    memory = f"{timings[-1].memory / 1e6:,.0f} MB"
    print(
        "| " + " | ".join([call.name, form, call.peer_name, sizes, firsts, *cells, memory]) + " |",
        flush=True,
    )
    return shortfalls


def note_compilation(event: str, seconds: float, **details: str) -> None:
    if event.endswith("backend_compile_duration"):
        compilations.append(details["fun_name"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Time every public call beside its peer.")
    parser.add_argument("pattern", nargs="?", default="", help="only calls whose name matches")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    arguments = parser.parse_args()
    jax.monitoring.register_event_duration_secs_listener(note_compilation)
    print(describe_machine(), "\n")
    print("| call | form | peer | series | first calls | small | large | 10x | memory at 10x |")
    print("|---" * 9 + "|")
    shortfalls = [
        shortfall
        for group in GROUPS
        for call in group()
        for form in call.forms
        if re.search(arguments.pattern, call.name) and form in arguments.forms
        for shortfall in survey(call, form)
    ]
    print("\nShort of the aim:" if shortfalls else "\nNo call is short of the aim.")
    for shortfall in shortfalls:
        print("-", shortfall)


main()
