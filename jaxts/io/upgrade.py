"""Turn what an older model file holds into what today's would, from dict to dict."""

from typing import Any

import numpy as np

from jaxts.represent import histograms, patterns
from jaxts.tracking.history import as_columns

# Fields of format 1's records that have other names now.
RENAMED = {
    ("Scaler", "mean"): "channel_mean",
    ("Scaler", "deviation"): "channel_deviation",
    ("ProfileModel", "points"): "prototypes",
    ("ProfileModel", "labels"): "prototype_labels",
    ("ProfileProjection", "axes"): "view_axes",
    ("Ensemble", "centres"): "member_centres",
    ("Ensemble", "weights"): "member_weights",
}


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held an estimator's attributes, with records as {"record": type, "fields": ...}."""
    name, attributes = content["model"]["estimator"], content["model"]["state"]
    output = attributes.pop("_sklearn_output_config", {})
    parameters = {key: value for key, value in attributes.items() if "_" not in key[0] + key[-1]}
    state = {key: value for key, value in attributes.items() if key.endswith("_")}
    if name == "DKCA":
        parameters["scaling"] = None
    if "_stream" in attributes:
        state |= _dkca(attributes["_stream"]["fields"], state.pop("history_"))
    for key in ("_model", "_encoder", "_projection", "_frame"):
        state |= _flat(key, attributes.get(key))
    if "length" in state:
        state |= _encoder(state)
    if name in ("SDCTS", "NPEC") and state:
        state = _clusterer(state)
    return {"estimator": name, "parameters": parameters, "output": output, "state": state}


def _flat(name: str, value: Any) -> dict[str, Any]:
    """The leaves of nested records, under their field names."""
    if not isinstance(value, dict):
        return {} if value is None else {name: value}
    return {
        key: leaf
        for field, part in value["fields"].items()
        for key, leaf in _flat(RENAMED.get((value["record"], field), field), part).items()
    }


def _encoder(state: dict[str, Any]) -> dict[str, Any]:
    """Series were stretched and not padded, far values were left alone, and words were absent."""
    length, scaling = state["length"], "dataset" if "channel_mean" in state else "series"
    added = {"align": "stretch", "width": length, "scaling": scaling, "farthest": np.inf}
    added |= {key: state[key].ravel() for key in state if key.startswith("channel_")}
    if "knots" in state:
        steps = histograms.histogram_steps(length, length)
        added |= {
            "segment_steps": steps,
            "windows": histograms.window_weights(steps).astype(state["knots"].dtype),
            "pattern_steps": patterns.pattern_steps(length, length),
            "pattern_taps": patterns.tap_offsets(length),
        }
    return added


def _clusterer(state: dict[str, Any]) -> dict[str, Any]:
    """With the constants that its scores had, and with what it used."""
    similarity = "profile" if "knots" in state else "outline"
    if "length" not in state:
        similarity = "aligned" if "members" in state else "values"
    explanation = f"The series were compared as jaxts 0.1 did for similarity {similarity!r}."
    state |= {"similarity_": similarity, "align_": "stretch", "explanation_": explanation}
    if "spreads" in state:
        del state["medoids"]
        state["half_typical"], state["blending"] = np.array([3, 0], state["centres"].dtype)
        state["spreads"] = state["spreads"].astype(state["centres"].dtype)
    if "view_axes" in state:
        state["view_floor"] = np.zeros((), state["view_axes"].dtype)
    if "prototypes" in state:
        state["bandwidths"] = state["spreads"]
    if "winners" in state:
        winners, aligned = state.pop("winners"), state.pop("aligned")
        state["votes_for"] = np.where(np.isin(aligned, winners), winners.searchsorted(aligned), -1)
    return state


def _dkca(stream: dict[str, Any], steps: list[dict[str, Any]]) -> dict[str, Any]:
    """Without the device's state and the rows of removed points, and with history as columns."""
    rows, next_point_id = stream["roster"]["fields"], stream["next_point_id"]
    live = np.flatnonzero(rows["labels"] >= 0)
    if next_point_id is None and rows["ids"].dtype.kind in "iu":
        next_point_id = int(rows["ids"].max()) + 1
    return {
        **stream["frame"]["fields"],
        "float64": False,
        **dict.fromkeys(["scaling", "window_shape", "distinct_gap", "same_gap"]),
        "feature_scale": np.ones(rows["points"].shape[1]),
        **{name: rows[name][live] for name in ("points", "ids", "labels")},
        **{f"checked_{name}": value for name, value in stream["checked"]["fields"].items()},
        "next_cluster_id": stream["next_cluster_id"],
        "next_point_id": next_point_id,
        **as_columns([_dkca_step(step["fields"]) for step in steps]),
    }


def _dkca_step(step: dict[str, Any]) -> dict[str, Any]:
    return step | {
        "changes": list(step["changes"]["fields"].values()),
        "flows": list(step["flows"]["fields"].values()),
        "events": [list(event["fields"].values()) for event in step["events"]],
    }
