"""The retirement year, for NumPy and JAX alike.

Income arrives and expenses are paid; spending comes out of the cash that leaves; the rest earns the return.
"""

from typing import NamedTuple

from riskpath.arrays import Array, namespace
from riskpath.market.returns import portfolio_return

KEPT_FROM_EXPENSES = 0.05
"""Risky savings can always fall short of an expense. It then leaves this share of the plan's typical spending."""


class Means(NamedTuple):
    cash: Array
    unpaid: Array
    help: Array


def means(wealth: Array, income: Array, expense: Array, kept: float, subsistence: float) -> Means:
    """What there is to spend or save this year, the part of the expenses left unpaid, and any outside help."""
    xp = namespace(wealth)
    resources = wealth + income
    paid = xp.minimum(expense, xp.maximum(resources - kept, 0))
    own = resources - paid
    cash = xp.maximum(own, subsistence) if subsistence else own
    return Means(cash, expense - paid, cash - own)


def next_wealth(cash: Array, spending: Array, stock_share: Array, stocks: Array, bonds: Array) -> Array:
    return (cash - spending) * portfolio_return(stocks, bonds, stock_share)
