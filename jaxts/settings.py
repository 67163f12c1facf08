"""Checks of users' settings. Each error names the argument and what it accepts."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

RandomState = int | np.random.RandomState | None


def check_count(name: str, value: Any, least: int = 1) -> int:
    """`value` as a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def check_number(
    name: str, value: Any, least: float = 0, most: float = math.inf, *, above: bool = False
) -> float:
    """`value` as a finite number from `least` (excluded if `above`) to `most`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and least <= number <= most) or (above and number == least):
        lower = f"above {least:g}" if above else f"of at least {least:g}"
        upper = f" and at most {most:g}" if math.isfinite(most) else ""
        raise ValueError(f"{name} must be a finite number {lower}{upper}; got {value!r}.")
    return number


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    """Refuse a `value` that is not one of `choices`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_seed(random_state: RandomState) -> int:
    """A seed for `jax.random.key`, from anything that scikit-learn takes as `random_state`."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return check_count("random_state", random_state, least=0) % 2**32
