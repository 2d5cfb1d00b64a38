"""The household's learner: the gradient of the certainty equivalent of simulated lives. Importing this imports JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from riskpath.arrays import Array
from riskpath.learn.gradient import ascend, cosine_steps, weights_of, with_optimiser
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays
from riskpath.retire.household import lives
from riskpath.retire.household.layout import Household
from riskpath.retire.household.neural import LearnedPolicy, outlooks_of, respond, untrained_weights
from riskpath.retire.household.year import State, Year, estate_of
from riskpath.retire.neural import Outlook

LIVES, STEPS_PER_ROUND = 192, 50
_PEAK_STEP, _REFRESH = 0.015, 5


def _log_equivalent(weights: Weights, world: Any, batch: Any) -> Array:
    years, outlooks, terms, tastes, opening, market = world
    terms = terms._replace(subsistence=0)

    def live(carried: tuple[State, Array], inputs: Any) -> tuple[tuple[State, Array], Array]:
        (state, likelihood), (year, outlook, age_bias, status, luck, living, dying) = carried, inputs
        now, ahead = (
            Year(*(_by_path(each, status) for each in year)),
            Outlook(*(_by_path(each, status) for each in outlook)),
        )
        beyond = []

        def bounded(wanted: Array, low: Array, high: Array, stiffness: Array) -> Array:
            """The gradient passes the bounds, and a pull back to them keeps it from running away."""
            held = jnp.clip(stop_gradient(wanted), low, high)
            beyond.append(stop_gradient(stiffness) * (wanted - stop_gradient(held)) ** 2)
            return held + wanted - stop_gradient(wanted)

        choice = respond(
            weights, age_bias, ahead, status, state, now, terms, tastes.risk_aversion, stop_gradient, bounded
        )
        flows, state, chance = lives.live_year(state, choice, now, terms, market, luck, ahead.later_income)
        marginal = stop_gradient(
            (1 - tastes.risk_aversion) * lives.utility(flows.spending, tastes) / (flows.spending + 1e-9)
        )
        pull = sum(beyond) - stop_gradient(sum(beyond))
        felt = living * (lives.year_utility(flows, now.needs, terms, tastes) - marginal * pull)
        felt += jnp.where(dying > 0, dying * chance * lives.estate_utility(estate_of(state, terms), tastes), 0)
        return (state, likelihood * chance), jnp.sum(likelihood * felt)

    ones = jnp.ones(batch[0].shape[1])
    felt = jax.lax.scan(
        live, (State(*(each * ones for each in opening)), ones), (years, outlooks, weights["age_bias"], *batch)
    )[1]
    return lives.log_equivalent(felt.sum() / (batch[2].sum() + batch[3].sum()), tastes)


def _by_path(table: Array, status: Array) -> Array:
    if table.shape[-1] == 1:
        return table
    return jnp.where(status == 0, table[..., :1], jnp.where(status == 1, table[..., 1:2], table[..., 2:]))


class HouseholdLearner:
    def __init__(self, household: Household, rounds: int) -> None:
        self.household, self.rounds, self._outlooks = household, rounds, outlooks_of(household)
        self._sizes = cosine_steps(_PEAK_STEP, rounds, STEPS_PER_ROUND)

    def start(self, random: np.random.Generator) -> Arrays:
        return with_optimiser(untrained_weights(self.household, random))

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        household = self.household
        fates, market = lives.draw_lives(household, LIVES * STEPS_PER_ROUND, random)
        living, dying = (each.astype(np.float32) for each in lives.weights_of(household, fates))
        # Each step takes both halves of its mirrored pairs.
        batches = [
            each.reshape(len(each), 2, STEPS_PER_ROUND, -1).transpose(2, 0, 1, 3).reshape(STEPS_PER_ROUND, -1, LIVES)
            for each in (fates.status, fates.luck, living, dying)
        ]
        world = household.years, self._outlooks, household.terms, lives.tastes_of(household), household.opening, market
        return ascend(
            _log_equivalent,
            state,
            jax.tree.map(lambda each: np.asarray(each, np.float32), world),
            batches,
            self._sizes[index],
            _REFRESH,
        )

    def policy(self, state: Arrays) -> LearnedPolicy:
        return LearnedPolicy(self.household, weights_of(state), self._outlooks)
