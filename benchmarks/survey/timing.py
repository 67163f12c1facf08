"""Time each call and its peer."""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import jax

from benchmarks.harness import PAUSE, Timing, duration, speed_up, timed, watch_memory
from benchmarks.survey.call import Call
from benchmarks.survey.commands import every_command
from benchmarks.survey.elastic import elastic
from benchmarks.survey.estimators import estimators, models, single_series, tracking
from benchmarks.survey.functions import data, metrics, shapes
from benchmarks.survey.inputs import FORMS

GROUPS = estimators, elastic, tracking, shapes, single_series, metrics, data, models, every_command
SECONDS, MOST_ROUNDS = 0.15, 200
# Quicker calls may be slower than their peers, and one series may take three times as long.
NOTICEABLE, ONE_SERIES = 0.01, 3

compilations: list[str] = []


class Cell(NamedTuple):
    """A call at one size."""

    size: int
    first: float
    warm: float
    memory: int
    """The largest rise in the process's memory during the first call, in bytes."""

    ratio: float | None
    """The peer's time over ours, if it does the same work."""

    @property
    def short(self) -> bool:
        if self.ratio is None:
            return False
        if self.size == 1:
            return self.ratio < 1 / ONE_SERIES
        return self.ratio < 1 and self.warm > NOTICEABLE

    def __str__(self) -> str:
        return duration(self.warm) + (f", {speed_up(self.ratio)}" if self.ratio else "")


def measure(call: Callable[[], object]) -> tuple[Timing, int]:
    time.sleep(PAUSE)
    with watch_memory() as used:
        first, result = timed(call)
    warm = [timed(call)[0]]
    while sum(warm) < SECONDS and len(warm) < MOST_ROUNDS:
        warm.append(timed(call)[0])
    return Timing(first, statistics.median(warm), result), max(used) - used[0]


def ours(call: Call, form: str, size: int) -> Callable[[], object]:
    make, _, convert = FORMS[form]
    X = make(call.series, size)
    run = call.ours(convert(X))
    return lambda: run(convert(X))


@cache
def peer_seconds(peer: Callable | tuple, series: Callable, size: int) -> float:
    X, peers = series(size), peer if isinstance(peer, tuple) else (peer,)
    return min(measure(partial(prepare(X), X))[0].warm for prepare in peers)


@cache
def conversion_seconds(form: str, series: Callable, size: int) -> float:
    """The time that a peer's user takes to make an array of this form."""
    make, convert, _ = FORMS[form]
    return measure(partial(convert, make(series, size)))[0].warm if convert else 0


def time_cell(call: Call, form: str, size: int) -> Cell:
    own, memory = measure(ours(call, form, size))
    ratio = None
    if call.peer and call.same_work(own.result):
        inputs = call.series, size
        ratio = (peer_seconds(call.peer, *inputs) + conversion_seconds(form, *inputs)) / own.warm
    return Cell(size, own.first, own.warm, memory, ratio)


def survey(pattern: str = "", every_form: bool = False) -> Iterator[tuple[Call, str, list[Cell]]]:
    for group in GROUPS:
        for call in group():
            if re.search(pattern, call.name):
                for form in call.forms if every_form or call.headline else call.forms[:1]:
                    yield call, form, [time_cell(call, form, size) for size in call.sizes]


def compiled_for_more(call: Call, form: str) -> set[str]:
    """The programs that three more series compile, after the call has been timed."""
    compilations.clear()
    if len(call.sizes) > 1 and not call.is_command:
        for size in call.sizes[:2]:
            ours(call, form, size + 3)()
    return set(compilations)


@jax.monitoring.register_event_duration_secs_listener
def _note_compilation(event: str, seconds: float, **details: str) -> None:
    if event.endswith("backend_compile_duration"):
        compilations.append(details["fun_name"])
