"""The file that `--examples` names: some of the ids, each with the user's label."""

from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.cli.messages import say
from jaxts.estimators.checks import examples_by_id
from jaxts.io.files import read_table, reading
from jaxts.series.tables.keys import key_ids
from jaxts.series.tables.options import ReadOptions

MOST_LISTED = 30


def read_examples(path: Path, ids: np.ndarray, options: ReadOptions) -> np.ndarray:
    """A class number for each of `ids`, or -1. The file may have a header, and blank labels."""
    with reading(path):
        table = read_table(path, ReadOptions(id="0,1", header=0, encoding=options.encoding))
        if [column.position for column in table.columns if column.n_distinct] != [0, 1]:
            raise ValueError("It must have two columns: an id, and that series' label.")
        names = pd.Index(key_ids(table.columns[:1]).by_row()).astype(str)
        given = pd.Series(table.columns[1].labels(), names)
        if names[0] not in pd.Index(ids).astype(str) and not names[0][-1:].isdecimal():
            given = given.iloc[1:]
        examples, classes = examples_by_id(given, ids)
        if len(classes) < 2:
            raise ValueError("It needs examples of at least two labels.")
    listing = ", ".join(f"{number}: {name}" for number, name in enumerate(classes[:MOST_LISTED]))
    count = np.count_nonzero(examples >= 0)
    say(f"Learning from {count:,} examples of {len(classes)} labels ({listing}).")
    return examples
