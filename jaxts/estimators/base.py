"""What the estimators of series share: how they take input, what they keep of it, and ids."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jaxts.estimators.state import Estimator
from jaxts.series.dataset import Dataset, by_id, listing
from jaxts.series.inputs import Origin, Series, as_dataset, as_series
from jaxts.series.tables.names import family
from jaxts.series.windows import cut


class SeriesEstimator(Estimator):
    """An estimator whose rows are series, of any length and with gaps and channels."""

    channel_axis: int | None

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        for name in {"transform", "fit_transform"} & set(vars(cls)):
            setattr(cls, name, _indexed_by_ids(vars(cls)[name]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def _training_series(self, X: Any) -> Series:
        return as_series(X, channel_axis=self.channel_axis)

    def _new_series(self, X: Any) -> Series:
        """`X`, read and cut as the training series were, and matched to them by name."""
        if not hasattr(self, "n_channels_"):
            check_is_fitted(self)
        kept = getattr(self, "reading_", {})  # Format 1 has none.
        if isinstance(X := as_dataset(X, kept), Dataset):
            X = self._matched(self._cut_alike(X, kept))
        return as_series(
            X,
            channel_axis=self.channel_axis,
            n_channels=self.n_channels_,
            markers=kept.get("missing", ()),
        )

    def _cut_alike(self, data: Dataset, kept: dict[str, Any]) -> Dataset:
        """For a model of windows: the windows of a recording that is much longer than one."""
        if "window" not in kept:
            return data
        if data.starts is not None:
            for name in ("window", "zone"):
                if (fitted := kept.get(name)) != (own := data.options.get(name)):
                    message = f"The model was fitted with {name}={fitted!r}, but X has {own!r}."
                    warnings.warn(message, stacklevel=2)
        elif max(map(len, data.values)) > 1.5 * self.n_features_in_:
            return cut(data, kept["window"], step=kept["step"], min_coverage=kept["min_coverage"])
        return data

    def _matched(self, data: Dataset) -> Dataset:
        channels = tuple(getattr(self, "channel_names_", ()))
        columns = tuple(getattr(self, "feature_names_in_", ()))
        data = data.arranged_like(channels, columns)
        is_nameless = ("value",) in (channels, data.channels)
        if channels and data.channels and channels != data.channels and not is_nameless:
            raise _mismatch("channels", data.channels, channels)
        # Dated or numbered steps need no match: series may be longer, or of another period.
        is_named = None in map(family, columns) and not all(map(str.isdecimal, data.columns))
        if columns != data.columns and is_named:
            raise _mismatch("columns", data.columns, columns)
        return data

    def _coordinates(self, series: Series) -> np.ndarray:
        """A point for each series, such that those that are alike to the model lie close."""
        return np.asarray(self.transform(series))

    def _remember_input(self, series: Series) -> None:
        self.n_features_in_ = int(series.lengths.max())
        self.n_channels_ = series.n_channels
        self.ids_ = series.ids
        origin = series.source or Origin({})
        self.reading_ = origin.options
        self.channel_names_ = tuple(origin.channels)
        self.__dict__.pop("feature_names_in_", None)
        if origin.columns:
            self.feature_names_in_ = np.array(origin.columns, object)


def _mismatch(what: str, given: tuple[str, ...], fitted: tuple[str, ...]) -> ValueError:
    unknown = [name for name in given if name not in set(fitted)]
    fault = f"has {listing(unknown)} among" if unknown else "lacks some of"
    return ValueError(
        f"The input {fault} its {what}, but the model was fitted on {listing(fitted)}. Give it "
        "those, under the same names and in any order."
    )


def _indexed_by_ids(method: Callable) -> Callable:
    """For `set_output(transform="pandas")`, which would take a long table's own index."""

    @wraps(method)
    def indexed(self: SeriesEstimator, X: Any, *arguments: Any, **options: Any) -> Any:
        config = getattr(self, "_sklearn_output_config", {})
        if config.get("transform", get_config()["transform_output"]) != "pandas":
            return method(self, X, *arguments, **options)
        fits = method.__name__ == "fit_transform"
        series = self._training_series(X) if fits else self._new_series(X)
        result = by_id(method(self, series, *arguments, **options), series.ids)
        is_own = isinstance(X, pd.DataFrame) and result.index.equals(X.index)
        return result.to_numpy() if is_own else result

    return indexed


class SeriesClusterer(ClusterMixin, SeriesEstimator):
    """A clusterer of series."""

    def labels_by_id(self, X: Any = None) -> pd.Series:
        """`labels_`, or the labels predicted for `X`, indexed by the series' ids."""
        if X is None:
            check_is_fitted(self)
            return by_id(self.labels_, self.ids_)
        series = self._new_series(X)
        return by_id(self.predict(series), series.ids)
