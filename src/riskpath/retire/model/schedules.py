"""A plan's incomes and expenses as amounts by year, in today's prices."""

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.retire.model.statuses import Chain
from riskpath.retire.plan import Plan
from riskpath.retire.plan.terms import Expense, Income


def expenses_by_status(plan: Plan, chain: Chain) -> Floats:
    """By year and status. The plan's expenses go by your age, and go on for a survivor."""
    years = len(chain.transitions)
    planned = sum((_by_year(flow, plan.age, years, plan.inflation) for flow in plan.expense), np.zeros(years))
    return planned[:, None] + np.array([status.expense for status in chain.statuses])


def incomes_by_status(plan: Plan, chain: Chain) -> Floats:
    """Before tax, by status, income and year. A survivor's share begins when the owner's own income would have."""
    years = len(chain.transitions)
    amounts = np.zeros((len(plan.income), years))
    for row, flow in zip(amounts, plan.income, strict=True):
        row[:] = _by_year(flow, plan.ages[flow.owner == "partner"], years, plan.inflation)
    larger = np.flatnonzero([flow.survivor_keeps_larger for flow in plan.income])

    incomes = np.array([amounts] * len(chain.statuses))
    for kept, status in zip(incomes, chain.statuses, strict=True):
        for row, flow in zip(kept, plan.income, strict=True):
            if not status.alive[flow.owner == "partner"]:
                row *= flow.survivor_share or 0
        if larger.size and not all(status.alive):
            is_largest = np.arange(larger.size)[:, None] == amounts[larger].argmax(axis=0)
            kept[larger] = amounts[larger] * is_largest
    return incomes


def start_ages(plan: Plan, place: int) -> list[int]:
    """The ages at which the income at this place in the plan can still begin."""
    flow = plan.income[place]
    age_now = plan.ages[flow.owner == "partner"]
    return sorted(age for age, _ in flow.start or () if age_now <= age <= (flow.to_age or age))


def with_starts(plan: Plan, ages: dict[int, int]) -> Plan:
    """The plan with each income that has a choice begun at the age given for its place, or as early as it can be."""
    incomes = list(plan.income)
    for place, flow in enumerate(incomes):
        if not flow.start:
            continue
        open_ages = start_ages(plan, place)
        if not open_ages:
            raise InputError("has no age that is still open.", f"income[{place + 1}].start")
        age = ages.get(place, open_ages[0])
        incomes[place] = flow.replace(start=None, amount=dict(flow.start)[age], from_age=age)
    return plan.replace(income=incomes)


def _by_year(flow: Income | Expense, age_now: int, years: int, inflation: float) -> Floats:
    paid = flow.during(range(age_now, age_now + years))
    amounts = np.zeros(years)
    amounts[paid.start - age_now : paid.stop - age_now] = flow.amount
    if flow.indexed is False:
        amounts /= (1 + inflation) ** np.arange(years)
    return amounts
