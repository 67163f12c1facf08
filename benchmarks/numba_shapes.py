"""SDCTS's kernels as tuned Numba loops on all cores: what a user would write in place of jaxts."""

import numba
import numpy as np

# NumPy's error model drops the check for division by zero, which would stop vectorisation.
FAST = {"fastmath": True, "error_model": "numpy"}


@numba.njit(**FAST)
def _mark(x, max_error, steps, kept):
    last = len(x) - 1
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
            kept[q] = True
            p = q
        q = r
    kept[0] = kept[last] = True


@numba.njit(parallel=True, **FAST)
def feature_points(X, max_error):
    kept, steps = np.zeros(X.shape, np.bool_), np.arange(X.shape[1]).astype(np.float32)
    for i in numba.prange(len(X)):
        _mark(X[i], max_error, steps, kept[i])
    return kept


@numba.njit(parallel=True, **FAST)
def compress(X, ratio):
    """Bisect each series' error, as `jaxts.compress` does."""
    kept, steps = np.zeros(X.shape, np.bool_), np.arange(X.shape[1]).astype(np.float32)
    for i in numba.prange(len(X)):
        low, high = 0.0, 2.0 * (X[i].max() - X[i].min())
        for _ in range(20):
            middle, trial = (low + high) / 2, np.zeros(X.shape[1], np.bool_)
            _mark(X[i], middle, steps, trial)
            if trial.sum() <= X.shape[1] * (1 - ratio):
                kept[i], high = trial, middle
            else:
                low = middle
    return kept


@numba.njit(parallel=True, **FAST)
def _outlines(X, kept):
    slopes = np.empty((len(X), X.shape[1] - 1), np.float32)
    for i in numba.prange(len(X)):
        p = 0
        for r in range(1, X.shape[1]):
            if kept[i, r]:
                slopes[i, p:r] = abs(X[i, r] - X[i, p]) / (r - p) + 1e-30
                p = r
    return slopes, kept[:, :-1].astype(np.float32)


@numba.njit(inline="always", **FAST)
def _pair(slopes, starts, i, other_slopes, other_starts, j):
    total = count = np.float32(0)
    for t in range(slopes.shape[1]):
        a, b = slopes[i, t], other_slopes[j, t]
        start = max(starts[i, t], other_starts[j, t])
        ratio = (a - b) / (a + b)
        total += start * ratio * ratio
        count += start
    return 2 * total / (3 * count)


@numba.njit(parallel=True, **FAST)
def triangle(slopes, starts):
    n = len(slopes)
    result = np.zeros((n, n), np.float32)
    for turn in numba.prange(n):
        # Long and short rows alternate, so that the threads share the triangle evenly.
        i = np.int64(turn // 2) if turn % 2 else n - 1 - np.int64(turn // 2)
        for j in range(i):
            result[i, j] = result[j, i] = _pair(slopes, starts, i, slopes, starts, j)
    return result


@numba.njit(parallel=True, **FAST)
def rectangle(slopes, starts, other_slopes, other_starts):
    """Eq. 12 between two sets of `outlines`."""
    result = np.empty((len(slopes), len(other_slopes)), np.float32)
    for i in numba.prange(len(slopes)):
        for j in range(len(other_slopes)):
            result[i, j] = _pair(slopes, starts, i, other_slopes, other_starts, j)
    return result


def outlines(X, max_error):
    """For each piece of unit length: its segment's absolute slope, and whether it starts one."""
    return _outlines(X, feature_points(X, max_error))


def shape_similarity(X, max_error):
    """Over one triangle."""
    return triangle(*outlines(X, max_error))
