"""Eq. 12 in PyTorch, in float32, over one triangle."""

import torch

from benchmarks.torch_kmeans import on_device

ROWS = 512


def feature_points(X, max_error):
    """All series in step. No step waits for the host."""
    n_series, n_steps = X.shape
    candidates = torch.ones_like(X, dtype=torch.bool)
    candidates[:, 1:-1] = (X[:, 1:-1] != X[:, :-2]) | (X[:, 1:-1] != X[:, 2:])
    kept = torch.zeros_like(candidates)
    kept[:, 0] = kept[:, -1] = True
    steps = torch.arange(n_steps, device=X.device)
    start = torch.zeros((n_series, 1), dtype=torch.long, device=X.device)
    end = start.clone()
    for time in steps[1:, None]:
        start, end = _advance(X, candidates, kept, steps, time, start, end, max_error)
    return kept


@torch.compile(dynamic=False)
def _advance(X, candidates, kept, steps, time, start, end, max_error):
    level, candidate = X.gather(1, start), candidates[:, time]
    slope = (X[:, time] - level) / (time - start)
    errors = (X - level - slope * (steps - start)).abs() * ((steps > start) & (steps < time))
    breaks = candidate & (errors.sum(1, keepdim=True) > max_error * (time - start + 1))
    kept |= breaks & (steps == end)
    return torch.where(breaks, end, start), torch.where(candidate, time, end)


def outlines(X, kept):
    """For each piece of unit length: its segment's absolute slope, and whether it starts one."""
    steps = torch.arange(X.shape[1], device=X.device)
    start = torch.where(kept, steps, 0).cummax(1).values[:, :-1]
    end = torch.where(kept, steps, len(steps)).flip(1).cummin(1).values.flip(1)[:, 1:]
    slopes = (X.gather(1, end) - X.gather(1, start)).abs() / (end - start)
    return slopes + 1e-30, kept[:, :-1].float()


@torch.compile(dynamic=False)
def _tile(a, a_starts, b, b_starts):
    starts = torch.maximum(a_starts[:, None], b_starts[None])
    ratio = (a[:, None] - b[None]) / (a[:, None] + b[None])
    return 2 * (starts * ratio * ratio).sum(2) / (3 * starts.sum(2))


def compare(slopes, starts):
    result = slopes.new_empty((len(slopes), len(slopes)))
    blocks = [slice(first, first + ROWS) for first in range(0, len(slopes), ROWS)]
    for index, a in enumerate(blocks):
        for b in blocks[index:]:
            result[a, b] = tile = _tile(slopes[a], starts[a], slopes[b], starts[b])
            result[b, a] = tile.T
    return result


def shape_similarity(X, max_error):
    """NumPy in and out."""
    X = on_device(X)
    return compare(*outlines(X, feature_points(X, max_error))).cpu().numpy()
