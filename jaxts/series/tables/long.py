"""Tables with a row for each time: long ones, and those with a series in each column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset, split_series
from jaxts.series.tables import names
from jaxts.series.tables.cells import Kind
from jaxts.series.tables.keys import Counts, is_name, key_ids
from jaxts.series.tables.layout import series_key
from jaxts.series.tables.roles import Roles
from jaxts.series.tables.table import Coded, Column, describe, ids_from_text
from jaxts.series.tables.times import clocks_go_back, is_even, on_calendar, utc_offsets

_DATE_PARTS = ("year", "quarter", "month", "day", "day_of_year", "day_of_week", "hour", "minute")


def from_long(roles: Roles) -> Dataset:
    """The series in the order of their ids. Several columns of values are channels."""
    roles.id = roles.id or series_key(roles)
    if not roles.id:
        raise ValueError("A long table needs a column of ids. Name it: pass id=COLUMN.")
    ids, columns = key_ids(roles.id), roles.values()
    if roles.label is None:
        classes = [each for each in roles.free() if each.kind is Kind.TEXT or each.is_whole]
        named = [each for each in classes if each.is_named(names.LABEL) and columns != [each]]
        roles.label = named[:1]
    if roles.value is None:
        columns = _measurements(roles, ids)
    steps = _arrange(roles, ids, columns)
    _refuse_stray_spellings(ids.values, steps.lengths)
    labels = None
    if roles.label and _is_constant(roles.label[0].distinct.codes, ids):
        labels = _moved(roles.label[0].labels(), ids.codes, len(ids.values))
    else:
        roles.label = None
    key, channels = ([str(each.title) for each in role] for role in (roles.id, columns))
    is_named = all(each.name != "" for each in roles.id + columns)
    return Dataset(
        split_series(steps.values if len(columns) > 1 else steps.values[:, 0], steps.lengths),
        ids.values,
        labels,
        steps.times,
        channels=tuple(channels),
        layout=roles.summary(f"a long table; values from {describe(columns)}", columns),
        local_times=None if steps.local is None else list(split_series(steps.local, steps.lengths)),
        unit=roles.unit,
        options={"id": key, "value": channels} if is_named else {},
    )


def _measurements(roles: Roles, ids: Coded) -> list[Column]:
    """The columns of numbers, but for those that describe a series, a row or a time."""
    columns = roles.values()
    if len(columns) == 1 or (named := [each for each in columns if each.is_named(names.VALUE)]):
        return columns if len(columns) == 1 else named[:1]
    counts = Counts(len(roles.table), roles.times if roles.time else None)
    return [
        each
        for each in columns
        if not (is_name(each) or _is_constant(each.numbers, ids))
        and not (names.names_a_time(each.name) and counts.steps([each]) == counts.steps([]))
    ] or columns


def _is_constant(cells: np.ndarray, ids: Coded) -> bool:
    """Whether no series has two different cells. The first rows usually show that one has."""
    each = (pd.Series(cells[:rows]).groupby(ids.codes[:rows]) for rows in (10_000, None))
    return all(series.nunique().max() <= 1 for series in each)


def from_columns(roles: Roles) -> Dataset:
    """The series, named by the header, with their steps in the order of time."""
    table, roles.id, roles.label = roles.table, None, None
    if not roles.time and table.options.time is None and table.from_text and roles.value is None:
        first = (roles.free(Kind.NUMBER) or roles.values())[0]
        is_regular = first.name == "" or (len(table) > 3 and is_even(first.numbers))
        if len(table.columns) > 1 and is_regular and (np.diff(first.numbers) > 0).all():
            roles.time = [first]
    series = [each for each in roles.values() if roles.value or not _restates_time(each, roles)]
    columns = series or roles.values()
    one_series = Coded(np.broadcast_to(np.int32(0), len(table)), np.arange(1))
    steps = _arrange(roles, one_series, columns)
    values = steps.values.T
    if roles.value is None and table.from_text:
        filled = [not (np.isnan(series[0]) and np.isnan(series).all()) for series in values]
        if any(filled) and not all(filled):
            values, columns = values[filled], [columns[at] for at in np.flatnonzero(filled)]
    ids, channels = pd.Index([each.title for each in columns]), pd.Index([])
    opening = "one series in each column"
    if (level := _id_level(columns)) is not None:
        rows, ids = pd.Index([each.levels[level] for each in columns]).factorize()
        places, channels = pd.Index([each.levels[1 - level] for each in columns]).factorize()
        stacked = np.full((len(ids), values.shape[1], len(channels)), np.nan, values.dtype)
        stacked[rows, :, places] = values
        values = stacked if len(channels) > 1 else stacked[:, :, 0]
        opening = f"series and channels ({', '.join(map(str, channels))}) from two lines of names"
    return Dataset(
        values,
        ids_from_text(ids) if table.from_text else ids.to_numpy(),
        times=None if roles.time and roles.times_are_words() else steps.times,
        channels=tuple(map(str, channels)),
        layout=roles.summary(opening, columns),
        local_times=None if steps.local is None else [steps.local] * len(values),
        unit=roles.unit,
    )


def _restates_time(column: Column, roles: Roles) -> bool:
    """Whether a column that is called `month` or `id` really follows the calendar or the rows."""
    is_named = column.is_named(names.TIME, names.CALENDAR, names.ID)
    if not (roles.time and is_named and column.is_whole):
        return False
    pace = np.diff(roles.times.by_row()).astype(float)
    rises = np.diff(column.numbers)
    counts = (rises > 0).all() and (len(rises) > 3 or column.is_named(names.ID))
    if counts and (is_even(column.numbers) or is_even(np.cumsum(rises / pace))):
        return True
    if (times := on_calendar(roles.times.by_row())).dtype.kind != "M":
        return False
    dates = pd.DatetimeIndex(times)
    parts = [getattr(dates, part) for part in _DATE_PARTS]
    parts += [dates.isocalendar().week, (dates.day_of_week + 1) % 7]
    return any(np.ptp(column.numbers - np.asarray(part, float)) == 0 for part in parts)


def _id_level(columns: list[Column]) -> int | None:
    """Of two lines of names, the one that names series where the other names their channels."""
    if len(columns[0].levels) != 2:
        return None
    table, levels = columns[0].table, list(zip(*(each.levels for each in columns), strict=True))
    if np.prod([len(set(level)) for level in levels]) > 2 * len(columns):
        return None
    merits = [
        (
            names.is_named(table.level_names[at], names.ID),
            any(names.is_named(name, names.CHANNEL) for name in set(levels[1 - at])),
            bool(table.level_names[at]) and not table.from_text,
        )
        for at in (0, 1)
    ]
    return None if merits[0] == merits[1] else int(merits[1] > merits[0])


class _Steps(NamedTuple):
    """A table's rows, sorted by id and then by time."""

    values: np.ndarray
    lengths: np.ndarray
    times: np.ndarray | list[np.ndarray] | None
    local: np.ndarray | None


