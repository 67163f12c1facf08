"""`jaxts.read`: files of any supported kind, alone or together, to a `Dataset`.

A reader (`delimited`, `sheets`, `frames`) makes a `Table`. `roles` says what its columns are for,
`layouts` which way round it is, and `wide`, `tall` or `long` takes out the series. Formats that
fix all this themselves (`archives`, `npy`) give a `Dataset` at once.
"""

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

import pandas as pd

from jaxts.io.archives import read_arff, read_ts
from jaxts.io.delimited import read_text
from jaxts.io.joining import join
from jaxts.io.npy import read_npy
from jaxts.io.sheets import read_excel
from jaxts.series.dataset import Dataset
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.reading import from_table
from jaxts.series.tables.table import Table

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
    parts = [_read_one(source, settings) for source in sources]
    return parts[0] if len(parts) == 1 else join(parts, _short_names(sources))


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
    except csv.Error as error:
        raise ValueError(
            f"{path}: Look for a stray quote or a wrong separator. ({error})"
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_one(source: Source, options: ReadOptions) -> Dataset:
    if isinstance(source, pd.DataFrame):
        return from_table(frame_as_table(source, options))
    path = Path(source).expanduser()
    with reading(path):
        if reader := _ARRAY_READERS.get(path.suffix.casefold()):
            content = reader(path, options)
        else:
            content = _with_ucr_roles(path, read_table(path, options))
        return from_table(content) if isinstance(content, Table) else content


def _with_ucr_roles(path: Path, table: Table) -> Table:
    """The archive's files have the label first, which among counts nothing else would show."""
    options = table.options
    has_roles = any(role is not None for role in (options.id, options.time, options.label))
    if has_roles or options.layout not in (None, "rows") or not _looks_like_ucr(path, table):
        return table
    return replace(table, options=replace(options, label=0, layout="rows", id="none"))


def _looks_like_ucr(path: Path, table: Table) -> bool:
    if table.names is not None:
        return False
    first, *others = table.columns
    if _UCR_NAME.fullmatch(path.name):
        return bool(others)
    if path.suffix.casefold() != ".tsv" or len(others) < 3:
        return False
    return first.is_numbering and not first.is_unique and not others[0].is_numbering


def _short_names(sources: list[Source]) -> list[str]:
    """The shortest way to tell the sources apart: by stem, by whole path or by position."""
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]
    for names in ([path.stem for path in paths], list(map(str, paths))):
        if len(set(names)) == len(sources):
            return names
    return list(map(str, range(len(sources))))
