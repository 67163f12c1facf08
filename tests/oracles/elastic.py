"""Elastic distances as their papers state them: float64, a pair and a cell at a time."""

import numpy as np


def columns(series):
    return np.asarray(series, float).reshape(len(series), -1)


def table(x, y, window, cell):
    """`totals[i + 1, j + 1] = cell(i, j, corner, up, left)`, within tslearn's band."""
    n, m = len(x), len(y)
    radius = max(n, m) if window is None else window
    radius = int(radius * max(n, m) + 1e-9) if 0 < radius < 1 else radius
    totals = np.full((n + 1, m + 1), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(n, m):
        if -radius - max(n - m, 0) <= j - i <= radius + max(m - n, 0):
            totals[i + 1, j + 1] = cell(i, j, totals[i, j], totals[i, j + 1], totals[i + 1, j])
    return totals


def squares(x, y):
    return ((columns(x)[:, None] - columns(y)[None]) ** 2).sum(axis=2)


def dtw_table(x, y, window=None):
    costs = squares(x, y)
    return table(x, y, window, lambda i, j, *ways: costs[i, j] + min(ways))


def dtw(x, y, window=None):
    return np.sqrt(dtw_table(x, y, window)[-1, -1])


def dtw_path(x, y, window=None):
    totals, path = dtw_table(x, y, window), [(len(x) - 1, len(y) - 1)]
    while path[-1] != (0, 0):
        i, j = path[-1]
        ways = [(i - 1, j - 1), (i - 1, j), (i, j - 1)]
        path.append(min(ways, key=lambda way: totals[way[0] + 1, way[1] + 1]))
    return np.array(path[::-1])


def soft_dtw(x, y, window=None, gamma=1.0):
    costs = squares(x, y)

    def cell(i, j, *ways):
        return costs[i, j] - gamma * np.logaddexp.reduce(np.divide(ways, -gamma))

    return table(x, y, window, cell)[-1, -1]


def msm(x, y, window=None, c=1.0):
    def split(new, a, b):
        return c if min(a, b) <= new <= max(a, b) else c + min(abs(new - a), abs(new - b))

    def channel(x, y):
        def cell(i, j, corner, up, left):
            return min(
                corner + abs(x[i] - y[j]),
                up + split(x[i], x[i - 1], y[j]),
                left + split(y[j], x[i], y[j - 1]),
            )

        return table(x, y, window, cell)[-1, -1]

    return sum(map(channel, columns(x).T.tolist(), columns(y).T.tolist()))


def sbd(x, y):
    def channel(x, y):
        return 1 - np.correlate(x, y, "full").max() / np.linalg.norm(x) / np.linalg.norm(y)

    return np.mean(list(map(channel, columns(x).T, columns(y).T)))


def euclidean(x, y):
    return np.linalg.norm(columns(x) - columns(y))


DISTANCES = {"dtw": dtw, "soft-dtw": soft_dtw, "msm": msm, "sbd": sbd, "euclidean": euclidean}


def matrix(metric, X, Y, **settings):
    return np.array([[DISTANCES[metric](x, y, **settings) for y in Y] for x in X])


def dba_step(centre, X, weights, window=None):
    """Each step of `centre` becomes the mean of the steps that it meets."""
    sums, counts = np.zeros(len(centre)), np.zeros(len(centre))
    for x, weight in zip(X, weights, strict=True):
        for i, j in dtw_path(centre, x, window):
            sums[i] += weight * x[j]
            counts[i] += weight
    return sums / counts


def extract_shape(centre, X):
    """The leading eigenvector of the series once aligned with `centre`, standardised."""
    n = len(centre)
    shifts = [np.correlate(centre, x, "full").argmax() - n + 1 for x in X]
    aligned = np.array([np.pad(x, n)[n - s : 2 * n - s] for x, s in zip(X, shifts, strict=True)])
    aligned -= aligned.mean(axis=1, keepdims=True)
    shape = np.linalg.eigh(aligned.T @ aligned)[1][:, -1]
    return shape / shape.std() * np.sign(shape @ centre)
