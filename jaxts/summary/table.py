"""`jaxts.summarize`: a fitted model's clusters in one table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from jaxts.inspection import cluster_numbers, is_precomputed, members
from jaxts.settings import check_count
from jaxts.summary.curves import Curves, curves_of
from jaxts.summary.scores import scores_of
from jaxts.summary.sentences import channel_names, sentences
from jaxts.summary.tendency import Tendency
from jaxts.summary.timeline import UNITS, Timeline
from jaxts.summary.traits import Traits, traits_of


def summarize(model: Any, X: Any = None, *, n_unusual: int = 3) -> pd.DataFrame:
    """A row for each cluster: its size, its typical and odd members, and what sets it apart.

    `X` is the data that the model was fitted on; for DKCA, the latest slice or all the windows.
    Models that have `membership_` do without it, but then have no `description`, `by_chance` or
    traits. Members are named by their ids, or else by their rows. A trait is missing where the
    members share none.

    Cohesion, from 0 to 1, is the mean of a score for each member: its `membership_`; for SDCTS
    as published, `1 - 1.5 * sim` to the medoid; for the others, `1 - a / b`, where `a` and
    `b` are the distances to its centre and to the next.
    """
    n_unusual = check_count("n_unusual", n_unusual, least=0)
    check_is_fitted(model)
    if not hasattr(model, "labels_"):
        raise TypeError(f"{type(model).__name__} has no clusters to sum up. Pass a clusterer.")
    curves = None if X is None or is_precomputed(model) else curves_of(model, X)
    table = _members(model, X, n_unusual)
    if curves is not None:
        table = table.join(_described(curves))
    return table.set_axis(pd.Index(cluster_numbers(model, table.index), name="cluster"))


def _described(curves: Curves) -> pd.DataFrame:
    traits, tendency = traits_of(curves)
    texts = sentences(traits, curves, tendency)
    rows = {
        label: {
            "description": texts[label],
            "by_chance": tendency is not Tendency.STRUCTURE,
            **_columns(own, curves, is_noise=tendency is Tendency.NOISE and len(traits) > 1),
        }
        for label, own in traits.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _members(model: Any, X: Any, n_unusual: int) -> pd.DataFrame:
    labels = model.labels_
    if hasattr(model, "membership_"):
        scores, remoteness = model.membership_, -model.membership_
    elif X is not None:
        scores, remoteness = scores_of(model, *members(model, X), are_fitted=True)
    else:
        raise ValueError(
            "This model keeps no score for each member. Pass the data that it was fitted on: "
            "summarize(model, X)."
        )
    ids = pd.Index(
        np.arange(len(labels)) if model.ids_ is None else model.ids_, tupleize_cols=False
    )
    rows = pd.DataFrame({"score": scores, "remoteness": remoteness}).groupby(labels)
    central = getattr(model, "medoid_indices_", rows["remoteness"].idxmin())
    return pd.DataFrame(
        {
            "size": rows.size(),
            "share": rows.size() / len(labels),
            "representative": ids[np.asarray(central)],
            "cohesion": rows["score"].mean().astype(float),
            "least_typical": [
                ids[group.nlargest(min(n_unusual, len(group) - 1)).index].tolist()
                for _, group in rows["remoteness"]
            ],
        }
    )


def _columns(traits: Traits, curves: Curves, is_noise: bool) -> dict[str, Any]:
    course, timeline = traits.courses[0], curves.timeline

    def time(step: int | None) -> Any:
        return None if step is None else timeline.value(step)

    first, last = traits.stretch if traits.stretch and course.is_shared else (None, None)
    findings = {
        "direction": course.direction,
        "peak": time(course.peak),
        "trough": time(course.trough),
        "period": course.period and _period(course.period, timeline),
        "differs_from": time(first),
        "differs_to": time(last),
    }
    return {
        **(dict.fromkeys(findings) if is_noise else findings),
        "zeros": traits.zeros.own,
        "level": traits.levels[0].own,
        "roughness": traits.roughness.own,
        "channels": channel_names(traits, curves),
    }


def _period(n_steps: float, timeline: Timeline) -> Any:
    """A duration where the steps are dates, or else a number in their unit."""
    count, unit = timeline.duration(n_steps)
    if timeline.unit != "date":
        return round(count * UNITS.get(unit, 1) / UNITS.get(timeline.unit, 1), 1)
    period = pd.Timedelta(seconds=float(f"{count:.3g}") * UNITS[unit])
    return period.round("D") if UNITS[unit] > UNITS["day"] else period
