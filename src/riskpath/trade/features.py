"""What a trader sees at each close. Every figure is a running one, so none can depend on a later bar."""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.market.prices import Prices
from riskpath.trade.account import Returns, delayed
from riskpath.trade.settings import Settings

SCALE_SPAN, MAX_FIGURES, _LARGEST = 256, 100_000_000, 5.0


class Bars(NamedTuple):
    features: Array
    """By asset, feature and bar."""
    returns: Returns

    def part(self, start: int, stop: int) -> "Bars":
        return Bars(self.features[..., start:stop], self.returns.part(slice(start, stop)))

    def executed(self, delay: int) -> "Bars":
        """With each bar's features those behind the order that fills at its close."""
        return Bars(delayed(self.features, delay), self.returns)


def bars_of(prices: Prices, settings: Settings) -> Bars:
    names, (assets, count) = feature_names(prices, settings), prices.close.shape
    if not names:
        raise InputError("a trader needs at least one of lags, spans and inputs.")
    if assets * len(names) * count > MAX_FIGURES:
        raise InputError(f"bars times assets times inputs is over the limit of {MAX_FIGURES:,}.", prices.name)
    returns = returns_of(prices, settings.cash_rate, settings.borrow_rate)
    moves = np.log1p(returns.assets) - np.log1p(returns.cash)
    # In units of recent volatility, each input has a spread of about 1 on a random walk.
    moves = _ratio(moves, np.sqrt(moving_mean(moves**2, SCALE_SPAN)))
    features = np.empty((assets, len(names), count), np.float32)
    for lag in range(settings.lags):
        features[:, lag] = delayed(moves, lag)
    for place, span in enumerate(settings.spans, settings.lags):
        features[:, place] = span**0.5 * _smoothed(moves, span)
    for place, values in enumerate(prices.inputs.values(), settings.lags + len(settings.spans)):
        known = values[np.isfinite(values)]
        surprise = known - known[:1] - moving_mean(known - known[:1], SCALE_SPAN)
        features[:, place] = np.pad(
            _ratio(surprise, np.sqrt(moving_mean(surprise**2, SCALE_SPAN))), (count - len(known), 0)
        )
    return Bars(features, returns)


def feature_names(prices: Prices, settings: Settings) -> list[str]:
    lags = [f"Return, lag {lag}" for lag in range(settings.lags)]
    return [*lags, *(f"Trend, {span} bars" for span in settings.spans), *prices.inputs]


def returns_of(prices: Prices, cash_rate: float | None = None, borrow_rate: float = 0.0) -> Returns:
    """Rates accrue over the time between closes. The first bar has no return."""
    if cash_rate is not None and prices.cash is not None and not prices.found_cash:
        raise InputError("give either a cash rate or a cash column, not both.")
    years = np.diff(prices.times, prepend=prices.times[0]) / np.timedelta64(31_557_600, "s")
    # A rate that was asked for, even zero, comes before a column that was only found.
    if cash_rate is None and prices.cash is not None:
        cash = _changes(prices.cash)
    else:
        cash = np.expm1(np.log1p(cash_rate or 0.0) * years)
    return Returns(_changes(prices.close), cash, borrow_rate * years)


def moving_mean(values: Floats, span: int) -> Floats:
    """Exponentially weighted over the bars so far, along the last axis."""
    return _smoothed(values, span) / -np.expm1(np.log1p(-2 / (span + 1)) * np.arange(1, values.shape[-1] + 1))


def discounted_sums(values: Floats, decay: float) -> Floats:
    """Each value, plus `decay` times the sum before. By doubling: each pass reaches twice as far back as the last."""
    reach, total = 1, values.copy()
    while reach < values.shape[-1] and decay**reach > 1e-17:
        total[..., reach:] += decay**reach * total[..., :-reach]
        reach *= 2
    return total


def _smoothed(values: Floats, span: int) -> Floats:
    return discounted_sums(values, 1 - 2 / (span + 1)) * (2 / (span + 1))


def _changes(levels: Floats) -> Floats:
    return levels / np.concatenate([levels[..., :1], levels[..., :-1]], axis=-1) - 1


def _ratio(values: Floats, scale: Floats) -> Floats:
    return np.clip(values / np.where(scale > 0, scale, 1), -_LARGEST, _LARGEST)
