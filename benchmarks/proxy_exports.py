"""`proxy fit` at default settings on 5,000 scenarios of models that are not the engine, tested on 10,000 more."""

import sys
import tempfile
from pathlib import Path

from timing import RISKPATH, run

from riskpath.files.export import write_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from other_products import economy, indexed_annuity, long_table, with_profits

JOBS = [
    (indexed_annuity, "year", 30),
    (with_profits, "year", 30),
    (indexed_annuity, "month", 120),
    (with_profits, "month", 120),
]

with tempfile.TemporaryDirectory() as folder:
    for product, step, steps in JOBS:
        length, files = 1 / 12 if step == "month" else 1.0, []
        for count, seed in ((5000, 2027), (10_000, 2028)):
            market = economy(count, steps, length, seed)
            for table in (long_table(market), long_table(product(market, length))):
                files.append(f"{folder}/{len(files)}.csv")
                write_table({name: column.to_numpy() for name, column in table.items()}, files[-1])
        model, command = f"{folder}/proxy", [*RISKPATH, "proxy"]
        fitting, fitted = run(
            [*command, "fit", *files[:2], "--rate", "UST1Y", "--step", step, "--out", model, "--json"]
        )
        predicting, _ = run([*command, "predict", model, files[2], "--out", f"{folder}/flows.csv", "--json"])
        _, tested = run([*command, "validate", model, *files[2:], "--json"])
        print(
            f"{product.__name__}, {steps} {step}s: fit {fitting:.0f} s, predict {predicting:.1f} s; "
            f"R2 {tested['pv_r2']:.3%}, worst component "
            f"{min(each['pv_r2'] for each in tested['components'].values()):.3%}, CTE95 "
            f"{tested['errors']['cte95']['error']:+.2%}; held out {fitted['pv_r2']:.3%}, plain "
            f"{fitted['baseline']['pv_r2']:.3%}",
            flush=True,
        )
