"""Score the clusterings on every data set of a folder in the UCR archive's layout.

python -m benchmarks.quality FOLDER [--published CSV] [--methods NAME ...] [--sets NAME ...]

Train and test are merged and shuffled. Each score is an adjusted Rand index, averaged over seeds.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin
from sklearn.preprocessing import scale
from tqdm import tqdm

import jaxts
from benchmarks import minirocket
from benchmarks.harness import installed
from jaxts.series.inputs import Series, as_series

Method = Callable[[Series, np.ndarray, int], tuple[np.ndarray, np.ndarray]]
"""From the series, their classes and a seed to two labellings that should agree."""

DEFAULTS = ["SDCTS(k)", "SDCTS()", "NPEC(k)"]
PEERS = ["MiniRocket(k)", "HDBSCAN"]
# Scores closer than this are a tie.
TIE = 0.01
MOST_SWEPT = 32


def standardised(series: Series) -> np.ndarray:
    """(series, channel, time), of one length and with each channel standardised, for the peers."""
    values = np.asarray(series.resampled(int(np.median(series.lengths))), float).swapaxes(1, 2)
    return scale(values.reshape(-1, values.shape[2]), axis=1).reshape(values.shape)


def against_classes(cluster: Callable[[Series, int, int], np.ndarray]) -> Method:
    return lambda series, classes, seed: (classes, cluster(series, classes.max() + 1, seed))


def told(series: Series, k: int, seed: int) -> np.ndarray:
    return jaxts.SDCTS(k, random_state=seed).fit_predict(series)


def untold(series: Series, k: int, seed: int) -> np.ndarray:
    return jaxts.SDCTS(random_state=seed).fit_predict(series)


def swept(series: Series, k: int, seed: int) -> np.ndarray:
    grid = {"n_clusters": range(2, min(MOST_SWEPT, len(series) // 2) + 1)}
    return jaxts.sweep(jaxts.SDCTS(random_state=seed), series, grid).best_estimator_.labels_


def profile_kmeans(series: Series, k: int, seed: int) -> np.ndarray:
    points = jaxts.ShapeProfile(random_state=seed).fit_transform(series)
    return jaxts.KMeans(k, n_init=10, random_state=seed).fit_predict(points)


def hdbscan(series: Series, k: int, seed: int) -> np.ndarray:
    return HDBSCAN(copy=False).fit_predict(standardised(series).reshape(len(series), -1))


def reordered(series: Series, classes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(len(series))
    return untold(series, 0, seed)[order], untold(series.take(order), 0, seed)


def reseeded(series: Series, classes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return untold(series, 0, seed), untold(series, 0, seed + 1000)


def last_fifth(
    model: Callable, held_out: bool, series: Series, classes: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The last fifth of the series: predicted by a fit to the others, or as part of a full fit."""
    cut = 4 * len(series) // 5
    estimator = model(classes.max() + 1).set_params(random_state=seed)
    if held_out:
        labels = estimator.fit(series.take(slice(cut))).predict(series.take(slice(cut, None)))
    else:
        labels = estimator.fit_predict(series)[cut:]
    return classes[cut:], labels


