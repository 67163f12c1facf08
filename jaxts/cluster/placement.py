"""A fitted clustering: which cluster a series goes to, how firmly, and how strange it is."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxts.backend.precision import matmul, squared_distances
from jaxts.backend.programs import program
from jaxts.backend.stages import Stages
from jaxts.backend.streaming import join, row_blocks, run_blocks
from jaxts.cluster.choice import Representation
from jaxts.cluster.ensemble import Ensemble
from jaxts.cluster.kmeans.means import cluster_sums, per_mass
from jaxts.cluster.spectral import best_labels
from jaxts.distances.embedding import Embedding
from jaxts.distances.neighbors import Neighbors, nearest_neighbors
from jaxts.represent.encoder import Encoded, Encoder, View, directions_of, encode
from jaxts.represent.projection import Projection, projected_blocks
from jaxts.series.canonical import Series
from jaxts.series.landmarks import Landmarks
from jaxts.series.scaler import Scaler, load_block, rows_per_block

# The nearest prototypes that are asked whether they agree.
N_ASKED = 13
# As a share of the points' mean square. Identical members would otherwise make a stranger of any
# series that differs in the least.
LEAST_SPREAD = 0.01
# Bounds on the outlier score at which a series is half typical.
HALF_TYPICAL = (1.5, 3.0)


class Prototypes(NamedTuple):
    """A series gets the label of the nearest: a landmark, or else a cluster's centre."""

    prototypes: Float[Array, "prototype component"]
    prototype_labels: Int[Array, " prototype"]
    """-1 for padding."""

    bandwidths: Float[Array, " cluster"]
    """The squared distance over which a farther prototype's say falls by a factor of e."""

    def decide(self, directions: Array, neighbors: Neighbors | None) -> tuple[Array, Array, Any]:
        """The labels, the share of the near prototypes that agree, and those prototypes."""
        if neighbors is None:
            count, real = min(N_ASKED, len(self.prototypes)), self.prototype_labels >= 0
            neighbors = nearest_neighbors(self.prototypes, count, real, directions)
        labels = self.prototype_labels[neighbors.indices[:, 0]]
        return labels, self.agreement(neighbors, labels), neighbors

    def agreement(self, neighbors: Neighbors, labels: Array) -> Float[Array, " series"]:
        indices, distances = (part[:, :N_ASKED] for part in neighbors)
        says = jnp.exp((distances[:, :1] - distances) / self.bandwidths[labels, None])
        agreeing = self.prototype_labels[indices] == labels[:, None]
        return jnp.sum(says, axis=1, where=agreeing) / says.sum(axis=1)


class Extents(NamedTuple):
    """Where the clusters lie among the encoded series."""

    centres: Float[Array, "cluster component"]
    spreads: Float[Array, " cluster"]
    """The mean squared distance from its centre at which a new member would lie. 0 pads."""

    half_typical: Float[Array, ""]
    blending: Float[Array, ""]
    """1 if a series between two clusters is measured from the line that joins them, or else 0."""


class Judge(NamedTuple):
    """What decides on encoded series. It is on the device."""

    view: View | None
    rule: Prototypes | Ensemble
    extents: Extents


class Model(NamedTuple):
    """A fitted SDCTS or NPEC."""

    scaler: Scaler | None
    encoder: Encoder | Projection | Embedding
    judge: Judge


class Placement(NamedTuple):
    """A row for each series."""

    labels: Any
    agreement: Any
    """The share of the near prototypes, or of the vote, that is for that label."""

    membership: Any
    outlier_score: Any


class Fit(NamedTuple):
    """A model, where it places its own series, and the row of each cluster's medoid."""

    model: Model
    placement: Placement
    medoids: np.ndarray


def for_all_series(
    landmarks: Landmarks,
    points: Representation,
    judge: Judge,
    placed: Placement,
    medoids: np.ndarray,
    stages: Stages,
) -> Fit:
    """The fit, from what `conclude` made of the landmarks."""
    model = Model(landmarks.scaler, points.encoder, judge)
    costly = stages.is_sweep and points.similarity == "profile"
    kept: dict | None = stages.once("others", landmarks.key, dict) if costly else None
    placed = landmarks.extend(placed, lambda rows: place(model, landmarks.series, rows, kept))
    return Fit(
        model, placed._replace(labels=placed.labels.astype(np.intp)), landmarks.rows[medoids]
    )


