"""An estimator's state as JSON and a list of arrays, and back.

JSON's own values stand for themselves. Every other value is an object whose first key says what
it is.
"""

import datetime
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxts.io.types import ESTIMATORS, RECORDS, stored_name, stored_type

# Kinds of id that are kept as text, and how each is read again. A subclass comes before its base.
_SPELLED: dict[str, tuple[type, Callable[[str], Any]]] = {
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "clock": (datetime.time, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, pd.Timedelta),
    "uuid": (uuid.UUID, uuid.UUID),
    "decimal": (Decimal, Decimal),
}


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """`value` for `json.dumps`. Its arrays are appended to `arrays`, and named by position."""

    def each(items: Any) -> list:
        return [encode(item, arrays) for item in items]

    def fields(items: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(items, each(items.values()), strict=True))

    def stored(array: Any) -> int:
        arrays.append(np.asarray(array))
        return len(arrays) - 1

    name = stored_name(type(value))
    if name in ESTIMATORS:
        state = dict(value.__getstate__())
        if "devices" in state:  # They belong to the machine, not to the model.
            state["devices"] = None
        return {"estimator": name, "state": fields(state)}
    if name in RECORDS:
        return {"record": name, "fields": fields(value._asdict())}
    if isinstance(value, jax.Array):
        return {"device": stored(jax.device_get(value))}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return {"objects": each(value.ravel()), "shape": value.shape}
    if isinstance(value, np.ndarray):
        return {"array": stored(value)}
    if isinstance(value, np.generic) and not isinstance(value, str):
        return {"scalar": value.tobytes().hex(), "dtype": value.dtype.str}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if type(value) is tuple:
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": each(value), "values": each(value.values())}
    if isinstance(value, np.random.RandomState):
        return {"random": each(value.get_state())}
    if isinstance(value, pd.DataFrame):  # Such as starting centres, where only the numbers count.
        return encode(value.to_numpy(), arrays)
    for kind, (base, _) in _SPELLED.items():
        if isinstance(value, base):
            return {"spelled": kind, "text": str(value)}
    raise TypeError(
        f"The model holds a {type(value).__name__}, which a model file cannot. Use numbers, text, "
        "dates or arrays as ids and parameters."
    )


def decode(node: Any, array: Callable[[int], np.ndarray]) -> Any:
    """The value that `encode` made `node` from. `array` fetches an array by its position."""

    def each(nodes: list) -> list:
        return [decode(item, array) for item in nodes]

    def fields(nodes: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(nodes, each(list(nodes.values())), strict=True))

    match node:
        case {"estimator": name, "state": state} if name in ESTIMATORS:
            return _rebuilt(stored_type(name), fields(state))
        case {"record": name, "fields": items} if name in RECORDS:
            return stored_type(name)(**fields(items))
        case {"device": number}:
            values = array(number)
            return jnp.asarray(values.astype(jax.dtypes.canonicalize_dtype(values.dtype)))
        case {"objects": items, "shape": shape}:
            return np.fromiter(each(items), object, len(items)).reshape(shape)
        case {"array": number}:
            return array(number)
        case {"scalar": digits, "dtype": dtype}:
            return np.frombuffer(bytes.fromhex(digits), dtype)[0]
        case {"tuple": items}:
            return tuple(each(items))
        case {"dict": keys, "values": values}:
            return dict(zip(each(keys), each(values), strict=True))
        case {"random": state}:
            return _random_state(*each(state))
        case {"spelled": kind, "text": text}:
            return _SPELLED[kind][1](text)
        case dict():
            raise ValueError(f"it holds something unknown to this jaxts: {str(node)[:60]}")
        case list():
            return each(node)
    return node


def _rebuilt(kind: Any, state: dict[str, Any]) -> Any:
    if hidden := [name for name in state if callable(getattr(kind, name, None))]:
        raise ValueError(f"its state would hide the method {hidden[0]}")
    # Parameters that are newer than the file keep their defaults.
    parameters = {name: state[name] for name in kind._get_param_names() if name in state}
    if not parameters:
        raise ValueError("it has no parameters")
    model = kind(**parameters)
    model.__setstate__(state)
    return model


def _random_state(
    name: str, key: np.ndarray, position: int, has_normal: int, normal: float
) -> np.random.RandomState:
    if not 0 <= position <= len(key) == 624:  # NumPy would read past the key's end.
        raise ValueError("its random state is not valid")
    generator = np.random.RandomState()
    generator.set_state((name, key, position, has_normal, normal))
    return generator
