"""The retirement results in plain words. With `full=False` a page holds just what the terminal shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.report.page import Page, Section, Table
from riskpath.report.wording import chance, money
from riskpath.retire import Advice, Check, Comparison, Learned, Plan, Score, risks
from riskpath.retire.assumptions import assumptions
from riskpath.retire.benchmark_rules import RULES, SHORTEST_HORIZON, title_of
from riskpath.retire.checking import BATCHES, PATHS_PER_BATCH
from riskpath.retire.lookup import AnyPolicy, wealth_levels
from riskpath.retire.plan_file import lay_out
from riskpath.retire.policy import PlanPolicy
from riskpath.retire.problem import problem_of

_METHODS = {
    "direct": "A neural network followed the gradient of its own simulated lifetime utility.",
    "explore": "An agent started at 3 to 5%, tried other rates, and kept what simulation favoured.",
}
_REMOTE = 0.001
"""A chance below this is shown as "under 0.1%", and too few simulated lives run out to give a typical age."""


def plan_page(advice: Advice, name: str = "your plan", *, full: bool = True) -> Page:
    comparison, best = advice.on_own, advice.on_own.optimum
    worth = (money(best.certainty_equivalent), "a year for life, guaranteed, would be as good as this plan")
    sections = [Section("", this_year(best, comparison["optimal"]))]
    sections += [rules_section(comparison, full), *help_sections(advice.with_help)]
    if full:
        sections += _details(comparison, "optimal", best) + _help_details(advice.with_help)
    else:
        sections.append(lookup_section(best, full))
    return Page(
        f"What to spend: {name}", [*actions_of(best), worth], [*sections, assumptions_section(advice.plan, full)]
    )


def learning_page(learned: Learned, name: str = "your plan", *, full: bool = True) -> Page:
    best, score = learned.optimum, learned.efficiency
    told = [
        f"{_METHODS[learned.settings.method]} It took {learned.seconds:.0f} seconds and never saw the exact "
        f"optimum, which spends {money(best.spend())} this year "
        f"(the learned figure is {learned.spend() / best.spend() - 1:+.2%} from it)."
    ]
    if not learned.succeeded:
        told.insert(0, "LEARNING FELL SHORT. Do not act on these figures: use the exact plan, from `retire plan`.")
    if learned.certainty_equivalent is not None:
        told.append(
            f"The learned plan is as good as a guaranteed {money(learned.certainty_equivalent)} a year for life, "
            f"and the optimum as good as {money(best.certainty_equivalent)}."
        )
    if learned.resumed_at:
        told.append(f"Training resumed after round {learned.resumed_at} of {learned.settings.total_rounds}.")
    told.append(running_out(learned.plan, learned.outcomes))
    sections = [Section("", told), rules_section(learned.comparison, full), *help_sections(learned.with_help)]
    if full:
        sections += [Section("How it learned", [learned.plot()])]
        sections += _details(learned.comparison, "learned", learned) + _help_details(learned.with_help)
    else:
        sections.append(lookup_section(learned, full))
    scored = ("None", "score: it can leave nothing") if score is None else (f"{score:.3%}", "as good as the optimum")
    sections.append(assumptions_section(learned.stated_plan, full))
    return Page(f"A learned plan: {name}", [*actions_of(learned), scored], sections)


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
    rows = [
        [name.replace("_", " ").capitalize(), money(amount)]
        for name, amount in answer.get("actions", {}).items()
        if abs(amount) >= 1
    ]
    sections = [Section("", [Table([], rows)])] if rows else []
    return Page(
        f"At {answer['age']} with savings of {money(answer['wealth'])}",
        _headlines(plan, answer["spend"], answer["stock_share"]),
        sections,
    )


def actions_of(policy: AnyPolicy) -> list[tuple[str, str]]:
    return _headlines(policy.plan, policy.spend(), policy.stock_share())


def _headlines(plan: Plan, spending: float, share: float | None) -> list[tuple[str, str]]:
    spend = money(spending), f"to spend this year, income included, {'after' if plan.tax else 'before'} tax"
    return [spend] if share is None else [spend, (f"{share:.0%}", "of savings to hold in stocks")]


def this_year(policy: PlanPolicy, score: Score) -> list[str]:
    problem, outcomes = policy.problem, score.outcomes
    withdrawal = score.spend_now + problem.expense[0] - problem.income[0]
    action = (
        f"Take {money(withdrawal)} from savings" if withdrawal > -0.5 else f"Save {money(-withdrawal)} of your income"
    )
    if policy.plan.wealth and withdrawal > 0:
        action += f" ({withdrawal / policy.plan.wealth:.1%})"
    if problem.expense[0]:
        action += f", which also covers this year's expenses of {money(problem.expense[0])}"
    year = late_year(policy.plan)
    told = [
        f"{action}. Spending then follows markets and age: at {policy.plan.age + year} it is typically "
        f"{money(outcomes.spending[2, year])}, and in the worst one life in twenty "
        f"{money(outcomes.spending[0, year])} or less.",
        running_out(policy.plan, outcomes),
    ]
    if policy.plan.age < outcomes.bad_case_age < policy.plan.age + year:
        told[0] += f" That figure is lowest at {outcomes.bad_case_age}: {money(outcomes.bad_case_spending)}."
    if problem.expense[1:].any():
        told.append(f"The chance of not meeting a later expense in full is {chance(outcomes.unpaid_probability)}.")
    return told


def late_year(plan: Plan) -> int:
    """The year that a quarter of people reach."""
    return risks.late_year(lay_out(plan))


def running_out(plan: Plan, found: risks.Risks) -> str:
    """The chance that the advised plan uses up its savings, in words."""
    if found.run_out_probability is None:
        return "You have no savings and would put none by, so you live on your income."
    who = "either of you is" if plan.partner else "you are"
    text = f"The chance that savings run out while {who} alive is {chance(found.run_out_probability)}"
    if found.run_out_age is None or found.run_out_probability < _REMOTE:
        return f"{text}."
    text += f", typically {_when(plan, found.run_out_age)}."
    if plan.annuity:
        text += " That counts savings turned into annuities, which go on paying for life."
    elif plan.income and not found.ruin_probability:
        text += " Spending then rests on income alone."
    return text


def _when(plan: Plan, age: int) -> str:
    """A couple's later years may be lived by either of them, so they are not given by one's age."""
    if not plan.partner:
        return f"at {age}"
    years = age - plan.age
    return f"in {years} year{'s' * (years != 1)}" if years else "this year"


def help_sections(with_help: Comparison | None) -> list[Section]:
    if with_help is None:
        return []
    best, outcomes = with_help.optimum, with_help["optimal"].outcomes
    share = "" if best.stock_share() is None else f" and hold {best.stock_share():.0%} in stocks"
    when = "" if outcomes.help_age is None else f", typically from age {outcomes.help_age}"
    text = (
        f"The plan above does not count on help. If help that tops you up to {money(best.plan.subsistence)} is sure, "
        f"and you are content to need it, spend {money(best.spend())} this year{share}. "
        f"The chance that you would come to need it is {chance(outcomes.help_probability)}{when}."
    )
    return [Section("If you count on outside help", [text, _scores(with_help)])]


def _help_details(with_help: Comparison | None) -> list[Section]:
    if with_help is None:
        return []
    return [Section("Spending if you count on outside help", lookup_section(with_help.optimum, full=True).parts)]


def _scores(comparison: Comparison) -> Table:
    return score_table(comparison.plan, {name: score.summary() for name, score in comparison.scores.items()})


def score_table(plan: Plan, scores: Mapping[str, Mapping[str, Any]]) -> Table:
    """Lay out each policy's cost, its chance of running out of savings and its bad case.

    Parameters
    ----------
    plan
        For one person or a household.
    scores
        Each policy's summary, by its name. The score column is left out if none has an `efficiency`.
    """
    is_scored = any(score["efficiency"] is not None for score in scores.values())
    rows = []
    for name, score in scores.items():
        cost = _cost_text(plan, score)
        decimals = 2 if name == "learned" else 1
        efficiency = "none" if score["efficiency"] is None else f"{score['efficiency']:.{decimals}%}"
        run_out = "no savings" if score["run_out_probability"] is None else chance(score["run_out_probability"])
        bad_case = money(score["bad_case_spending"])
        rows.append([title_of(name), money(score["spend_now"]), cost, *[efficiency] * is_scored, run_out, bad_case])
    return Table(["", "Spend now", "Cost a year", *["Score"] * is_scored, "Savings run out", "Bad case"], rows)


def _cost_text(plan: Plan, score: Mapping[str, Any]) -> str:
    """A policy's cost, or why it has none, in words that agree with its chance of running out."""
    if score["cost_per_year"] is not None:
        return money(round(score["cost_per_year"]))
    if plan.bequest and not score["ruin_probability"]:
        return "no estate"
    # Any chance at all of having nothing leaves no score, even one too remote to show.
    is_remote = (score["run_out_probability"] or 0) < _REMOTE
    return "not scored" if is_remote else "can run out"