def place(
    model: Model, series: Series, rows: np.ndarray | None = None, kept: dict | None = None
) -> Placement:
    """Place all the series, or those `rows`. A sweep has their points `kept`, by block."""

    def work(job: tuple[slice, Any]) -> Placement:
        part, encode_part = job
        located = (kept and kept.get(part.start)) or encode_part()
        placed, *located = _judge(
            model.judge, *((located, None) if isinstance(located, Encoded) else located)
        )
        if kept is not None:
            kept[part.start] = located
        return Placement(*(leaf[: part.stop - part.start] for leaf in jax.device_get(placed)))

    return join(
        run_blocks(work, encoding_jobs(model.scaler, model.encoder, series, rows), "Placing")
    )


def points_of(
    scaler: Scaler | None, encoder: Encoder | Projection | Embedding, series: Series
) -> np.ndarray:
    """The encoded series, on the host."""

    def work(job: tuple[slice, Any]) -> np.ndarray:
        return np.asarray(job[1]().points)[: job[0].stop - job[0].start]

    return join(run_blocks(work, encoding_jobs(scaler, encoder, series, None), "Describing"))


def encoding_jobs(
    scaler: Scaler | None,
    encoder: Encoder | Projection | Embedding,
    series: Series,
    rows: np.ndarray | None,
) -> list[tuple[slice, Any]]:
    """For each block of the rows, a function that sends it to the device and encodes it."""
    if isinstance(encoder, Projection):
        return projected_blocks(encoder, series)
    if isinstance(encoder, Embedding):
        return encoder.jobs(series if rows is None else series.take(rows), N_ASKED)
    assert scaler is not None
    size = rows_per_block(scaler, len(series), of_values=encoder.bins is None)

    def run(part: slice) -> Encoded:
        own = series.take(part if rows is None else rows[part])
        return encode(encoder, load_block(scaler, own, size, encoder.compression.axes.dtype))

    parts = row_blocks(len(series if rows is None else rows), size)
    return [(part, partial(run, part)) for part in parts]


def conclude(
    points: Representation,
    labels: Any,
    room: int,
    rule: Ensemble | None = None,
    renumber: bool = True,
) -> tuple[Judge, Placement, np.ndarray]:
    """The judge for the landmarks' `labels`, their own placement, and each cluster's medoid.

    `labels` may be batches of k-means runs, of which the best counts.
    """
    parts = points.encoded, points.view, points.directions, points.weights
    judge, *results = _conclude(*parts, points.neighbors, labels, rule, room, renumber)
    placed, medoids, n_clusters = jax.device_get(results)
    return judge, placed, medoids[:n_clusters]


@program(static=("room", "renumber"), whole=True)
def _conclude(
    encoded: Encoded,
    view: View | None,
    directions: Array,
    weights: Array,
    neighbors: Neighbors | None,
    labels: Any,
    rule: Any,
    room: int,
    renumber: bool,
) -> tuple[Judge, Placement, Array, Array]:
    if rule is not None:
        labels, agreement, _ = rule.decide(directions, None)
    labels = best_labels(labels)
    if renumber and rule is None:
        mass, means = _means(directions[:, :1], weights, labels, room)
        # Each cluster's rank by falling size. Where they lie settles a tie, so no seed does.
        before = jnp.tri(room, k=-1, dtype=bool)
        for key in (means[:, 0], mass):
            before = jnp.where(key[None] == key[:, None], before, key[None] > key[:, None])
        labels = before.sum(axis=1, dtype=jnp.int32)[labels]
    extents, medoids = _measure(encoded, (weights > 0).astype(weights.dtype), labels, room)
    if rule is None and neighbors is None:
        rule = _centres_as_prototypes(directions, weights, labels, room)
        labels, agreement, _ = rule.decide(directions, None)
    elif rule is None and neighbors is not None:
        rule = Prototypes(
            directions, jnp.where(weights > 0, labels, -1), _bandwidths(neighbors, weights, room)
        )
        agreement = rule.agreement(neighbors, labels)
    placed = _scored(extents, encoded, labels, agreement)
    return Judge(view, rule, extents), placed, medoids, jnp.sum(extents.spreads > 0)


@program(whole=True)
def _judge(judge: Judge, encoded: Encoded, neighbors: Neighbors | None) -> tuple:
    directions = directions_of(encoded.points, judge.view)
    labels, agreement, neighbors = judge.rule.decide(directions, neighbors)
    return _scored(judge.extents, encoded, labels, agreement), encoded, neighbors


def _bandwidths(neighbors: Neighbors, weights: Array, room: int) -> Array:
    distances = jnp.nan_to_num(neighbors.squared_distances[:, N_ASKED - 1], posinf=0)
    return jnp.full(room, jnp.maximum(matmul(weights, distances) / weights.sum(), 1e-6))


