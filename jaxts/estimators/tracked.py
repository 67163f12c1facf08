"""What a fitted DKCA shows: the latest slice's clusters, and tables of how they came about."""

from typing import Any

import jax
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.estimators.centroids import CentroidClusterer
from jaxts.series.coordinates import Frame
from jaxts.settings import check_number
from jaxts.tracking import history
from jaxts.tracking.engine import is_intact, mesh_of
from jaxts.tracking.history import Step
from jaxts.tracking.steps import Stream


class TrackedClusters(CentroidClusterer):
    """Each table has the columns `step` and `time`, and names clusters by their lasting ids."""

    _stream: Stream
    history_: list[Step]

    @property
    def labels_(self) -> np.ndarray:
        roster = self._fitted.roster
        return roster.labels[roster.live]

    @property
    def ids_(self) -> np.ndarray:
        roster = self._fitted.roster
        return roster.ids[roster.live]

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self._latest.centers.copy()

    @property
    def cluster_ids_(self) -> np.ndarray:
        return self._latest.cluster_ids.copy()

    @property
    def n_clusters_(self) -> int:
        return len(self._latest.sizes)

    @property
    def inertia_(self) -> float:
        return self._latest.inertia

    @property
    def n_iter_(self) -> int:
        return self._latest.n_iter

    @property
    def converged_(self) -> bool:
        return self._latest.converged

    def summary(self) -> pd.DataFrame:
        """A row for each slice: its size, inertia and iterations, and how many points changed."""
        return history.summary_table(self._steps)

    def assignments(self) -> pd.DataFrame:
        """A row for each point of each slice, with its cluster. Steps by `update` have none."""
        return history.assignments_table(self._steps)

    def paths(self) -> pd.DataFrame:
        """A row for each cluster in each slice: its size and its centre."""
        steps, names = self._steps, getattr(self, "feature_names_in_", None)
        return history.paths_table(
            steps, [f"x{at}" for at in range(self.n_features_in_)] if names is None else list(names)
        )

    def changes(self) -> pd.DataFrame:
        """A row for each point that went from the cluster `source` to the cluster `target`."""
        return history.changes_table(self._steps)

    def flows(self) -> pd.DataFrame:
        """How many `points` went from `source` to `target`. -1 stands for added or removed."""
        return history.flows_table(self._steps)

    def events(self, min_change: float = 0.1) -> pd.DataFrame:
        """Clusters that split, merged, appeared or vanished, or grew or shrank by `min_change`."""
        return history.events_table(self._steps, check_number("min_change", min_change))

    def __sklearn_is_fitted__(self) -> bool:
        return "_stream" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """The state, with copies of all that a step changes in place."""
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            state.update(_stream=_detached(self._stream), history_=list(self.history_))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__() and not self._stream.roster.labels.flags.writeable:
            self._stream = _detached(self._stream)

    @property
    def _fitted(self) -> Stream:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._stream

    @property
    def _latest(self) -> Step:
        return self._fitted.latest

    @property
    def _frame(self) -> Frame:
        return self._fitted.frame

    @property
    def _steps(self) -> list[Step]:
        check_is_fitted(self)
        return self.history_


def _detached(stream: Stream) -> Stream:
    engine = stream.engine
    # An engine that is split over devices is loaded anew by the next step.
    engine = jax.tree.map(np.array, engine) if is_intact(engine) and not mesh_of(engine) else None
    return stream._replace(roster=stream.roster.copy(), engine=engine)
