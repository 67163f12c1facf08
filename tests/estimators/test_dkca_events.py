"""DKCA tells what happened to the clusters, and does not stay trapped."""

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

from jaxts import DKCA
from jaxts.cli import main

PLACES = 14 * np.array([[0, 0], [1, 0], [0, 1], [1, 1], [-0.7, -0.7], [2.2, 0.5], [0.5, 2]])
PLANTED = [(3, "split"), (6, "vanished"), (9, "appeared"), (12, "merged")]


def drifting(rng):
    """Slices of 560 points in blobs that drift, with the events that `PLANTED` lists."""
    blob, ids, places = np.arange(560) % 4, np.arange(560), PLACES.copy()
    offsets = rng.normal(size=(560, 2))
    for step in range(15):
        if step == 3:
            blob = np.where((blob == 0) & (rng.random(560) < 0.3), 4, blob)
        if step in (6, 9):
            # The points that leave make way for as many new ones.
            gone = blob == 1 if step == 6 else np.arange(560) % 7 == 0
            blob = np.where(gone, rng.choice([0, 2, 3], 560) if step == 6 else 5, blob)
            ids = np.where(gone, 1000 * step + np.arange(560), ids)
        if step == 12:
            blob = np.where(blob == 2, 3, blob)
        places = places + 0.15 * rng.normal(size=places.shape)
        offsets = 0.95 * offsets + 0.3 * rng.normal(size=offsets.shape)
        yield pd.DataFrame(places[blob] + offsets, ids, ["x", "y"]), blob


def automatic():
    return DKCA("auto", max_clusters=8)


def structural(model):
    return model.events().query("kind not in ('grew', 'shrank')")


@pytest.mark.parametrize("seed", range(3))
def test_planted_events_are_reported_at_their_slices(seed):
    model, cluster_of = automatic(), {}
    for points, blob in drifting(np.random.default_rng(seed)):
        assert adjusted_rand_score(blob, model.partial_fit(points).labels_) == 1
        for each, cluster in zip(blob, model.cluster_ids_[model.labels_], strict=True):
            if len(model.history_) <= 12:
                assert cluster_of.setdefault(each, cluster) == cluster
    last = model.assignments().query("step == 14").set_index("id").cluster
    assert model.labels_by_id().to_dict() == model.labels_by_id(points).to_dict() == last.to_dict()
    events = structural(model)
    assert list(zip(events.step, events.kind, strict=True)) == PLANTED
    assert events.cluster[:3].tolist() == [cluster_of[4], cluster_of[1], cluster_of[5]]
    assert events.other[:3].tolist() == [cluster_of[0], -1, -1]
    assert {*events.iloc[3][["cluster", "other"]]} == {cluster_of[2], cluster_of[3]}
    resized = model.events().query("step == 3 and kind == 'shrank'")
    assert resized.cluster.tolist() == [cluster_of[0]]


@pytest.mark.parametrize(("k", "seed"), [(2, 0), (2, 8), (3, 0), (5, 0), (7, 0)])
def test_inertia_stays_near_that_of_a_fresh_fit(k, seed):
    model = DKCA(k)
    for points, _ in drifting(np.random.default_rng(seed)):
        fresh = sklearn.cluster.KMeans(k, n_init=10, random_state=0).fit(points)
        assert model.partial_fit(points).inertia_ <= 1.02 * fresh.inertia_


def test_only_the_default_leaves_a_trap_and_the_others_keep_their_ids(rng):
    noise, blob = rng.normal(size=(560, 2)), np.arange(560) % 4
    before = PLACES[blob] + noise
    # Blobs 1 and 3 run together, while blob 0 falls in two far from their spare centre.
    after = (
        np.array([[0, 0], [14, 7], [0, 14], [14, 7], [-9, -9]])[
            np.where(np.arange(560) % 12 == 0, 4, blob)
        ]
        + noise
    )
    default = DKCA(4, init=PLACES[:4]).fit([before, after])
    published = DKCA.as_published(4, init=PLACES[:4]).fit([before, after])
    assert default.inertia_ < published.inertia_ / 2
    assert default.summary().repaired.tolist() == [False, True]
    assert not published.summary().repaired.any()
    assert sorted(structural(default).kind) == ["merged", "split"]
    assert default.cluster_ids_[default.labels_[[4, 2]]].tolist() == [0, 2]


@pytest.mark.parametrize("model", [automatic(), DKCA(4)], ids=["auto", "fixed"])
def test_steady_data_brings_no_events(rng, model):
    """Every slice is a new sample, so no point can be recognised."""
    model.fit(PLACES[rng.integers(4, size=560)] + rng.normal(size=(560, 2)) for _ in range(500))
    assert structural(model).empty
    assert set(model.summary().n_clusters) == {4}


def test_events_are_found_without_ids(rng):
    model = automatic().fit(rng.permutation(points.to_numpy()) for points, _ in drifting(rng))
    assert structural(model).step.tolist() == [step for step, _ in PLANTED]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_auto_finds_the_number_of_blobs(rng, count):
    points = PLACES[np.arange(560) % count] + rng.normal(size=(560, 2))
    assert automatic().fit(points).n_clusters_ == count


def test_the_steps_of_a_count_are_not_gaps_between_groups(rng):
    blob = np.arange(560) % 2
    points = np.column_stack([rng.poisson(1.5 + 12 * blob), 9 * blob + rng.normal(0, 0.2, 560)])
    assert automatic().fit(points / 3).n_clusters_ == 2


def test_the_command_tracks_a_long_table(rng, tmp_path, capsys):
    slices = {2000 + step: points for step, (points, _) in enumerate(drifting(rng))}
    table = pd.concat(slices, names=["year", "id"]).reset_index()
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "points.csv", index=False)
    outputs = [f"--{name}={tmp_path / name}.csv" for name in ("out", "events", "flows", "paths")]
    with pytest.raises(SystemExit, match="0"):
        main(["track", str(tmp_path / "points.csv"), "--max-clusters=8", *outputs])
    assert "2003: cluster 4 split from" in capsys.readouterr().err
    clusters = pd.read_csv(tmp_path / "out.csv")
    assert list(clusters) == ["time", "id", "cluster"]
    assert len(clusters.merge(table, left_on=["time", "id"], right_on=["year", "id"])) == len(table)
    assert pd.read_csv(tmp_path / "events.csv").query("kind == 'merged'").time.tolist() == [2012]
