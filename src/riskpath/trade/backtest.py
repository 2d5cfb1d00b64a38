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
from riskpath.trade.account import Record, delayed
from riskpath.trade.features import bars_of, feature_names
from riskpath.trade.influence import influences, leanings
from riskpath.trade.memory import check_memory
from riskpath.trade.settings import Settings
from riskpath.trade.skill import skill_of
from riskpath.trade.trader import Trader, fit_bars, responder_for, train_forward
from riskpath.trade.verdict import Judged, Skill
from riskpath.trade.years import by_year

LEAST_TRAINING, LEAST_TEST = 60, 10
COST_MULTIPLES = (0, 0.5, 1, 2, 5, 10)


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Judged):
    """A walk-forward's positions, its record beside plain rules, and the verdict on its skill."""

    prices: Prices
    trader: Trader
    first: int
    """The first test bar."""
    positions: Floats
    """As chosen, by asset and test bar."""
    member_positions: Array
    signal: Floats
    """The leaning behind each executed position, on no particular scale."""
    record: Record
    """It ends early if the account is wiped out."""
    idle: Record
    """Of staying in cash, which has the whole test's returns."""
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
            "buy_and_hold": replace(self.idle, positions=bought / bought.sum(axis=0)),
            "cash": self.idle,
            "moving_average": self._following(np.where(above, 1, -settings.short) / len(close)),
        }

    @property
    def records(self) -> dict[str, Record]:
        """By title."""
        return {"Trader": self.record} | {
            name.replace("_", " ").capitalize(): each for name, each in self.baselines.items()
        }

    @cached_property
    def member_sharpes(self) -> list[float | None]:
        """Each member is the same learner from another seed."""
        return [self._following(each.astype(float)).sharpe for each in np.moveaxis(self.member_positions, 2, 0)]

    @cached_property
    def by_cost(self) -> dict[float, Record]:
        """The same positions at other costs."""
        costs = {min(multiple * (self.settings.cost or 0.001), 0.1) for multiple in COST_MULTIPLES}
        return {cost: replace(self.record, cost=cost) for cost in sorted(costs)}

    @cached_property
    def by_year(self) -> list[dict[str, Any]]:
        """A row for each calendar year of the record."""
        return by_year(self.record, self.baselines["buy_and_hold"])

    def save(self, path: PathLike) -> None:
        self.trader.save(path)

    def summary(self) -> dict[str, Any]:
        return {
            **self.record.summary(),
            **{name: record.summary() for name, record in self.baselines.items()},
            "skill": self.skill.summary(),
            "by_year": self.by_year,
            "beat_holding": self.record.total_return > self.baselines["buy_and_hold"].total_return,
            "member_sharpes": self.member_sharpes,
            "by_cost": [
                {"cost": cost, "sharpe": each.sharpe, "total_return": each.total_return}
                for cost, each in self.by_cost.items()
            ],
            "influence": {name: shares[-1] for name, shares in self.influence.items()},
            "test_from": self.prices.label(self.first),
            "test_to": self.record.date(-1),
            "test_bars": len(self.record.net),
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
        chosen = self.positions[:, : len(self.record.net)].copy()
        if self.record.wiped_out:
            chosen[:, -1] = 0
        columns = {"date": self.record.times.astype(str), **dict(zip(names, chosen, strict=True))}
        if self.settings.delay:
            columns |= {f"executed_{name}": each for name, each in zip(names, self.record.positions, strict=True)}
        return columns | {"net_return": self.record.net}

    def plot(self) -> Any:
        from riskpath.trade.plots import equity_curves

        return equity_curves(self)

    def _following(self, chosen: Floats) -> Record:
        return replace(self.idle, positions=delayed(chosen, self.settings.delay))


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
    """Train a trader on the past, trade the bars that follow, refit, and judge the record.

    Parameters
    ----------
    prices
        Prices, a file, a pandas table, or a list of those for a portfolio. By default the built-in S&P 500.
    settings, **changes
        The trader and its account. `changes` are keys of `Settings`.
    test_from
        The first test bar, as a date or a count of bars. By default half-way.
    trials
        How many settings you have tried on these prices, for the test of skill.
    seed
        For the random numbers.
    progress
        Called after each fit.
    """
    started = time.perf_counter()
    settings = (settings or Settings()).replace(**changes)
    check_counts(trials, seed)
    prices = as_prices(prices)
    starts = schedule(prices, settings, test_from)
    check_memory(prices, settings, starts)
    first = starts[0]

    bars = bars_of(prices, settings)
    trader = train_forward(prices, bars, settings, first, seed, progress)
    positions, members = trader.replay(prices.times, bars)

    returns = bars.returns.part(slice(first, None)).from_close()
    idle = Record(np.zeros_like(positions), returns, settings.cost, prices.bars_per_year, prices.times[first:])
    record = replace(idle, positions=delayed(positions, settings.delay))

    responder = responder_for(settings, len(positions))
    if settings.training == "online":
        # Its weights change at every bar, so a fit does not describe it. The members' vote does.
        leaning = members.mean(axis=2, dtype=float)
    else:
        leaning = leanings(responder, trader.fits, starts, bars.features)
    signal = delayed(leaning, settings.delay)
    skill = skill_of(record, trials=trials, signal=signal)
    shares = influences(responder, trader.fits, starts, bars.features)
    return Backtest(
        prices=prices,
        trader=replace(trader, skill=skill),
        first=first,
        positions=positions,
        member_positions=members,
        signal=signal,
        record=record,
        idle=idle,
        skill=skill,
        influence=dict(zip(feature_names(prices, settings), shares, strict=True)),
        seed=seed,
        seconds=time.perf_counter() - started,
    )


def schedule(prices: Prices, settings: Settings, test_from: Any) -> list[int]:
    """The bars at which a walk-forward fits. The first is the first test bar."""
    first = first_test_bar(prices, test_from, LEAST_TRAINING + settings.delay, LEAST_TEST)
    return fit_bars(settings, first, len(prices))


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
