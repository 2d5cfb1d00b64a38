"""The exit game, under NumPy or JAX: a long position bought at a close, and at each close a choice to hold or sell."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.errors import InputError
from riskpath.files.specification import Number, Specification, Whole, between
from riskpath.market.prices import Prices
from riskpath.trade.exits.indicators import REACH, indicators
from riskpath.trade.settings import Cost

WINDOWS, _AT_ONCE = (5, 10), 50_000

Rule = Callable[[Array, Floats], Array]
"""From the entries' bars, and their gains at each close by entry and age from 0, to whether to sell there."""


class ExitSettings(Specification):
    cost: Cost = 0.001
    """Paid on buying, and again on selling."""
    stop: Annotated[Number, between(0.0001, 0.99, rate=True)] = 0.04
    limit: Annotated[Whole, between(1, 250)] = 20
    discount: Annotated[Number, between(0.5, 1, rate=True)] = 0.99
    window: Annotated[Whole, between(1, 50)] | None = None
    """Bars of indicators that the agent sees. Unless given, validation picks 5 or 10."""
    steps: Annotated[Whole, between(1000, 10**8)] = 2_000_000

    @property
    def windows(self) -> tuple[int, ...]:
        return (self.window,) if self.window else WINDOWS

    @property
    def reach(self) -> int:
        """How many bars before its own a decision depends on."""
        return REACH + max(self.windows) - 1


class Market(NamedTuple):
    """Where a file has closes only, they stand for the opens and lows too."""

    opening: Array
    low: Array
    close: Array
    indicators: Array


class Trades(NamedTuple):
    entries: Array
    exits: Array
    prices: Floats
    """Of the sales."""
    returns: Floats


def market_of(prices: Prices, settings: ExitSettings) -> Market:
    if len(prices.names) > 1:
        raise InputError("an exit agent holds one asset.", prices.name)
    opening, high, low = [prices.close[0]] * 3 if prices.ranges is None else prices.ranges
    return Market(opening, low, prices.close[0], indicators(prices.close[0], high, low, settings.stop))


def observe(market: Market, bar: Array, age: Array, paid: Array, settings: ExitSettings, window: int) -> Array:
    xp = namespace(bar)
    seen = market.indicators[bar[:, None] - xp.arange(window)].reshape(len(bar), -1)
    gain = xp.clip((market.close[bar] / paid - 1) / settings.stop, -1, 5)
    return xp.concat([seen, xp.stack([4 * age / settings.limit - 2, gain], axis=1)], axis=1).astype(xp.float32)


def hold(market: Market, bar: Array, paid: Array, settings: ExitSettings) -> tuple[Array, Array]:
    """Through this bar: whether the stop was hit, and its fill or else the close. A worse open is what a stop gets."""
    xp, level = namespace(bar), paid * (1 - settings.stop)
    stopped = market.low[bar] <= level
    return stopped, xp.where(stopped, xp.minimum(market.opening[bar], level), market.close[bar])


def trade_return(price: Array, paid: Array, settings: ExitSettings) -> Array:
    return price / paid * (1 - settings.cost) ** 2 - 1


def play(market: Market, entries: Array, rule: Rule, settings: ExitSettings) -> Trades:
    """Every entry must have the whole limit ahead of it."""
    parts, ages = [], np.arange(settings.limit + 1)
    for some in np.array_split(entries, -(-len(entries) * len(ages) // _AT_ONCE)):
        bars, paid = some[:, None] + ages, market.close[some, None]
        stopped, prices = hold(market, bars, paid, settings)
        stopped[:, 0], prices[:, :1] = False, paid
        age = np.argmax(stopped | rule(some, market.close[bars] / paid - 1) | (ages == settings.limit), axis=1)
        sold = prices[np.arange(len(some)), age]
        parts.append((some, some + age, sold, trade_return(sold, paid[:, 0], settings)))
    return Trades(*map(np.concatenate, zip(*parts, strict=True)))


def plain_rules(settings: ExitSettings) -> dict[str, Rule]:
    """Each is under the same stop and limit. The profit to take and the trail are the size of the stop."""

    def after(bars: int) -> Rule:
        return lambda _, gains: np.arange(gains.shape[1]) >= bars

    held = sorted({bars for bars in (5, 10, 20) if bars < settings.limit} | {settings.limit})
    return {
        "exit_at_once": after(0),
        **{f"hold_{bars}": after(bars) for bars in held},
        "first_profit": lambda _, gains: trade_return(1 + gains, 1, settings) > 0,
        "take_profit": lambda _, gains: gains >= settings.stop,
        "trailing_stop": lambda _, gains: 1 + gains <= (1 - settings.stop) * np.maximum.accumulate(1 + gains, axis=1),
    }
