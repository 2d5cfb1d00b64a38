"""Advice in plain words: what to do this year, how good it is, and how it may go."""

from typing import Any

import numpy as np

from riskpath.report.page import Section, Table
from riskpath.report.scores import REMOTE, score_table
from riskpath.report.wording import chance, money
from riskpath.retire import Advice, Plan
from riskpath.retire.plan.assumptions import required_start
from riskpath.retire.policies.lookup import wealth_levels
from riskpath.retire.policies.policy import PlanPolicy
from riskpath.retire.scoring.risks import Risks, late_year

_LEARNERS = {
    "direct": "A neural network followed the gradient of its own simulated lifetime utility.",
    "explore": "An agent started at 3 to 5%, tried other rates, and kept what simulation favoured.",
}
_ACCOUNTS = {
    "from_taxable": "the taxable account",
    "from_tax_free": "the tax-free account",
    "from_deferred": "the tax-deferred account",
}
_SMALL_CHANGE, _SMALLEST_ANNUITY = 0.001, 0.01
"""Of the year's spending: smaller moves of money, and smaller premiums, are not worth an instruction."""
_LITTLE_INCOME = 0.25
"""Of today's household's: a survivor with less is pointed out."""
_SHOWN_WHILE_ALIVE, _YEARS_SHOWN_SINGLY = 0.05, 15


def this_year(advice: Advice) -> list[str]:
    """This year's instructions, one to a line."""
    plan, actions = advice.plan, advice.actions()
    expenses = f", and pay expenses of {money(actions['expenses'])}" if actions["expenses"] > 0 else ""
    income = f" Your income is {money(actions['income'])}." if actions["income"] else ""
    told = [f"Spend {money(actions['spend'])}{expenses}.{income}", *_moves(plan, actions), *_tax(plan, actions)]
    if plan.annuity and actions["annuity_premium"] > _SMALLEST_ANNUITY * actions["spend"]:
        premium, payment = money(actions["annuity_premium"]), money(actions["annuity_income"])
        told.append(f"Buy a life annuity for {premium}. It pays {payment} a year, starting now.")
    elif plan.annuity:
        told.append("Buy no annuity this year.")
    for place, age in advice.starts.ages.items():
        owner = "your partner is" if plan.income[place].owner == "partner" else "you are"
        told.append(f"Start {_income_name(plan, place)} when {owner} {age}.")
    if actions["spend"] < (1 - _SMALL_CHANGE) * plan.essential:
        told.append("That is less than is essential, because spending more now would risk worse cuts later.")
    return told + _survivors(advice)


def shortfall(advice: Advice) -> str:
    """Why advice that has not `succeeded` is unfit to act on, and what to do instead."""
    if advice.optimum is None:
        return "Do not act on these figures: they can leave nothing to spend, or nothing for a bequest."
    return "Do not act on these figures: use the exact plan, from `riskpath retire plan`."


def standing(advice: Advice) -> list[str]:
    """How the advice was found, and how good it is."""
    training, optimum, gain = advice.training, advice.optimum, advice.gain
    if training is None:
        return ["This is the exact optimum."]
    told = []
    if not advice.succeeded:
        told.append(f"LEARNING FELL SHORT. {shortfall(advice)}")
    if advice.passes_optimum:
        told.append("THIS BEATS THE OPTIMUM by more than the error of either, so one is wrong. Do not rely on them.")
    how = f"{_LEARNERS[training.settings.method]} It took {training.seconds:.0f} seconds"
    if optimum is None:
        told.append(f"No exact optimum is known for this plan. {how}. Run it again each year.")
    else:
        told.append(
            f"{how} and never saw the exact optimum, which spends {money(optimum.spend())} this year (the learned "
            f"figure is {advice.spend() / optimum.spend() - 1:+.2%} from it)."
        )
    if optimum and advice.certainty_equivalent is not None:
        told.append(
            f"The learned plan is as good as a guaranteed {money(advice.certainty_equivalent)} a year for life, and "
            f"the optimum as good as {money(optimum.certainty_equivalent)}."
        )
    if gain and training.tuned_rule:
        low, high = gain.confidence_interval
        told.append(
            f"On fresh simulated lives it was worth {gain.value - 1:+.2%} a year against the best tuned rule (95% "
            f"interval {low - 1:+.2%} to {high - 1:+.2%}). That rule is: {training.tuned_rule.describe()}."
        )
    if advice.name == "tuned":
        told.append("As the rule did better, the advice above is the rule's.")
    if training.resumed_at:
        told.append(f"Training resumed after round {training.resumed_at} of {training.settings.total_rounds}.")
    return told


