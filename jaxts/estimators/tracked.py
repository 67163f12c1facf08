"""What a fitted DKCA shows: the latest slice's clusters, and tables of how they came about."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.estimators.centroids import CentroidClusterer
from jaxts.series.coordinates import Frame
from jaxts.settings import check_number
from jaxts.tracking import history
from jaxts.tracking.history import Step
from jaxts.tracking.repair import Checkpoint
from jaxts.tracking.roster import Roster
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

    def _state(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return {}
        stream, roster = self._stream, self._stream.roster
        next_point_id = stream.next_point_id
        if next_point_id is None and roster.ids.dtype.kind in "iu":
            next_point_id = int(roster.ids[: roster.n_slots].max()) + 1
        return {
            **{name: value for name, value in vars(self).items() if name.endswith("_in_")},
            **stream.frame._asdict(),
            "points": roster.points[roster.live],
            "ids": self.ids_,
            "labels": self.labels_,
            **{f"checked_{name}": value for name, value in stream.checked._asdict().items()},
            "next_cluster_id": stream.next_cluster_id,
            "next_point_id": next_point_id,
            **history.as_columns([step._asdict() for step in self.history_]),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        self.__dict__.update(
            {name: value for name, value in state.items() if name.endswith("_in_")}
        )
        self.history_ = history.from_columns(state)
        self._stream = Stream(
            Frame(state["origin"], state["scale"]),
            Roster(state["points"], state["ids"], state["labels"], len(state["ids"]), {}),
            None,
            Checkpoint(*(state[f"checked_{name}"] for name in Checkpoint._fields)),
            self.history_[-1],
            state["next_cluster_id"],
            state["next_point_id"],
        )

    def __getstate__(self) -> dict[str, Any]:
        """The state, with copies of all that a step changes in place."""
        state = super().__getstate__()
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
    """The next step loads the slice onto the device again."""
    return stream._replace(roster=stream.roster.copy(), engine=None)
