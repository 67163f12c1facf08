"""Sweeps of SDCTS, beside one single fit. A speed-up of 0.2x means that it costs five fits."""

from functools import partial
from pathlib import Path

import numpy as np

import jaxts
from benchmarks.harness import heading, load_ucr, race
from jaxts.datasets import control_charts


def run(data: Path | None) -> None:
    heading("Sweeps of 50 settings, with their scores, beside a single fit")
    cases = {"control charts": control_charts(1000)[0]}
    if data:
        cases = {name: load_ucr(data / "ucr", name)[0] for name in ("SyntheticControl", "FaceAll")}
    sweeps = [
        (jaxts.SDCTS.as_published(), {"threshold": np.linspace(0.1, 0.3, 50)}),
        (jaxts.SDCTS(), {"resolution": np.geomspace(0.25, 4, 50)}),
    ]
    for name, X in cases.items():
        for model, grid in sweeps:
            race(
                f"{next(iter(grid))}, {name}",
                partial(jaxts.sweep, model, X, grid),
                {"one fit": partial(model.fit, X)},
                lambda timings: f"{timings['jaxts'].warm / timings['one fit'].warm:.1f} fits",
            )
