"""What a policy sees, what it decides, and what follows in the year. Money is yearly and in today's prices.

Each figure is an array with an entry for every simulated life, or one number that holds for all of them.
"""

from typing import NamedTuple

from riskpath.arrays import Array, Floats


class Holdings(NamedTuple):
    """What a household carries from one year to the next.

    Attributes
    ----------
    taxable, basis
        The taxable account, and what its holdings cost.
    deferred, tax_free
        The household's totals. A plan that names no accounts has all its savings in `tax_free`.
    partner_deferred, partner_tax_free
        The parts of those totals that the partner owns.
    annuity_income, last_spending
        The yearly income from annuities bought so far, and last year's spending (0 if not known). Both are for
        today's household: multiply them by a status's needs.
    """

    taxable: Array = 0.0
    basis: Array = 0.0
    deferred: Array = 0.0
    tax_free: Array = 0.0
    partner_deferred: Array = 0.0
    partner_tax_free: Array = 0.0
    annuity_income: Array = 0.0
    last_spending: Array = 0.0

    @property
    def wealth(self) -> Array:
        """All the accounts together, before any tax on drawing them."""
        return self.taxable + self.deferred + self.tax_free


class State(NamedTuple):
    """Many lives at the start of one year.

    Attributes
    ----------
    age
        Your age, which goes on counting if your partner is the survivor.
    wealth
        Savings in all accounts, before tax and before this year's income.
    memory
        What last year's `Action` asked to remember.
    status
        Who is alive: 0 for everyone, 1 for you alone, and 2 for your partner alone.
    holdings
        The wealth by account, and any annuities. If left out, it is shared among the accounts as it is today.
    income
        This year's income before tax, with that from annuities.
    """

    age: int
    wealth: Floats
    memory: Floats | None = None
    status: Array = 0
    holdings: Holdings | None = None
    income: Array = None


class Action(NamedTuple):
    """A year's decisions. What cannot be done is brought to the nearest thing that can.

    Attributes
    ----------
    spending
        After tax. It includes what comes from income, and leaves out the plan's expenses.
    stock_share
        The share of savings to hold in stocks. None is the best constant share for someone with no income.
    memory
        Anything that the policy wants back in next year's `State`.
    annuity_purchase
        Money paid for life annuities, less their first payment.
    deferred_draw
        Money taken from the deferred accounts, before tax; negative to contribute. It is raised as far as the law
        requires, or as the other accounts cannot pay. None draws what the taxable account cannot pay.
    converted_share
        The share of that draw, beyond what is required, that goes to the tax-free account.
    tax_free_share
        The share of any shortfall that comes from the tax-free account before the taxable one.

    Examples
    --------
    >>> def five_percent(state):
    ...     return Action(spending=state.income + 0.05 * state.wealth, stock_share=0.6)
    >>> five_percent(State(age=70, wealth=500_000, income=20_000)).spending
    45000.0
    """

    spending: Array
    stock_share: Array = None
    memory: Floats | None = None
    annuity_purchase: Array = 0.0
    deferred_draw: Array = None
    converted_share: Array = 0.0
    tax_free_share: Array = 0.0


class Flows(NamedTuple):
    """The money that moved in a year.

    Attributes
    ----------
    unpaid, help
        The part of the expenses that could not be met, and any outside help.
    sale
        From the taxable account, before tax; negative for a deposit.
    to_tax_free
        A conversion or a deposit; negative for a withdrawal.
    realised_gain
        The part of the sale that is gain.
    tax
        The whole bill that was paid out of the year's cash.
    """

    spending: Array
    unpaid: Array
    help: Array
    annuity_purchase: Array
    to_tax_free: Array
    deferred_draw: Array = 0.0
    required_distribution: Array = 0.0
    sale: Array = 0.0
    realised_gain: Array = 0.0
    tax: Array = 0.0
