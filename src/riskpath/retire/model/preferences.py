"""What a household wants, for NumPy and JAX alike.

Utility has constant relative risk aversion: u(c) = c^(1 - gamma) / (1 - gamma), and log c at gamma = 1.

A status with needs n values spending at n u(c / n), which is n^gamma u(c) but for a constant, so needs enter as a
weight. Spending short of the essential, and an unpaid expense, are penalised. An estate W is worth k u(h + W / k),
where k is the plan's `bequest` and h its `bequest_threshold`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, namespace

UNPAID_PENALTY = 100.0
"""Money short on an expense hurts this many times as much as money off typical spending, so no plan skips one."""
SHORTFALL_WEIGHT = 20.0
"""Money short of essential spending hurts this many times as much as it otherwise would."""
_LOGARITHMIC_WITHIN = 1e-4
"""Nearer to a risk aversion of 1 than this, the power form loses more to rounding than it differs from the log."""
_LOWEST_EXPONENT = -700.0
"""A utility that underflowed to zero would read back as infinite spending."""
_HIGHEST_FLOAT32_EXPONENT = 60.0


@dataclass(frozen=True)
class Utility:
    """Power utility.

    Parameters
    ----------
    risk_aversion
        Relative risk aversion, above 0.
    unit
        The amount in which money is measured. It changes no choice, and keeps high powers within range.

    Examples
    --------
    >>> utility = Utility(risk_aversion=1, unit=40_000.0)
    >>> round(float(utility.inverse((utility(20_000.0) + utility(80_000.0)) / 2)))
    40000
    """

    risk_aversion: float
    unit: Array

    def __call__(self, spending: Array) -> Array:
        ratio = spending / self.unit
        xp = _namespace(ratio)
        with np.errstate(divide="ignore", over="ignore"):
            if not self._power:
                return xp.log(ratio)
            exponent = self._power * xp.log(ratio)
            if self._power < 0:
                exponent = xp.maximum(exponent, _LOWEST_EXPONENT)
            if exponent.dtype == np.float32:
                exponent = xp.minimum(exponent, _HIGHEST_FLOAT32_EXPONENT)
            return xp.exp(exponent) / self._power

    def inverse(self, utility: Array) -> Array:
        """The spending that has this utility."""
        xp = _namespace(utility)
        with np.errstate(divide="ignore", over="ignore"):
            if not self._power:
                return self.unit * xp.exp(utility)
            return self.unit * xp.exp(xp.log(xp.maximum(self._power * utility, 0)) / self._power)

    def marginal(self, spending: Array) -> Array:
        """The utility of one more unit of money."""
        return (self.unit / spending) ** self.risk_aversion / self.unit

    @property
    def _power(self) -> float:
        return 0.0 if abs(1 - self.risk_aversion) < _LOGARITHMIC_WITHIN else 1 - self.risk_aversion


class Preferences(NamedTuple):
    """A plan's tastes. `typical_spending` is its scale of money: wealth and income spread over the expected life."""

    risk_aversion: float
    typical_spending: float
    essential: float | None
    bequest: float | None
    bequest_threshold: float

    def utility(self, unit: Array = None) -> Utility:
        """The utility function, in units of typical spending unless others are given."""
        return Utility(self.risk_aversion, self.typical_spending if unit is None else unit)

    def year_utility(self, spending: Array, unpaid: Array, needs: Array, unit: Array = None) -> Array:
        """The utility of a year, before its status's weight."""
        xp, utility = _namespace(spending), self.utility(unit)
        total = utility(spending)
        if not isinstance(unpaid, float):
            total -= xp.where(unpaid > 0, UNPAID_PENALTY * utility.marginal(self.typical_spending) * unpaid, 0)
        if self.essential is not None:
            essential = needs * self.essential
            shortfall = utility(xp.minimum(spending, essential)) - utility(essential)
            total += (SHORTFALL_WEIGHT - 1) * xp.where(spending < essential, shortfall, 0)
        return total

    def estate_as_spending(self, estate: Array) -> Array:
        """The yearly spending that an estate is felt to equal, for each of the `bequest` years that it counts for."""
        return self.bequest_threshold + (estate if self.bequest is None else estate / self.bequest)

    def protect_essential(self, spending: Array, needs: Array) -> Array:
        """Raise spending that is below the essential until its marginal utility is what it would have been."""
        if self.essential is None:
            return spending
        xp = _namespace(spending)
        equally_wanted = spending * SHORTFALL_WEIGHT ** (1 / self.risk_aversion)
        return xp.maximum(spending, xp.minimum(needs * self.essential, equally_wanted))

    def level_spending(self, equivalent: float) -> float:
        """From a certainty equivalent under plain utility, the level spending whose `year_utility` is the same."""
        if self.essential is None or equivalent >= self.essential:
            return equivalent
        utility = self.utility()
        shortfall = utility(equivalent) - utility(self.essential)
        return float(utility.inverse(utility(self.essential) + shortfall / SHORTFALL_WEIGHT))

    def level_spending_slope(self, equivalent: float) -> float:
        """The derivative of `level_spending`."""
        if self.essential is None or equivalent >= self.essential:
            return 1.0
        return (self.level_spending(equivalent) / equivalent) ** self.risk_aversion / SHORTFALL_WEIGHT


def _namespace(figure: Array) -> Any:
    return np if isinstance(figure, float | int) else namespace(figure)
