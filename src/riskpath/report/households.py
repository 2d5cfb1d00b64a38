"""A household's plan in plain words, this year's actions first."""

from typing import Any

import numpy as np

from riskpath.report.page import Page, Section, Table
from riskpath.report.retirement import (
    actions_of,
    assumptions_section,
    fan_sections,
    late_year,
    learning_page,
    lookup_section,
    plan_page,
    risk_key,
    running_out,
    score_table,
)
from riskpath.report.wording import chance, money
from riskpath.retire import Advice, HouseholdAdvice, Learned
from riskpath.retire.assumptions import required_start


def advice_page(advice: Advice | Learned | HouseholdAdvice, name: str = "your plan", *, full: bool = True) -> Page:
    if isinstance(advice, HouseholdAdvice):
        return household_page(advice, name, full=full)
    return plan_page(advice, name, full=full) if isinstance(advice, Advice) else learning_page(advice, name, full=full)


def household_page(advice: HouseholdAdvice, name: str = "your plan", *, full: bool = True) -> Page:
    headlines = actions_of(advice.policy)
    if advice.certainty_equivalent is not None:
        headlines.append(
            (money(advice.certainty_equivalent), "a year for life, guaranteed, would be as good as this plan")
        )
    sections = [
        Section("This year", this_year(advice)),
        Section("How good it is", standing(advice)),
        *score_sections(advice),
    ]
    if full:
        sections += fan_sections(advice.plan, advice.outcomes.spending, advice.outcomes.wealth)
    sections.append(course_section(advice, full))
    if full and advice.training:
        from riskpath.retire.plots import worth_by_round

        sections.append(Section("How it learned", [worth_by_round(advice.training.curve)]))
    return Page(f"What to do: {name}", headlines, [*sections, assumptions_section(advice.plan, full)])


def this_year(advice: HouseholdAdvice) -> list[str]:
    plan, done = advice.plan, advice.policy.actions()
    least = 0.001 * done["spend"]
    told = [
        f"Spend {money(done['spend'])}"
        + f", and pay expenses of {money(done['expenses'])}" * (done["expenses"] > 0)
        + f". Your income is {money(done['income'])}."
    ]
    accounts = {
        "from_taxable": "the taxable account",
        "from_deferred": "the tax-deferred account",
        "from_tax_free": "the tax-free account",
    }
    moves = (
        {accounts[key]: done[key] for key in accounts}
        if plan.accounts
        else {"savings": sum(done[key] for key in accounts)}
    )
    for account, amount in moves.items():
        if abs(amount) > least:
            told.append(
                f"Take {money(amount)} from {account}." if amount > 0 else f"Put {money(-amount)} into {account}."
            )
    if done["required_distribution"]:
        told.append(f"That meets the required distribution of {money(done['required_distribution'])}.")
    elif (start := required_start(plan)) and plan.accounts and plan.accounts.deferred:
        if plan.partner:
            told.append(f"The tax-deferred account is taken to be yours, with distributions required {start}.")
        else:
            told.append(f"No distribution is required this year. They are required {start}.")
    if done["convert"] > least:
        told.append(f"Convert {money(done['convert'])} from the tax-deferred account to the tax-free one.")
    if plan.tax:
        told.append(f"Set {money(done['tax'])} aside for tax.")
    if plan.annuity:
        bought = (
            f"Buy a life annuity for {money(done['annuity_premium'])}. It pays {money(done['annuity_income'])} a "
            "year, starting now."
        )
        told.append(bought if done["annuity_premium"] > 10 * least else "Buy no annuity this year.")
    for number, age in advice.starts.ages.items():
        flow = plan.income[number]
        told.append(
            f"Start {flow.name or f'income {number + 1}'} when "
            f"{'your partner is' if flow.owner == 'partner' else 'you are'} {age}."
        )
    for stage, who in zip(advice.policy.household.stages[1:], ("You", "Your partner"), strict=False):
        if stage.income.mean() < 0.25 * advice.policy.problem.income.mean():
            told.append(
                f"{who} would be left with little or no income, so spending is held down to guard against that."
            )
    if done["spend"] < 0.999 * plan.essential:
        told.append("That is less than is essential, because spending more now would risk worse cuts later.")
    if plan.partner:
        alone = [money(advice.spend(alive=who)) for who in ("self", "partner")] if advice.learned is None else []
        told += (
            [f"Left alone with the same savings, you would spend {alone[0]}, and your partner {alone[1]}."]
            if alone
            else []
        )
    return told


