"""A shortcut for policy iteration along a long chain, where news of a distant reward travels a state or so a round.

With no discount, Bellman's equation is a linear programme. Start one life in each state, and let x be how often each
pair of a state and an action is then taken:

    maximise r'x  subject to  A x = 1, x >= 0,  where A x is the departures from each state less the arrivals.

Its dual holds the values v, and each pair's regret z = A'v - r >= 0. Mehrotra's (1992) predictor-corrector method
moves all states at once, and needs a few dozen steps however long the chain is. Its answer is only a suggestion: policy
iteration goes on from there, and supplies the bound on the error.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from riskpath.arrays import Array, Floats
from riskpath.mdp.elimination import Ordering, elimination_work, factorise, narrow_ordering
from riskpath.mdp.process import Process

_MOST_STEPS = 80
_STEP_TO_BOUNDARY = 0.99
_FINAL_GAP = 1e-13
"""The mean of x z at which to stop, as a share of the largest value."""
_LEAST_USE = 1e-3
"""The best pairs of a state are taken at least once between them, and the others' use tends to zero."""
_MOST_WORK_AN_OUTCOME = 2000
_AUGMENTED_DIAGONAL = 1e-8
"""Small, so that pivoting does not fall back on the normal equations."""


class _Point(NamedTuple):
    uses: Floats
    values: Floats
    regrets: Floats


def promising_pairs(process: Process, over: Array, values: Floats) -> "Array | None":
    """The pairs that a best policy seems to take, or None if the process is not narrow enough for this to be quick.

    Parameters
    ----------
    process
        The process, with no discount.
    over
        Whether each state is an end.
    values
        By state: those of some policy that ends, to start from.
    """
    pairs = np.flatnonzero(~over[process.state_of])
    balance = _balance(process)[np.flatnonzero(~over)][:, pairs]
    ordering = narrow_ordering(_augmented(balance))
    if elimination_work(ordering.widths) > _MOST_WORK_AN_OUTCOME * len(process.next_states):
        return None

    rewards = process.rewards[pairs]
    scale = max(np.abs(values).max(), np.abs(rewards).max())
    # Steps are long only from a start above the answer. On a fair walk over n states, uses reach n squared.
    point = _Point(np.full(len(pairs), float(len(values)) ** 2), values[~over], np.full(len(pairs), scale))
    for _ in range(_MOST_STEPS):
        try:
            with np.errstate(all="ignore"):
                later = _step(balance, rewards, ordering, point)
        except RuntimeError:  # The equations have become singular, as they do when rewards have no limit.
            break
        if not all(np.isfinite(part).all() for part in later):
            break
        point = later
        if _gap(point) <= _FINAL_GAP * scale:
            break
    return pairs[point.uses > _LEAST_USE]


def _balance(process: Process) -> sparse.csr_array:
    """The matrix A, by state and pair."""
    pairs = np.arange(len(process.action_of))
    shape = (len(process.states), len(pairs))
    departures = sparse.csr_array((np.ones(len(pairs)), (process.state_of, pairs)), shape)
    arrivals = sparse.csr_array((process.probabilities, (process.next_states, process.pair_of)), shape)
    return departures - arrivals


def _augmented(balance: sparse.csr_array) -> sparse.csr_array:
    """Newton's equations for pairs and states together. Those for states alone lose all digits on a long fair walk."""
    diagonal = _AUGMENTED_DIAGONAL * sparse.eye_array(balance.shape[1])
    return sparse.block_array([[diagonal, balance.T], [balance, None]], format="csr")


def _step(balance: sparse.csr_array, rewards: Floats, ordering: Ordering, point: _Point) -> _Point:
    uses, values, regrets = point
    imbalance = 1 - balance @ uses
    regret_errors = balance.T @ values - rewards - regrets

    # Newton's equations, scaled so that each pair's own term is 1 and each state's row has a length of 1.
    pair_scales = np.sqrt(uses / regrets)
    state_scales = (balance.power(2) @ pair_scales**2) ** -0.5
    scaled_balance = sparse.diags_array(state_scales) @ balance @ sparse.diags_array(pair_scales)
    solve = factorise(_augmented(scaled_balance), ordering)

    def newton_direction(wanted_products: Floats | float) -> _Point:
        shortfall = wanted_products / uses - regrets
        by_pair = _AUGMENTED_DIAGONAL * pair_scales * (shortfall - regret_errors)
        solution = solve(np.append(by_pair, state_scales * imbalance))
        use_change = pair_scales * solution[: len(uses)]
        value_change = state_scales * solution[len(uses) :] / _AUGMENTED_DIAGONAL
        return _Point(use_change, value_change, shortfall - regrets / uses * use_change)

    predictor = newton_direction(0.0)
    centring = (_gap(_moved(point, predictor)) / _gap(point)) ** 3
    corrector = newton_direction(centring * _gap(point) - predictor.uses * predictor.regrets)
    return _moved(point, corrector)


def _moved(point: _Point, direction: _Point) -> _Point:
    primal = _step_length(point.uses, direction.uses)
    dual = _step_length(point.regrets, direction.regrets)
    return _Point(
        point.uses + primal * direction.uses,
        point.values + dual * direction.values,
        point.regrets + dual * direction.regrets,
    )


def _step_length(positives: Floats, changes: Floats) -> float:
    """The whole step, or nearly as much of it as keeps all of them positive."""
    fastest_fall = np.max(-changes / positives)
    return _STEP_TO_BOUNDARY / max(fastest_fall, _STEP_TO_BOUNDARY)


def _gap(point: _Point) -> np.floating:
    return np.mean(point.uses * point.regrets)
