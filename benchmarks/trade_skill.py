"""How often skill is found at default settings: on random walks with drift, and on artificial prices."""

from riskpath import trade
from riskpath.parallel import Workers, serial_blas

JOBS = {
    "rrl, 200 random walks": (200, lambda seed: trade.walk_forward(trade.random_walk(2500, seed))),
    "exits, 100 random walks": (100, lambda seed: trade.study_exits(trade.random_walk(2500, seed))),
    "exits, 20 artificial": (20, lambda seed: trade.study_exits(trade.artificial_prices(seed=seed))),
    **{
        f"{method}, 10 artificial": (
            10,
            lambda seed, method=method: trade.walk_forward(trade.artificial_prices(seed=seed), method=method),
        )
        for method in ("rrl", "sdr", "q", "forecast")
    },
}

with serial_blas():
    for name, (count, job) in JOBS.items():
        found = [result.skill.found for _, result in Workers().map(job, range(5000, 5000 + count))]
        print(f"{name}: {sum(found)}", flush=True)
