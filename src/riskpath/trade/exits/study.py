"""Train an exit agent, and score it on unseen entries beside plain rules."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riskpath import __version__
from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.market.price_file import PricesLike, as_prices
from riskpath.market.prices import Prices
from riskpath.parallel import Workers, serial_blas
from riskpath.trade.account import Record
from riskpath.trade.backtest import check_counts, first_test_bar
from riskpath.trade.exits.agent import Agent
from riskpath.trade.exits.game import ExitSettings, Trades, market_of, plain_rules, play
from riskpath.trade.exits.skill import exit_skill
from riskpath.trade.features import returns_of
from riskpath.trade.reading import how_read
from riskpath.trade.verdict import Judged, Skill
from riskpath.trade.years import by_year

GAMES, ROUNDS, LEAST_ENTRIES, _VALIDATION = 100, 200, 50, 0.25


@dataclass(frozen=True, eq=False, repr=False)
class ExitStudy(Judged):
    """An exit agent's trades beside those of plain rules, and the verdict on its skill."""

    prices: Prices
    agent: Agent
    periods: dict[str, range]
    """The entries' bars for `training`, `validation` and `test`."""
    gap: int
    trades: dict[str, Trades]
    """The `agent`'s, and each rule's, on every test entry."""
    skill: Skill
    curves: dict[int, list[float]]
    """By window: the mean return on the validation entries after each round."""
    seed: int
    seconds: float

    @property
    def mean_returns(self) -> dict[str, float]:
        return {name: float(trades.returns.mean()) for name, trades in self.trades.items()}

    @property
    def best_rule(self) -> str:
        return max(list(self.trades)[1:], key=self.mean_returns.__getitem__)

    @cached_property
    def games(self) -> dict[str, dict[str, float]]:
        """Each game compounds trades that overlap in time, which no account could do. All get the same entries."""
        picks = np.random.default_rng([self.seed, 3]).integers(len(self.periods["test"]), size=(GAMES, ROUNDS))
        games = {}
        for name, trades in self.trades.items():
            totals = np.prod(1 + trades.returns[picks], axis=1) - 1
            spread = dict(
                zip(
                    ("min", "p25", "median", "p75", "max"),
                    np.percentile(totals, [0, 25, 50, 75, 100]).tolist(),
                    strict=True,
                )
            )
            games[name] = {
                "mean": totals.mean(),
                "sd": totals.std(ddof=1),
                **spread,
                "win_rate": np.mean(trades.returns[picks] > 0),
            }
        return games

    @cached_property
    def accounts(self) -> dict[str, Record]:
        """One position at a time, each bought at the close after the last sale. One that would be sold at once is not
        bought."""
        first, cost = self.periods["test"].start, self.agent.settings.cost
        returns, close = returns_of(self.prices).part(slice(first, None)).from_close(), self.prices.close[0, first:]
        holding = Record(
            np.ones_like(returns.assets), returns, cost, self.prices.bars_per_year, self.prices.times[first:]
        )
        accounts = {}
        for name, trades in self.trades.items():
            positions, moves, entry = np.zeros_like(returns.assets), returns.assets.copy(), 0
            while entry < len(trades.entries):
                if (sale := trades.exits[entry] - first) > entry:
                    positions[0, entry:sale], moves[0, sale] = 1, trades.prices[entry] / close[sale - 1] - 1
                entry = sale + 1
            accounts[name] = replace(holding, positions=positions, returns=returns._replace(assets=moves))
        return accounts | {"buy_and_hold": holding}

    @cached_property
    def by_year(self) -> list[dict[str, Any]]:
        """A row for each calendar year of the agent's account."""
        return by_year(self.accounts["agent"], self.accounts["buy_and_hold"])

    def save(self, path: PathLike) -> None:
        self.agent.save(path)

    def summary(self) -> dict[str, Any]:
        means, own = self.mean_returns, self.trades["agent"]
        return {
            "mean_return": means.pop("agent"),
            "baselines": means,
            "best_rule": self.best_rule,
            "skill": self.skill.summary(),
            "by_year": self.by_year,
            "win_rate": np.mean(own.returns > 0),
            "mean_bars_held": np.mean(own.exits - own.entries),
            "games": self.games,
            "accounts": {name: record.summary() for name, record in self.accounts.items()},
            "periods": {
                name: {"first": self.prices.label(bars[0]), "last": self.prices.label(bars[-1]), "entries": len(bars)}
                for name, bars in self.periods.items()
            },
            "gap_bars": self.gap,
            "settings": self.agent.settings.model_dump(),
            "prices": self.prices.summary(),
            "seed": self.seed,
            "seconds": self.seconds,
            "version": __version__,
        }

    def table(self) -> dict[str, Any]:
        own, times = self.trades["agent"], self.prices.times
        return {
            "entry_date": times[own.entries].astype(str),
            "exit_date": times[own.exits].astype(str),
            "net_return": own.returns,
        }

    def plot(self) -> Any:
        from riskpath.trade.plots import growth

        shown = {
            name.replace("_", " ").capitalize(): self.accounts[name]
            for name in ("agent", "buy_and_hold", self.best_rule)
        }
        return growth(shown)


