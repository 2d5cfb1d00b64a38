"""A policy's value by backward induction, with no sampling error.

This is the solver's step with the policy's action in place of the best one. It applies where status and wealth are all
that the policy and the future depend on.
"""

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.year import wealth_after_tax
from riskpath.retire.policies.policy import PlanPolicy, Policy, decide
from riskpath.retire.solver.grid import MOST_GAIN_BETWEEN_SHARES, Continuation, Grid, make_grid

_NEGLIGIBLE_CHANCE = 1e-12
_DOOMED = 0.999
_CHECKING_REFINEMENTS, _GRIDS_AGREE = (0.7, 1.3), 5e-4


class NeedsSimulationError(Exception):
    """There is a state beyond status and wealth (a memory, an annuity, accounts that differ), or the policy jumps."""


class _ShareVariesError(Exception):
    """A policy that opened with one stock share for all went on to choose another."""


def value_by_quadrature(household: Household, policy: Policy) -> float | None:
    """The certainty equivalent, or None if the policy can leave nothing. It may raise `NeedsSimulationError`."""
    may_tell_accounts_apart = not isinstance(policy, PlanPolicy) or policy.tells_accounts_apart
    if not household.is_solvable or (household.calendar.tax is not None and may_tell_accounts_apart):
        raise NeedsSimulationError
    today = decide(household, policy, 0, np.zeros(1, int), household.holdings_with(np.array([household.plan.wealth])))
    if today.action.memory is not None:
        raise NeedsSimulationError
    fixed_share = float(today.action.stock_share) if np.ndim(today.action.stock_share) == 0 else None

    def value(refinement: float) -> float | None:
        try:
            return _on_grid(make_grid(household, fixed_share, refinement), policy)
        except _ShareVariesError:
            return _on_grid(make_grid(household, refinement=refinement), policy)

    found = value(refinement=1.0)
    if found is None or isinstance(policy, PlanPolicy):
        return found
    # A user's rule may jump between two points of the grid, and its value then depends on where they lie.
    checks = (value(refinement) for refinement in _CHECKING_REFINEMENTS)
    if any(check is None or abs(check - found) > _GRIDS_AGREE * found for check in checks):
        raise NeedsSimulationError
    return found


def _on_grid(grid: Grid, policy: Policy) -> float | None:
    household = grid.household
    shape = (household.status_count, 1, len(grid.wealth))
    status = np.repeat(np.arange(household.status_count), len(grid.wealth))
    holdings = Holdings(tax_free=np.tile(grid.wealth, household.status_count))
    # The chance of ever having nothing, for a household that lives as long as it can.
    ruin = np.zeros(shape)

    def as_table(by_path: Array) -> Array:
        return by_path.reshape(shape) if np.size(by_path) > 1 else by_path

    def step_back(year: int, continuation: Continuation) -> Floats:
        action, flows, after, now = decide(household, policy, year, status, holdings)
        if action.memory is not None or np.any(flows.annuity_purchase):
            raise NeedsSimulationError
        if len(grid.stock_shares) == 1 and np.any(action.stock_share != grid.stock_shares[0]):
            raise _ShareVariesError
        spending, stock_share = as_table(flows.spending), as_table(action.stock_share)
        savings = as_table(wealth_after_tax(after, now))
        savings = np.where(savings > household.negligible_amount, savings, 0.0)

        has_nothing = spending <= household.negligible_amount
        if household.plan.bequest:
            may_die = household.estate_weight[year, grid.statuses] > 0
            has_nothing |= may_die & (household.preferences.estate_as_spending(savings) == 0)
        ruin[:] = np.where(has_nothing, 1.0, _later_ruin(grid, year, ruin, savings, stock_share))

        later = _later_value(grid, continuation, savings, stock_share)
        values = grid.value(year, grid.statuses, spending, as_table(flows.unpaid), later)
        # A doomed state either voids the result or is out of reach. Its utility must not swamp its neighbours'.
        values[..., 1:][ruin[..., 1:] > _DOOMED] = household.typical_spending
        return values

    certainty_equivalent = grid.induct(step_back)
    return None if ruin[0, 0, grid.today] > _NEGLIGIBLE_CHANCE else certainty_equivalent


def _later_value(grid: Grid, continuation: Continuation, savings: Floats, stock_share: Array) -> Floats:
    """The certainty equivalent of what follows, by a parabola through the three nearest stock shares."""
    table = continuation.utility.inverse(continuation.expected_utility)
    if len(grid.stock_shares) == 1:
        return grid.interpolate(table, savings)
    position = np.broadcast_to(stock_share / grid.stock_shares[1], savings.shape)
    centre = np.clip(np.rint(position).astype(int), 1, len(grid.stock_shares) - 2)
    nearest = grid.straighten(grid.interpolate(table, savings, np.array([centre - 1, centre, centre + 1])))
    below, middle, above = nearest
    offset = position - centre
    parabola = middle + offset * (above - below + offset * (above + below - 2 * middle)) / 2
    if not grid.household.is_concave:
        parabola = np.minimum(parabola, nearest.max(axis=0) + MOST_GAIN_BETWEEN_SHARES)
    return np.maximum(grid.unstraighten(parabola), 0)


def _later_ruin(grid: Grid, year: int, next_ruin: Floats, savings: Floats, stock_share: Array) -> Floats:
    mixed = (grid.household.chain.transitions_if_alive[year] @ next_ruin[:, 0])[:, None]
    if not mixed[..., 1:].any():
        return np.where(savings > 0, 0.0, mixed[..., :1])
    row = np.minimum(np.searchsorted(grid.savings, savings), len(grid.savings) - 1)
    column = np.rint(stock_share * (len(grid.stock_shares) - 1)).astype(int)
    return grid.expect(mixed)[grid.statuses, 0, row, column]
