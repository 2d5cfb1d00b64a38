"""A stochastic reserve in the manner of VM-21, for the block as a whole.

A scenario's reserve is the starting assets (the accounts) plus the greatest present value, at any year end, of
the insurer's accumulated claims and expenses less all its fees and charges; and at least cash surrender value.
"""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.parallel import Workers
from riskpath.results import Result
from riskpath.stats import Estimate, tail_mean
from riskpath.va.engine import Piece, Wanted
from riskpath.va.inputs import BasisLike, GivenScenarios, Policies, prepare
from riskpath.va.kernel import COMPANY_COMPONENTS

LEVELS = {"cte70": 0.7, "cte98": 0.98}
LEFT_OUT = (
    "This is not a statutory VM-21 reserve. It leaves out the prescribed scenario generator, the standard projection "
    "amount, prudent margins, hedging, reinsurance, revenue sharing, taxes, and a model of general account assets: "
    "deficiencies accumulate at the short rate, and policyholders' accounts are never used to meet them."
)
OUTGO = np.array([1, 1, 1, -1, -1, -1, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class Reserve(Result):
    cte70: Estimate
    cte98: Estimate
    account_value: float
    cash_surrender_value: float
    scenario_ids: Array
    greatest_deficiency: Floats
    worst_year: Array
    scenario_reserves: Floats
    record: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        tails = {
            name: {"total": total, "excess_over_cash_value": total - self.cash_surrender_value, "standard_error": error}
            for name, (total, error) in zip(LEVELS, (self.cte70, self.cte98), strict=True)
        }
        values = {"account_value": self.account_value, "cash_surrender_value": self.cash_surrender_value}
        return {**tails, **values, "left_out": LEFT_OUT, **self.record}

    def table(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario_ids,
            "greatest_deficiency": self.greatest_deficiency,
            "year": self.worst_year,
            "reserve": self.scenario_reserves,
        }

    def plot(self) -> Any:
        from riskpath.va.plots import ranked

        return ranked(self.scenario_reserves - self.cash_surrender_value, "Reserve above cash surrender value")


def reserve(
    policies: Policies,
    basis: BasisLike,
    *,
    paths: int | None = None,
    scenarios: GivenScenarios = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> Reserve:
    """CTE70 and CTE98 on real-world scenarios, made from the basis or given."""
    run = prepare(policies, basis, paths, scenarios, seed, workers, real_world=True)
    model, source = run.model, run.source
    year = np.arange(model.steps) // round(1 / model.basis.length)
    greatest, worst_year = np.zeros(source.count), np.zeros(source.count, int)

    def net(piece: Piece) -> Piece:
        return piece._replace(flows=np.einsum("c,ycs->ys", OUTGO, piece.flows[0]))

    # Pieces come one chunk of scenarios after another, so only that chunk's years are ever held.
    pieces = run.pieces(Wanted(COMPANY_COMPONENTS, year, discounted=True), net)
    for chosen, same_paths in groupby(pieces, lambda piece: piece.paths):
        accumulated = np.cumsum(sum(piece.flows for piece in same_paths), axis=0)
        greatest[chosen], worst_year[chosen] = accumulated.max(axis=0), accumulated.argmax(axis=0) + 1
    accounts, floor = float(model.policies["count"] @ model.policies["account"]), model.cash_surrender_value()
    reserves = np.maximum(accounts + greatest, floor)
    cte70, cte98 = (tail_mean(reserves, level, source.batch) for level in LEVELS.values())
    record = run.record()
    return Reserve(cte70, cte98, accounts, floor, source.ids, greatest, worst_year, reserves, record)
