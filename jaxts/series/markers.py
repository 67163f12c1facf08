"""Values such as 9999 or -999.9, which loggers write where they have no reading."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxts.backend.programs import program
from jaxts.series.dataset import Dataset, listing, pad_series
from jaxts.series.tables.options import listed

SAMPLE_VALUES = 2**16
# A marker is at least this large, recurs, and stands out from this many other distinct values.
LEAST_SIZE, LEAST_COUNT, LEAST_OTHERS = 99, 3, 10
# It lies this many times their range away from them; a row of nines, once.
FAR = 20
# The most values at either end that may be markers or stray readings.
MOST_OUTER = 4
MOST_SHARE = 0.4


def find_markers(values: Any) -> list[float]:
    """The values that recur far from all the others of their channel.

    `values` is an array (series, time, channel) or a list of series.
    """
    if isinstance(values, list):
        some = [np.reshape(each, (len(each), -1)) for each in values[:: len(values) // 256 + 1]]
        values = pad_series([each[:: each.size // 4096 + 1] for each in some])
    elif isinstance(values, jax.Array):
        values = jax.device_get(_sample_on_device(values))
    sample = np.asarray(_sample(values))
    sample = sample if sample.dtype.kind == "f" else sample.astype(float)
    is_large = np.abs(sample) >= LEAST_SIZE
    found = set()
    for channel in np.flatnonzero(is_large.sum(axis=(0, 1)) >= LEAST_COUNT)[:100]:
        series = sample[:, :, channel]
        # A series that dwells on a large value, as a square wave does, is on a scale of its own.
        peaks = np.fmax.reduce(np.abs(series), axis=1, keepdims=True)
        dwells = ((np.abs(series) == peaks) & is_large[:, :, channel]).sum(axis=1)
        found.update(_far_values(series[dwells < MOST_SHARE * np.isfinite(series).sum(axis=1)]))
    return sorted(found)


def _sample(values: Any) -> Any:
    """Rows from all over `values`, and of long rows every so many steps."""
    values = values[:: max(min(values.size // SAMPLE_VALUES, len(values) // 64), 1)]
    return values[:, :: max(values.size // SAMPLE_VALUES, 1)]


_sample_on_device = program()(_sample)


def _far_values(sample: np.ndarray) -> list[float]:
    distinct, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    if len(distinct) <= LEAST_OTHERS:
        return []
    # float32's -999.9 is spelled as it was written.
    outer = {at: float(str(distinct[at])) for at in range(-MOST_OUTER - 1, MOST_OUTER + 1)}
    found = []
    for low, high in np.ndindex(MOST_OUTER + 1, MOST_OUTER + 1):
        least, most = outer[low], outer[-1 - high]
        if len(distinct) - low - high < LEAST_OTHERS:
            continue
        for at in (*range(low), *range(-high, 0)):
            if counts[at] >= LEAST_COUNT and _is_far(outer[at], least, most):
                found.append(outer[at])
    return found


def _is_far(value: float, least: float, most: float) -> bool:
    """Whether `value` stands out from others that lie from `least` to `most`."""
    distance = max(least - value, value - most)
    is_nines = bool(re.fullmatch(r"-?9{2,}(\.[09]+)?", str(value)))
    # Among readings that are hardly ever negative, -200 stands out whatever their range.
    if value <= -LEAST_SIZE and least > value / 4 and most > -value:
        return is_nines or value % 100 == 0
    return (
        distance > most - least
        if is_nines
        else distance > FAR * (most - least) and abs(value) > 100
    )


def as_gaps(values: Any, markers: Sequence[float]) -> Any:
    """`values` with NaN for the `markers`; a copy, if it has any."""
    if not markers:
        return values
    wanted = np.array(markers, values.dtype if values.dtype.kind == "f" else float)
    if isinstance(values, jax.Array):
        return _gaps_on_device(values, jax.device_put(wanted))
    marked = np.isin(values, wanted)
    return np.where(marked, np.nan, values) if marked.any() else values


@program()
def _gaps_on_device(values: jax.Array, markers: jax.Array) -> jax.Array:
    return jnp.where(jnp.isin(values, markers), jnp.nan, values)


def advice(markers: Sequence[float]) -> str:
    return f"Took {_spelled(markers)} for a gap, as it recurs far from all other values."


def _spelled(markers: Sequence[float]) -> str:
    return listing([f"{marker:.15g}" for marker in markers])


def with_gaps(data: Dataset, warn: bool = False) -> Dataset:
    """`data` with NaN for its markers, which its `layout` names and its `options` keep."""
    values: Any = data.values
    if not (markers := find_markers(values if isinstance(values, list) else np.atleast_3d(values))):
        return data
    if warn:
        warnings.warn(f"{advice(markers)} jaxts.read(..., missing='none') keeps it.", stacklevel=2)
    known = data.options.get("missing", [])
    return replace(
        data,
        values=[as_gaps(each, markers) for each in values]
        if isinstance(values, list)
        else as_gaps(values, markers),
        layout=f"{data.layout}; took {_spelled(markers)} for a gap (missing='none' keeps it)",
        options={**data.options, "missing": [*listed(known), *map(repr, markers)]},
    )
