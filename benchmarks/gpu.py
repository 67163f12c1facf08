"""jaxts on a GPU, beside the card's limits, PyTorch, flash-kmeans and jaxts on the CPU.

python -m benchmarks gpu [--small] [--cases PATTERN]

This process only keeps the time. The contenders run one at a time in worker processes, so one that
fails, hangs or runs out of memory costs only its own cell.
"""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any, Self

import jax

from benchmarks.gpu_cases import (
    DKCA,
    FLASH,
    Call,
    Case,
    Check,
    Distances,
    FeaturePoints,
    Fit,
    KMeans,
    Limits,
    Similarity,
    measure_limits,
)
from benchmarks.harness import Timing, describe_machine, duration, header, measure, row, speed_up

# Seconds for the whole run, which must end within 8 minutes; for one job on the card and on the
# CPU; and the least that must be left to start a row.
BUDGET, CARD_JOB, CPU_JOB, LEAST_LEFT = 455, 75, 45, 10
# A CPU time above which the card should be faster, and the share by which inertias count as equal.
NOTICEABLE, SAME_INERTIA = 0.05, 1e-4

FIRST_FIT = Fit(1000, 128, "profile")
MILLION = [Fit(10**6, 128, "outline"), Fit(10**6, 128, "profile")]
DTW = Distances(2048, 256, "dtw")
CONVERGED = [KMeans(200_000, 128, 100), KMeans(10**6, 64, 256)]
NPEC = Fit(10_000, 128, "profile", "NPEC")
# These run again in another process, which must find the same labels.
REPEATED = [FIRST_FIT, CONVERGED[0], NPEC]
# The cases that have a target come first.
CASES = [
    FIRST_FIT,
    *MILLION,
    DTW,
    *CONVERGED,
    Fit(10**7, 128, "outline"),
    Similarity(8192, 256, "walks"),
    DKCA(62_556, 2, 64, "in place"),
    NPEC,
    FeaturePoints(16, 100_000),
    Fit(10**7, 128, "profile"),
    DKCA(10**6, 2, 64, "update"),
    Fit(1000, 128, "outline"),
    Fit(100_000, 128, "profile"),
    KMeans(200_000, 128, 100, on_device=True),
    Similarity(8192, 256, "unscaled walks", on_device=True),
    KMeans(10**6, 2, 64),
    Distances(2048, 256, "msm"),
    Distances(2048, 256, "soft-dtw"),
]
# Ten million series would use up the budget on a CPU.
ON_CPU = [case for case in CASES if case.count <= 10**6]


class JobFailed(Exception):
    pass


class Worker:
    """A process that runs jobs. It starts with its first job, and afresh after a failed one."""

    def __init__(self, deadline: float, limit: float, platform: str | None = None) -> None:
        self.deadline, self.limit, self.platform = deadline, limit, platform
        self.process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(self, job: Callable, *arguments: Any) -> Any:
        seconds = min(self.limit, self.deadline - time.monotonic())
        if seconds <= 0:
            raise JobFailed("no time left")
        if self.process is None:
            self.start()
        try:
            self.pipe.send((job, arguments))
            answered = self.pipe.poll(seconds)
            result = self.pipe.recv() if answered else JobFailed(f"no result in {seconds:.0f} s")
        except (EOFError, OSError):
            result = JobFailed("its process died")
        if isinstance(result, JobFailed):
            self.stop()
            raise result
        return result

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, self.platform))
        self.process.start()
        far_end.close()

    def stop(self) -> None:
        if self.process is not None:
            self.pipe.close()
            self.process.join(2)
            self.process.kill()
            self.process.join(2)
            self.process = None


def serve(pipe: Connection, platform: str | None) -> None:
    # The workers share the card's memory, and a first call must compile.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax.config.update("jax_enable_compilation_cache", False)
    if platform:
        jax.config.update("jax_platforms", platform)
    while True:
        try:
            job, arguments = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send(job(*arguments))
        except Exception as error:
            pipe.send(JobFailed(" ".join(f"{type(error).__name__}: {error}".split())[:150]))


