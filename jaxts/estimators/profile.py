"""The shape profile as a transformer."""

from typing import Any, Self

import jax
import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from jaxts.backend.devices import Devices, on_devices
from jaxts.backend.streaming import join
from jaxts.cluster.placement import points_of
from jaxts.estimators.base import SeriesEstimator
from jaxts.represent.encoder import N_COMPONENTS, SAMPLE, Encoder, fit_profile
from jaxts.series.landmarks import choose_landmarks
from jaxts.series.scaler import SCALINGS, Scaler
from jaxts.settings import RandomState, check_choice, check_count, check_seed


class ShapeProfile(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeriesEstimator):
    """Turn each series into a short vector, in which like shapes lie close together.

    The profile counts the slopes, lengths and rises of the segments between a series' feature
    points, and short patterns and words at several time scales. With the series' values and
    spectrum, these are compressed to principal components.

    Parameters
    ----------
    n_components : int
        The principal components to keep. Those beyond the rank of the data are zero.
    scaling : "auto", "series" or "dataset"
        See `SDCTS`.
    devices : None, "all", int, list of devices or Mesh
        Spread the work over several devices.
    channel_axis : None, -1 or 1
        Where a 3-D array has its channels: last by default, or 1 for aeon's order.
    random_state : int, RandomState or None
        Chooses the series, 768 at most, that the bins and the components are fitted on.

    Attributes
    ----------
    n_components_ : int
    explained_variance_ratio_ : (component,) array

    Examples
    --------
    >>> from jaxts.datasets import control_charts
    >>> ShapeProfile().fit_transform(control_charts(60)[0]).shape
    (60, 48)
    """

    _scaler: Scaler
    _encoder: Encoder

    def __init__(
        self,
        n_components: int = N_COMPONENTS,
        *,
        scaling: str = "auto",
        devices: Devices = None,
        channel_axis: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_components = n_components
        self.scaling = scaling
        self.devices = devices
        self.channel_axis = channel_axis
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the bins and the components to the series of `X`. `y` is ignored."""
        n_components = check_count("n_components", self.n_components)
        if n_components > SAMPLE:
            raise ValueError(
                f"n_components={n_components} is too large: the largest valid value is {SAMPLE}, "
                "the most series that the components are fitted on."
            )
        check_choice("scaling", self.scaling, SCALINGS)
        seed = check_seed(self.random_state)
        series = self._training_series(X)
        landmarks = choose_landmarks(series, "stretch", self.scaling, SAMPLE, seed)
        with on_devices(self.devices):
            encoder, blocks, _ = fit_profile(landmarks, n_components)
        self._scaler, self._encoder = landmarks.scaler, jax.device_get(encoder)
        points, residuals, _ = (
            leaf[: len(landmarks.rows)] for leaf in join(jax.device_get(blocks))
        )
        variances = np.mean(points**2, axis=0)
        self.explained_variance_ratio_ = variances / (variances.sum() + residuals.mean() or 1)
        self.n_components_ = n_components
        self._remember_input(series)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The profile of each series of `X`. Over the fitted series its variance is at most 1."""
        series = self._new_series(X)
        with on_devices(self.devices):
            return points_of(self._scaler, self._encoder, series)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
