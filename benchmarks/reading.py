"""Seconds to read a million rows of each kind of file, warm, as the best of three.

Usage: python benchmarks/reading.py [OTHER_SOURCE_FOLDER]. Another release's `src` is timed beside this one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1_000_000


def write_files(folder: Path) -> None:
    from riskpath import va

    random = np.random.default_rng(0)
    times = pd.date_range("2020-01-01", periods=ROWS, freq="min")
    close = 100 * np.exp(random.normal(0, 1e-4, ROWS).cumsum())
    bars = {"open": close, "high": close * 1.001, "low": close * 0.999, "close": close}
    pd.DataFrame({"time": times.astype(str)} | bars).round(4).to_csv(folder / "prices-iso.csv", index=False)
    local = pd.DataFrame({"date": times.strftime("%d.%m.%Y"), "time": times.strftime("%H:%M"), "close": close.round(2)})
    local.to_csv(folder / "prices-german.csv", index=False, sep=";", decimal=",")
    pd.DataFrame({"time": times.as_unit("ms").asi8} | bars).round(4).to_csv(folder / "prices-stamps.csv", index=False)
    pd.DataFrame(va.sample(ROWS)).to_csv(folder / "policies.csv", index=False)
    scenarios = va.gather(va.scenarios(va.example_basis().replace(step="year"), ROWS // 50))
    pd.DataFrame(scenarios.table()).to_csv(folder / "scenarios.csv", index=False)
    states = np.arange(ROWS) // 2
    moves = {"state": states, "action": "go", "next_state": states + 1 + np.arange(ROWS) % 2}
    pd.DataFrame(moves | {"probability": 0.5, "reward": close.round(2)}).to_csv(folder / "process.csv", index=False)


def time_files(folder: Path) -> dict[str, float]:
    from riskpath import mdp, trade, va
    from riskpath.market.scenario_file import read_scenarios

    readers = {
        "prices": trade.read_prices,
        "policies": lambda path: va.read_policies(path, va.example_basis()),
        "scenarios": lambda path: read_scenarios(path, 1.0),
        "process": mdp.read_process,
    }
    seconds: dict[str, float] = {}
    for path in 3 * sorted(folder.iterdir()):
        start = time.perf_counter()
        readers[path.stem.partition("-")[0]](path)
        seconds[path.stem] = min(time.perf_counter() - start, seconds.get(path.stem, np.inf))
    return seconds


if sys.argv[1:2] == ["--time"]:
    print(json.dumps(time_files(Path(sys.argv[2]))))
else:
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name))
        for source in (Path(__file__).parents[1] / "src", *sys.argv[1:]):
            command = [sys.executable, "-W", "ignore", __file__, "--time", name]
            found = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))
            print(source, {kind: round(each, 2) for kind, each in found.items()})
