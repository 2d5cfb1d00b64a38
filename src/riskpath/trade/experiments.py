"""The experiments of Moody's talk "Learning to Trade via Direct Reinforcement", each reported as it comes out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.market.price_file import Columns, as_prices
from riskpath.market.prices import Prices
from riskpath.parallel import Workers, serial_blas
from riskpath.results import Result
from riskpath.stats import mean_of
from riskpath.trade.account import Record
from riskpath.trade.artificial import artificial_prices, informed_record
from riskpath.trade.backtest import Backtest, walk_forward
from riskpath.trade.memory import within_memory
from riskpath.trade.skill import skill_of
from riskpath.trade.verdict import Skill

_COSTS, _MOST_RUNS = (0.002, 0.005, 0.01), 10_000
PUBLICATION_LAGS = {
    # Yields, bond returns and realised variance are market figures, known at the month's close.
    "tbl": 0,
    "lty": 0,
    "AAA": 0,
    "BAA": 0,
    # The file pairs each price with a book value that was already public.
    "b/m": 0,
    # Share issues and consumer prices are reported in the month that follows.
    "ntis": 1,
    "infl": 1,
    "ltr": 0,
    "corpr": 0,
    "svar": 0,
    # Dividends and earnings are interpolated between quarters, and earnings are reported a quarter later still.
    "D12": 3,
    "E12": 6,
}
"""Months until each of Goyal and Welch's series is known."""
BYTES_A_RUN = 100_000_000
LEAST_TRADE = 0.01
"""The change of position that counts as a trade."""


class Trial(NamedTuple):
    group: str
    trader: str
    record: Record
    skill: Skill


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(Result):
    name: str
    about: str
    runs: dict[tuple[str, str], dict[str, list[float | None]]]
    """By group and trader: each figure, for each run."""
    shown: list[Trial]
    """The first run."""
    seed: int

    def rows(self) -> list[dict[str, Any]]:
        """Means over the runs. A figure that some run lacks is None, as the mean of the survivors would flatter."""
        rows = []
        for (group, trader), figures in self.runs.items():
            runs = len(figures["sharpe"])
            means = {name: None if None in values else np.array(values).mean() for name, values in figures.items()}
            has_error = runs > 1 and means["sharpe_per_bar"] is not None
            error = mean_of(np.array(figures["sharpe_per_bar"])).standard_error if has_error else None
            rows.append({"group": group, "trader": trader, "runs": runs, **means, "sharpe_per_bar_error": error})
        return rows

    def summary(self) -> dict[str, Any]:
        return {"experiment": self.name, "about": self.about, "results": self.rows(), "seed": self.seed}

    def table(self) -> dict[str, Any]:
        return {name: [row[name] for row in self.rows()] for name in self.rows()[0]}

    def plot(self) -> Any:
        from riskpath.trade.plots import spread_over_runs

        return spread_over_runs(self, "sharpe_per_bar", "Sharpe ratio a bar")


def _trial(group: str, trader: str, run: Backtest, record: Record | None = None) -> Trial:
    """Of the run's own record, or of another on the same bars."""
    if record is None:
        return Trial(group, trader, run.record, run.skill)
    return Trial(group, trader, record, skill_of(record))


def _artificial(seed: int, _: Any) -> Iterator[Trial]:
    """RRL, long or short, on the second half of 10,000 artificial bars. The informed trader knows the true model, and
    its best threshold in hindsight."""
    prices = artificial_prices(seed=seed)
    for cost in _COSTS:
        run = walk_forward(prices, short=True, cost=cost, seed=seed)
        yield _trial(f"{cost:.1%}", "RRL", run)
        yield _trial(
            f"{cost:.1%}", "RRL, online", walk_forward(prices, short=True, cost=cost, training="online", seed=seed)
        )
        yield _trial(f"{cost:.1%}", "Informed", run, informed_record(prices, run.record))


def _heavy_tails(seed: int, _: Any) -> Iterator[Trial]:
    """Traders that maximise the Sharpe ratio and the downside deviation ratio, long or short at a cost of 0.2%, on
    artificial prices with heavy tails."""
    prices = artificial_prices(seed=seed, heavy_tails=True)
    for training in ("staged", "online"):
        for objective in ("sharpe", "downside"):
            run = walk_forward(prices, short=True, cost=0.002, objective=objective, training=training, seed=seed)
            yield _trial(training.title(), objective.title(), run)


def _portfolio(seed: int, _: Any) -> Iterator[Trial]:
    """The softmax trader on three artificial securities and cash, beside buying and holding equal parts."""
    prices = artificial_prices(seed=seed, assets=3)
    for cost in _COSTS:
        run = walk_forward(prices, cost=cost, refit=2500, seed=seed)
        yield _trial(f"{cost:.1%}", "RRL", run)
        yield _trial(f"{cost:.1%}", "Buy and hold", run, run.baselines["buy_and_hold"])


