"""The one evaluator: what any policy is worth, and what living by it is like.

A policy's worth is its certainty equivalent. It comes from quadrature where status and wealth are the whole state, and
otherwise from importance sampling. Every policy given to one evaluator meets the same random numbers.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.retire.model.household import Household
from riskpath.retire.policies.policy import Policy
from riskpath.retire.scoring.quadrature import NeedsSimulationError, value_by_quadrature
from riskpath.retire.scoring.risks import Outcomes, outcomes_of
from riskpath.retire.scoring.sampling import WeightedLives, draw_weighted_lives, value_by_sampling
from riskpath.retire.scoring.simulate import Paths, Scenarios, draw_scenarios, generator, simulate
from riskpath.stats import Estimate, mean_of

LIVES_FOR_VALUE, LIVES_FOR_RISKS = 15_000, 4000
_STUDENT_T_95 = 2.262
"""The two-sided 95% point with nine degrees of freedom, one fewer than the batches."""


class Ratio(NamedTuple):
    """Of two certainty equivalents on the same lives."""

    value: float
    standard_error: float

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """At 95%."""
        reach = _STUDENT_T_95 * self.standard_error
        return self.value - reach, self.value + reach


class Evaluator:
    """Scores policies on one household, and remembers what it has worked out for each.

    Parameters
    ----------
    household
        The laid-out plan.
    seed
        For the simulated lives.
    lives
        How many to simulate for a value that quadrature cannot give.
    """

    def __init__(self, household: Household, seed: int = 0, lives: int = LIVES_FOR_VALUE) -> None:
        generator(seed)  # Refuses a bad seed now, and not only once it is used.
        self.household, self._seed, self._lives = household, seed, lives
        # Policies need not be hashable, so each is kept beside its result under its identity.
        self._sampled: dict[int, tuple[Policy, Floats | None]] = {}
        self._outcomes: dict[int, tuple[Policy, Outcomes]] = {}

    def value(self, policy: Policy) -> Estimate | None:
        """The certainty equivalent, or None if the policy can leave nothing. By quadrature, its error is zero."""
        try:
            exact = value_by_quadrature(self.household, policy)
        except NeedsSimulationError:
            return self.sampled_value(policy)
        return None if exact is None else Estimate(exact, 0.0)

    def sampled_value(self, policy: Policy) -> Estimate | None:
        """The same, always by simulation."""
        by_batch = self._by_batch(policy)
        return None if by_batch is None else mean_of(by_batch)

    def ratio(self, policy: Policy, rival: Policy) -> Ratio | None:
        """One policy's certainty equivalent over another's, on the same simulated lives."""
        own, rivals = self._by_batch(policy), self._by_batch(rival)
        if own is None or rivals is None or not rivals.mean() > 0:
            return None
        ratio = float(own.mean() / rivals.mean())
        return Ratio(ratio, mean_of((own - ratio * rivals) / rivals.mean()).standard_error)

    def paths(self, policy: Policy) -> Paths:
        """Lives in which everything is drawn as often as it happens. Tilted ones would measure chances badly."""
        return simulate(self.household, policy, self._scenarios)

    def outcomes(self, policy: Policy) -> Outcomes:
        """The policy's risks, and the spread of its spending and wealth."""
        if id(policy) not in self._outcomes:
            self._outcomes[id(policy)] = policy, outcomes_of(self.paths(policy))
        return self._outcomes[id(policy)][1]

    def spend_now(self, policy: Policy) -> float:
        return float(self.outcomes(policy).spending[0, 0])

    def _by_batch(self, policy: Policy) -> Floats | None:
        if id(policy) not in self._sampled:
            self._sampled[id(policy)] = policy, value_by_sampling(self.household, policy, self._weighted_lives)
        return self._sampled[id(policy)][1]

    @cached_property
    def _weighted_lives(self) -> WeightedLives:
        return draw_weighted_lives(self.household, self._lives, np.random.default_rng(self._seed))

    @cached_property
    def _scenarios(self) -> Scenarios:
        return draw_scenarios(self.household, LIVES_FOR_RISKS, np.random.default_rng(self._seed))
