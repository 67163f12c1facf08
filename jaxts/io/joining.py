"""The data sets of several files as one."""

import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset, stack_series


def join(parts: list[Dataset], names: list[str]) -> Dataset:
    """One data set of all the parts. Ids that clash get their file's name in front."""
    first = parts[0]
    for name, part in zip(names, parts, strict=True):
        channels = part.values[0].shape[1:]
        if channels != first.values[0].shape[1:] or (channels and part.channels != first.channels):
            raise ValueError(
                f"{name} has other channels than {names[0]}. Choose the same ones, in the same "
                "order, with value=COLUMN,COLUMN."
            )
    ids = pd.Index(first.ids).append([pd.Index(part.ids) for part in parts[1:]])
    if ids.has_duplicates:
        ids = pd.Index(np.repeat(names, list(map(len, parts)))) + ":" + ids.astype(str)

    labels = None
    if all(part.labels is not None for part in parts):
        labels = pd.concat([pd.Series(part.labels) for part in parts]).to_numpy()
    times = None
    if any(part.times is not None for part in parts):
        times = [steps for part in parts for steps in part.each_times()]
    local_times = None
    if any(part.local_times for part in parts):
        local_times = [steps for part in parts for steps in part.each_local_times()]
    layouts = dict.fromkeys(part.layout for part in parts)
    values = stack_series([values for part in parts for values in part.values])
    layout = " | ".join(layouts)
    return Dataset(values, ids.to_numpy(), labels, times, first.channels, layout, local_times)
