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
from riskpath.trade.account import Record, delayed
from riskpath.trade.backtest import schedule, walk_forward
from riskpath.trade.memory import check_memory, within_memory
from riskpath.trade.settings import Settings
from riskpath.trade.skill import skill_of
from riskpath.trade.verdict import Judged, Skill
from riskpath.trade.years import by_year

MAX_SETTINGS, MAX_FIGURES = 1000, 30_000_000
FEWEST_TO_CHOOSE = 3
"""Test bars. Until there are so many, the first setting is followed."""
_FACTS = ("cost", "cash_rate", "borrow_rate", "delay")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Judged):
    """The record of each setting tried, and verdicts that allow for the choice among them."""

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

    @property
    def by_year(self) -> list[dict[str, Any]]:
        """A row for each calendar year of `chosen`."""
        return by_year(self.chosen, self.holding)

    def summary(self) -> dict[str, Any]:
        rows = [{"settings": tried, **record.summary()} for tried, record in zip(self.tried, self.records, strict=True)]
        return {
            "best": rows[self.best] | {"by_year": by_year(self.records[self.best], self.holding)},
            "skill": self.skill.summary(),
            "chosen_as_it_went": {
                **self.chosen.summary(),
                "skill": self.chosen_skill.summary(),
                "by_year": self.by_year,
            },
            "buy_and_hold": self.holding.summary(),
            "tried": rows,
        }

    def table(self) -> dict[str, Any]:
        rows = [
            {name: str(value) for name, value in tried.items()} | record.figures()
            for tried, record in zip(self.tried, self.records, strict=True)
        ]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def plot(self) -> Any:
        from riskpath.trade.plots import growth

        return growth(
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
    """Walk forward with every combination of some settings, and judge the best with allowance for the choice.

    Parameters
    ----------
    vary
        For keys of `Settings`, the values to try.
    workers
        Where the walk-forwards run. Fewer run at once if they would not fit in memory.
    prices, settings, test_from, trials, seed, **changes
        As for `walk_forward`.
    """
    vary, base = fold_keys(vary), (settings or Settings()).replace(**changes)
    for key in set(vary) & set(_FACTS):
        raise InputError("is a fact of the market, not a setting to choose by its results.", key)
    prices, count = as_prices(prices), math.prod(map(len, vary.values()))
    most = min(MAX_SETTINGS, MAX_FIGURES // prices.close.size)
    if not 2 <= count <= most:
        raise InputError(f"gives {count:,} settings, and a sweep of these prices takes 2 to {most:,}.", "vary")
    every = [base.replace(**dict(zip(vary, values, strict=True))) for values in product(*vary.values())]
    largest = max(check_memory(prices, each, schedule(prices, each, test_from)) for each in every)
    workers = within_memory(workers or Workers(), largest)

    records, orders, signals = [], [], []
    job = partial(walk_forward, prices, test_from=test_from, trials=trials, seed=seed)
    with serial_blas():
        for _, run in workers.map(job, every):
            orders.append(delayed(run.positions, base.delay))
            records.append(run.record)
            signals.append(run.signal)

    best = _leader(records)
    rivals = records[:best] + records[best + 1 :]
    skill = skill_of(records[best], rivals, trials, signal=signals[best])

    positions, signal = np.empty_like(orders[0]), np.empty_like(signals[0])
    refits = [start - run.first for start in schedule(prices, base, test_from)]
    for start, stop in pairwise([*refits, len(run.times)]):
        # An order is placed some bars before it fills, and must be chosen by what was known then.
        known = start - base.delay
        leader = _leader([each.part(slice(known)) for each in records]) if known >= FEWEST_TO_CHOOSE else 0
        positions[:, start:stop] = orders[leader][:, start:stop]
        signal[:, start:stop] = signals[leader][:, start:stop]
    chosen = replace(run.idle, positions=positions)

    return Sweep(
        tried=[{key: getattr(each, key) for key in vary} for each in every],
        records=records,
        best=best,
        skill=skill,
        chosen=chosen,
        chosen_skill=skill_of(chosen, trials=trials, signal=signal),
        holding=run.baselines["buy_and_hold"],
        times=run.times,
    )


def _leader(records: Sequence[Record]) -> int:
    """The place of the record with the highest Sharpe ratio. One that was wiped out comes last."""
    return int(np.argmax([record.standing for record in records]))
