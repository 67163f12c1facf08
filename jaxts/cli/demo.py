"""`jaxts demo`."""

import time
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

import jaxts
from jaxts.cli.options import Seed

_KINDS = ("steady", "cyclic", "rising", "falling", "shifting up", "shifting down")
_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
_BLOCKS = " ▁▂▃▄▅▆▇█"
_HEIGHT = 2


def demo(seed: Seed = 0) -> None:
    """Cluster some generated series and draw the clusters. Needs no file and no network."""
    import numpy as np

    from jaxts.cli.steps import scores

    console = Console(highlight=False)
    series, kinds = jaxts.datasets.control_charts(random_state=seed)
    console.print(
        f"\nHere are {len(series)} noisy control charts of {len(_KINDS)} kinds, shuffled.\n"
        "[bold]jaxts.SDCTS().fit(series)[/] is told neither the kinds nor how many there are.\n"
    )
    with console.status("Compiling and clustering"):
        start = time.perf_counter()
        model = jaxts.SDCTS(random_state=seed).fit(series)
        seconds = time.perf_counter() - start

    table = Table.grid(padding=(1, 2), pad_edge=False)
    for cluster in range(model.n_clusters_):
        members = model.labels_ == cluster
        counts = np.bincount(kinds[members])
        colour = _COLOURS[cluster % len(_COLOURS)]
        table.add_row(
            Text(_chart(series[members].mean(axis=0), series, console.width - 20), style=colour),
            f"[bold {colour}]{members.sum()} series[/]\n{counts.max()} {_KINDS[counts.argmax()]}",
        )
    console.print(table)
    console.print(
        f"\nIt found [bold]{model.n_clusters_} clusters[/], each drawn by its mean, in "
        f"{seconds:.1f} s.\nAgainst the true kinds: {scores(kinds, model.labels_)} (1 is perfect)."
        "\n\nNext, your own data: [bold]jaxts cluster FILE[/]"
    )


def _chart(values: Any, scale: Any, width: int) -> str:
    """`values` as bars of text, from the 1st to the 99th percentile of `scale`."""
    import numpy as np

    columns = np.linspace(0, len(values) - 1, np.clip(width, 2, len(values))).astype(int)
    eighths = np.interp(values[columns], np.percentile(scale, [1, 99]), [1, 8 * _HEIGHT]).round()
    lines = (np.clip(eighths - 8 * line, 0, 8).astype(int) for line in reversed(range(_HEIGHT)))
    return "\n".join("".join(_BLOCKS[level] for level in line) for line in lines)
