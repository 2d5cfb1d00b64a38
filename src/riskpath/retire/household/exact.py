"""The exact optimum of a couple, of a buyer of annuities, or of both, by the plain solver's steps.

Survivors are solved first, and a couple's later value mixes theirs with its own. Annuity income is a second state, held
on levels of its own: each year, a share of savings may buy the move to a higher one.
"""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.retire.grid import Grid, check_size, make_grid
from riskpath.retire.household.layout import Household, Stage
from riskpath.retire.household.policy import HouseholdPolicy, Moment
from riskpath.retire.household.year import SHORTFALL_WEIGHT, Choice, worth_of
from riskpath.retire.optimum import Schedule, best_share, best_spending

_CORE, _SPACING, _LEVELS = 0.1, 0.2, 28
_PURCHASES = np.linspace(0, 1, 11)


class _Table(NamedTuple):
    """One year and status. Each is by level of annuity income, and by wealth or by savings."""

    spending: Floats
    bought: Floats
    """The share of savings."""
    stock_share: Floats


@dataclass(frozen=True, eq=False)
class HouseholdOptimum(HouseholdPolicy):
    household: Household
    certainty_equivalent: float
    solve_seconds: float
    _grid: Grid
    _tables: list[list[_Table]]

    def choose(self, moment: Moment) -> tuple[Choice, Any]:
        household, grid, state = self.household, self._grid, moment.state
        wealth, answers = household.unit * worth_of(state, household.terms), np.zeros((3, len(moment.status)))
        for status, stage in enumerate(household.stages):
            if not (own := moment.status == status).any():
                continue
            table, held = self._tables[status][moment.year], state.annuity[own]
            cash = stage.means(moment.year, wealth[own] + household.unit * stage.needs * held).cash
            spending = np.minimum(_look_up(table.spending, grid.wealth, wealth[own], held), cash)
            purchase = (cash - spending) * _look_up(table.bought, grid.savings, cash - spending, held).clip(0, 1)
            held = held + purchase / (household.unit * stage.needs * (household.years.price[moment.year, status] or 1))
            answers[:, own] = (
                spending,
                purchase,
                _look_up(table.stock_share, grid.savings, cash - spending - purchase, held),
            )
        return Choice(answers[0] / household.unit, answers[2].clip(0, 1), answers[1] / household.unit), None

    def __repr__(self) -> str:
        return f"Optimum(spend_now={self.spend():,.0f}, certainty_equivalent={self.certainty_equivalent:,.0f})"


def solve_household(household: Household, refinement: float = 1.0) -> HouseholdOptimum:
    if not household.is_solvable:
        raise InputError(
            "has no exact optimum, with progressive or gains tax, persistent returns or max_change. Use advise or "
            "learn.",
            "the plan",
        )
    started, (first, *survivors) = time.perf_counter(), household.stages
    if survivors:
        moves = household.moves[:, 0]
        first = replace(first, staying=moves[:, 0], widowed=((moves[:, 1], survivors[0]), (moves[:, 2], survivors[1])))
    grid = make_grid(first, refinement=refinement, survivors=survivors)
    levels = household.unit * _CORE * np.sinh(_SPACING * np.arange(_LEVELS if household.plan.annuity else 1))
    # Each year, status and level keeps its spending by wealth, and its purchase, share and value by savings.
    per_table = len(grid.wealth) + 3 * len(grid.savings)
    check_size(first.years * len(household.stages) * len(levels) * per_table, household.plan, refinement)
    stages, tables = [first, *survivors], [list[_Table]() for _ in household.stages]
    values = np.ones((len(stages), len(levels), len(grid.wealth)))
    for year in reversed(range(first.years)):
        for status, stage in enumerate(stages):
            others = [(weights[year], values[other]) for other, weights in enumerate(stage.widowed_weights, 1)]
            step = replace(grid, problem=stage), stage, year, levels, household.years.price[year, status]
            table, values[status] = _step_back(*step, values[status], others)
            tables[status].insert(0, table)
    return HouseholdOptimum(
        household, level_equivalent(first, float(values[0, 0, grid.today])), time.perf_counter() - started, grid, tables
    )


