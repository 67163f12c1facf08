"""Tables to series."""

import pandas as pd

from jaxts.data.dataset import Dataset


def from_frame(frame: pd.DataFrame) -> Dataset:
    """The series in the rows of `frame`."""
    return Dataset(frame.to_numpy(), frame.index.to_numpy())