def time_call(prepare: Callable[[], Call]) -> Timing:
    return measure({"call": prepare()})["call"]


def call_once(prepare: Callable[[], Call]) -> Any:
    return prepare()()


@dataclass
class Result:
    """What is known of a case. The timings and checks are named "jaxts", "CPU" or after a peer."""

    case: Case
    timings: dict[str, Timing] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    repeats: bool | None = None

    def attempt(self, name: str, worker: Worker, job: Callable, *arguments: Any) -> Any:
        try:
            return worker.run(job, *arguments)
        except JobFailed as failure:
            self.failures.append(f"**{name}: {failure}**")
            return None

    def time(self, name: str, worker: Worker, prepare: Callable[[], Call]) -> None:
        if timing := self.attempt(name, worker, time_call, prepare):
            self.timings[name] = timing

    def check(self, name: str, worker: Worker) -> None:
        found = self.timings[name].result
        if check := self.attempt(f"checking {name}", worker, self.case.check, found):
            self.checks[name] = check

    def speed_up(self, name: str) -> float:
        return self.timings[name].warm / self.timings["jaxts"].warm


@dataclass
class Workers:
    card: Worker
    second: Worker
    peers: Worker
    cpu: Worker


def run_case(case: Case, workers: Workers, repeat: bool, on_cpu: bool) -> Result:
    result = Result(case)
    result.time("jaxts", workers.card, case.ours)
    if "jaxts" not in result.timings:
        return result
    found = result.timings["jaxts"].result
    for name, prepare in case.peers(found).items():
        result.time(name, workers.peers, prepare)
    for name in result.timings:
        result.check(name, workers.cpu)
    if repeat:
        again = result.attempt("second process", workers.second, call_once, case.ours)
        result.repeats = None if again is None else case.same(found, again)
    if on_cpu:
        result.time("CPU", workers.cpu, case.ours)
    return result


def describe(result: Result, limits: Limits | None) -> str:
    own = result.timings.get("jaxts")
    if own is None:
        return row(result.case, "", "", "", "", *result.failures)
    others = [
        f"{name} {duration(timing.warm)}, {speed_up(result.speed_up(name))}"
        for name, timing in result.timings.items()
        if timing is not own
    ]
    checks = [
        f"{name}: {check.text}" + ("" if check.passed else " (**unlike float64**)")
        for name, check in result.checks.items()
    ]
    return row(
        result.case,
        duration(own.warm),
        duration(own.first),
        "; ".join(others),
        result.case.beside_limits(own.warm, own.result, limits) if limits else "",
        "; ".join(checks + result.failures),
    )


Evidence = tuple[bool | None, str]
"""Whether a case meets a target, or None if that was not measured; and the figure."""


def first_fit(result: Result) -> Iterator[Evidence]:
    seconds = result.timings["jaxts"].first
    yield seconds <= 10, duration(seconds)


def warm_fit(result: Result) -> Iterator[Evidence]:
    seconds = result.timings["jaxts"].warm
    yield seconds <= 1, duration(seconds)


def beats_flash(result: Result) -> Iterator[Evidence]:
    for name in FLASH:
        if {"jaxts", name} <= result.checks.keys():
            ratio = result.speed_up(name)
            inertia = result.checks["jaxts"].inertia / result.checks[name].inertia
            text = f"{speed_up(ratio)} {name}, at {inertia:.5f} of its inertia"
            yield ratio >= 2 and inertia <= 1 + SAME_INERTIA, text
        else:
            yield None, f"no {name}"


def cell_rate(result: Result) -> Iterator[Evidence]:
    rate = result.case.cells_a_second(result.timings["jaxts"].warm)
    yield rate >= 500e9, f"{rate / 1e9:.3g} billion"


