"""Progress bars for long work: shown in terminals and notebooks, silent elsewhere."""

import sys

from tqdm import tqdm


def progress(description: str | None, total: int | None, unit: str = "series") -> tqdm:
    """A bar that appears once the work has taken two seconds, and goes when it is done.

    Without a description it never appears.
    """
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=2,
        leave=False,
        disable=description is None or not watched,
    )
