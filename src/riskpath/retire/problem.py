"""A plan laid out year by year, as every solver, learner and rule needs it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.life import LifeTable
from riskpath.market import Returns
from riskpath.retire.plan import Plan
from riskpath.retire.preferences import Utility
from riskpath.retire.terms import Flow
from riskpath.retire.year import KEPT_FROM_EXPENSES, Means, means

UNPAID_PENALTY = 100.0
"""Money short on an expense hurts this many times as much as money off ordinary spending, so that no plan
sets out to skip one."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Arrays run over the years of the plan, year 0 being this one."""

    plan: Plan
    life: LifeTable
    returns: Returns
    incomes: Floats
    """By income and year."""
    expense: Floats

    @cached_property
    def income(self) -> Floats:
        return self.incomes.sum(axis=0)

    @property
    def years(self) -> int:
        return len(self.life.q)

    @cached_property
    def onward(self) -> Floats:
        """What next year counts for in each year: the chance of reaching it, discounted."""
        return (1 - self.life.q) / (1 + self.plan.time_preference)

    @cached_property
    def estate_weight(self) -> Floats:
        """What the estate left at the end of each year counts for."""
        return self.plan.bequest * self.life.q / (1 + self.plan.time_preference)

    @cached_property
    def later_weight(self) -> Floats:
        """What everything after each year's spending counts for, that spending counting for 1."""
        weight = self.estate_weight.copy()
        for year in reversed(range(self.years - 1)):
            weight[year] += self.onward[year] * (1 + weight[year + 1])
        return weight

    @cached_property
    def typical_spending(self) -> float:
        """Wealth and income spread evenly over the expected life: the plan's scale of money."""
        alive = self.life.survival()
        return float((self.plan.wealth + alive @ self.income) / alive.sum())

    @cached_property
    def steady_share(self) -> float:
        return self.returns.steady_share(self.plan.risk_aversion)

    @cached_property
    def growth(self) -> float:
        """The typical gross return of the steady mix."""
        return float(np.exp(self.returns.log_moments(self.steady_share)[0]))

    @cached_property
    def later_income(self) -> Floats:
        """The expected present value of income after each year, with the bequest threshold counted as income."""
        value = self.estate_weight * self.plan.bequest_threshold / self.growth
        for year in reversed(range(self.years - 1)):
            value[year] += self.onward[year] * (self.income[year + 1] + value[year + 1]) / self.growth
        return value

    @property
    def kept(self) -> float:
        return KEPT_FROM_EXPENSES * self.typical_spending

    @cached_property
    def is_concave(self) -> bool:
        """Help and unpaid expenses both cushion being poor, which bends the value of wealth the other way."""
        return not self.plan.subsistence and bool(np.all(self.expense <= np.maximum(self.income - self.kept, 0)))

    def year_of(self, age: int) -> int:
        if age not in self.life.ages:
            raise InputError(f"{age} is not one of the plan's ages, {self.plan.age} to {self.life.ages[-1]}.", "age")
        return int(age) - self.plan.age

    def means(self, year: Array, wealth: Floats) -> Means:
        return means(wealth, self.income[year], self.expense[year], self.kept, self.plan.subsistence)

    def utility(self, unit: Array = None) -> Utility:
        return Utility(self.plan.risk_aversion, self.typical_spending if unit is None else unit)

    def year_utility(self, utility: Utility, spending: Floats, unpaid: Floats) -> Floats:
        if not unpaid.any():
            return utility(spending)
        return utility(spending) - UNPAID_PENALTY * utility.marginal(self.typical_spending) * unpaid

    def protected(self, spending: Floats) -> Floats:
        """What is spent where plain utility would choose `spending`."""
        return spending

    def estate_spending(self, estate: Array) -> Array:
        """The yearly spending that an estate is felt to equal, for each of the `bequest` years it counts for."""
        return self.plan.bequest_threshold + estate / self.plan.bequest


def by_year(flows: tuple[Flow, ...], ages: range, plan: Plan) -> Floats:
    """By flow and year, in today's prices."""
    amounts = np.zeros((len(flows), len(ages)))
    for row, flow in zip(amounts, flows, strict=True):
        paid = flow.during(ages)
        row[paid.start - ages.start : paid.stop - ages.start] = flow.amount
        if getattr(flow, "indexed", None) is False:
            row /= (1 + plan.inflation) ** np.arange(len(ages))
    return amounts


@lru_cache(maxsize=16)
def problem_of(plan: Plan) -> Problem:
    if not plan.is_plain:
        raise InputError(
            "this takes a plan for one person with no accounts, annuities or limits on spending. For others, use "
            "advise, solve, learn or check."
        )
    life = plan.life_table()
    returns = plan.market.returns(plan.risk_aversion)
    problem = Problem(
        plan, life, returns, by_year(plan.income, life.ages, plan), by_year(plan.expense, life.ages, plan).sum(axis=0)
    )
    check_expenses(problem)
    return problem


def check_expenses(problem: Problem) -> None:
    if not problem.expense.any():
        return
    growth = 1 + max(problem.returns.moments(share)[0] for share in (0, 1))
    left = problem.plan.wealth + np.cumsum((problem.income - problem.expense) / growth ** np.arange(problem.years))
    short = np.flatnonzero((left <= 0) & (problem.life.survival() > 0.5))
    if short.size:
        raise InputError(
            f"by age {problem.life.ages[short[0]]} the expenses come to more than all wealth and income, "
            "even with nothing else spent.",
            "expense",
        )
