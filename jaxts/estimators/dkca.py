"""Dynamic k-means: cluster a sequence of slices, and follow the clusters from one to the next."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxts.backend.devices import Devices, failing_together, on_devices
from jaxts.backend.progress import progress
from jaxts.estimators.centroids import check_enough_points
from jaxts.estimators.tracked import TrackedClusters
from jaxts.series.points import ids_of
from jaxts.series.slices import as_ids, as_slices, host_points, split_ids
from jaxts.series.tables.options import Columns
from jaxts.settings import RandomState, check_count
from jaxts.tracking.steps import Settings, Stream, apply_edits, first_slice, next_slice


class DKCA(TrackedClusters):
    """k-means over time (Ji and Xiao 2020): each slice starts from the last one's centres.

    Distance bounds and cluster sums are carried along too, so a step costs little when little
    has changed. A call that fails or is interrupted leaves the model as it was.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" finds as many clusters as lie apart from each other, in every slice.
    init : "k-means++", "random" or array (n_clusters, features)
        How the first slice starts.
    n_init : int
        Restarts on the first slice.
    max_iter : int
        Iterations after which a slice stops, with a warning.
    repair : bool
        Whether to move centres, and under "auto" to add and drop them, when the data has changed
        so that the inherited ones fit badly.
    max_clusters : int
        The most that "auto" may find.
    history : int or None
        How many of the latest steps `history_` keeps. None keeps all.
    random_state : int, RandomState or None
    devices : None, "all", int, list of JAX devices or Mesh
        Split the points over these devices. On several hosts, each passes only its own points.

    Attributes
    ----------
    labels_, ids_ : arrays (points,), for the latest slice. Labels index `cluster_centers_`.
    cluster_centers_ : array (clusters, features)
    cluster_ids_ : array (clusters,), the id that each cluster keeps for as long as it lasts
    n_clusters_, inertia_, n_iter_, converged_ : of the latest slice
    history_ : list of `Step`, each slice's result

    Examples
    --------
    >>> model = DKCA(2, init=[[0], [9]]).fit([[0], [1], [8], [9]])
    >>> model.update(move={1: [7]}, add=[[2]]).labels_.tolist()
    [0, 1, 1, 1, 0]
    >>> model.changes()
       step  time  id  source  target
    0     1     1   1       0       1
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 1000,
        repair: bool = True,
        max_clusters: int = 64,
        history: int | None = None,
        random_state: RandomState = 0,
        devices: Devices = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.repair = repair
        self.max_clusters = max_clusters
        self.history = history
        self.random_state = random_state
        self.devices = devices

    @classmethod
    def as_published(cls, n_clusters: int, *, init: Any = "random", **settings: Any) -> Self:
        """The paper's algorithm: the best of 10 random starts, then only Lloyd's iteration."""
        return cls(check_count("n_clusters", n_clusters), init=init, repair=False, **settings)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        time_axis: int | None = None,
        time: Columns = None,
        id: Columns = None,
        value: Columns = None,
    ) -> Self:
        """Cluster a sequence of slices, starting afresh.

        `X` is a list or iterator of slices, a dict from times to slices, an array with a
        `time_axis`, a long DataFrame with the columns `time`, perhaps `id`, and `value` (by
        default all the other numbers), or a single slice.
        """
        fresh = self._blank()
        slices = as_slices(X, time_axis, time, id, value)
        with progress("DKCA", len(slices) if isinstance(slices, list) else None, "slices") as bar:
            for number, (points, ids, moment) in enumerate(slices):
                try:
                    fresh.partial_fit(points, ids=ids, time=moment)
                except ValueError as error:
                    if number == 0 and moment is None:
                        raise
                    raise ValueError(
                        f"In slice {number if moment is None else moment}: {error}"
                    ) from None
                bar.update()
        if not fresh.__sklearn_is_fitted__():
            raise ValueError("X holds no slices. Give at least one.")
        return self._become(fresh)

    def partial_fit(self, X: Any, y: Any = None, *, ids: Any = None, time: Any = None) -> Self:
        """Take the next slice as a whole. `ids`, or a DataFrame's index, say which point is which.

        Without ids, a row is the old point that it equals, or else the one in its place if the
        slices have the same size and order.
        """
        with on_devices(self.devices):
            with failing_together():
                points, ids = host_points(X), ids_of(X) if ids is None else ids
                ids = None if ids is None else as_ids(ids, "ids", len(points))
                if started := self.__sklearn_is_fitted__():
                    self._check_features(X, points)
            settings = self._settings(len(points), "X")
            if started:
                return self._adopt(*next_slice(self._stream, points, ids, time, settings))
            k = None if settings.automatic else settings.n_clusters
            if not isinstance(init := self._checked_init(k, points.shape[1]), str):
                _check_allows(settings, len(init), "init")
            n_init = check_count("n_init", self.n_init)
            start = {"init": init, "n_init": n_init, "seed": self._seed()}
            fresh = self._blank()
            fresh._remember_features(X, points)
            fresh.history_ = []
            return self._become(fresh._adopt(*first_slice(points, ids, time, settings, start)))

    def update(
        self, add: Any = None, remove: Any = None, move: Any = None, *, time: Any = None
    ) -> Self:
        """Take the next slice as its differences from the last.

        `remove` lists ids. `add` and `move` are `(ids, points)`, a dict from ids to points, or a
        DataFrame indexed by id; `add` may be bare points if the ids are whole numbers. The
        remaining points keep their order in `labels_`, and added ones come last.
        """
        n_points = len(self._fitted.table.slots_by_id())
        with on_devices(self.devices):
            with failing_together():
                added_ids, added = self._change(add, "add")
                moved_ids, moved = self._change(move, "move")
                if moved_ids is None:
                    raise ValueError("move needs the ids of its points. Pass move=(ids, points).")
                removed_ids = as_ids([] if remove is None else remove, "remove")
            settings = self._settings(n_points + len(added) - len(removed_ids), "The updated slice")
            edits = (added_ids, added), removed_ids, (moved_ids, moved)
            return self._adopt(*apply_edits(self._stream, *edits, time, settings))

    def _change(self, change: Any, name: str) -> tuple[np.ndarray | None, np.ndarray]:
        ids, X = ([], []) if change is None else split_ids(change)
        if ids is None and name == "move" and isinstance(X, pd.DataFrame):
            ids = X.index
        if hasattr(X, "__len__") and len(X) == 0:
            ids, points = [] if ids is None else ids, np.zeros((0, self.n_features_in_))
        else:
            points = host_points(X, name)
            self._check_features(X, points, name)
        return None if ids is None else as_ids(ids, name, len(points)), points

    def _settings(self, n_points: int, name: str) -> Settings:
        automatic = isinstance(self.n_clusters, str)
        if automatic and self.n_clusters != "auto":
            raise ValueError(
                f"n_clusters must be a whole number or 'auto'; got {self.n_clusters!r}."
            )
        if not isinstance(self.repair, bool | np.bool_):
            raise ValueError(f"repair must be True or False; got {self.repair!r}.")
        if self.history is not None:
            check_count("history", self.history)
        most = check_count("max_clusters", self.max_clusters)
        k = most if automatic else check_count("n_clusters", self.n_clusters)
        settings = Settings(automatic, k, check_count("max_iter", self.max_iter), bool(self.repair))
        if self.__sklearn_is_fitted__():
            _check_allows(settings, self.n_clusters_, "The fitted model")
        check_enough_points(n_points, 1 if automatic else k, name)
        return settings

    def _blank(self) -> Self:
        return type(self)(**self.get_params())

    def _become(self, other: Self) -> Self:
        """Take `other`'s fitted state in one assignment, which Ctrl-C cannot cut in two."""
        own = {name: value for name, value in vars(self).items() if name != "feature_names_in_"}
        self.__dict__ = own | vars(other)
        return self

    def _adopt(self, stream: Stream, write: Callable[[], None]) -> Self:
        step, steps = stream.latest, self.history_
        self._report(step.sizes, step.converged)

        def commit() -> None:
            write()
            if not steps or steps[-1] is not step:
                steps.append(step)
            del steps[: -(self.history or len(steps))]
            self._stream = stream

        try:
            commit()
        except KeyboardInterrupt:
            commit()  # Half a commit would leave a model that is neither old nor new.
            raise
        return self


def _check_allows(settings: Settings, count: int, name: str) -> None:
    """Refuse to go on from a number of clusters that the settings rule out."""
    if count > settings.n_clusters or (count < settings.n_clusters and not settings.automatic):
        setting = "max_clusters" if settings.automatic else "n_clusters"
        raise ValueError(
            f"{name} has {count} clusters, but {setting} is {settings.n_clusters}. "
            f"Change {setting}, or call fit to start afresh."
        )
