"""Backward induction on a geometric grid, shared by the solver and the evaluator.

Values are carried as certainty equivalents V, which are nearly linear in wealth. In status s, with spending c and
savings a, a year's step is

    (w_s + W_s) u(V) = w_s u(c) + W_s u(Z(a)),
    W_s u(Z(a)) = beta E[ sum over s' of P(s, s') (w_s' + W'_s') u(V'_s'(a R))  +  k P(last death) u(estate) ],

where w is a status's weight, W the weight of all that follows, and a prime marks next year.

A return multiplies savings, so on a geometric grid it is a shift that is the same for every level of savings. The
expectation over returns is then one matrix product, whatever the distribution: a history of 150 years costs no more
than a lognormal. Tables run by status, level of annuity income, and wealth or savings, which start at zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.retire.model.household import Household
from riskpath.retire.model.preferences import Utility
from riskpath.retire.model.year import KEPT_FROM_EXPENSES
from riskpath.retire.plan import Plan
from riskpath.retire.solver.shifts import return_shifts

MOST_GAIN_BETWEEN_SHARES = 0.001
"""Beside a cliff, a parabola through three stock shares promises more than any share gives."""
MOST_BYTES = 1_000_000_000
"""What one solution's working tables may take."""
_MOST_REFINEMENT = 100
_ARRAYS_BY_OUTCOME = 8
"""About how many arrays by stock share and return are alive at once while the shifts are worked out."""
_CONCAVE_STEP, _NON_CONCAVE_STEP, _MOST_STEP_TIMES_AVERSION = 0.03, 0.0075, 0.25
"""The spacing of the grid, in log wealth."""
_SHARES_PER_UNIT_OF_RISK, _MOST_SHARES = 18, 100
_BOTTOM_OF_SMALLEST_AMOUNT, _BOTTOM_OF_ALL_MONEY, _TOP_OF_ALL_MONEY = 0.003, 1e-8, 30
_LOWEST_UTILITY = -1e300
_SMALLEST_UNIT = 1e-200
_HIGHEST_LOG = 700


class Place(NamedTuple):
    """Where amounts lie on a grid: the point at or below each, and how far it is from there to the next."""

    below: Array
    along: Floats


