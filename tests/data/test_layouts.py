"""One panel in many layouts, named with words that could mislead, gives the same series back."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import jaxts
from jaxts.series.inputs import as_series

WORDS = ["key", "day", "time", "id", "total", "value", "date", "year", "label", "name", "hour"]
TIMES = {
    "days": lambda n: pd.date_range("2024-01-11", periods=n).astype(str),
    "months": lambda n: pd.period_range("2023-10", periods=n, freq="M").astype(str),
    "quarters": lambda n: [f"{2020 + at // 4}-Q{at % 4 + 1}" for at in range(n)],
    "years": lambda n: range(1990, 1990 + n),
    "clock": lambda n: [f"{7 + at // 2:02}:{at % 2 * 30:02}" for at in range(n)],
    "weeks": lambda n: [f"W{at}" for at in range(n)],
    "numbers": lambda n: range(1, n + 1),
}


def random_panel(rng, steps):
    """The series in the order of their ids, and the names of the id, time and value columns."""
    ids = sorted(rng.choice(WORDS, rng.integers(2, 6), replace=False).tolist())
    times = list(TIMES[steps](rng.integers(6, 14)))
    shape = len(ids), len(times)
    values = rng.integers(0, 9, shape) if rng.random() < 0.5 else rng.normal(9, 3, shape).round(2)
    titles = rng.choice([word for word in WORDS if word not in ids], 3, replace=False).tolist()
    return pd.DataFrame(values, ids, times), titles


def written(panel, layout, titles, rng):
    id, time, value = titles
    if layout == "columns":
        return panel.T.rename_axis(time).reset_index()
    if layout == "rows":
        return panel.rename_axis(id).reset_index()
    long = panel.rename_axis(index=id, columns=time).stack().rename(value).reset_index()
    shuffled = long.iloc[rng.permutation(len(long)), rng.permutation(3)]
    return long if layout == "long" else shuffled.reset_index(drop=True)


@pytest.mark.parametrize("steps", TIMES)
@pytest.mark.parametrize("layout", ["rows", "columns", "long", "shuffled"])
def test_the_same_series_or_a_question(tmp_path, layout, steps):
    for seed in range(12):
        rng = np.random.default_rng([seed, len(layout), len(steps)])
        check(*random_panel(rng, steps), layout, tmp_path / "panel.csv" if seed % 2 else None, rng)


def check(panel, titles, layout, path, rng):
    source = table = written(panel, layout, titles, rng)
    if path:
        table.to_csv(source := path, index=False)
    try:
        data = jaxts.read(source)
    except ValueError as error:
        question = str(error)
    else:
        assert list(data.ids) == list(panel.index), (table, data.layout)
        assert_array_equal(data.values, panel, f"{table} {data.layout}")
        return
    assert re.search(r"[Pp]ass \w+=", question)
    answer = {"layout": layout.replace("shuffled", "long")}
    answer |= {} if layout == "columns" else {"id": titles[0]}
    answer |= {} if layout == "rows" else {"time": titles[1]}
    answer |= {"header": 1} if path else {}
    assert_array_equal(jaxts.read(source, **answer).values, panel)


@pytest.mark.parametrize("steps", TIMES)
def test_wide_and_long_tables_have_the_same_times(rng, steps):
    panel, _ = random_panel(rng, steps)
    panel = panel.set_axis([f"s{at}" for at in range(len(panel))])
    with warnings.catch_warnings(action="error"):
        wide, *others = (
            as_series(written(panel, layout, ["shop", "time", "sales"], rng))
            for layout in ("rows", "columns", "shuffled")
        )
    assert (wide.times.dtype.kind in "mM") == (steps != "numbers")
    for series in others:
        assert_array_equal(series.times, wide.times)
        assert_array_equal(series.padded(), wide.padded())
