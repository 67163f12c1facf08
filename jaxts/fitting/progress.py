"""Progress bars for long work: shown in terminals and notebooks, silent elsewhere."""

import sys

from tqdm import tqdm


def progress(description: str, total: int | None, unit: str = "series") -> tqdm:
    """A bar that appears once the work has taken two seconds, and goes when it is done."""
    in_notebook = "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=2,
        leave=False,
        disable=False if in_notebook else None,
    )
