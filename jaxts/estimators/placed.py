"""What SDCTS and NPEC share: a model that places series, and the scores that it gives them."""

from typing import Any

import jax
import numpy as np

from jaxts.backend.devices import Devices, on_devices, use_mesh
from jaxts.cluster.placement import Fit, Model, Placement, place, points_of
from jaxts.distances.embedding import Embedding
from jaxts.estimators.base import SeriesClusterer
from jaxts.series.canonical import Series

COMPARED_BY = {
    "outline": "by outline (when each is high or low)",
    "profile": "by profile (texture and local patterns, wherever they lie)",
    "aligned": "by the slopes of their segments",
    "values": "by their values",
}
ALIGNED_BY = {
    "time": "lined up in time",
    "keep": "kept at their sampling rate",
    "stretch": "stretched to one length",
}


class PlacingClusterer(SeriesClusterer):
    """A clusterer that gives each series a label, a membership and an outlier score."""

    _model: Any
    devices: Devices

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each series of `X`. The clusters do not change."""
        return self._place(X).labels.astype(np.intp)

    def membership(self, X: Any) -> np.ndarray:
        """How firmly each series of `X` belongs to its predicted cluster, from 0 to 1.

        It is near 1 for a typical member, near 0.5 between two clusters, and below 0.1 for a
        series that fits no cluster or has too few values to tell.
        """
        return self._place(X).membership

    def outlier_score(self, X: Any) -> np.ndarray:
        """How unlike every cluster, and every blend of two, each series of `X` is.

        It is about 1 for a typical member, and larger is stranger.
        """
        return self._place(X).outlier_score

    def _place(self, X: Any) -> Placement:
        series = self._new_series(X)
        if not isinstance(self._model, Model):
            raise ValueError("The model was fitted with similarity='aligned'. Fit it again.")
        with on_devices(self.devices):
            return place(self._model, series)

    def _coordinates(self, series: Series) -> np.ndarray:
        return points_of(self._model.scaler, self._model.encoder, series)

    def _adopt(self, fit: Fit, series: Series, similarity: str, reason: str) -> None:
        # Arrays that are spread over devices would tie the model to them.
        self._model = fit.model if use_mesh.value is None else jax.device_get(fit.model)
        self.labels_, _, self.membership_, self.outlier_score_ = fit.placement
        align = "stretch" if fit.model.scaler is None else fit.model.scaler.alignment.align
        if isinstance(encoder := fit.model.encoder, Embedding):
            align = "stretch" if encoder.landmarks.space.metric.equal_lengths else "keep"
        self._describe(series, fit.medoids, similarity, align, reason)

    def _describe(
        self, series: Series, medoids: np.ndarray, similarity: str, align: str, reason: str
    ) -> None:
        self.medoid_indices_, self.n_clusters_ = medoids, len(medoids)
        self.cluster_centers_ = series.take(medoids).as_given()
        self.similarity_, self.align_ = similarity, align
        uneven = align == "time" or series.lengths.min() < series.lengths.max()
        steps = f"{ALIGNED_BY[align]} and " * bool(uneven)
        measure = COMPARED_BY.get(similarity, f"by the {similarity} distance")
        self.explanation_ = f"The series were {steps}compared {measure}, since {reason}."
        self._remember_input(series)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if isinstance(model := getattr(self, "_model", None), Model):
            encoder = model.encoder if model.scaler is None else jax.device_put(model.encoder)
            self._model = Model(model.scaler, encoder, jax.device_put(model.judge))