def score_sections(advice: HouseholdAdvice) -> list[Section]:
    sections = [_rules(advice), *_starts(advice)]
    if helped := advice.with_help:
        text = (
            f"The plan above does not count on help. If help up to {money(advice.plan.subsistence)} is sure, and you "
            f"are content to need it, spend {money(helped.spend())} this year. The chance of needing it is then "
            f"{chance(helped.outcomes.help_probability)}."
        )
        sections.append(Section("If you count on outside help", [text]))
    elif advice.plan.subsistence:
        sections.append(
            Section(
                "",
                [
                    "This plan does not count on outside help. One that does is found only where there is an exact "
                    "optimum."
                ],
            )
        )
    return sections


def standing(advice: HouseholdAdvice) -> list[str]:
    gain, year, spending = advice.gain, late_year(advice.plan), advice.outcomes.spending
    if advice.learned is None:
        told = ["This is the exact optimum."]
    elif advice.optimum is not None:
        told = [
            f"A network learned this without seeing the exact optimum, which spends {money(advice.optimum.spend())}. "
            f"It is {advice.efficiency or 0:.2%} as good."
        ]
        told += ["LEARNING FELL SHORT. Use the exact plan, from `retire plan`."] * (not advice.succeeded)
    else:
        told = ["No exact optimum is known for this plan, so a network learned a policy. Run it again each year."]
        if gain and advice.tuned:
            told.append(
                f"On fresh simulated lives it was worth {gain.value - 1:+.2%} a year against the best tuned rule (95% "
                f"interval {gain.low - 1:+.2%} to {gain.high - 1:+.2%}). That rule is: {advice.tuned.describe()}."
                + " As the rule did better, the advice above is the rule's."
                * (advice.policy is advice.tuned)
            )
    told.append(
        f"{f'In {year} years' if advice.plan.partner else f'At {advice.plan.age + year}'}, spending is typically "
        f"{money(spending[2, year])}, and in the worst one life in "
        f"twenty {money(spending[0, year])} or less."
    )
    told.append(running_out(advice.plan, advice.outcomes))
    if advice.below_essential is not None:
        told.append(f"The chance of ever living on less than is essential is {chance(advice.below_essential)}.")
    if advice.policy.problem.expense[1:].any():
        told.append(
            f"The chance of not meeting a later expense in full is {chance(advice.outcomes.unpaid_probability)}."
        )
    return told


def _rules(advice: HouseholdAdvice) -> Section:
    plan, worth = advice.plan, advice.certainty_equivalent
    best = advice.optimum.certainty_equivalent if advice.optimum else worth
    own = {
        "spend_now": advice.spend(),
        "cost_per_year": None if worth is None or best is None else best - worth,
        "efficiency": advice.efficiency,
        **advice.outcomes.summary(),
    }
    name = {"exact": "optimal", "learned": "learned"}.get(advice.method, "Tuned rule")
    text = (
        "A rule's cost is the guaranteed yearly spending that you give up by following it for life, by simulation. "
        "Each holds a fixed mix"
        + " and draws the taxable account first" * bool(plan.tax)
        + ", and buys no annuity" * bool(plan.annuity)
    )
    table = score_table(plan, {name: own, **advice.rules})
    return Section("What the popular rules would cost you", [table, f"{text}. {risk_key(plan)}"])


def _starts(advice: HouseholdAdvice) -> list[Section]:
    return [
        Section(
            f"When to start {advice.plan.income[number].name or f'income {number + 1}'}",
            [
                Table(
                    ["Age", "Cost a year against the best"],
                    [[str(age), money(round(max(worth.values()) - each))] for age, each in worth.items()],
                )
            ],
        )
        for number, worth in advice.starts.worth.items()
    ]


def course_section(advice: HouseholdAdvice, full: bool) -> Section:
    if advice.has_lookup:
        return lookup_section(advice.policy, full)
    years: dict[str, Any] = {name: column for name, column in advice.typical_years().items() if any(column)}
    titles = {"convert": "Converted", "tax_free": "Tax-free"}
    last = np.sum(advice.policy.problem.life.survival() > 0.05)
    shown = [
        year
        for year, age in enumerate(years["age"])
        if not year or (year <= last and (age % 5 == 0 or (full and year < 15)))
    ]
    rows = [
        [str(years["age"][year]), *(money(column[year]) for name, column in years.items() if name != "age")]
        for year in shown
    ]
    header = [titles.get(name, name.replace("_", " ").capitalize()) for name in years]
    return Section(
        "A typical course", ["Each figure is the median at that age, in today's prices.", Table(header, rows)]
    )
