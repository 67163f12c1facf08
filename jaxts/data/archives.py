"""The `.ts` and `.arff` files of the UCR and UEA archives, and NumPy's `.npy`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff

from jaxts.data.cells import PLAIN_NUMBER
from jaxts.data.dataset import Dataset, pad_series, stack_series
from jaxts.data.keys import whole_if_possible
from jaxts.data.options import ReadOptions
from jaxts.data.tables import frame_as_table, from_table
from jaxts.data.times import parse_times


def read_ts(path: Path, options: ReadOptions) -> Dataset:
    """A `.ts` file: a line for each series, with `:` between its channels and before its label."""
    settings: dict[str, bool] = {}
    series, times, labels = [], [], []
    with path.open(encoding=options.encoding) as file:
        for number, line in enumerate(map(str.strip, file), start=1):
            if line.startswith("@"):
                key, *words = line[1:].casefold().split() or [""]
                settings[key] = words[:1] == ["true"]
            elif line and "data" in settings and line[0] not in "#%":
                try:
                    if settings.get("classlabel") or settings.get("targetlabel"):
                        line, label = _split_label(line)
                        labels.append(label)
                    if settings.get("timestamps"):
                        steps = _timed_steps(line, options)
                        times.append(steps.index.to_numpy())
                        series.append(steps.to_numpy())
                    else:
                        series.append(pad_series(list(map(_floats, line.split(":")))).T)
                    if series[-1].shape[1] != series[0].shape[1]:
                        raise ValueError("it has another number of channels than the first")
                except ValueError as error:
                    raise ValueError(f"Line {number} is not a series: {error}.") from None
    if not series:
        raise ValueError("There are no series after a line `@data`, as a .ts file must have.")
    return _dataset(series, labels, times or None, "a .ts file")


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


def read_arff(path: Path, options: ReadOptions) -> Dataset:
    """An `.arff` file with an attribute for each step, or a relational one for the channels."""
    try:
        with path.open(encoding=options.encoding) as file:
            records, about = arff.loadarff(file)
    except UnicodeError:
        raise
    except (arff.ArffError, StopIteration, IndexError, ValueError, NotImplementedError) as error:
        raise ValueError(f"This is not an ARFF file that SciPy can read. {error}") from None
    types = dict(zip(about.names(), about.types(), strict=True))
    nominal = {name: records[name].astype(str) for name in types if types[name] == "nominal"}
    nested = [name for name in types if types[name] == "relational"]
    if nested and len(records):
        series = [np.array(channels.tolist()).T for channels in records[nested[0]]]
        labels = list(nominal.values())[-1].tolist() if nominal else []
        return _dataset(series, labels, None, "a relational .arff file")
    frame = pd.DataFrame({name: nominal.get(name, records[name]) for name in types})
    return from_table(frame_as_table(frame, options))


def _dataset(
    series: list[np.ndarray], labels: list[str], times: list[np.ndarray] | None, layout: str
) -> Dataset:
    """Series that are each (time, channel), with their labels as numbers if they all are."""
    if series[0].shape[1] == 1:
        series = [values[:, 0] for values in series]
    classes = np.array(labels, object) if labels else None
    if labels and all(map(PLAIN_NUMBER.fullmatch, labels)):
        classes = whole_if_possible(np.array(labels, np.float64))
    return Dataset(stack_series(series), np.arange(len(series)), classes, times, layout=layout)


def read_npy(path: Path, options: ReadOptions) -> Dataset:
    """An array, memory-mapped so that it is loaded only as it is used."""
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError) as error:
        raise ValueError(f"This is not a whole .npy file of plain numbers. ({error})") from None
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2, 3) or values.size == 0:
        raise ValueError(
            f"The array is {values.dtype} of shape {values.shape}. Save real numbers as "
            "(series, time) or (series, time, channel)."
        )
    if values.ndim == 2 and any(
        role is not None for role in (options.id, options.time, options.label, options.value)
    ):
        return from_table(frame_as_table(pd.DataFrame(values), options))
    series, layout = np.atleast_2d(values), "one series in each row"
    if values.ndim == 2 and options.layout == "columns":
        series, layout = series.T, "one series in each column"
    elif values.ndim == 3 and options.channel_axis in (1, -2):
        series, layout = series.swapaxes(1, 2), "an array (series, channel, time)"
    elif values.ndim == 3:
        layout = "an array (series, time, channel)"
        if options.channel_axis is None and values.shape[2] > values.shape[1]:
            raise ValueError(
                f"The shape {values.shape} has more channels than steps. Pass channel_axis=1 if it "
                "is (series, channel, time), or channel_axis=2 if it is (series, time, channel)."
            )
    return Dataset(series, np.arange(len(series)), layout=layout)
