"""NPEC: a weighted ensemble of k-means runs on a neighborhood preserving embedding."""

from typing import Any, Self

import numpy as np

from jaxts.backend.devices import Devices, on_devices
from jaxts.cluster.voters import Outcome, Voters, coordinates_of, predict_labels, vote_on
from jaxts.cluster.voting import VoteSettings, fit_on_profile, fit_on_values
from jaxts.estimators.base import SeriesClusterer
from jaxts.estimators.checks import (
    PROFILE_DEFAULTS,
    check_enough_series,
    checked_landmarks,
    refuse_unused,
    warn_if_too_few,
)
from jaxts.estimators.npe import check_npe_settings
from jaxts.series.canonical import Series
from jaxts.series.landmarks import N_LANDMARKS, choose_landmarks
from jaxts.settings import RandomState, check_choice, check_count, check_seed

EMBEDDINGS = {"profile": ["npe", "pca", None], "values": ["npe", "pca", "paa", None]}


class NPEC(SeriesClusterer):
    """Embed the series, run k-means many times, and let the runs vote.

    Parameters
    ----------
    n_clusters : int
        The clusters in each run. One that wins no series is dropped.
    n_members : int
        The number of runs.
    representation : "profile" or "values"
        What is embedded: the series' `ShapeProfile`, or their own values as in the paper.
    embedding : "npe", "pca", "paa" or None
        None clusters the representation as it is. "paa" needs "values".
    n_components : int or None
        The dimension of the embedding (of each channel, for "paa"), or all that there are if
        they are fewer. None means twice `n_clusters` for "profile", and 30 for "values".
    n_neighbors, variance, reg
        See `NPE`.
    scaling, n_landmarks
        With "profile": see `SDCTS`.
    devices : None, "all", int, list of devices or Mesh
        Spread the work over several devices.
    channel_axis : None, -1 or 1
        Where a 3-D array has its channels: last by default, or 1 for aeon's order.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : (series,) array
    vote_share_ : (series,) array
        The share of the vote, from 0 to 1, that each series' cluster won.
    membership_ : (series,) array
        See `membership`.
    medoid_indices_ : (cluster,) array
        The position in `X` of each cluster's representative.
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        Those series, in the user's units.
    member_weights_ : (member,) array
    n_clusters_, n_components_ : int
    """

    _model: Voters

    def __init__(
        self,
        n_clusters: int = 8,
        n_members: int = 100,
        *,
        representation: str = "profile",
        embedding: str | None = "npe",
        n_components: int | None = None,
        n_neighbors: int = 10,
        variance: float = 0.95,
        reg: float = 1.0,
        scaling: str = "auto",
        n_landmarks: int | None = N_LANDMARKS,
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_members = n_members
        self.representation = representation
        self.embedding = embedding
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.variance = variance
        self.reg = reg
        self.scaling = scaling
        self.n_landmarks = n_landmarks
        self.devices = devices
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
        published: dict[str, Any] = {"representation": "values", "variance": 0.99, "reg": 1e-3}
        return cls(
            n_clusters,
            n_members,
            n_components=n_components,
            n_neighbors=n_neighbors,
            random_state=random_state,
            **published | others,
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the series of `X`. `y` is ignored."""
        settings = self._checked_settings()
        series = self._training_series(X)
        check_enough_series(settings.n_clusters, series)
        with on_devices(self.devices):
            voters, outcome = self._fit_voters(series, settings)
        self._model = voters
        self.labels_, self.vote_share_, self.membership_ = outcome
        self.medoid_indices_ = voters.extents.medoids
        self.cluster_centers_ = series.take(self.medoid_indices_).as_given()
        self.member_weights_ = voters.ensemble.weights
        self.n_clusters_ = len(voters.ensemble.winners)
        self.n_components_ = voters.ensemble.centres.shape[2]
        self._remember_input(series)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that wins the vote for each series of `X`."""
        series = self._new_series(X)
        with on_devices(self.devices):
            return predict_labels(self._model, series)

    def vote_share(self, X: Any) -> np.ndarray:
        """The share of the vote that the predicted cluster wins, for each series of `X`."""
        return self._vote_on(X).shares

    def membership(self, X: Any) -> np.ndarray:
        """How firmly each series of `X` belongs to its predicted cluster, from 0 to 1.

        It is the vote share for a typical member, and below 0.1 for a series that fits no cluster.
        """
        return self._vote_on(X).membership

    def _fit_voters(self, series: Series, settings: VoteSettings) -> tuple[Voters, Outcome]:
        if self.representation == "profile":
            return fit_on_profile(checked_landmarks(self, series, settings.n_clusters), settings)
        voters, outcome = fit_on_values(series, settings)
        if len(voters.ensemble.winners) < settings.n_clusters:
            distinct = choose_landmarks(series, "dataset", None, settings.seed).rows
            warn_if_too_few(len(distinct), settings.n_clusters)
        return voters, outcome

    def _vote_on(self, X: Any) -> Outcome:
        series = self._new_series(X)
        with on_devices(self.devices):
            return vote_on(self._model, series)

    def _coordinates(self, series: Series) -> np.ndarray:
        return coordinates_of(self._model, series)

    def _checked_settings(self) -> VoteSettings:
        check_choice("representation", self.representation, EMBEDDINGS)
        context = f"representation={self.representation!r}"
        check_choice(f"With {context}, embedding", self.embedding, EMBEDDINGS[self.representation])
        if self.representation == "values":
            refuse_unused(self, PROFILE_DEFAULTS, context, "use representation='profile'")
        return VoteSettings(
            check_count("n_clusters", self.n_clusters),
            check_count("n_members", self.n_members),
            self.embedding,
            None if self.n_components is None else check_count("n_components", self.n_components),
            check_npe_settings(self.n_neighbors, self.variance, self.reg),
            check_seed(self.random_state),
        )