class Continuation(NamedTuple):
    """The expected utility of all that follows a year's spending, by status, level, savings and stock share."""

    expected_utility: Floats
    utility: Utility
    """Its inverse gives the certainty equivalent, Z."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The points at which a household's values are worked out.

    Attributes
    ----------
    step
        The spacing, in log wealth.
    wealth, savings
        After tax: at the start of a year, and before its return.
    shift_chances
        The chance of each shift along the grid, by stock share.
    today
        The index of today's wealth.
    """

    household: Household
    step: float
    wealth: Floats
    savings: Floats
    stock_shares: Floats
    shift_chances: Floats
    today: int

    @cached_property
    def statuses(self) -> Array:
        """Every status, shaped to run along the first axis of a table."""
        return np.arange(self.household.status_count)[:, None, None]

    def induct(self, step_back: Callable[[int, Continuation], Floats], levels: int = 1) -> float:
        """Work back from the last year, and return today's certainty equivalent.

        Parameters
        ----------
        step_back
            From a year and what follows it, to the values at its start by status, level and wealth.
        levels
            The number of levels of annuity income. Today's is the first.
        """
        values = np.ones((self.household.status_count, levels, len(self.wealth)))
        for year in reversed(range(self.household.years)):
            values = step_back(year, self._continuation(year, values))
        return self.household.preferences.level_spending(float(values[0, 0, self.today]))

    def expect(self, values: Floats) -> Floats:
        """From a table whose last axis is next year's wealth, its expectation by savings and stock share."""
        rows = np.ascontiguousarray(values).reshape(-1, len(self.wealth))
        expected = np.empty((len(rows), len(self.savings), len(self.stock_shares)))
        expected[:, 0] = rows[:, :1]
        if len(self.stock_shares) == 1:
            expected[:, 1:, 0] = [np.correlate(row[1:], self.shift_chances[:, 0]) for row in rows]
        else:
            shape = (len(rows), len(self.savings) - 1, len(self.shift_chances))
            reached = as_strided(rows[:, 1:], shape, (*rows.strides, rows.itemsize))
            # One row at a time stays in the processor's cache.
            for by_shift, result in zip(reached, expected, strict=True):
                np.matmul(by_shift.copy(), self.shift_chances, out=result[1:])
        return expected.reshape(*values.shape[:-1], *expected.shape[1:])

    def value(self, year: int, status: Array, spending: Floats, unpaid: Array, later: Floats) -> Floats:
        """The certainty equivalent V of a year's spending together with `later`, that of what follows it."""
        household = self.household
        weight = household.later_weight[year, status] / household.status_weight[status]
        # In units of the smaller of the two, neither utility can overflow.
        unit = np.maximum(np.minimum(spending, later), _SMALLEST_UNIT)
        utility = household.preferences.utility(unit)
        this_year = household.preferences.year_utility(spending, unpaid, household.chain.needs[status], unit)
        return utility.inverse((this_year + weight * utility(later)) / (1 + weight))

    def straighten(self, values: Floats) -> Floats:
        """Values on a scale where they are nearly straight: an unpaid expense makes them fall exponentially."""
        return values if self.household.is_concave else np.log(np.maximum(values, _SMALLEST_UNIT))

    def unstraighten(self, values: Floats) -> Floats:
        return values if self.household.is_concave else np.exp(np.minimum(values, _HIGHEST_LOG))

    def locate(self, points: Floats, amounts: Floats) -> Place:
        """Place amounts among the grid's `wealth` or `savings`. Beyond the last point, `along` passes 1."""
        below, _ = self._position(points, amounts)
        start = points[below]
        return Place(below, (amounts - start) / (points[below + 1] - start))

    def interpolate(self, table: Floats, savings: Floats, column: Array = 0) -> Floats:
        """Read a table at any savings: cubic inside the grid, and linear beyond it.

        Parameters
        ----------
        table
            Its last two axes are savings and stock share.
        savings
            Its last axis holds the amounts to read, and any others match the table's first.
        column
            The index of the stock share, for each amount.
        """
        points, columns = table.shape[-2:]
        left, position = self._position(self.savings, savings)
        row_starts = np.arange(0, table.size, points * columns).reshape(*table.shape[:-2], 1)
        index = row_starts + columns * left + column

        low, high = table.take(index), table.take(index + columns)
        linear = low + (high - low) * (savings - self.savings[left]) / self.savings_widths[left]

        before = self.straighten(table.take(index - columns, mode="clip"))
        after = self.straighten(table.take(index + 2 * columns, mode="clip"))
        start, end, along = self.straighten(low), self.straighten(high), position - left
        bend = (2 - along) * (before - 2 * start + end) + (1 + along) * (start - 2 * end + after)
        cubic = self.unstraighten(start + along * (end - start + (along - 1) / 6 * bend))
        # Held between its neighbours, the cubic cannot ring beside a kink.
        cubic = np.minimum(np.maximum(cubic, np.minimum(low, high)), np.maximum(low, high))
        return np.where((left >= 2) & (left < points - 2), cubic, np.maximum(linear, 0))

    @cached_property
    def savings_widths(self) -> Floats:
        return np.diff(self.savings)

    @cached_property
    def _mixing_weights(self) -> tuple[Floats, Floats]:
        """By year and status, the shares of all that follows that go to each next status, and to the estate."""
        household = self.household
        next_weight = household.status_weight + np.roll(household.later_weight, -1, axis=0)
        total = np.where(household.later_weight > 0, household.later_weight, 1)
        to_statuses = household.discount * household.chain.transitions * next_weight[:, None] / total[..., None]
        return to_statuses, household.estate_weight / total

    def _position(self, points: Floats, amounts: Floats) -> tuple[Array, Floats]:
        """The interval that each amount is in, and its fractional index. A logarithm is faster than a search."""
        smallest = points[1]
        position = 1 + np.log(np.maximum(amounts, smallest) / smallest) / self.step
        return np.minimum(position.astype(int), len(points) - 2) * (amounts >= smallest), position

    def _continuation(self, year: int, next_values: Floats) -> Continuation:
        household, middle = self.household, len(self.wealth) // 2
        to_statuses, to_estate = (weights[year] for weights in self._mixing_weights)
        estate = household.preferences.estate_as_spending(self.wealth)
        typical_value = next_values[0, 0, middle] if year < household.years - 1 else estate[middle]
        utility = household.preferences.utility(max(typical_value, _SMALLEST_UNIT))

        # Minus infinity times a zero chance would be NaN.
        next_utility = np.maximum(utility(next_values), _LOWEST_UTILITY)
        mixed = (to_statuses @ next_utility.reshape(len(next_values), -1)).reshape(next_values.shape)
        if household.plan.bequest:
            mixed += to_estate[:, None, None] * np.maximum(utility(estate), _LOWEST_UTILITY)
        nothing_follows = household.later_weight[year] == 0
        if nothing_follows.any():
            # Any value will do, as it has no weight. One above all spending leaves the choice of unit to that.
            mixed[nothing_follows] = utility(self.wealth[-1])
        return Continuation(self.expect(mixed), utility)


