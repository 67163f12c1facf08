"""NPE: a linear embedding that keeps each series' place among its neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from jaxts.cluster.placement import points_of
from jaxts.estimators.base import SeriesEstimator
from jaxts.represent.projection import (
    DEFAULT_COMPONENTS,
    NpeSettings,
    Projection,
    centre,
    npe_axes,
)
from jaxts.settings import check_count, check_number


def check_npe_settings(n_neighbors: Any, variance: Any, reg: Any) -> NpeSettings:
    """The settings of an embedding, or an error that names the one at fault."""
    return NpeSettings(
        check_count("n_neighbors", n_neighbors),
        check_number("variance", variance, most=1, above=True),
        check_number("reg", reg, above=True),
    )


class NPE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeriesEstimator):
    """Neighborhood preserving embedding (He, Cai, Yan and Zhang, 2005).

    Parameters
    ----------
    n_components : int or None
        The dimension of the embedding. None means 30, or all that there are.
    n_neighbors : int
        How many neighbours rebuild each series; all the others if there are fewer.
    variance : float
        The share of the variance that the principal components, taken first, must keep.
    reg : float
        Added to each local Gram matrix, as a share of its trace.
    channel_axis : None, -1 or 1
        Where a 3-D array has its channels: last by default, or 1 for aeon's order.

    Attributes
    ----------
    components_ : (component, time * channel) array
        Unit axes: `transform(X)` is `(X - mean_) @ components_.T`.
    mean_ : (time * channel,) array
    n_components_ : int

    Examples
    --------
    >>> from jaxts.datasets import control_charts
    >>> NPE(5).fit_transform(control_charts(60)[0]).shape
    (60, 5)
    """

    _projection: Projection

    def __init__(
        self,
        n_components: int | None = None,
        n_neighbors: int = 10,
        variance: float = 0.99,
        reg: float = 1e-3,
        *,
        channel_axis: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.variance = variance
        self.reg = reg
        self.channel_axis = channel_axis

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the embedding from the series of `X`. `y` is ignored."""
        settings = check_npe_settings(self.n_neighbors, self.variance, self.reg)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        series = self._training_series(X)
        if len(series) < 2:
            raise ValueError("X has only 1 sample, and NPE needs neighbours. Pass more series.")
        centring, points = centre(series)
        axes = npe_axes(points, len(series), settings)
        if self.n_components is not None and self.n_components > axes.shape[1]:
            raise ValueError(
                f"n_components={self.n_components} is too large: the largest valid value is "
                f"{axes.shape[1]}, the number of principal components that hold "
                f"variance={self.variance} of X. Lower n_components, or raise variance."
            )
        axes = axes[:, : self.n_components or DEFAULT_COMPONENTS].copy()
        self._projection = centring._replace(axes=axes)
        self.components_ = axes.T
        self.mean_ = centring.mean.ravel()
        self.n_components_ = axes.shape[1]
        self._remember_input(series)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The embedding of each series of `X`, in the units of `X`."""
        series = self._new_series(X)
        embedded = points_of(None, self._projection, series)
        return np.multiply(
            embedded, self._projection.scale, dtype=series.take(slice(1)).padded().dtype
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
