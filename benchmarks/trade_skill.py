"""How often skill is found at default settings, where there is none to use and where there is.

The conditions were designed on seeds below 2,000. Name parts of the titles as arguments to run only those rows.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from riskpath import trade
from riskpath.parallel import serial_blas
from riskpath.trade.controls import smoothed_prices

FIRST_SEED = 80_000


def averaged(seed: int) -> trade.Prices:
    """Means of 2 to 63 closes, in series of 700 to 3,000."""
    return trade.averaged_prices((700, 1500, 3000)[seed % 3], seed, steps=(2, 5, 21, 63)[seed % 4])


def smoothed(seed: int) -> trade.Prices:
    """Moving averages of closes or of monthly means, or exponential smoothing, in series of 700 to 3,000."""
    random = np.random.default_rng(seed)
    bars = int(random.choice([700, 1500, 3000]))
    if seed % 3 == 0:
        return smoothed_prices(bars, seed, weights=[1] * random.choice([2, 3, 5, 10, 21]))
    if seed % 3 == 1:
        kept = random.uniform(0.2, 0.9)
        return smoothed_prices(bars, seed, weights=[kept**age for age in range(200)])
    months = random.choice([2, 3, 6, 12])
    means = trade.averaged_prices(bars, seed).close[0]
    return trade.Prices.of(np.convolve(means, np.ones(months) / months, "valid"), "smoothed means")


def late_ending(bars: int, dead_bars: int, strength: float) -> Callable[[int], trade.Prices]:
    """Slow trends that stop at once, `dead_bars` before the end."""
    return partial(trade.dying_trends, bars, dead_from=1 - dead_bars / bars, strength=strength, persistence=0.95)


def dying(seed: int) -> trade.Prices:
    """Trends of any strength that end, at once or slowly, with 20% to 80% of the test still to come."""
    random = np.random.default_rng(seed)
    return trade.dying_trends(
        int(random.choice([3000, 5000, 10_000])),
        seed,
        dead_from=random.uniform(0.6, 0.9),
        fading=random.choice([0, 0.1, 0.3]),
        strength=random.uniform(0.1, 0.4),
        persistence=random.choice([0.8, 0.9, 0.95]),
    )


def walk(seed: int) -> trade.Prices:
    return trade.random_walk(2500, seed)


def artificial(seed: int) -> trade.Prices:
    return trade.artificial_prices(seed=seed)


def trader(series: Callable[[int], trade.Prices], seed: int, **settings: object) -> trade.Skill:
    """Every other trader may go short."""
    return trade.walk_forward(series(seed), short=seed % 2 == 1, **settings).skill


def agent(series: Callable[[int], trade.Prices], seed: int) -> trade.Skill:
    return trade.study_exits(series(seed)).skill


JOBS = {
    "trader, random walks": (200, partial(trader, walk)),
    "trader, averaged prices": (200, partial(trader, averaged)),
    "trader, smoothed prices": (200, partial(trader, smoothed)),
    "trader, dead edges": (20, partial(trader, dying)),
    **{
        f"trader, dead for {dead_bars} of 8,000 bars": (20, partial(trader, late_ending(8000, dead_bars, 0.2)))
        for dead_bars in (800, 400, 200, 0)
    },
    **{
        f"trader, weak and dead for {dead_bars} of 6,000 bars": (
            20,
            partial(trader, late_ending(6000, dead_bars, 0.09)),
        )
        for dead_bars in (600, 0)
    },
    **{
        f"{method} at {cost:.1%}, artificial": (10, partial(trader, artificial, method=method, cost=cost))
        for cost in (0.001, 0.002, 0.005, 0.01)
        for method in ("rrl", "sdr", "q", "forecast")
    },
    "exits, artificial": (20, partial(agent, artificial)),
    "exits, dead edges": (20, partial(agent, dying)),
    "exits, averaged prices": (20, partial(agent, averaged)),
    "exits, smoothed prices": (20, partial(agent, smoothed)),
    "exits, random walks": (20, partial(agent, walk)),
}

if __name__ == "__main__":
    with serial_blas():
        for title, (count, job) in JOBS.items():
            if not sys.argv[1:] or any(part in title for part in sys.argv[1:]):
                verdicts = [job(seed) for seed in range(FIRST_SEED, FIRST_SEED + count)]
                found = sum(verdict.found for verdict in verdicts)
                beat_luck = sum(verdict.beats_luck for verdict in verdicts)
                print(f"{title}: skill in {found} of {count}; {beat_luck} beat luck", flush=True)
