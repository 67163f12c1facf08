"""The shape profile's counts, the neighbour graph and its modes, the slow and obvious way."""

from itertools import combinations, pairwise

import numpy as np

from tests.oracles import sdcts


def segment_features(series, tolerance):
    """(4, time): slope per series length, rise, length and level."""
    features = np.zeros((4, len(series)))
    for start, end in pairwise(sdcts.feature_times(series, tolerance)):
        rise = series[end] - series[start]
        features[:3, start:] = [[rise / (end - start) * len(series)], [rise], [end - start]]
    features[3] = series
    return features


def soft_bins(value, knots):
    """The knots must be distinct."""
    return np.array([np.interp(value, knots, peak) for peak in np.eye(len(knots))])


def joint_histograms(features, knots):
    """(cell, window) for one series at one tolerance."""
    n_steps = features.shape[1]
    counts, totals = np.zeros((50, 5)), np.zeros(5)
    for step in range(n_steps):
        slope, rise, length, level = map(soft_bins, features[:, step], knots)
        windows = [1, *soft_bins((step + 0.5) / n_steps, np.linspace(0, 1, 4))]
        counts += np.outer(np.append(np.outer(slope, length), np.outer(rise, level)), windows)
        totals += windows
    return np.sqrt(counts / totals)


def responses(series, dilation, half):
    """(kernel, time) for every second kernel, from the `half`-th on."""
    rows = []
    for raised in list(combinations(range(9), 3))[half::2]:
        kernel = np.zeros(8 * dilation + 1)
        kernel[::dilation] = [2 if tap in raised else -1 for tap in range(9)]
        rows.append(np.correlate(np.pad(series, 4 * dilation), kernel))
    return np.array(rows)


def fourier_filters(size, differences):
    """(32, 32): each Fourier term of a window, or of its differences, as weights on its taps."""
    window = np.eye(32)[: size + 1]
    spectrum = np.fft.rfft(np.diff(window, axis=0) if differences else window[:size], axis=0)
    terms = np.stack([spectrum.real, -spectrum.imag], axis=1).reshape(-1, 32)
    return np.pad(np.delete(terms, 1, axis=0)[:size], ((0, 32 - size), (0, 0)))


def word_shares(series, starts, taps, filters, thresholds):
    shares = np.zeros(2 ** len(filters))
    for start in starts:
        bits = filters @ series[start + taps] > thresholds
        shares[bits @ 2 ** np.arange(len(bits))] += 1 / len(starts)
    return shares


def graph_matrix(points, n_neighbors, scale_rank):
    """With no limit on the links into a point."""
    distances = np.sum((points[:, None] - points) ** 2, axis=2)
    shares = np.zeros_like(distances)
    for point, row in enumerate(distances):
        near = np.argsort(row)[1 : n_neighbors + 1]
        weights = np.exp(-np.clip(row[near] / row[near[scale_rank - 1]] - 1, 0, 8))
        shares[point, near] = weights / weights.sum()
    return ((np.sqrt(shares) + np.sqrt(shares.T)) / 2) ** 2


def walk_products(matrix, jump, time):
    """The rates of the walk's modes, and the cosines between the points' diffusion coordinates."""
    matrix = matrix + jump / len(matrix)
    scale = matrix.sum(axis=1) ** -0.5
    rates, vectors = np.linalg.eigh(np.eye(len(matrix)) - scale[:, None] * matrix * scale)
    points = vectors[:, 1:] * np.exp(-time * rates[1:])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return rates[1:], points @ points.T


def neighborhood_loss(change, points, classes, sharpness, penalty):
    moved, loss = points + points @ change, penalty * np.sum(change**2)
    for index, point in enumerate(moved):
        odds = np.delete(np.exp(-sharpness * np.sum((moved - point) ** 2, axis=1)), index)
        if (fellows := np.delete(classes, index) == classes[index]).any():
            loss -= np.log(odds[fellows].sum() / odds.sum())
    return loss


def class_scores(points, diffused, examples, classes, ridge):
    kernel = diffused @ diffused.T + np.exp(-np.sum((points[:, None] - points) ** 2, axis=2))
    targets = np.eye(classes.max() + 1)[classes]
    among = kernel[np.ix_(examples, examples)] + ridge * np.eye(len(examples))
    return kernel[:, examples] @ np.linalg.solve(among, targets - targets.mean(axis=0))


def sequential_clusters(points, least_cosine):
    clusters = []
    for point in points:
        cosines = [np.mean([member @ point for member in members]) for members in clusters]
        if cosines and max(cosines) >= least_cosine:
            clusters[np.argmax(cosines)].append(point)
        else:
            clusters.append([point])
    return clusters
