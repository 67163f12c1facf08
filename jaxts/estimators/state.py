"""What every estimator needs to be cloned, pickled and saved.

A fitted state is the public attributes, such as `labels_`, and the private ones that the class
annotates with NamedTuples, such as `_model`. Those may nest. Their leaves are saved flat, under
their own field names, so regrouping them does not change a model file.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Self, Union, get_args, get_origin, get_type_hints

import jax
from jax.sharding import Mesh
from sklearn.base import BaseEstimator


class Estimator(BaseEstimator):
    """A scikit-learn estimator that `jaxts.save` takes, and whose `devices` may be JAX's own."""

    def _state(self) -> dict[str, Any]:
        """The fitted state by name: arrays, numbers and text."""
        state = {name: value for name, value in vars(self).items() if _is_public(name)}
        for attribute in _record_attributes(type(self)):
            for name, leaf in _leaves(attribute, vars(self).get(attribute)):
                if name in state:
                    raise TypeError(f"{type(self).__name__} has two fields named {name!r}.")
                state[name] = leaf
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        """Take over what `_state` gave."""
        attributes = {name: value for name, value in state.items() if _is_public(name)}
        unused = set(state) - set(attributes)
        for attribute, hint in _record_attributes(type(self)).items() if state else ():
            attributes[attribute], used = _rebuilt(attribute, hint, state)
            unused -= used
        if unused:
            raise ValueError(f"{type(self).__name__} has no use for {sorted(unused)}")
        self.__dict__.update(attributes)

    def __sklearn_clone__(self) -> Self:
        if _device_names(devices := getattr(self, "devices", None)) is None:
            return super().__sklearn_clone__()
        return (
            copy.copy(self).set_params(devices=None).__sklearn_clone__().set_params(devices=devices)
        )

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if names := _device_names(state.get("devices")):
            state.update(devices=None, _device_names=names)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """On a machine that lacks some of the devices, `devices` is None."""
        super().__setstate__(state)
        if names := self.__dict__.pop("_device_names", None):
            with suppress(KeyError, RuntimeError):
                present = {device.id: device for device in jax.devices(names[0][0])}
                self.devices: Any = [present[id] for _, id in names]


def _device_names(devices: Any) -> list[tuple[str, int]] | None:
    """The platform and id of each device, if `devices` holds objects that cannot be pickled."""
    devices = list(devices.devices.flat) if isinstance(devices, Mesh) else devices
    if isinstance(devices, list | tuple) and all(isinstance(one, jax.Device) for one in devices):
        return [(device.platform, device.id) for device in devices]
    return None


def _is_public(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _options(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _records(hint: Any) -> list[Any]:
    return [option for option in _options(hint) if hasattr(option, "_fields")]


def _record_attributes(kind: type) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(kind).items() if _records(hint)}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The values in a nest of NamedTuples, with their field names. None is left out."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        for field, part in value._asdict().items():
            yield from _leaves(field, part)
    elif value is not None:
        yield name, value


def _rebuilt(name: str, hint: Any, state: dict[str, Any]) -> tuple[Any, set[str]]:
    """A value of the type `hint`, and the names that it took. Of a union, that which takes most."""
    found: list[tuple[Any, set[str]]] = [(None, set())] if NoneType in _options(hint) else []
    missing: list[str] = []
    if not _records(hint) and name in state:
        return state[name], {name}
    for record in _records(hint):
        try:
            found.append(_rebuilt_record(record, state))
        except KeyError as error:
            missing += error.args
    if not found:
        raise KeyError(*missing or [name])
    return max(found, key=lambda each: len(each[1]))


def _rebuilt_record(record: Any, state: dict[str, Any]) -> tuple[Any, set[str]]:
    fields, used = {}, set()
    for field, hint in get_type_hints(record).items():
        try:
            fields[field], names = _rebuilt(field, hint, state)
            used |= names
        except KeyError:
            if field not in record._field_defaults:
                raise
    return record(**fields), used
