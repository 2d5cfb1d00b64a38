"""Direct reinforcement: the network follows the gradient of simulated lifetime utility, back through the years.

It sees the plan and simulated returns, never the optimum. Importing this module imports JAX.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from riskpath.arrays import Array
from riskpath.learn.gradient import ascend, cosine_steps, scale_gradient, weights_of, with_optimiser
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays
from riskpath.retire.bad_years import BadYears, bad_years, mirrored_levels
from riskpath.retire.neural import (
    NeuralPolicy,
    Outlook,
    bridged_spending,
    outlook_of,
    respond,
    untrained_weights,
)
from riskpath.retire.problem import UNPAID_PENALTY, Problem
from riskpath.retire.year import KEPT_FROM_EXPENSES, means, next_wealth

LIVES, STEPS_PER_ROUND = 96, 60
_PEAK_STEP = 0.025
_RESTART_CHANCE = 0.05
_LOG_WEALTH_RANGE = (-4.0, 2.5)
_LEAST_SPENT_AT_ONCE = 0.12
_MOST_MARGINAL_RATIO = 3 * UNPAID_PENALTY
_PULL_TO_BOUNDS = 0.05
_USUAL_YEARS_SAVED = 30


class _Year(NamedTuple):
    outlook: Outlook
    income: Array
    expense: Array
    onward: Array
    estate_weight: Array


class _World(NamedTuple):
    years: _Year
    returns: BadYears
    estate_threshold: Array
    estate_years: Array


class _Batch(NamedTuple):
    wealth: Array
    levels: Array
    restart_wealth: Array
    """By year and life: zero, or the wealth that a new life starts the next year with."""


def _lifetime_utility(weights: Weights, world: _World, batch: _Batch) -> Array:
    """Has the gradient of each visited state's remaining utility, in units of that state's own u'(c) c.

    In those units a year's utility moves as log spending does, and the gradient is converted as it passes from
    one year to the one before. Every age and wealth then teaches equally, however unlikely or well off.
    """
    aversion = world.returns.risk_aversion

    def live(carry: Array, inputs: Array) -> Array:
        wealth, last_spending, carried = carry
        year, age_bias, level, restart_wealth = inputs
        goes_on = restart_wealth == 0
        known_cash = means(stop_gradient(wealth), year.income, year.expense, KEPT_FROM_EXPENSES, 0).cash
        stretch, wanted_share = respond(weights, age_bias, year.outlook, known_cash)
        chosen = jnp.maximum(bridged_spending(known_cash, year.outlook, stretch), 1e-20)
        known = stop_gradient(chosen)
        saved = jnp.maximum(known_cash - known, 0)

        conversion = jnp.minimum(carried * (known / last_spending) ** (1 - aversion), 1e20)
        wealth = scale_gradient(wealth, conversion, _MOST_MARGINAL_RATIO / last_spending)
        cash, unpaid, _ = means(wealth, year.income, year.expense, KEPT_FROM_EXPENSES, 0)
        # At the optimum an extra coin is worth the same whenever it is spent (the envelope theorem). Spending
        # some at once keeps that fixed point and stops noise from building up over sixty years.
        at_once = jnp.maximum(_LEAST_SPENT_AT_ONCE, known / (known_cash + year.outlook.later_income + 1e-20))
        at_once = jnp.where(goes_on & (saved > 0), at_once, 1)
        spending = jnp.where(goes_on, chosen, known) + at_once * (cash - known_cash)

        wanted_share = scale_gradient(wanted_share, known / (known + saved / _USUAL_YEARS_SAVED), jnp.inf)
        # The gradient passes the share's bounds, and a pull back to them keeps it from running away.
        bounded = stop_gradient(jnp.clip(wanted_share, 0, 1))
        share = bounded + wanted_share - stop_gradient(wanted_share)
        utility = jnp.log(spending) - _PULL_TO_BOUNDS * saved / known * (wanted_share - bounded) ** 2
        utility -= UNPAID_PENALTY * jnp.minimum(known ** (aversion - 1), 1e20) * unpaid

        cushion = _cushion(known_cash, known, year.outlook, stop_gradient(stretch))
        stocks, bonds, likelihood, surprise = world.returns.draw(level, saved, cushion)
        # A control variate: nothing on average, and most of the noise in the share's gradient.
        utility -= goes_on * saved / known * share * surprise
        estate = next_wealth(cash, spending, share, stocks, bonds)
        felt = world.estate_threshold + estate / world.estate_years
        marginal = jnp.minimum((known / jnp.maximum(stop_gradient(felt), 1e-20)) ** aversion, 1e3)
        utility += goes_on * year.estate_weight * likelihood * marginal * felt / known
        # Rounding can leave savings a hair under zero, where a plain maximum would cut the gradient off.
        estate += stop_gradient(jnp.maximum(estate, 0) - estate)
        return (jnp.where(goes_on, estate, restart_wealth), known, year.onward * likelihood), utility.mean()

    ones = jnp.ones_like(batch.wealth)
    inputs = (world.years, weights["age_bias"], batch.levels, batch.restart_wealth)
    return jax.lax.scan(live, (batch.wealth, ones, ones), inputs)[1].mean()


def _cushion(cash: Array, spending: Array, year: Outlook, stretch: Array) -> Array:
    """The safe wealth that would explain how little spending falls after a loss of 30%."""
    slope = (spending - bridged_spending(0.7 * cash, year, stretch)) / (0.3 * cash + 1e-20)
    return jnp.clip(spending / jnp.clip(slope, 1e-6, 1) - cash, 0, 2 * year.later_income)


class Direct:
    def __init__(self, problem: Problem, rounds: int) -> None:
        self.problem, self.rounds = problem, rounds
        self._outlook = outlook_of(problem)
        self._step_sizes = cosine_steps(_PEAK_STEP, rounds, STEPS_PER_ROUND)

    def start(self, random: np.random.Generator) -> Arrays:
        return with_optimiser(untrained_weights(self.problem, random))

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        problem, plan, unit = self.problem, self.problem.plan, self.problem.typical_spending
        years = _Year(
            self._outlook,
            problem.income / unit,
            problem.expense / unit,
            problem.onward,
            problem.estate_weight,
        )
        world = _World(years, bad_years(problem, random), plan.bequest_threshold / unit, plan.bequest or 1)
        world = jax.tree.map(lambda array: np.asarray(array, np.float32), world)
        return ascend(_lifetime_utility, state, world, self._batches(random), self._step_sizes[index])

    def policy(self, state: Arrays) -> NeuralPolicy:
        return NeuralPolicy(self.problem.plan, weights_of(state), self._outlook)

    def _batches(self, random: np.random.Generator) -> _Batch:
        """Half the lives start near today's wealth. The others, and restarts at every age, range widely."""
        shape = (STEPS_PER_ROUND, self.problem.years, LIVES // 2)
        today = self.problem.plan.wealth / self.problem.typical_spending
        anywhere = max(today, 3) * np.exp(random.uniform(*_LOG_WEALTH_RANGE, shape))
        near = today * np.exp(random.normal(0, 0.1, shape[::2]))
        first = np.where(np.arange(shape[-1]) % 2, near, anywhere[:, -1])
        restarts = anywhere * (random.random(shape) < _RESTART_CHANCE)
        wealth, restart_wealth = (np.tile(half.astype(np.float32), 2) for half in (first, restarts))
        return _Batch(wealth, mirrored_levels(random, *restart_wealth.shape), restart_wealth)
