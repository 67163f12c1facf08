"""A call that the survey times, and ways to put one together."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.survey.inputs import FORMS, classes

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
