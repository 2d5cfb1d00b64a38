"""The retirement results in plain words. With `full=False` a page holds just what the terminal shows."""

from typing import Any

from riskpath.arrays import Floats
from riskpath.report.advice import (
    course_section,
    help_sections,
    later_years,
    lookup_section,
    standing,
    start_sections,
    this_year,
)
from riskpath.report.page import Page, Section, Table
from riskpath.report.scores import rules_section
from riskpath.report.wording import chance, money
from riskpath.retire import Advice, Check, Plan
from riskpath.retire.checking import BATCHES, PATHS_PER_BATCH
from riskpath.retire.plan.assumptions import assumptions


def plan_page(advice: Advice, name: str = "your plan", *, full: bool = True) -> Page:
    """Lay out any advice, exact or learned.

    Parameters
    ----------
    advice
        What `advise`, `learn` or `load_policy` returned.
    name
        The plan's, for the title.
    full
        Whether to add the charts and the longer tables.
    """
    headlines = action_headlines(advice)
    if advice.training and advice.efficiency is not None:
        headlines.append((f"{advice.efficiency:.3%}", "as good as the optimum"))
    elif advice.certainty_equivalent is None:
        headlines.append(("No score", "as it can leave nothing"))
    else:
        worth = money(advice.certainty_equivalent)
        headlines.append((worth, "a year for life, guaranteed, would be as good as this plan"))
    sections = [
        Section("This year", this_year(advice)),
        Section("How good it is", [*standing(advice), *later_years(advice)]),
        *score_sections(advice, full),
        *(_chart_sections(advice) if full else []),
        course_section(advice, full),
    ]
    if full and advice.has_lookup and advice.with_help and advice.with_help.optimum:
        table = lookup_section(advice.with_help.optimum, full).parts
        sections.append(Section("Spending if you count on outside help", table))
    return Page(f"What to spend: {name}", headlines, [*sections, assumptions_section(advice.plan, full)])


learning_page = plan_page


def score_sections(advice: Advice, full: bool) -> list[Section]:
    """What the rules, each other start of a pension, and counting on help would be worth."""
    return [rules_section(advice.comparison, full), *start_sections(advice), *help_sections(advice)]


def _chart_sections(advice: Advice) -> list[Section]:
    sections = [Section("How it learned", [advice.plot()])] if advice.training else []
    if advice.has_lookup:
        text = f"What each plan takes from savings at each age, for someone who then has {money(advice.plan.wealth)}."
        sections.append(Section("Spending rate by age", [text, advice.comparison.plot()]))
    return sections + fan_sections(advice.plan, advice.outcomes.spending, advice.outcomes.wealth)


def check_page(check: Check, name: str = "your plan", *, full: bool = True) -> Page:
    replay = check.replay
    headlines = [
        (
            chance(check.ruin_probability),
            f"chance of living to a year when {money(check.spend)} cannot be paid",
        )
    ]
    margin = (
        f", give or take {2 * check.standard_error:.2%}" if check.ruin_probability else ", none of which fell short"
    )
    told = [f"That is from {BATCHES * PATHS_PER_BATCH:,} simulated lives{margin}."]
    if check.stock_share is not None:
        told[0] += f" Savings are kept {check.stock_share:.0%} in stocks."
    if check.years_short is not None and check.spending_when_short is not None:
        headlines.append((f"Age {check.run_out_age()}", "is when the money typically runs out, if it does"))
        told.append(
            f"Those who fall short stay so for {check.years_short:.1f} years on average. Once savings are "
            "gone they have "
            + (
                f"their income, about {money(check.spending_when_short)} a year."
                if check.spending_when_short
                else "nothing."
            )
            + f" For one in ten of them it starts by age {check.run_out_age(0.1)}."
        )
    if check.plan.partner:
        told.append(
            f"A survivor spends {check.plan.partner.survivor_needs:.0%} of it. In the replay, both of you live on."
        )
    if check.plan.subsistence:
        told.append("Outside help does not count as paying, and is not in these figures.")
    if replay.start_years:
        headlines.append(
            (f"{replay.held} of {len(replay.start_years)}", f"past start years lasted {replay.years} years")
        )
    sections = [Section("", told), _replay(check, full)]
    if full:
        sections.insert(1, Section("When the money runs out", [check.plot()]))
        sections += fan_sections(check.plan, check.spending, check.wealth)
    title = f"Whether {money(check.spend)} a year holds: {name}"
    return Page(title, headlines, [*sections, assumptions_section(check.plan, full)])


def answer_page(plan: Plan, answer: dict[str, Any]) -> Page:
    """What a saved model says at one age and wealth."""
    titles = {"from_partner_deferred": "Drawn or converted from your partner's deferred"}
    if not plan.household_accounts:
        titles["from_tax_free"] = "From savings"
    rows = [
        [titles.get(name, name.replace("_", " ").capitalize()), money(amount)]
        for name, amount in answer["actions"].items()
        if abs(amount) >= 1
    ]
    sections = [Section("", [Table([], rows)])] if rows else []
    return Page(
        f"At {answer['age']} with savings of {money(answer['wealth'])}",
        _headlines(plan, answer["spend"], answer["stock_share"]),
        sections,
    )


def action_headlines(advice: Advice) -> list[tuple[str, str]]:
    return _headlines(advice.plan, advice.spend(), advice.stock_share())


def _headlines(plan: Plan, spending: float, share: float | None) -> list[tuple[str, str]]:
    spend = money(spending), f"to spend this year, income included, {'after' if plan.tax else 'before'} tax"
    return [spend] if share is None else [spend, (f"{share:.0%}", "of savings to hold in stocks")]


def fan_sections(plan: Plan, spending: Floats, wealth: Floats) -> list[Section]:
    from riskpath.retire.plots import fan

    text = "The range over good and bad markets, in today's prices, if you are alive at that age."
    return [
        Section("How spending may go", [text, fan(plan, spending, "Spending a year")]),
        Section("How savings may go", [fan(plan, wealth, "Savings")]),
    ]


def _replay(check: Check, full: bool) -> Section:
    replay = check.replay
    if not replay.start_years:
        text = f"No run of {replay.years} years fits in {replay.history.description}. Try fewer years."
        return Section("Replayed through history", [text])
    worst = int(replay.safe_spending.argmin())
    mix = "" if replay.stock_share is None else f", with {replay.stock_share:.0%} in stocks"
    text = (
        f"There are {len(replay.start_years)} complete runs of {replay.years} years, to age "
        f"{check.plan.age + replay.years - 1}, in {replay.history.description}. "
        f"Your spending lasted in {replay.held}{mix}. "
        f"The worst start was {replay.start_years[worst]}, when {money(replay.safe_spending[worst])} a year would have "
        "lasted. The runs overlap, so they are far fewer than they look as evidence."
    )
    failed = [(year, age) for year, age in zip(replay.start_years, replay.run_out_age, strict=True) if age is not None]
    parts = [text]
    if failed:
        shown = failed[:8]
        more = f", and {len(failed) - len(shown)} more" * (len(failed) > len(shown))
        parts.append("It ran out from " + ", ".join(f"{year} (at {age})" for year, age in shown) + f"{more}.")
    if full:
        from riskpath.retire.plots import safe_spending_by_start

        parts.append(safe_spending_by_start(check))
    return Section("Replayed through history", parts)


def assumptions_section(plan: Plan, full: bool) -> Section:
    stated = [row for row in assumptions(plan).items() if full or not row[1].startswith("no")]
    return Section("Assumptions", [Table([], stated, numeric=False)])
