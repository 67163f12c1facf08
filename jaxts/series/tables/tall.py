"""Tables with a series in each column, and a row for each time."""

from itertools import compress

import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset
from jaxts.series.tables.keys import ids_from_text
from jaxts.series.tables.roles import Roles


def from_columns(roles: Roles) -> Dataset:
    """The series, named by the header, with their steps in the order of time."""
    table, opening = roles.table, "one series in each column"
    roles.id = roles.label = None
    if not roles.time and table.options.time is None and table.from_text:
        _claim_rising_column(roles)
    columns = roles.value_columns()
    values, times, local = table.values(columns).T, None, None
    if roles.times_are_words():
        opening += "; steps in the order of the rows"
    elif roles.time:
        times, local = roles.times(), roles.local_times()
        if not (times[1:] > times[:-1]).all():
            order = np.argsort(times, kind="stable")
            repeated = times[order[1:]] == times[order[:-1]]
            roles.refuse_repeats(order, repeated)
            order = order[np.append(~repeated, True)]
            values, times = values[:, order], times[order]
            local = None if local is None else local[order]
    if roles.value is None and table.from_text:
        filled = [not (np.isnan(series[0]) and np.isnan(series).all()) for series in values]
        if any(filled) and not all(filled):
            values, columns = values[filled], list(compress(columns, filled))
    ids = pd.Index([column.title for column in columns]).to_numpy()
    return Dataset(
        values,
        ids_from_text(ids) if table.from_text else ids,
        times=times,
        layout=roles.summary(opening, columns),
        local_times=None if local is None else [local] * len(values),
    )


def _claim_rising_column(roles: Roles) -> None:
    """A first column holds the times if it only rises, and evenly too unless it is nameless."""
    values = roles.value_columns()
    spare = values[:1] if roles.value is None and len(values) > 1 else []
    for first in roles.row_numbers or spare:
        steps = np.diff(first.numbers)
        even = len(steps) > 2 and np.allclose(steps, steps[0], rtol=0.01)
        if (steps > 0).all() and (even or first.name == ""):
            roles.time = roles.take([first])
