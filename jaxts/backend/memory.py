"""Refuse work that the host's memory cannot hold, before it starts."""

import psutil


def check_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Raise a MemoryError that says `what` needs `n_bytes`, unless so many are free."""
    if n_bytes > 2**28 and n_bytes > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}"
        )
