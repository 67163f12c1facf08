"""Time `jaxts.read` beside `pandas.read_csv` on generated files of each layout.

python -m benchmarks.reading [--megabytes 100] [--only long]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import jaxts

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


LAYOUTS = {
    make.__name__: make
    for make in (rows, ucr, columns, recording, long, long_shuffled, long_numbered)
}


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--only", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    arguments = parser.parse_args()

    print(f"{'layout':15}{'MB':>5}{'pandas':>9}{'jaxts':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only:
            path = (arguments.folder or Path(scratch)) / f"{name}-{arguments.megabytes:g}.csv"
            if not path.exists():
                frame, header = LAYOUTS[name](arguments.megabytes * 1e6 / BYTES_PER_VALUE)
                frame.to_csv(path, index=False, header=header)
            pairs = [
                (seconds(pd.read_csv, path), seconds(jaxts.read, path))
                for _ in range(arguments.repeats)
            ]
            if pairs:
                theirs, ours = np.min(pairs, axis=0)
                size = path.stat().st_size / 1e6
                print(f"{name:15}{size:5.0f}{theirs:7.2f} s{ours:7.2f} s{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
