"""Each command in a new process, beside a script that does its job with the peers."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.survey.call import ARRAY, Call, Prepare
from benchmarks.survey.inputs import FOLDER, K, days_file, months_file

MODEL = Path(FOLDER.name, "command-model")
READ = "import sys, joblib, pandas as pd; X = pd.read_csv(sys.argv[1], index_col=0)\n"
WRITE = "\npd.Series(labels, X.index).to_csv(sys.stdout)"
CLUSTER = f"""
from benchmarks import minirocket
model = minirocket.kmeans({K})
labels = model.fit_predict(X.to_numpy())
joblib.dump(model, {str(MODEL)!r} + '.joblib')"""
PREDICT = f"labels = joblib.load({str(MODEL)!r} + '.joblib').predict(X.to_numpy())"
SWEEP = "from benchmarks.sweep_peer import rocket_loop; rocket_loop(X.to_numpy(), range(4, 12))"
TRACK = f"""
from sklearn.cluster import KMeans
settings = {{'n_init': 10}}
for _, month in X.groupby('month'):
    model = KMeans({K}, **settings).fit(month.drop(columns='id'))
    settings = {{'init': model.cluster_centers_, 'n_init': 1, 'tol': 0}}
    month[['id']].assign(cluster=model.labels_).to_csv(sys.stdout)"""


def process(*arguments: object, file: Callable[[int], Path] | None = days_file) -> Prepare:
    """Its first call meets an empty compilation cache."""

    def prepare(X: list) -> Callable:
        settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=FOLDER.name)}
        command = [sys.executable, *map(str, arguments), *([file(len(X))] if file else [])]
        return lambda _: subprocess.run(command, env=settings, check=True, capture_output=True)

    return prepare


def every_command() -> Iterator[Call]:
    def call(
        name: str, arguments: list, peer: str, script: str, file: Callable = days_file
    ) -> Call:
        ours = process("-m", "jaxts", name, *arguments, file=file)
        return Call(
            f"jaxts {name}",
            ours,
            peer,
            process("-c", READ + script, file=file),
            sizes=(50, 30_000),
            forms=ARRAY,
            listed=True,
        )

    yield call("cluster", ["-k", K, "--save", MODEL], "MiniRocket", CLUSTER + WRITE)
    yield call("predict", [MODEL], "MiniRocket", PREDICT + WRITE)
    yield call("sweep", ["--grid", "n_clusters=4..11"], "MiniRocket", SWEEP)
    yield call("track", ["-k", K, "--time", "month"], "scikit-learn", TRACK, months_file)
    yield Call("jaxts demo", process("-m", "jaxts", "demo", file=None), sizes=(50,), forms=ARRAY)
