"""What `summarize` says of planted groups, and of chance. The labels are given, so no fit runs."""

import re

import numpy as np
import pandas as pd
import pytest

import jaxts
from benchmarks import everyday_data
from jaxts.series.inputs import as_series

MONTHS = pd.date_range("2021", periods=36, freq="MS")
CLOCK = pd.date_range("2024-05-01", periods=96, freq="15min")


class Given(jaxts.SDCTS):
    def fit(self, X, y):
        self.labels_, self.membership_ = np.asarray(y), np.ones(len(y))
        self._remember_input(as_series(X))
        return self


def summary(X, labels, times=None, **settings):
    X = X if times is None else pd.DataFrame(X.T, times).add_prefix("s")
    return jaxts.summarize(Given(**settings).fit(X, labels), X)


def assert_says(table, *patterns):
    """Each sentence in full, so that it can claim nothing else."""
    for sentence, pattern in zip(table.description, patterns, strict=True):
        assert re.fullmatch(pattern + r"(; differs most from the rest [\w ]+)?\.", sentence)


@pytest.mark.parametrize("seed", range(3))
def test_trends_are_named(seed):
    table = summary(*everyday_data.trends(np.random.default_rng(seed)), MONTHS)
    middle = "around (May|Jun|Jul|Aug) 2022"
    assert_says(table, "Rises throughout", "Falls throughout", f"Peaks {middle}", f"Dips {middle}")
    assert list(table.direction.fillna("")) == ["rises", "falls", "", ""]
    assert table.period.isna().all()
    assert list(table.peak.notna()) == [False, False, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_peaks_are_named_by_the_clock(seed):
    table = summary(*everyday_data.daily_profiles(np.random.default_rng(seed)), CLOCK)
    morning, evening = "07:(15|30|45)", "(18:45|19:00|19:15)"
    assert_says(
        table,
        f"Peaks around {morning}",
        f"Peaks around {evening}",
        f"Peaks around {morning} and {evening}",
        "Is high from 09:.. to 1[67]:..",
        "Peaks around (01:45|02:00|02:15)(, and ends lower than it starts)?",
    )


def test_cycles_are_named_by_the_calendar(rng):
    table = summary(*everyday_data.weekdays(rng), pd.date_range("2024-01-01", periods=112))
    highs = "from Monday to Friday", "from Saturday to Sunday", "around Friday"
    assert_says(table, *(f"Repeats every week, with its high {high}" for high in highs))
    assert (table.period == pd.Timedelta(days=7)).all()


def test_a_peak_near_an_end_is_named(rng):
    labels = np.arange(90) % 3
    X = np.cos((np.arange(12) - np.array([[1], [6], [10]])[labels]) * np.pi / 6)
    table = summary(X + rng.normal(0, 0.02, X.shape), labels, MONTHS[:12])
    assert list(table.peak.dt.month_name()) == ["February", "July", "November"]


def test_a_short_series_has_its_peak(rng):
    X, labels = everyday_data.weekdays(rng, 600, 7)
    assert summary(X, labels).peak[2] == 4


def test_a_group_without_a_shape_is_given_none(rng):
    row = summary(*everyday_data.steady_sellers(rng)).loc[3]
    assert row.description.startswith("Looks like noise")
    assert row[["direction", "peak", "trough", "period"]].isna().all()
    assert row.roughness == pytest.approx(1, abs=0.05)


def test_zeros_and_levels_are_named(rng):
    labels = np.arange(60) % 2
    table = summary(rng.poisson(np.array([[0.2], [50]])[labels], (60, 40)), labels, scaling=None)
    assert re.search(r"is zero 8\d% of the time; has a lower level", table.description[0])
    assert "zero" not in table.description[1]
    assert table.level[1] == pytest.approx(50, abs=1)


def test_the_channel_and_the_stretch_that_differ_are_named(rng):
    labels, X = np.arange(60) % 2, rng.normal(0, 0.1, (60, 50, 2))
    X += np.sin(np.linspace(0, 3, 50))[None, :, None]
    X[labels == 1, 30:36, 1] += 2
    data = jaxts.Dataset(X, np.arange(60), channels=("price", "units"))
    row = summary(data, labels).loc[1]
    assert row.description.startswith("In units, ")
    assert row.channels == ["units"]
    assert [row.differs_from, row.differs_to] == pytest.approx([30, 35], abs=1)


CHANCE = {
    "noise": lambda noise: noise,
    "sparse counts": lambda noise: np.floor(noise.clip(0)),
    "walks": lambda noise: noise.cumsum(axis=1),
    "prices": lambda noise: np.exp(np.cumsum(0.002 + 0.03 * noise, axis=1)),
    "ragged walks": lambda noise: [x[: 20 + at % 20].cumsum() for at, x in enumerate(noise)],
}


@pytest.mark.parametrize("n_series", [30, 300])
@pytest.mark.parametrize("kind", CHANCE)
def test_chance_has_no_clear_groups(rng, kind, n_series):
    noise = rng.normal(size=(n_series, 52))
    table = summary(CHANCE[kind](noise), (noise[:, :20].sum(axis=1) > 0).astype(int))
    assert table.by_chance.all()
    assert table.description.str.startswith("No clear groups").all()
    if kind == "noise":
        assert_says(table, *[r"No clear groups \(the series differ only as noise does\)"] * 2)
        assert table[["direction", "peak", "differs_from"]].isna().all(axis=None)


@pytest.mark.parametrize("n_series", [60, 300])
@pytest.mark.parametrize("generator", everyday_data.GENERATORS)
def test_planted_groups_are_not_put_down_to_chance(rng, generator, n_series):
    assert not summary(*generator(rng, n_series)).by_chance.any()


def test_a_few_short_trends_are_not_taken_for_walks(rng):
    for _ in range(5):
        assert not summary(*everyday_data.trends(rng, 20, 12)).by_chance.any()


def test_many_small_groups_are_not_put_down_to_chance(rng):
    X = rng.normal(size=(200, 16)).repeat(2, axis=0) + rng.normal(0, 0.05, (400, 16))
    assert not summary(X, np.arange(400) // 200).by_chance.any()


def test_points_need_gaps_between_them(rng):
    points = rng.normal(size=(200, 2))
    apart = points + np.arange(200)[:, None] % 2 * 6
    for X, expected in (points, True), (apart, False):
        assert jaxts.summarize(jaxts.KMeans(2).fit(X), X).by_chance[0] == expected


@pytest.mark.parametrize("name", ["Coffee", "FaceAll", "ShapeletSim", "ToeSegmentation1"])
def test_real_classes_are_not_put_down_to_chance(data_folder, name):
    data = jaxts.read(sorted((data_folder / "ucr" / name).glob("*.tsv")))
    assert not summary(data, pd.factorize(data.labels)[0]).by_chance.any()
