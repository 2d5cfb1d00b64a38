"""Prices that look like skill and offer none to use, for checking the verdict."""

from collections.abc import Sequence

import numpy as np

from riskpath.market.prices import Prices
from riskpath.trade.features import discounted_sums

VOLATILITY = 0.01
"""Of one step."""


def averaged_prices(bars: int = 700, seed: int = 0, *, steps: int = 21) -> Prices:
    """Means of a random walk, as monthly prices from Shiller or FRED are means of daily ones.

    Each return is correlated with the next, by up to 0.25 (Working 1960), but nobody can trade at a mean.

    Parameters
    ----------
    bars
        How many means.
    seed
        For the random numbers.
    steps
        The closes in each mean.
    """
    moves = np.random.default_rng([seed, 8]).normal(0, VOLATILITY, bars * steps)
    closes = np.exp(moves.cumsum())
    return Prices.of(closes.reshape(bars, steps).mean(axis=1), "averaged")


def smoothed_prices(bars: int = 3000, seed: int = 0, *, weights: Sequence[float] = (1, 1, 1)) -> Prices:
    """A moving average of a random walk, as appraised values and indices of stale quotes are.

    Parameters
    ----------
    bars
        How many averages.
    seed
        For the random numbers.
    weights
        Of the latest close and each one before it, on any scale. Powers of a number give exponential smoothing.
    """
    moves = np.random.default_rng([seed, 10]).normal(0, VOLATILITY, bars + len(weights) - 1)
    closes = np.exp(moves.cumsum())
    return Prices.of(np.convolve(closes, np.divide(weights, sum(weights)), "valid"), "smoothed")


def dying_trends(
    bars: int = 10_000,
    seed: int = 0,
    *,
    dead_from: float = 0.8,
    fading: float = 0.0,
    strength: float = 0.35,
    persistence: float = 0.9,
) -> Prices:
    """Prices with real trends, which end and leave a random walk of the same volatility.

    Parameters
    ----------
    bars
        How many closes.
    seed
        For the random numbers.
    dead_from
        The share of the bars after which no trend is left.
    fading
        The share of the bars, just before that, over which the trends fade. At 0 they end at once.
    strength
        The share of a return's variance that is trend. Moody and Saffell's artificial prices have 0.37.
    persistence
        How much of a trend is left after one bar.
    """
    random = np.random.default_rng([seed, 9])
    trend = discounted_sums(random.standard_normal(bars), persistence) * np.sqrt(1 - persistence**2)
    bars_left = dead_from * bars - np.arange(bars)
    trend_share = strength * np.clip(bars_left / max(fading * bars, 1), 0, 1)
    moves = np.sqrt(trend_share) * trend + np.sqrt(1 - trend_share) * random.standard_normal(bars)
    return Prices.of(np.exp(VOLATILITY * moves.cumsum()), "dying trends")
