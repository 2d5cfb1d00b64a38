"""A policy's value by importance sampling.

A cautious household's expected utility is settled by lives that plain sampling hardly ever draws: runs of bad years,
and an early death that leaves a survivor poor. Both are drawn more often than they happen. Returns come in equal parts
from K tilts q_k, and a path has the weight p / mean(q_k), which can never exceed K (Hesterberg 1995). The standard
error comes from independent batches.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.model.household import Household
from riskpath.retire.model.year import estate_after_tax
from riskpath.retire.policies.policy import Policy
from riskpath.retire.scoring.simulate import Scenarios, draw_outcomes, draw_statuses, live

BATCHES = 10
_MOST_TILT_IN_DEVIATIONS = 0.8
"""The strongest tilt moves the mean log return by no more than this many standard deviations."""


class WeightedLives(NamedTuple):
    """Scenarios, and by year and path the discounted weight of someone being alive, with all oversampling undone."""

    scenarios: Scenarios
    weight: Floats


def draw_weighted_lives(household: Household, count: int, random: np.random.Generator) -> WeightedLives:
    """Draw about `count` lives, in `BATCHES` equal runs."""
    returns, share = household.returns, household.steady_share
    tilts = [0.0]
    log_sd = returns.log_moments(share)[1]
    if log_sd > 0 and not household.plan.market.persistence:
        strongest = min(household.plan.risk_aversion, _MOST_TILT_IN_DEVIATIONS / log_sd)
        tilts += [strongest / 2, strongest]
    per_tilt = count // (BATCHES * len(tilts))
    outcomes = np.hstack([draw_outcomes(household, per_tilt, random, tilt) for _ in range(BATCHES) for tilt in tilts])
    statuses = draw_statuses(household, outcomes.shape[1], random, batches=BATCHES, oversample=True)

    weight = np.array(list(_likelihoods(household, outcomes, tilts)))
    weight *= household.discount ** np.arange(household.years)[:, None] * statuses.alive
    return WeightedLives(Scenarios(returns, outcomes, statuses), weight)


def _likelihoods(household: Household, outcomes: Array, tilts: list[float]) -> Iterator[Floats]:
    """For each year, the weight of each path's returns so far. Within a batch the weights average 1."""
    returns = household.returns
    yearly_ratios = np.array([returns.tilted(household.steady_share, tilt) / returns.probability for tilt in tilts])
    ratios = np.ones((len(tilts), outcomes.shape[1]))
    for outcome in outcomes:
        ratios *= yearly_ratios.take(outcome, axis=1)
        by_batch = 1 / ratios.sum(axis=0).reshape(BATCHES, -1)
        yield (by_batch / by_batch.mean(axis=1, keepdims=True)).ravel()


def value_by_sampling(household: Household, policy: Policy, lives: WeightedLives) -> Floats | None:
    """Estimates of the certainty equivalent, one for each batch; None if the policy can leave nothing.

    Their mean is the certainty equivalent of all the lives together, and their scatter gives its error.
    """
    preferences = household.preferences
    utility = preferences.utility()
    total_utility, total_weight = np.zeros((2, lives.weight.shape[1]))
    for year, (now, flows, holdings) in enumerate(live(household, policy, lives.scenarios)):
        status = lives.scenarios.statuses.status[year]
        weight = lives.weight[year] * household.status_weight[status]
        spending = _where_it_counts(household, flows.spending, weight)
        if spending is None:
            return None
        total_utility += weight * preferences.year_utility(spending, flows.unpaid, now.needs)
        total_weight += weight
        if household.plan.bequest:
            weight = lives.weight[year] * household.estate_weight[year, status]
            estate = _where_it_counts(
                household, preferences.estate_as_spending(estate_after_tax(holdings, now)), weight
            )
            if estate is None:
                return None
            total_utility += weight * utility(estate)
            total_weight += weight

    by_batch = total_utility.reshape(BATCHES, -1).sum(axis=1) / total_weight.reshape(BATCHES, -1).sum(axis=1)
    equivalent = float(utility.inverse(by_batch.mean()))
    if not equivalent:
        return np.zeros(BATCHES)
    # The delta method carries each batch's utility over to money.
    linearised = equivalent + (by_batch - by_batch.mean()) / utility.marginal(equivalent)
    level = preferences.level_spending(equivalent)
    return level + (linearised - equivalent) * preferences.level_spending_slope(equivalent)


def _where_it_counts(household: Household, amounts: Floats, weight: Floats) -> Floats | None:
    """The amounts, made harmless on paths with no weight; None if one that has weight is nothing."""
    if not weight.all():
        amounts = np.where(weight > 0, amounts, household.typical_spending)
    return amounts if amounts.min() > household.negligible_amount else None
