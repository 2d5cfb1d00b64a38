"""The gradient of the log certainty equivalent of simulated lives, back through every year. It serves any household.

Lives start from today, so the network learns most where it is likeliest to be. Importing this module imports JAX.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from riskpath.arrays import Array
from riskpath.learn.network import Weights
from riskpath.market.returns import portfolio_return
from riskpath.retire.learners.bad_years import BadYears, PlainYears, bad_years, mirrored_levels
from riskpath.retire.learners.world import World, network_outputs
from riskpath.retire.model.household import Household
from riskpath.retire.model.owners import pass_to_survivor
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.year import estate_after_tax, grow, pick, settle, wealth_after_tax
from riskpath.retire.policies.features import Situation
from riskpath.retire.policies.network import Architecture, action_from
from riskpath.retire.scoring.simulate import draw_outcomes, draw_statuses

_LIVES = 192
_LEAST_SPENDING = 1e-12
"""Of typical spending. It keeps utility finite."""


class Lives(NamedTuple):
    """By year and life."""

    status: Array
    luck: Array
    spending_weight: Array
    estate_weight: Array


@dataclass(frozen=True)
class Pathwise:
    """The objective for one architecture. Risk aversion picks the form of utility, so it is compiled in."""

    architecture: Architecture
    risk_aversion: float

    steps_per_round: ClassVar[int] = 50
    peak_step: ClassVar[float] = 0.015
    steps_per_eigenbasis: ClassVar[int] = 5

    def draw(self, household: Household, random: np.random.Generator) -> tuple[BadYears | PlainYears, Lives]:
        """A round's market, and its lives by step. Mirrored pairs share their changes of status."""
        years, count = household.years, _LIVES * self.steps_per_round
        market: BadYears | PlainYears
        if household.plan.market.persistence:
            luck, market = draw_outcomes(household, count, random), PlainYears.of(household.returns)
        else:
            luck, market = mirrored_levels(random, years, count), bad_years(household, random)
        statuses = draw_statuses(household, count // 2, random, batches=self.steps_per_round, oversample=True)
        status: Array = np.tile(np.broadcast_to(statuses.status, (years, count // 2)), 2)
        alive = np.tile(np.broadcast_to(statuses.alive, (years, count // 2)), 2)
        year = np.arange(years)[:, None]
        weight = household.discount**year * alive

        def by_step(table: Array, dtype: type) -> Array:
            halves = table.astype(dtype).reshape(years, 2, self.steps_per_round, -1)
            return halves.transpose(2, 0, 1, 3).reshape(self.steps_per_round, years, _LIVES)

        return market, Lives(
            by_step(status, np.int32),
            by_step(luck, np.int32),
            by_step(weight * household.status_weight[status], np.float32),
            by_step(weight * household.estate_weight[year, status], np.float32),
        )

    def __call__(self, weights: Weights, world: World, lives: Lives) -> Array:
        preferences = world.preferences._replace(risk_aversion=self.risk_aversion)
        utility, unit = preferences.utility(), preferences.typical_spending

        def live_year(carried: tuple[Holdings, Array], inputs: Array) -> tuple[tuple[Holdings, Array], Array]:
            holdings, likelihood = carried
            year, age_bias, life = inputs
            now, bridge = pick(world.calendar, year, life.status), pick(world.bridge, year, life.status)
            holdings = pass_to_survivor(holdings, now.partner)
            seen = Situation(life.status, holdings, now, bridge, preferences)
            excesses = []

            def bound(wanted: Array, low: Array, high: Array, stiffness: Array) -> Array:
                """The gradient passes the bounds, and a pull back to them keeps it from running away."""
                held = jnp.clip(stop_gradient(wanted), low, high)
                excesses.append(stop_gradient(stiffness) * (wanted - stop_gradient(held)) ** 2)
                return held + wanted - stop_gradient(wanted)

            action = action_from(
                network_outputs(self.architecture, weights, age_bias, seen), seen, bound, stop_gradient
            )
            flows, holdings = settle(holdings, action, now)
            spending = jnp.maximum(flows.spending, _LEAST_SPENDING * unit)
            marginal_utility = stop_gradient(jax.grad(lambda amounts: utility(amounts).sum())(spending))
            pull = unit * marginal_utility * (sum(excesses) - stop_gradient(sum(excesses)))
            felt = life.spending_weight * (preferences.year_utility(spending, flows.unpaid, now.needs) - pull)

            cushion = unit * bridge.later_income
            if now.annuity_price is not None:
                cushion += now.annuity_price * now.needs * holdings.annuity_income
            stocks, bonds, weight, _ = world.market.draw(life.luck, wealth_after_tax(holdings, now), cushion)
            holdings = grow(holdings, portfolio_return(stocks, bonds, action.stock_share), now)
            if preferences.bequest is not None:
                estate = preferences.estate_as_spending(estate_after_tax(holdings, now))
                felt += life.estate_weight * weight * utility(jnp.maximum(estate, _LEAST_SPENDING * unit))
            return (holdings, likelihood * weight), jnp.sum(likelihood * felt)

        ones = jnp.ones(_LIVES)
        start = Holdings(*(amount * ones for amount in world.opening)), ones
        _, by_year = jax.lax.scan(live_year, start, (jnp.arange(len(lives.luck)), weights["age_bias"], lives))
        mean_utility = by_year.sum() / (lives.spending_weight.sum() + lives.estate_weight.sum())
        return jnp.log(utility.inverse(mean_utility) / unit)
