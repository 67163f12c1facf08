"""Keep a fitted model ready on the device, so that `predict` costs little more than its work."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import jax
import numpy as np

from jaxts.backend.programs import THREAD_SETTINGS

Model = TypeVar("Model")
Result = TypeVar("Result")


def resident(prepare: Callable[[Model], Result]) -> Callable[[Model], Result]:
    """Remember `prepare(model)` until one of the model's NumPy arrays is freed.

    The estimator holds nothing of it, so it still pickles, saves and moves to another device.
    """
    kept: dict[tuple, Result] = {}

    @wraps(prepare)
    def recall(model: Model) -> Result:
        leaves = jax.tree.leaves(model)
        key = (
            *(id(leaf) if isinstance(leaf, np.ndarray) else leaf for leaf in leaves),
            *(setting.value for setting in THREAD_SETTINGS),
        )
        if key not in kept:
            # A CPU device would share the model's own arrays, and so keep them alive for ever.
            copy = jax.tree.map(
                lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, model
            )
            kept[key] = prepare(copy)
            for leaf in leaves:
                if isinstance(leaf, np.ndarray):
                    weakref.finalize(leaf, kept.pop, key, None)
        return kept[key]

    return recall


def joined_for_one(steps: Callable[[Model, Any], Result]) -> Callable[[Model, Any], Result]:
    """Run `steps(model, rows)` as one kernel on a lone row, where calls cost more than work.

    Larger blocks go step by step, and so reuse the compilations of the fit.
    """
    joined = jax.jit(steps)
    return wraps(steps)(lambda model, rows: (joined if len(rows) == 1 else steps)(model, rows))
