"""A block and a basis laid out in steps, as the kernel takes them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.files.specification import within
from riskpath.life import LAST_AGE
from riskpath.life.mortality import AgeOutsideTable
from riskpath.market.scenarios import Source
from riskpath.va.basis import MAX_YEARS, SEXES, Basis
from riskpath.va.block import Block
from riskpath.va.columns import ACCUMULATION, DEATH, RIDERS, WITHDRAWAL
from riskpath.va.kernel import TERMS, TOLERANCE

_NEVER = 10**6
_CERTAIN_DEATH = 700.0


@dataclass(frozen=True, eq=False)
class Model:
    block: Block
    basis: Basis
    policies: Array
    force: Floats
    """Of mortality, by life table and year from the last birthday."""
    steps: int

    @property
    def policy_steps(self) -> int:
        """For one scenario, counting only steps in which a policy can be in force."""
        return int(self.policies["steps"].sum())

    @property
    def surrender_charges(self) -> Floats:
        """By policy year, ending with the zero that then repeats."""
        return np.array([*self.basis.lapse.surrender_charges, 0.0])

    def fund_weights(self, source: Source) -> Floats:
        weights = self.block.fund_weights
        for fund in sorted(set(weights) - set(source.funds)):
            cause = (
                f"the fund {fund!r} is unknown: the scenarios have {', '.join(source.funds)}. Blend it under [funds]."
            )
            self.block.table.refuse(weights[fund] > 0, None, cause)
        return np.transpose([weights.get(fund, np.zeros(len(self.block))) for fund in source.funds]).copy()

    def check_horizon(self, source: Source) -> None:
        years = source.steps * source.length
        cause = (
            f"still in force when the {source.description} end, after {years:g} years. Give longer scenarios, "
            f"or set years = {years:g}."
        )
        self.block.table.refuse(self.policies["steps"] > source.steps, None, cause)

    def assumption_arrays(self) -> tuple[Array, ...]:
        """The kernel's arguments from `force` to `length`."""
        lapse, expenses, length = self.basis.lapse, self.basis.expenses, self.basis.length
        return (
            self.force,
            -np.expm1(-self.force * length),
            1 - (1 - np.array(lapse.rates)) ** length,
            self.surrender_charges,
            expenses.per_policy * length * (1 + expenses.inflation) ** (length * np.arange(1, self.steps + 1)),
            expenses.of_account * length,
            0.5 if lapse.dynamic else 1.0,
            length,
        )

    def deaths(self, row: int) -> Floats:
        """One policy's chance of dying in each of its steps."""
        policy, force = self.policies[row], self.force[self.policies["life_table"][row]]
        ages = policy["age_fraction"] + self.basis.length * np.arange(policy["steps"] + 1)
        return -np.expm1(-np.diff(np.interp(ages, np.arange(len(force) + 1), np.append(0, force.cumsum()))))

    def main_maturity(self) -> float | None:
        """In years: the maturity with the largest guarantees falling due. None if no guarantee has one."""
        due = self.policies["count"] * self.policies["base"].max(axis=1) * self.policies["matures"]
        return float(np.bincount(self.policies["steps"], due).argmax() * self.basis.length) if due.any() else None

    def cash_surrender_value(self) -> float:
        charges = self.surrender_charges
        year = np.minimum((self.policies["duration"] + TOLERANCE).astype(int), len(charges) - 1)
        return float(self.policies["count"] * self.policies["account"] @ (1 - charges[year]))


