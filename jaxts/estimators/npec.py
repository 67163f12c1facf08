"""NPEC: a weighted ensemble of k-means runs on a neighborhood preserving embedding."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from jaxts.estimators.base import SeriesClusterer
from jaxts.estimators.npe import check_npe_settings
from jaxts.fitting.embedding import (
    DEFAULT_COMPONENTS,
    along,
    centre,
    npe_axes,
    paa_axes,
    pca_axes,
    project,
)
from jaxts.fitting.ensemble import Ballot, fit_ensemble, poll
from jaxts.settings import RandomState, check_choice, check_count, check_seed


class NPEC(SeriesClusterer):
    """Embed the series, run k-means many times, and let the runs vote.

    Parameters
    ----------
    n_clusters : int
        The clusters in each run. One that wins no series is dropped.
    n_members : int
        The number of runs.
    embedding : "npe", "pca", "paa" or None
        None clusters the values as they are.
    n_components : int or None
        The dimension of the embedding (of each channel, for "paa"), or all that there are if
        they are fewer. None means 30.
    n_neighbors, variance, reg
        See `NPE`.
    channel_axis : None, -1 or 1
        Where a 3-D array has its channels: last by default, or 1 for aeon's order.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : (series,) array
    vote_share_ : (series,) array
        The share of the vote, from 0 to 1, that each series' cluster won.
    member_weights_ : (member,) array
    n_clusters_, n_components_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        n_members: int = 100,
        *,
        embedding: str | None = "npe",
        n_components: int | None = None,
        n_neighbors: int = 10,
        variance: float = 0.99,
        reg: float = 1e-3,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_members = n_members
        self.embedding = embedding
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.variance = variance
        self.reg = reg
        self.channel_axis = channel_axis
        self.random_state = random_state

    @classmethod
    def as_published(
        cls,
        n_clusters: int,
        n_components: int | None = None,
        n_neighbors: int = 10,
        n_members: int = 100,
        random_state: RandomState = 0,
        **others: Any,
    ) -> Self:
        """The algorithm of Liu and Weng (2015), on the series' own values."""
        return cls(
            n_clusters,
            n_members,
            n_components=n_components,
            n_neighbors=n_neighbors,
            random_state=random_state,
            **others,
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the series of `X`. `y` is ignored."""
        n_clusters = check_count("n_clusters", self.n_clusters)
        n_members = check_count("n_members", self.n_members)
        check_choice("embedding", self.embedding, ["npe", "pca", "paa", None])
        settings = check_npe_settings(self.n_neighbors, self.variance, self.reg)
        most = DEFAULT_COMPONENTS
        if self.n_components is not None:
            most = check_count("n_components", self.n_components)
        seed = check_seed(self.random_state)
        series = self._training_series(X)
        if n_clusters > len(series):
            raise ValueError(
                f"n_clusters={n_clusters} is more than the series in X (n_samples={len(series)}). "
                f"The largest valid value is {len(series)}."
            )
        frame, points = centre(series)
        axes = None
        if self.embedding == "npe":
            axes = npe_axes(points, len(series), settings)[:, :most].copy()
        elif self.embedding == "pca":
            axes = pca_axes(points, len(series))[:, :most].copy()
        elif self.embedding == "paa":
            axes = paa_axes(*frame.mean.shape, most)
        points = along(points, axes)
        ensemble, ballot = fit_ensemble(points, len(series), n_clusters, n_members, seed)
        if len(ensemble.winners) < n_clusters:
            distinct = len(np.unique(np.asarray(points)[: len(series)], axis=0))
            if distinct < n_clusters:
                warnings.warn(
                    f"X has {distinct} distinct series, fewer than n_clusters={n_clusters}.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        self._projection, self._ensemble = frame._replace(axes=axes), ensemble
        self.labels_, self.vote_share_ = ballot
        self.member_weights_ = ensemble.weights
        self.n_clusters_ = len(ensemble.winners)
        self.n_components_ = points.shape[1]
        self._remember_input(series)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that wins the vote for each series of `X`."""
        return self._poll(X).labels

    def vote_share(self, X: Any) -> np.ndarray:
        """The share of the vote that the predicted cluster wins, for each series of `X`."""
        return self._poll(X).shares

    def _poll(self, X: Any) -> Ballot:
        series = self._new_series(X)
        return poll(self._ensemble, project(self._projection, series))
