"""`jaxts.read`: files of any supported kind, alone or together, to a `Dataset`.

A reader makes a `Table`, whose series `jaxts.series.tables` finds. Formats that fix their own
layout give a `Dataset` at once.
"""

import bz2
import csv
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from jaxts.io.archives import read_arff, read_ts
from jaxts.io.binary import read_excel, read_npy, read_parquet
from jaxts.io.delimited import read_text
from jaxts.io.limits import Limits
from jaxts.series.dataset import Dataset, stack_series
from jaxts.series.markers import with_gaps
from jaxts.series.tables.frames import as_pandas, frame_as_table
from jaxts.series.tables.observations import Observations, observations_in
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.reading import from_table
from jaxts.series.tables.table import Table
from jaxts.series.tables.wide import is_numbering

_READERS: dict[str, Callable[[Path, ReadOptions, Limits], Dataset | Table]] = {
    ".ts": read_ts,
    ".arff": read_arff,
    ".npy": read_npy,
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
}
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_READ = {
    ".xls",
    ".ods",
    ".zip",
    ".tar",
    ".zst",
    ".npz",
    ".json",
    ".pkl",
    ".h5",
    ".mat",
    ".tsf",
    ".jaxts",
}
_UCR_NAME = re.compile(r".*_(TRAIN|TEST)(\.tsv|\.txt)?", re.IGNORECASE)


def read(path: Any, *more: Any, **options: Any) -> Dataset:
    """Read series from one or more files, or from a table in memory.

    Reads CSV, TSV and other delimited text, `.xlsx`, `.parquet`, `.ts`, `.arff` and `.npy`, also
    as `.gz`, `.bz2` or `.xz`, and pandas, Polars and Arrow tables. A table may have a series in
    each row, a series in each column, or a row for each id and time. Where it could be read in
    two ways, a `ValueError` names the option that settles it.

    Args:
        layout: "rows", "columns" or "long".
        id, time, value, label, ignore: columns, by name or by position from 0, a run such as
            "W0..W51", or "none".
        missing: one or more values that mark a gap, such as -200. A far value that recurs is
            taken for one, unless this is "none".
        repeats: "mean", "sum", "first" or "last", to merge the rows of one id and time.
        header: the number of the line with the column names; 0 if there is none.
        separator, decimal, encoding: how a text file is written.
        dayfirst: whether 01/02/2024 is in February.
        zone: the time zone, such as "Europe/Berlin", by whose clock `jaxts.cut` finds the days.
        sheet: the name of a workbook's sheet.
        channel_axis: 1 if a `.npy` array is (series, channel, time).

    Returns:
        A `Dataset` with `.values`, `.ids` and `.labels`; `.layout` says how it was read.
    """
    sources = [*(path if isinstance(path, list | tuple) else [path]), *more]
    if not sources:
        raise ValueError("There is nothing to read. Pass at least one path.")
    settings = ReadOptions(**options)
    parts = [_read_one(as_pandas(source), settings) for source in sources]
    data = parts[0] if len(parts) == 1 else _join(parts, _short_names(sources))
    data = replace(data, options={**settings.given(), **data.options})
    return data if "none" in settings.markers else with_gaps(data)


def _read_one(source: Any, options: ReadOptions) -> Dataset:
    if isinstance(source, pd.DataFrame | Dataset):
        return (
            source if isinstance(source, Dataset) else from_table(frame_as_table(source, options))
        )
    with reading(path := Path(source).expanduser()):
        content = _read_file(path, options, limits := Limits(path.stat().st_size))
        data = from_table(content) if isinstance(content, Table) else content
        return replace(data, file_bytes=limits.file_bytes)


def read_table(path: Path, options: ReadOptions) -> Table:
    """The cells of a text file, a workbook or a Parquet file. Call it within `reading(path)`."""
    if isinstance(table := _read_file(path, options, Limits(path.stat().st_size)), Table):
        return table
    raise ValueError("This file holds series, but a table is needed.")


def read_observations(path: Path, options: ReadOptions) -> Observations:
    """Read a table with a time, the features and perhaps an id in each row."""
    with reading(path):
        return observations_in(read_table(path, options))


def _read_file(path: Path, options: ReadOptions, limits: Limits) -> Dataset | Table:
    suffix = path.suffix.casefold()
    if suffix in _NOT_READ:
        raise ValueError(
            f"{suffix} files are not read. Unpack it, or save it as CSV, .xlsx, .parquet or .npy."
        )
    try:
        if suffix in _UNPACKERS:
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                plain = Path(folder) / path.stem
                with _UNPACKERS[suffix](path) as packed, plain.open("wb") as file:
                    while file.write(packed.read(2**20)):
                        limits.check_bytes(file.tell())
                return _read_file(plain, options, limits)
        if suffix in _READERS:
            return _READERS[suffix](path, options, limits)
    except ImportError:
        package = "openpyxl" if suffix.startswith(".xls") else "pyarrow"
        raise ImportError(f"Reading {suffix} needs {package}: pip install {package}") from None
    except (
        BadZipFile,
        EOFError,
        KeyError,
        OSError,
        ParseError,
        lzma.LZMAError,
        zlib.error,
    ) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"This is not a whole {suffix} file. ({error})") from None
    return _with_ucr_roles(path, read_text(path, options, limits))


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
    except csv.Error as error:
        raise ValueError(
            f"{path}: Look for a stray quote or a wrong separator. ({error})"
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _with_ucr_roles(path: Path, table: Table) -> Table:
    """The archive's files have the label first, which among counts nothing else would show."""
    options = table.options
    has_roles = any(role is not None for role in (options.id, options.time, options.label))
    if has_roles or options.layout not in (None, "rows") or not _looks_like_ucr(path, table):
        return table
    return replace(table, options=replace(options, label=0, layout="rows", id="none"))


def _looks_like_ucr(path: Path, table: Table) -> bool:
    if table.header:
        return False
    first, *others = table.columns
    if _UCR_NAME.fullmatch(path.name):
        return bool(others)
    if path.suffix.casefold() != ".tsv" or len(others) < 3:
        return False
    return is_numbering(first) and not first.is_unique and not is_numbering(others[0])


def _short_names(sources: Sequence) -> list[str]:
    """The shortest way to tell the sources apart: by stem, by whole path or by position."""
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    for names in ([path.stem for path in paths], list(map(str, paths))):
        if len(set(names)) == len(sources):
            return names
    return list(map(str, range(len(sources))))


def _join(parts: list[Dataset], names: list[str]) -> Dataset:
    """One data set of all the parts. Ids that clash get their file's name in front."""
    first = parts[0]
    parts = [part.arranged_like(first.channels, first.columns) for part in parts]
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
    local_times = None
    if any(part.local_times for part in parts):
        local_times = [steps for part in parts for steps in part.each_local_times()]
    values = stack_series([values for part in parts for values in part.values])
    return replace(
        first,
        values=values,
        ids=ids.to_numpy(),
        labels=labels,
        times=times,
        layout=" | ".join(dict.fromkeys(part.layout for part in parts)),
        local_times=local_times,
        file_bytes=sum(part.file_bytes or 0 for part in parts) or None,
        columns=first.columns if all(part.columns == first.columns for part in parts) else (),
    )
