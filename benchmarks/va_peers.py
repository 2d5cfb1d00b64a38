"""The annuity engine beside heavylight and lifelib, run in turn, in policy-steps per second.

Usage: python benchmarks/va_peers.py PYTHON_WITH_PEERS HEAVYLIGHT_SCRIPT

The script prints JSON with `policy_steps_per_second` and its values, for the contract in `peer_contract`.
"""

import sys
from statistics import median

import numpy as np
import pandas as pd
from timing import run

from riskpath import va

REPEATS = 5
LIFELIB = """
import json, pathlib, time, lifelib, modelx
model = modelx.read_model(pathlib.Path(lifelib.__file__).parent / "libraries/savings/CashValue_ME_EX2")
projection = model.Projection
projection.inv_return_table()
start = time.perf_counter()
projection.pv_claims_over_av("DEATH"), projection.pv_claims_over_av("MATURITY"), projection.pv_maint_fee()
print(json.dumps({"policy_steps_per_second": float(projection.proj_len().sum()) / (time.perf_counter() - start)}))
"""
BASIS = va.Basis(
    market={"rate": 0.02}, mortality={"mode": 88, "dispersion": 9}, lapse={"rates": [0.05], "dynamic": True}
)


def peer_contract(policies: int) -> va.Block:
    terms = {"age": 70, "gmdb": 500_000, "gmab": 500_000, "term_years": 10, "rider_fee": 0.01}
    accounts = np.linspace(400_000, 600_000, policies)
    return va.read_policies(pd.DataFrame({"policy_id": range(policies), "account_value": accounts, **terms}), BASIS)


def rate(block: va.Block, basis: va.Basis, paths: int, threads: int | None = None) -> float:
    record = va.value(block, basis, paths=paths, workers=va.Workers(threads)).record
    return record["policy_steps"] / record["projection_seconds"]


python, script = sys.argv[1:3]
few, some, many = map(peer_contract, (10, 1000, 10_000))
mixed = va.sample_block(10_000, va.example_basis())
jobs = {
    "heavylight": lambda: run([python, script])[1]["policy_steps_per_second"],
    "lifelib": lambda: run([python, "-c", LIFELIB])[1]["policy_steps_per_second"],
    "its contract, 10 policies x 10,000 paths": lambda: rate(few, BASIS, 10_000),
    "its contract, 1,000 x 1,024": lambda: rate(some, BASIS, 1024),
    "its contract, 10,000 x 1,024": lambda: rate(many, BASIS, 1024),
    "the same on one thread": lambda: rate(many, BASIS, 1024, 1),
    "mixed block, 10,000 x 1,024": lambda: rate(mixed, va.example_basis(), 1024),
}
turns = [{name: job() for name, job in jobs.items()} for _ in range(REPEATS)]
rates = {name: median(turn[name] for turn in turns) for name in jobs}
for name, found in rates.items():
    print(
        f"{name:42} {found:.2e}  {found / rates['heavylight']:5.1f}x heavylight  "
        f"{found / rates['lifelib']:6.0f}x lifelib"
    )
theirs, ours = run([python, script])[1], va.value(few, BASIS, paths=10_000).components
print(
    "values, theirs and ours:",
    {name: (round(theirs[name]), round(ours[name].value)) for name in ("gmdb", "gmab", "rider_fees")},
)
