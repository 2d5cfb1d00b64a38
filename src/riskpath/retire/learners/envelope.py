"""A far less noisy gradient, for where wealth is the whole state.

There the envelope theorem gives the marginal value of cash, V'(m) = u'(c), so a life can stop or restart at any age and
wealth with nothing lost. Each visited state's remaining utility is measured in units of its own u'(c) c. In those units
a year's utility moves as log spending does, and the gradient is converted as it passes from one year to the one before.
Every age and wealth then teaches equally, however unlikely or well off.

Money is in units of typical spending. Importing this module imports JAX.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from riskpath.arrays import Array
from riskpath.learn.gradient import scale_gradient
from riskpath.learn.network import Weights
from riskpath.market.returns import portfolio_return
from riskpath.retire.learners.bad_years import BadYears, bad_years, mirrored_levels
from riskpath.retire.learners.world import World, network_outputs
from riskpath.retire.model.household import Household
from riskpath.retire.model.preferences import UNPAID_PENALTY
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.year import budget_of, pick
from riskpath.retire.policies.bridging import Bridge, bridged_spending
from riskpath.retire.policies.features import Situation
from riskpath.retire.policies.network import Architecture, spending_and_share

_LIVES = 96
_RESTART_CHANCE = 0.05
_LOG_WEALTH_RANGE, _LEAST_CENTRAL_WEALTH, _SPREAD_NEAR_TODAY = (-4.0, 2.5), 3.0, 0.1
_LEAST_SPENT_AT_ONCE = 0.12
_MOST_MARGINAL_RATIO, _MOST_ESTATE_MARGINAL_RATIO = 3 * UNPAID_PENALTY, 1e3
_PULL_TO_BOUNDS = 0.05
_USUAL_YEARS_SAVED = 30
_TRIAL_LOSS = 0.3
_TINY, _HUGE = 1e-20, 1e20


class Lives(NamedTuple):
    """The wealth that each life opens with, and the rest by year."""

    wealth: Array
    luck: Array
    restart_wealth: Array
    """Zero, or the wealth that a new life starts the next year with."""
    survival_discount: Array
    estate_weight: Array


@dataclass(frozen=True)
class Envelope:
    """The objective for one architecture. Only its gradient has a meaning."""

    architecture: Architecture

    steps_per_round: ClassVar[int] = 60
    peak_step: ClassVar[float] = 0.025
    steps_per_eigenbasis: ClassVar[int] = 1

    def draw(self, household: Household, random: np.random.Generator) -> tuple[BadYears, Lives]:
        """A round's market, and its lives by step. Half start near today's wealth, and the others range widely."""
        market = bad_years(household, random)
        steps, years, pairs = shape = (self.steps_per_round, household.years, _LIVES // 2)
        today = household.plan.wealth / household.typical_spending
        anywhere = max(today, _LEAST_CENTRAL_WEALTH) * np.exp(random.uniform(*_LOG_WEALTH_RANGE, shape))
        near_today = today * np.exp(random.normal(0, _SPREAD_NEAR_TODAY, (steps, pairs)))
        opening = np.where(np.arange(pairs) % 2, near_today, anywhere[:, -1])
        restarts = anywhere * (random.random(shape) < _RESTART_CHANCE)
        projection = household.projections[0]
        return market, Lives(
            np.tile(opening.astype(np.float32), 2),
            mirrored_levels(random, steps, years, _LIVES),
            np.tile(restarts.astype(np.float32), 2),
            np.tile(projection.survival_discount.astype(np.float32), (steps, 1)),
            np.tile(projection.estate_weight.astype(np.float32), (steps, 1)),
        )

    def __call__(self, weights: Weights, world: World, lives: Lives) -> Array:
        preferences = world.preferences
        aversion, unit = preferences.risk_aversion, preferences.typical_spending

        def live_year(carried: Array, inputs: Array) -> Array:
            wealth, last_spending, last_weight = carried
            year, age_bias, luck, restart_wealth, survival_discount, estate_weight = inputs
            now, bridge = pick(world.calendar, year, 0), pick(world.bridge, year, 0)
            goes_on = restart_wealth == 0

            seen = Situation(0, Holdings(tax_free=unit * stop_gradient(wealth)), now, bridge, preferences)
            stretch, wanted_share = spending_and_share(network_outputs(self.architecture, weights, age_bias, seen))
            chosen = jnp.maximum(bridged_spending(seen.cash, bridge, stretch), _TINY)
            spent = stop_gradient(chosen)
            saved = jnp.maximum(seen.cash - spent, 0)

            to_last_years_units = jnp.minimum(last_weight * (spent / last_spending) ** (1 - aversion), _HUGE)
            wealth = scale_gradient(wealth, to_last_years_units, _MOST_MARGINAL_RATIO / last_spending)
            budget = budget_of(Holdings(tax_free=unit * wealth), now)
            extra_cash = (budget.cash - stop_gradient(budget.cash)) / unit
            # At the optimum an extra coin is worth the same whenever it is spent. Spending some at once keeps that
            # fixed point, and stops noise from building up over sixty years.
            at_once = jnp.maximum(_LEAST_SPENT_AT_ONCE, spent / (seen.cash + bridge.later_income + _TINY))
            at_once = jnp.where(goes_on & (saved > 0), at_once, 1)
            spending = jnp.where(goes_on, chosen, spent) + at_once * extra_cash

            wanted_share = scale_gradient(wanted_share, spent / (spent + saved / _USUAL_YEARS_SAVED), jnp.inf)
            # The gradient passes the share's bounds, and a pull back to them keeps it from running away.
            held_share = stop_gradient(jnp.clip(wanted_share, 0, 1))
            share = held_share + wanted_share - stop_gradient(wanted_share)
            utility = jnp.log(spending) - _PULL_TO_BOUNDS * saved / spent * (wanted_share - held_share) ** 2
            utility -= UNPAID_PENALTY * jnp.minimum(spent ** (aversion - 1), _HUGE) * budget.unpaid / unit

            cushion = _cushion(seen.cash, spent, bridge, stop_gradient(stretch))
            stocks, bonds, likelihood, surprise = world.market.draw(luck, saved, cushion)
            # A control variate: nothing on average, and most of the noise in the share's gradient.
            utility -= goes_on * saved / spent * share * surprise
            estate = (seen.cash + extra_cash - spending) * portfolio_return(stocks, bonds, share)
            if preferences.bequest is not None:
                felt = preferences.estate_as_spending(unit * estate) / unit
                marginal_ratio = (spent / jnp.maximum(stop_gradient(felt), _TINY)) ** aversion
                marginal_ratio = jnp.minimum(marginal_ratio, _MOST_ESTATE_MARGINAL_RATIO)
                utility += goes_on * estate_weight * likelihood * marginal_ratio * felt / spent
            # Rounding can leave savings a hair under zero, where a plain maximum would cut the gradient off.
            estate += stop_gradient(jnp.maximum(estate, 0) - estate)
            next_wealth = jnp.where(goes_on, estate, restart_wealth)
            return (next_wealth, spent, survival_discount * likelihood), utility.mean()

        ones = jnp.ones_like(lives.wealth)
        by_year = (jnp.arange(len(lives.luck)), weights["age_bias"], *lives[1:])
        return jax.lax.scan(live_year, (lives.wealth, ones, ones), by_year)[1].mean()


def _cushion(cash: Array, spending: Array, bridge: Bridge, stretch: Array) -> Array:
    """The safe wealth that would explain how little spending falls after a loss."""
    after_loss = bridged_spending((1 - _TRIAL_LOSS) * cash, bridge, stretch)
    slope = (spending - after_loss) / (_TRIAL_LOSS * cash + _TINY)
    return jnp.clip(spending / jnp.clip(slope, 1e-6, 1) - cash, 0, 2 * bridge.later_income)
