"""The `.ts` and `.arff` files of the UCR and UEA archives."""

import re
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.io import arff

from jaxts.io.limits import Limits
from jaxts.series.dataset import Dataset, pad_series, stack_series
from jaxts.series.tables.cells import PLAIN_NUMBER, without_markers
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table
from jaxts.series.tables.times import parse_times

# How many lines or channels a small file may have. Timestamps take some 40 times as long to read.
MOST_PARTS = 200_000


class _Record(NamedTuple):
    values: np.ndarray
    """Floats (time, channel)."""

    label: str | None
    times: np.ndarray | None = None


def read_ts(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    """A `.ts` file: a line for each series, with `:` between its channels and before its label."""
    flags: dict[str, bool] = {}
    records: list[_Record] = []
    n_parts = 0
    with path.open(encoding=options.encoding) as file:
        for number, line in enumerate(map(str.strip, file), start=1):
            if line.startswith("@"):
                key, *words = line[1:].casefold().split() or [""]
                flags[key] = words[:1] == ["true"]
            elif line and "data" in flags and line[0] not in "#%":
                n_parts += line.count("):") + 1 if flags.get("timestamps") else line.count(":") + 1
                most = MOST_PARTS // 40 if flags.get("timestamps") else MOST_PARTS
                limits.check_count(n_parts, most, "series, counting each channel and label")
                try:
                    records.append(_ts_record(line, flags, options, limits))
                    if records[-1].values.shape[1] != records[0].values.shape[1]:
                        raise ValueError("it has another number of channels than the first")
                except ValueError as error:
                    raise ValueError(f"Line {number} is not a series: {error}.") from None
    if not records:
        raise ValueError("There are no series after a line `@data`, as a .ts file must have.")
    return _dataset(records, "a .ts file", options)


def _ts_record(line: str, flags: dict[str, bool], options: ReadOptions, limits: Limits) -> _Record:
    label = None
    if flags.get("classlabel") or flags.get("targetlabel"):
        line, label = _split_label(line)
    line = line.removesuffix(":")
    limits.check_shape(line.count(",") + 1, line.count(":") + 1 if "(" not in line else 1)
    if flags.get("timestamps"):
        steps = _timed_steps(line, options)
        return _Record(steps.to_numpy(), label, steps.index.to_numpy())
    return _Record(pad_series(list(map(_floats, line.split(":")))).T, label)


def _split_label(line: str) -> tuple[str, str]:
    values, colon, label = line.rpartition(":")
    if not colon or "," in label:
        raise ValueError("it does not end in `:` and a label, so the file may be cut short")
    return values, label.strip()


def _floats(text: str) -> np.ndarray:
    return np.array(text.replace("?", "nan").split(","), np.float64)


def _timed_steps(line: str, options: ReadOptions) -> pd.DataFrame:
    """Channels of `(time,value)` pairs, lined up by time."""
    channels = []
    for text in re.split(r"(?<=\))\s*:", line):
        stamps, values = zip(*re.findall(r"\(\s*([^(),]+?)\s*,([^(),]+)\)", text), strict=True)
        if PLAIN_NUMBER.fullmatch(stamps[0]):
            times = pd.to_numeric(list(stamps))
        else:
            times = parse_times(pd.Index(stamps), options.dayfirst)
        channels.append(pd.Series(_floats(",".join(values)), times))
    return pd.concat(channels, axis=1, sort=False).sort_index()


def read_arff(path: Path, options: ReadOptions, limits: Limits) -> Dataset | Table:
    """An `.arff` file with an attribute for each step, or a relational one for the channels."""
    if limits.apply:
        text = path.read_bytes()
        limits.check_count(text.count(b"\n"), MOST_PARTS, "lines")
        limits.check_count(text.count(b","), 10 * MOST_PARTS, "values")
    try:
        with path.open(encoding=options.encoding) as file:
            rows, about = arff.loadarff(file)
    except UnicodeError:
        raise
    except (arff.ArffError, StopIteration, IndexError, ValueError, NotImplementedError) as error:
        raise ValueError(f"This is not an ARFF file that SciPy can read. {error}") from None
    types = dict(zip(about.names(), about.types(), strict=True))
    nominal = {name: rows[name].astype(str) for name in types if types[name] == "nominal"}
    nominal = {name: np.where(cells == "?", None, cells) for name, cells in nominal.items()}
    nested = [name for name in types if types[name] == "relational"]
    if nested and len(rows):
        series = [np.array(channels.tolist()).T for channels in rows[nested[0]]]
        labels = list(nominal.values())[-1].tolist() if nominal else repeat(None)
        return _dataset(list(map(_Record, series, labels)), "a relational .arff file", options)
    frame = pd.DataFrame({name: nominal.get(name, rows[name]) for name in types})
    # Declared types rule: the last nominal attribute is the class, and none is a step.
    others = list(nominal)[:-1]
    if nominal and options.label is None and options.id is None:
        options = replace(options, label=list(nominal)[-1], ignore=options.ignore or others)
    return frame_as_table(frame, options)


def _dataset(records: list[_Record], layout: str, options: ReadOptions) -> Dataset:
    """The series, without a channel axis if it has one entry."""
    series = [without_markers(record.values, options.markers) for record in records]
    if series[0].shape[1] == 1:
        series = [values[:, 0] for values in series]
    times = [record.times for record in records if record.times is not None] or None
    labels = pd.DataFrame([None if record.label == "?" else record.label for record in records])
    classes = Table(labels, [], options).columns[0].labels() if labels[0].notna().any() else None
    return Dataset(stack_series(series), np.arange(len(series)), classes, times, layout=layout)
