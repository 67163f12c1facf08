"""What a fitted DKCA shows: the latest slice's clusters, and tables of how they came about."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.estimators.centroids import CentroidClusterer
from jaxts.series.coordinates import Frame
from jaxts.settings import check_number
from jaxts.tracking.device import Clusters
from jaxts.tracking.features import Features
from jaxts.tracking.history import Event, Step, as_columns, from_columns
from jaxts.tracking.matching import PointTable
from jaxts.tracking.steps import Stream


class TrackedClusters(CentroidClusterer):
    """Each table has the columns `step` and `time`, and names clusters by their lasting ids."""

    _stream: Stream
    _features: Features
    history_: list[Step]

    @property
    def labels_(self) -> np.ndarray:
        return self._fitted.table.labels[self._stream.table.live]

    @property
    def ids_(self) -> np.ndarray:
        return self._fitted.table.ids[self._stream.table.live]

    @property
    def cluster_centers_(self) -> np.ndarray:
        shape = self._fitted.latest.centers.shape[:1] + (self._features.window_shape or (-1,))
        return self.history_[-1].centers.reshape(shape).copy()

    @property
    def scaling_(self) -> str | None:
        check_is_fitted(self)
        return self._features.scaling

    @property
    def cluster_ids_(self) -> np.ndarray:
        return self._fitted.latest.cluster_ids.copy()

    @property
    def n_clusters_(self) -> int:
        return len(self._fitted.latest.sizes)

    @property
    def inertia_(self) -> float:
        return self._fitted.latest.inertia

    @property
    def n_iter_(self) -> int:
        return self._fitted.latest.n_iter

    @property
    def converged_(self) -> bool:
        return self._fitted.latest.converged

    def summary(self) -> pd.DataFrame:
        """A row for each slice: its size, inertia and iterations, and how many points changed."""
        return self._table(
            lambda step: {
                "n_points": [step.sizes.sum()],
                "n_clusters": [len(step.sizes)],
                "inertia": [step.inertia],
                "n_iter": [step.n_iter],
                "n_changed": [len(step.changes.id)],
                "repaired": [step.repaired],
            }
        )

    def assignments(self) -> pd.DataFrame:
        """A row for each point of each slice, with its cluster. Steps by `update` have none."""

        def columns_of(step: Step) -> dict[str, np.ndarray]:
            labels = np.zeros(0, int) if step.labels is None else step.labels
            ids = np.arange(len(labels)) if step.ids is None else step.ids
            return {"id": ids, "cluster": step.cluster_ids[labels]}

        return self._table(columns_of)

    def paths(self) -> pd.DataFrame:
        """A row for each cluster in each slice: its size and its centre."""
        table = self._table(lambda step: {"cluster": step.cluster_ids, "size": step.sizes})
        features = getattr(self, "feature_names_in_", map("x{}".format, range(self.n_features_in_)))
        return self._with_centres(table, features)

    def curves(self) -> pd.DataFrame:
        """For windows: a row for each step of each cluster's centre, with its time in `at`."""
        check_is_fitted(self)
        if (shape := self._features.window_shape) is None:
            raise ValueError("The model has no curves. Fit it on jaxts.cut(...), or see paths().")

        def columns_of(step: Step) -> dict[str, Any]:
            return {
                "cluster": step.cluster_ids.repeat(shape[0]),
                "size": step.sizes.repeat(shape[0]),
                "at": np.tile(step.window_times(shape[0]), len(step.sizes)),
            }

        numbered = [f"value{at}" for at in range(shape[1])] if shape[1:] else ["value"]
        return self._with_centres(self._table(columns_of), getattr(self, "channels_", numbered))

    def changes(self) -> pd.DataFrame:
        """A row for each point that went from the cluster `source` to the cluster `target`."""
        return self._table(lambda step: step.changes._asdict())

    def flows(self) -> pd.DataFrame:
        """How many `points` went from `source` to `target`. -1 stands for added or removed."""
        return self._table(lambda step: step.flows._asdict())

    def events(self, min_change: float = 0.1) -> pd.DataFrame:
        """Clusters that split, merged, appeared or vanished, or grew or shrank by `min_change`."""
        check_is_fitted(self)
        least = check_number("min_change", min_change)
        rows = [
            (step.step, step.time, *event)
            for step in self.history_
            for event in (*step.events, *step.resizes(least))
        ]
        table = pd.DataFrame(rows, columns=["step", "time", *Event._fields])
        return table.astype({"step": int, "cluster": int, "other": int, "share": float})

    def _with_centres(self, table: pd.DataFrame, features: Iterable[str]) -> pd.DataFrame:
        names = [f"{name}_feature" if name in table else name for name in features]
        centres = np.concatenate([step.centers for step in self.history_]).reshape(len(table), -1)
        return table.join(pd.DataFrame(centres, columns=names))

    def _table(self, columns_of: Callable[[Step], dict[str, Any]]) -> pd.DataFrame:
        """The steps' rows one below the other, led by `step` and `time`."""
        check_is_fitted(self)
        parts = list(map(columns_of, self.history_))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        lengths = [len(next(iter(part.values()))) for part in parts]
        when = pd.DataFrame([step[:2] for step in self.history_], columns=["step", "time"])
        return when.loc[when.index.repeat(lengths)].reset_index(drop=True).assign(**columns)

    def __sklearn_is_fitted__(self) -> bool:
        return "_stream" in vars(self)

    def _state(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return {}
        frame, table, _, checked, _, next_cluster_id = self._stream
        assert checked is not None
        return {
            **{
                name: vars(self)[name]
                for name in vars(self)
                if name[-1] == "_" and name != "history_"
            },
            **self._features._asdict(),
            **frame._asdict(),
            **{name: getattr(table, name)[table.live] for name in ("points", "ids", "labels")},
            **{f"checked_{name}": value for name, value in checked._asdict().items()},
            "next_cluster_id": next_cluster_id,
            "next_point_id": table.next_id,
            **as_columns([step._asdict() for step in self.history_]),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if not state:
            return
        self.__dict__.update({name: state[name] for name in state if name.endswith("_")})
        self._features = Features(*(state[name] for name in Features._fields))
        self.history_ = from_columns(state)
        last, table = (
            self.history_[-1],
            PointTable.of(state["points"], state["ids"], state["labels"]),
        )
        self._stream = Stream(
            Frame(*(state[name] for name in Frame._fields)),
            table._replace(next_id=state["next_point_id"]),
            checked=Clusters(*(state[f"checked_{name}"] for name in Clusters._fields)),
            latest=last._replace(centers=last.centers / self._features.feature_scale[None]),
            next_cluster_id=state["next_cluster_id"],
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the slice on the device, which the next step loads again."""
        state = super().__getstate__()
        if self.__sklearn_is_fitted__():
            table = self._stream.table._replace(slot_of={})
            state["_stream"] = self._stream._replace(table=table, device=None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """With copies of all that a step changes in place."""
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._stream = self._stream._replace(table=deepcopy(self._stream.table))
            self.history_ = list(self.history_)

    @property
    def _fitted(self) -> Stream:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._stream

    @property
    def _centres(self) -> np.ndarray:
        return self._fitted.latest.centers

    @property
    def _frame(self) -> Frame:
        return self._fitted.frame
