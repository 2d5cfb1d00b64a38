"""Every assumption behind a result, in plain words."""

from riskpath.retire.model.preferences import Utility
from riskpath.retire.plan import Plan
from riskpath.retire.plan.distributions import LAST_BIRTH_YEAR_UNDER_OLDER_LAW
from riskpath.retire.plan.terms import Expense, Income


def assumptions(plan: Plan) -> dict[str, str]:
    life, market = plan.life_table(), plan.market
    stated = {
        "You": f"aged {plan.age}, with savings of {plan.wealth:,.0f} before this year's income",
        "Income": _flows(plan.income, plan),
        "Expenses": _flows(plan.expense, plan),
        "Mortality": f"{life.description}. You can expect to live to {plan.age + life.expectancy()[0]:.1f}; "
        f"the table runs to {life.ages[-1]}",
        "Market": f"after inflation, {market.description}"
        + ". Each year's return is independent of the last" * (not market.persistence),
        "Fees": f"{market.fee * 100:.4g}% of savings a year" if market.fee else "none",
        "Risk aversion": f"{plan.risk_aversion:g}. A coin toss between spending 10% more and 10% less feels like "
        f"a sure cut of {_cost_of_coin_toss(plan):.1%}",
        "Time preference": f"{plan.time_preference * 100:.4g}% a year" if plan.time_preference else "none",
        "Bequest": "no wish to leave money",
        "Outside help": "none",
        "Money": f"in today's prices, {'after' if plan.tax else 'before'} tax. Income arrives and spending is paid at "
        "the start of each year, with no borrowing or short sales",
    }
    if plan.bequest:
        stated["Bequest"] = f"an estate counts as {plan.bequest:g} more years of spending"
        if plan.bequest_threshold:
            stated["Bequest"] += f", once your own spending is above {plan.bequest_threshold:,.0f}"
    if plan.subsistence:
        stated["Outside help"] = f"tops spending up to {plan.subsistence:,.0f} once the money is gone"
    return stated | _household(plan)


def _household(plan: Plan) -> dict[str, str]:
    stated, partner, annuity, accounts, tax = {}, plan.partner, plan.annuity, plan.household_accounts, plan.tax
    if partner:
        life = plan.life_tables()[1]
        stated["Partner"] = (
            f"aged {partner.age}; {life.description}; can expect to live to {partner.age + life.expectancy()[0]:.1f}. "
            f"The two lives are independent, and a survivor needs {partner.survivor_needs:.0%} as much"
        )
    if annuity:
        stated["Annuities"] = (
            f"rise with prices, and are priced at {annuity.rate:.2%} with a load of {annuity.load:.0%}"
            + ". A survivor's share is that of their needs" * bool(partner)
        )
    if accounts:
        stated["Accounts"] = (
            f"taxable {accounts.taxable:,.0f}, tax-deferred {accounts.deferred:,.0f}, tax-free "
            f"{accounts.tax_free:,.0f}, all in one mix"
        )
    if partner and partner.accounts:
        stated["Accounts"] += (
            f". Of these your partner owns {partner.accounts.deferred:,.0f} tax-deferred and "
            f"{partner.accounts.tax_free:,.0f} tax-free, and a survivor takes over the other's"
        )
    if tax:
        brackets = (
            ", ".join(f"{each.rate * 100:.4g}% from {each.above:,.0f}" for each in tax.brackets) or "none on income"
        )
        required = required_start(plan)
        stated["Tax"] = (
            f"{brackets}; {tax.gains_rate * 100:.4g}% on gains and on a yearly payout of {tax.payout:.1%}; "
            + (f"with required distributions {required}" if required else "without required distributions")
        )
        stated["Tax left out"] = (
            "penalties and waiting periods, means tests and surcharges, credit for losses, tax on annuity payments, "
            "and changes in the law"
        )
    if plan.essential:
        stated["Essential"] = f"{plan.essential:,.0f} a year comes first"
    if plan.max_change is not None:
        stated["Smoothing"] = (
            f"spending changes by at most {plan.max_change:.0%} a year, unless that would take over a fifth of savings"
        )
    if tax or any(flow.indexed is False for flow in plan.income + plan.expense):
        stated["Inflation"] = f"{plan.inflation:.2%} a year, for certain"
    return stated


def required_start(plan: Plan) -> str | None:
    """When required distributions start, such as "from age 75 (born in 1964)"; None if the plan has none."""
    if plan.tax is None or None in plan.first_required_ages():
        return None
    follows_birth = plan.tax.required_distributions == "irs" and not plan.tax.required_from_age
    phrases = []
    for age, first_age in zip(plan.ages, plan.first_required_ages(), strict=True):
        birth_year = plan.year - age
        if not follows_birth:
            phrases.append(f"from age {first_age}")
        elif birth_year <= LAST_BIRTH_YEAR_UNDER_OLDER_LAW:
            phrases.append(f"from age {first_age} at the latest (born in {birth_year})")
        else:
            phrases.append(f"from age {first_age} (born in {birth_year})")
    partner_owns_some = plan.partner is not None and plan.partner.accounts is not None
    return (", and for your partner " if partner_owns_some else ", and for your partner as a survivor ").join(phrases)


def _flows(flows: tuple[Income | Expense, ...], plan: Plan) -> str:
    lives = plan.life_tables()

    def describe(flow: Income | Expense) -> str:
        income = flow if isinstance(flow, Income) else Income(amount=0)
        ages = lives[income.owner == "partner"].ages
        paid = flow.during(ages)
        end = "for life" if paid[-1] == ages[-1] else f"to {paid[-1]}"
        text = f"{flow.amount:,.0f} " + (f"at {paid[0]}" if len(paid) == 1 else f"a year from {paid[0]} {end}")
        if income.start:
            text = (
                f"{min(dict(income.start).values()):,.0f} to {max(dict(income.start).values()):,.0f} a year, by its "
                "start"
            )
        notes = [flow.name, income.owner == "partner" and "your partner's", flow.indexed is False and "not indexed"]
        if plan.partner and flow is income:
            notes.append(
                "a survivor keeps " + ("the larger" if income.survivor_keeps_larger else f"{income.survivor_share:.0%}")
            )
        return text + f" ({', '.join(map(str, filter(None, notes)))})" * any(notes)

    return "; ".join(map(describe, flows)) or "none"


def _cost_of_coin_toss(plan: Plan) -> float:
    utility = Utility(plan.risk_aversion, 1.0)
    return 1 - float(utility.inverse((utility(1.1) + utility(0.9)) / 2))
