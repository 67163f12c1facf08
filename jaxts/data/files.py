"""`jaxts.read`: files of any supported kind, alone or together, to a `Dataset`."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from jaxts.data.archives import read_arff, read_npy, read_ts
from jaxts.data.cells import parse_number
from jaxts.data.dataset import Dataset, stack_series
from jaxts.data.delimited import read_text
from jaxts.data.options import ReadOptions
from jaxts.data.sheets import read_excel
from jaxts.data.table import Table
from jaxts.data.tables import frame_as_table, from_table

Source: TypeAlias = str | os.PathLike | pd.DataFrame

_ARRAY_READERS = {".ts": read_ts, ".arff": read_arff, ".npy": read_npy}
_UCR_NAME = re.compile(r".*_(TRAIN|TEST)(\.tsv|\.txt)?", re.IGNORECASE)
_NOT_READ = {".xls", ".ods", ".gz", ".zip", ".npz", ".json", ".pkl", ".h5", ".mat", ".jaxts"}


def read(path: Source | Sequence[Source], *more: Source, **options: Any) -> Dataset:
    """Read series from one or more files, or from a DataFrame.

    Reads CSV, TSV and other delimited text, `.xlsx`, `.parquet`, `.ts`, `.arff` and `.npy`. A table
    may have a series in each row, a series in each column, or a row for each id and time. Where
    it could be read in two ways, a `ValueError` names the option that settles it.

    Args:
        layout: "rows", "columns" or "long".
        id, time, value, label, ignore: columns, by name or by position from 0, or "none".
        missing: one or more values that mark a gap, such as -200.
        header: the number of the line with the column names; 0 if there is none.
        separator, decimal, encoding: how a text file is written.
        dayfirst: whether 01/02/2024 is in February.
        sheet: the name of a workbook's sheet.
        channel_axis: 1 if a `.npy` array is (series, channel, time).

    Returns:
        A `Dataset` with `.values`, `.ids` and `.labels`; `.layout` says how it was read.
    """
    sources = [*(path if isinstance(path, list | tuple) else [path]), *more]
    if not sources:
        raise ValueError("There is nothing to read. Pass at least one path.")
    settings = ReadOptions(**options)
    parts = [_mark_missing(_read_one(source, settings), settings) for source in sources]
    if len(parts) == 1:
        return parts[0]
    return _join(parts, _short_names(sources))


def read_table(path: Path, options: ReadOptions) -> Table:
    """The cells of a text file, a workbook or a Parquet file. Call it within `reading(path)`."""
    suffix = path.suffix.casefold()
    try:
        if suffix in (".parquet", ".pq"):
            return frame_as_table(pd.read_parquet(path), options)
        if suffix in (".xlsx", ".xlsm"):
            return read_excel(path, options)
    except ImportError:
        package = "openpyxl" if suffix.startswith(".xls") else "pyarrow"
        raise ImportError(f"Reading {suffix} needs {package}: pip install {package}") from None
    except (BadZipFile, KeyError, ParseError) as error:
        raise ValueError(f"This is not a whole {suffix} file. ({error})") from None
    if suffix in _NOT_READ:
        raise ValueError(
            f"{suffix} files are not read. Unpack it, or save it as CSV, .xlsx, .parquet or .npy."
        )
    return read_text(path, options)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that `path` is a file, and put its name in front of any complaint about it."""
    path.stat()
    if not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe. Name the files themselves.")
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path}: This is not text in the expected encoding ({error}). Save it as UTF-8, or "
            "name its encoding, such as encoding='cp1252' or encoding='utf-16'."
        ) from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def _read_one(source: Source, options: ReadOptions) -> Dataset:
    if isinstance(source, pd.DataFrame):
        return from_table(frame_as_table(source, options))
    path = Path(source).expanduser()
    with reading(path):
        if reader := _ARRAY_READERS.get(path.suffix.casefold()):
            return reader(path, options)
        table = read_table(path, options)
        if table.names is None and options.label is None and _has_ucr_layout(path, table):
            table.options = replace(table.options, label=0, layout="rows", id=options.id or "none")
        return from_table(table)


def _has_ucr_layout(path: Path, table: Table) -> bool:
    """The archive's files have the label first, which among counts nothing else would show."""
    options = table.options
    if options.layout not in (None, "rows") or options.time is not None or options.id is not None:
        return False
    if _UCR_NAME.fullmatch(path.name):
        return len(table.columns) > 1
    labelled = len(table.columns) > 3 and table.is_coded(0) and table.count(0) < len(table)
    return path.suffix.casefold() == ".tsv" and labelled and not table.is_coded(1)


def without_markers(values: np.ndarray, options: ReadOptions) -> np.ndarray:
    """`values` with NaN for the user's markers that are numbers, however the file spelled them."""
    numbers = [parse_number(marker.replace(",", "."), ".") for marker in options.markers]
    if not (markers := [number for number in numbers if number is not None]):
        return values
    precision = values.dtype if values.dtype.kind == "f" else float
    return np.where(np.isin(values, np.array(markers, precision)), np.nan, values)


def _mark_missing(data: Dataset, options: ReadOptions) -> Dataset:
    if isinstance(data.values, list):
        return replace(data, values=[without_markers(values, options) for values in data.values])
    return replace(data, values=without_markers(data.values, options))


def _short_names(sources: list[Source]) -> list[str]:
    """The shortest way to tell the sources apart: by stem, by whole path or by position."""
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]
    for names in ([path.stem for path in paths], list(map(str, paths))):
        if len(set(names)) == len(sources):
            return names
    return list(map(str, range(len(sources))))


def _join(parts: list[Dataset], names: list[str]) -> Dataset:
    """One data set of all the parts. Ids that clash get their file's name in front."""
    first = parts[0]
    for name, part in zip(names, parts, strict=True):
        channels = part.values[0].shape[1:]
        if channels != first.values[0].shape[1:] or (channels and part.channels != first.channels):
            raise ValueError(
                f"{name} has other channels than {names[0]}. Choose the same ones, in the same "
                "order, with value=COLUMN,COLUMN."
            )
    ids = pd.Index(first.ids).append([pd.Index(part.ids) for part in parts[1:]])
    if ids.has_duplicates:
        ids = pd.Index(np.repeat(names, list(map(len, parts)))) + ":" + ids.astype(str)

    labels = None
    if all(part.labels is not None for part in parts):
        labels = pd.concat([pd.Series(part.labels) for part in parts]).to_numpy()
    times = None
    if any(part.times is not None for part in parts):
        times = [steps for part in parts for steps in part.each_times()]
    layouts = dict.fromkeys(part.layout for part in parts)
    values = stack_series([values for part in parts for values in part.values])
    return Dataset(values, ids.to_numpy(), labels, times, first.channels, " | ".join(layouts))
