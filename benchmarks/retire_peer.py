"""`riskpath retire plan` beside a HARK script for the same plan, run in turn.

Usage: python benchmarks/retire_peer.py PYTHON_WITH_HARK HARK_SCRIPT

The script solves the built-in example and prints JSON with `spend_now` and `solve_seconds`.
"""

import sys
from statistics import median

from timing import RISKPATH, run

REPEATS = 7

commands = {"HARK": sys.argv[1:3], "riskpath": [*RISKPATH, "retire", "plan", "--json"]}
# The first turn warms the file cache and is not counted.
turns = [{name: run(command) for name, command in commands.items()} for _ in range(REPEATS + 1)][1:]
solve = {name: median(turn[name][1]["solve_seconds"] for turn in turns) for name in commands}
whole = {name: median(turn[name][0] for turn in turns) for name in commands}
for name in commands:
    spending = turns[0][name][1]["spend_now"]
    print(f"{name:9} spends {spending:,.0f}  solve {solve[name]:.3f} s  whole command {whole[name]:.2f} s")
print(f"ratio: solve {solve['HARK'] / solve['riskpath']:.1f}x, whole {whole['HARK'] / whole['riskpath']:.1f}x")
