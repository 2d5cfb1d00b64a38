"""Simulated lives, and what a policy is worth on them.

A first death is drawn, and the last enters as a weight. Bad years are drawn more often and weighed down to match.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.market import Returns
from riskpath.market.returns import portfolio_return
from riskpath.retire.bad_years import BadYears, bad_years, mirrored_levels
from riskpath.retire.household.layout import Household
from riskpath.retire.household.policy import HouseholdPolicy, Moment
from riskpath.retire.household.year import (
    SHORTFALL_WEIGHT,
    Choice,
    Flows,
    State,
    Terms,
    Year,
    estate_of,
    grow,
    settle,
    worth_of,
)
from riskpath.retire.problem import UNPAID_PENALTY
from riskpath.retire.simulate import Paths, draw_outcomes

BATCHES = 20


class Fates(NamedTuple):
    """By year and path. Mirrored paths lie half the paths apart."""

    status: Array
    alive: Array
    ending: Array
    """The chance of being alive at the year's start, with no one at its end."""
    luck: Array


class EvenYears(NamedTuple):
    """Outcomes that are drawn as often as they happen."""

    stocks: Array
    bonds: Array

    def draw(self, outcome: Array, savings: Array, cushion: Array) -> Array:
        return self.stocks[outcome], self.bonds[outcome], 1.0, 0.0


class Tastes(NamedTuple):
    risk_aversion: Array
    bequest: Array
    threshold: Array


