"""`jaxts demo`."""

import time
from typing import Any

import jaxts
from jaxts.cli.options import Seed

_KINDS = ("cylinders", "bells", "funnels")
_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
# A sketch's size in characters, and the value of each dot in a Braille character.
_WIDTH, _HEIGHT = 18, 3
_DOTS = ((1, 8), (2, 16), (4, 32), (64, 128))


def demo(seed: Seed = 0) -> None:
    """Cluster some generated series and draw the clusters. Needs no file and no network."""
    import numpy as np
    from rich.console import Console

    from jaxts.cli.steps import scores

    console = Console(highlight=False)
    n_sketches = min(max(console.width // (_WIDTH + 2), 1), 5)

    def draw(rows: np.ndarray, style: str) -> None:
        for lines in zip(*map(_sketch, rows[:n_sketches]), strict=True):
            console.print("  ".join(lines), style=style)
        console.print()

    series, kinds = jaxts.datasets.cylinder_bell_funnel(300, random_state=seed)
    console.print(f"\n[bold]{len(series)} noisy series[/] of {series.shape[1]} steps, shuffled:")
    draw(series, "dim")
    console.print("[bold]jaxts.SDCTS().fit(series)[/], not told how many kinds there are.")
    console.print("The most typical members of each cluster:\n")
    with console.status("Compiling and clustering"):
        start = time.perf_counter()
        model = jaxts.SDCTS(random_state=seed).fit(series)
        seconds = time.perf_counter() - start

    for cluster in range(model.n_clusters_):
        members, colour = model.labels_ == cluster, _COLOURS[cluster % len(_COLOURS)]
        counts = np.bincount(kinds[members])
        console.print(
            f"[bold {colour}]Cluster {cluster}[/]: {members.sum()} series, of which "
            f"{counts.max()} are {_KINDS[counts.argmax()]}"
        )
        draw(series[members][np.argsort(-model.membership_[members])], colour)
    console.print(
        f"[bold]{model.n_clusters_} clusters[/] in {seconds:.1f} s. Against the true kinds: "
        f"{scores(kinds, model.labels_)}.\nNext, your own data: [bold]jaxts cluster FILE[/]"
    )


def _sketch(values: Any) -> list[str]:
    """A series as a line of Braille dots."""
    import numpy as np

    means = np.array([part.mean() for part in np.array_split(values, 2 * _WIDTH)])
    levels = np.interp(means, [means.min(), means.max()], [4 * _HEIGHT - 1, 0]).round().astype(int)
    cells = np.full((_HEIGHT, _WIDTH), 0x2800)
    for x, (before, level) in enumerate(zip([levels[0], *levels], levels, strict=False)):
        for y in range(min(before + 1, level), max(before - 1, level) + 1):
            cells[y // 4, x // 2] |= _DOTS[y % 4][x % 2]
    return ["".join(map(chr, line)) for line in cells]
