"""The exact optimum, by dynamic programming.

The state is the status s, wealth after tax, and annuity income A. With cash m, each year solves

    V_s(A, m) = max over spending c, purchase b and the stock share of  w_s u(c) + W_s u(Z_s(A + b / price, m - c - b)),

one choice at a time and from the last to the first: the stock share, then the purchase, then spending. All statuses
and levels of annuity income take each step together.
"""

import time
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.parallel import serial_blas
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Action, Holdings
from riskpath.retire.model.year import Year, wealth_after_tax
from riskpath.retire.policies.policy import PlanPolicy
from riskpath.retire.scoring.simulate import draw_scenarios, generator, simulate
from riskpath.retire.solver.annuitisation import Annuitisation, annuity_levels
from riskpath.retire.solver.choices import SpendingRule, best_spending, best_stock_share
from riskpath.retire.solver.grid import Continuation, Grid, Place, check_size, make_grid

_TABLES_KEPT = 4
"""About, for each year, status and level: spending, the purchase, the stock share and the spending rule."""
_LIVES_TO_CHECK_EXPENSES, _MOST_CHANCE_OF_UNPAID = 1000, 0.02


class YearRules(NamedTuple):
    """One year of the optimum, by status and level of annuity income."""

    spending_rules: list[SpendingRule]
    """By status alone, with no annuity income. They have the exact corner at which saving starts."""
    spending: Floats
    """By wealth."""
    annuitised_share: Floats | None
    """Of savings, by savings."""
    stock_share: Floats
    """By savings after that purchase."""


@dataclass(frozen=True, eq=False)
class Optimum(PlanPolicy):
    """The best policy for a plan. Ask it with `spend`, `stock_share` and `actions`.

    Attributes
    ----------
    certainty_equivalent
        The guaranteed level spending a year that would be as good.
    solve_seconds
        How long it took to find.
    """

    household: Household
    certainty_equivalent: float
    solve_seconds: float
    _grid: Grid
    _levels: Floats
    _rules: list[YearRules]

    @property
    def tells_accounts_apart(self) -> bool:
        return False

    def act(self, year: int, status: Array, holdings: Holdings, now: Year, memory: Floats | None) -> Action:
        wealth = wealth_after_tax(holdings, now)
        annuity_income = np.full(wealth.shape, holdings.annuity_income)
        choices = np.empty((3, len(wealth)))
        for index, paths in self.household.by_status(status):
            choices[:, paths] = self._choose(year, index, wealth[paths], annuity_income[paths])
        spending, purchase, stock_share = choices
        return Action(spending, stock_share.clip(0, 1), annuity_purchase=purchase, deferred_draw=0.0)

    def __repr__(self) -> str:
        return f"Optimum(spend_now={self.spend():,.0f}, certainty_equivalent={self.certainty_equivalent:,.0f})"

    def _choose(self, year: int, status: int, wealth: Floats, annuity_income: Floats) -> tuple[Floats, Floats, Floats]:
        """Spending, the purchase and the stock share, for paths in one status."""
        household, grid, rules = self.household, self._grid, self._rules[year]
        needs, prices = household.chain.needs[status], household.calendar.annuity_price
        if prices is None or rules.annuitised_share is None:
            cash = household.budget(year, status, wealth).cash
            spending = rules.spending_rules[status](cash)
            stock_share = _read(rules.stock_share[status], grid.locate(grid.savings, cash - spending))
            return spending, np.zeros(len(cash)), stock_share

        cash = household.budget(year, status, wealth + needs * annuity_income).cash
        level = self._locate_level(annuity_income)
        spending = np.minimum(_read(rules.spending[status], grid.locate(grid.wealth, wealth), level), cash)
        savings = cash - spending
        annuitised_share = _read(rules.annuitised_share[status], grid.locate(grid.savings, savings), level)
        purchase = savings * annuitised_share.clip(0, 1)
        level = self._locate_level(annuity_income + purchase / (needs * (prices[year, status] or 1)))
        stock_share = _read(rules.stock_share[status], grid.locate(grid.savings, savings - purchase), level)
        return spending, purchase, stock_share

    def _locate_level(self, annuity_income: Floats) -> Place:
        lower = np.searchsorted(self._levels[1:-1], annuity_income)
        return Place(lower, (annuity_income - self._levels[lower]) / np.diff(self._levels)[lower])


