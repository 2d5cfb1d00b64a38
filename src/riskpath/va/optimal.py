"""The fair fee of a GMWB whose holders act to get the most from it."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from riskpath import __version__
from riskpath.errors import InputError, warn
from riskpath.parallel import Workers, serial_blas
from riskpath.results import Result
from riskpath.va.assumptions import contract_assumptions, digest
from riskpath.va.fees import NoFairFee, search_fee
from riskpath.va.holder import OPTIMAL, STATIC, SURRENDERING, Contract, Holder, Outcome, Terms
from riskpath.va.inputs import BasisLike, Policies, as_basis, as_block
from riskpath.va.model import Model, build_model

MAX_WORK, MOST_WITHDRAWALS, LARGEST_ACCOUNT = 5e6, 1500, 1000
_FINE, _KEPT = 3, 64


@dataclass(frozen=True, eq=False, repr=False)
class OptimalFee(Result):
    rider_fee: float
    """When holders choose each withdrawal, from nothing to all of the guarantee left."""
    with_surrender: float | None
    """When they may also give the guarantee up and take the whole account. None if no fee pays for that."""
    static_fee: float
    grid_error: float
    """How far `rider_fee` moved on a grid three times as fine. Its error is several times less."""
    penalty: float
    policy_id: str
    guarantee: float
    behaviour: Outcome
    surrendering: Outcome | None
    """These two show that policy's choices, each at its own fee."""
    record: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        figures = {name: column[0] for name, column in self.table().items()}
        return figures | {"standard_error": 0.0, "behaviour": "optimal", "penalty": self.penalty, **self.record}

    def table(self) -> dict[str, Any]:
        return {name: [getattr(self, name)] for name in ("rider_fee", "with_surrender", "static_fee", "grid_error")}

    def plot(self) -> Any:
        from riskpath.va.plots import holder_policy

        return holder_policy(self.behaviour, self.guarantee)


def optimal_fee(
    policies: Policies, basis: BasisLike, *, penalty: float = 0.1, workers: Workers | None = None
) -> OptimalFee:
    """By backward induction, so with no sampling error. The insurer keeps `penalty` of whatever is taken above the
    contractual withdrawal. A feature that would need a third state variable is refused by name."""
    if not 0 <= penalty <= 1:
        raise InputError(f"must be from 0 to 1, not {penalty:g}. For 10%, write 0.1.", "penalty")
    basis, workers, started = as_basis(basis), (workers or Workers()).local, time.perf_counter()
    model = build_model(as_block(policies, basis), basis)
    _refuse_features(model)
    contracts, weights = _contracts(model)
    discounts = np.exp(np.diff(basis.market.yields.log_discount(basis.length * np.arange(model.steps + 1))))
    terms = Terms(basis.length, basis.market.equity_volatility, discounts, penalty)
    holders: dict[tuple[Contract, int], Holder] = {}

    def solved(contract: Contract, fee: float, behaviour: int, fineness: int) -> Outcome:
        holder = holders.get((contract, fineness)) or Holder(contract, terms, fineness)
        if len(weights) <= _KEPT:
            holders[contract, fineness] = holder
        return holder.solve(fee, behaviour)

    def fair(behaviour: int) -> tuple[float, float]:
        @cache
        def cost(fee: float, fineness: int = 1) -> float:
            run = workers.part(behaviour, 3).map(
                lambda each: solved(each, fee, behaviour, fineness).cost, list(weights)
            )
            return sum(weights[contract] * each for contract, each in run)

        rough, slope = search_fee(cost)
        fee = max(float(rough - cost(rough, _FINE) / slope), 0.0)
        return fee, abs(fee - rough)

    with serial_blas():
        static = fair(STATIC)[0]
        try:
            fee, moved = fair(OPTIMAL)
        except NoFairFee as error:
            raise NoFairFee(
                f"{error} An optimal holder can draw more than the account could ever pay for. The static fee is "
                f"{static * 1e4:.2f} bp."
            ) from None
        try:
            surrender: float | None = fair(SURRENDERING)[0]
        except NoFairFee:
            surrender = None
        row = int(np.argmax(model.policies["count"] * model.policies["base"][:, 2]))
        shown = solved(contracts[row], fee, OPTIMAL, 2)
        leaving = None if surrender is None else solved(contracts[row], surrender, SURRENDERING, 2)
    if moved > 3e-4:
        warn(f"the fee moved by {moved * 1e4:.1f} bp on a finer grid, as the value here changes little with the fee.")
    record = {
        "policies": len(contracts),
        "projection_seconds": time.perf_counter() - started,
        "in_force_at_horizon": None,
        "rates_certain": True,
        "version": __version__,
        "seed": None,
        "input_hashes": {"policies": model.block.digest(), "basis": digest(basis)},
        "assumptions": contract_assumptions(model)
        | {"Penalty": f"{100 * penalty:.4g}% above the contractual withdrawal"},
    }
    guarantee = float(model.policies["base"][row, 2])
    return OptimalFee(
        fee, surrender, static, moved, penalty, str(model.block.ids[row]), guarantee, shown, leaving, record
    )


