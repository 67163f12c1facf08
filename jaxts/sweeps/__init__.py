"""Fit an estimator many times: with other settings, or on resamples."""

from jaxts.sweeps.resampling import stability
from jaxts.sweeps.running import Sweep, sweep

__all__ = ["Sweep", "stability", "sweep"]