def build_model(block: Block, basis: Basis) -> Model:
    terms, length = block.terms, basis.length

    def steps_to_reach(years: Floats) -> Array:
        return np.clip(np.ceil((years - TOLERANCE) / length), 0, _NEVER)

    force, life_table, years_of_life = _life_tables(block, basis)
    to_maturity = np.maximum(steps_to_reach(terms["term_years"]), 1)
    to_end = np.minimum(to_maturity, np.ceil(years_of_life / length - 1e-6) + 1)
    if basis.years is None:
        block.table.refuse(
            to_end > MAX_YEARS / length, None, "never ends, with no maturity and no deaths. Set years in the basis."
        )
    horizon = to_end.max() if basis.years is None else steps_to_reach(np.array(basis.years))
    growth_steps = np.clip(np.floor((terms["stop_age"] - terms["age"][:, None] + TOLERANCE) / length), 0, _NEVER)

    policies = np.zeros(len(block), TERMS)
    for name in ("base_fee", "rider_fee", "withdrawal"):
        policies[name] = terms[name] * length
    for name in ("count", "base", "lifetime", "gmwb_runs_down", "withdrawal_rider", "fee_on_base"):
        policies[name] = terms[name]
    policies["account"], policies["duration"] = terms["account_value"], terms["duration_years"]
    policies["life_table"], policies["age_fraction"] = life_table, terms["age"] % 1
    policies["withdrawal_rate"] = _withdrawal_rates(terms) * length
    policies["first_withdrawal"] = steps_to_reach(terms["withdrawal_start_years"])
    policies["fee_weights"] = _fee_weights(terms["has_rider"], policies["withdrawal_rider"])
    policies["ratchet_steps"] = growth_steps * terms["ratchet"]
    policies["rollup"], policies["rollup_steps"] = (1 + terms["rollup"]) ** length, growth_steps
    last_rollup = np.where(terms["rollup_during_withdrawals"], _NEVER, policies["first_withdrawal"])
    policies["rollup_steps"][:, WITHDRAWAL] = np.minimum(growth_steps[:, WITHDRAWAL], last_rollup)
    policies["steps"], policies["cut_short"] = np.minimum(to_end, horizon), to_end > horizon
    policies["matures"] = to_maturity == policies["steps"]
    return Model(block, basis, policies, force, int(policies["steps"].max()))


def _withdrawal_rates(terms: Mapping[str, Array]) -> Floats:
    """Yearly. Income rises with a level base, so an amount with no rate stands for its share of today's base."""
    base, stated = terms["base"][:, WITHDRAWAL], terms["withdrawal_rate"]
    is_implied = ~terms["gmwb_runs_down"] & (stated == 0) & (base > 0)
    return np.divide(terms["withdrawal"], base, out=np.array(stated), where=is_implied)


def _fee_weights(has_rider: Array, withdraws: Array) -> Floats:
    """By policy and rider. The rider fee pays for the living benefit where there is one, withdrawals first."""
    rider = np.select([withdraws, has_rider[:, ACCUMULATION]], [WITHDRAWAL, ACCUMULATION], DEATH)
    return np.eye(len(RIDERS))[rider]


def _life_tables(block: Block, basis: Basis) -> tuple[Floats, Array, Floats]:
    """One table for each sex and age, since improvement follows the generation; and when death is certain."""
    age = block.terms["age"]
    block.table.refuse(age >= LAST_AGE + 1, None, f"the age is past the mortality table's last age, {LAST_AGE}.")
    keys, index = np.unique(2 * age.astype(int) + block.terms["female"], return_inverse=True)
    force, last_age = np.zeros((len(keys), MAX_YEARS + 4)), np.full(len(keys), np.inf)
    faults: dict[int, str] = {}
    for row, key in enumerate(keys.tolist()):
        if (mortality := basis.mortality_of(SEXES[key % 2])) is None:
            continue
        with within("the basis, mortality"):
            try:
                life = mortality.life_table(key // 2)
            except AgeOutsideTable as error:
                faults[row] = error.cause
                continue
        force[row], last_age[row] = _CERTAIN_DEATH, life.ages[-1]
        force[row, : len(life.q) - 1] = -np.log1p(-life.q[:-1])
    block.table.refuse(
        np.isin(index, list(faults)), None, f"the age is outside the table: {next(iter(faults.values()), '')}"
    )
    return force, index, np.maximum(last_age[index] - age, 0)
