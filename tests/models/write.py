"""Write a small file of each model, and what it answers, for later releases to open.

    python -m tests.models.write

Run it once for each new format, and keep the folders of the older ones.
"""

from pathlib import Path

import numpy as np

import jaxts
from jaxts.persistence.archive import FORMAT

FOLDER = Path(__file__).parent


def series():
    """Three plain shapes with a little noise: 18 to fit, and 6 new ones."""
    time = np.linspace(0, 1, 32)
    shapes = np.tile([time, np.sin(9 * time), abs(time - 0.5)], (8, 1))
    return np.split(shapes + np.random.default_rng(0).normal(0, 0.02, shapes.shape), [18])


def slices():
    """Three groups of points, a little further on in each of three slices."""
    points = np.tile([[0, 0], [8, 0], [0, 8]], (8, 1)) + np.random.default_rng(0).random((24, 2))
    return [points + step / 2 for step in range(3)]


def with_ids(values):
    return {f"s{number}": row for number, row in enumerate(values)}


MODELS = {
    "sdcts": lambda: jaxts.SDCTS(3).fit(with_ids(series()[0])),
    "sdcts-published": lambda: jaxts.SDCTS.as_published(threshold=0.05).fit(series()[0]),
    "sdcts-steered": lambda: jaxts.SDCTS(3).fit(series()[0], examples=[0, 1, 2] * 2 + [-1] * 12),
    "npec": lambda: jaxts.NPEC(3, n_members=8).fit(series()[0]),
    "npec-published": lambda: jaxts.NPEC.as_published(3, n_components=2, n_members=8).fit(
        series()[0]
    ),
    "npe": lambda: jaxts.NPE(2).fit(series()[0]),
    "profile": lambda: jaxts.ShapeProfile(2).fit(series()[0]),
    "kmeans": lambda: jaxts.KMeans(3, init=slices()[0][:3]).fit(slices()[0]),
    "dkca": lambda: jaxts.DKCA(3, init=slices()[0][:3]).fit(slices()[:2]),
}


def answer(model):
    """What the model makes of new data. DKCA goes on to its next slice."""
    if isinstance(model, jaxts.DKCA):
        model.partial_fit(slices()[2]).update(add=slices()[2][:2])
        return np.concatenate([model.labels_, model.cluster_centers_.ravel()])
    if isinstance(model, jaxts.KMeans):
        return model.predict(slices()[2])
    return getattr(model, "predict" if hasattr(model, "predict") else "transform")(series()[1])


def main():
    folder = FOLDER / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    answers = {}
    for name, fit in MODELS.items():
        jaxts.save(model := fit(), folder / f"{name}.jaxts")
        answers[name] = answer(model)
    np.savez(folder / "answers.npz", **answers)


if __name__ == "__main__":
    main()
