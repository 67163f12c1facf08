"""NPE and the weighted vote in float64, with every n-by-n matrix written out."""

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def principal_axes(X, variance):
    _, singular, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    count = np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), variance) + 1
    return axes[:count].T


def neighbors(points, count):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :count]


def preserving_axes(points, n_neighbors, reg):
    """Unit axes and their eigenvalues."""
    W = np.zeros((len(points), len(points)))
    for i, near in enumerate(neighbors(points, n_neighbors)):
        gram = (points[near] - points[i]) @ (points[near] - points[i]).T
        w = np.linalg.solve(gram + reg * np.trace(gram) * np.eye(len(near)), np.ones(len(near)))
        W[i, near] = w / w.sum()
    M = (np.eye(len(W)) - W).T @ (np.eye(len(W)) - W)
    eigenvalues, vectors = eigh(points.T @ M @ points, points.T @ points)
    return vectors / np.linalg.norm(vectors, axis=0), eigenvalues


def components(X, n_components, n_neighbors=10, variance=0.99, reg=1e-3):
    principal = principal_axes(X, variance)
    axes, _ = preserving_axes((X - X.mean(axis=0)) @ principal, n_neighbors, reg)
    return (principal @ axes[:, :n_components]).T


def table(a, b, k):
    return np.array([[np.sum((a == i) & (b == j)) for j in range(k)] for i in range(k)])


def phi(a, b, k):
    counts, n = table(a, b, k), len(a)
    terms = [
        counts[i, j] * np.log(n * counts[i, j] / (counts[i].sum() * counts[:, j].sum()))
        for i, j in np.argwhere(counts)
    ]
    return 2 / n * np.sum(terms) / np.log(k**2)


def agreement(members, k):
    return np.array(
        [np.mean([phi(a, b, k) for b in np.delete(members, m, 0)]) for m, a in enumerate(members)]
    )


def vote(members, k):
    """Each cluster's share of each point's vote."""
    beta = agreement(members, k)
    shares = np.zeros((members.shape[1], k))
    for labels, weight in zip(members, (1 / beta) / np.sum(1 / beta), strict=True):
        _, match = linear_sum_assignment(-table(labels, members[beta.argmax()], k))
        shares[np.arange(len(labels)), match[labels]] += weight
    return shares
