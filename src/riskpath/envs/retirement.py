"""`riskpath/Retirement-v0`: one household, a year a step, until its last death.

Every plan has the same first two observations and actions. One with more state or more choices has more after them.
"""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space

from riskpath import retire
from riskpath.arrays import Array, Floats
from riskpath.envs.batches import Outcome, Single, Vector, checked
from riskpath.envs.streams import Draws
from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.market.returns import portfolio_return
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.year import budget_of, estate_after_tax, gain_share, grow, settle
from riskpath.retire.planning import household_with_best_starts

LEAST_SPENT = 0.005
"""Of cash, at an action of -1."""
_WIDEST_LOG_CASH = 10.0
_LEAST_FELT = 1e-6
"""Of typical spending. Utility has no floor, and a learner needs finite rewards."""
_TINY = 1e-9


class Retirement:
    """A state is a row of the year, the status and the holdings."""

    def __init__(self, plan: retire.Plan | PathLike | None = None) -> None:
        self.plan = retire.load(plan) if isinstance(plan, str | os.PathLike) else plan or retire.example()
        if self.plan.market.persistence:
            raise InputError("cannot be used here, as the environment draws each year afresh.", "market.persistence")
        self._household = household = household_with_best_starts(self.plan)
        self._cumulative = household.returns.probability.cumsum()[:-1]
        self._today = np.array([0.0, 0.0, *household.opening])
        _, status, holdings = _unpacked(self._today[None])
        self._opening_cash = float(budget_of(holdings, household.year(0, status)).cash[0])

        edges = np.ones(self.observe(self._today[None]).shape[1], np.float32)
        edges[1] = _WIDEST_LOG_CASH
        calendar = household.calendar
        choices = 2 + (calendar.annuity_price is not None) + 3 * (calendar.tax is not None)
        self.observation_space: Space[Any] = Box(-edges, edges)
        self.action_space: Space[Any] = Box(-1, 1, (choices,))

    def start(self, count: int, random: Draws) -> Floats:
        return np.tile(self._today, (count, 1))

    def observe(self, state: Floats) -> Array:
        household = self._household
        year, status, holdings = _unpacked(state)
        now = household.year(year, status)
        cash = budget_of(holdings, now).cash
        richness = np.log(np.maximum(cash / self._opening_cash, _TINY)).clip(-_WIDEST_LOG_CASH, _WIDEST_LOG_CASH)

        shares = [status == other for other in range(1, household.status_count)]
        if now.annuity_price is not None:
            shares.append(holdings.annuity_income / (holdings.annuity_income + household.typical_spending))
        if now.tax is not None:
            balances = (holdings.deferred, holdings.partner_deferred, holdings.tax_free)
            shares += [*(balance / (holdings.wealth + _TINY) for balance in balances), gain_share(holdings)]
        if now.max_change is not None:
            shares.append(holdings.last_spending / (holdings.last_spending + household.typical_spending))
        columns = [2 * year / household.years - 1, richness, *(np.clip(2.0 * share - 1, -1, 1) for share in shares)]
        return np.stack(columns, axis=1, dtype=np.float32)

    def decode(self, state: Floats, action: Floats) -> retire.Action:
        """From numbers between -1 and 1 to money and shares."""
        year, status, holdings = _unpacked(state)
        now = self._household.year(year, status)
        cash = budget_of(holdings, now).cash
        shares = iter((1 + action.T) / 2)
        decoded = retire.Action(cash * LEAST_SPENT ** (1 - next(shares)), next(shares))
        if now.annuity_price is not None:
            decoded = decoded._replace(annuity_purchase=next(shares) * (cash - decoded.spending))
        if now.tax is not None:
            # Squared, so that the small draws that are usual take up much of the range.
            draw = next(shares) ** 2 * (holdings.deferred + now.contribution_room) - now.contribution_room
            decoded = decoded._replace(deferred_draw=draw, converted_share=next(shares), tax_free_share=next(shares))
        return decoded

    def step(self, state: Floats, action: Array, random: Draws) -> Outcome:
        household, returns = self._household, self._household.returns
        year, status, holdings = _unpacked(state)
        now, decoded = household.year(year, status), self.decode(state, action)
        flows, holdings = settle(holdings, decoded, now)
        outcome = np.searchsorted(self._cumulative, random.random(len(year)))
        gross_return = portfolio_return(returns.stocks[outcome], returns.bonds[outcome], decoded.stock_share)
        holdings = grow(holdings, gross_return, now)
        ends, next_status = self._move(year, status, random.random(len(year)))

        preferences, least = household.preferences, _LEAST_FELT * household.typical_spending
        utility = preferences.utility()
        usual = utility(household.typical_spending)
        felt = preferences.year_utility(np.maximum(flows.spending, least), flows.unpaid, now.needs)
        reward = household.status_weight[status] * (felt - usual)
        if self.plan.bequest:
            estate = np.maximum(preferences.estate_as_spending(estate_after_tax(holdings, now)), least)
            reward += ends * household.discount * self.plan.bequest * (utility(estate) - usual)

        next_year = np.minimum(year + 1, household.years - 1)
        holdings, _ = household.begin(next_year, next_status, holdings)
        next_state = _packed(next_year, next_status, holdings)
        return Outcome(next_state, reward * household.discount**year, ends, np.zeros_like(ends))

    def _move(self, year: Array, status: Array, level: Floats) -> tuple[Array, Array]:
        """From a uniform random number: whether the last life ends, and otherwise the next status."""
        chain = self._household.chain
        last_death = chain.last_death[year, status]
        thresholds = last_death[:, None] + chain.transitions[year, status].cumsum(axis=1)[:, :-1]
        ends = level < last_death
        return ends, np.where(ends, status, np.sum(level[:, None] >= thresholds, axis=1))


def _packed(year: Array, status: Array, holdings: Holdings) -> Floats:
    return np.stack(np.broadcast_arrays(year, status, *holdings), axis=1, dtype=float)


def _unpacked(state: Floats) -> tuple[Array, Array, Holdings]:
    year, status, *holdings = state.T
    return year.astype(int), status.astype(int), Holdings(*holdings)


class RetirementEnv(Single):
    build = Retirement


class RetirementVectorEnv(Vector):
    build = Retirement


def score_retirement(policy: Callable[[Array], Any], plan: retire.Plan | PathLike | None = None) -> retire.Score:
    """Score an agent as `retire.compare` scores any policy, against the exact optimum where one is known.

    Parameters
    ----------
    policy
        Takes a batch of observations to a batch of actions, and must not draw lots.
    plan
        A plan or its file; by default, the built-in example.
    """
    dynamics = Retirement(plan)

    def act(state: retire.State) -> retire.Action:
        assert state.holdings is not None
        rows = _packed(state.age - dynamics.plan.age, state.status, state.holdings)
        return dynamics.decode(rows, checked(dynamics.action_space, policy(dynamics.observe(rows)), len(rows)))

    return retire.compare(dynamics.plan, {"policy": act})["policy"]
