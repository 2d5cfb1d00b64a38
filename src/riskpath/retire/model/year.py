"""The retirement year, for NumPy and JAX alike.

1. Income arrives. With all that the accounts would leave after tax, it makes the household's resources.
2. Expenses are paid, and any outside help is added. What is left is the cash m.
3. Spending c and an annuity purchase b come out of it, with c + b <= m: there is no borrowing.
4. Draws and sales raise the money for those, and for the tax on themselves.
5. Every account earns the gross return R. With one untaxed account, next year's wealth is (m - c - b) R.

Money is in today's prices, and figures are by path.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from riskpath.arrays import Array, namespace
from riskpath.retire.model.owners import PartnerYear, partner_balances
from riskpath.retire.model.state import Action, Flows, Holdings
from riskpath.retire.model.tax import TaxLaw

KEPT_FROM_EXPENSES = 0.05
"""Risky savings can always fall short of an expense. It then leaves this share of the plan's typical spending."""
MOST_TO_KEEP_LIMIT = 0.2
"""The share of savings that a year may take to keep a cut within `max_change`."""
_TINY = 1e-6
"""Money too little to matter, which keeps an empty account from dividing by zero."""

Tables = TypeVar("Tables")


class Year(NamedTuple):
    """What is known of a year in advance. A part that the plan does not have is None, and then costs no time."""

    income: Array
    taxable_income: Array
    expense: Array
    needs: Array
    required_share: Array
    """Of your own deferred balance."""
    contribution_room: Array
    inflation: Array
    kept_from_expenses: Array | None
    subsistence: Array | None
    max_change: Array | None
    annuity_price: Array | None
    """Of 1 a year from next year on; 0 in a year when none is on offer."""
    tax: TaxLaw | None
    partner: PartnerYear | None


class Budget(NamedTuple):
    """What there is to spend or save, the part of the expenses left unpaid, and any outside help."""

    cash: Array
    unpaid: Array
    help: Array


def pick(tables: Tables, year: Array, status: Array) -> Tables:
    """Take one year and status for each path out of a named tuple of tables.

    Parameters
    ----------
    tables
        Each array in it runs by year first and status last. Single numbers pass through, and tuples may nest.
    year, status
        Each is one number, or an array by path. The paths become the last axis.
    """
    table: Any = tables
    if isinstance(table, tuple):
        picked: Any = type(table)(*(pick(part, year, status) for part in table))
        return picked
    if not getattr(table, "ndim", 0):
        return tables
    if getattr(year, "ndim", 0):
        by_path: Any = np.moveaxis(table[year, ..., status], 0, -1)
        return by_path
    return table[year] if table.shape[-1] == 1 else table[year].take(status, axis=-1)


def budget(resources: Array, expense: Array, kept_from_expenses: Array | None, subsistence: Array | None) -> Budget:
    """Pay the expenses out of all that a household has after tax, and add any outside help.

    Examples
    --------
    >>> budget(np.array([50.0, 8.0]), expense=10.0, kept_from_expenses=1.0, subsistence=5.0)
    Budget(cash=array([40.,  5.]), unpaid=array([0., 3.]), help=array([0., 4.]))
    """
    xp = namespace(resources)
    cash, unpaid, helped = resources, 0.0, 0.0
    if kept_from_expenses is not None:
        paid = xp.minimum(expense, xp.maximum(resources - kept_from_expenses, 0))
        cash, unpaid = resources - paid, expense - paid
    if subsistence is not None:
        topped_up = xp.maximum(cash, subsistence)
        cash, helped = topped_up, topped_up - cash
    return Budget(cash, unpaid, helped)


def budget_of(holdings: Holdings, now: Year, surcharge: Array = 0.0) -> Budget:
    """The year's budget, were every account emptied and the tax on that paid."""
    resources = total_income(holdings, now) + holdings.tax_free
    if now.tax is not None:
        income_tax = now.tax.income_tax(now.taxable_income + holdings.deferred)
        after_tax = holdings.taxable * kept_from_sale(holdings, now) + holdings.deferred - income_tax
        resources = namespace(resources).maximum(resources + after_tax - surcharge, 0)
    return budget(resources, now.expense, now.kept_from_expenses, now.subsistence)


def total_income(holdings: Holdings, now: Year) -> Array:
    """The year's income before tax, with that from annuities."""
    return now.income if now.annuity_price is None else now.income + now.needs * holdings.annuity_income


