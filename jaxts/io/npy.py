"""NumPy's `.npy` files."""

from pathlib import Path

import numpy as np
import pandas as pd

from jaxts.series.dataset import Dataset
from jaxts.series.tables.frames import frame_as_table
from jaxts.series.tables.numerals import without_markers
from jaxts.series.tables.options import ReadOptions
from jaxts.series.tables.table import Table


def read_npy(path: Path, options: ReadOptions) -> Dataset | Table:
    """The array, memory-mapped; or a table, if the options give its columns roles."""
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError) as error:
        raise ValueError(f"This is not a whole .npy file of plain numbers. ({error})") from None
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2, 3) or values.size == 0:
        raise ValueError(
            f"The array is {values.dtype} of shape {values.shape}. Save real numbers as "
            "(series, time) or (series, time, channel)."
        )
    if values.ndim == 2 and any(
        role is not None for role in (options.id, options.time, options.label, options.value)
    ):
        return frame_as_table(pd.DataFrame(values), options)
    series, layout = np.atleast_2d(values), "one series in each row"
    if values.ndim == 2 and options.layout == "columns":
        series, layout = series.T, "one series in each column"
    elif values.ndim == 3 and options.channel_axis in (1, -2):
        series, layout = series.swapaxes(1, 2), "an array (series, channel, time)"
    elif values.ndim == 3:
        layout = "an array (series, time, channel)"
        if options.channel_axis is None and values.shape[2] > values.shape[1]:
            raise ValueError(
                f"The shape {values.shape} has more channels than steps. Pass channel_axis=1 if it "
                "is (series, channel, time), or channel_axis=2 if it is (series, time, channel)."
            )
    return Dataset(without_markers(series, options.markers), np.arange(len(series)), layout=layout)