def _sdr(seed: int, _: Any) -> Iterator[Trial]:
    """Stochastic direct reinforcement on artificial prices, with the full gradient and with one that ignores an
    action's effect on later ones."""
    prices = artificial_prices(seed=seed)
    for cost in (0, 0.001, *_COSTS):
        for name, recurrent in (("Recurrent", True), ("Non-recurrent", False)):
            yield _trial(
                f"{cost:.1%}",
                name,
                walk_forward(prices, method="sdr", recurrent=recurrent, short=True, cost=cost, refit=2500, seed=seed),
            )


def _sp500(seed: int, file: Any) -> Iterator[Trial]:
    """The S&P 500 against Treasury bills, long or short at a cost of 0.5%, refitted each year on 20 years. The inputs
    are 12 of Goyal and Welch's series, where the talk had 84. Those that are published late are lagged."""
    inputs = tuple(f"{name}:{lag}" for name, lag in PUBLICATION_LAGS.items())
    prices = as_prices(file, Columns(returns="CRSP_SPvw", cash="Rfree", inputs=inputs))
    split = prices.bar_at("1995-01-01") - prices.bar_at("1969-12-31")
    common: dict[str, Any] = {
        "test_from": "1969-12-31",
        "short": True,
        "cost": 0.005,
        "refit": 12,
        "window": 240,
        "spans": (3, 6, 12),
        "seed": seed,
    }
    run = walk_forward(prices, committee=30, **common)
    records = {"RRL": run.record, "Q-trader": walk_forward(prices, method="q", epochs=10, committee=5, **common).record}
    for group, bars in (("1970-1994", slice(split)), ("After", slice(split - 1, None))):
        for name, record in (records | {"Buy and hold": run.baselines["buy_and_hold"]}).items():
            # An account that was wiped out has no later bars.
            if len(record.net[bars]) > 2:
                yield _trial(group, name, run, record.part(bars))


def _gbpusd(seed: int, file: Any) -> Iterator[Trial]:
    """A downside trader, long or short on the second half of half-hourly GBP/USD. The cost of 0.005% is half of a
    spread of about 1.3 pips; interest is left out."""
    prices: Prices = as_prices(file)
    for name, training in (("RRL", "staged"), ("RRL, online", "online")):
        run = walk_forward(prices, short=True, cost=0.00005, objective="downside", training=training, seed=seed)
        yield _trial("After costs", name, run)
        yield _trial("Before costs", name, run, replace(run.record, cost=0.0))
    yield _trial("After costs", "Buy and hold", run, run.baselines["buy_and_hold"])


EXPERIMENTS: dict[str, tuple[Callable[[int, Any], Iterator[Trial]], int | str]] = {
    "artificial": (_artificial, 100),
    "heavy-tails": (_heavy_tails, 20),
    "portfolio": (_portfolio, 10),
    "sdr": (_sdr, 10),
    "sp500": (_sp500, "Goyal and Welch's monthly file"),
    "gbpusd": (_gbpusd, "a file of half-hourly prices"),
}
"""Each with its usual number of runs, or the file that it needs."""


def experiment(
    name: str, file: Any = None, *, runs: int | None = None, seed: int = 0, workers: Workers | None = None
) -> Experiment:
    name = next((each for each in EXPERIMENTS if each.replace("-", "") == words(name).replace(" ", "")), name)
    if name not in EXPERIMENTS:
        raise InputError(f"must be one of {', '.join(EXPERIMENTS)}, not {name!r}.", "experiment")
    trials, needs = EXPERIMENTS[name]
    if isinstance(needs, str) == (file is None):
        raise InputError(f"needs {needs}." if file is None else "makes its own prices, and takes no file.", name)
    count = (needs if isinstance(needs, int) else 1) if runs is None else runs
    if not 1 <= count <= _MOST_RUNS or seed < 0:
        raise InputError(f"takes 1 to {_MOST_RUNS:,} runs, and a seed that is not negative.", name)
    figures: dict[tuple[str, str], dict[str, list[float | None]]] = {}
    shown: list[Trial] = []
    with serial_blas():
        for _, found in within_memory(workers or Workers(), BYTES_A_RUN).map(
            lambda run: list(trials(seed * _MOST_RUNS + run, file)), range(count)
        ):
            shown = shown or found
            for trial in found:
                for figure, value in _figures(trial).items():
                    figures.setdefault((trial.group, trial.trader), {}).setdefault(figure, []).append(value)
    return Experiment(name, " ".join(str(trials.__doc__).split()), figures, shown, seed)


def _figures(trial: Trial) -> dict[str, float | None]:
    record, sharpe = trial.record, trial.record.sharpe
    return record.figures() | {
        "sharpe_per_bar": None if sharpe is None else sharpe / record.bars_per_year**0.5,
        "trading_frequency": float(np.mean(record.traded > LEAST_TRADE)),
        "skill_found": float(trial.skill.found),
        "wiped_out": float(record.wiped_out),
    }
