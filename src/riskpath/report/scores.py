"""Retirement policies side by side: what each would cost, and what can go wrong under it."""

import numpy as np

from riskpath.report.page import Section, Table
from riskpath.report.wording import chance, money
from riskpath.retire import Comparison, Plan, Score
from riskpath.retire.model.household import Household
from riskpath.retire.model.layout import household_of
from riskpath.retire.policies.rules import RULES, title_of
from riskpath.retire.policies.withdrawals import SHORTEST_HORIZON
from riskpath.retire.scoring.risks import late_year

REMOTE = 0.001
"""A chance below this is shown as "under 0.1%", and too few simulated lives run out to give a typical age."""
_VERY_LOW_SCORE = 0.5


def score_table(comparison: Comparison) -> Table:
    """Each policy's cost, its chance of running out and its bad case; and its score, where an optimum is known."""
    is_scored = comparison.optimum is not None
    rows = []
    for name, score in comparison.scores.items():
        outcomes, decimals = score.outcomes, 2 if name == "learned" else 1
        row = [title_of(name), money(score.spend_now), _cost_text(comparison.plan, score)]
        if is_scored:
            row.append("none" if score.efficiency is None else f"{score.efficiency:.{decimals}%}")
        run_out = "no savings" if outcomes.run_out_probability is None else chance(outcomes.run_out_probability)
        rows.append([*row, run_out, money(outcomes.bad_case_spending)])
    return Table(["", "Spend now", "Cost a year", *["Score"] * is_scored, "Savings run out", "Bad case"], rows)


def rules_section(comparison: Comparison, full: bool) -> Section:
    """The `score_table` with what it means and, in full, what each rule does."""
    household = household_of(comparison.plan)
    notes = [
        "A rule's cost is the guaranteed yearly spending that you give up by following it for life.",
        *_risk_key(household),
        "Rules that adjust each year cut spending rather than run out.",
        *_caveats(comparison, household),
    ]
    parts: list[str | Table] = [score_table(comparison), " ".join(notes)]
    if full:
        method = (
            "Each rule sets the withdrawal and adds your income, after setting money aside for expenses and for the "
            f"years before a pension. None plans for fewer than {SHORTEST_HORIZON:g} more years."
        )
        if household.returns.has_choice:
            method += (
                f" They hold {household.steady_share:.0%} in stocks, the best fixed mix for someone with no income."
            )
        parts += [Table([], list(RULES.values()), numeric=False), method]
    return Section("What the popular rules would cost you", parts)


def _cost_text(plan: Plan, score: Score) -> str:
    """A policy's cost, or why it has none, in words that agree with its chance of running out."""
    if score.cost_per_year is not None:
        return money(round(score.cost_per_year))
    if plan.bequest and not score.outcomes.ruin_probability:
        return "no estate"
    # Any chance at all of having nothing leaves no score, even one too remote to show.
    return "not scored" if (score.outcomes.run_out_probability or 0) < REMOTE else "can run out"


def _risk_key(household: Household) -> list[str]:
    """What the last two columns of the `score_table` mean."""
    plan, last_year = household.plan, late_year(household)
    who = "either of you is" if plan.partner else "you are"
    horizon = f"of the next {last_year + 1}" if plan.partner else f"from now to age {plan.age + last_year}"
    key = [f'"Savings run out" is the chance that they are used up while {who} alive, leaving only income.']
    if plan.annuity:
        key.append("Savings that buy an annuity count as used.")
    key.append(f"The bad case is spending in the worst one life in twenty, in the leanest year {horizon}.")
    if plan.partner:
        key.append("It is often a survivor's.")
    return key


def _caveats(comparison: Comparison, household: Household) -> list[str]:
    plan, scores, notes = comparison.plan, comparison.scores.values(), []
    if plan.tax:
        notes.append("They draw the taxable account first.")
    if plan.annuity:
        notes.append("They buy no annuity.")
    if np.any(np.diff(household.income[:, 0]) < 0):
        notes.append("They spend income as it comes, and put none of it by for when it falls.")
    if any(score.certainty_equivalent is None for score in scores):
        heirs = ", or nothing to heirs," if plan.bequest else ""
        notes.append(f"A rule that can leave nothing to spend{heirs} has no score, however remote the chance.")
    if not any(score.efficiency is not None and score.efficiency < _VERY_LOW_SCORE for score in scores):
        return notes
    if plan.bequest and not plan.bequest_threshold:
        cause = (
            "A very low score comes from leaving heirs almost nothing in very old age, which this bequest motive "
            "counts as a disaster. Set bequest_threshold if it would not be one."
        )
    else:
        cause = (
            "A very low score comes from a small chance of having almost nothing in very old age. If you would always "
            "have something, such as a state pension, give it as income or subsistence."
        )
    return [*notes, cause]
