"""The survey in full: python -m benchmarks.survey [PATTERN] [--every-form]"""

import argparse

from benchmarks.harness import describe_machine, duration, header, row
from benchmarks.survey.timing import compiled_for_more, survey

parser = argparse.ArgumentParser(description="Time every public call beside its peer.")
parser.add_argument("pattern", nargs="?", default="", help="only calls whose name matches")
parser.add_argument("--every-form", action="store_true", help="not only for the headline calls")
arguments = parser.parse_args()

print(describe_machine())
print(header("call", "form", "peer", "series", "first calls", "warm", "memory at the largest"))
shortfalls = []
for call, form, cells in survey(arguments.pattern, arguments.every_form):
    sizes = " / ".join(f"{cell.size:,}" for cell in cells)
    firsts = " / ".join(duration(cell.first) for cell in cells[:2])
    warm, memory = " / ".join(map(str, cells)), f"{cells[-1].memory / 1e6:,.0f} MB"
    print(row(call.name, form, call.peer_name, sizes, firsts, warm, memory), flush=True)
    shortfalls += [f"{call.name}, {form}, {c.size:,} series: {c}" for c in cells if c.short]
    if programs := compiled_for_more(call, form):
        shortfalls.append(f"{call.name}, {form}: 3 more series compile {programs}")
print("\nShort of the aim:" if shortfalls else "\nNo call is short of the aim.")
for shortfall in shortfalls:
    print("-", shortfall)