def income_after_tax(holdings: Holdings, now: Year) -> Array:
    """What that income leaves if nothing is drawn."""
    income = total_income(holdings, now)
    return income if now.tax is None else income - now.tax.income_tax(now.taxable_income)


def gain_share(holdings: Holdings) -> Array:
    """The share of a sale from the taxable account that is gain, by the average cost. A loss earns no credit."""
    xp = namespace(holdings.tax_free)
    return xp.maximum(holdings.taxable - holdings.basis, 0) / (holdings.taxable + _TINY)


def kept_from_sale(holdings: Holdings, now: Year) -> Array:
    """The share of a sale from the taxable account that tax leaves."""
    return 1.0 if now.tax is None else 1 - now.tax.gains_rate * gain_share(holdings)


def wealth_after_tax(holdings: Holdings, now: Year) -> Array:
    """About what the accounts would leave, drawn over a lifetime. Under a flat tax it is exact."""
    if now.tax is None:
        return holdings.tax_free
    taxable = holdings.taxable * kept_from_sale(holdings, now)
    return taxable + holdings.deferred * (1 - now.tax.deferred_rate) + holdings.tax_free


def estate_after_tax(holdings: Holdings, now: Year) -> Array:
    """What heirs would receive. Gains that were never taken are not taxed."""
    return holdings.wealth if now.tax is None else holdings.wealth - now.tax.heirs_rate * holdings.deferred


def required_distribution(holdings: Holdings, now: Year) -> Array:
    """What must be drawn from the deferred accounts, each by its owner's age."""
    if now.partner is None:
        return now.required_share * holdings.deferred
    yours = holdings.deferred - holdings.partner_deferred
    return now.required_share * yours + now.partner.required_share * holdings.partner_deferred


def least_draw(holdings: Holdings, now: Year) -> Array:
    """The required distributions, less the most that an owner who has none may contribute."""
    return required_distribution(holdings, now) - now.contribution_room


def asking_for_net_draw(net_draw: Array, holdings: Holdings, now: Year) -> Array:
    """The `deferred_draw` of an action under which this much leaves the deferred accounts, after contributions."""
    required = required_distribution(holdings, now)
    is_contributing = (net_draw < required) & (now.contribution_room > 0)
    return namespace(net_draw).where(is_contributing, net_draw - required, net_draw)


def draw_to_raise(amount: Array, holdings: Holdings, now: Year, tax: TaxLaw) -> Array:
    """The draw from the deferred accounts that, with the year's income, leaves `amount` after income tax."""
    untaxed_income = total_income(holdings, now) - now.taxable_income
    return tax.income_before_tax(amount - untaxed_income) - now.taxable_income


def settle(holdings: Holdings, action: Action, now: Year) -> tuple[Flows, Holdings]:
    """Carry out an action as nearly as it can be.

    Parameters
    ----------
    holdings
        At the start of the year.
    action
        What the policy asks for.
    now
        The year, in each path's status.

    Returns
    -------
    The year's flows, and the holdings before their return.
    """
    flows, after = _settle_with(holdings, action, now, surcharge=0.0)
    if now.tax is not None:
        for _ in range(now.tax.passes):
            flows, after = _settle_with(holdings, action, now, now.tax.surcharge(now, holdings, flows))
    return flows, after


def grow(holdings: Holdings, gross_return: Array, now: Year) -> Holdings:
    """Next year's holdings, after the return and the tax on the taxable account's payout."""
    if now.tax is None:
        return holdings._replace(tax_free=holdings.tax_free * gross_return)
    paid_out = holdings.taxable * gross_return * now.tax.payout
    payout_tax = now.tax.gains_rate * paid_out
    return holdings._replace(
        taxable=holdings.taxable * gross_return - payout_tax,
        # The cost basis is in money of its own day, so in today's prices it shrinks.
        basis=holdings.basis / (1 + now.inflation) + paid_out - payout_tax,
        deferred=holdings.deferred * gross_return,
        tax_free=holdings.tax_free * gross_return,
        partner_deferred=holdings.partner_deferred * gross_return,
        partner_tax_free=holdings.partner_tax_free * gross_return,
    )


