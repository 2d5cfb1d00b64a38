"""How near the learners come to the optimum with default settings, on plans drawn at random.

Usage: python benchmarks/retire_learners.py [PLANS] [SEED]
"""

import sys
from pathlib import Path

import numpy as np

from riskpath import retire

PENSION = 20_000
MARKETS = {
    "blend": {"mean": 0.04, "sd": 0.12},
    "choice": {"stocks": {"mean": 0.06, "sd": 0.18}, "bonds": {"mean": 0.01, "sd": 0}},
    "risky bonds": {
        "stocks": {"mean": 0.07, "sd": 0.2},
        "bonds": {"mean": 0.02, "sd": 0.08},
        "correlation": 0.2,
    },
    "history": {"history": "builtin"},
}


def errors(learned: retire.Learned) -> tuple[float, float, float]:
    """The efficiency lost, today's error in spending, and the worst to age 100 at 0.2 to 3 times the wealth."""
    plan, best = learned.plan, learned.optimum
    levels = plan.wealth * np.array([0.2, 0.5, 1, 2, 3])
    worst = max(np.abs(learned.spend(age, levels) / best.spend(age, levels) - 1).max() for age in range(plan.age, 101))
    return 1 - (learned.efficiency or 0), abs(learned.spend() / best.spend() - 1), worst


def show(label: str, figures: tuple[float, ...]) -> None:
    print(
        f"{label:62} efficiency {1 - figures[0]:.4%}  today {figures[1]:.2%}  anywhere {figures[2]:.1%}",
        flush=True,
    )


count = int(sys.argv[1]) if len(sys.argv) > 1 else 40
random = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
found = []
for seed in range(count):
    age, aversion, market = (
        random.choice([40, 50, 60, 70, 85]),
        random.choice([1, 2, 3, 5, 8, 8]),
        random.choice(list(MARKETS)),
    )
    multiple = 2 * 1000 ** np.clip(random.uniform(-0.15, 1.15), 0, 1)
    from_age = age + random.choice([0, random.integers(1, max(71 - age, 6))])
    income = {"amount": PENSION, "from_age": from_age}
    plan = retire.Plan(
        age=age, wealth=multiple * PENSION, risk_aversion=aversion, income=income, market=MARKETS[market]
    )
    found.append(errors(retire.learn(plan, seed=seed)))
    show(f"age {age}, aversion {aversion}, {multiple:.0f} x pension from {from_age}, {market}", found[-1])
show("direct, median", tuple(np.median(found, axis=0)))
show("direct, worst", tuple(np.max(found, axis=0)))

article = retire.load(Path(__file__).parents[1] / "examples/article.toml")
runs = [retire.learn(article, "explore", seed=seed) for seed in range(5)]
show(
    f"explore, article's plan, worst of 5 seeds, {max(run.training.seconds for run in runs):.0f} s",
    tuple(np.max([errors(run) for run in runs], axis=0)),
)