@lru_cache(maxsize=8)
def make_grid(household: Household, stock_share: float | None = None, refinement: float = 1.0) -> Grid:
    """Make a grid that spans all of a household's amounts.

    Parameters
    ----------
    household
        The laid-out plan.
    stock_share
        The only share that will be held. By default, every share that the market allows.
    refinement
        Makes the grid this many times finer.
    """
    if not 0 < refinement <= _MOST_REFINEMENT:
        raise InputError(f"must be above 0 and at most {_MOST_REFINEMENT}, not {refinement:g}.", "refinement")
    plan, returns = household.plan, household.returns
    widest_step = _CONCAVE_STEP if household.is_concave else _NON_CONCAVE_STEP
    step = min(widest_step, _MOST_STEP_TIMES_AVERSION / plan.risk_aversion) / refinement
    if stock_share is None and returns.has_choice:
        # Utility bends faster in the share with more risk and more aversion, and both ways if it is not concave.
        risk = plan.risk_aversion * max(returns.moments(share)[1] for share in (0, 1))
        intervals = np.clip(_SHARES_PER_UNIT_OF_RISK * risk, 10 if household.is_concave else 20, _MOST_SHARES)
        shares = np.linspace(0, 1, 1 + round(intervals * refinement))
    else:
        shares = np.array([stock_share or 0.0])
    check_size(_ARRAYS_BY_OUTCOME * len(shares) * len(returns.probability), plan, refinement)
    shifts = return_shifts(returns, plan.risk_aversion, shares, step)

    bottom, top = _span(household)
    # Today's wealth is a grid point, so that no jump in the policy can blur today's answer.
    anchor = max(household.wealth_after_tax, bottom)
    points = np.arange(np.floor(np.log(bottom / anchor) / step), np.log(top / anchor) / step)
    # An expectation lays out every level of savings by every shift, and then by every share.
    shifts_held = len(shifts.chances) if len(shares) > 1 else 0
    check_size(len(points) * (shifts_held + _ARRAYS_BY_OUTCOME * len(shares) + 3 * household.years), plan, refinement)
    reached = points[0] + shifts.first + np.arange(len(points) + len(shifts.chances) - 1)
    wealth = np.concatenate([[0], anchor * np.exp(step * reached)])
    savings = np.concatenate([[0], anchor * np.exp(step * points) / shifts.return_at_zero])
    today = int(np.abs(wealth - household.wealth_after_tax).argmin())
    return Grid(household, step, wealth, savings, shares, shifts.chances, today)


def check_size(figures: int, plan: Plan, refinement: float) -> None:
    """Refuse, before they are made, tables of this many figures if they would take more than `MOST_BYTES`."""
    needed = figures * np.dtype(float).itemsize
    if needed <= MOST_BYTES:
        return
    cures = ["a lower refinement"] * (refinement > 1) + ["no [annuity]"] * bool(plan.annuity)
    cures += ["a lower risk_aversion", "a fixed stock_share"]
    raise InputError(
        f"would need {needed / 1e9:,.1f} GB of memory to solve, and the limit is {MOST_BYTES / 1e9:g} GB. "
        f"Try {', or '.join(cures)}.",
        "the plan",
    )


def _span(household: Household) -> tuple[float, float]:
    """The least and the most wealth that a grid must reach."""
    plan, expense = household.plan, household.calendar.expense
    amounts = [household.wealth_after_tax, plan.subsistence, plan.bequest * plan.bequest_threshold]
    all_money = sum(amounts) + household.income[:, 0].sum() + expense.max(axis=1).sum()
    # An expense may take nearly everything, and a survivor may have only what is saved from now on.
    if household.status_count > 1 or np.any(expense > household.income):
        amounts.append(KEPT_FROM_EXPENSES * household.typical_spending)
    every_amount = np.append(household.income, amounts)
    smallest = every_amount[every_amount > 0].min()
    return max(_BOTTOM_OF_SMALLEST_AMOUNT * smallest, _BOTTOM_OF_ALL_MONEY * all_money), _TOP_OF_ALL_MONEY * all_money
