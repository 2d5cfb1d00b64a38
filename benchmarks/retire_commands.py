"""Each retirement command, with start-up, beside its Python function once warm."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import RISKPATH, run

from riskpath import retire

PLANS = {
    "age 85, one portfolio": "age = 85\nwealth = 300_000\nincome = 18_000",
    "age 60, stocks and bonds": (Path(__file__).parents[1] / "examples/pension.toml").read_text(),
    "age 40, history, expense, floor": (
        'age = 40\nsex = "female"\nwealth = 900_000\nsubsistence = 12_000\nmarket.history = "builtin"\n'
        "income = { amount = 25_000, from_age = 67 }\nexpense = { amount = 80_000, age = 55 }"
    ),
}
JOBS: dict[str, Callable[[retire.Plan], object]] = {
    "plan": retire.advise,
    "check --spend 45000": partial(retire.check, spend=45_000),
    "learn": retire.learn,
    "learn --method explore": partial(retire.learn, method="explore"),
}

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "plan.toml"
    for name, text in PLANS.items():
        path.write_text(text)
        plan = retire.load(path)
        for job, function in JOBS.items():
            command = run([*RISKPATH, "retire", *job.split(), str(path), "--json"])[0]
            if "explore" not in job:
                function(plan)
            start = time.perf_counter()
            function(plan)
            print(
                f"{name:32} {job:23} command {command:5.1f} s  Python {time.perf_counter() - start:5.2f} s",
                flush=True,
            )
