"""What a policy is worth: the level yearly spending with the same survival-weighted, discounted utility.

Simulation misses the rare bad lives that a cautious person cares about most, so a policy of age and wealth
alone is valued by backward quadrature. One with a memory is simulated, with bad years oversampled.
"""

import numpy as np

from riskpath.arrays import Floats
from riskpath.retire.grid import MOST_GAIN_BETWEEN_SHARES, Grid, make_grid
from riskpath.retire.plan import Plan
from riskpath.retire.policy import Action, Policy, State, decide
from riskpath.retire.problem import Problem, problem_of
from riskpath.retire.simulate import draw_outcomes, generator, simulate
from riskpath.stats import Estimate, mean_of

_NEGLIGIBLE_CHANCE = 1e-12
_BATCHES, _PATHS_PER_TILT = 10, 500


def evaluate(plan: Plan, policy: Policy, *, seed: int = 0) -> Estimate | None:
    """The policy's certainty equivalent, or None if it can leave nothing to spend (or, to heirs who must
    have something, nothing at all). The standard error is zero where the value is not simulated."""
    problem = problem_of(plan)
    _, today = decide(problem, policy, State(plan.age, np.array([plan.wealth])))
    if today.memory is not None:
        return _by_simulation(problem, policy, seed)
    fixed_share = float(today.stock_share) if np.ndim(today.stock_share) == 0 else None
    try:
        value = _by_quadrature(make_grid(problem, fixed_share), policy)
    except _ShareVariesError:
        value = _by_quadrature(make_grid(problem), policy)
    except _RemembersError:
        return _by_simulation(problem, policy, seed)
    return None if value is None else Estimate(value, 0.0)


class _ShareVariesError(Exception):
    """A policy that opened with one stock share for all went on to choose another."""


class _RemembersError(Exception):
    """A policy began to keep a memory after its first year."""


def _by_quadrature(grid: Grid, policy: Policy) -> float | None:
    problem = grid.problem
    value, ruin = grid.wealth, np.zeros(len(grid.wealth))
    for year in reversed(range(problem.years)):
        means, action = decide(problem, policy, State(problem.plan.age + year, grid.wealth))
        if action.memory is not None:
            raise _RemembersError
        if len(grid.shares) == 1 and np.any(action.stock_share != grid.shares[0]):
            raise _ShareVariesError
        savings = means.cash - action.spending
        empty = action.spending == 0
        if problem.estate_weight[year]:
            empty |= problem.estate_spending(savings) == 0
        ruin = np.where(empty, 1.0, _later_ruin(grid, ruin, savings, action))

        later = _later_value(grid, year, value, savings, action) if problem.later_weight[year] else savings
        value = grid.value(year, action.spending, means.unpaid, later)
        # A doomed state either voids the result or is out of reach. Its utility must not swamp its neighbours'.
        value[1:][ruin[1:] > 0.999] = problem.typical_spending
    return None if ruin[grid.today] > _NEGLIGIBLE_CHANCE else float(value[grid.today])


def _later_value(grid: Grid, year: int, next_value: Floats, savings: Floats, action: Action) -> Floats:
    table = grid.later_value(year, next_value)
    if len(grid.shares) == 1:
        return grid.interpolate(table, savings)
    position = np.broadcast_to(action.stock_share / grid.shares[1], savings.shape)
    centre = np.clip(np.rint(position).astype(int), 1, len(grid.shares) - 2)
    below, middle, above = grid.straighten(grid.interpolate(table, savings, centre + np.array([[-1], [0], [1]])))
    offset = position - centre
    parabola = middle + offset * (above - below + offset * (above + below - 2 * middle)) / 2
    if not grid.problem.is_concave:
        parabola = np.minimum(parabola, np.maximum(middle, np.maximum(below, above)) + MOST_GAIN_BETWEEN_SHARES)
    return np.maximum(grid.unstraighten(parabola), 0)


def _later_ruin(grid: Grid, next_ruin: Floats, savings: Floats, action: Action) -> Floats:
    if not next_ruin[1:].any():
        return np.where(savings > 0, 0.0, next_ruin[0])
    rows = np.minimum(np.searchsorted(grid.savings, savings), len(grid.savings) - 1)
    return grid.expect(next_ruin)[rows, np.rint(action.stock_share * (len(grid.shares) - 1)).astype(int)]


def _by_simulation(problem: Problem, policy: Policy, seed: int) -> Estimate | None:
    """Paths come from a mixture of tilts, so that no weight can exceed the number of tilts (Hesterberg 1995)."""
    returns, share = problem.returns, problem.steady_share
    log_sd = returns.log_moments(share)[1]
    strongest = min(problem.plan.risk_aversion, 0.8 / max(log_sd, 1e-9))
    strengths = [0.0, strongest / 2, strongest]
    random = generator(seed)
    outcomes = np.hstack(
        [draw_outcomes(problem, _PATHS_PER_TILT, random, strength) for _ in range(_BATCHES) for strength in strengths]
    )
    paths = simulate(problem, policy, outcomes)
    estate = problem.estate_spending(paths.wealth[1:]) if problem.plan.bequest else None
    if not paths.spending.all() or (estate is not None and not estate.all()):
        return None

    ratios = [(returns.tilted(share, strength) / returns.probability)[outcomes] for strength in strengths[1:]]
    weights = len(strengths) / (1 + sum(np.cumprod(ratio, axis=0) for ratio in ratios))
    utility = problem.utility()
    felt = problem.year_utility(utility, paths.spending, paths.unpaid)
    if estate is not None:
        felt += problem.estate_weight[:, None] * utility(estate)
    by_batch = (problem.years, _BATCHES, -1)
    yearly = (weights * felt).reshape(by_batch).sum(axis=2) / np.reshape(weights, by_batch).sum(axis=2)
    reached = np.cumprod(np.append(1, problem.onward[:-1]))
    mean, error = mean_of(reached @ yearly / (1 + problem.later_weight[0]))
    value = float(utility.inverse(mean))
    return Estimate(value, error / utility.marginal(value) if value else 0.0)
