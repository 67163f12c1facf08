"""`jaxts.read` beside `pandas.read_csv`, on generated 100 MB files of each layout."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import jaxts
from benchmarks.harness import heading, on_gpu, race

MEGABYTES = 100
# About what one value takes in a file, with its separator.
BYTES_PER_VALUE = 7.5


def noise(n_values, width):
    return np.random.default_rng(0).normal(size=(int(n_values) // width, width)).round(4)


def rows(n_values):
    frame = pd.DataFrame(noise(n_values, 256)).add_prefix("t")
    return frame.rename(index="meter-{}".format).rename_axis("id").reset_index(), True


def ucr(n_values):
    frame = pd.DataFrame(noise(n_values, 256))
    frame.insert(0, "label", frame.index % 5 + 1)
    return frame, False


def columns(n_values, width=50):
    frame = pd.DataFrame(noise(n_values, width)).add_prefix("sensor ")
    frame.insert(0, "date", pd.date_range("2020-01-01", periods=len(frame), freq="min"))
    return frame, True


def recording(n_values):
    return columns(n_values / 3.7, width=1)


def long(n_values):
    values = noise(n_values / 3.9, 365)
    ids = [f"meter-{number}" for number in range(len(values))]
    days = pd.date_range("2020-01-01", periods=365).astype(str)
    index = pd.MultiIndex.from_product([ids, days], names=["id", "date"])
    return pd.DataFrame({"value": values.ravel()}, index).reset_index(), True


def long_shuffled(n_values):
    return long(n_values)[0].sample(frac=1, random_state=0), True


def long_numbered(n_values):
    frame = pd.DataFrame(noise(n_values / 2.2, 365)).rename_axis(index="id", columns="time")
    return frame.stack().rename("value").reset_index(), True


def numbered_shuffled(n_values):
    return long_numbered(n_values)[0].sample(frac=1, random_state=0), True


LAYOUTS = {
    "a series in each row": rows,
    "UCR layout": ucr,
    "a series in each of 50 columns": columns,
    "one recording with timestamps": recording,
    "long, text ids and dates": long,
    "long, numbers as ids and times": long_numbered,
    "long, text ids and dates, rows shuffled": long_shuffled,
    "long, numbers as ids and times, rows shuffled": numbered_shuffled,
}


def compare(case, path):
    # pandas only fills a table: it parses no date, and sorts no row into its series.
    peers = {"pandas.read_csv": lambda: pd.read_csv(path).shape}
    race(f"{case}, {path.stat().st_size / 1e6:.0f} MB", lambda: jaxts.read(path).layout, peers)


def run(data: Path | None) -> None:
    if on_gpu():  # Reading does not use the device.
        return
    heading(f"Reading a CSV file (pandas {pd.__version__})")
    with tempfile.TemporaryDirectory() as folder:
        for case, make in LAYOUTS.items():
            frame, header = make(MEGABYTES * 1e6 / BYTES_PER_VALUE)
            frame.to_csv(path := Path(folder) / "table.csv", index=False, header=header)
            compare(case, path)
