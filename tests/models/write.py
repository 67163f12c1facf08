"""Write a small file of each kind of model, and what it answers, for later releases to open.

    python -m tests.models.write

Run it once for each new format, and keep the folders of the older ones.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import jaxts
from jaxts.io.models import FORMAT

FOLDER = Path(__file__).parent
RESULTS = [
    "labels_",
    "membership_",
    "outlier_score_",
    "vote_share_",
    "medoid_indices_",
    "cluster_centers_",
    "member_weights_",
    "n_clusters_",
    "n_components_",
    "n_features_in_",
    "explained_variance_ratio_",
    "components_",
    "mean_",
    "inertia_",
    "n_iter_",
    "converged_",
    "cluster_ids_",
    "ids_",
    "feature_names_in_",
]
METHODS = ["predict", "membership", "outlier_score", "vote_share", "transform"]
TABLES = ["summary", "assignments", "paths", "changes", "flows", "events"]


def plain():
    """Three shapes with a little noise: 18 to fit, and 6 new ones."""
    time = np.linspace(0, 1, 32)
    shapes = np.tile([time, np.sin(9 * time), abs(time - 0.5)], (8, 1))
    return np.split(shapes + np.random.default_rng(0).normal(0, 0.02, shapes.shape), [18])


def waves(length=40):
    """Three frequencies at random phases, which only the profile tells apart."""
    rng = np.random.default_rng(1)
    angles = np.tile([8, 19, 43], 12)[:, None] * np.linspace(0, 1, length)
    values = np.sin(angles + rng.uniform(0, 7, (36, 1))) + rng.normal(0, 0.1, angles.shape)
    return np.split(values, [30])


def long_waves():
    return waves(531)


def channels():
    return [np.stack([part, 100 + 5 * part[:, ::-1] ** 2], axis=2) for part in waves()]


def ragged():
    return [[row[: 40 - at % 3] for at, row in enumerate(part)] for part in waves()]


def dated():
    """A third of the series start late."""
    tables = [
        pd.DataFrame(part, columns=pd.date_range("2024-01-01", periods=32)) for part in plain()
    ]
    for table in tables:
        table.iloc[: len(table) // 3, :8] = np.nan
    return tables


def slices():
    """Three groups of points, a little further on in each of three slices."""
    points = np.tile([[0, 0], [8, 0], [0, 8]], (8, 1)) + np.random.default_rng(0).random((24, 2))
    return [points + step / 2 for step in range(3)]


def points():
    return slices()[0], slices()[2]


def frames():
    names = [f"shop {number}" for number in range(24)]
    return [pd.DataFrame(each * [1, 30], names, ["rate", "euros"]) for each in points()]


def with_ids(values):
    return {f"s{number}": row for number, row in enumerate(values)}


def mid_stream(frame):
    """A cluster has ended, another has begun, and the last step was an update."""
    moved = frame.copy()
    moved.iloc[::3] += [0, 900]
    model = jaxts.DKCA("auto", max_clusters=8)
    for day, each in enumerate([frame, frame.drop(frame.index[2::3]), moved], start=1):
        model.partial_fit(each, time=pd.Timestamp(2024, 5, day))
    changes = {"add": {"new": [8, 5]}, "remove": ["shop 4"], "move": {"shop 2": [0, 1140]}}
    return model.update(**changes, time=pd.Timestamp(2024, 5, 4))


EXAMPLES = [0, 1, 1] * 3
MODELS = {
    "sdcts": (plain, lambda X: jaxts.SDCTS(3).fit(with_ids(X))),
    "sdcts-profile": (waves, lambda X: jaxts.SDCTS().fit(X)),
    "sdcts-channels": (channels, lambda X: jaxts.SDCTS(3, n_landmarks=24).fit(X)),
    "sdcts-ragged": (ragged, lambda X: jaxts.SDCTS(3).fit(X)),
    "sdcts-published": (plain, lambda X: jaxts.SDCTS.as_published(threshold=0.05).fit(X)),
    "sdcts-steered": (plain, lambda X: jaxts.SDCTS(3).fit(X, examples=[0, 1, 2] * 2 + [-1] * 12)),
    "sdcts-learned": (waves, lambda X: jaxts.SDCTS(2).fit(X, examples=EXAMPLES + [-1] * 21)),
    "npec": (plain, lambda X: jaxts.NPEC(3, n_members=8).fit(X)),
    "npec-profile": (waves, lambda X: jaxts.NPEC(4, n_members=8).fit(X)),
    "npec-published": (plain, lambda X: jaxts.NPEC.as_published(3, 2, n_members=8).fit(X)),
    "npec-values": (
        channels,
        lambda X: jaxts.NPEC.as_published(3, n_members=8, embedding=None).fit(X),
    ),
    "npe": (plain, lambda X: jaxts.NPE(2).fit(X)),
    "profile": (plain, lambda X: jaxts.ShapeProfile(2).fit(X)),
    "profile-long": (long_waves, lambda X: jaxts.ShapeProfile(2, scaling="dataset").fit(X)),
    "sdcts-dated": (dated, lambda X: jaxts.SDCTS().fit(X)),
    "sdcts-dtw": (plain, lambda X: jaxts.SDCTS(3, "dtw").fit(X)),
    "dtw-kmeans": (plain, lambda X: jaxts.TimeSeriesKMeans(3).fit(X)),
    "kshape": (plain, lambda X: jaxts.KShape(3).fit(X)),
    "medoids": (plain, lambda X: jaxts.KMedoids(3).fit(X)),
    "hierarchical": (plain, lambda X: jaxts.Hierarchical(3).fit(X)),
    "kmeans": (points, lambda X: jaxts.KMeans(3, init=X[:3]).fit(X)),
    "kmeans-named": (frames, lambda X: jaxts.KMeans(3).fit(X)),
    "dkca": (points, lambda X: jaxts.DKCA(3, init=X[:3]).fit(slices()[:2])),
    "dkca-mid-stream": (frames, mid_stream),
}


def fit(name):
    data, fitter = MODELS[name]
    return fitter(data()[0])


def answers(name, model):
    """All that the model shows, and what it makes of new data. DKCA goes on to its next slice."""
    new = MODELS[name][0]()[1]
    found = {key: getattr(model, key, None) for key in RESULTS}
    found |= {key: getattr(model, key)(new) for key in METHODS if hasattr(model, key)}
    if isinstance(model, jaxts.DKCA):
        model.partial_fit(new).update(remove=model.ids_[:2])
        found |= {"next labels": model.labels_, "next centres": model.cluster_centers_}
        for table in TABLES:
            found |= {f"{table} {key}": column for key, column in getattr(model, table)().items()}
    arrays = {key: np.asarray(value) for key, value in found.items() if value is not None}
    return {key: row.astype(str) if row.dtype == object else row for key, row in arrays.items()}


def main():
    folder = FOLDER / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    for name in MODELS:
        file = folder / f"{name}.jaxts"
        if not file.exists():
            jaxts.save(fit(name), file)
        np.savez_compressed(file.with_suffix(".npz"), **answers(name, jaxts.load(file)))


if __name__ == "__main__":
    main()