def _refuse_features(model: Model) -> None:
    basis, terms = model.basis, model.block.terms
    others = set(model.block.fund_weights) - {"equity", "bond", "cash"}
    in_basis = {
        "market.rate_volatility": basis.market.rate_volatility > 0,
        "lapse.rates": any(basis.lapse.rates),
        "lapse.surrender_charges (the penalty takes their place)": any(basis.lapse.surrender_charges),
        "years that end before maturity": (model.policies["cut_short"] & np.isfinite(terms["term_years"])).any(),
    }
    in_policies = {
        "gmdb": terms["has_rider"][:, 0],
        "gmab": terms["has_rider"][:, 1],
        "a policy with no gmwb": ~terms["has_rider"][:, 2],
        "rollup": terms["rollup"].any(axis=1),
        "ratchet": terms["ratchet"].any(axis=1),
        "lifetime": terms["lifetime"],
        "fee_on = base": terms["fee_on_base"],
        "a deferred withdrawal": terms["has_rider"][:, 2] & (model.policies["first_withdrawal"] > 0),
        "a blank term_years": np.isinf(terms["term_years"]),
        **{f"the fund {fund}": model.block.fund_weights[fund] > 0 for fund in sorted(others)},
    }
    rows = np.array(model.block.table.row_numbers)
    found = [
        f"{name} (row {rows[has][0]}{f' and {has.sum() - 1:,} more' * int(has.sum() > 1)})"
        for name, has in in_policies.items()
        if has.any()
    ]
    found += [f"the basis's {name}" for name, has in in_basis.items() if has]
    if found:
        raise InputError(
            f"optimal behaviour cannot model {'; '.join(found)}. It takes a plain GMWB with a term, under certain "
            "rates and no lapses.",
            model.block.table.name,
        )


def _contracts(model: Model) -> tuple[list[Contract], dict[Contract, float]]:
    """Each policy's contract, and the guarantee in force on each distinct one."""
    policies, table = model.policies, model.block.table
    guarantee = policies["base"][:, 2]
    accounts, withdrawals = (
        policies["account"] / guarantee,
        np.maximum(policies["withdrawal"] / guarantee, policies["withdrawal_rate"]),
    )
    table.refuse(
        withdrawals < 1 / MOST_WITHDRAWALS,
        None,
        f"gmwb lasts for over {MOST_WITHDRAWALS:,} withdrawals. Use a longer step.",
    )
    table.refuse(accounts > LARGEST_ACCOUNT, None, f"the account is over {LARGEST_ACCOUNT:,} times gmwb.")
    equity = model.block.fund_weights.get("equity", np.zeros(len(policies)))
    contracts, work = [], 0.0
    weights: dict[Contract, float] = defaultdict(float)
    for row, figures in enumerate(
        np.column_stack([accounts, withdrawals, model.block.terms["base_fee"], equity]).round(12).tolist()
    ):
        contracts.append(Contract._make([*figures, tuple(model.deaths(row).tolist())]))
        if (
            contracts[-1] not in weights
            and (work := work + len(contracts[-1].deaths) * max(40, 2 / figures[1])) > MAX_WORK
        ):
            raise InputError(
                f"has too many distinct contracts for optimal behaviour: {len(weights):,} reach the limit. Group them "
                "with count, or use a longer step.",
                table.name,
            )
        weights[contracts[-1]] += policies["count"][row] * guarantee[row]
    return contracts, weights
