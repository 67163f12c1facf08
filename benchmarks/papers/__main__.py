"""python -m benchmarks.papers FOLDER [--paper NAME]"""

import argparse
from pathlib import Path

from benchmarks.harness import describe_machine
from benchmarks.papers import dkca, npec, sdcts

PAPERS = {"sdcts": sdcts, "dkca": dkca, "npec": npec}

parser = argparse.ArgumentParser(description="Rerun the experiments of the three papers.")
parser.add_argument("data", type=Path, help="the folder of real data (see docs/development.md)")
parser.add_argument("--paper", choices=PAPERS, help="only this one")
arguments = parser.parse_args()

print(describe_machine())
for name in [arguments.paper] if arguments.paper else PAPERS:
    print(f"\n## {name.upper()}")
    PAPERS[name].run(arguments.data)
