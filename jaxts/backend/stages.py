"""The results that a sweep's fits have in common. The sweep hands them to each fit."""

import math
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

# Results kept for each stage. A sweep puts fits that share stages next to each other.
KEPT = 5


class Stages:
    """Results of stages on one data set, by the settings that led to them.

    >>> stages = Stages([{"k": 3}, {"k": None}, {"k": 2}])
    >>> stages.once("seeds", 0, object) is stages.once("seeds", 0, object)
    True
    >>> stages.planned("k", 5)
    (2, 3, 5)
    """

    def __init__(self, settings: Sequence[Mapping[str, Any]] = ()) -> None:
        self._settings, self.is_sweep = settings, bool(settings)
        self._results: dict[str, OrderedDict] = defaultdict(OrderedDict)
        self._locks: dict[str, threading.Lock] = {}

    def once[Result](self, stage: str, settings: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, which must follow from the data and `settings`. Only read the result."""
        with self._locks.setdefault(stage, threading.Lock()):
            results = self._results[stage]
            if settings not in results:
                results[settings] = compute()
                if len(results) > KEPT:
                    results.popitem(last=False)
            return results[settings]

    def planned[Result](self, name: str, value: Result) -> tuple[Result, ...]:
        """`value` and the other numbers that a parameter will have, to be served all at once."""
        values = (setting.get(name) for setting in self._settings)
        numbers: set[Any] = {
            value,
            *(v for v in values if isinstance(v, Real) and math.isfinite(v)),
        }
        return tuple(sorted(numbers))