def risk_key(plan: Plan) -> str:
    """What the last two columns of the `score_table` mean."""
    who = "either of you is" if plan.partner else "you are"
    last_year = late_year(plan)
    horizon = f"of the next {last_year + 1}" if plan.partner else f"from now to age {plan.age + last_year}"
    return (
        f'"Savings run out" is the chance that they are used up while {who} alive, leaving only income. '
        + "Savings that buy an annuity count as used. " * bool(plan.annuity)
        + f"The bad case is spending in the worst one life in twenty, in the leanest year {horizon}."
        + " It is often a survivor's." * bool(plan.partner)
    )


def rules_section(comparison: Comparison, full: bool) -> Section:
    problem = problem_of(comparison.plan)
    text = (
        "A rule's cost is the guaranteed yearly spending that you give up by following it for life. "
        f"{risk_key(comparison.plan)} Rules that adjust each year cut spending rather than run out."
    )
    scores = comparison.scores.values()
    if any(score.efficiency is None for score in scores):
        text += " A rule that can leave nothing to spend" + ", or nothing to heirs," * bool(problem.plan.bequest)
        text += " has no score, however remote the chance."
    if any(score.efficiency is not None and score.efficiency < 0.5 for score in scores):
        text += (
            " A very low score comes from leaving heirs almost nothing in very old age, which this bequest motive"
            " counts as a disaster. Set bequest_threshold if it would not be one."
            if problem.plan.bequest and not problem.plan.bequest_threshold
            else " A very low score comes from a small chance of having almost nothing in very old age. If you would"
            " always have something, such as a state pension, give it as income or subsistence."
        )
    if np.any(np.diff(problem.income) < 0):
        text += " The rules spend income as it comes, and put none of it by for when it stops."
    parts: list[str | Table] = [_scores(comparison), text]
    if full:
        mix = f" They hold {problem.steady_share:.0%} in stocks, the best fixed mix for someone with no income."
        parts += [
            Table([], list(RULES.values()), numeric=False),
            "Each rule sets the withdrawal and adds your income, after setting money aside for expenses and for the "
            f"years before a pension. None plans for fewer than {SHORTEST_HORIZON:g} more years."
            + mix
            * problem.returns.has_choice,
        ]
    return Section("What the popular rules would cost you", parts)


