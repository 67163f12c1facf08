"""From a metric's name and settings to the object that computes it."""

from collections.abc import Collection
from dataclasses import fields
from numbers import Real
from typing import Any

from jaxts.distances.dtw import DTW
from jaxts.distances.euclidean import Euclidean
from jaxts.distances.metric import Metric
from jaxts.distances.msm import MSM
from jaxts.distances.sbd import SBD
from jaxts.distances.soft_dtw import SoftDTW
from jaxts.settings import check_choice, check_number

METRICS: dict[str, type[Metric]] = {kind.name: kind for kind in (Euclidean, DTW, SoftDTW, MSM, SBD)}
WITHOUT_BARYCENTRE = ("precomputed", "profile", "outline")
# tslearn's and aeon's spellings.
ALIASES = {"softdtw": "soft-dtw", "soft_dtw": "soft-dtw"}


def as_metric(name: str, window: Any = None, gamma: Any = None, c: Any = None) -> Metric:
    """The metric, after checking its settings. None leaves a setting at its default."""
    name = ALIASES.get(name, name) if isinstance(name, str) else name
    if isinstance(name, str) and name in WITHOUT_BARYCENTRE:
        raise ValueError(
            f"metric={name!r} is for KMedoids or Hierarchical. Here, use one of "
            f"{', '.join(map(repr, METRICS))}."
        )
    check_choice("metric", name, METRICS)
    settings = {
        "window": None if window is None else _check_window(window),
        "gamma": None if gamma is None else check_number("gamma", gamma, 1e-30, 1e30),
        "c": None if c is None else check_number("c", c, most=1e30),
    }
    refuse_settings(name, settings, _settings_of(METRICS[name]))
    return METRICS[name](**{key: value for key, value in settings.items() if value is not None})


def refuse_settings(name: str, settings: dict[str, Any], allowed: Collection[str] = ()) -> None:
    """Refuse a setting that means nothing to the metric of this `name`."""
    for setting, value in settings.items():
        if value is not None and setting not in allowed:
            takers = [repr(key) for key, kind in METRICS.items() if setting in _settings_of(kind)]
            raise ValueError(
                f"{setting} has no meaning with {name!r}. Leave it out, or use "
                f"{' or '.join(takers)}."
            )


def _settings_of(kind: type[Metric]) -> set[str]:
    return {field.name for field in fields(kind)}


def _check_window(window: Any) -> int | float:
    remedy = "Give a whole number of steps, a share of the length below 1, or None for no window."
    if isinstance(window, bool) or not isinstance(window, Real):
        raise ValueError(f"window is {window!r}. {remedy}")
    if window < 0:
        raise ValueError(f"window={window} admits no path. {remedy}")
    if isinstance(window, float) and window == 1:
        raise ValueError("window=1.0 could mean one step or the whole length. Write 1, or None.")
    if not float(window).is_integer() and not window < 1:
        raise ValueError(f"window is {window!r}. {remedy}")
    return int(float(window)) if float(window).is_integer() else float(window)
