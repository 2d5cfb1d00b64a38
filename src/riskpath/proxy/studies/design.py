"""The scenarios that a proxy is trained on: wide enough for every later use, and dense where those uses are."""

from dataclasses import replace

import numpy as np

from riskpath.market import Economy, Scenarios
from riskpath.market.hull_white import Generator
from riskpath.market.planning import RANGES, Factors, planning_paths
from riskpath.market.scenarios import gather, join

_PLANNING_YEARS = (1, 2, 3, 4, 5, 5, 5, 10)
_WIDER = {"level": (-3.5, 3.5), "slope": (-3.5, 3.5), "shift": (-0.025, 0.025), "equity_return": (-0.25, 0.2)}


def seed_from(random: np.random.Generator) -> int:
    return int(random.integers(2**62))


def training_scenarios(
    economy: Economy, length: float, steps: int, count: int, random: np.random.Generator
) -> Scenarios:
    """In random order: a quarter each of risk-neutral and planning starts, and the rest real-world or stressed."""
    share = max(count // 32, 1)
    parts = [
        gather(Generator(economy, length, steps, 8 * share, seed_from(random))),
        gather(Generator(economy, length, steps, 6 * share, seed_from(random), real_world=True)),
        _stressed(economy, length, steps, 10 * share, random),
    ]
    for years in _PLANNING_YEARS:
        start = planning_paths(economy, length, [_factors(random) for _ in range(share)], years)
        if start.steps >= steps:
            parts.append(replace(start.first(steps), rate_factor=np.zeros((steps, share))))
        else:
            parts.append(gather(Generator(economy, length, steps, share, seed_from(random), prefix=start)))
    mixed = join(parts).pick(random.permutation(32 * share))
    numbers = np.arange(mixed.count)
    return replace(mixed, ids=numbers + 1, batch=numbers, description=f"{mixed.count:,} training scenarios")


def _factors(random: np.random.Generator) -> Factors:
    """A little beyond the planning ranges. Plans often leave most factors alone, so some are left alone here."""
    ranges = RANGES | _WIDER | {"first_equity_return": (-0.4, 0.35)}
    drawn = {name: random.uniform(*bounds) for name, bounds in ranges.items()}
    sparse = random.random() < 0.3
    return Factors(
        **{
            name: value
            for name, value in drawn.items()
            if not sparse or name == "equity_return" or random.random() < 0.3
        }
    )


def _stressed(economy: Economy, length: float, steps: int, count: int, random: np.random.Generator) -> Scenarios:
    """Wider rates, with equity's drift and volatility changed for up to fifteen years."""
    wide = economy.replace(rate_volatility=float(np.clip(1.25 * economy.rate_volatility, 0.005, 0.05)))
    made = gather(Generator(wide, length, steps, count, seed_from(random)))
    years = 15 * random.random(count) ** 2
    during = length * np.arange(steps)[:, None] < years
    # The whole move is bounded, so a short stress can be sharp and a long one is mild.
    drift = random.uniform(-0.55, 0.45, count) / np.sqrt(np.maximum(years, 1))
    volatility = max(economy.volatility(True), economy.volatility(False), 0.1) * random.uniform(0, 1.4, count)
    shocks = random.standard_normal((steps, count))
    growth, equity = made.growth.copy(), made.funds.index("equity")
    stress = np.exp(length * (made.short_rate + drift) + volatility * np.sqrt(length) * shocks)
    growth[:, equity] = np.where(during, stress, growth[:, equity])
    # Another generator ties bonds to rates in another way, so the proxy must not learn ours.
    apart = 0.05 * np.maximum(random.uniform(-1, 1, count), 0) * np.sqrt(length)
    growth[:, made.funds.index("bond")] *= np.exp(apart * random.standard_normal((steps, count)))
    return replace(made, growth=growth)
