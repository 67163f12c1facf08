"""Dynamic k-means: cluster a sequence of slices, and follow the clusters from one to the next."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxts.backend.devices import Devices, failing_together, on_devices
from jaxts.backend.progress import progress
from jaxts.estimators.centroids import check_enough_points
from jaxts.estimators.tracked import TrackedClusters
from jaxts.series.canonical import Series
from jaxts.series.points import as_table, ids_of
from jaxts.series.slices import (
    Slice,
    as_ids,
    as_slices,
    by_period,
    full_periods,
    host_points,
    is_windows,
    later_periods,
    split_ids,
)
from jaxts.series.tables.options import Columns
from jaxts.settings import RandomState, check_choice, check_count
from jaxts.tracking.features import SCALINGS, fit_features, window_values
from jaxts.tracking.steps import (
    Pending,
    Settings,
    Stream,
    apply_edits,
    first_slice,
    next_slice,
    open_stream,
    take_step,
)


class DKCA(TrackedClusters):
    """k-means over time (Ji and Xiao 2020): each slice starts from the last one's centres.

    Distance bounds and cluster sums are carried along too, so a step costs little when little
    has changed. A call that fails or is interrupted leaves the model as it was.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" finds as many clusters as lie apart from each other, in every slice. Among
        windows it also tells apart shapes that differ clearly but blend into each other.
    scaling : "auto", "series", "dataset" or None
        "series" standardises each point or window, so only its shape counts. "dataset" divides each
        feature or channel by its deviation in the first slice. "auto" scales windows as `SDCTS`
        does, and other points by "dataset" if their features' deviations differ over tenfold.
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
    cluster_centers_ : array (clusters, features), or a curve for each cluster of windows
        In the units of the input, unless `scaling_` is "series".
    scaling_ : "series", "dataset" or None, as it was used. Inertia is in scaled units.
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
        scaling: str | None = "auto",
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
        self.scaling = scaling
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
        settings = {"scaling": None} | settings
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
        default all the other numbers), or a single slice. Of the windows that `jaxts.cut` gives,
        those of one period are a slice, and each series is a point.
        """
        fresh = self._blank()
        fresh._take_all(as_slices(X, time_axis, time, id, value))
        if not fresh.__sklearn_is_fitted__():
            raise ValueError("X holds no slices. Give at least one.")
        return self._become(fresh)

    def partial_fit(self, X: Any, y: Any = None, *, ids: Any = None, time: Any = None) -> Self:
        """Take the next slice as a whole. `ids`, or a DataFrame's index, say which point is which.

        Without ids, a row is the old point that it equals, or else the one in its place if the
        slices have the same size and order. Of the windows that `jaxts.cut` gives, each period
        after the last one seen is a slice.
        """
        if not is_windows(X):
            return self._take(Slice(X, ids, time))
        if ids is not None or time is not None:
            raise ValueError("Windows carry their own ids and times. Leave out ids= and time=.")
        periods = by_period(X)
        if self.__sklearn_is_fitted__():
            periods = later_periods(periods, self.history_[-1].time)
        return self._become(copy(self)._take_all(periods))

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
            last_time = self._last_time(Slice(None, time=time))
            settings, n_points = self._settings(time), n_points + len(added) - len(removed_ids)
            check_enough_points(n_points, settings.fewest_points, "The updated slice")
            edits: dict[str, Any] = {
                "add": (added_ids, added),
                "remove": removed_ids,
                "move": (moved_ids, moved),
            }
            step = partial(apply_edits, **edits, time=time, settings=settings)
            return self._adopt(self._stream, step, last_time)

    def _take_all(self, slices: Iterable[Slice]) -> Self:
        if isinstance(slices, list) and slices and slices[0].last_time is not None:
            slices = full_periods(slices, self._settings().fewest_points)
        with progress("DKCA", len(slices) if isinstance(slices, list) else None, "slices") as bar:
            for number, each in enumerate(slices):
                try:
                    self._take(each)
                except ValueError as error:
                    if number == 0 and each.time is None:
                        raise
                    name = number if each.time is None else each.time
                    raise ValueError(f"In slice {name}: {error}") from None
                bar.update()
        return self

    def _take(self, given: Slice) -> Self:
        X, ids, time, last_time = given._replace(points=as_table(given.points))
        with on_devices(self.devices):
            with failing_together():
                if started := self.__sklearn_is_fitted__():
                    points = self._new_points(X)
                    last_time = self._last_time(given)
                else:
                    values = host_points(X) if last_time is None else window_values(X)
                    points = values.reshape(len(values), -1)
                ids = ids_of(X) if ids is None else ids
                ids = None if ids is None else as_ids(ids, "ids", len(points))
            settings = self._settings(time)
            check_enough_points(len(points), settings.fewest_points)
            if started:
                step = partial(next_slice, points=points, ids=ids, time=time, settings=settings)
                return self._adopt(self._stream, step, last_time)
            fresh = self._blank()
            fresh._remember_features(X, points)
            shape = None if last_time is None else values.shape[1:]
            fresh._features = features = fit_features(points, self.scaling, shape)
            fresh.history_, k = [], None if settings.automatic else settings.n_clusters
            if not isinstance(init := self._checked_init(k, points.shape[1]), str):
                _check_allows(settings, len(init := features.scaled(init)), "init")
            start = {
                "init": init,
                "n_init": check_count("n_init", self.n_init),
                "seed": self._seed(),
            }
            step = partial(first_slice, ids=ids, time=time, settings=fresh._settings(), start=start)
            return self._become(
                fresh._adopt(open_stream(features.scaled(points), ids), step, last_time)
            )

    def _last_time(self, given: Slice) -> Any:
        """Where a slice's windows end. Without `cut`'s word, they are as long as the last ones."""
        if self._features.window_shape is None or given.last_time is not None:
            return given.last_time
        if given.time is None:
            raise ValueError("The model follows windows. Pass jaxts.cut(...), or time=START.")
        return given.time + (self.history_[-1].last_time - self.history_[-1].time)

    def _new_points(self, X: Any, name: str = "X") -> np.ndarray:
        """The scaled points of `X`, on the host."""
        shape, X = self._fitted and self._features.window_shape, as_table(X)
        if shape is None:
            return self._features.scaled(self._matched(X, host_points(X, name), name))
        values = window_values(X, shape, name)
        return self._features.scaled(self._matched(X, values.reshape(len(values), -1), name))

    def _coordinates(self, series: Series) -> np.ndarray:
        windows = self._features.window_shape is not None
        return self._new_points(series if windows else super()._coordinates(series))

    def _change(self, change: Any, name: str) -> tuple[np.ndarray | None, np.ndarray]:
        ids, X = ([], []) if change is None else split_ids(change)
        if ids is None and name == "move" and isinstance(X, pd.DataFrame):
            ids = X.index
        if hasattr(X, "__len__") and len(X) == 0:
            ids, points = [] if ids is None else ids, np.zeros((0, self.n_features_in_))
        else:
            points = self._new_points(X, name)
        return None if ids is None else as_ids(ids, name, len(points)), points

    def _settings(self, time: Any = None) -> Settings:
        automatic = isinstance(self.n_clusters, str)
        if automatic and self.n_clusters != "auto":
            raise ValueError(
                f"n_clusters must be a whole number or 'auto'; got {self.n_clusters!r}."
            )
        if not isinstance(self.repair, bool | np.bool_):
            raise ValueError(f"repair must be True or False; got {self.repair!r}.")
        check_choice("scaling", self.scaling, SCALINGS)
        if self.history is not None:
            check_count("history", self.history)
        most = check_count("max_clusters", self.max_clusters)
        k = most if automatic else check_count("n_clusters", self.n_clusters)
        settings = Settings(automatic, k, check_count("max_iter", self.max_iter), bool(self.repair))
        if self.__sklearn_is_fitted__():
            _check_allows(settings, self.n_clusters_, "The fitted model")
        if (features := vars(self).get("_features")) is None or features.window_shape is None:
            return settings
        shift = 0
        if time is not None and (last := self.history_[-1]).time < time <= last.last_time:
            share = (time - last.time) / (last.last_time - last.time)
            shift = round(share * (features.window_shape[0] - 1)) * features.n_channels
        return settings._replace(
            distinct_gap=features.distinct_gap, same_gap=features.same_gap, shift=shift
        )

    def _blank(self) -> Self:
        return type(self)(**self.get_params())

    def _become(self, other: Self) -> Self:
        """Take `other`'s fitted state in one assignment, which Ctrl-C cannot cut in two."""
        own = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = own | vars(other)
        return self

    def _adopt(self, old: Stream, take: Callable[[Stream], Pending], last_time: Any) -> Self:
        stream, write = take_step(old, take, isinstance(self.n_clusters, str))
        centres = stream.latest.centers * self._features.feature_scale[None]
        step, steps = stream.latest._replace(centers=centres, last_time=last_time), self.history_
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
