"""The popular formulas for how much to take from savings.

With T the life expectancy, mu and sigma the portfolio's mean and deviation, and rho the force of time preference,
Merton's rate is v / (1 - e^(-vT)), where v = (rho - (1 - gamma)(mu - gamma sigma^2 / 2)) / gamma.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from riskpath.arrays import Floats
from riskpath.life import LifeTable
from riskpath.retire.model.household import Household
from riskpath.retire.policies.ruin import rates_for_ruin

SHORTEST_HORIZON = 2.0
"""As in the IRS table. Life expectancy falls under a year near age 108, where 1/T would take everything."""
KOLMOGOROV_RUIN = 0.2
FOUR_PERCENT = 0.04
GUARDRAIL_RATE, GUARDRAIL_WIDTH, GUARDRAIL_CHANGE = 0.05, 0.2, 0.1

Withdrawal: TypeAlias = Callable[[int, Floats, Floats | None], tuple[Floats, Floats | None]]
"""From the year, the savings not set aside and the memory, to the withdrawal and the next memory."""


def withdrawals_for(
    household: Household, life: LifeTable, savings_today: Floats, rh40_extra: float
) -> dict[str, Withdrawal]:
    """Set each formula up, by its name.

    Parameters
    ----------
    household
        Gives the market and the preferences.
    life
        The life that savings must last for.
    savings_today
        Those not set aside.
    rh40_extra
        Added to the rate of RH40.
    """
    plan, returns, share = household.plan, household.returns, household.steady_share
    ages = np.array(life.ages)
    horizon = np.maximum(life.expectancy(), SHORTEST_HORIZON)
    mean, sd = returns.moments(share)
    risk_adjusted_return = mean - plan.risk_aversion * sd**2 / 2
    merton = (np.log1p(plan.time_preference) - (1 - plan.risk_aversion) * risk_adjusted_return) / plan.risk_aversion
    ruin_rates = rates_for_ruin(life, *returns.log_moments(share), KOLMOGOROV_RUIN)
    return {
        "merton": _by_rate(_payout_rate(merton, horizon)),
        "rmd": _by_rate(1 / horizon),
        "kolmogorov": _by_rate(np.minimum(ruin_rates, 1 / SHORTEST_HORIZON)),
        "pmt": _by_rate(_payout_rate(np.log1p(mean), horizon) / _payout_rate(np.log1p(mean), np.ones(1))),
        "rh40": _by_rate(np.minimum(ages / np.maximum(40 - ages / 3, 1e-9) / 100 + rh40_extra, 1)),
        "four_percent": lambda year, savings, memory: (FOUR_PERCENT * savings_today, None),
        "guardrails": _guardrails,
    }


def _payout_rate(force: float, years: Floats) -> Floats:
    """The continuous payment that uses up 1 over these years at this force of interest."""
    if abs(force) < 1e-10:
        return 1 / years
    return np.asarray(force / -np.expm1(np.minimum(-force * years, 700)))


def _by_rate(rates: Floats) -> Withdrawal:
    return lambda year, savings, memory: (rates[year] * savings, None)


def _guardrails(year: int, savings: Floats, last: Floats | None) -> tuple[Floats, Floats]:
    """Guyton and Klinger's capital preservation and prosperity rules."""
    target = GUARDRAIL_RATE * savings
    if last is None:
        return target, target
    too_high = last > (1 + GUARDRAIL_WIDTH) * target
    too_low = last < (1 - GUARDRAIL_WIDTH) * target
    withdrawal = np.where(last > 0, last * (1 + GUARDRAIL_CHANGE * (1.0 * too_low - too_high)), target)
    return withdrawal, withdrawal
