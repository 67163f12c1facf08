"""NPEC: a weighted ensemble of k-means runs on a neighborhood preserving embedding."""

from typing import Any, Self

import numpy as np

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.stages import Stages
from jaxts.cluster.choice import represent
from jaxts.cluster.placement import Model
from jaxts.cluster.voting import VoteSettings, vote_on_landmarks, vote_on_values
from jaxts.estimators.checks import (
    PROFILE_DEFAULTS,
    check_enough_series,
    checked_landmarks,
    refuse_unused,
    warn_if_too_few,
)
from jaxts.estimators.npe import check_npe_settings
from jaxts.estimators.placed import PlacingClusterer
from jaxts.series.landmarks import N_LANDMARKS, choose_landmarks
from jaxts.settings import RandomState, check_choice, check_count, check_seed

REPRESENTATIONS = ["auto", "outline", "profile", "values"]


class NPEC(PlacingClusterer):
    """Embed the series, run k-means many times, and let the runs vote.

    Parameters
    ----------
    n_clusters : int
        The clusters in each run. With "values", one that wins no series is dropped.
    n_members : int
        The number of runs.
    representation : "auto", "outline", "profile" or "values"
        What is clustered: see `SDCTS`'s `similarity`. The paper clusters the "values".
    embedding : "npe", "pca", "paa" or None
        None clusters the representation as it is. "paa" needs "values". An outline is never
        embedded.
    n_components : int or None
        The dimension of the embedding (of each channel, for "paa"), or all that there are if
        they are fewer. None means `n_clusters` for a profile, and 30 for "values".
    n_neighbors, variance, reg
        See `NPE`.
    align, scaling, n_landmarks
        But for "values": see `SDCTS`.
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
    membership_, outlier_score_ : (series,) arrays
        See `membership` and `outlier_score`.
    similarity_, align_, explanation_ : str
        The representation and the alignment that were used, and a sentence that says why.
    medoid_indices_ : (cluster,) array
        The position in `X` of each cluster's representative.
    cluster_centers_ : (cluster, time) or (cluster, time, channel) array
        Those series, in the user's units.
    member_weights_ : (member,) array
    n_clusters_, n_components_ : int
    """

    _model: Model

    def __init__(
        self,
        n_clusters: int = 8,
        n_members: int = 100,
        *,
        representation: str = "auto",
        embedding: str | None = "npe",
        n_components: int | None = None,
        n_neighbors: int = 20,
        variance: float = 0.95,
        reg: float = 1.0,
        align: str = "auto",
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
        self.align = align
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
        return self._fit(X, Stages())

    def vote_share(self, X: Any) -> np.ndarray:
        """The share of the vote that the predicted cluster wins, for each series of `X`."""
        return self._place(X).agreement

    def _fit(self, X: Any, stages: Stages) -> Self:
        settings, series = self._checked_settings(), self._training_series(X)
        check_enough_series(settings.n_clusters, series)
        with on_devices(self.devices):
            if self.representation == "values":
                similarity, reason = "values", "it was asked for"
                fit, width = vote_on_values(series, settings, stages)
                if len(fit.medoids) < settings.n_clusters:
                    distinct = choose_landmarks(
                        series, "stretch", "dataset", settings.n_clusters, 0
                    )
                    warn_if_too_few(len(distinct.rows), settings.n_clusters)
            else:
                landmarks = checked_landmarks(self, series, settings.n_clusters, stages)
                points, reason = represent(
                    landmarks, self.representation, settings.n_clusters, stages
                )
                fit, width = vote_on_landmarks(landmarks, points, settings, stages)
                similarity = points.similarity
            self._adopt(fit, series, similarity, reason)
        self.vote_share_, self.n_components_ = fit.placement.agreement, width
        self.member_weights_ = np.array(fit.model.judge.rule.member_weights)  # type: ignore[union-attr]
        return self

    def _checked_settings(self) -> VoteSettings:
        check_choice("representation", self.representation, REPRESENTATIONS)
        context, published = (
            f"representation={self.representation!r}",
            self.representation == "values",
        )
        check_choice(
            f"With {context}, embedding", self.embedding, ["npe", "pca", None] + ["paa"] * published
        )
        if published:
            refuse_unused(self, PROFILE_DEFAULTS, context, "use representation='auto'")
        return VoteSettings(
            check_count("n_clusters", self.n_clusters),
            check_count("n_members", self.n_members),
            self.embedding,
            None if self.n_components is None else check_count("n_components", self.n_components),
            check_npe_settings(self.n_neighbors, self.variance, self.reg),
            check_seed(self.random_state),
        )