@dataclass(frozen=True, eq=False)
class Lives:
    """By year and path, in units of typical spending. `states` has one more row."""

    household: Household
    fates: Fates
    flows: Flows
    states: State
    likelihood: Floats
    """Of the returns before each year, as `states`."""

    def paths(self) -> Paths:
        unit, wealth = self.household.unit, self.states.taxable + self.states.deferred + self.states.tax_free
        return Paths(
            unit * wealth,
            unit * self.flows.spending,
            unit * self.flows.unpaid,
            unit * self.flows.help,
            self.fates.alive * self.likelihood[:-1],
        )

    def certainty_equivalents(self) -> Floats | None:
        """With each batch left out in turn, for a jackknife. None if the policy can leave nothing."""
        household, tastes = self.household, tastes_of(self.household)
        living, dying = weights_of(household, self.fates)
        estate = estate_of(State(*(each[1:] for each in self.states)), household.terms)
        if np.any((living > 0) & (self.flows.spending < 1e-12)) or np.any(
            (dying > 0) & (estate + tastes.threshold <= 0)
        ):
            return None
        needs = household.years.needs[0, self.fates.status]
        felt = living * self.likelihood[:-1] * year_utility(self.flows, needs, household.terms, tastes)
        felt += dying * self.likelihood[1:] * estate_utility(estate, tastes)
        batch = np.arange(felt.shape[1]) % (felt.shape[1] // 2) % BATCHES
        total, weight = (each.sum() - np.bincount(batch, each.sum(axis=0)) for each in (felt, living + dying))
        return household.unit * np.exp(log_equivalent(total / weight, tastes))


def tastes_of(household: Household) -> Tastes:
    plan = household.plan
    # Log utility is a limit of the power form, and so near it no one can tell them apart.
    aversion = plan.risk_aversion if abs(plan.risk_aversion - 1) > 0.002 else 1.002
    return Tastes(aversion, plan.bequest or 1.0, plan.bequest_threshold / household.unit)


def weights_of(household: Household, fates: Fates) -> tuple[Floats, Floats]:
    """What each year's spending counts for, and each year's estate."""
    plan = household.plan
    discount = (1 + plan.time_preference) ** -np.arange(len(fates.alive) + 1.0)[:, None]
    weights = np.array([stage.weight for stage in household.stages])[fates.status]
    return discount[:-1] * fates.alive * weights, discount[1:] * fates.ending * plan.bequest


def utility(spending: Array, tastes: Tastes) -> Array:
    xp, power = namespace(spending), 1 - tastes.risk_aversion
    return (
        xp.exp(xp.minimum(power * xp.log(xp.maximum(spending, 1e-12)), 60 if spending.dtype.itemsize == 4 else 600))
        / power
    )


def year_utility(flows: Flows, needs: Array, terms: Terms, tastes: Tastes) -> Array:
    xp, essential = namespace(flows.spending), needs * terms.essential
    short = utility(xp.minimum(flows.spending, essential), tastes) - utility(essential + 0 * flows.spending, tastes)
    return (
        utility(flows.spending, tastes)
        + (SHORTFALL_WEIGHT - 1) * xp.where(flows.spending < essential, short, 0)
        - UNPAID_PENALTY * flows.unpaid
    )


def estate_utility(estate: Array, tastes: Tastes) -> Array:
    return utility(tastes.threshold + estate / tastes.bequest, tastes)


def log_equivalent(mean_utility: Array, tastes: Tastes) -> Array:
    xp, power = namespace(mean_utility), 1 - tastes.risk_aversion
    return xp.log(xp.maximum(power * mean_utility, 1e-30)) / power


def draw_fates(household: Household, luck: Array, random: np.random.Generator | None) -> Fates:
    """With no `random`, neither of a couple dies first."""
    (years, count), moves = luck.shape, household.moves
    status, alive, ending = (
        np.zeros((years + 1, count), np.int32),
        np.ones((years + 1, count)),
        np.empty((years, count)),
    )
    for year in range(years):
        onward = moves[year].cumsum(axis=1)[status[year]]
        alive[year + 1], ending[year] = alive[year] * onward[:, -1], alive[year] * (1 - onward[:, -1]).clip(0)
        if random is not None and moves.shape[1] > 1:
            chance = np.resize(random.random(-(-count // 2)), count) * onward[:, -1]
            status[year + 1] = np.maximum(np.sum(chance[:, None] > onward[:, :-1], axis=1), status[year])
    return Fates(status[:-1], alive[:-1], ending, luck)


def draw_lives(
    household: Household, count: int, random: np.random.Generator, tilted: bool = True
) -> tuple[Fates, BadYears | EvenYears]:
    stage = household.stages[0]
    if tilted and not household.plan.market.persistence:
        return draw_fates(household, mirrored_levels(random, stage.years, count), random), bad_years(stage, random)
    return draw_fates(household, draw_outcomes(stage, count, random), random), even_years(stage.returns)


def even_years(returns: Returns) -> EvenYears:
    return EvenYears(returns.stocks, returns.bonds)


def live_year(
    state: State, choice: Choice, now: Year, terms: Terms, market: Any, luck: Array, income: Array
) -> tuple[Flows, State, Array]:
    """The flows, next year's state, and the likelihood of the return. `income` is the value of what is to come."""
    flows, state = settle(state, choice, now, terms)
    stocks, bonds, likelihood, _ = market.draw(
        luck, worth_of(state, terms), income + now.price * now.needs * state.annuity
    )
    return flows, grow(state, portfolio_return(stocks, bonds, choice.stock_share), terms), likelihood


def later_income(household: Household) -> Floats:
    """By year and status."""
    return np.transpose([stage.later_income for stage in household.stages]) / household.unit


def live(policy: HouseholdPolicy, fates: Fates, market: BadYears | EvenYears) -> Lives:
    household, (years, count), memory = policy.household, fates.luck.shape, None
    states, flows, likelihood = (
        np.empty((len(State._fields), years + 1, count)),
        np.empty((len(Flows._fields), years, count)),
        np.ones((years + 1, count)),
    )
    states[:, 0], incomes = household.opening, later_income(household)
    for year, status in enumerate(fates.status):
        state, now = State(*states[:, year]), household.year(year, status)
        choice, memory = policy.choose(Moment(year, status, state, now, memory))
        flows[:, year], states[:, year + 1], chance = live_year(
            state, choice, now, household.terms, market, fates.luck[year], incomes[year, status]
        )
        likelihood[year + 1] = likelihood[year] * chance
    return Lives(household, fates, Flows(*flows), State(*states), likelihood)
