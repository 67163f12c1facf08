"""Turn what an older model file holds into what today's would, from dict to dict."""

from typing import Any

import numpy as np

from jaxts.estimators.state import RENAMED
from jaxts.tracking.history import as_columns


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held an estimator's attributes, with records as {"record": type, "fields": ...}."""
    name, attributes = content["model"]["estimator"], content["model"]["state"]
    output = attributes.pop("_sklearn_output_config", {})
    parameters = {key: value for key, value in attributes.items() if "_" not in key[0] + key[-1]}
    state = {key: value for key, value in attributes.items() if key.endswith("_")}
    if "_stream" in attributes:
        state |= _dkca(attributes["_stream"]["fields"], state.pop("history_"))
    for key in ("_model", "_encoder", "_projection", "_frame"):
        state |= _flat(key, attributes.get(key))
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


def _dkca(stream: dict[str, Any], steps: list[dict[str, Any]]) -> dict[str, Any]:
    """Without the device's state and the rows of removed points, and with history as columns."""
    rows, next_point_id = stream["roster"]["fields"], stream["next_point_id"]
    live = np.flatnonzero(rows["labels"] >= 0)
    if next_point_id is None and rows["ids"].dtype.kind in "iu":
        next_point_id = int(rows["ids"].max()) + 1
    return {
        **stream["frame"]["fields"],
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