def level_equivalent(stage: Stage, value: float) -> float:
    """From a certainty equivalent under plain utility. A level below the essential is itself felt more keenly."""
    utility, essential = stage.utility(), stage.plan.essential
    return (
        value
        if value >= essential
        else float(utility.inverse(utility(essential) + (utility(value) - utility(essential)) / SHORTFALL_WEIGHT))
    )


def _step_back(
    grid: Grid,
    stage: Stage,
    year: int,
    levels: Floats,
    price: float,
    values: Floats,
    others: list[tuple[float, Floats]],
) -> tuple[_Table, Floats]:
    bought, spending, earlier = np.zeros((len(levels), len(grid.savings))), np.empty_like(values), np.empty_like(values)
    shares = later = bought + stage.steady_share
    if stage.later_weight[year]:
        found = [
            best_share(grid, grid.later_value(year, row, [(weight, each[level]) for weight, each in others]))
            for level, row in enumerate(values)
        ]
        shares, later = np.swapaxes(found, 0, 1)
        if price:
            bought, later = _best_purchase(grid, later, levels / stage.unit, stage.unit * stage.needs * price)
    for level, annuity in enumerate(stage.needs * levels):
        cash, unpaid, _ = stage.means(year, grid.wealth + annuity)
        schedule = (
            best_spending(grid, year, cash, later[level], shares[level])
            if stage.later_weight[year]
            else Schedule(*[np.arange(2.0)] * 3)
        )
        spending[level] = schedule.spend(cash)
        earlier[level] = grid.value(
            year, spending[level], unpaid, grid.interpolate(later[level, :, None], cash - spending[level])
        )
    return _Table(spending, bought, shares), earlier


def _best_purchase(grid: Grid, later: Floats, levels: Floats, price: float) -> tuple[Floats, Floats]:
    """By level and savings: the best share to spend on annuities, and the value that it gives."""

    def value(share: Array) -> Floats:
        return _look_up(
            later, grid.savings, (1 - share) * grid.savings, levels[:, None] + share * grid.savings / price, cubic=True
        )

    tried = np.array([value(share) for share in _PURCHASES])
    best = tried.argmax(axis=0)
    centre = best.clip(1, len(tried) - 2)
    below, middle, above = (np.take_along_axis(tried, centre[None] + shift, 0)[0] for shift in (-1, 0, 1))
    bend = 2 * middle - below - above
    offset = np.divide(above - below, 2 * bend, out=(best - centre).astype(float), where=bend > 0).clip(-1, 1)
    refined = (centre + offset) * _PURCHASES[1]
    gains = (found := value(refined)) > tried.max(axis=0)
    return np.where(gains, refined, _PURCHASES[best]), np.where(gains, found, tried.max(axis=0))


def _look_up(table: Floats, points: Floats, amount: Floats, annuity: Floats, cubic: bool = False) -> Floats:
    """A table by level and by `points`, at any annuity income and amount. Beyond its edges it runs straight on."""
    left = np.searchsorted(points[1:-1], amount)
    part = (amount - points[left]) / (points[left + 1] - points[left])

    def row(level: Array) -> Floats:
        low = table[level, left]
        return low + part * (table[level, left + 1] - low)

    if len(table) == 1:
        return row(0)
    levels = _CORE * np.sinh(_SPACING * np.arange(len(table)))
    lower = np.searchsorted(levels[1:-1], annuity)
    low, width = row(lower), levels[lower + 1] - levels[lower]
    slope = (row(lower + 1) - low) / width
    straight = low + slope * (annuity - levels[lower])
    if not cubic:
        return straight
    # Newton's form, through the nearest level on each side; at an edge, through the one that there is.
    before, after = np.where(lower > 0, lower - 1, 2), np.where(lower < len(table) - 2, lower + 2, lower - 1)
    bends = [
        ((row(each) - low) / (levels[each] - levels[lower]) - slope) / (levels[each] - levels[lower + 1])
        for each in (before, after)
    ]
    span = np.where(after == before, 1, levels[after] - levels[before])
    inside = np.minimum(annuity, levels[-1])
    return straight + (inside - levels[lower]) * (inside - levels[lower + 1]) * (
        bends[0] + (bends[1] - bends[0]) * (inside - levels[before]) / span
    )
