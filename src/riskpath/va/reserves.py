"""A stochastic reserve in the manner of VM-21, for the block as a whole: tail means of the scenario reserves."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.parallel import Workers
from riskpath.results import Result
from riskpath.stats import Estimate, known, tail_mean
from riskpath.va.deficiency import OUTGO, accumulated_deficiencies, scenario_reserves
from riskpath.va.engine import Piece, Wanted
from riskpath.va.inputs import BasisLike, GivenScenarios, Policies, prepare
from riskpath.va.kernel import BALANCES, COMPANY_COMPONENTS

LEVELS = {"cte70": 0.7, "cte98": 0.98}
LEFT_OUT = (
    "This is not a statutory VM-21 reserve. It leaves out the prescribed scenario generator, the standard projection "
    "amount, prudent margins, hedging, reinsurance, revenue sharing, taxes, and a model of general account assets: "
    "deficiencies accumulate at the short rate."
)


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
            name: {
                "total": total,
                "excess_over_cash_value": total - self.cash_surrender_value,
                "standard_error": known(error),
            }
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

    def outgo_and_accounts(piece: Piece) -> Piece:
        flows = piece.flows[0]
        return piece._replace(flows=np.array([OUTGO @ flows[:, : len(OUTGO)], flows[:, len(OUTGO)]]))

    # Pieces come one chunk of scenarios after another, so only that chunk's years are ever held.
    wanted = Wanted((*COMPANY_COMPONENTS, *BALANCES), year, discounted=True)
    for chosen, same_paths in groupby(run.pieces(wanted, outgo_and_accounts), lambda piece: piece.paths):
        outgo, accounts_in_force = np.asarray(sum(piece.flows for piece in same_paths))
        deficiencies = accumulated_deficiencies(outgo, accounts_in_force, periods_a_year=1)
        greatest[chosen], worst_year[chosen] = deficiencies.max(axis=0), deficiencies.argmax(axis=0) + 1
    accounts, floor = float(model.policies["count"] @ model.policies["account"]), model.cash_surrender_value()
    reserves = scenario_reserves(greatest, accounts, floor)
    # Means are taken above the floor, so that a reserve at the floor is exactly that.
    excesses = [tail_mean(reserves - floor, level, source.batch) for level in LEVELS.values()]
    cte70, cte98 = (Estimate(floor + excess, error) for excess, error in excesses)
    record = run.record()
    return Reserve(cte70, cte98, accounts, floor, source.ids, greatest, worst_year, reserves, record)
