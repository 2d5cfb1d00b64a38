"""Popular spending rules, as policies for any household.

A rule sets the withdrawal from savings, and income is added. Money for coming expenses and pensions is set aside first,
and the rule sees what is left, after tax.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Action, Holdings
from riskpath.retire.model.year import Year, draw_to_raise, kept_from_sale, wealth_after_tax
from riskpath.retire.policies.policy import PlanPolicy
from riskpath.retire.policies.reserves import Reserves
from riskpath.retire.policies.withdrawals import Withdrawal, withdrawals_for

RULES = {
    "merton": ("Merton", "Merton's formula, with life expectancy as the horizon"),
    "rmd": ("1/life expectancy", "savings divided by the years you can expect to live, as with an RMD"),
    "kolmogorov": ("Constant ruin chance", "the level amount with a 20% chance of running out, set afresh each year"),
    "pmt": ("PMT/ARVA", "the level payment that uses savings up over life expectancy at the expected return"),
    "rh40": ("RH40", "age / (40 - age/3) percent of savings"),
    "four_percent": ("4% rule", "4% of today's savings, the same real amount every year"),
    "guardrails": (
        "Guardrails",
        "5% of savings, cut by a tenth on passing 6% and raised by a tenth on falling below 4%",
    ),
}
"""Each rule's title, and what it withdraws."""
TAXABLE_FIRST, DEFERRED_FIRST, IN_PROPORTION = ORDERS = ("taxable first", "deferred first", "in proportion")
_OTHER_TITLES = {"optimal": "Best plan", "learned": "Learned", "tuned": "Tuned rule"}
_YEARS_FORESEEN, _FALL_WORTH_SAVING_FOR = 45, 1.2
_MOST_SCALED_WITHDRAWAL = 0.5
"""Scaling a rule up never makes it take more than this share of savings."""
_TINY = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Rule(PlanPolicy):
    """One of the `RULES`, with a fixed mix and an order of withdrawal.

    Attributes
    ----------
    share
        Of savings, in stocks.
    scale
        On what the rule takes from savings.
    order
        One of the `ORDERS`.
    fill
        If not 0, conversions fill the brackets below the one at this place.
    annuitised
        The share of savings that buys an annuity today.
    thrift
        The least share saved of an income that will later fall. It goes to the deferred account as far as it may.
    """

    household: Household
    name: str
    share: float
    scale: float = 1.0
    order: str = TAXABLE_FIRST
    fill: int = 0
    annuitised: float = 0.0
    thrift: float = 0.0
    rh40_extra: float = 0.0

    @property
    def tells_accounts_apart(self) -> bool:
        return False

    def act(self, year: int, status: Array, holdings: Holdings, now: Year, memory: Floats | None) -> Action:
        wealth, purchase, annuity_payments = wealth_after_tax(holdings, now), 0.0, 0.0
        if now.annuity_price is not None:
            purchase = self.annuitised * wealth * (year == 0) * (now.annuity_price > 0)
            annuity_payments = now.needs * holdings.annuity_income + purchase / np.maximum(now.annuity_price, 1)
            wealth = wealth - purchase

        spending, next_memory = np.empty(len(wealth)), None
        for index, paths in self.household.by_status(status):
            last = None if memory is None else memory[paths]
            spending[paths], remembered = self._spending(year, index, wealth[paths], last)
            if remembered is not None:
                next_memory = np.zeros(len(wealth)) if next_memory is None else next_memory
                next_memory[paths] = remembered
        spending += annuity_payments
        spending = self.household.preferences.protect_essential(spending, now.needs)
        if now.subsistence is not None:
            # Nobody lives below subsistence while they have money.
            spending = np.maximum(spending, now.subsistence)
        return self._with_draws(Action(spending, self.share, next_memory, purchase), holdings, now)

    def settings(self) -> dict[str, Any]:
        """All that, with the household, makes this rule."""
        return {name: value for name, value in vars(self).items() if name != "household"}

    def describe(self) -> str:
        """The rule in words."""
        household, tax = self.household, self.household.calendar.tax
        parts = [title_of(self.name) if self.scale == 1 else f"{title_of(self.name)} x {self.scale:g}"]
        if household.returns.has_choice:
            parts.append(f"{self.share:.0%} in stocks")
        if self.thrift:
            parts.append(f"saving {self.thrift:.0%} of income until it falls")
        if household.plan.tax:
            parts.append(self.order)
        if self.fill and tax is not None:
            parts.append(f"converting up to an income of {tax.edges[0, self.fill, 0]:,.0f}")
        if self.annuitised:
            parts.append(f"{self.annuitised:.0%} annuitised today")
        return ", ".join(parts)

    def _spending(self, year: int, status: int, wealth: Floats, memory: Floats | None) -> tuple[Floats, Floats | None]:
        """For paths in one status, leaving annuities aside."""
        reserves, withdrawals = _formulas(self.household, self.rh40_extra)[status]
        covered, free_savings = reserves.split(year, wealth)
        withdrawal, memory = withdrawals[self.name](year, free_savings, memory)
        spending = np.maximum(covered + np.minimum(withdrawal, free_savings), 0)
        income = self.household.income[year, status]
        if self.scale != 1:
            most = np.maximum(spending, income + _MOST_SCALED_WITHDRAWAL * wealth)
            spending = np.where(
                spending > income, np.minimum(income + self.scale * (spending - income), most), spending
            )
        if self.thrift and income_will_fall(self.household, year, status):
            spending = np.minimum(spending, (1 - self.thrift) * income)
        return spending, memory

    def _with_draws(self, action: Action, holdings: Holdings, now: Year) -> Action:
        """The action, with where its money comes from."""
        if now.tax is None:
            return action
        need = action.spending + action.annuity_purchase + now.expense
        whole_draw = draw_to_raise(need, holdings, now, now.tax)
        if self.thrift and now.contribution_room.any():
            return action._replace(deferred_draw=np.minimum(whole_draw, 0))
        if self.order == IN_PROPORTION:
            others = holdings.taxable * kept_from_sale(holdings, now) + holdings.tax_free + _TINY
            draw = np.maximum(whole_draw, 0) * holdings.deferred / (holdings.deferred + others)
            return action._replace(deferred_draw=draw, tax_free_share=holdings.tax_free / others)
        if self.fill:
            room_in_brackets = np.maximum(now.tax.edges[self.fill] - now.taxable_income, 0)
            return action._replace(deferred_draw=room_in_brackets, converted_share=1.0)
        return action._replace(deferred_draw=np.maximum(whole_draw, 0) if self.order == DEFERRED_FIRST else None)


def rules_for(household: Household, rh40_extra: float = 0.0) -> dict[str, Rule]:
    """Each of the `RULES` as published: at the steady mix, drawing the taxable account first, with no annuity."""
    return {name: Rule(household, name, household.steady_share, rh40_extra=rh40_extra) for name in RULES}


def income_will_fall(household: Household, year: int, status: int) -> bool:
    """Whether it falls far enough, as at retirement, to be worth saving for."""
    income = household.income[year : year + _YEARS_FORESEEN, status]
    return bool(income[0] > _FALL_WORTH_SAVING_FOR * income.min())


def title_of(name: str) -> str:
    """How a policy is named to readers."""
    return RULES[name][0] if name in RULES else _OTHER_TITLES.get(name, name)


@lru_cache(maxsize=16)
def _formulas(household: Household, rh40_extra: float) -> list[tuple[Reserves, dict[str, Withdrawal]]]:
    """By status."""
    formulas = []
    for projection in household.projections:
        reserves = Reserves(projection, household.growth)
        _, savings_today = reserves.split(0, np.array([household.wealth_after_tax]))
        formulas.append((reserves, withdrawals_for(household, projection.life, savings_today, rh40_extra)))
    return formulas
