"""Values as JSON and named arrays, and back.

JSON's own values stand for themselves. Every other value is an object whose first key says what
it is.
"""

import datetime
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import jax
import numpy as np
import pandas as pd

# Kinds of id that are kept as text, and how each is read again. A subclass comes before its base.
_SPELLED: dict[str, tuple[type, Callable[[str], Any]]] = {
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "clock": (datetime.time, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, pd.Timedelta),
    "uuid": (uuid.UUID, uuid.UUID),
    "decimal": (Decimal, Decimal),
}


def encode(name: str, value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` for `json.dumps`. Its arrays go into `arrays`, the first of them under `name`."""

    def each(items: Any) -> list:
        return [encode(name, item, arrays) for item in items]

    # Of a DataFrame, such as starting centres, only the values count.
    if isinstance(value, np.ndarray | jax.Array | pd.DataFrame):
        array = np.asarray(value)
        if array.dtype.kind in "OT":
            return {"objects": each(array.ravel()), "shape": array.shape}
        arrays[key := f"{name}.{len(arrays)}" if name in arrays else name] = array
        return {"array": key}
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
    for kind, (base, _) in _SPELLED.items():
        if isinstance(value, base):
            return {"spelled": kind, "text": str(value)}
    raise TypeError(
        f"The model holds a {type(value).__name__}, which a model file cannot. Use numbers, text, "
        "dates or arrays as ids and parameters."
    )


def decode(node: Any, array: Callable[[str], np.ndarray]) -> Any:
    """The value that `encode` made `node` from. `array` fetches an array by its name."""

    def each(nodes: Any) -> list:
        return [decode(item, array) for item in nodes]

    match node:
        case {"array": name} | {"device": name} if len(node) == 1:
            return array(name)
        case {"objects": items, "shape": shape}:
            return np.fromiter(each(items), object, len(items)).reshape(shape)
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
            return dict(zip(node, each(node.values()), strict=True))
        case list():
            return each(node)
    return node


def _random_state(
    name: str, key: np.ndarray, position: int, has_normal: int, normal: float
) -> np.random.RandomState:
    if not 0 <= position <= len(key) == 624:  # NumPy would read past the key's end.
        raise ValueError("its random state is not valid")
    generator = np.random.RandomState()
    generator.set_state((name, key, position, has_normal, normal))
    return generator