def _arrange(roles: Roles, ids: Coded, columns: list[Column]) -> _Steps:
    values = roles.table.values(columns)
    if not roles.time:
        return _Steps(
            values[np.argsort(ids.codes, kind="stable")], np.bincount(ids.codes), None, None
        )
    times, n_places = roles.times, len(ids.values) * len(roles.times.values)
    places = np.multiply(
        ids.codes, len(times.values), dtype=np.int32 if n_places < 2**31 else np.int64
    )
    places += times.codes
    targets, n_steps = _ranks(places, n_places)
    if targets is not None and n_steps < len(values):
        values = _without_repeats(roles, values, targets)
    else:
        values = _moved(values, targets, n_steps)
    local = _local_times(roles)
    local = None if local is None else _moved(local, targets, n_steps)
    if n_steps == n_places:
        return _Steps(values, np.full(len(ids.values), len(times.values)), times.values, local)
    lengths = np.bincount(_moved(ids.codes, targets, n_steps))
    each = split_series(_moved(times.by_row(), targets, n_steps), lengths)
    return _Steps(values, lengths, list(each), local)


def _ranks(places: np.ndarray, n_places: int) -> tuple[np.ndarray | None, int]:
    """Each row's rank in the grid of ids and times (None if sorted), and how many there are."""
    if (places[1:] > places[:-1]).all():
        return None, len(places)
    if n_places > 4 * len(places):
        distinct, ranks = np.unique(places, return_inverse=True)
        return ranks, len(distinct)
    filled = np.zeros(n_places, bool)  # A grid this full is filled quicker than it is sorted.
    filled[places := places.astype(np.intp)] = True
    return places if filled.all() else np.cumsum(filled)[places] - 1, int(np.count_nonzero(filled))