def _centres_as_prototypes(
    directions: Array, weights: Array, labels: Array, room: int
) -> Prototypes:
    mass, centres = _means(directions, weights, labels, room)
    # A series at a centre then agrees in full, and one halfway to the next by half.
    bandwidths = jnp.clip(_gaps(centres, mass > 0) / 6, 1e-6, 1e6)
    return Prototypes(
        centres, jnp.where(mass > 0, jnp.arange(room, dtype=labels.dtype), -1), bandwidths
    )


def _measure(encoded: Encoded, real: Array, labels: Array, room: int) -> tuple[Extents, Array]:
    """The clusters' extents, and the position of the whole member nearest to each centre."""
    sizes, centres = _means(encoded.points, real, labels, room)
    distances = jnp.sum((encoded.points - centres[labels]) ** 2, axis=1) + encoded.residuals
    sums = cluster_sums((real * distances)[:, None], labels, room)[:, 0]
    # One imagined member at the pooled variance gives a lone series a spread.
    pooled, counts = (
        sums.sum() / jnp.maximum(real.sum() - jnp.sum(sizes > 0), 1),
        jnp.maximum(sizes, 1),
    )
    spreads = (sums + pooled) / counts * (1 + 1 / counts)
    squares = matmul(real, jnp.sum(encoded.points**2, axis=1) + encoded.residuals) / real.sum()
    least = LEAST_SPREAD * jnp.where(squares > 0, squares, 1)
    # A catch-all cluster, far looser than most and with no gap around it, has no typical members.
    logs = jnp.log(distances * (1 + 1 / counts[labels]) ** 2 + least)
    usual = matmul(real, logs) / real.sum()
    spreads = jnp.minimum(spreads, jnp.maximum(_gaps(centres, sizes > 0) / 6, 2 * jnp.exp(usual)))
    spreads = jnp.where(sizes > 0, jnp.maximum(spreads, least), 0)
    # With many features, distances vary little, and a stranger is not much farther than a member.
    deviation = jnp.sqrt(matmul(real, (logs - usual) ** 2) / real.sum())
    half_typical = jnp.clip(jnp.exp(2.3 * deviation), *HALF_TYPICAL)

    remoteness = jnp.where(real > 0, distances + 10 * (1 - encoded.evidence), jnp.inf)
    members = labels[None] == jnp.arange(room)[:, None]
    medoids = jnp.argmin(jnp.where(members, remoteness[None], jnp.inf), axis=1)
    return Extents(centres, spreads, half_typical, jnp.ones_like(pooled)), medoids


def _scored(extents: Extents, encoded: Encoded, labels: Array, agreement: Array) -> Placement:
    """The outlier score is a squared distance from the cluster, in units of its spread."""
    centres, spreads, half_typical, blending = extents
    others = (spreads > 0)[None] & (jnp.arange(len(spreads))[None] != labels[:, None])
    rivals = jnp.argmin(
        jnp.where(others, squared_distances(encoded.points, centres), jnp.inf), axis=1
    )
    offsets, line = encoded.points - centres[labels], centres[rivals] - centres[labels]
    gaps = jnp.sum(line**2, axis=1)
    along = jnp.clip(jnp.sum(offsets * line, axis=1) / jnp.maximum(gaps, 1e-12), 0, 1)
    along *= blending * others.any(axis=1)
    distances = jnp.sum((offsets - along[:, None] * line) ** 2, axis=1) + encoded.residuals
    # A blend of two standardised shapes bulges out of the line between them.
    scores = distances / (spreads[labels] + along * (1 - along) * gaps / 8)
    # 27 to 1 at a score of 1, and even at `half_typical`.
    typical = 1 / (
        1 + (scores / half_typical) ** (np.log(27) / jnp.log(half_typical)).astype(scores.dtype)
    )
    return Placement(labels, agreement, typical * agreement * encoded.evidence, scores)


def _means(points: Array, weights: Array, labels: Array, room: int) -> tuple[Array, Array]:
    sums = cluster_sums(
        weights[:, None] * jnp.pad(points, ((0, 0), (1, 0)), constant_values=1), labels, room
    )
    return sums[:, 0], per_mass(sums[:, 1:], sums[:, 0])


def _gaps(centres: Array, used: Array) -> Array:
    """The squared distance from each centre to the next."""
    others = used[None] & ~jnp.eye(len(used), dtype=bool)
    return jnp.where(others, squared_distances(centres, centres), jnp.inf).min(axis=1)