def _read(table: Floats, amount: Place, level: Place | None = None) -> Floats:
    """A table by level and amount, in straight lines between its points and beyond them. No level is the first."""

    def along_amounts(row: Array) -> Floats:
        index = row * table.shape[1] + amount.below
        low = table.take(index)
        return low + amount.along * (table.take(index + 1) - low)

    if level is None:
        return along_amounts(0)
    lower = along_amounts(level.below)
    return lower + level.along * (along_amounts(level.below + 1) - lower)


def solve_household(household: Household, refinement: float = 1.0) -> Optimum:
    """Find the optimum of a laid-out plan, or say why none is known. See `riskpath.retire.solve`."""
    if not household.is_solvable:
        raise InputError(
            f"has no exact optimum, with {household.obstacle_to_solving}. Use advise or learn.", "the plan"
        )
    started = time.perf_counter()
    grid, levels = make_grid(household, refinement=refinement), annuity_levels(household)
    tables = _TABLES_KEPT * household.years * household.status_count * len(levels)
    check_size(tables * len(grid.wealth), household.plan, refinement)
    annuitisation = Annuitisation(grid, levels) if len(levels) > 1 else None
    wealth_with_annuity = grid.wealth + household.chain.needs[:, None, None] * levels[:, None]
    rules: list[YearRules] = []

    def step_back(year: int, continuation: Continuation) -> Floats:
        stock_share, later = best_stock_share(grid, continuation)
        stock_share[household.later_weight[year] == 0] = household.steady_share
        annuitised_share = None if annuitisation is None else _annuitise(grid, annuitisation, year, later)
        cash, unpaid, _ = household.budget(year, grid.statuses, wealth_with_annuity)
        spending_rules = best_spending(grid, year, cash, later)

        spending = np.empty_like(cash)
        for status, by_level in enumerate(spending_rules):
            for level, rule in enumerate(by_level):
                spending[status, level] = rule(cash[status, level])
        rules_with_no_annuity = [by_level[0] for by_level in spending_rules]
        rules.insert(0, YearRules(rules_with_no_annuity, spending, annuitised_share, stock_share))
        return grid.value(year, grid.statuses, spending, unpaid, grid.interpolate(later[..., None], cash - spending))

    # Only the tables for annuities are large enough to wake BLAS's threads, which would stall on a busy machine.
    with nullcontext() if annuitisation is None else serial_blas():
        certainty_equivalent = grid.induct(step_back, len(levels))
    optimum = Optimum(household, certainty_equivalent, time.perf_counter() - started, grid, levels, rules)
    if household.plan.risk_aversion < 1 and household.calendar.expense.any():
        _check_expenses_are_met(optimum)
    return optimum


def _annuitise(grid: Grid, annuitisation: Annuitisation, year: int, later: Floats) -> Floats:
    """The best share of savings to annuitise, by status, level and savings. `later` is raised to what that gives."""
    household, shares = grid.household, np.zeros_like(later)
    assert household.calendar.annuity_price is not None
    prices = household.chain.needs * household.calendar.annuity_price[year]
    for status in np.flatnonzero(prices * household.later_weight[year]):
        shares[status], later[status] = annuitisation.best_purchase(later[status], prices[status])
    return shares


def _check_expenses_are_met(optimum: Optimum) -> None:
    """Below a risk aversion of 1, certainty equivalents stop at zero, so the penalty for an unpaid expense is capped.

    That is harmless while going short is rare. Otherwise the optimum would advise skipping the expense.
    """
    household = optimum.household
    paths = simulate(household, optimum, draw_scenarios(household, _LIVES_TO_CHECK_EXPENSES, generator(0)))
    if paths.first_time(paths.flow("unpaid") > 0).sum() > _MOST_CHANCE_OF_UNPAID:
        raise InputError("must be at least 1 where expenses are so hard to meet.", "risk_aversion")
