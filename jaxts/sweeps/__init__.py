"""Fit an estimator with many settings, and score each fit."""

from jaxts.sweeps.running import Sweep, sweep

__all__ = ["Sweep", "sweep"]
