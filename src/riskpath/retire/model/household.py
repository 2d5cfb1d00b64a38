"""A plan laid out by year and status, as every solver, learner and rule needs it. One person is a household of one.

The aim is the greatest expected value of

    sum over years t of  beta^t [ w(s_t) u(c_t) while anyone is alive  +  beta k u(estate) at the last death ],

where s_t is the status and w = needs^gamma its weight. The certainty equivalent is the level spending that, with an
estate to match, is worth as much.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.life import LifeTable
from riskpath.market import Returns
from riskpath.retire.model.owners import pass_to_survivor
from riskpath.retire.model.preferences import Preferences
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.statuses import Chain
from riskpath.retire.model.year import Budget, Year, budget, pick, wealth_after_tax
from riskpath.retire.plan import Plan

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Projection:
    """A status as though its income lasted until the last death. Rules and learners start from this rough view.

    Arrays run over the years of the plan, and money is after tax.
    """

    life: LifeTable
    incomes: Floats
    """By income and year."""
    expense: Floats
    survival_discount: Floats
    """What next year counts for in each year: the chance of reaching it, discounted."""
    estate_weight: Floats
    """What the estate left at the end of each year counts for."""
    later_income: Floats
    """The expected present value of income after each year, with the bequest threshold counted as income."""

    @cached_property
    def income(self) -> Floats:
        return self.incomes.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Household:
    """A laid-out plan. Year 0 is this one, and status 0 is today's.

    Attributes
    ----------
    calendar
        Every year at once: each array runs by year first and status last.
    opening
        Today's holdings.
    incomes
        After tax, by status, income and year.
    """

    plan: Plan
    chain: Chain
    calendar: Year
    opening: Holdings
    incomes: Floats
    returns: Returns

    @property
    def years(self) -> int:
        return len(self.chain.transitions)

    @property
    def status_count(self) -> int:
        return len(self.chain.statuses)

    @cached_property
    def life(self) -> LifeTable:
        """Until the last death, by your age."""
        return LifeTable(self.plan.age, self.chain.last_death_rates(0), "the last survivor")

    @cached_property
    def income(self) -> Floats:
        """After tax, by year and status."""
        return self.incomes.sum(axis=1).T

    @cached_property
    def wealth_after_tax(self) -> float:
        """Today's savings, less about what drawing them will cost in tax."""
        today = self.holdings_with(np.array([self.plan.wealth]))
        return float(wealth_after_tax(today, pick(self.calendar, 0, np.zeros(1, int)))[0])

    @cached_property
    def typical_spending(self) -> float:
        """Wealth and income spread evenly over the expected life: the plan's scale of money."""
        survival = self.life.survival()
        return float((self.wealth_after_tax + survival @ self.income[:, 0]) / survival.sum())

    @property
    def negligible_amount(self) -> float:
        """No more than this counts as nothing, since tax arithmetic leaves rounding where there should be a zero."""
        return 0.0 if self.calendar.tax is None else _ROUNDING * self.typical_spending

    @cached_property
    def preferences(self) -> Preferences:
        plan = self.plan
        return Preferences(
            plan.risk_aversion,
            self.typical_spending,
            plan.essential or None,
            plan.bequest or None,
            plan.bequest_threshold,
        )

    @cached_property
    def steady_share(self) -> float:
        """The best constant stock share for someone with no income."""
        return self.returns.steady_share(self.plan.risk_aversion)

    @cached_property
    def growth(self) -> float:
        """The typical gross return of that mix."""
        return float(np.exp(self.returns.log_moments(self.steady_share)[0]))

    @property
    def discount(self) -> float:
        """What next year's utility counts for, beta."""
        return 1 / (1 + self.plan.time_preference)

    @cached_property
    def status_weight(self) -> Floats:
        """What a year's utility counts for in each status, w."""
        return self.chain.needs**self.plan.risk_aversion

    @cached_property
    def estate_weight(self) -> Floats:
        """By year and status, what the estate at the year's end counts for."""
        return self.discount * self.plan.bequest * self.chain.last_death

    @cached_property
    def later_weight(self) -> Floats:
        """By year and status, what everything after the year's spending counts for."""
        weight = self.estate_weight.copy()
        for year in reversed(range(self.years - 1)):
            weight[year] += self.discount * self.chain.transitions[year] @ (self.status_weight + weight[year + 1])
        return weight

    @cached_property
    def projections(self) -> list[Projection]:
        """By status."""
        return [self._project(status) for status in range(self.status_count)]

    @cached_property
    def is_concave(self) -> bool:
        """Help and unpaid expenses both cushion being poor, which bends the value of wealth the other way."""
        spare_income = np.maximum(self.income - (self.calendar.kept_from_expenses or 0), 0)
        return not self.plan.subsistence and bool(np.all(self.calendar.expense <= spare_income))

    @cached_property
    def obstacle_to_solving(self) -> str | None:
        """What keeps status, wealth after tax and annuity income from describing the future; None if nothing does."""
        tax = self.calendar.tax
        if tax is not None and not tax.is_flat:
            return "progressive tax or tax on gains"
        if tax is not None and self.plan.bequest and tax.heirs_rate != tax.deferred_rate:
            return "a heirs_rate that is not your own"
        if self.plan.max_change is not None:
            return "max_change"
        return "persistent returns" if self.plan.market.persistence else None

    @property
    def is_solvable(self) -> bool:
        """Whether an exact optimum is known."""
        return self.obstacle_to_solving is None

    def year_of(self, age: int) -> int:
        """The year of the plan in which you reach this age."""
        if age not in self.life.ages:
            raise InputError(f"{age} is not one of the plan's ages, {self.plan.age} to {self.life.ages[-1]}.", "age")
        return int(age) - self.plan.age

    def year(self, year: Array, status: Array) -> Year:
        """What is known of one year, for paths in these statuses."""
        if self.status_count == 1 and isinstance(year, int):
            return self._years_of_only_status[year]
        return pick(self.calendar, year, status)

    def budget(self, year: Array, status: Array, wealth: Floats) -> Budget:
        """The budget of a household that has this wealth after tax."""
        calendar = self.calendar
        resources = wealth + self.income[year, status]
        return budget(resources, calendar.expense[year, status], calendar.kept_from_expenses, calendar.subsistence)

    def holdings_with(self, wealth: Floats, year: int = 0) -> Holdings:
        """These amounts of wealth, each shared among the accounts as today's is, with no annuity yet bought."""
        last_spending = self.opening.last_spending if year == 0 else 0.0
        if self.calendar.tax is None or not self.plan.wealth:
            return Holdings(tax_free=wealth, last_spending=last_spending)
        scale = wealth / self.plan.wealth
        return Holdings(*(scale * amount for amount in self.opening))._replace(last_spending=last_spending)

    def begin(self, year: Array, status: Array, holdings: Holdings) -> tuple[Holdings, Year]:
        """The holdings at the start of a year, after any inheritance, and what is known of that year."""
        now = self.year(year, status)
        return pass_to_survivor(holdings, now.partner), now

    def by_status(self, status: Array) -> Iterator[tuple[int, Array]]:
        """Each status that occurs among some paths, and an index of the paths that are in it."""
        if self.status_count == 1:
            yield 0, slice(None)
            return
        for index in range(self.status_count):
            paths = np.flatnonzero(status == index)
            if paths.size:
                yield index, paths

    @cached_property
    def _years_of_only_status(self) -> list[Year]:
        return [pick(self.calendar, year, 0) for year in range(self.years)]

    def _project(self, status: int) -> Projection:
        death_rates = self.chain.last_death_rates(status)
        age = self.plan.ages[self.chain.statuses[status].alive.index(True)]
        survival_discount = (1 - death_rates) * self.discount
        estate_weight = self.plan.bequest * death_rates * self.discount / self.status_weight[status]
        later_income = estate_weight * self.plan.bequest_threshold / self.growth
        for year in reversed(range(self.years - 1)):
            next_year = self.income[year + 1, status] + later_income[year + 1]
            later_income[year] += survival_discount[year] * next_year / self.growth
        return Projection(
            LifeTable(age, death_rates, "the last survivor"),
            self.incomes[status],
            self.calendar.expense[:, status],
            survival_discount,
            estate_weight,
            later_income,
        )
