"""The exact optimum, by dynamic programming.

With cash m, spending c and savings a = m - c, each year solves

    V(m) = max over c and the stock share of  u(c) + w u(Z(a)),

where Z is the certainty equivalent of all that follows and w its weight. For each a on a grid, the best share
gives Z(a), and u'(c) = w u'(Z) Z'(a) gives the spending that goes with it (Carroll 2006). Where V is not
concave several such points share one m, and the best of them is kept (Druedahl 2021).
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.retire.grid import MOST_GAIN_BETWEEN_SHARES, Grid, make_grid
from riskpath.retire.plan import Plan
from riskpath.retire.policy import Action, PlanPolicy
from riskpath.retire.problem import problem_of
from riskpath.retire.simulate import draw_outcomes, first_time_alive, generator, simulate

# Spending stays within this log ratio of what follows, so that neither it nor saving is lost to rounding.
_WIDEST_LOG_RATIO = 20.0


class Schedule(NamedTuple):
    """One year's policy: spending by cash, and the stock share by savings."""

    cash: Floats
    spending: Floats
    stock_share: Floats

    def spend(self, cash: Floats) -> Floats:
        slope = (self.spending[-1] - self.spending[-2]) / (self.cash[-1] - self.cash[-2])
        spending = np.interp(cash, self.cash, self.spending) + slope * np.maximum(cash - self.cash[-1], 0)
        return np.minimum(spending, cash)


@dataclass(frozen=True, eq=False)
class Optimum(PlanPolicy):
    """The best policy for a plan. Ask it with `spend` and `stock_share`."""

    plan: Plan
    certainty_equivalent: float
    solve_seconds: float
    _savings: Floats
    _schedules: list[Schedule]

    def act(self, year: int, wealth: Floats, memory: Floats | None) -> Action:
        cash, schedule = self.problem.means(year, wealth).cash, self._schedules[year]
        spending = schedule.spend(cash)
        return Action(spending, np.interp(cash - spending, self._savings, schedule.stock_share))

    def __repr__(self) -> str:
        return f"Optimum(spend_now={self.spend():,.0f}, certainty_equivalent={self.certainty_equivalent:,.0f})"


def solve(plan: Plan, *, refinement: float = 1.0) -> Optimum:
    """The best spending and stock share at every age and wealth. With `subsistence` set, it counts on that help.

    `refinement` makes the grids that many times finer, to check that the answer does not move.
    """
    start = time.perf_counter()
    problem = problem_of(plan)
    grid = make_grid(problem, refinement=refinement)
    schedules: list[Schedule] = []
    value = grid.wealth
    for year in reversed(range(problem.years)):
        cash, unpaid, _ = problem.means(year, grid.wealth)
        if problem.later_weight[year]:
            share, later = best_share(grid, grid.later_value(year, value))
            schedule = best_spending(grid, year, cash, later, share)
            spending = schedule.spend(cash)
            value = grid.value(year, spending, unpaid, grid.interpolate(later[:, None], cash - spending))
        else:
            schedule = Schedule(np.arange(2.0), np.arange(2.0), np.full(len(grid.savings), problem.steady_share))
            value = grid.value(year, cash, unpaid, cash)
        schedules.append(schedule)
    optimum = Optimum(plan, float(value[grid.today]), time.perf_counter() - start, grid.savings, schedules[::-1])
    if plan.risk_aversion < 1 and problem.expense.any():
        _check_expenses_are_met(optimum)
    return optimum


def _check_expenses_are_met(optimum: Optimum) -> None:
    """Below 1, certainty equivalents stop at zero, so the penalty for an unpaid expense is capped. That is
    harmless while going short is rare, and otherwise it would advise skipping the expense."""
    problem = optimum.problem
    unpaid = simulate(problem, optimum, draw_outcomes(problem, 1000, generator(0))).unpaid
    if first_time_alive(problem, unpaid > 0).sum() > 0.02:
        raise InputError("must be at least 1 where expenses are so hard to meet.", "risk_aversion")


