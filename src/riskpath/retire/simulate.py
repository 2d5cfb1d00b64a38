"""Lives lived forward through drawn or historical returns. Death enters as a weight, never as a draw."""

from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.market import Returns
from riskpath.retire.policy import Policy, State, decide
from riskpath.retire.problem import Problem
from riskpath.retire.year import next_wealth


@dataclass(frozen=True, eq=False)
class Paths:
    """By year and path. `wealth` has one more row, for the end of the last year."""

    wealth: Floats
    spending: Floats
    unpaid: Floats
    help: Floats
    alive: Floats | None = None
    """The chance that someone is, where that differs from path to path."""
    needs: Floats | float = 1.0
    """What `spending` is to be multiplied by, where it is shown as for two."""


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"cannot be negative, and is {seed}.", "seed")
    return np.random.default_rng(seed)


def draw_outcomes(problem: Problem, paths: int, random: np.random.Generator, strength: float = 0.0) -> Array:
    if not (persistence := problem.plan.market.persistence):
        return problem.returns.draw(random, problem.years, paths, problem.steady_share, strength)
    # Politis and Romano's stationary bootstrap: each year goes on to history's next, unless a new run begins.
    count = len(problem.returns.stocks)
    outcomes = random.integers(count, size=(problem.years, paths))
    for year in range(1, problem.years):
        outcomes[year] = np.where(
            random.random(paths) * persistence < 1, outcomes[year], (outcomes[year - 1] + 1) % count
        )
    return outcomes


def simulate(problem: Problem, policy: Policy, outcomes: Array, returns: Returns | None = None) -> Paths:
    """`outcomes` index the returns, by year and path."""
    returns = returns or problem.returns
    years, count = outcomes.shape
    paths = Paths(
        np.empty((years + 1, count)), np.zeros((years, count)), np.zeros((years, count)), np.zeros((years, count))
    )
    paths.wealth[0], memory = problem.plan.wealth, None
    for year, outcome in enumerate(outcomes):
        means, action = decide(problem, policy, State(problem.plan.age + year, paths.wealth[year], memory))
        paths.spending[year], memory = action.spending, action.memory
        if problem.expense[year] or problem.plan.subsistence:
            paths.unpaid[year], paths.help[year] = means.unpaid, means.help
        stocks, bonds = returns.stocks[outcome], returns.bonds[outcome]
        paths.wealth[year + 1] = next_wealth(means.cash, action.spending, action.stock_share, stocks, bonds)
    return paths


def first_time_alive(problem: Problem, happens: Array, alive: Floats | None = None) -> Floats:
    """By year, the chance that something first happens then and that someone is alive to see it."""
    ever = np.flatnonzero(happens.any(axis=0))
    first = happens.argmax(axis=0)[ever]
    chances = problem.life.survival()[first] if alive is None else alive[first, ever]
    return np.bincount(first, chances, problem.years) / happens.shape[1]
