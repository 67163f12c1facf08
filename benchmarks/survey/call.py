"""A call that the survey times, and ways to put one together."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.survey.inputs import FORMS, classes, days

LINEAR = (50, 3000, 30_000)
ALL_PAIRS = (50, 600, 6000)
ARRAY, EVERY_FORM = ("array",), tuple(FORMS)

Prepare = Callable[[Any], Callable[[Any], object]]
"""From the input to the call that is timed on it. What it does first is not timed."""


class Call(NamedTuple):
    name: str
    ours: Prepare
    peer_name: str = ""
    peer: Prepare | tuple[Prepare, ...] = ()
    """Of several, the fastest counts."""

    sizes: tuple[int, ...] = LINEAR
    forms: tuple[str, ...] = EVERY_FORM
    series: Callable[[int], np.ndarray] = days
    same_work: Callable[[Any], bool] = lambda result: True
    """Whether the peer is a fair one for the call that gave this result."""

    listed: bool = False
    """Whether docs/speed.md has a row for it."""

    headline: bool = False
    """Whether it is timed in all its forms by default, and not only as an array."""

    @property
    def is_command(self) -> bool:
        return self.name.startswith("jaxts ")


def plain(function: Callable, *arguments: Any) -> Prepare:
    return lambda _: lambda X: function(X, *arguments)


def with_classes(function: Callable) -> Prepare:
    def prepare(X: Any) -> Callable:
        labels = classes(X["id"].nunique() if isinstance(X, pd.DataFrame) else len(X))
        return lambda X: function(X, labels)

    return prepare


def with_result(function: Callable, earlier: Callable) -> Prepare:
    def prepare(X: Any) -> Callable:
        result = earlier(X)
        return lambda X: function(X, result)

    return prepare