def _settle_with(holdings: Holdings, action: Action, now: Year, surcharge: Array) -> tuple[Flows, Holdings]:
    """The year, given the part of the tax bill that can only be found by iteration."""
    cash, unpaid, helped = budget_of(holdings, now, surcharge)
    xp = namespace(cash)
    spending = xp.minimum(xp.maximum(_within_max_change(action.spending, holdings, now), 0), cash)
    savings = cash - spending

    after, purchase = holdings, 0.0
    if now.max_change is not None:
        after = after._replace(last_spending=spending / now.needs)
    if now.annuity_price is not None:
        on_offer = now.annuity_price > 0
        purchase = on_offer * xp.minimum(action.annuity_purchase, savings)
        income_bought = purchase / (now.needs * xp.where(on_offer, now.annuity_price, 1))
        after = after._replace(annuity_income=holdings.annuity_income + income_bought)
        savings = savings - purchase

    if now.tax is None:
        flows = Flows(spending, unpaid, helped, purchase, to_tax_free=savings - holdings.tax_free)
        return flows, after._replace(tax_free=savings)
    flows = Flows(spending, unpaid, helped, purchase, to_tax_free=0.0, tax=surcharge)
    flows = _funded(flows, holdings, action, now, now.tax)
    return flows, _after_transfers(after, flows, now)


def _within_max_change(spending: Array, holdings: Holdings, now: Year) -> Array:
    if now.max_change is None:
        return spending
    xp = namespace(holdings.tax_free)
    last = now.needs * holdings.last_spending
    bearable = income_after_tax(holdings, now) - now.expense + MOST_TO_KEEP_LIMIT * wealth_after_tax(holdings, now)
    least = xp.minimum(last * (1 - now.max_change), bearable)
    return xp.where(last > 0, xp.clip(spending, least, last * (1 + now.max_change)), spending)


def _funded(flows: Flows, holdings: Holdings, action: Action, now: Year, tax: TaxLaw) -> Flows:
    """The flows, with the draws and sales that pay for them and the tax on those."""
    xp = namespace(flows.spending)
    need = flows.spending + flows.annuity_purchase + flows.tax + now.expense - flows.unpaid - flows.help
    kept = kept_from_sale(holdings, now)
    taxable_after_tax = holdings.taxable * kept

    draw = action.deferred_draw
    if draw is None:
        draw = xp.maximum(draw_to_raise(need - taxable_after_tax, holdings, now, tax), 0)
    required = required_distribution(holdings, now)
    # Asking for less than is required contributes nothing. Only a negative draw does.
    draw = xp.where(draw < required, required + xp.minimum(draw, 0), draw)
    unavoidable = draw_to_raise(need - taxable_after_tax - holdings.tax_free, holdings, now, tax)
    draw = xp.maximum(draw, xp.maximum(least_draw(holdings, now), unavoidable))
    draw = xp.minimum(draw, holdings.deferred)
    income_tax = tax.income_tax(now.taxable_income + draw)
    surplus = total_income(holdings, now) + draw - income_tax - need

    conversion = action.converted_share * xp.maximum(draw - required, 0)
    withdrawal = action.tax_free_share * xp.maximum(-surplus, 0)
    to_tax_free = xp.minimum(conversion - withdrawal, surplus + taxable_after_tax)
    to_tax_free = xp.maximum(to_tax_free, -holdings.tax_free)

    proceeds = to_tax_free - surplus
    sale = xp.minimum(xp.where(proceeds > 0, proceeds / kept, proceeds), holdings.taxable)
    realised_gain = xp.maximum(sale, 0) * gain_share(holdings)
    return flows._replace(
        to_tax_free=to_tax_free,
        deferred_draw=draw,
        required_distribution=required,
        sale=sale,
        realised_gain=realised_gain,
        tax=flows.tax + income_tax + tax.gains_rate * realised_gain,
    )


def _after_transfers(holdings: Holdings, flows: Flows, now: Year) -> Holdings:
    xp = namespace(flows.sale)
    basis_after_sale = holdings.basis * (1 - flows.sale / (holdings.taxable + _TINY))
    after = holdings._replace(
        taxable=holdings.taxable - flows.sale,
        basis=xp.where(flows.sale > 0, basis_after_sale, holdings.basis - flows.sale),
        deferred=holdings.deferred - flows.deferred_draw,
        tax_free=holdings.tax_free + flows.to_tax_free,
    )
    if now.partner is None:
        return after
    partner_deferred, partner_tax_free = partner_balances(holdings, flows, now.partner)
    # Rounding must not leave a part of an account that is empty.
    return after._replace(
        partner_deferred=xp.where(after.deferred > 0, xp.maximum(partner_deferred, 0), 0),
        partner_tax_free=xp.where(after.tax_free > 0, xp.maximum(partner_tax_free, 0), 0),
    )
