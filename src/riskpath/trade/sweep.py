"""Trying many settings without fooling oneself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from riskpath.errors import InputError
from riskpath.files.specification import fold_keys
from riskpath.market.price_file import PricesLike, as_prices
from riskpath.parallel import Workers, serial_blas
from riskpath.results import Result
from riskpath.trade.account import Record
from riskpath.trade.backtest import walk_forward
from riskpath.trade.settings import Settings
from riskpath.trade.skill import Skill, skill_of
from riskpath.trade.trader import fit_bars

MAX_SETTINGS, MAX_FIGURES = 1000, 30_000_000
_FACTS = ("cost", "cash_rate", "borrow_rate", "delay")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    tried: list[dict[str, Any]]
    records: list[Record]
    best: int
    """By Sharpe ratio, in hindsight."""
    skill: Skill
    """The best one's, allowing for all that were tried."""
    chosen: Record
    """Of following, from each refit, the setting with the best test record until then. It owes nothing to hindsight."""
    chosen_skill: Skill
    holding: Record
    times: Any

    def summary(self) -> dict[str, Any]:
        rows = [{"settings": tried, **record.summary()} for tried, record in zip(self.tried, self.records, strict=True)]
        return {
            "best": rows[self.best],
            "skill": self.skill._asdict(),
            "chosen_as_it_went": self.chosen.summary() | {"skill": self.chosen_skill._asdict()},
            "buy_and_hold": self.holding.summary(),
            "tried": rows,
        }

    def table(self) -> dict[str, Any]:
        rows = [
            {name: str(value) for name, value in tried.items()} | record.summary()
            for tried, record in zip(self.tried, self.records, strict=True)
        ]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def plot(self) -> Any:
        from riskpath.trade.plots import growth

        return growth(
            self.times,
            {
                "Chosen as it went": self.chosen,
                "Best in hindsight": self.records[self.best],
                "Buy and hold": self.holding,
            },
        )


def sweep(
    prices: PricesLike,
    vary: Mapping[str, Sequence[Any]],
    settings: Settings | None = None,
    *,
    test_from: Any = None,
    trials: int = 1,
    seed: int = 0,
    workers: Workers | None = None,
    **changes: Any,
) -> Sweep:
    """A walk-forward for every combination of the values in `vary`, whose keys are those of `Settings`."""
    vary, base = fold_keys(vary), (settings or Settings()).replace(**changes)
    for key in set(vary) & set(_FACTS):
        raise InputError("is a fact of the market, not a setting to choose by its results.", key)
    prices, count = as_prices(prices), math.prod(map(len, vary.values()))
    most = min(MAX_SETTINGS, MAX_FIGURES // prices.close.size)
    if not 2 <= count <= most:
        raise InputError(f"gives {count:,} settings, and a sweep of these prices takes 2 to {most:,}.", "vary")
    every = [base.replace(**dict(zip(vary, values, strict=True))) for values in product(*vary.values())]
    records = []
    with serial_blas():
        for _, run in (workers or Workers()).map(
            partial(walk_forward, prices, test_from=test_from, trials=trials, seed=seed), every
        ):
            records.append(run.record)
    best = int(np.argmax([record.sharpe for record in records]))
    positions, leader = np.empty_like(run.record.positions), 0
    for start, stop in pairwise([*(np.array(fit_bars(base, run.first, len(prices))) - run.first), len(run.times)]):
        # An order is placed some bars before it fills, and must be chosen by what was known then.
        if (known := start - base.delay) > 2:
            leader = int(np.argmax([each.part(slice(known)).sharpe for each in records]))
        positions[:, start:stop] = records[leader].positions[:, start:stop]
    chosen, tried = (
        replace(run.record, positions=positions),
        [{key: getattr(each, key) for key in vary} for each in every],
    )
    skill = skill_of(records[best], records[:best] + records[best + 1 :], trials)
    return Sweep(
        tried, records, best, skill, chosen, skill_of(chosen, trials=trials), run.baselines["buy_and_hold"], run.times
    )
