"""How k-means cuts up its work on each backend."""

from typing import NamedTuple

from jaxts.core.layout import current_layout


class KMeansLayout(NamedTuple):
    """Sizes that change speed and memory, never results."""

    dense_work: int
    """Multiplications in a pass of k-means up to which skipping points does not pay."""

    risk_rows: int
    """The most points at risk that k-means reassigns at a time, if they have few features."""

    transfer_rows: int
    """The most points that k-means moves between its clusters' sums at a time."""

    memory: int
    """Bytes that k-means may fill on a device that states no limit. Larger input is streamed."""


CPU = KMeansLayout(dense_work=2**23, risk_rows=512, transfer_rows=96, memory=2**33)
ACCELERATOR = KMeansLayout(dense_work=2**30, risk_rows=2**18, transfer_rows=2**14, memory=2**33)


def kmeans_layout() -> KMeansLayout:
    """The sizes for the current backend."""
    return CPU if current_layout().cheap_loops else ACCELERATOR
