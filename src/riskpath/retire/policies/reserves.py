"""What a spending rule sets aside: money for coming expenses, and to stand in for pensions that have not started."""

import numpy as np

from riskpath.arrays import Floats
from riskpath.retire.model.household import Projection

_PENSION_LASTS_TO = 90
"""An income that lasts to this age counts as a pension."""
_NEVER_SET_ASIDE = 0.05


class Reserves:
    """Keeps spending up to the level of all pensions, or as near to it as savings allow.

    Parameters
    ----------
    projection
        The incomes and expenses of one status.
    growth
        The gross return at which reserves are discounted.
    """

    def __init__(self, projection: Projection, growth: float) -> None:
        years = len(projection.expense)
        self._windfall, self._pensions = np.zeros((2, years))
        for amounts in projection.incomes[projection.incomes.any(axis=1)]:
            paid = np.flatnonzero(amounts)
            if len(paid) == 1 < years:
                self._windfall += amounts
            elif paid[-1] >= min(_PENSION_LASTS_TO - projection.life.age, years - 1):
                self._pensions += np.where(np.arange(years) < paid[0], amounts[paid[0]], amounts)
        self._net_income = projection.income - self._windfall - projection.expense

        # The reserve is piecewise linear in the level of spending that it keeps up, with corners at these levels.
        self._levels = np.array(sorted({*np.clip([0, *self._net_income, *self._pensions], 0, self._pensions.max())}))
        kept_up = np.minimum(self._levels, self._pensions[:, None])
        self._reserves = np.maximum(kept_up - self._net_income[:, None], 0)
        for year in reversed(range(years - 1)):
            self._reserves[year] += self._reserves[year + 1] / growth

    def split(self, year: int, wealth: Floats) -> tuple[Floats | float, Floats]:
        """Spending out of income and the reserve, and the savings that are left for the rule."""
        savings, reserves = wealth + self._windfall[year], self._reserves[year]
        if not reserves[-1]:
            return float(self._net_income[year]), savings
        savings = np.maximum(savings, reserves[0] + _NEVER_SET_ASIDE * savings)
        level = np.minimum(np.interp(savings, reserves, self._levels), self._pensions[year])
        return np.maximum(level, self._net_income[year]), np.maximum(savings - reserves[-1], 0)
