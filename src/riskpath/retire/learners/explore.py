"""Learning by trial, as in the RiversHedge blog's spending agent, with many lives at once.

The table starts at a withdrawal of 3 to 5%. Lives walk through the years by it. At each age the rate is
nudged up and down, a few simulated futures judge the two by survival-weighted utility, and the table is
reinforced towards the better. Both the lives and their futures follow the table, so what it has learned
decides what is tried next. The answer is the average of the generations, later ones weighing more.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.learn.training import Arrays
from riskpath.market.returns import portfolio_return
from riskpath.retire.learners.bad_years import BadYears, bad_years, mirrored_levels
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Action, Holdings
from riskpath.retire.model.year import Year, budget_of
from riskpath.retire.policies.policy import PlanPolicy

LIVES, GENERATIONS_PER_ROUND = 48, 20
_SPACING = 0.35
_NUDGE = 0.1
_REINFORCEMENT = 0.3
_RESTART_CHANCE = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class TablePolicy(PlanPolicy):
    """`table[0]` is the log share of cash spent and `table[1]` the stock share, by year and wealth."""

    household: Household
    table: Floats
    wealth: Floats
    """The wealth of each column: evenly spaced in log(wealth + a constant), from zero."""

    def locate(self, wealth: Floats) -> tuple[Array, Floats]:
        """The column at or below each wealth, and how far it is towards the next."""
        spacing = np.log(self.wealth[2] / self.wealth[1] - 1)
        position = np.log1p(wealth * (np.expm1(spacing) / self.wealth[1])) / spacing
        position = np.minimum(position, len(self.wealth) - 1 - 1e-9)
        column = position.astype(np.intp)
        return column, position - column

    def look_up(self, year: int, wealth: Floats) -> list[Floats]:
        column, along = self.locate(wealth)
        return [row[column] + along * np.diff(row)[column] for row in self.table[:, year]]

    def act(self, year: int, status: Array, holdings: Holdings, now: Year, memory: Floats | None) -> Action:
        log_rate, *share = self.look_up(year, holdings.wealth)
        return Action(budget_of(holdings, now).cash * np.exp(log_rate), share[0] if share else None)


class _Trials(NamedTuple):
    """By year and life: where it stood, and the two actions that it tried."""

    wealth: Floats
    actions: Floats
    """By table, then by nudge up or down."""


class Explore:
    """Trains a table, in rounds, for a household whose whole state is its wealth."""

    def __init__(self, household: Household, rounds: int) -> None:
        self.household, self.rounds = household, rounds
        self._projection = household.projections[0]
        income, expense = self._projection.income, self._projection.expense
        offset = 0.25 * min([household.typical_spending, *income[income > 0]])
        top = 20 * max(household.plan.wealth, 3 * household.typical_spending)
        self._wealth = offset * np.expm1(np.arange(0, np.log1p(top / offset) + _SPACING, _SPACING))
        self._tables = 1 + household.returns.has_choice
        # All may be spent only where nothing later, neither a year without income nor an heir, depends on savings.
        needs_savings = np.append(income[1:] <= expense[1:], False)
        needs_savings |= bool(household.plan.bequest and not household.plan.bequest_threshold)
        self._highest = np.array([-0.02 * needs_savings, np.ones(household.years)])[: self._tables, :, None]
        self._lowest = np.array([-20.0, 0.0])[: self._tables, None, None]

    def start(self, random: np.random.Generator) -> Arrays:
        wealth, income = (
            self._wealth + 1e-9,
            np.maximum(self._projection.income - self._projection.expense, 0)[:, None],
        )
        rates = random.uniform(0.03, 0.05, (self.household.years, len(wealth)))
        log_rate = np.log((income + rates * wealth) / (income + wealth))
        table = np.minimum(np.array([log_rate, np.full_like(log_rate, 0.5)])[: self._tables], self._highest)
        return {"table": table, "average": table}

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        table, average = state["table"], state["average"]
        returns = bad_years(self.household, random)
        for generation in range(index * GENERATIONS_PER_ROUND, (index + 1) * GENERATIONS_PER_ROUND):
            policy = TablePolicy(self.household, table, self._wealth)
            trials = self._walk(policy, random)
            table = self._reinforce(policy, trials, self._judge(policy, trials, returns, random))
            # A running form of weights that grow with the cube of the generation.
            average = average + 4 / (generation + 4) * (table - average)
        return {"table": table, "average": average}

    def policy(self, state: Arrays) -> TablePolicy:
        return TablePolicy(self.household, state["average"], self._wealth)

    def _walk(self, policy: TablePolicy, random: np.random.Generator) -> _Trials:
        household, shape = self.household, (self.household.years, LIVES)
        anywhere = np.interp(random.uniform(0, len(self._wealth) - 1, shape), range(len(self._wealth)), self._wealth)
        restarts = random.random(shape) < _RESTART_CHANCE
        outcomes = household.returns.draw(random, *shape, household.steady_share)
        wealth, actions = np.empty(shape), np.empty((self._tables, *shape))
        now = np.where(np.arange(LIVES) < LIVES // 4, household.plan.wealth, anywhere[0])
        for year, outcome in enumerate(outcomes):
            wealth[year] = now = np.where(restarts[year], anywhere[year], now)
            actions[:, year] = log_rate, *share = policy.look_up(year, now)
            cash = household.budget(year, 0, now).cash
            stocks, bonds = household.returns.stocks[outcome], household.returns.bonds[outcome]
            now = (cash - cash * np.exp(log_rate)) * portfolio_return(stocks, bonds, share[0] if share else 0)

        # With a choice of assets, every other life tries the stock share in place of the rate.
        tried = np.arange(LIVES) % self._tables == np.arange(self._tables)[:, None, None]
        nudge = _NUDGE * tried * np.ones_like(actions)
        nudge[0] *= np.clip(-actions[0], 0.05, 1)
        nudged = [np.clip(actions + sign * nudge, self._lowest, self._highest) for sign in (1, -1)]
        return _Trials(wealth, np.stack(nudged, axis=1))

    def _judge(self, policy: TablePolicy, trials: _Trials, returns: BadYears, random: np.random.Generator) -> Floats:
        """How much better the nudge up did than the nudge down, on the same pair of mirrored futures."""
        household, projection, preferences = self.household, self._projection, self.household.preferences
        utility = preferences.utility()
        wealth = np.tile(trials.wealth, (2, 1, 2))
        weight, advantage = np.ones(wealth.shape[1:]), np.zeros(wealth.shape[1:])
        for year in range(household.years):
            # The futures of all trials made so far move through this year together.
            begun = slice(year + 1)
            actions = policy.look_up(year, wealth[:, begun])
            for action, tried in zip(actions, trials.actions, strict=True):
                action[:, year] = np.tile(tried[:, year], 2)
            cash, unpaid, _ = household.budget(year, 0, wealth[:, begun])
            spending = cash * np.exp(actions[0])
            felt = preferences.year_utility(spending, unpaid, needs=1.0)
            levels = mirrored_levels(random, year + 1, 2 * LIVES)
            # Income cannot be borrowed against, so it is less of a cushion than its value.
            stocks, bonds, likelihood, _ = returns.draw(
                levels, cash[0] - spending[0], projection.later_income[year] / 2
            )
            wealth[:, begun] = (cash - spending) * portfolio_return(stocks, bonds, actions[-1] * (self._tables - 1))
            if projection.estate_weight[year]:
                felt += (
                    projection.estate_weight[year]
                    * likelihood
                    * utility(preferences.estate_as_spending(wealth[:, begun]))
                )
            advantage[begun] += weight[begun] * (felt[0] - felt[1])
            weight[begun] *= projection.survival_discount[year] * likelihood
        return (advantage[:, :LIVES] + advantage[:, LIVES:]) / 2

    def _reinforce(self, policy: TablePolicy, trials: _Trials, advantage: Floats) -> Floats:
        household, returns = self.household, self.household.returns
        years = np.arange(household.years)[:, None]
        rate = np.exp(trials.actions[0].mean(axis=0))
        spending = rate * household.budget(years, 0, trials.wealth).cash
        # Dividing by how sharply utility bends makes a reward mean the same at every age and wealth.
        bend = household.plan.risk_aversion * household.preferences.utility().marginal(spending) * spending
        excess_square = returns.probability @ (returns.stocks - returns.bonds) ** 2
        bends = [bend / np.maximum(1 - rate, 0.1), bend * excess_square * np.maximum(1 / rate - 1, 0.1)]

        column, along = policy.locate(trials.wealth)
        cells = np.append(years * len(self._wealth) + column, years * len(self._wealth) + column + 1)
        table = policy.table.copy()
        for layer, (up, down), curvature in zip(table, trials.actions, bends, strict=False):
            tried = up > down
            pull = np.clip(np.nan_to_num(advantage / np.where(tried, up - down, 1) / curvature), -3, 3)
            credit = np.append((1 - along) * tried, along * tried)
            total = np.bincount(cells, credit * np.tile(pull.ravel(), 2), layer.size)
            layer += _REINFORCEMENT * (total / (1 + np.bincount(cells, credit, layer.size))).reshape(layer.shape)
        return np.asarray(np.clip(table, self._lowest, self._highest))
