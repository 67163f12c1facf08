"""Time every public call beside its nearest peer, at several sizes and in each form of input."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import duration, header, row, speed_up
from benchmarks.survey.call import ALL_PAIRS
from benchmarks.survey.timing import NOTICEABLE, survey

MOST_NAMED = 6


def run(data: Path | None) -> Iterator[str]:
    """The survey in brief: the main calls on arrays, and the worst shortfalls of all."""
    yield header("call", "warm", "peer", "speed-up at each size")
    n_compared, shortfalls = 0, []
    for call, form, cells in survey():
        if call.listed and form == "array":
            ratios = " ".join(speed_up(cell.ratio) if cell.ratio else "-" for cell in cells)
            times = duration(cells[-1].warm)
            if call.is_command:
                times = ", ".join(f"{cell.warm:.1f} s ({cell.first:.1f})" for cell in cells)
            yield row(call.name + " †" * (call.sizes == ALL_PAIRS), times, call.peer_name, ratios)
        compared = [cell for cell in cells if cell.ratio and cell.warm > NOTICEABLE]
        n_compared += len(compared)
        shortfalls += [(c.ratio, f"{call.name} ({form}, {c.size:,})") for c in compared if c.short]
    worst = "; ".join(
        f"{name} {speed_up(ratio)}" for ratio, name in sorted(shortfalls)[:MOST_NAMED]
    )
    yield (
        f"\nOf all {n_compared} timings above {duration(NOTICEABLE)}, {len(shortfalls)} are slower "
        f"than their peer's." + f" The worst: {worst}." * bool(worst)
    )
