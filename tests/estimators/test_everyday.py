"""The default's clusters on the data that analysts bring."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import jaxts
from benchmarks import everyday_data as everyday
from jaxts import NPEC, SDCTS

CASES = Path(__file__).parents[1] / "data" / "cases"
# One shape for most tests, since compiling is most of their time.
N, LENGTH = 240, 48
HOURS = np.arange(LENGTH) / 2
CBF, CBF_CLASSES = jaxts.datasets.cylinder_bell_funnel(N, 64)


def peaks(rng, at, noise=0.05):
    curves = np.exp(-0.5 * ((HOURS - np.reshape(at, (-1, 1))) / 1.5) ** 2)
    return curves + noise * rng.normal(size=curves.shape)


def dated(values):
    return pd.DataFrame(
        values, columns=pd.date_range("2020-01-01", periods=values.shape[1], freq="MS")
    )


@pytest.mark.parametrize("generate", everyday.GENERATORS, ids=lambda each: each.__name__)
def test_planted_groups_are_found_whatever_their_noise_and_volume(rng, generate):
    X, groups = generate(rng, N, LENGTH)
    # Some series have no sale at all, so the mark is what plain k-means can reach.
    plain = KMeans(groups.max() + 1, n_init=3, random_state=0).fit_predict(scale(X, axis=1))
    least = ari(groups, plain) - 0.08
    for model in (SDCTS(groups.max() + 1), SDCTS(), NPEC(groups.max() + 1, 20)):
        assert ari(groups, model.fit_predict(X)) > least, model
        assert model.similarity_ == "outline"
        np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_the_model_says_what_it_used_and_why(rng):
    walks = rng.normal(size=(N, LENGTH))
    assert "calendar" in SDCTS().fit(dated(walks)).explanation_
    assert (SDCTS().fit(CBF).similarity_, SDCTS().fit(CBF).align_) == ("profile", "stretch")
    assert SDCTS(similarity="outline").fit(CBF).explanation_.endswith("it was asked for.")


@pytest.mark.parametrize("name", ["late-starters", "early-stoppers"])
def test_missing_ends_decide_nothing_in_a_wide_or_a_long_table(name):
    wide = pd.read_csv(CASES / f"{name}.csv")
    long = wide.melt("id", var_name="date").dropna()
    labels = [SDCTS().fit(table).labels_by_id().sort_index() for table in (wide, long)]
    assert ari(labels[0].index.str[:6], labels[0]) == 1
    assert labels[0].tolist() == labels[1].tolist()


@pytest.mark.parametrize("blank", [slice(12), slice(-12, None), slice(18, 30)], ids=str)
def test_a_blanked_quarter_decides_nothing(rng, blank):
    X, blanked = rng.normal(size=(N, LENGTH)).cumsum(axis=1), rng.random(N) < 0.4
    X[blanked, blank] = np.nan
    model = SDCTS().fit(dated(X))
    assert ari(blanked, model.labels_) < 0.05
    assert not blanked[model.medoid_indices_].any()
    np.testing.assert_array_equal(model.predict(dated(X)), model.labels_)


def test_a_series_with_too_little_data_says_so(rng):
    X, _ = everyday.trends(rng, N, LENGTH)
    X[0, 3:] = X[1, :-3] = np.nan
    membership = SDCTS().fit(dated(X)).membership_
    assert membership[:2].max() < 0.1 < 0.9 < np.median(membership)


def test_series_of_another_period_or_of_none_are_stretched(rng):
    X, _ = everyday.trends(rng, N, LENGTH)
    model, later = (
        SDCTS().fit(dated(X)),
        dated(X).rename(columns=lambda day: day.replace(day.year + 9)),
    )
    for new in (later, X, X.repeat(2, axis=1)):
        assert ari(model.labels_, model.predict(new)) > 0.95


def test_one_event_in_recordings_of_any_length(rng):
    time, kinds = np.linspace(0, 1, 40), np.arange(90) % 3
    events = (
        np.sin(np.pi * time),
        np.sin(2 * np.pi * time),
        np.sin(np.pi * time) * np.sin(30 * time),
    )
    series = [rng.normal(0, 0.1, length) for length in rng.integers(200, 1000, len(kinds))]
    for values, kind in zip(series, kinds, strict=True):
        values[(start := rng.integers(len(values) - 40)) : start + 40] += events[kind]
    model = SDCTS(3).fit(series)
    assert model.align_ == "keep"
    assert ari(kinds, model.labels_) > 0.95


def test_shapes_at_several_speeds_are_stretched(rng):
    X, groups = everyday.trends(rng, N, 200)
    series = [
        x[np.linspace(0, 199, n).astype(int)]
        for x, n in zip(X, rng.integers(20, 72, N), strict=True)
    ]
    model = SDCTS().fit(series)
    assert model.align_ == "stretch"
    assert ari(groups, model.labels_) > 0.95


@pytest.mark.parametrize("bad", [9999, 1e12])
def test_one_bad_step_affects_one_series(rng, bad):
    X = np.stack([CBF, CBF + rng.normal(size=CBF.shape)], axis=2)
    X[7, 20, 0] = bad
    model = SDCTS(3).fit(X)
    assert ari(CBF_CLASSES, model.labels_) > 0.9
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("lesson", ["outline", "profile"])
def test_examples_are_learned_on_what_tells_them_apart(rng, lesson):
    classes, X = np.arange(N) % 2, peaks(rng, np.tile([4, 12, 20], N // 3), noise=0.02)
    if lesson == "outline":
        X += 0.2 * (2 * classes[:, None] - 1) * (HOURS == 8)
    else:
        X += 0.06 * classes[:, None] * np.sin(2 * np.arange(LENGTH) + rng.uniform(0, 7, (N, 1)))
    model = SDCTS(2).fit(X, examples=np.where(np.arange(N) < 24, classes, -1))
    assert np.mean(model.labels_ == classes) > 0.95


def test_npec_is_right_for_every_seed():
    for seed in range(8):
        assert ari(CBF_CLASSES, NPEC(3, random_state=seed).fit_predict(CBF)) > 0.9


def test_npec_votes_on_plain_groups_and_keeps_every_cluster(rng):
    model = NPEC(4, 20).fit(peaks(rng, np.tile([4, 12, 20], N // 3)))
    assert model.n_clusters_ == len(set(model.labels_)) == 4
    assert model.vote_share_.min() < 1


@pytest.mark.parametrize("model", [SDCTS(), NPEC(2, 20)], ids=repr)
def test_scores_tell_a_stranger_from_a_blend(rng, model):
    model.fit(peaks(rng, np.tile([7.5, 19], N // 2) + rng.uniform(-0.6, 0.6, N)))
    strangers = peaks(rng, [13] * 20)
    blends = (peaks(rng, [7.5] * 20) + peaks(rng, [19] * 20)) / 2
    assert model.membership(strangers).max() < 0.1
    assert model.membership(blends).min() > 0.3
    assert model.outlier_score(strangers).min() > 3 * model.outlier_score(blends).max()


def test_a_catch_all_cluster_has_low_cohesion(rng):
    X = np.vstack([peaks(rng, np.tile([7.5, 19], 90)), rng.normal(size=(60, LENGTH))])
    model = SDCTS(3).fit(X)
    cohesion = jaxts.summarize(model).cohesion
    assert cohesion[model.labels_[-1]] < 0.5 < 0.9 < cohesion[model.labels_[:2]].min()


def test_a_group_too_rare_for_the_landmarks_is_found(rng):
    at = np.append(np.tile([7.5, 19], 10_000), [13] * 8)
    model = SDCTS(n_landmarks=N - 8).fit(X := peaks(rng, at))
    assert ari(at, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_a_sine_a_square_wave_and_a_line_are_three():
    time = np.linspace(0, 4 * np.pi, 64)
    assert SDCTS().fit([np.sin(time), np.sign(np.sin(time)), time]).n_clusters_ == 3


def test_without_gaps_the_count_is_steady_and_rises_part_from_falls(rng):
    X = dated(rng.normal(-0.3, 1, size=(N, LENGTH)).cumsum(axis=1))
    models = [SDCTS(random_state=seed).fit(X) for seed in range(4)]
    assert np.ptp([model.n_clusters_ for model in models]) <= 1
    slopes = X.T.corrwith(pd.Series(range(LENGTH), X.columns))
    assert not set(models[0].labels_[slopes > 0.7]) & set(models[0].labels_[slopes < -0.7])
