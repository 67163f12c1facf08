"""python -m benchmarks [SUITE ...] [--data FOLDER] [--write], or python -m benchmarks gpu"""

import argparse
import importlib
import os
from pathlib import Path

from benchmarks import page
from benchmarks.harness import describe_machine

SUITES = [
    "defaults",
    "elastic",
    "kmeans",
    "dkca",
    "shapes",
    "npec",
    "sweeps",
    "scale",
    "reading",
    "survey",
]

parser = argparse.ArgumentParser(description="Time jaxts beside its peers.")
parser.add_argument(
    "suites", nargs="*", help=f"any of {', '.join(SUITES)}, and all of them by default; or gpu"
)
parser.add_argument(
    "--data",
    type=Path,
    default=os.environ.get("JAXTS_DATA"),
    help="a folder of real data (see docs/development.md); without it, data is generated",
)
parser.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
parser.add_argument("--small", action="store_true", help="gpu only: tiny cases, on any device")
parser.add_argument("--cases", default="", metavar="PATTERN", help="gpu only: the rows that match")
arguments = parser.parse_args()
suites = arguments.suites or SUITES

if suites == ["gpu"] and not arguments.write:
    importlib.import_module("benchmarks.gpu").main(arguments.small, arguments.cases)
    parser.exit()
if "gpu" in suites or arguments.small or arguments.cases:
    parser.error("gpu runs alone, without --write, and only it takes --small and --cases")
if unknown := set(suites) - set(SUITES):
    parser.error(f"no suite is named {', '.join(sorted(unknown))}")

print(machine := describe_machine())
if arguments.write:
    if page.read("machine") not in ("", machine) and set(suites) != set(SUITES):
        parser.error(
            f"the page has other hardware or versions, so write all suites: {page.read('machine')}"
        )
    page.write("machine", machine)
for suite in suites:
    print(f"\n## {suite}")
    lines = []
    for line in importlib.import_module(f"benchmarks.{suite}").run(arguments.data):
        print(line, flush=True)
        lines.append(line)
    if arguments.write:
        page.write(suite, "\n".join(lines))