def study_exits(
    prices: PricesLike = None,
    settings: ExitSettings | None = None,
    *,
    train_from: Any = None,
    test_from: Any = None,
    test_to: Any = None,
    trials: int = 1,
    seed: int = 0,
    workers: Workers | None = None,
    **changes: Any,
) -> ExitStudy:
    """Tests from `test_from` to `test_to`, and otherwise on the second half. `changes` are keys of `ExitSettings`."""
    from riskpath.trade.exits.learning import learn_agent

    started, settings, prices = time.perf_counter(), (settings or ExitSettings()).replace(**changes), as_prices(prices)
    check_counts(trials, seed)
    prices = prices if test_to is None else prices.part(slice(prices.bars_through(test_to, "test to")))
    # No bar serves two periods: neither in a trade that ends late, nor in an indicator that starts early.
    gap = settings.reach + settings.limit
    start = max(settings.reach, 0 if train_from is None else prices.bar_at(train_from, "train from"))
    try:
        first = first_test_bar(prices, test_from, start + 2 * gap + 4 * LEAST_ENTRIES, LEAST_ENTRIES + settings.limit)
    except InputError as error:
        why = (
            f"The indicators reach back {settings.reach} bars, and a gap of {gap} follows both training and validation."
        )
        raise InputError(f"{error.cause} {why}", error.place) from None
    split = first - gap - int(_VALIDATION * (first - start - 2 * gap))
    periods = {
        "training": range(start, split - gap),
        "validation": range(split, first - gap),
        "test": range(first, len(prices) - settings.limit),
    }
    past, workers = market_of(prices.part(slice(first)), settings), workers or Workers()

    def learn(window: int) -> tuple[Agent, list[float]]:
        progress = workers.progress if window == settings.windows[-1] else None
        return learn_agent(
            past, periods["training"], periods["validation"], settings.replace(window=window), seed, progress
        )

    with serial_blas():
        found = dict(Workers(workers.threads).map(learn, settings.windows))
        about = how_read(prices) | {"has_ranges": prices.ranges is not None}
        agent, market = (
            replace(max(found.values(), key=lambda each: max(each[1]))[0], about=about),
            market_of(prices, settings),
        )
        trades = {
            name: play(market, np.array(periods["test"]), rule, settings)
            for name, rule in ({"agent": agent.rule(market)} | plain_rules(settings)).items()
        }
    skill = exit_skill(prices, trades, settings, trials)
    curves = {window: curve for window, (_, curve) in found.items()}
    seconds = time.perf_counter() - started
    return ExitStudy(prices, replace(agent, skill=skill), periods, gap, trades, skill, curves, seed, seconds)
