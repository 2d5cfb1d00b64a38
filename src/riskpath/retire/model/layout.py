"""From a plan to its `Household`, refusing one that cannot be afforded."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.retire.model.annuities import annuity_prices
from riskpath.retire.model.household import Household
from riskpath.retire.model.owners import PartnerYear
from riskpath.retire.model.schedules import expenses_by_status, incomes_by_status, start_ages, with_starts
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.statuses import Chain, chain_of
from riskpath.retire.model.tax import TaxLaw, tax_law_of
from riskpath.retire.model.year import KEPT_FROM_EXPENSES, Year, pick
from riskpath.retire.plan import Plan
from riskpath.retire.plan.terms import Accounts, OwnedAccounts, Tax

_LIKELY = 0.5
"""A plan must be affordable for as long as the chance that someone is alive is above this."""


@lru_cache(maxsize=16)
def household_of(plan: Plan) -> Household:
    """Lay a plan out. An income with a choice of start stands at the earliest that leaves the plan affordable.

    Examples
    --------
    >>> household = household_of(Plan(age=60, wealth=1e6, income=20_000))
    >>> household.years, household.status_count
    (61, 1)
    """
    options = {place: start_ages(plan, place) for place, flow in enumerate(plan.income) if flow.start}
    if not options:
        return lay_out(plan, chain_of(plan, plan.life_tables()))
    faults = []
    for wait in range(max(1, *map(len, options.values()))):
        starts = {place: ages[min(wait, len(ages) - 1)] for place, ages in options.items() if ages}
        try:
            return household_of(with_starts(plan, starts))
        except InputError as error:
            faults.append(error)
    raise faults[0]


def lay_out(plan: Plan, chain: Chain) -> Household:
    """Lay a plan out over any chain of statuses.

    Parameters
    ----------
    plan
        With the start of every income fixed.
    chain
        The statuses that its household can be in.
    """
    incomes = incomes_by_status(plan, chain)
    income = incomes.sum(axis=1).T
    taxable_income = _weighted_total(incomes, [flow.taxable for flow in plan.income])
    tax = tax_law_of(plan, chain, taxable_income)
    required_shares = _required_shares(plan, chain)
    room, partner = _contributions(plan, chain, incomes, required_shares)
    calendar = Year(
        income=income,
        taxable_income=taxable_income,
        expense=expenses_by_status(plan, chain),
        needs=np.broadcast_to(chain.needs, income.shape),
        required_share=required_shares[0],
        contribution_room=room,
        inflation=plan.inflation,
        kept_from_expenses=None,
        subsistence=plan.subsistence or None,
        max_change=plan.max_change,
        annuity_price=annuity_prices(plan, chain),
        tax=tax,
        partner=None if tax is None else partner,
    )
    if tax is not None:
        average_rate = _tax_on_income(tax, taxable_income) / np.where(income > 0, income, 1)
        incomes = incomes * (1 - average_rate).T[:, None]
    household = Household(plan, chain, calendar, _opening(plan), incomes, plan.market.returns(plan.risk_aversion))
    if calendar.expense.any():
        kept = KEPT_FROM_EXPENSES * household.typical_spending
        household = replace(household, calendar=calendar._replace(kept_from_expenses=kept))
        _check_expenses(household)
    if plan.essential:
        _check_essential(household)
    return household


def _weighted_total(incomes: Floats, shares: list[float]) -> Floats:
    """The total of a share of each income, by year and status."""
    return np.einsum("i,siy->ys", shares, incomes)


def _tax_on_income(tax: TaxLaw, taxable_income: Floats) -> Floats:
    """By year and status."""
    year, status = np.indices(taxable_income.shape).reshape(2, -1)
    return pick(tax, year, status).income_tax(taxable_income.ravel()).reshape(taxable_income.shape)


def _required_shares(plan: Plan, chain: Chain) -> Floats:
    """The share of each person's own deferred balance that must be drawn, by person, year and status."""
    shares = np.zeros((len(plan.ages), *chain.last_death.shape))
    if plan.tax is not None:
        for person, year in np.ndindex(shares.shape[:2]):
            age_now = plan.ages[person]
            shares[person, year] = plan.tax.required_share(age_now + year, plan.year - age_now)
    return shares


def _contributions(
    plan: Plan, chain: Chain, incomes: Floats, required_shares: Floats
) -> tuple[Floats, PartnerYear | None]:
    """What may be contributed by year and status, and the partner's side of the accounts.

    Contributions go to the earner's account, unless the partner has none. They stop when its distributions begin.
    """
    earned_shares = [flow.taxable * flow.earned for flow in plan.income]
    earned = _weighted_total(incomes, earned_shares)
    limit = np.minimum(earned, (plan.tax or Tax()).contribution_limit)
    may_contribute = required_shares == 0
    if plan.partner is None:
        return limit * may_contribute[0], None

    you_alive, partner_alive = np.transpose([status.alive for status in chain.statuses])[:, None] * np.ones_like(earned)
    partners_earned_shares = [
        share * (flow.owner == "partner" and plan.partner.accounts is not None)
        for share, flow in zip(earned_shares, plan.income, strict=True)
    ]
    earned_by_partner = _weighted_total(incomes, partners_earned_shares) / np.where(earned > 0, earned, 1)
    to_partner = np.where(you_alive, earned_by_partner * partner_alive, 1.0)
    partners_room = limit * to_partner * may_contribute[1]
    room = limit * (1 - to_partner) * may_contribute[0] + partners_room
    return room, PartnerYear(
        required_share=required_shares[1],
        contribution_share=partners_room / np.where(room > 0, room, 1),
        is_alive=partner_alive,
        is_survivor=1 - you_alive,
        is_older=float(plan.partner.age > plan.age),
    )


def _opening(plan: Plan) -> Holdings:
    accounts = plan.household_accounts or Accounts(tax_free=plan.wealth)
    partners = (plan.partner and plan.partner.accounts) or OwnedAccounts()
    return Holdings(
        taxable=accounts.taxable,
        basis=accounts.taxable if accounts.basis is None else accounts.basis,
        deferred=accounts.deferred,
        tax_free=accounts.tax_free,
        partner_deferred=partners.deferred,
        partner_tax_free=partners.tax_free,
        last_spending=plan.last_spending or 0.0,
    )


def _spare_by_year(household: Household, gross_return: float) -> tuple[Floats, Floats]:
    """For each likely year, the present value of wealth and income less expenses so far, and of 1 a year so far."""
    likely_years = int(np.sum(household.life.survival() > _LIKELY))
    discount = gross_return ** -np.arange(likely_years)
    net_income = (household.income - household.calendar.expense)[:likely_years, 0]
    return household.wealth_after_tax + np.cumsum(discount * net_income), np.cumsum(discount)


def _check_expenses(household: Household) -> None:
    best_mean_return = max(household.returns.moments(share)[0] for share in (0, 1))
    spare, _ = _spare_by_year(household, 1 + best_mean_return)
    short = np.flatnonzero(spare <= 0)
    if short.size:
        raise InputError(
            f"by age {household.life.ages[short[0]]} the expenses come to more than all wealth and income, "
            "even with nothing else spent.",
            "expense",
        )


def _check_essential(household: Household) -> None:
    spare, annuity_certain = _spare_by_year(household, household.growth)
    most = np.min(spare / annuity_certain)
    if household.plan.essential > max(most, 0):
        raise InputError(
            f"{household.plan.essential:,.0f} a year cannot be afforded. Even at typical returns, savings and income "
            f"cover only {most:,.0f} for the next {len(spare)} years.",
            "essential",
        )
