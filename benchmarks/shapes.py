"""Feature points and eq. 12, beside Numba loops and, on a GPU, compiled PyTorch."""

from functools import partial
from pathlib import Path

import jax
import numpy as np

import jaxts
from benchmarks.harness import card_ceilings, heading, installed, load_ucr, on_gpu, race
from jaxts.datasets import cylinder_bell_funnel
from jaxts.distances import aligned
from tests.oracles import sdcts as oracle

MAX_ERROR = 0.075


def walks(n_series: int, length: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(n_series, length)).cumsum(axis=1)


def scaled(X: np.ndarray) -> np.ndarray:
    return oracle.unit_range(X).astype(np.float32)


def cases(n_series: int, length: int) -> dict[str, np.ndarray]:
    """From few feature points, as in SDCTS's own scaling, to nearly all."""
    return {
        "random walks in [0, 1]": scaled(walks(n_series, length)),
        "cylinder-bell-funnel in [0, 1]": scaled(cylinder_bell_funnel(n_series, length)[0]),
        "unscaled random walks": walks(n_series, length).astype(np.float32),
    }


def run(data: Path | None) -> None:
    similarity()
    feature_points(data)
    if on_gpu() and installed("torch"):
        similarity_kernel()


def similarity() -> None:
    heading("shape_similarity, 2,048 x 256")
    peers = {}
    if installed("numba"):
        from benchmarks import numba_shapes

        peers["Numba"] = numba_shapes.shape_similarity
    if on_gpu() and installed("torch"):
        from benchmarks import torch_shapes

        peers["PyTorch"] = torch_shapes.shape_similarity
    for name, X in cases(2048, 256).items():
        race(
            name,
            partial(jaxts.shape_similarity, X, max_error=MAX_ERROR),
            {peer: partial(call, X, MAX_ERROR) for peer, call in peers.items()},
            partial(_similarity_error, X),
        )


def _similarity_error(X: np.ndarray, timings: dict) -> str:
    sample = X[::100].astype(np.float64)
    exact = oracle.pairwise_matrix(oracle.similarity, sample, sample, MAX_ERROR)
    error = max(
        np.linalg.norm(np.asarray(timing.result)[::100, ::100] - exact) / np.linalg.norm(exact)
        for timing in timings.values()
    )
    return f"error {error:.0e} against float64"


def feature_points(data: Path | None) -> None:
    heading("feature_points")
    inputs = {
        f"{name}, 2,048 x {length}": X
        for length in (128, 512)
        for name, X in list(cases(2048, length).items())[:2]
    }
    if data:
        for name in ("FaceAll", "ShapesAll"):
            X = scaled(load_ucr(data / "ucr", name)[0])
            inputs[f"{name} in [0, 1], {len(X):,} x {X.shape[1]}"] = X
    for length in (10_000, 100_000):
        inputs[f"random walks in [0, 1], 16 x {length:,}"] = scaled(walks(16, length))
    for name, X in inputs.items():
        peers = {}
        if installed("numba"):
            from benchmarks import numba_shapes

            peers["Numba"] = partial(numba_shapes.feature_points, X, MAX_ERROR)
        race(name, partial(jaxts.feature_points, X, MAX_ERROR), peers)


def similarity_kernel() -> None:
    """Reduced series and result both stay on the card."""
    import torch

    from benchmarks import torch_shapes

    heading("The eq. 12 kernel alone, 8,192 x 256")
    bandwidth = card_ceilings().bandwidth

    def peer(slopes, starts):
        result = torch_shapes.compare(slopes, starts)
        torch.cuda.synchronize()
        return result

    def traffic(timings: dict) -> str:
        rate = timings["jaxts"].result.nbytes / timings["jaxts"].warm
        return f"output at {rate / bandwidth:.0%} of the {bandwidth / 1e12:.2f} TB/s of a copy"

    for name, X in cases(8192, 256).items():
        ours = aligned.outlines(X[:, :, None], MAX_ERROR)
        kept = torch.from_numpy(jaxts.feature_points(X, MAX_ERROR)).cuda()
        theirs = torch_shapes.outlines(torch.from_numpy(X).cuda(), kept)
        race(
            name,
            lambda ours=ours: jax.block_until_ready(aligned.shape_similarity(ours)),
            {"PyTorch": partial(peer, *theirs)},
            traffic,
        )
