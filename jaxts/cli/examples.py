"""The file that `--examples` names: some of the ids, each with the user's label."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.cli.messages import say
from jaxts.data.files import reading
from jaxts.data.keys import ids_from_text
from jaxts.data.options import ReadOptions

MOST_LISTED = 30


def read_examples(path: Path, ids: np.ndarray, options: ReadOptions) -> np.ndarray:
    """A class number for each of `ids`, or -1. The file may have a header, and blank labels."""
    with reading(path):
        with path.open(encoding=options.encoding, newline="") as file:
            first = file.readline()
            file.seek(0)
            rows = csv.reader(file, delimiter=max(",;\t", key=first.count), skipinitialspace=True)
            cells = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
        if not cells or any(any(row[2:]) for row in cells):
            raise ValueError("It must have two columns: an id, and that series' label.")
        names = pd.Index(ids_from_text([row[0] for row in cells])).astype(str)
        given = pd.Series([[*row, ""][1] for row in cells], names)
        known = pd.Index(ids).astype(str)
        if names[0] not in known and not names[0][-1:].isdecimal():
            given = given.iloc[1:]
        given = given[given != ""]
        for stranger in given.index.difference(known)[:1]:
            raise ValueError(f"No series has the id {stranger!r}. The ids look like {known[0]!r}.")
        labels = given.groupby(level=0)
        for torn in labels.nunique().loc[lambda counts: counts > 1].index[:1]:
            raise ValueError(f"The id {torn!r} has two labels. Keep one.")
        if given.nunique() < 2:
            raise ValueError("It needs examples of at least two labels.")
    examples, classes = pd.factorize(labels.first().reindex(known), sort=True)
    listing = ", ".join(f"{number}: {name}" for number, name in enumerate(classes[:MOST_LISTED]))
    count = np.count_nonzero(examples >= 0)
    say(f"Learning from {count:,} examples of {len(classes)} labels ({listing}).")
    return examples