def later_years(advice: Advice) -> list[str]:
    """How spending may go, and the chances of what can go wrong."""
    plan, outcomes, year = advice.plan, advice.outcomes, late_year(advice.household)
    spread = (
        f"Spending follows markets and age: {_when(plan, plan.age + year)} it is typically "
        f"{money(outcomes.spending[2, year])}, and in the worst one life in twenty {money(outcomes.spending[0, year])} "
        "or less."
    )
    if plan.age < outcomes.bad_case_age < plan.age + year:
        spread += f" That figure is lowest {_when(plan, outcomes.bad_case_age)}: {money(outcomes.bad_case_spending)}."
    told = [spread, _running_out(plan, outcomes)]
    if outcomes.below_essential_probability is not None:
        below = chance(outcomes.below_essential_probability)
        told.append(f"The chance of ever living on less than is essential is {below}.")
    if advice.household.calendar.expense[1:].any():
        told.append(f"The chance of not meeting a later expense in full is {chance(outcomes.unpaid_probability)}.")
    return told


def start_sections(advice: Advice) -> list[Section]:
    """For each pension that offers a choice, what each start would cost."""
    sections = []
    for place, worth in advice.starts.worth.items():
        rows = [[str(age), money(round(max(worth.values()) - value))] for age, value in worth.items()]
        table = Table(["Age", "Cost a year against the best"], rows)
        sections.append(Section(f"When to start {_income_name(advice.plan, place)}", [table]))
    return sections


def help_sections(advice: Advice) -> list[Section]:
    """The plan that counts on a subsistence floor, where there is one."""
    helped = advice.with_help
    if not advice.plan.subsistence:
        return []
    if helped is None or helped.optimum is None:
        text = "This plan does not count on outside help. One that does is found only where there is an exact optimum."
        return [Section("", [text])]
    best, outcomes = helped.optimum, helped["optimal"].outcomes
    share = "" if best.stock_share() is None else f" and hold {best.stock_share():.0%} in stocks"
    when = "" if outcomes.help_age is None else f", typically from age {outcomes.help_age}"
    text = (
        f"The plan above does not count on help. If help that tops you up to {money(best.plan.subsistence)} is sure, "
        f"and you are content to need it, spend {money(best.spend())} this year{share}. "
        f"The chance that you would come to need it is {chance(outcomes.help_probability)}{when}."
    )
    return [Section("If you count on outside help", [text, score_table(helped)])]


def course_section(advice: Advice, full: bool) -> Section:
    """A table to look spending up in or, where none would hold, the median course."""
    if advice.has_lookup:
        return lookup_section(advice, full)
    columns: dict[str, Any] = {name: column for name, column in advice.typical_years().items() if any(column)}
    ages = columns.pop("age")
    last_year = np.sum(advice.household.life.survival() > _SHOWN_WHILE_ALIVE)
    singly = _YEARS_SHOWN_SINGLY if full else 1
    shown = [year for year, age in enumerate(ages) if year <= last_year and (age % 5 == 0 or year < singly)]
    titles = {"convert": "Converted", "tax_free": "Tax-free"}
    header = ["Age", *(titles.get(name, name.replace("_", " ").capitalize()) for name in columns)]
    rows = [[str(ages[year]), *(money(column[year]) for column in columns.values())] for year in shown]
    text = "Each figure is the median at that age, in today's prices."
    return Section("A typical course", [text, Table(header, rows)])


def lookup_section(policy: PlanPolicy, full: bool) -> Section:
    """Spending, and in full the stock share too, by age and savings."""
    life, levels, stride = policy.household.life, wealth_levels(policy), 5 if full else 10
    last = max(100, life.age + 10)
    ages = [age for age in life.ages if age == life.age or (age % stride == 0 and age <= last)]
    if not full:
        levels = levels[int(np.searchsorted(levels, policy.plan.wealth)) % 2 :: 2]
    header = ["Age", *map(money, levels)]
    parts: list[str | Table] = [
        "Each year, find your age down the side and your savings along the top."
        + (" This holds while both of you are alive." if policy.plan.partner else ""),
        Table(header, [[str(age), *map(money, policy.spend(age, levels))] for age in ages]),
    ]
    if full and policy.household.returns.has_choice:
        shares = [[str(age), *(f"{share:.0%}" for share in policy.stock_share(age, levels))] for age in ages]
        parts += ["The share of savings to hold in stocks:", Table(header, shares)]
    return Section("Spending by age and savings", parts)


