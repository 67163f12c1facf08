"""The experiments of the three papers."""

import pandas as pd


def show(title: str, rows: list[dict] | pd.DataFrame) -> None:
    """Print a Markdown table."""
    table = pd.DataFrame(rows)
    print(
        f"\n### {title}\n\n| "
        + " | ".join(map(str, table))
        + " |\n"
        + "|---" * table.shape[1]
        + "|"
    )
    for row in table.itertuples(index=False):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
