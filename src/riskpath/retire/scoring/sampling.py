"""A policy's value by importance sampling.

A cautious household's expected utility is settled by lives that plain sampling hardly ever draws: runs of bad years,
and an early death that leaves a survivor poor. Both are drawn more often than they happen. Returns come in equal parts
from K tilts q_k, and a path has the weight p / mean(q_k), which can never exceed K (Hesterberg 1995). The standard
error comes from independent batches.
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.retire.model.household import Household
from riskpath.retire.model.year import estate_after_tax
from riskpath.retire.policies.policy import Policy
from riskpath.retire.scoring.simulate import Scenarios, draw_outcomes, draw_statuses, simulate

BATCHES = 10
_MOST_TILT_IN_DEVIATIONS = 0.8
"""The strongest tilt moves the mean log return by no more than this many standard deviations."""


class WeightedLives(NamedTuple):
    """Scenarios, and by year and path what the utility of spending and that of the estate count for."""

    scenarios: Scenarios
    spending_weight: Floats
    estate_weight: Floats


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

    mixture = np.ones(outcomes.shape)
    for tilt in tilts[1:]:
        mixture += np.cumprod((returns.tilted(share, tilt) / returns.probability)[outcomes], axis=0)
    likelihood = (1 / mixture).reshape(household.years, BATCHES, -1)
    likelihood /= likelihood.mean(axis=2, keepdims=True)

    year = np.arange(household.years)[:, None]
    weight = likelihood.reshape(outcomes.shape) * (household.discount**year * statuses.alive)
    return WeightedLives(
        Scenarios(returns, outcomes, statuses),
        weight * household.status_weight[statuses.status],
        weight * household.estate_weight[year, statuses.status],
    )


def value_by_sampling(household: Household, policy: Policy, lives: WeightedLives) -> Floats | None:
    """Estimates of the certainty equivalent, one for each batch; None if the policy can leave nothing.

    Their mean is the certainty equivalent of all the lives together, and their scatter gives its error.
    """
    paths = simulate(household, policy, lives.scenarios)
    preferences = household.preferences
    utility = preferences.utility()
    total_utility = np.zeros(lives.spending_weight.shape[1])
    for year, flows in enumerate(paths.flows):
        now = household.year(year, lives.scenarios.statuses.status[year])
        spending = _where_it_counts(household, flows.spending, lives.spending_weight[year])
        if spending is None:
            return None
        total_utility += lives.spending_weight[year] * preferences.year_utility(spending, flows.unpaid, now.needs)
        if household.plan.bequest:
            bequeathed = preferences.estate_as_spending(estate_after_tax(paths.holdings[year + 1], now))
            estate = _where_it_counts(household, bequeathed, lives.estate_weight[year])
            if estate is None:
                return None
            total_utility += lives.estate_weight[year] * utility(estate)

    total_weight = (lives.spending_weight + lives.estate_weight).sum(axis=0)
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
    amounts = np.where(weight > 0, amounts, household.typical_spending)
    return amounts if amounts.min() > household.negligible_amount else None
