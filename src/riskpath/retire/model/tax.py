"""Tax, as an object that the year asks.

The bill depends on the draws and sales that pay it. So that the year can solve for them directly, a law states

    bill = T(ordinary income) + g x realised gains + surcharge,

where T is a schedule that can be inverted, and g a flat rate. The surcharge is all the rest, and may depend on anything
in the year. The year finds it by iteration: guess it, fund it, and ask again, `passes` times.

Brackets with edges e_k and marginal rates r_k have T(y) = sum over k of (r_k - r_(k-1)) max(y - e_k, 0), and no
surcharge.

A law is a named tuple, so that JAX can trace it. Each of its arrays runs by year first and status last, and the year is
handed the law with its own year and status picked out.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.retire.model.state import Flows, Holdings
from riskpath.retire.model.statuses import Chain
from riskpath.retire.plan import Plan
from riskpath.retire.plan.terms import Bracket, Tax

if TYPE_CHECKING:
    from riskpath.retire.model.year import Year

_LIFETIME_DRAW_MULTIPLE = 1.5
"""With its returns, a deferred account pays out about this many times its balance over a lifetime."""


class TaxLaw(Protocol):
    """What the year asks of a law. Money is yearly and in today's prices, and figures are by path."""

    @property
    def gains_rate(self) -> Array:
        """On realised gains, and on the taxable account's payout."""

    @property
    def payout(self) -> Array:
        """The share of the taxable account that is paid out, taxed and reinvested each year."""

    @property
    def deferred_rate(self) -> Array:
        """About what the deferred account will lose to tax, drawn over a lifetime."""

    @property
    def heirs_rate(self) -> Array:
        """What heirs lose of it."""

    @property
    def edges(self) -> Array:
        """The incomes at which the marginal rate changes, from 0. A rule may convert up to one of them."""

    @property
    def passes(self) -> int:
        """How many times the year must ask for the `surcharge`."""

    @property
    def is_flat(self) -> bool:
        """Whether every unit of income is taxed alike and gains are not, so that all accounts are one."""

    def income_tax(self, income: Array) -> Array:
        """The tax on this much ordinary income."""

    def income_before_tax(self, after_tax: Array) -> Array:
        """The ordinary income that leaves this much."""

    def surcharge(self, now: "Year", holdings: Holdings, flows: Flows) -> Array:
        """The rest of the bill, for a year that opened with these holdings and had these flows."""


class BracketTax(NamedTuple):
    """Progressive brackets on ordinary income, and one rate on gains. Brackets are the first axis within a year.

    Examples
    --------
    >>> tax = BracketTax(edges=np.array([[0.0], [10_000.0]]), rates=np.array([[0.0], [0.2]]))
    >>> tax.income_tax(np.array([60_000.0])), tax.income_before_tax(np.array([50_000.0]))
    (array([10000.]), array([60000.]))
    """

    edges: Array
    rates: Array
    gains_rate: Array = 0.0
    payout: Array = 0.0
    deferred_rate: Array = 0.0
    heirs_rate: Array = 0.0

    @property
    def passes(self) -> int:
        return 0

    @property
    def is_flat(self) -> bool:
        return bool(np.ptp(self.rates) == 0) and not self.gains_rate

    def income_tax(self, income: Array) -> Array:
        xp = namespace(income)
        rate_steps = xp.diff(self.rates, axis=0, prepend=0.0)
        return xp.sum(rate_steps * xp.maximum(income - self.edges, 0), axis=0)

    def income_before_tax(self, after_tax: Array) -> Array:
        xp = namespace(after_tax)
        kept_in_bracket = xp.diff(self.edges, axis=0) * (1 - self.rates[:-1])
        kept_at_edge = xp.concat([self.edges[:1], self.edges[:1] + xp.cumsum(kept_in_bracket, axis=0)])
        gross_up_steps = xp.diff(1 / (1 - self.rates), axis=0, prepend=1.0)
        return after_tax + xp.sum(gross_up_steps * xp.maximum(after_tax - kept_at_edge, 0), axis=0)

    def surcharge(self, now: "Year", holdings: Holdings, flows: Flows) -> Array:
        return 0.0


def tax_law_of(plan: Plan, chain: Chain, taxable_income: Floats) -> TaxLaw | None:
    """Lay out the plan's tax. It is None where there are no accounts to tell apart and nothing to tax.

    Parameters
    ----------
    plan
        States the tax and the accounts.
    chain
        The statuses, since a survivor may have other brackets.
    taxable_income
        By year and status, before any draw.
    """
    accounts = plan.household_accounts
    if plan.tax is None and accounts is None:
        return None
    stated = plan.tax or Tax()
    survivor_brackets = stated.brackets if stated.survivor_brackets is None else stated.survivor_brackets
    edges, rates = _padded([stated.brackets if all(status.alive) else survivor_brackets for status in chain.statuses])

    if np.ptp(rates) == 0:
        deferred_rate = float(rates.max())
    else:
        todays_brackets = BracketTax(edges[:, :1], rates[:, :1])
        balance = accounts.deferred if accounts else 0.0
        deferred_rate = _lifetime_rate(todays_brackets, chain, taxable_income[:, 0], balance)
    by_year = (len(taxable_income), *edges.shape)
    return BracketTax(
        edges=np.broadcast_to(edges, by_year),
        rates=np.broadcast_to(rates, by_year),
        gains_rate=stated.gains_rate,
        payout=stated.payout,
        deferred_rate=deferred_rate,
        heirs_rate=deferred_rate if stated.heirs_rate is None else stated.heirs_rate,
    )


def _lifetime_rate(tax: BracketTax, chain: Chain, taxable_income: Floats, balance: float) -> float:
    """The average rate on level draws that use up a deferred balance, on top of other income."""
    survival = np.cumprod(np.append(1, 1 - chain.last_death_rates(0)[:-1]))
    draw = max(_LIFETIME_DRAW_MULTIPLE * balance / survival.sum(), 1.0)
    extra_tax = tax.income_tax(taxable_income + draw) - tax.income_tax(taxable_income)
    return float(np.average(extra_tax, weights=survival) / draw)


def _padded(tables: list[tuple[Bracket, ...]]) -> tuple[Floats, Floats]:
    """Edges and rates by bracket and status. The first edge is 0, and a shorter table repeats its last row."""
    rows = [[(bracket.above, bracket.rate) for bracket in table] for table in tables]
    rows = [row if row and row[0][0] == 0 else [(0.0, 0.0), *row] for row in rows]
    longest = max(map(len, rows))
    edges, rates = np.transpose([row + row[-1:] * (longest - len(row)) for row in rows])
    return edges, rates
