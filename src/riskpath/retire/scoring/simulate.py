"""Lives lived forward through drawn or historical returns.

A change of status is drawn. The last death never is: it enters as a weight, the chance that someone is still alive.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.market import Returns
from riskpath.market.returns import portfolio_return
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Flows, Holdings
from riskpath.retire.model.year import Year, grow
from riskpath.retire.policies.policy import Policy, decide

_LEAST_CHANCE_OF_A_MOVE = 0.02
"""Where rare changes of status are oversampled, each is drawn at least this often."""
_RARE_MOVE_MULTIPLE = 20.0
"""Nor is one drawn more than this many times as often as it happens, which would waste the paths of the young."""


class StatusPaths(NamedTuple):
    """By year and path. With only one status, one column serves every path."""

    status: Array
    alive: Floats
    """The path's weight: the chance that someone is alive, corrected for any oversampling."""


class Scenarios(NamedTuple):
    """Everything that is random in some lives, drawn before any policy is asked so that all policies meet the same."""

    returns: Returns
    outcomes: Array
    """Indices of the returns, by year and path."""
    statuses: StatusPaths


@dataclass(frozen=True, eq=False)
class Paths:
    """Lives under one policy. `holdings` has one more year than `flows`, for the end of the last."""

    household: Household
    scenarios: Scenarios
    flows: list[Flows]
    holdings: list[Holdings]

    def flow(self, name: str) -> Floats:
        """One of the `Flows`, by year and path."""
        return self._stack([getattr(flows, name) for flows in self.flows])

    def held(self, name: str) -> Floats:
        """One of the `Holdings`, by year and path."""
        return self._stack([getattr(holdings, name) for holdings in self.holdings])

    @cached_property
    def spending(self) -> Floats:
        return self.flow("spending")

    @cached_property
    def wealth(self) -> Floats:
        return self.held("wealth")

    @property
    def alive(self) -> Floats:
        return self.scenarios.statuses.alive

    @property
    def needs(self) -> Floats:
        return self.household.chain.needs[self.scenarios.statuses.status]

    def first_time(self, happens: Array) -> Floats:
        """By year, the chance that something first happens then, and that someone is alive to see it."""
        ever = np.flatnonzero(happens.any(axis=0))
        first = happens[:, ever].argmax(axis=0)
        chances = np.broadcast_to(self.alive, happens.shape)[first, ever]
        return np.bincount(first, chances, self.household.years) / happens.shape[1]

    def _stack(self, by_year: list[Array]) -> Floats:
        shape = (len(by_year), self.scenarios.outcomes.shape[1])
        if all(isinstance(figure, float) for figure in by_year):
            return np.broadcast_to(np.array(by_year)[:, None], shape)
        stacked = np.empty(shape)
        for row, figure in zip(stacked, by_year, strict=True):
            row[:] = figure
        return stacked


def generator(seed: int) -> np.random.Generator:
    """Random numbers from a user's seed."""
    if seed < 0:
        raise InputError(f"cannot be negative, and is {seed}.", "seed")
    return np.random.default_rng(seed)


def draw_scenarios(household: Household, paths: int, random: np.random.Generator) -> Scenarios:
    """Returns and changes of status, each drawn as often as it happens."""
    outcomes = draw_outcomes(household, paths, random)
    return Scenarios(household.returns, outcomes, draw_statuses(household, paths, random))


def draw_outcomes(household: Household, paths: int, random: np.random.Generator, tilt: float = 0.0) -> Array:
    """Indices of the returns, by year and path. Independent years can be tilted by return ** -tilt to the bad."""
    persistence = household.plan.market.persistence
    if not persistence:
        return household.returns.draw(random, household.years, paths, household.steady_share, tilt)
    # Politis and Romano's stationary bootstrap: each year goes on to history's next, unless a new run begins.
    count = len(household.returns.stocks)
    outcomes = random.integers(count, size=(household.years, paths))
    for year in range(1, household.years):
        begins_run = random.random(paths) * persistence < 1
        outcomes[year] = np.where(begins_run, outcomes[year], (outcomes[year - 1] + 1) % count)
    return outcomes


def draw_statuses(
    household: Household, paths: int, random: np.random.Generator, *, batches: int = 1, oversample: bool = False
) -> StatusPaths:
    """Draw paths of the chain, given that someone survives.

    The paths in each status make each move in due proportion (systematic sampling). Left to chance, the number of early
    deaths would be the largest error in the value of a plan that leaves a survivor poor.

    Parameters
    ----------
    batches
        The paths fall into this many equal runs, which are independent of each other.
    oversample
        Draws rare moves more often than they happen, and weighs them down to match.
    """
    chain, count = household.chain, household.status_count
    if count == 1:
        return StatusPaths(np.zeros((household.years, 1), int), household.life.survival()[:, None])
    drawn_chances = chain.transitions_if_alive
    if oversample:
        drawn_chances = np.maximum(
            drawn_chances, np.minimum(_RARE_MOVE_MULTIPLE * drawn_chances, _LEAST_CHANCE_OF_A_MOVE)
        )
        drawn_chances /= np.maximum(drawn_chances.sum(axis=2, keepdims=True), 1)
    weights = chain.transitions / np.where(drawn_chances > 0, drawn_chances, 1)
    thresholds = drawn_chances.cumsum(axis=2)[..., :-1]

    status = np.zeros((household.years, paths), int)
    alive = np.ones((household.years, paths))
    batch = np.arange(paths) * batches // paths
    for year in range(household.years - 1):
        level = _evenly_spread(batch * count + status[year], random)
        for threshold in thresholds[year].T:
            status[year + 1] += level >= threshold[status[year]]
        alive[year + 1] = alive[year] * weights[year][status[year], status[year + 1]]
    return StatusPaths(status, alive)


def _evenly_spread(group: Array, random: np.random.Generator) -> Floats:
    """Uniform random numbers that are evenly spaced within each group, and in random order."""
    shuffled = random.permutation(len(group))
    order = shuffled[np.argsort(group[shuffled].astype(np.int16), kind="stable")]
    sizes = np.bincount(group)
    rank = np.empty(len(group))
    rank[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (rank + random.random(len(sizes))[group]) / sizes[group]


def live(household: Household, policy: Policy, scenarios: Scenarios) -> Iterator[tuple[Year, Flows, Holdings]]:
    """Live by a policy from today. Each year of the scenarios gives its flows, and the holdings at its end."""
    returns, memory = scenarios.returns, None
    statuses = np.broadcast_to(scenarios.statuses.status, scenarios.outcomes.shape)
    holdings = _opening(household, scenarios)
    for year, (outcome, status) in enumerate(zip(scenarios.outcomes, statuses, strict=True)):
        action, flows, holdings, now = decide(household, policy, year, status, holdings, memory)
        if np.ndim(action.stock_share) == 0:
            gross_return = returns.portfolio(action.stock_share).take(outcome)
        else:
            gross_return = portfolio_return(returns.stocks[outcome], returns.bonds[outcome], action.stock_share)
        holdings, memory = grow(holdings, gross_return, now), action.memory
        yield now, flows, holdings


def simulate(household: Household, policy: Policy, scenarios: Scenarios) -> Paths:
    """`live`, and keep every year."""
    _, flows, holdings = zip(*live(household, policy, scenarios), strict=True)
    return Paths(household, scenarios, list(flows), [_opening(household, scenarios), *holdings])


def _opening(household: Household, scenarios: Scenarios) -> Holdings:
    return household.holdings_with(np.full(scenarios.outcomes.shape[1], household.plan.wealth))