def best_share(grid: Grid, later: Floats) -> tuple[Floats, Floats]:
    """The best share on the grid, refined by the parabola through its neighbours, and the value it gives."""
    if len(grid.shares) == 1:
        return np.zeros(len(later)), later[:, 0]
    rows, best = np.arange(len(later)), later.argmax(axis=1)
    centre = np.minimum(np.maximum(best, 1), len(grid.shares) - 2)
    below, middle, above = (grid.straighten(later[rows, centre + shift]) for shift in (-1, 0, 1))
    slope, bend = (above - below) / 2, 2 * middle - above - below
    offset = np.divide(slope, bend, out=(best - centre).astype(float), where=bend > 0)
    offset = np.minimum(np.maximum(offset, -1), 1)
    if not grid.problem.is_concave:
        # Beside a cliff the parabola promises more than any share gives.
        promised = middle + offset * (slope - offset * bend / 2) - grid.straighten(later[rows, best])
        offset = np.where(promised > MOST_GAIN_BETWEEN_SHARES, best - centre, offset)
    share = (centre + offset) * grid.shares[1]
    share[0] = share[1]
    return share, grid.unstraighten(middle + offset * (slope - offset * bend / 2))


def best_spending(grid: Grid, year: int, cash: Floats, later: Floats, share: Floats) -> Schedule:
    problem, savings = grid.problem, grid.savings
    widths = np.diff(savings)
    secants = np.diff(grid.straighten(later)) / widths
    inner = (secants[:-1] * widths[1:] + secants[1:] * widths[:-1]) / (widths[1:] + widths[:-1])
    slope = np.concatenate([secants[:1], inner, secants[-1:]])
    if not problem.is_concave:
        slope *= later
        slope[[0, 1, -1]] = (np.diff(later) / widths)[[0, 1, -1]]
    log_ratio = -np.log(np.maximum(problem.later_weight[year] * slope, 1e-300)) / problem.plan.risk_aversion
    scale = later if problem.is_concave else np.maximum(later, problem.typical_spending)
    spending = np.minimum(
        later * np.exp(np.clip(log_ratio, -_WIDEST_LOG_RATIO, 600)), scale * np.exp(_WIDEST_LOG_RATIO)
    )
    spending = problem.protected(spending)
    if not problem.is_concave:
        return Schedule(*_upper_envelope(grid, year, np.unique(cash), later, spending), share)
    # Below the cash at which saving starts, all of it is spent.
    chosen_at = np.maximum.accumulate(np.concatenate([[0], savings + spending]))
    return Schedule(chosen_at, chosen_at - np.concatenate([[0], savings]), share)


def _upper_envelope(grid: Grid, year: int, cash: Floats, later: Floats, spending: Floats) -> tuple[Floats, Floats]:
    """At each level of cash, the best of saving nothing and every local optimum."""
    chosen_at = grid.savings + spending
    first = np.searchsorted(cash, chosen_at[:-1])
    stop = np.append(np.searchsorted(cash, chosen_at[1:-1]), len(cash))
    counts = np.maximum(stop - first, 0) * (np.diff(chosen_at) > 0)
    segment = np.repeat(np.arange(len(counts)), counts)
    point = first[segment] + np.arange(len(segment)) - np.repeat(np.cumsum(counts) - counts, counts)
    along = (cash[point] - chosen_at[segment]) / np.diff(chosen_at)[segment]
    saved = np.minimum(grid.savings[segment] + along * np.diff(grid.savings)[segment], cash[point])

    point, saved = np.concatenate([np.arange(len(cash)), point]), np.concatenate([np.zeros(len(cash)), saved])
    value = grid.value(year, cash[point] - saved, np.zeros(1), grid.interpolate(later[:, None], saved))
    ranked = np.lexsort((value, point))
    best = ranked[np.cumsum(np.bincount(point)) - 1]
    return cash, cash - saved[best]