def _moved(rows: np.ndarray, targets: np.ndarray | None, count: int) -> np.ndarray:
    if targets is None:
        return rows
    if rows.shape[1:] == (1,):  # NumPy scatters numbers several times as fast as rows.
        return _moved(rows[:, 0], targets, count)[:, None]
    moved = np.empty((count, *rows.shape[1:]), rows.dtype)
    moved[targets] = rows
    return moved


def _without_repeats(roles: Roles, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One row for each id and time. Rows that disagree are refused, or merged by an option."""
    table, groups = roles.table, pd.DataFrame(values).groupby(targets)
    n_repeats = len(values) - groups.ngroups
    if how := table.options.repeats:
        table.notes.append(f"merged {n_repeats:,} rows of repeated times ({how})")
        return groups.agg(how).where(groups.count() > 0).to_numpy()
    last = groups.last().to_numpy()
    differs = ((values != last[targets]) & ~np.isnan(values)).any(axis=1)
    if not table.drops_copies:
        differs = pd.Index(targets).duplicated()
    elif not differs.any():
        table.notes.append(f"dropped {n_repeats:,} identical rows")
        return last
    only_twice = np.bincount(targets)[targets[differs]].max() == 2
    is_naive = (
        table.options.zone is None and utc_offsets((roles.time or [])[0].stamps.values[:1]) is None
    )
    if only_twice and is_naive and clocks_go_back(roles.times.by_row()[differs]):
        table.notes.append("skipped the hour that comes twice when the clocks go back")
        return last
    first, *_, second = np.flatnonzero(targets == targets[differs.argmax()]).tolist()
    key, time = (
        " ".join(str(each.cells.iloc[first]) for each in role or [])
        for role in (roles.id, roles.time)
    )
    raise ValueError(
        f"The time {time} is repeated{f' for id {key!r}' if key else ''}, in {table.place(first)} "
        f"and {table.place(second)}. Pass repeats='mean' (or sum, first, last) to merge such rows, "
        "or name the columns that tell them apart with id=COLUMN,COLUMN or time=COLUMN."
    )


def _local_times(roles: Roles) -> np.ndarray | None:
    """What the local clock showed in each row; None if that is the time itself."""
    (codes, stamps), zone = (roles.time or [])[0].stamps, roles.table.options.zone
    offsets = utc_offsets(stamps)
    if zone is None and (offsets is None or (offsets == offsets[0]).all()):
        return None
    if (times := on_calendar(roles.times.by_row())).dtype.kind != "M":
        return None
    universal = times if offsets is None else times - offsets[0]
    if zone is None and offsets is not None:
        return universal + offsets[codes]
    return pd.DatetimeIndex(universal, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()


def _refuse_stray_spellings(ids: np.ndarray, lengths: np.ndarray) -> None:
    """A series of one step, named like another but for case or punctuation, is a slip."""
    if ids.dtype != object or lengths.min() > 1 or lengths.max() < 3:
        return
    spelled = pd.Index(ids).astype(str).str.normalize("NFKC").str.casefold().str.strip(" .")
    for stray in np.flatnonzero((lengths == 1) & spelled.isin(spelled[lengths > 1]))[:1]:
        usual = ids[(spelled == spelled[stray]) & (lengths > 1)][0]
        raise ValueError(f"The id {ids[stray]!r} has one row, {usual!r} many. Spell them alike.")