def _details(comparison: Comparison, name: str, policy: PlanPolicy) -> list[Section]:
    outcomes = comparison[name].outcomes
    rates = f"What each plan takes from savings at each age, for someone who then has {money(policy.plan.wealth)}."
    return [
        Section("Spending rate by age", [rates, comparison.plot()]),
        *fan_sections(policy.plan, outcomes.spending, outcomes.wealth),
        lookup_section(policy, full=True),
    ]


def fan_sections(plan: Plan, spending: Floats, wealth: Floats) -> list[Section]:
    from riskpath.retire.plots import fan

    text = "The range over good and bad markets, in today's prices, if you are alive at that age."
    return [
        Section("How spending may go", [text, fan(plan, spending, "Spending a year")]),
        Section("How savings may go", [fan(plan, wealth, "Savings")]),
    ]


def lookup_section(policy: AnyPolicy, full: bool) -> Section:
    life, levels, stride = policy.problem.life, wealth_levels(policy), 5 if full else 10
    last = max(100, life.age + 10)
    ages = [age for age in life.ages if age == life.age or (age % stride == 0 and age <= last)]
    if not full:
        levels = levels[int(np.searchsorted(levels, policy.plan.wealth)) % 2 :: 2]
    header = ["Age", *map(money, levels)]
    parts: list[str | Table] = [
        "Each year, find your age down the side and your savings along the top."
        + " This holds while both of you are alive." * bool(policy.plan.partner),
        Table(header, [[str(age), *map(money, policy.spend(age, levels))] for age in ages]),
    ]
    if full and policy.problem.returns.has_choice:
        shares = [[str(age), *(f"{share:.0%}" for share in policy.stock_share(age, levels))] for age in ages]
        parts += ["The share of savings to hold in stocks:", Table(header, shares)]
    return Section("Spending by age and savings", parts)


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
