"""VM-21's scenario reserve, stated once for the engine and for a proxy.

The starting assets are the policyholders' accounts. At a year end, the accumulated deficiency is minus the assets of
both the general account and the separate account. With one rate for earning and discounting, its present value is

    PV of claims and expenses less fees and charges so far  -  PV of the accounts then in force.

A scenario's reserve is the starting assets plus the greatest of these, and at least the cash surrender value.
"""

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.market.scenarios import year_ends

OUTGO = np.array([1, 1, 1, -1, -1, -1, 1.0])
"""The sign of each of `kernel.COMPANY_COMPONENTS` in what the general account pays."""


def accumulated_deficiencies(outgo: Floats, accounts: Floats, periods_a_year: int) -> Floats:
    """The present value of the accumulated deficiency at each year end and at the horizon, by scenario.

    Parameters
    ----------
    outgo
        By period and scenario: the present value of what the general account pays, less what it receives.
    accounts
        By period and scenario: the present value of the accounts in force at the period's end.
    periods_a_year
        12 for months, 4 for quarters and 1 for years.
    """
    return (outgo.cumsum(axis=0) - accounts)[year_ends(len(outgo), periods_a_year)]


def scenario_reserves(greatest_deficiency: Floats, accounts: Array, cash_value: Array) -> Floats:
    """The reserve on each scenario.

    Parameters
    ----------
    greatest_deficiency
        The largest of each scenario's `accumulated_deficiencies`.
    accounts, cash_value
        The block's accounts and its cash surrender value, on the date of the reserve.
    """
    return np.maximum(accounts + greatest_deficiency, cash_value)
