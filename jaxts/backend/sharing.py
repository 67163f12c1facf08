"""Let the fits of a sweep share the stages that they have in common.

Outside a sweep nothing is kept, and a shared stage is an ordinary function.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Results kept for each stage. A sweep puts fits that share stages next to each other.
KEPT = 5


class _Sweep:
    def __init__(self, settings: Sequence[Mapping[str, Any]]) -> None:
        self.settings = settings
        self.results: dict[Callable, deque] = defaultdict(lambda: deque(maxlen=KEPT))
        self.locks: dict[Callable, threading.Lock] = {}


_sweep: ContextVar[_Sweep | None] = ContextVar("sweep", default=None)


@contextmanager
def sharing(settings: Sequence[Mapping[str, Any]]) -> Iterator[None]:
    """Share stages among fits with these `settings`."""
    token = _sweep.set(_Sweep(settings))
    try:
        yield
    finally:
        _sweep.reset(token)


def shared(stage: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a pure function whose result a sweep reuses. Callers must not change that result."""

    @wraps(stage)
    def reuse(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if (sweep := _sweep.get()) is None:
            return stage(*args, **kwargs)
        call = args, tuple(kwargs.items())
        with sweep.locks.setdefault(stage, threading.Lock()):
            for earlier, result in sweep.results[stage]:
                if _same(earlier, call):
                    return result
            result = stage(*args, **kwargs)
            sweep.results[stage].append((call, result))
            return result

    return reuse


def planned(name: str, value: Result) -> tuple[Result, ...]:
    """All the numbers that the sweep will give a parameter, so that a stage can serve them at once.

    `value`, the present one, is among them.
    """
    sweep = _sweep.get()
    values = [setting.get(name) for setting in sweep.settings] if sweep else []
    numbers: set[Any] = {value, *filter(_is_number, values)}
    return tuple(sorted(numbers))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and bool(np.isfinite(value))


def _same(first: Any, second: Any) -> bool:
    """Plain values and row numbers are compared. Other objects must be the very same."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if all(isinstance(each, np.ndarray) and each.dtype.kind == "i" for each in (first, second)):
        return np.array_equal(first, second)
    plain = int | float | str | np.number | np.dtype
    return first is second or (
        isinstance(first, plain) and isinstance(second, plain) and first == second
    )
