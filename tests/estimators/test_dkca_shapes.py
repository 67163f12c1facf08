"""DKCA follows the shapes of series from period to period, and scales its input by one rule."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import jaxts
from jaxts import DKCA
from jaxts.cli import main

MONTHS = pd.date_range("2018-01-01", periods=72, freq="MS")
SHOPS = np.array([f"shop {number}" for number in range(150)])


def seasonal(rng, peaks, later_peaks):
    """Shops of all sizes, with a peak month for three years and perhaps another after them."""
    peak = np.where(MONTHS.year.to_numpy()[None] < 2021, peaks[:, None], later_peaks[:, None])
    away = (MONTHS.month.to_numpy()[None] - peak + 6) % 12 - 6
    values = 1 + np.exp(-(away**2) / 3) + rng.normal(0, 0.08, peak.shape)
    return pd.DataFrame((values * rng.lognormal(4, 1.5, (150, 1))).T, MONTHS, SHOPS)


@pytest.fixture
def panel(rng):
    peaks = np.tile([3, 7, 11], 50)
    return seasonal(rng, peaks, np.where((peaks == 3) & (np.arange(150) < 60), 7, peaks))


@pytest.mark.parametrize(
    ("k", "sizes", "new_peak"),
    [
        (3, [50, 50, 50], 7),
        ("auto", [50, 50, 50], 7),
        ("auto", [30, 60, 60], 5),  # Most of a group leaves it,
        (3, [20, 65, 65], 9),  # or all of it,
        ("auto", [150, 0, 0], 9),  # or there was only one.
    ],
)
def test_exactly_the_series_that_change_their_peak_move(rng, k, sizes, new_peak):
    peaks = np.repeat([3, 7, 11], sizes)
    windows = jaxts.cut(
        seasonal(rng, peaks, np.where(np.arange(150) < 20, new_peak, peaks)), "year"
    )
    changes = DKCA(k, max_clusters=16).fit(windows).changes()
    assert sorted(changes.id) == sorted(SHOPS[:20])
    assert set(changes.time) == {pd.Timestamp("2021")}


@pytest.mark.parametrize("step", ["month", "quarter", "4 months"])
def test_a_season_that_turns_in_a_rolling_window_is_no_change(panel, step):
    changes = DKCA(3).fit(jaxts.cut(panel, "year", step=step, min_coverage=1)).changes()
    assert set(changes.id) == set(SHOPS[:60:3])
    assert changes.time.between("2020", "2021").all()


def test_centres_are_standardised_curves_with_the_data_s_dates(panel):
    model = DKCA(3).fit(jaxts.cut(panel, "year"))
    assert (model.scaling_, model.cluster_centers_.shape) == ("series", (3, 12))
    last = panel[-12:].to_numpy().T
    shapes = (last - last.mean(axis=1, keepdims=True)) / last.std(axis=1, keepdims=True)
    labels = pd.Series(model.labels_, model.ids_)[SHOPS].to_numpy()
    assert_allclose(model.cluster_centers_, pd.DataFrame(shapes).groupby(labels).mean(), atol=1e-5)
    assert_array_equal(model.predict(1000 + 7 * last), labels)
    curves = model.curves().query("cluster == 0")
    assert_array_equal(curves["at"], MONTHS)
    assert_allclose(curves.value[-12:], model.cluster_centers_[0])


def test_summaries_and_sweeps_see_the_last_period_s_shapes(panel):
    table = jaxts.sweep(DKCA(), windows := jaxts.cut(panel, "year"), {"n_clusters": [2, 3, 4]})
    assert table.best_params_ == {"n_clusters": 3}
    assert sorted(jaxts.summarize(table.best_estimator_, windows)["size"]) == [30, 50, 70]


def test_a_period_is_added_to_a_saved_model(panel, tmp_path):
    whole = DKCA(3).fit(jaxts.cut(panel, "year"))
    jaxts.save(DKCA(3).fit(jaxts.cut(panel[:"2020"], "year")), tmp_path / "shapes.jaxts")
    model = jaxts.load(tmp_path / "shapes.jaxts").partial_fit(
        jaxts.cut(panel["2021":"2021"], "year")
    )
    model.partial_fit(jaxts.cut(panel, "year"))
    for table in ("assignments", "changes", "curves"):
        pd.testing.assert_frame_equal(getattr(model, table)(), getattr(whole, table)(), atol=1e-5)
    with pytest.raises(ValueError, match="no window that starts after 2023-01-01"):
        model.partial_fit(jaxts.cut(panel, "year"))
    with pytest.raises(ValueError, match="windows of 3 steps, but the model's have 12"):
        model.partial_fit(jaxts.cut(panel.set_axis(MONTHS.shift(120)), "quarter"))
    assert len(model.history_) == 6


def test_years_of_days_channels_and_late_starters(rng):
    days = pd.date_range("2019-01-01", "2021-12-31")
    wave = np.sin(days.day_of_year.to_numpy()[None] / 58 + np.tile([0, 3], 6)[:, None])
    rows = pd.MultiIndex.from_product([list("abcdefghijkl"), days], names=["id", "date"])
    table = pd.DataFrame({"heat": wave.ravel(), "load": 900 * rng.normal(wave, 0.2).ravel()}, rows)
    table = table.reset_index().query("id == 'a' or date >= '2020'")
    with pytest.warns(UserWarning, match="under 2 series: 2019-01-01"):
        model = DKCA(2).fit(jaxts.cut(table, "year"))
    assert (model.scaling_, model.cluster_centers_.shape) == ("dataset", (2, 366, 2))
    assert model.curves()["load"].max() > 800
    assert adjusted_rand_score(model.labels_, np.tile([0, 1], 6)) == 1
    swapped = jaxts.cut(table[["id", "date", "load", "heat"]].query("date >= '2021'"), "year")
    assert_array_equal(model.predict(swapped), model.labels_)
    with pytest.raises(ValueError, match="windows of one recording"):
        DKCA(2).fit(jaxts.cut(wave[0], 100))


def test_auto_parts_shapes_that_blend_but_not_noise(rng):
    phases = rng.uniform(0, 2 * np.pi, (150, 1))
    waves = np.sin(np.arange(72)[None] * np.pi / 6 + phases) + rng.normal(0, 0.1, (150, 72))
    found = [
        DKCA("auto", max_clusters=16).fit(jaxts.cut(pd.DataFrame(X.T, MONTHS), "year")).summary()
        for X in (waves, rng.normal(size=(150, 72)))
    ]
    assert found[0].n_clusters.between(4, 10).all()
    assert (found[1].n_clusters == 1).all()


def test_the_command_cuts_tracks_and_draws(panel, tmp_path, capsys):
    panel.rename_axis("month").to_csv(file := tmp_path / "sales.csv")
    outputs = [
        f"--{name}={tmp_path / name}.{kind}"
        for name, kind in [("out", "csv"), ("paths", "csv"), ("plot", "png"), ("save", "jaxts")]
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["track", str(file), "-k3", "--window=year", "--step=3 years", *outputs])
    assert "20 changes of cluster; the most, 20, in 2021-01-01" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "out.csv").groupby("time").size().tolist() == [150, 150]
    assert list(pd.read_csv(tmp_path / "paths.csv"))[-2:] == ["at", "value"]
    assert jaxts.load(tmp_path / "save.jaxts").scaling_ == "series"


def test_the_plots_show_the_curves_and_the_chosen_series(panel):
    from matplotlib.dates import date2num
    from matplotlib.pyplot import close

    model = DKCA(3).fit(jaxts.cut(panel, "year"))
    line = jaxts.plot.shapes(model)[1].lines[-1]
    assert_allclose(line.get_xydata().T, [date2num(MONTHS[-12:]), model.cluster_centers_[1]])
    (ax,) = jaxts.plot.timelines(model, ["shop 3", "shop 2"])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["shop 3", "shop 2"]
    history = model.assignments().set_index("id").cluster
    expected = [*history["shop 3"].unique(), *history["shop 2"].unique()]
    assert [int(text.get_text()) for text in ax.texts] == expected
    with pytest.raises(ValueError, match="has no shop 999"):
        jaxts.plot.timelines(model, ["shop 999"])
    ax = jaxts.plot.flows(model)
    for text in ax.texts:
        (bar,) = [bar for bar in ax.patches if bar.get_bbox().contains(*text.xy)]
        assert bar.get_facecolor()[:3] == jaxts.plot.style.colour(int(text.get_text()))
    close("all")


def test_features_in_other_units_are_scaled_and_the_model_remembers(rng, tmp_path):
    group = np.arange(560) % 2
    X = pd.DataFrame({"euros": rng.uniform(0, 5000, 560), "rate": rng.normal(group / 2, 0.02)})
    model = DKCA(2).fit(X)
    assert (model.scaling_, adjusted_rand_score(group, model.labels_)) == ("dataset", 1)
    assert_allclose(model.cluster_centers_, X.groupby(model.labels_).mean(), rtol=1e-3, atol=1e-5)
    jaxts.save(model, tmp_path / "model.jaxts")
    loaded = jaxts.load(tmp_path / "model.jaxts").update(add=X[["rate", "euros"]][:2])
    assert_array_equal(loaded.labels_, [*model.labels_, *model.labels_[:2]])
    assert_array_equal(loaded.predict(X), model.labels_)
    for raw in (DKCA(2, scaling=None), DKCA.as_published(2)):
        assert adjusted_rand_score(group, raw.fit(X).labels_) < 0.1
    assert DKCA(2).fit(X / X.std()).scaling_ is None
