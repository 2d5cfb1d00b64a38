"""A policy as a table to look up by age and wealth."""

from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.retire.policies.policy import PlanPolicy

_MULTIPLES = (0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3)


def wealth_levels(policy: PlanPolicy) -> Floats:
    """Round amounts around today's wealth, or around what income may add up to, and today's wealth itself."""
    wealth = policy.plan.wealth
    scale = max(wealth, 2 * policy.household.typical_spending)
    rounded = [float(f"{multiple * scale:.2g}") for multiple in _MULTIPLES if multiple * scale != wealth]
    return np.unique([*rounded, wealth])


def lookup_table(policy: PlanPolicy) -> dict[str, list[Any]]:
    """Tabulate a policy, while everyone is alive and with wealth shared among the accounts as it is today.

    Parameters
    ----------
    policy
        The optimum, a rule, or any advice.

    Returns
    -------
    Columns `age`, `wealth`, `spending` and `stock_share`, with a row for every age and level of wealth.

    Examples
    --------
    >>> from riskpath import retire
    >>> table = lookup_table(retire.solve(retire.example()))
    >>> table["age"][4], table["wealth"][4], round(table["spending"][4], -2)
    (60, 1000000.0, 64700.0)
    """
    if not isinstance(policy, PlanPolicy):
        raise InputError("must be the optimum, a rule or advice, since a plain function has no plan.", "policy")
    levels = wealth_levels(policy)
    columns: dict[str, list[Any]] = {"age": [], "wealth": [], "spending": [], "stock_share": []}
    for age in policy.household.life.ages:
        columns["age"] += [age] * len(levels)
        columns["wealth"] += levels.tolist()
        columns["spending"] += policy.spend(age, levels).tolist()
        columns["stock_share"] += np.broadcast_to(policy.stock_share(age, levels), len(levels)).tolist()
    return columns
