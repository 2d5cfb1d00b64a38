"""A household's year, for NumPy and JAX alike. Money is in units of its typical spending, and figures are by path.

Income arrives and the deferred account is drawn on; both are taxed together. Spending, expenses and any annuity are
paid. What is over or short goes to or comes from the other two accounts, and all three then earn the year's return.
"""

from typing import NamedTuple

from riskpath.arrays import Array, namespace
from riskpath.retire.year import KEPT_FROM_EXPENSES, means

SHORTFALL_WEIGHT = 20.0
"""Money short of essential spending hurts this many times as much as it otherwise would."""
MOST_TO_KEEP_LIMIT = 0.2
"""The share of savings that a year may take to keep a cut within `max_change`."""
_TINY = 1e-9


class Year(NamedTuple):
    """What is known of a year in advance. Brackets are the first axis of `edges` and `rates`."""

    income: Array
    taxed: Array
    """The part of the income that is taxable."""
    expense: Array
    needs: Array
    required: Array
    """The share of the deferred account that must be drawn."""
    room: Array
    """What may be paid into it."""
    price: Array
    """Of 1 a year from next year on; 0 where no annuity is on offer."""
    edges: Array
    rates: Array


class Terms(NamedTuple):
    gains_rate: Array
    payout: Array
    inflation: Array
    deferred_rate: Array
    """About what the deferred account will lose to tax."""
    heirs_rate: Array
    essential: Array
    max_change: Array
    subsistence: float


class State(NamedTuple):
    taxable: Array
    basis: Array
    deferred: Array
    tax_free: Array
    annuity: Array
    """Bought so far, a year. This and the next are as for a couple."""
    last_spending: Array
    """0 if not known."""


class Choice(NamedTuple):
    """What cannot be done is brought to the nearest thing that can."""

    spending: Array
    stock_share: Array
    purchase: Array = 0.0
    """Paid for annuities, less their first payment."""
    draw: Array = 0.0
    """From the deferred account. It is raised as far as the rules require, or as the other accounts cannot pay."""
    convert: Array = 0.0
    """The share of the draw, beyond what is required, that goes to the tax-free account."""
    tax_free_first: Array = 0.0
    """The share of any shortfall that comes from the tax-free account before the taxable one."""


class Flows(NamedTuple):
    spending: Array
    unpaid: Array
    help: Array
    purchase: Array
    draw: Array
    required: Array
    sale: Array
    """From the taxable account, before tax. It is negative for a deposit."""
    to_tax_free: Array
    income_tax: Array
    gains_tax: Array


def tax_on(income: Array, now: Year) -> Array:
    xp = namespace(income)
    return xp.sum(xp.diff(now.rates, axis=0, prepend=0.0) * xp.maximum(income - now.edges, 0), axis=0)


def draw_for(amount: Array, state: State, now: Year) -> Array:
    """The draw that, with this year's income, leaves `amount` after tax."""
    xp = namespace(amount)
    net = amount - (now.income - now.taxed + now.needs * state.annuity)
    kept_at = xp.concat(
        [now.edges[:1], now.edges[:1] + xp.cumsum(xp.diff(now.edges, axis=0) * (1 - now.rates[:-1]), axis=0)]
    )
    return (
        net
        + xp.sum(xp.diff(1 / (1 - now.rates), axis=0, prepend=1.0) * xp.maximum(net - kept_at, 0), axis=0)
        - now.taxed
    )


def kept_from_sale(state: State, terms: Terms) -> Array:
    """By the average cost. A loss earns no credit."""
    xp = namespace(state.taxable)
    return 1 - terms.gains_rate * xp.maximum(state.taxable - state.basis, 0) / (state.taxable + _TINY)


def worth_of(state: State, terms: Terms) -> Array:
    """About what the accounts would leave after tax, drawn over a lifetime."""
    return state.taxable * kept_from_sale(state, terms) + state.deferred * (1 - terms.deferred_rate) + state.tax_free


def protect(spending: Array, essential: Array, risk_aversion: Array) -> Array:
    """Below the essential, spending is raised until its marginal utility is what it would have been."""
    xp = namespace(spending)
    return xp.maximum(spending, xp.minimum(essential, spending * SHORTFALL_WEIGHT ** (1 / risk_aversion)))


def settle(state: State, choice: Choice, now: Year, terms: Terms) -> tuple[Flows, State]:
    """The year's flows, and the accounts before their return."""
    xp, kept, income = namespace(state.taxable), kept_from_sale(state, terms), now.income + now.needs * state.annuity
    liquid = state.taxable * kept + state.tax_free
    everything = income + state.deferred - tax_on(now.taxed + state.deferred, now) + liquid
    cash, unpaid, helped = means(everything, 0.0, now.expense, KEPT_FROM_EXPENSES, terms.subsistence)
    spending, last = choice.spending, now.needs * state.last_spending
    if terms.max_change is not None:
        bearable = income - tax_on(now.taxed, now) - now.expense + MOST_TO_KEEP_LIMIT * worth_of(state, terms)
        least = xp.minimum(last * (1 - terms.max_change), bearable)
        spending = xp.where(last > 0, xp.clip(spending, least, last * (1 + terms.max_change)), spending)
    spending = xp.clip(spending, terms.subsistence, cash)
    purchase = (now.price > 0) * xp.minimum(choice.purchase, cash - spending)
    need, required = spending + purchase + now.expense - unpaid - helped, now.required * state.deferred

    least = xp.maximum(xp.where(now.required > 0, required, -now.room), draw_for(need - liquid, state, now))
    draw = xp.minimum(xp.maximum(choice.draw, least), state.deferred)
    income_tax = tax_on(now.taxed + draw, now)
    surplus = income + draw - income_tax - need
    wanted = choice.convert * xp.maximum(draw - required, 0) + choice.tax_free_first * xp.minimum(surplus, 0)
    to_tax_free = xp.maximum(xp.minimum(wanted, surplus + state.taxable * kept), -state.tax_free)
    proceeds = to_tax_free - surplus
    sale = xp.minimum(xp.where(proceeds > 0, proceeds / kept, proceeds), state.taxable)
    basis = xp.where(sale > 0, state.basis * (1 - sale / (state.taxable + _TINY)), state.basis - sale)
    annuity = state.annuity + purchase / (now.needs * xp.where(now.price > 0, now.price, 1))
    flows = Flows(
        spending,
        unpaid,
        helped,
        purchase,
        draw,
        required,
        sale,
        to_tax_free,
        income_tax,
        xp.maximum(sale, 0) * (1 - kept),
    )
    return flows, State(
        state.taxable - sale, basis, state.deferred - draw, state.tax_free + to_tax_free, annuity, spending / now.needs
    )


def grow(state: State, gross: Array, terms: Terms) -> State:
    """The cost basis is in money of its own day, so in today's prices it shrinks."""
    paid_out = state.taxable * gross * terms.payout
    return state._replace(
        taxable=state.taxable * gross - terms.gains_rate * paid_out,
        basis=state.basis / (1 + terms.inflation) + (1 - terms.gains_rate) * paid_out,
        deferred=state.deferred * gross,
        tax_free=state.tax_free * gross,
    )


def estate_of(state: State, terms: Terms) -> Array:
    """Gains that were never taken are not taxed."""
    return state.taxable + state.tax_free + (1 - terms.heirs_rate) * state.deferred
