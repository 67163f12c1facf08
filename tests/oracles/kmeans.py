"""k-means in plain float64 NumPy."""

import numpy as np


def squared_distances(points, centres):
    points, centres = np.asarray(points, float), np.asarray(centres, float)
    return np.sum((points[:, None] - centres[None]) ** 2, axis=2)


def nearest(points, centres):
    return squared_distances(points, centres).argmin(axis=1)


def lloyd(points, weights, centres, max_iter=300):
    """Centres, labels, inertia and iterations. An empty cluster takes the farthest point."""
    centres, previous, n_iter = np.array(centres, float), None, 0
    while n_iter < max_iter:
        n_iter += 1
        distances = squared_distances(points, centres)
        labels = distances.argmin(axis=1)
        if np.array_equal(labels[weights > 0], previous):
            break
        previous, members = labels[weights > 0], labels.copy()
        farthest = iter(np.argsort(-np.where(weights > 0, distances.min(axis=1), 0)))
        for cluster in range(len(centres)):
            if cluster not in previous:
                members[next(farthest)] = cluster
        for cluster in np.unique(members[weights > 0]):
            centres[cluster] = np.average(points, axis=0, weights=weights * (members == cluster))
    distances = squared_distances(points, centres)
    return centres, distances.argmin(axis=1), weights @ distances.min(axis=1), n_iter


def greedy_seeds(points, weights, draws):
    """k-means++ in which row `i` of `draws` picks the candidates for centre `i`."""

    def sample(odds, draws):
        return np.searchsorted(np.cumsum(odds), draws * odds.sum(), side="right")

    chosen = [sample(weights, draws[0, 0])]
    for row in draws[1:]:
        candidates = sample(weights * squared_distances(points, points[chosen]).min(axis=1), row)
        inertias = [
            weights @ squared_distances(points, points[[*chosen, candidate]]).min(axis=1)
            for candidate in candidates
        ]
        chosen.append(candidates[np.argmin(inertias)])
    return points[chosen]


def check_fixed_point(points, centres, labels, tolerance=1e-5):
    """The labels are those of the nearest centres, near-ties aside, and the centres their means."""
    points = np.asarray(points, float)
    distances = np.sqrt(squared_distances(points, centres))
    slack = tolerance * np.sqrt(points.var(axis=0).sum())
    assert (distances[np.arange(len(points)), labels] <= distances.min(axis=1) + slack).all()
    means = [points[labels == cluster].mean(axis=0) for cluster in range(len(centres))]
    np.testing.assert_allclose(centres, means, rtol=0, atol=slack)
