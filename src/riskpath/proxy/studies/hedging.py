"""Run-off capital with a delta hedge inside the projection.

On each real-world path, at each rebalancing date, the proxy values the guarantees with equity a little up and a
little down, on the same risk-neutral inner scenarios. Futures of that delta are then held until the next date.
"""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.market import Scenarios
from riskpath.market.scenarios import Source, gather
from riskpath.parallel import Workers
from riskpath.proxy.model import ModelLike
from riskpath.proxy.studies.design import seed_from
from riskpath.proxy.studies.liability import Learned, each_chunk
from riskpath.proxy.studies.nesting import MAX_INNER, MAX_OUTER, check_count, over_inner
from riskpath.results import Result
from riskpath.stats import Estimate, tail_mean

LEVEL, _BUMP, _USUAL_YEARS = 0.98, 0.02, 25


@dataclass(frozen=True, eq=False, repr=False)
class Hedge(Result):
    batch: Array
    losses: dict[str, Floats]
    """`unhedged` and `hedged`, by outer path: the present value of the total, less the hedge's gains and costs."""
    deficiencies: dict[str, Floats]
    """The same for the greatest accumulated deficiency at a year end, as a reserve counts it."""
    years: Floats
    deltas: Floats
    """By rebalancing date and outer path: the equity held. Negative is short."""
    record: dict[str, Any]

    def capital(self, kind: str, *, greatest: bool = False) -> Estimate:
        """CTE98, `hedged` or `unhedged`."""
        return tail_mean((self.deficiencies if greatest else self.losses)[kind], LEVEL, self.batch)

    def summary(self) -> dict[str, Any]:
        return {
            "cte98": {kind: self.capital(kind).summary() for kind in self.losses},
            "greatest_deficiency_cte98": {kind: self.capital(kind, greatest=True).summary() for kind in self.losses},
            "mean": {kind: losses.mean() for kind, losses in self.losses.items()},
            "standard_deviation": {kind: losses.std() for kind, losses in self.losses.items()},
            "opening_delta": self.deltas[0, 0],
            **self.record,
        }

    def table(self) -> dict[str, Any]:
        greatest = {f"greatest_deficiency_{kind}": each for kind, each in self.deficiencies.items()}
        return {"scenario": np.arange(1, len(self.batch) + 1), **self.losses, **greatest}

    def plot(self) -> Any:
        from riskpath.proxy.studies.plots import ranked_losses

        return ranked_losses(self)


def hedge(
    model: ModelLike,
    *,
    outer: int | None = None,
    inner: int | None = None,
    years: int = _USUAL_YEARS,
    rebalance: int = 1,
    cost: float = 0.0005,
    seed: int = 0,
    workers: Workers | None = None,
) -> Hedge:
    """The hedge runs for the first `years`, is reset `rebalance` times a year, and pays `cost` on what it trades."""
    started, learned, workers = time.perf_counter(), Learned(model), workers or Workers()
    steps, per_year = learned.steps, learned.per_year
    outer = (1024 if steps <= 150 else 256) if outer is None else outer
    inner = (64 if steps <= 20 else 8) if inner is None else inner
    check_count(outer, 50, MAX_OUTER, "outer")
    check_count(inner, 1, MAX_INNER, "inner")
    check_count(years, 1, 1000, "years")
    check_count(seed, 0, 2**63, "seed")
    if rebalance < 1 or per_year % rebalance:
        raise InputError(f"must divide the proxy's {per_year} step{'s' * (per_year > 1)} a year.", "rebalance")
    if not 0 <= cost <= 0.05:
        raise InputError(f"must be a fraction from 0 to 0.05, not {cost:g}.", "cost")
    if "equity_return" not in learned.layout.variables:
        raise InputError("does not depend on equity, so there is nothing to hedge.", "the proxy")
    random, end = np.random.default_rng([seed, 6]), min(years * per_year, steps)
    paths, starts = gather(learned.scenarios(outer, seed_from(random), True)), range(0, end, per_year // rebalance)
    deltas = np.array(
        [
            _deltas(learned, paths, start, inner, random, workers.part(index, len(starts)))
            for index, start in enumerate(starts)
        ]
    )

    def present_values(scenarios: Scenarios, flows: Floats) -> Floats:
        discount = scenarios.discount()
        return np.array([discount * learned.layout.total(flows), *learned.discounted_position(discount, flows)])

    total, outgo, accounts = learned.run(paths, present_values, workers.silent)
    gains = {"unhedged": 0.0, "hedged": hedge_gains(paths, deltas, starts.step, end, cost)}
    record = {
        "outer": outer,
        "inner": inner,
        "years": end / per_year,
        "rebalance": rebalance,
        "cost": cost,
        "seed": seed,
    }
    return Hedge(
        paths.batch,
        {kind: (total - gain).sum(axis=0) for kind, gain in gains.items()},
        {kind: learned.greatest_deficiency(outgo - gain, accounts) for kind, gain in gains.items()},
        np.array(starts) / per_year,
        deltas,
        record | {"seconds": time.perf_counter() - started} | learned.record(),
    )


def hedge_gains(paths: Scenarios, deltas: Floats, every: int, end: int, cost: float) -> Floats:
    """Discounted, by step and path, from holding each row of `deltas` for `every` steps, until step `end`."""
    index = np.vstack([np.ones(paths.count), paths.growth[:, paths.funds.index("equity")].cumprod(axis=0)])
    price = index * np.vstack([np.ones(paths.count), paths.discount()])
    units = np.zeros_like(index)
    units[:end] = np.repeat(deltas / index[:end:every], every, axis=0)[:end]
    costs = cost * np.abs(np.diff(units, axis=0, prepend=0)) * price
    costs[-2] += costs[-1]
    return units[:-1] * np.diff(price, axis=0) - costs[:-1]


def _deltas(
    learned: Learned, paths: Scenarios, start: int, inner: int, random: np.random.Generator, workers: Workers
) -> Floats:
    def slope(scenarios: Scenarios) -> Floats:
        def bumped(change: float) -> Floats:
            growth = scenarios.growth.copy()
            growth[start, scenarios.funds.index("equity")] *= 1 + change
            return learned.later_value(scenarios, learned.respond(replace(scenarios, growth=growth)), start)

        return (bumped(_BUMP) - bumped(-_BUMP)) / (2 * _BUMP)

    def measure(source: Source, own: Workers) -> Floats:
        return each_chunk(source, slope, own)

    if start == 0:
        return np.full(paths.count, measure(learned.scenarios(2048, seed_from(random)), workers).mean())
    return over_inner(learned, paths.first(start), inner, measure, lambda slopes: slopes.mean(axis=-1), random, workers)
