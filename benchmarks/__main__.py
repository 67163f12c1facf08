"""python -m benchmarks [SUITE ...] [--data FOLDER]"""

import argparse
import importlib
import os
from pathlib import Path

SUITES = ["shapes", "kmeans", "dkca", "npec", "elastic", "defaults", "sweeps", "scale", "reading"]

parser = argparse.ArgumentParser(description="Time jaxts beside its peers.")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
parser.add_argument(
    "--data",
    type=Path,
    default=os.environ.get("JAXTS_DATA"),
    help="a folder of real data (see docs/development.md); without it, data is generated",
)
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"no suite is named {', '.join(sorted(unknown))}")

# PyTorch needs its share of a GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
print(importlib.import_module("benchmarks.harness").describe_machine())
for suite in arguments.suites or SUITES:
    importlib.import_module(f"benchmarks.{suite}").run(arguments.data)
