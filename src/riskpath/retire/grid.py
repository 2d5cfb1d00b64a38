"""One step of backward induction on a geometric grid, shared by the solver and the evaluator.

A return multiplies savings, so on a geometric grid it is a shift that is the same for every level of
savings. The expectation over returns is then one matrix product, whatever the distribution: a history of
150 years costs no more than a lognormal. Values are carried as certainty equivalents, which are nearly linear
in wealth. Every array over wealth or savings starts with an extra point at zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.retire.plan import Plan
from riskpath.retire.problem import Problem

MOST_GAIN_BETWEEN_SHARES = 0.001
MOST_BYTES = 1_000_000_000
"""What one solution's working tables may take."""
_MOST_REFINEMENT = 100
_ARRAYS_BY_OUTCOME = 8
"""About how many arrays by stock share and return are alive at once while the kernel is made."""
_LOWEST_UTILITY = -1e300
_SMALLEST_UNIT = 1e-200


@dataclass(frozen=True, eq=False)
class Grid:
    problem: Problem
    step: float
    wealth: Floats
    savings: Floats
    shares: Floats
    kernel: Floats
    """The chance of each shift along the grid, by stock share."""
    today: int
    """The index of today's wealth."""

    def expect(self, values: Floats) -> Floats:
        """From values by next year's wealth, their expectation by savings and stock share."""
        expected = np.empty((len(self.savings), len(self.shares)))
        expected[0] = values[0]
        # Minus infinity times a zero chance would be NaN.
        finite = np.maximum(values[1:], _LOWEST_UTILITY)
        if len(self.shares) == 1:
            expected[1:, 0] = np.correlate(finite, self.kernel[:, 0])
        else:
            expected[1:] = np.ascontiguousarray(sliding_window_view(finite, len(self.kernel))) @ self.kernel
        return expected

    def later_value(self, year: int, next_value: Floats, others: Sequence[tuple[float, Floats]] = ()) -> Floats:
        """The certainty equivalent of all that follows this year's spending, by savings and stock share. `others` are
        the weights and values of further things that next year may bring, such as a partner's death."""
        problem = self.problem
        parts = [part for part in others if part[0]]
        if problem.onward[year]:
            parts.append((problem.onward[year] * (1 + problem.later_weight[year + 1]), next_value))
        if problem.estate_weight[year]:
            parts.append((problem.estate_weight[year], problem.estate_spending(self.wealth)))
        utility = problem.utility(max(parts[0][1][len(self.wealth) // 2], _SMALLEST_UNIT))
        mixed = np.sum([weight / problem.later_weight[year] * utility(value) for weight, value in parts], axis=0)
        return utility.inverse(self.expect(mixed))

    def value(self, year: int, spending: Floats, unpaid: Floats, later: Floats) -> Floats:
        """The certainty equivalent of this year's spending together with what follows it."""
        weight = self.problem.later_weight[year]
        # In units of the smaller of the two, neither utility can overflow.
        utility = self.problem.utility(np.maximum(np.minimum(spending, later) if weight else spending, _SMALLEST_UNIT))
        total = self.problem.year_utility(utility, spending, unpaid)
        return utility.inverse((total + weight * utility(later)) / (1 + weight) if weight else total)

    def straighten(self, values: Floats) -> Floats:
        """Values on a scale where they are nearly straight: an unpaid expense makes them fall exponentially."""
        return values if self.problem.is_concave else np.log(np.maximum(values, _SMALLEST_UNIT))

    def unstraighten(self, values: Floats) -> Floats:
        return values if self.problem.is_concave else np.exp(np.minimum(values, 700))

    def interpolate(self, table: Floats, savings: Floats, column: Array = 0) -> Floats:
        """A table by savings and share, at any savings: cubic inside the grid and linear beyond it."""
        last = len(self.savings) - 1
        position = 1 + np.log(np.maximum(savings, self.savings[1]) / self.savings[1]) / self.step
        left = np.minimum(position.astype(int), last - 1) * (savings >= self.savings[1])
        centre = np.minimum(np.maximum(left, 2), last - 2)
        a, b, c, d = (self.straighten(table[centre + shift, column]) for shift in (-1, 0, 1, 2))
        x = position - centre
        cubic = b + x * (c - b) + x * (x - 1) / 6 * ((2 - x) * (a - 2 * b + c) + (1 + x) * (b - 2 * c + d))
        low, high = table[left, column], table[left + 1, column]
        linear = low + (high - low) * (savings - self.savings[left]) / (self.savings[left + 1] - self.savings[left])
        # Held between its neighbours, the cubic cannot ring beside a kink.
        bounded = np.minimum(np.maximum(self.unstraighten(cubic), np.minimum(low, high)), np.maximum(low, high))
        return np.where(left == centre, bounded, np.maximum(linear, 0))


def make_grid(
    problem: Problem, stock_share: float | None = None, refinement: float = 1.0, survivors: Sequence[Problem] = ()
) -> Grid:
    """A grid for one fixed stock share or, by default, for every share that the market allows."""
    if not 0 < refinement <= _MOST_REFINEMENT:
        raise InputError(f"must be above 0 and at most {_MOST_REFINEMENT}, not {refinement:g}.", "refinement")
    plan = problem.plan
    step = min(0.03 if problem.is_concave else 0.0075, 0.25 / plan.risk_aversion) / refinement
    if stock_share is None and problem.returns.has_choice:
        # Utility bends faster in the share with more risk and more aversion, and both ways if it is not concave.
        bend = plan.risk_aversion * max(problem.returns.moments(share)[1] for share in (0, 1))
        intervals = np.clip(18 * bend, 10 if problem.is_concave else 20, 100)
        shares = np.linspace(0, 1, 1 + round(intervals * refinement))
    else:
        shares = np.array([stock_share or 0.0])
    check_size(_ARRAYS_BY_OUTCOME * len(shares) * len(problem.returns.probability), plan, refinement)
    kernel, first_shift, growth = _kernel(problem, shares, step)

    amounts = np.array([plan.wealth, plan.subsistence, plan.bequest * plan.bequest_threshold, *problem.income])
    if any(np.any(each.expense > each.income) for each in (problem, *survivors)):
        amounts = np.append(amounts, problem.kept)
    whole = amounts.sum() + problem.expense.sum()
    # A survivor may have nothing but what is saved from now on.
    amounts = np.concatenate([amounts, *(each.income for each in survivors), [problem.kept] * len(survivors)])
    least = max(0.003 * amounts[amounts > 0].min(), 1e-8 * whole)
    # Today's wealth is a grid point, so that no jump in the policy can blur today's answer.
    anchor = max(plan.wealth, least)
    points = np.arange(np.floor(np.log(least / anchor) / step), np.log(30 * whole / anchor) / step)
    # An expectation lays out every level of savings by every shift, and then by every share.
    shifts_held = len(kernel) if len(shares) > 1 else 0
    check_size(len(points) * (shifts_held + _ARRAYS_BY_OUTCOME * len(shares) + 3 * problem.years), plan, refinement)
    reached = points[0] + first_shift + np.arange(len(points) + len(kernel) - 1)
    wealth = np.concatenate([[0], anchor * np.exp(step * reached)])
    savings = np.concatenate([[0], anchor * np.exp(step * points) / growth])
    return Grid(problem, step, wealth, savings, shares, kernel, int(np.abs(wealth - plan.wealth).argmin()))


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


def _kernel(problem: Problem, shares: Floats, step: float) -> tuple[Floats, int, float]:
    """The chance of each shift by share, the first shift, and the return that a shift of zero stands for.

    Each log return is split between its two nearest shifts. That keeps the mean but adds risk, so returns are
    first drawn towards their mean until the risk premium that this person asks is what it was.
    """
    chance = problem.returns.probability
    logs = np.log([problem.returns.portfolio(share) for share in shares])
    mean = logs @ chance
    deviation = (logs - mean[:, None]) / step
    # Shifts count from the safest mix, so a riskless return lands on a grid point and is not blurred at all.
    origin = mean[(deviation**2 @ chance).argmin()]
    centre = ((mean - origin) / step)[:, None]
    first = min(int(np.floor((centre + deviation).min())), 0)
    shifts = np.arange(first, max(int((centre + deviation).max()), 0) + 2)
    power = step * min(1 - problem.plan.risk_aversion, -0.1)

    def premium(deviations: Floats, chances: Floats) -> Floats:
        return np.asarray(np.maximum(np.log(np.sum(chances * np.exp(power * deviations), axis=1)), 1e-15))

    def split(shrink: Floats) -> Floats:
        above, below = np.modf(np.maximum(centre + shrink[:, None] * deviation - first, 0))
        cells = (below.astype(int) + len(shifts) * np.arange(len(shares))[:, None]).ravel()
        size, upper = len(shares) * len(shifts), chance * above
        kernel = np.bincount(cells, (chance - upper).ravel(), size) + np.bincount(cells + 1, upper.ravel(), size)
        return kernel.reshape(len(shares), -1).astype(float)

    shrink, wanted = np.ones(len(shares)), premium(deviation, chance)
    for _ in range(4):
        shrink *= np.sqrt(np.minimum(wanted / premium(shifts - centre, split(shrink)), 1 / shrink**2))
    return split(shrink).T.copy(), first, float(np.exp(origin))