def _moves(plan: Plan, actions: dict[str, float]) -> list[str]:
    """What goes into or out of each account."""
    least = _SMALL_CHANGE * actions["spend"]
    moves = {title: actions[key] for key, title in _ACCOUNTS.items()}
    if not plan.household_accounts:
        moves = {"savings": sum(moves.values())}
    told = []
    required = actions["required_distribution"]
    contribution = required - actions["from_deferred"]
    if required > least and contribution > least:
        del moves[_ACCOUNTS["from_deferred"]]
        told.append(f"Put {money(contribution)} into the earner's tax-deferred account.")
        told.append(f"Take {money(required)} from the other's, as a required distribution.")
        required = 0.0
    for account, amount in moves.items():
        rate = f" ({amount / plan.wealth:.1%})" if account == "savings" and plan.wealth else ""
        if amount > least:
            told.append(f"Take {money(amount)} from {account}{rate}.")
        elif amount < -least:
            told.append(f"Put {money(-amount)} into {account}.")
    if required > least:
        told.append(f"That meets the required distribution of {money(required)}.")
    if actions["convert"] > least:
        told.append(f"Convert {money(actions['convert'])} from the tax-deferred account to the tax-free one.")
    partners, total = actions["from_partner_deferred"], actions["from_deferred"] + actions["convert"]
    if plan.partner and plan.partner.accounts and abs(total) > least and _ACCOUNTS["from_deferred"] in moves:
        verb = "leaves" if total > 0 else "enters"
        told.append(
            f"Of what {verb} the tax-deferred accounts, {money(abs(partners))} is your partner's and "
            f"{money(abs(total - partners))} is yours."
        )
    return told


def _tax(plan: Plan, actions: dict[str, float]) -> list[str]:
    told, accounts, start = [], plan.household_accounts, required_start(plan)
    if start and accounts and accounts.deferred and not actions["required_distribution"]:
        told.append(f"No distribution is required this year. They are required {start}.")
    if start and accounts and accounts.deferred and plan.partner and not plan.partner.accounts:
        told.append(
            "The tax-deferred account is taken to be yours. Give any of your partner's under [partner.accounts]."
        )
    if plan.tax:
        told.append(f"Set {money(actions['tax'])} aside for tax.")
    return told


def _survivors(advice: Advice) -> list[str]:
    if not advice.plan.partner:
        return []
    household, told = advice.household, []
    for name, who in (("self", "You"), ("partner", "Your partner")):
        if household.income[:, household.chain.index(name)].mean() < _LITTLE_INCOME * household.income[:, 0].mean():
            told.append(
                f"{who} would be left with little or no income, so spending is held down to guard against that."
            )
    # A network has seldom seen a survivor so soon, so only the optimum is asked.
    if advice.training is None:
        yours, partners = money(advice.spend(alive="self")), money(advice.spend(alive="partner"))
        told.append(f"Left alone with the same savings, you would spend {yours}, and your partner {partners}.")
    return told


def _running_out(plan: Plan, risks: Risks) -> str:
    """The chance that the advised plan uses up its savings, in words."""
    if risks.run_out_probability is None:
        return "You have no savings and would put none by, so you live on your income."
    who = "either of you is" if plan.partner else "you are"
    text = f"The chance that savings run out while {who} alive is {chance(risks.run_out_probability)}"
    if risks.run_out_age is None or risks.run_out_probability < REMOTE:
        return f"{text}."
    text += f", typically {_when(plan, risks.run_out_age)}."
    if plan.annuity:
        text += " That counts savings turned into annuities, which go on paying for life."
    elif plan.income and not risks.ruin_probability:
        text += " Spending then rests on income alone."
    return text


def _when(plan: Plan, age: int) -> str:
    """A couple's later years may be lived by either of them, so they are not given by one's age."""
    if not plan.partner:
        return f"at {age}"
    years = age - plan.age
    return f"in {years} year{'s' * (years != 1)}" if years else "this year"


def _income_name(plan: Plan, place: int) -> str:
    return plan.income[place].name or f"income {place + 1}"
