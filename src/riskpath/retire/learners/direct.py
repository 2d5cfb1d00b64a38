"""Direct reinforcement: a network follows the gradient of simulated lifetime utility, back through the years.

It sees the plan and simulated returns, never the optimum. Importing this module imports JAX.
"""

import jax
import numpy as np

from riskpath.learn.gradient import ascend, cosine_steps, weights_of, with_optimiser
from riskpath.learn.training import Arrays
from riskpath.retire.learners.envelope import Envelope
from riskpath.retire.learners.pathwise import Pathwise
from riskpath.retire.learners.world import World
from riskpath.retire.model.household import Household
from riskpath.retire.policies.bridging import bridge_of
from riskpath.retire.policies.network import LARGE, SMALL, NetworkPolicy, untrained_weights, widened


class Direct:
    """Trains a network, in rounds.

    Parameters
    ----------
    household
        The laid-out plan, with no outside help.
    rounds
        How many there will be, which sets the schedule of step sizes.
    wealth_is_whole_state
        If so, a small network and the envelope theorem's gradient will do.
    """

    def __init__(self, household: Household, rounds: int, wealth_is_whole_state: bool = False) -> None:
        self.household, self.rounds = household, rounds
        self._objective: Envelope | Pathwise = (
            Envelope(SMALL)
            if wealth_is_whole_state
            else Pathwise(widened(LARGE, household), household.plan.risk_aversion)
        )
        self._architecture = self._objective.architecture
        # Whole lives give no gradient once they reach nothing, so with no income to fall back on they must not.
        counts_threshold = wealth_is_whole_state or bool(household.income[1:].all())
        self._bridge = bridge_of(household, self._architecture.horizons, counts_threshold)
        self._step_sizes = cosine_steps(self._objective.peak_step, rounds, self._objective.steps_per_round)

    def start(self, random: np.random.Generator) -> Arrays:
        return with_optimiser(untrained_weights(self._architecture, self.household.years, random))

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        household, objective = self.household, self._objective
        market, lives = objective.draw(household, random)
        world = World(household.calendar, self._bridge, household.preferences, household.opening, market)
        world = jax.tree.map(lambda figures: np.asarray(figures, np.float32), world)
        return ascend(objective, state, world, lives, self._step_sizes[index], objective.steps_per_eigenbasis)

    def policy(self, state: Arrays) -> NetworkPolicy:
        return NetworkPolicy(self.household, self._architecture, weights_of(state), self._bridge)