def steered(
    model: Callable, per_class: int, series: Series, classes: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The unlabelled series, after a fit with examples: `per_class`, or half of a small class."""
    examples = draw_examples(classes, per_class, seed)
    estimator = model(classes.max() + 1).set_params(random_state=seed)
    return classes[examples < 0], estimator.fit_predict(series, examples=examples)[examples < 0]


def nearest_example(
    per_class: int, series: Series, classes: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    known = draw_examples(classes, per_class, seed) >= 0
    values = standardised(series).reshape(len(series), -1)
    nearest = pairwise_distances_argmin(values[~known], values[known])
    return classes[~known], classes[known][nearest]


def draw_examples(classes: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    rng, examples = np.random.default_rng(seed), np.full(len(classes), -1)
    for name in range(classes.max() + 1):
        members = rng.permutation(np.flatnonzero(classes == name))
        examples[members[: min(per_class, len(members) // 2)]] = name
    return examples


MODELS = {"SDCTS(k)": jaxts.SDCTS, "SDCTS()": lambda k: jaxts.SDCTS(), "NPEC(k)": jaxts.NPEC}
CLUSTERINGS = {
    "SDCTS(k)": told,
    "SDCTS()": untold,
    "sweep": swept,
    "NPEC(k)": lambda series, k, seed: jaxts.NPEC(k, random_state=seed).fit_predict(series),
    "MiniRocket(k)": lambda series, k, seed: minirocket.kmeans(k, seed).fit_predict(
        standardised(series)
    ),
    "HDBSCAN": hdbscan,
    "SDCTS-published": lambda series, k, seed: jaxts.SDCTS.as_published().fit_predict(series),
    "NPEC-published": lambda series, k, seed: jaxts.NPEC.as_published(
        k, random_state=seed
    ).fit_predict(series),
    "no-graph": profile_kmeans,
    "profile": lambda series, k, seed: jaxts.SDCTS(k, "profile", random_state=seed).fit_predict(
        series
    ),
    "outline": lambda series, k, seed: jaxts.SDCTS(k, "outline", random_state=seed).fit_predict(
        series
    ),
}
METHODS: dict[str, Method] = {
    **{name: against_classes(cluster) for name, cluster in CLUSTERINGS.items()},
    **{
        f"{name}+{n}": partial(steered, MODELS[name], n)
        for name in DEFAULTS[:2]
        for n in (1, 2, 5, 10)
    },
    **{f"nearest+{n}": partial(nearest_example, n) for n in (1, 2, 5, 10)},
    "reordered": reordered,
    "reseeded": reseeded,
    **{f"{name}-fitted": partial(last_fifth, model, False) for name, model in MODELS.items()},
    **{f"{name}-predicted": partial(last_fifth, model, True) for name, model in MODELS.items()},
}


def load(folder: Path) -> tuple[Series, np.ndarray]:
    """The shuffled series of a data set, and their classes from 0 up."""
    data = jaxts.read(sorted(folder.glob(f"{folder.name}_T*.ts*")))
    order = np.random.default_rng(0).permutation(len(data))
    return as_series(data).take(order), pd.factorize(data.labels)[0][order]


def score(folder: Path, methods: list[str], n_seeds: int) -> dict[str, float]:
    series, classes = load(folder)
    row = {"series": len(series), "classes": classes.max() + 1}
    results: dict[str, list] = {name: [] for name in methods}
    for seed in range(n_seeds):
        for name in methods:
            results[name].append(METHODS[name](series, classes, seed))
    for name, runs in results.items():
        row[name] = np.mean([adjusted_rand_score(*run) for run in runs])
        if name == "SDCTS()":
            found = np.array([labels.max() + 1 for _, labels in runs])
            row["found"] = found.mean()
            row["within 2x"] = np.mean(np.abs(np.log2(found / row["classes"])) <= 1)
    return row


def summarise(table: pd.DataFrame, rivals: list[str]) -> None:
    print("\nMean:\n" + table.drop(columns=["series", "classes"]).mean().round(3).to_string())
    if "within 2x" in table:
        many = table["within 2x"][table["classes"] >= 10]
        print(f"\nWithin 2x of the classes: {many.sum():.1f} of {len(many)} sets with 10 or more")
    print("\nWins / ties / losses:")
    for name in filter(table.__contains__, DEFAULTS):
        for rival in rivals:
            lead = (table[name] - table[rival]).dropna()
            counts = (lead > TIE).sum(), (lead.abs() <= TIE).sum(), (lead < -TIE).sum()
            print(f"{name} against {rival}: {' / '.join(map(str, counts))}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score clusterings on labelled data sets.")
    parser.add_argument("folder", type=Path, help="holds NAME/NAME_TRAIN.tsv and _TEST.tsv, or .ts")
    parser.add_argument("--published", type=Path, help="a CSV of scores, with a row for each set")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=DEFAULTS + PEERS)
    parser.add_argument("--sets", nargs="+", default=["*"], help="names or patterns")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, help="also write the table to this CSV")
    arguments = parser.parse_args()
    methods = arguments.methods
    if "MiniRocket(k)" in methods and not installed("aeon"):
        print("MiniRocket is left out: aeon is not installed.")
        methods = [name for name in methods if name != "MiniRocket(k)"]
    folders = sorted(
        {path for name in arguments.sets for path in arguments.folder.glob(f"{name}/")}
    )
    if not folders:
        parser.error(f"{arguments.folder} holds no such data set")

    rows = {
        folder.name: score(folder, methods, arguments.seeds)
        for folder in tqdm(folders, disable=None)
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    rivals = [name for name in PEERS if name in table]
    if arguments.published:
        published = pd.read_csv(arguments.published, index_col=0).add_suffix(" (published)")
        table, rivals = table.join(published), [*rivals, *published]
    print(table.round(3).to_string())
    summarise(table, rivals)
    if arguments.out:
        table.to_csv(arguments.out)


if __name__ == "__main__":
    main()
