"""What the GPU benchmark times, and how it checks each result in float64.

A case is a small record that other processes can be sent. Each generates the data for itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import numpy as np
from sklearn.metrics import adjusted_rand_score

import jaxts
from benchmarks import dkca, elastic, kmeans, points, shapes
from benchmarks.harness import duration, installed, measure
from jaxts.backend.precision import matmul
from tests.oracles import elastic as elastic_oracle

TOLERANCE = 1e-4
# The most series that are fitted again in float64, and the ARI that the two fits must reach.
MOST_REFITTED, LEAST_AGREEMENT = 10_000, 0.95
# The dtype that flash-kmeans is given, by the precision in which it then multiplies.
FLASH = {"flash-kmeans in TF32": "float32", "flash-kmeans in float16": "float16"}

Call = Callable[[], Any]


class Check(NamedTuple):
    passed: bool
    text: str
    inertia: float | None = None


class Limits(NamedTuple):
    """What the device reaches, in bytes or floating-point operations a second."""

    upload: float
    bandwidth: float
    matrix_rate: float


def measure_limits(side: int) -> Limits:
    """A transfer from NumPy, a copy on the device, and a product in full float32."""
    matrix = jax.random.normal(jax.random.key(0), (side, side))
    large, host = jax.numpy.tile(matrix, (8, 1)), np.array(matrix)
    copy, product = jax.jit(lambda x: x + 1), jax.jit(matmul)
    calls = {
        "upload": lambda: jax.device_put(host).block_until_ready().shape,
        "copy": lambda: copy(large).block_until_ready().shape,
        "product": lambda: product(matrix, matrix).block_until_ready().shape,
    }
    amounts = host.nbytes, 2 * large.nbytes, 2 * side**3
    return Limits(*(n / t.warm for n, t in zip(amounts, measure(calls).values(), strict=True)))


@dataclass(frozen=True)
class Case(ABC):
    count: int
    length: int

    def __str__(self) -> str:
        return f"{self.title()}, {self.count:,} x {self.length:,}"

    @lru_cache(maxsize=1)  # noqa: B019
    def data(self) -> Any:
        return self.generate()

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def generate(self) -> Any: ...

    @abstractmethod
    def ours(self) -> Call:
        """The call to time. It gives a small result, and only when its work is done."""

    def peers(self, result: Any) -> dict[str, Callable[[], Call]]:
        """Methods like `ours` for the installed peers, given what jaxts found."""
        return {}

    @abstractmethod
    def check(self, result: Any) -> Check: ...

    def same(self, result: Any, other: Any) -> bool:
        return np.array_equal(result, other)

    def beside_limits(self, seconds: float, result: Any, limits: Limits) -> str:
        return f"the upload alone takes {duration(4 * self.count * self.length / limits.upload)}"


@dataclass(frozen=True)
class Fit(Case):
    """The default SDCTS or NPEC, on series that are suited to a representation."""

    representation: str
    estimator: str = "SDCTS"

    def title(self) -> str:
        return f"{self.estimator}, {self.representation}"

    def generate(self) -> points.Labelled:
        return points.many_series(self.representation, self.count, self.length)

    def ours(self) -> Call:
        return partial(self._model().fit_predict, self.data()[0])

    def check(self, labels: np.ndarray) -> Check:
        X, classes = self.data()
        text = f"ARI {adjusted_rand_score(classes, labels):.2f} with the classes"
        if self.count > MOST_REFITTED:
            return Check(True, f"{text}, not refitted")
        with jax.enable_x64():
            score = adjusted_rand_score(self._model().fit_predict(X.astype(float)), labels)
        return Check(score >= LEAST_AGREEMENT, f"{text}, {score:.2f} with float64")

    def _model(self) -> Any:
        return jaxts.NPEC(len(set(self.data()[1]))) if self.estimator == "NPEC" else jaxts.SDCTS()


@dataclass(frozen=True)
class Points(Case):
    """A case whose result is a `kmeans.Run`, with labels that should be a fixed point."""

    k: int

    def generate(self) -> np.ndarray:
        if self.length == 2:
            return points.centred(points.blobs(self.count, 2, 200))
        return points.centred(points.standardised(points.walks(self.count, self.length)))

    def check(self, result: kmeans.Run) -> Check:
        labels, n_iter = result
        inertia, misplaced = kmeans.in_float64(self.data(), labels)
        text = f"{n_iter} iterations, inertia {inertia:.7g}, {misplaced} misplaced"
        return Check(misplaced <= TOLERANCE * self.count, text, inertia)

    def same(self, result: kmeans.Run, other: kmeans.Run) -> bool:
        return np.array_equal(result[0], other[0])


@dataclass(frozen=True)
class KMeans(Points):
    """From the same start until no label changes."""

    on_device: bool = False

    def title(self) -> str:
        return f"k-means, k = {self.k}" + ", points on the device" * self.on_device

    def ours(self) -> Call:
        X = jax.device_put(self.data()).block_until_ready() if self.on_device else self.data()
        return partial(kmeans.converge, jaxts.KMeans, X, kmeans.random_start(self.data(), self.k))

    def peers(self, result: kmeans.Run) -> dict[str, Callable[[], Call]]:
        peers = {"PyTorch": partial(self._peer, kmeans.MAX_ITER)} if installed("torch") else {}
        if installed("torch", "flash_kmeans"):
            # It watches the centres, which rounding can keep moving, so it gets our iterations.
            peers |= {name: partial(self._peer, result[1], dtype) for name, dtype in FLASH.items()}
        return peers

    def _peer(self, max_iter: int, flash_dtype: str | None = None) -> Call:
        import torch

        from benchmarks.torch_kmeans import finished, flash, lloyd, on_device

        X, start = self.data(), kmeans.random_start(self.data(), self.k)
        X = finished(on_device(X)) if self.on_device else X
        run = partial(flash, dtype=getattr(torch, flash_dtype)) if flash_dtype else lloyd
        return lambda: run(on_device(X), on_device(start), max_iter)

    def beside_limits(self, seconds: float, result: kmeans.Run, limits: Limits) -> str:
        values = self.count * self.length
        return (
            f"{duration(seconds / result[1])} an iteration; reading all points takes "
            f"{duration(4 * values / limits.bandwidth)}, and multiplying them by the centres "
            f"{duration(2 * values * self.k / limits.matrix_rate)}"
        )


@dataclass(frozen=True)
class DKCA(Points):
    """Each call takes 20 slices: 10 that each replace 5 points, and 10 that bring them back."""

    way: dkca.Way

    def title(self) -> str:
        return f"DKCA, k = {self.k}, 20 slices, {self.way}"

    def ours(self) -> Call:
        X = self.data()
        away = [snapshot.copy() for snapshot, *_ in dkca.stream(X, 5, 10, "in place")]
        slices = [X, *away, *away[-2::-1], X]
        moved = [np.flatnonzero((old != new).any(axis=1)) for old, new in pairwise(slices)]
        model = jaxts.DKCA(self.k, n_init=1, scaling=None).fit(X)

        def follow() -> kmeans.Run:
            for rows, snapshot in zip(moved, slices[1:], strict=True):
                if self.way == "update":
                    model.update(move=(rows, snapshot[rows]))
                else:
                    model.partial_fit(snapshot)
            return model.labels_, model.n_iter_

        return follow


@dataclass(frozen=True)
class Similarity(Case):
    """Eq. 12 for all pairs, from NumPy to NumPy, or the kernel alone on reduced series."""

    series: str
    on_device: bool = False

    def title(self) -> str:
        return f"eq. 12, {self.series}" + ", kernel alone" * self.on_device

    def generate(self) -> np.ndarray:
        return shapes.CASES[self.series](self.count, self.length)

    def ours(self) -> Call:
        X, at = self.data(), self._sample()
        if not self.on_device:
            return lambda: jaxts.shape_similarity(X, max_error=shapes.MAX_ERROR)[at, at]
        reduced = jax.block_until_ready(jaxts.core.outlines(X[:, :, None], shapes.MAX_ERROR))
        return lambda: np.asarray(jaxts.core.shape_similarity(reduced)[at, at])

    def peers(self, result: np.ndarray) -> dict[str, Callable[[], Call]]:
        return {"PyTorch": self._peer} if installed("torch") else {}

    def _peer(self) -> Call:
        from benchmarks import torch_shapes as peer

        X, at = self.data(), self._sample()
        if not self.on_device:
            return lambda: peer.shape_similarity(X, shapes.MAX_ERROR)[at, at]
        X = peer.on_device(X)
        reduced = peer.outlines(X, peer.feature_points(X, shapes.MAX_ERROR))
        return lambda: peer.compare(*reduced)[at, at].cpu().numpy()

    def check(self, sample: np.ndarray) -> Check:
        return _small(shapes.similarity_error(self.data()[self._sample()], sample))

    def beside_limits(self, seconds: float, result: np.ndarray, limits: Limits) -> str:
        return f"writing the matrix takes {duration(4 * self.count**2 / limits.bandwidth)}"

    def _sample(self) -> slice:
        return slice(None, None, self.count // 16)


@dataclass(frozen=True)
class FeaturePoints(Case):
    def title(self) -> str:
        return "feature points"

    def generate(self) -> np.ndarray:
        return shapes.CASES["walks"](self.count, self.length)

    def ours(self) -> Call:
        return partial(jaxts.feature_points, self.data(), shapes.MAX_ERROR)

    def check(self, mask: np.ndarray) -> Check:
        with jax.enable_x64():
            exact = jaxts.feature_points(self.data().astype(float), shapes.MAX_ERROR)
        # One near-tie shifts the later points of its series.
        same = np.mean((mask == exact).all(axis=1))
        return Check(same >= 0.75, f"{same:.0%} of the series have float64's points")


@dataclass(frozen=True)
class Distances(Case):
    """Every pair of two sets, from NumPy to NumPy. No symmetry or window spares a cell."""

    metric: str

    def title(self) -> str:
        return f"{self.metric}, two sets"

    def generate(self) -> list[np.ndarray]:
        return np.split(elastic.series(2 * self.count, self.length).astype(np.float32), 2)

    def ours(self) -> Call:
        X, Y = self.data()
        return lambda: jaxts.pairwise_distances(X, Y, self.metric)[[0, -1], [-1, 0]]

    def check(self, corners: np.ndarray) -> Check:
        X, Y = (part.astype(float) for part in self.data())
        oracle = getattr(elastic_oracle, self.metric.replace("-", "_"))
        return _small(np.abs(corners / [oracle(X[0], Y[-1]), oracle(X[-1], Y[0])] - 1).max())

    def cells_a_second(self, seconds: float) -> float:
        return (self.count * self.length) ** 2 / seconds

    def beside_limits(self, seconds: float, result: np.ndarray, limits: Limits) -> str:
        return (
            f"{self.cells_a_second(seconds) / 1e9:.3g} billion cells a second; reading and "
            f"writing each once allows {limits.bandwidth / 8e9:.3g}"
        )


def _small(error: float) -> Check:
    return Check(error <= TOLERANCE, f"error {error:.0e}")
