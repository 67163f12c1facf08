"""A fitted NPEC, and its vote on new series."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxts.backend.precision import HostOrDevice, matmul
from jaxts.backend.programs import program
from jaxts.backend.resident import joined_for_one, resident
from jaxts.backend.streaming import block_size, map_rows
from jaxts.cluster.diffusion import unit_rows
from jaxts.cluster.members import Ballot, Ensemble, decide, poll
from jaxts.cluster.membership import Extents, typicality
from jaxts.represent.compression import Compressed
from jaxts.represent.encoder import (
    Encoder,
    encode,
    encode_series,
    in_chunks,
    on_device,
)
from jaxts.represent.projection import (
    Projection,
    project,
)
from jaxts.series.canonical import Series
from jaxts.series.scaler import stream


class ProfileProjection(NamedTuple):
    """From series to their profile, along `axes`, and to unit length."""

    encoder: Encoder
    axes: np.ndarray | None
    """None for plain groups, whose points are voted on as they are."""


class Voters(NamedTuple):
    """A fitted NPEC."""

    projection: Projection | ProfileProjection
    ensemble: Ensemble
    extents: Extents


class Outcome(NamedTuple):
    """Each series' cluster, its share of the vote, and how firmly the series belongs."""

    labels: np.ndarray
    shares: np.ndarray
    membership: np.ndarray


def vote_on(voters: Voters, series: Series, rows: np.ndarray | None = None) -> Outcome:
    """The outcome for each series, or for each of those `rows`."""

    def conclude(rows: np.ndarray) -> Outcome:
        encoded = _encoded(voters.projection, series, rows)
        size = block_size(len(rows), encoded.points.shape[1] + len(voters.ensemble.weights))
        polled = partial(_poll, _on_device(voters))
        shares = map_rows(polled, encoded.points.__getitem__, len(rows), size, "Voting")
        return outcome_of(voters.extents, encoded, decide(shares, voters.ensemble.winners))

    return in_chunks(conclude, np.arange(len(series)) if rows is None else rows)


def predict_labels(voters: Voters, series: Series) -> np.ndarray:
    """The labels of `vote_on`, without the work that only shares and membership need."""
    ready, projection = _on_device(voters), voters.projection
    if isinstance(projection, Projection):
        shares = project(projection, series, partial(_poll, ready))
    else:
        work = partial(_encode_and_poll, (on_device(projection.encoder), ready))
        shares = stream(work, projection.encoder.scaler, series, None, "Voting")
    return decide(shares, voters.ensemble.winners).labels


def coordinates_of(voters: Voters, series: Series) -> np.ndarray:
    """The points that the clusters' extents are measured among."""
    return _encoded(voters.projection, series, np.arange(len(series))).points


def _encoded(
    projection: Projection | ProfileProjection, series: Series, rows: np.ndarray
) -> Compressed:
    if isinstance(projection, Projection):
        return uncompressed(project(projection, series.take(rows)))
    return encode_series(projection.encoder, series, rows)


class _Electorate(NamedTuple):
    """What a vote on encoded points needs."""

    axes: HostOrDevice | None
    ensemble: Ensemble


@resident
def _on_device(voters: Voters) -> _Electorate:
    axes = None if isinstance(voters.projection, Projection) else voters.projection.axes
    return jax.device_put(_Electorate(axes, voters.ensemble))


@program()
def _poll(ready: _Electorate, points: jax.Array) -> jax.Array:
    return poll(ready.ensemble, directions(points, ready.axes))


@joined_for_one
def _encode_and_poll(ready: tuple[Encoder, _Electorate], values: jax.Array) -> jax.Array:
    encoder, electorate = ready
    return _poll(electorate, encode(encoder, values).points)


@program()
def directions(points: jax.Array, axes: jax.Array | None) -> jax.Array:
    """The points along `axes` and at unit length, or as they are without axes."""
    return points if axes is None else unit_rows(matmul(points, axes))


def uncompressed(points: np.ndarray) -> Compressed:
    """Points that leave nothing out."""
    return Compressed(points, np.zeros(len(points), points.dtype))


def outcome_of(extents: Extents, encoded: Compressed, ballot: Ballot) -> Outcome:
    """The `ballot`, with each series' membership."""
    return Outcome(*ballot, ballot.shares * typicality(extents, encoded, ballot.labels))
