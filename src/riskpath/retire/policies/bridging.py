"""The bridging rule, from which a network starts.

For each horizon h, spread cash m and the present value Y_h of income to that horizon over this year and the later years
of life until then, which cost the annuity factor a_h. The rule spends the least of these amounts,

    c = min over h of (m + Y_h) / (1 + a_h),

so that it never needs to borrow. It knows nothing of risk. Money is in units of the plan's typical spending.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.retire.model.household import Household, Projection
from riskpath.retire.model.year import KEPT_FROM_EXPENSES

_TINY = 1e-12


class Bridge(NamedTuple):
    """What the rule knows in advance. Each table runs by year first and status last.

    Attributes
    ----------
    future_income
        By horizon: the present value of later income that expenses leave.
    future_expenses
        By horizon: the expected present value of later expenses that income does not cover.
    floor
        What would be left to spend anyway, were a later expense to take all that it can.
    annuity_factor
        By horizon: the cost of spending 1 in each later year of life.
    later_income
        The expected present value of all later income.
    age_inputs
        A network's three inputs that depend on age alone.
    """

    future_income: Array
    future_expenses: Array
    floor: Array
    annuity_factor: Array
    later_income: Array
    age_inputs: Array


def bridge_of(household: Household, horizons: Sequence[int] | None = None, counts_threshold: bool = True) -> Bridge:
    """Work out the rule's tables, for these numbers of years ahead or else for every horizon.

    With `counts_threshold`, the bequest threshold counts as income of the estate, so the rule may spend everything.
    """
    years = household.years
    last_years = np.minimum(np.arange(years)[:, None] + np.array(horizons or range(years)), years - 1)
    threshold = household.plan.bequest_threshold if counts_threshold else 0.0
    by_status = [_bridge_in_status(household, each, last_years, threshold) for each in household.projections]
    bridge = Bridge(*(np.stack(tables, axis=-1) for tables in zip(*by_status, strict=True)))
    if bridge.future_expenses.any():
        return bridge
    # One horizon tells the compiler that nothing is ever owed, and spares it that work.
    return bridge._replace(future_expenses=bridge.future_expenses[:, :1])


def bridged_spending(cash: Array, bridge: Bridge, stretch: Array = (1.0, 1.0)) -> Array:
    """The rule's spending in one year. `stretch` multiplies its annuity factors, and its future expenses."""
    xp = namespace(cash)
    resources = cash + bridge.future_income
    if len(bridge.future_expenses) > 1:
        # Nearly resources less expenses while those are small, and still above zero when they are not.
        resources = resources / (1 + bridge.future_expenses * stretch[1] / (resources + _TINY))
    level = xp.min(resources / (1 + bridge.annuity_factor * stretch[0]), axis=0)
    return xp.minimum(bridge.floor + level, cash)


def _bridge_in_status(household: Household, projection: Projection, last_years: Array, threshold: float) -> Bridge:
    """Square tables here run by this year and a later one. `last_years` picks the horizons out of them."""
    years, unit = household.years, household.typical_spending
    ahead = np.arange(years) - np.arange(years)[:, None]
    discount = np.where(ahead > 0, household.growth ** -np.abs(ahead), 0)
    survival = np.cumprod(np.where(ahead > 0, np.roll(projection.survival_discount, 1), 1), axis=1)
    estate = np.where(ahead >= 0, survival * projection.estate_weight * household.growth ** -(np.abs(ahead) + 1.0), 0)

    def to_horizons(yearly: Array) -> Floats:
        return np.take_along_axis(np.cumsum(yearly, axis=1), last_years, axis=1)

    income = projection.income / unit
    net_income = income - projection.expense / unit
    annuity_factor = to_horizons(survival * discount + estate)
    future_income = to_horizons(discount * np.maximum(net_income, 0) + estate * threshold / unit)
    future_expenses = to_horizons(survival * discount * np.maximum(-net_income, 0))

    life_annuity = annuity_factor[:, -1]
    least_later_income = np.minimum.accumulate(income[::-1])[::-1]
    floor = np.minimum(KEPT_FROM_EXPENSES, least_later_income + KEPT_FROM_EXPENSES / (1 + life_annuity))
    later_income = projection.later_income / unit
    level_later_income = later_income / np.maximum(life_annuity, 1e-9)
    age_inputs = [
        np.linspace(-1.5, 1.5, years),
        np.log(np.maximum(life_annuity, 1e-3)) / 2,
        2 * income / np.maximum(income + level_later_income, _TINY) - 1,
    ]
    floor *= future_expenses[:, -1] > 0
    return Bridge(future_income, future_expenses, floor, annuity_factor, later_income, np.transpose(age_inputs))
