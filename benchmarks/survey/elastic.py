"""The elastic distances and their clusterers, beside each peer that is installed."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import jaxts
from benchmarks.elastic import CORES, own_model, peer_model, peers
from benchmarks.harness import installed
from benchmarks.points import standardised
from benchmarks.survey.call import ARRAY, Call, plain
from benchmarks.survey.inputs import K, days

# The peers take seconds for more.
SIZES = (50, 200)
# The peers' barycentres start from the mean, and take at most as many steps as jaxts does.
DBA_STEPS = 50


def elastic() -> Iterator[Call]:
    def call(name: str, ours: Callable, peer_name: str, theirs: list[Callable]) -> Call:
        peer = tuple(map(plain, theirs))
        return Call(name, plain(ours), peer_name, peer, SIZES, ARRAY, scaled_days, listed=True)

    matrices = [partial(peer, Y=None) for peer in peers("dtw", None).values()]
    yield call("pairwise_distances", jaxts.pairwise_distances, "fastest", matrices)
    averages = {"dtaidistance": _dtaidistance_dba, "tslearn": _tslearn_dba, "aeon": _aeon_dba}
    averages = [dba for library, dba in averages.items() if installed(library)]
    yield call("barycenter", jaxts.barycenter, "fastest", averages)
    for name, metric in [("TimeSeriesKMeans", "dtw"), ("KShape", "sbd")]:
        yield call(f"{name}.fit", own_model(metric, K).fit, "tslearn", [peer_model(metric, K).fit])
    # No peer can be quicker than its matrix of distances.
    yield call("KMedoids.fit", jaxts.KMedoids(K).fit, "matrix alone", matrices)
    trees = [partial(_tree, matrix) for matrix in matrices]
    yield call("Hierarchical.fit", jaxts.Hierarchical(K).fit, "matrix, SciPy", trees)


def scaled_days(count: int) -> np.ndarray:
    """The peers need float64, and most do not standardise."""
    return standardised(days(count).astype(float))


def _tree(matrix: Callable, X: np.ndarray) -> np.ndarray:
    return fcluster(linkage(squareform(matrix(X), checks=False), "ward"), K, "maxclust")


def _dtaidistance_dba(X: np.ndarray) -> np.ndarray:
    from dtaidistance.dtw_barycenter import dba_loop

    return dba_loop(X, X.mean(axis=0), max_it=DBA_STEPS, use_c=True)


def _tslearn_dba(X: np.ndarray) -> np.ndarray:
    from tslearn.barycenters import dtw_barycenter_averaging

    return dtw_barycenter_averaging(X, max_iter=DBA_STEPS)


def _aeon_dba(X: np.ndarray) -> np.ndarray:
    from aeon.clustering.averaging import elastic_barycenter_average

    return elastic_barycenter_average(X[:, None], max_iters=DBA_STEPS, n_jobs=CORES)