def beats_cpu(result: Result) -> Iterator[Evidence]:
    if "CPU" not in result.timings:
        yield None, "not timed on the CPU"
    elif result.timings["CPU"].warm > NOTICEABLE:
        yield result.speed_up("CPU") >= 1, speed_up(result.speed_up("CPU"))


def same_labels(result: Result) -> Iterator[Evidence]:
    words = {True: "the same", False: "different", None: "no second run"}
    yield result.repeats, words[result.repeats]


def like_float64(result: Result) -> Iterator[Evidence]:
    check = result.checks.get("jaxts")
    if check is None or not check.passed:
        yield (False, check.text) if check else (None, "not checked")


TARGETS = [
    ("a first default fit in 10 s", first_fit, [FIRST_FIT]),
    ("a million series in 1 s, warm, from NumPy", warm_fit, MILLION),
    ("k-means 2x flash-kmeans at no worse inertia", beats_flash, CONVERGED),
    ("DTW at 500 billion cells a second", cell_rate, [DTW]),
    ("no call over 50 ms on the CPU is slower on the card", beats_cpu, ON_CPU),
    ("two processes with one seed give the same labels", same_labels, REPEATED),
    ("results agree with float64", like_float64, CASES),
]


def verdicts(results: dict[Case, Result]) -> Iterator[str]:
    """A target is met only if all of its cases were measured."""
    for target, judge, cases in TARGETS:
        timed = [results[case] for case in cases if case in results and results[case].timings]
        evidence = [(met, f"{each.case}: {text}") for each in timed for met, text in judge(each)]
        if len(timed) < len(cases):
            evidence.append((None, f"{len(cases) - len(timed)} of {len(cases)} cases did not run"))
        outcomes = [None if met is None else bool(met) for met, _ in evidence]
        verdict = "NOT MET" if False in outcomes else "NOT SHOWN" if None in outcomes else "MET"
        yield f"- **{verdict}**: {target}"
        yield from (f"  - {text}" for _, text in evidence)


def shrunk(case: Case) -> Case:
    count = min(case.count, max(case.count // 2000, 300))
    return replace(case, count=count, length=min(case.length, 32))


def main(small: bool, pattern: str) -> None:
    cases = [case for case in CASES if re.search(pattern, str(case))]
    deadline = time.monotonic() + BUDGET
    with ExitStack() as stack:
        on_card = (stack.enter_context(Worker(deadline, CARD_JOB)) for _ in range(3))
        workers = Workers(*on_card, stack.enter_context(Worker(deadline, CPU_JOB, "cpu")))
        if workers.second.run(jax.default_backend) != "gpu" and not small:
            raise SystemExit("JAX finds no GPU. Install jaxts[cuda], or try the code with --small.")
        print(workers.second.run(describe_machine), flush=True)
        limits = report_limits(512 if small else 8192, deadline)
        print(
            header("case", "warm", "first", "others, and speed-up", "limits", "checks"), flush=True
        )
        results = {}
        for case in cases:
            if deadline - time.monotonic() > LEAST_LEFT:
                sized = shrunk(case) if small else case
                results[case] = run_case(sized, workers, case in REPEATED, case in ON_CPU)
                print(describe(results[case], limits), flush=True)
    if skipped := [str(case) for case in cases if case not in results]:
        print(f"\nSkipped for lack of time: {'; '.join(skipped)}. Choose some with --cases.")
    print("\nTargets on an H100" + ", which these small cases say nothing about" * small + ":\n")
    print("\n".join(verdicts(results)))


def report_limits(side: int, deadline: float) -> Limits | None:
    """In a process of its own, which gives the card's memory back."""
    try:
        with Worker(deadline, CARD_JOB) as worker:
            limits = worker.run(measure_limits, side)
    except JobFailed as failure:
        print(f"The device's limits are unknown: {failure}")
        return None
    print(
        f"Upload {limits.upload / 1e9:,.1f} GB/s, copy {limits.bandwidth / 1e9:,.0f} GB/s, "
        f"float32 products {limits.matrix_rate / 1e12:.3g} TFLOP/s."
    )
    return limits
