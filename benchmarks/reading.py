"""`jaxts.read` beside `pandas.read_csv`, on generated 100 MB files of each layout."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import jaxts
from benchmarks.harness import race, result_header

MEGABYTES = 100
# About what one value takes in a file, with its separator.
BYTES_PER_VALUE = 7.5


def noise(n_values, width):
    return np.random.default_rng(0).normal(size=(int(n_values) // width, width)).round(4)


def rows(n_values):
    frame = pd.DataFrame(noise(n_values, 256)).add_prefix("t")
    return frame.rename(index="meter-{}".format).rename_axis("id").reset_index()


def recording(n_values):
    frame = pd.DataFrame(noise(n_values / 3.7, 1), columns=["sensor"])
    frame.insert(0, "date", pd.date_range("2020-01-01", periods=len(frame), freq="min"))
    return frame


def long(n_values):
    values = noise(n_values / 3.9, 365)
    ids = [f"meter-{number}" for number in range(len(values))]
    days = pd.date_range("2020-01-01", periods=365).astype(str)
    index = pd.MultiIndex.from_product([ids, days], names=["id", "date"])
    return pd.DataFrame({"value": values.ravel()}, index).reset_index()


def long_shuffled(n_values):
    return long(n_values).sample(frac=1, random_state=0)


def numbered_shuffled(n_values):
    frame = pd.DataFrame(noise(n_values / 2.2, 365)).rename_axis(index="id", columns="time")
    return frame.stack().rename("value").reset_index().sample(frac=1, random_state=0)


LAYOUTS = {
    "series in rows": rows,
    "one dated recording": recording,
    "long, text ids, dates": long,
    "the same, shuffled": long_shuffled,
    "long, all numbers, shuffled": numbered_shuffled,
}


def run(data: Path | None) -> Iterator[str]:
    yield result_header()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for case, make in LAYOUTS.items():
            make(MEGABYTES * 1e6 / BYTES_PER_VALUE).to_csv(path, index=False)
            # pandas only fills a table: it parses no date, and sorts no row into its series.
            peers = {"pandas": lambda: pd.read_csv(path).shape}
            yield race(case, lambda: jaxts.read(path).layout, peers)
