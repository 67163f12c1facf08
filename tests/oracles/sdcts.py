"""SDCTS in float64 NumPy, one series and one pair at a time, as the paper states it."""

from itertools import pairwise

import numpy as np


def feature_times(x, max_error):
    last = len(x) - 1
    candidates = [t for t in range(last + 1) if t in (0, last) or not x[t - 1] == x[t] == x[t + 1]]
    kept = candidates[:2]
    for r in candidates[2:]:
        p = kept[-2]
        if np.mean(np.abs(x[p : r + 1] - np.linspace(x[p], x[r], r - p + 1))) <= max_error:
            kept.pop()
        kept.append(r)
    return np.array(kept)


def feature_mask(X, max_error):
    return np.array([np.isin(np.arange(len(x)), feature_times(x, max_error)) for x in X])


def reduce(series, max_error):
    """(times, values) for each channel of a (time,) or (time, channel) series."""
    channels = np.reshape(series, (len(series), -1)).T
    return [(times := feature_times(x, max_error), x[times]) for x in channels]


def at_union(a, b):
    times = np.union1d(a[0], b[0])
    return times, np.interp(times, *a), np.interp(times, *b)


def contrast(a, b):
    return ((a - b) / (a + b)) ** 2 if a + b else 0.0


def channel_similarity(a, b):
    times, first, second = at_union(a, b)
    total = 0.0
    for i, j in pairwise(range(len(times))):
        length = times[j] - times[i]
        rises = abs(first[j] - first[i]), abs(second[j] - second[i])
        total += contrast(rises[0] / length, rises[1] / length)
        total += contrast(length, length) + contrast(*rises)
    return total / (3 * (len(times) - 1))


def similarity(a, b):
    return np.mean([channel_similarity(*pair) for pair in zip(a, b, strict=True)])


def distance(a, b):
    pairs = [at_union(*pair)[1:] for pair in zip(a, b, strict=True)]
    return np.sqrt(sum(np.sum((first - second) ** 2) for first, second in pairs))


def pairwise_matrix(measure, X, Y, max_error):
    rows, columns = ([reduce(series, max_error) for series in part] for part in (X, Y))
    return np.array([[measure(a, b) for b in columns] for a in rows])


def unit_range(X):
    spans = np.ptp(X, axis=1, keepdims=True)
    return (X - X.min(axis=1, keepdims=True)) / np.where(spans > 0, spans, 1)


def cluster(X, max_error, threshold):
    """Labels and medoids."""
    X = unit_range(X)
    sim, dist = (pairwise_matrix(measure, X, X, max_error) for measure in (similarity, distance))

    def medoid(members):
        return members[np.argmin(sim[np.ix_(members, members)].sum(axis=1))]

    clusters = [[0]]
    for s in range(1, len(X)):
        best = min(clusters, key=lambda members: sim[s, members].sum())
        if sim[s, best].sum() > len(best) * threshold:
            best = min(clusters, key=lambda members: dist[s, medoid(members)])
            if dist[s, medoid(best)] > dist[medoid(best), best].max():
                clusters.append(best := [])
        best.append(s)
    labels = np.empty(len(X), int)
    for label, members in enumerate(clusters):
        labels[members] = label
    return labels, np.array([medoid(members) for members in clusters])


def predict(new, X, labels, medoids, max_error, threshold):
    new, X = unit_range(new), unit_range(X)
    sim, dist = (pairwise_matrix(measure, new, X, max_error) for measure in (similarity, distance))
    result = []
    for similarities, distances in zip(sim, dist, strict=True):
        sums = np.bincount(labels, similarities)
        best = sums.argmin()
        alike = sums[best] <= np.sum(labels == best) * threshold
        result.append(best if alike else distances[medoids].argmin())
    return np.array(result)
