"""SDCTS's kernels as tuned Numba loops: what a user would write in place of jaxts."""

import numba
import numpy as np

# NumPy's error model drops the check for division by zero, which would stop vectorisation.
FAST = {"fastmath": True, "error_model": "numpy"}


@numba.njit(**FAST)
def feature_points(X, max_error):
    """One thread."""
    kept = np.zeros(X.shape, np.bool_)
    last = X.shape[1] - 1
    steps = np.arange(last + 1).astype(np.float32)
    for i in range(len(X)):
        x = X[i]
        p = q = 0
        for r in range(1, last + 1):
            if r < last and x[r - 1] == x[r] == x[r + 1]:
                continue
            samples = x[p:r]
            level = x[p]
            slope = (x[r] - level) / steps[r - p]
            total = np.float32(0)
            for t in range(len(samples)):
                total += abs(samples[t] - level - slope * steps[t])
            if total > max_error * (r - p + 1):
                kept[i, q] = True
                p = q
            q = r
        kept[i, 0] = kept[i, last] = True
    return kept


@numba.njit(parallel=True, **FAST)
def _similarity(X, kept):
    n, pieces = len(X), X.shape[1] - 1
    slopes = np.empty((n, pieces), np.float32)
    starts = kept[:, :pieces].astype(np.float32)
    for i in numba.prange(n):
        p = 0
        for r in range(1, pieces + 1):
            if kept[i, r]:
                slopes[i, p:r] = abs(X[i, r] - X[i, p]) / (r - p) + 1e-30
                p = r
    result = np.zeros((n, n), np.float32)
    for turn in numba.prange(n):
        # Long and short rows alternate, so that the threads share the triangle evenly.
        i = np.int64(turn // 2) if turn % 2 else n - 1 - np.int64(turn // 2)
        for j in range(i):
            total = count = np.float32(0)
            for t in range(pieces):
                a, b = slopes[i, t], slopes[j, t]
                start = max(starts[i, t], starts[j, t])
                ratio = (a - b) / (a + b)
                total += start * ratio * ratio
                count += start
            result[i, j] = result[j, i] = 2 * total / (3 * count)
    return result


def shape_similarity(X, max_error):
    """All threads, over one triangle."""
    return _similarity(X, feature_points(X, max_error))
