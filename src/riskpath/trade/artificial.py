"""Moody and Saffell's artificial prices, whose trends are real, and the trader who knows how they are made."""

from dataclasses import replace

import numpy as np

from riskpath.market.prices import Prices
from riskpath.trade.account import Record
from riskpath.trade.features import discounted_sums, returns_of
from riskpath.trade.policy import follow

PERSISTENCE, NOISE = 0.9, 3.0


def artificial_prices(bars: int = 10_000, seed: int = 0, *, assets: int = 1, heavy_tails: bool = False) -> Prices:
    """A random walk with a slowly changing trend. With `heavy_tails`, its steps are Student's t with 3 degrees of
    freedom."""
    random = np.random.default_rng([seed, 6])
    trend = discounted_sums(random.standard_normal((assets, bars)), PERSISTENCE)
    noise = random.standard_t(3, (assets, bars)) / 3**0.5 if heavy_tails else random.standard_normal((assets, bars))
    logs = np.cumsum(trend + NOISE * noise, axis=1)
    return Prices.of(np.exp(logs / np.ptp(logs, axis=1, keepdims=True)), "artificial")


def random_walk(bars: int = 10_000, seed: int = 0, *, drift: float = 0.0004, volatility: float = 0.01) -> Prices:
    """Prices on which no timing can work."""
    return Prices.of(np.exp(np.random.default_rng([seed, 7]).normal(drift, volatility, bars).cumsum()), "random walk")


def informed_record(prices: Prices, like: Record) -> Record:
    """A Kalman filter on the true model, long or short over the bars of `like`. It reverses past the threshold that is
    best in hindsight over the whole series."""
    error, returns = max(np.roots([1, NOISE**2 * (1 - PERSISTENCE**2) - 1, -(NOISE**2)])), returns_of(prices)
    trend = discounted_sums(np.log1p(returns.assets[0]), PERSISTENCE * NOISE**2 / (error + NOISE**2))[:, None]
    bands = np.linspace(0, 3, 31) * trend.std()
    records = (
        Record(each[None] * 1.0, returns, like.cost, like.bars_per_year)
        for each in follow(trend > bands, trend < -bands, 0).T
    )
    best = max(records, key=lambda record: record.standing)
    return replace(like, positions=best.positions[:, -len(like.net) :])
