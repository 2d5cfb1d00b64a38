"""The walk-forward: fit on the past, trade the bars that follow, and repeat; then the record beside plain rules."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riskpath import __version__
from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.market.price_file import PricesLike, as_prices
from riskpath.market.prices import Prices
from riskpath.parallel import Progress
from riskpath.results import Result
from riskpath.trade.account import Record, delayed
from riskpath.trade.features import bars_of, feature_names
from riskpath.trade.settings import Settings
from riskpath.trade.skill import Skill, skill_of
from riskpath.trade.trader import Trader, fit_bars, method_for, train_forward

LEAST_TRAINING, LEAST_TEST = 60, 10
COST_MULTIPLES = (0, 0.5, 1, 2, 5, 10)


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Result):
    prices: Prices
    trader: Trader
    first: int
    """The first test bar."""
    positions: Floats
    """As chosen, by asset and test bar."""
    member_positions: Array
    record: Record
    skill: Skill
    influence: dict[str, Floats]
    """By input and fit: its mean effect on the decision, as a share of the largest."""
    seed: int
    seconds: float

    @property
    def settings(self) -> Settings:
        return self.trader.settings

    @property
    def times(self) -> Array:
        return self.prices.times[self.first :]

    @property
    def average_bars(self) -> int:
        """Of the moving-average rule: ten months, or 200 bars if those are shorter."""
        return int(np.clip(round(self.prices.bars_per_year * 10 / 12), 2, 200))

    @cached_property
    def baselines(self) -> dict[str, Record]:
        close, settings = self.prices.close, self.settings
        bought = close[:, self.first :] / close[:, self.first, None]
        totals, counts = close.cumsum(axis=1), np.minimum(np.arange(1, len(self.prices) + 1), self.average_bars)
        above = (close * counts > totals - delayed(totals, self.average_bars))[:, self.first :]
        return {
            "buy_and_hold": replace(self.record, positions=bought / bought.sum(axis=0)),
            "cash": replace(self.record, positions=np.zeros_like(bought)),
            "moving_average": self._following(np.where(above, 1, -settings.short) / len(close)),
        }

    @property
    def records(self) -> dict[str, Record]:
        """By title."""
        return {"Trader": self.record} | {
            name.replace("_", " ").capitalize(): each for name, each in self.baselines.items()
        }

    @cached_property
    def member_sharpes(self) -> list[float]:
        """Each member is the same learner from another seed."""
        return [self._following(each.astype(float)).sharpe for each in np.moveaxis(self.member_positions, 2, 0)]

    @cached_property
    def by_cost(self) -> dict[float, Record]:
        """The same positions at other costs."""
        costs = {min(multiple * (self.settings.cost or 0.001), 0.1) for multiple in COST_MULTIPLES}
        return {cost: replace(self.record, cost=cost) for cost in sorted(costs)}

    def save(self, path: PathLike) -> None:
        self.trader.save(path)

    def summary(self) -> dict[str, Any]:
        return {
            **self.record.summary(),
            **{name: record.summary() for name, record in self.baselines.items()},
            "skill": self.skill._asdict(),
            "beat_holding": self.record.total_return > self.baselines["buy_and_hold"].total_return,
            "member_sharpes": self.member_sharpes,
            "by_cost": [
                {"cost": cost, "sharpe": each.sharpe, "total_return": each.total_return}
                for cost, each in self.by_cost.items()
            ],
            "influence": {name: shares[-1] for name, shares in self.influence.items()},
            "test_from": self.prices.label(self.first),
            "test_bars": len(self.times),
            "fits": len(self.trader.fits),
            "settings": self.settings.model_dump(),
            "prices": self.prices.summary(),
            "seed": self.seed,
            "seconds": self.seconds,
            "version": __version__,
        }

    def table(self) -> dict[str, Any]:
        """A row holds the position chosen at its close, and what the one before earned, less that close's cost."""
        names = ["position"] if len(self.positions) == 1 else [f"weight_{name}" for name in self.prices.names]
        columns = {"date": self.times.astype(str), **dict(zip(names, self.positions, strict=True))}
        if self.settings.delay:
            columns |= {f"executed_{name}": each for name, each in zip(names, self.record.positions, strict=True)}
        return columns | {"net_return": self.record.net}

    def plot(self) -> Any:
        from riskpath.trade.plots import equity_curves

        return equity_curves(self)

    def _following(self, chosen: Floats) -> Record:
        return replace(self.record, positions=delayed(chosen, self.settings.delay))


def walk_forward(
    prices: PricesLike = None,
    settings: Settings | None = None,
    *,
    test_from: Any = None,
    trials: int = 1,
    seed: int = 0,
    progress: Progress | None = None,
    **changes: Any,
) -> Backtest:
    """Tests from `test_from`, a date or a count of bars, and otherwise on the second half. `changes` are keys of
    `Settings`. `trials` counts the settings that you have tried on these prices, for the test of skill."""
    started, settings = time.perf_counter(), (settings or Settings()).replace(**changes)
    check_counts(trials, seed)
    prices = as_prices(prices)
    first, bars = (
        first_test_bar(prices, test_from, LEAST_TRAINING + settings.delay, LEAST_TEST),
        bars_of(prices, settings),
    )
    trader = train_forward(prices, bars, settings, first, seed, progress)
    positions, members = trader.replay(prices.times, bars)
    returns = bars.returns.part(slice(first, None)).from_close()
    record = Record(delayed(positions, settings.delay), returns, settings.cost, prices.bars_per_year)
    method, influence = method_for(settings, len(positions)), []
    for fit, start in zip(trader.fits, fit_bars(settings, first, len(prices)), strict=True):
        seen = bars.features[..., max(start - 256, 0) : start + 1]
        nudges = 0.1 * np.eye(seen.shape[1], dtype=np.float32)[..., None]
        effects = np.array(
            [
                np.abs((method.drive(fit, seen + nudge) - method.drive(fit, seen - nudge)).mean(axis=2)).mean()
                for nudge in nudges
            ]
        )
        influence.append(effects / (effects.max() or 1))
    shares = dict(zip(feature_names(prices, settings), np.transpose(influence), strict=True))
    return Backtest(
        prices,
        trader,
        first,
        positions,
        members,
        record,
        skill_of(record, trials=trials),
        shares,
        seed,
        time.perf_counter() - started,
    )


def check_counts(trials: int, seed: int) -> None:
    if not 1 <= trials <= 10**9:
        raise InputError(f"must be from 1 to 1,000,000,000, not {trials}.", "trials")
    if seed < 0:
        raise InputError(f"cannot be negative, and is {seed}.", "seed")


def first_test_bar(prices: Prices, test_from: Any, before: int, after: int) -> int:
    """It needs so many bars before it, and so many from it on."""
    if len(prices) < before + after:
        raise InputError(
            f"has {len(prices):,} bars, and needs at least {before + after:,}: {before:,} to learn from and {after:,} "
            "to test on.",
            prices.name,
        )
    first = (
        int(np.clip(len(prices) // 2, before, len(prices) - after)) if test_from is None else prices.bar_at(test_from)
    )
    if not before <= first <= len(prices) - after:
        raise InputError(
            f"leaves {first:,} bars to learn from and {max(len(prices) - first, 0):,} to test on, and at least "
            f"{before:,} and {after:,} are needed. Choose from {prices.label(before)} to "
            f"{prices.label(len(prices) - after)}.",
            "test from",
        )
    return first
