"""The retirement charts, shared by `.plot()` and the reports."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from plotly.graph_objects import Figure

from riskpath import charts
from riskpath.arrays import Floats
from riskpath.retire.model.layout import household_of
from riskpath.retire.plan import Plan
from riskpath.retire.policies.policy import Policy, decide
from riskpath.retire.policies.rules import title_of
from riskpath.retire.scoring.spread import PERCENTILES

if TYPE_CHECKING:
    from riskpath.retire.checking import Check


def shown_ages(plan: Plan) -> range:
    """Up to the age that one in a hundred reach: later ages would take over every chart's scale."""
    life = household_of(plan).life
    return life.ages[: max(int(np.sum(life.survival() >= 0.01)), 5)]


def spending_rates(plan: Plan, policies: Mapping[str, Policy]) -> Figure:
    """At each age, the withdrawal of someone who then has today's wealth. With no wealth, their spending."""
    household, ages = household_of(plan), shown_ages(plan)
    wealth, status = np.array([plan.wealth]), np.zeros(1, int)
    net_income = (household.income - household.calendar.expense)[: len(ages), 0]
    lines = {}
    for name, policy in policies.items():
        decisions = [
            decide(household, policy, year, status, household.holdings_with(wealth, year)) for year in range(len(ages))
        ]
        spending = np.concatenate([decision.flows.spending for decision in decisions])
        withdrawal = spending - net_income
        lines[title_of(name)] = withdrawal / plan.wealth if plan.wealth else spending
    axis = charts.Axis("Taken from savings in the year", ".1%") if plan.wealth else charts.money("Spending")
    leading = [title_of(name) for name in ("optimal", "learned", "tuned") if name in policies]
    return charts.lines(ages, lines, charts.Axis("Age"), axis, leading)


def fan(plan: Plan, by_percentile: Floats, title: str) -> Figure:
    ages = shown_ages(plan)
    return charts.fan(ages, by_percentile[:, : len(ages)], PERCENTILES, charts.Axis("Age"), charts.money(title))


def learning_curve(efficiencies: Sequence[float | None]) -> Figure:
    # The distance is drawn, so that a score above the optimum's shows too. The floor is the score's own accuracy.
    shortfall = [None if value is None else max(abs(1 - value), 1e-6) for value in efficiencies]
    axis = charts.Axis("Distance from the optimum", ".2~p", log=True)
    return charts.lines(range(len(shortfall)), {"Learned": shortfall}, charts.Axis("Round"), axis, ["Learned"])


def worth_by_round(curve: Sequence[float | None]) -> Figure:
    figure = charts.lines(
        range(len(curve)), {"Learned": curve}, charts.Axis("Round"), charts.money("As good as, a year"), ["Learned"]
    )
    return figure.update_yaxes(rangemode="normal")


def ruin_by_age(check: "Check") -> Figure:
    life, count = household_of(check.plan).life, len(shown_ages(check.plan))
    lines = {
        "Has fallen short while alive": np.cumsum(check.ruin_by_year)[:count],
        "Still alive": life.survival()[:count],
    }
    return charts.lines(life.ages[:count], lines, charts.Axis("Age"), charts.Axis("Chance", ".0%"), list(lines)[:1])


def safe_spending_by_start(check: "Check") -> Figure:
    replay = check.replay
    axes = charts.Axis("First year of retirement", "d"), charts.money("Most that would have lasted")
    return charts.bars(replay.start_years, replay.safe_spending, check.spend, "Your spending", *axes)
