"""`riskpath/Retirement-v0`: one life, a year a step, with an exact optimum to be scored against."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space

from riskpath import retire
from riskpath.arrays import Array, Floats
from riskpath.envs.batches import Outcome, Single, Vector, checked
from riskpath.envs.streams import Draws
from riskpath.files.disk import PathLike
from riskpath.retire.problem import problem_of
from riskpath.retire.year import next_wealth

LEAST_SPENT, _WIDEST = 0.005, 10.0
_EDGES = np.array([1, _WIDEST], np.float32)


class Retirement:
    """A state is the year and the wealth."""

    def __init__(self, plan: retire.Plan | PathLike | None = None) -> None:
        self.plan = retire.load(plan) if isinstance(plan, str | os.PathLike) else plan or retire.example()
        self._problem = problem_of(self.plan)
        self._cumulative = self._problem.returns.probability.cumsum()[:-1]
        self._opening = float(self._problem.means(0, np.array([self.plan.wealth])).cash[0])
        self.observation_space: Space[Any] = Box(-_EDGES, _EDGES)
        self.action_space: Space[Any] = Box(-1, 1, (2,))

    def start(self, count: int, random: Draws) -> Floats:
        return np.tile([0.0, self.plan.wealth], (count, 1))

    def observe(self, state: Floats) -> Array:
        year, cash = state[:, 0], self._problem.means(state[:, 0].astype(int), state[:, 1]).cash
        richness = np.log(np.maximum(cash / self._opening, 1e-9)).clip(-_WIDEST, _WIDEST)
        return np.stack([2 * year / self._problem.years - 1, richness], axis=1, dtype=np.float32)

    def decode(self, cash: Floats, action: Floats) -> retire.Action:
        return retire.Action(cash * LEAST_SPENT ** ((1 - action[:, 0]) / 2), (1 + action[:, 1]) / 2)

    def step(self, state: Floats, action: Array, random: Draws) -> Outcome:
        problem, plan, year = self._problem, self.plan, state[:, 0].astype(int)
        means, utility = problem.means(year, state[:, 1]), problem.utility()
        spending, share, _ = self.decode(means.cash, action)
        outcome, dies = (
            np.searchsorted(self._cumulative, random.random(len(year))),
            random.random(len(year)) < problem.life.q[year],
        )
        wealth = next_wealth(
            means.cash, spending, share, problem.returns.stocks[outcome], problem.returns.bonds[outcome]
        )
        # Utility has no floor, and a learner needs finite rewards.
        least, usual = 1e-6 * problem.typical_spending, utility(problem.typical_spending)
        reward = problem.year_utility(utility, np.maximum(spending, least), means.unpaid) - usual
        if plan.bequest:
            reward += (
                dies
                * plan.bequest
                * (utility(np.maximum(problem.estate_spending(wealth), least)) - usual)
                / (1 + plan.time_preference)
            )
        later = np.stack([np.minimum(year + 1, problem.years - 1), wealth], axis=1)
        return Outcome(later, reward / (1 + plan.time_preference) ** year, dies, np.zeros_like(dies))


class RetirementEnv(Single):
    build = Retirement


class RetirementVectorEnv(Vector):
    build = Retirement


def score_retirement(policy: Callable[[Array], Any], plan: retire.Plan | PathLike | None = None) -> retire.Score:
    """By quadrature, against the exact optimum. `policy` takes a batch of observations to a batch of actions, and
    must not draw lots."""
    dynamics = Retirement(plan)

    def act(state: retire.State) -> retire.Action:
        year = state.age - dynamics.plan.age
        action = policy(dynamics.observe(np.column_stack([np.full(len(state.wealth), year), state.wealth])))
        return dynamics.decode(
            problem_of(dynamics.plan).means(year, state.wealth).cash,
            checked(dynamics.action_space, action, len(state.wealth)),
        )

    return retire.compare(dynamics.plan, {"policy": act})["policy"]
