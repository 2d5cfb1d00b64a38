"""When to start each pension that offers a choice."""

from typing import NamedTuple

from riskpath.errors import InputError
from riskpath.retire.household.exact import solve_household
from riskpath.retire.household.layout import household_of, start_ages, with_starts
from riskpath.retire.plan import Plan
from riskpath.retire.terms import Tax


class Starts(NamedTuple):
    plan: Plan
    """With every start fixed."""
    ages: dict[int, int]
    """By the income's place."""
    worth: dict[int, dict[int, float]]
    """By place and age: the certainty equivalent, with the other starts as chosen."""


def choose_starts(plan: Plan) -> Starts:
    """Each age is fixed today and solved exactly, one income at a time until none would change."""
    feasible = household_of(plan).plan
    ages = {number: feasible.income[number].from_age or 0 for number, flow in enumerate(plan.income) if flow.start}
    known: dict[tuple[int, ...], float] = {}

    def value(chosen: dict[int, int]) -> float:
        if (key := tuple(chosen.values())) not in known:
            try:
                fixed = household_of(with_starts(plan, chosen)).plan
                known[key] = solve_household(household_of(_simplified(fixed, plan)), 0.5).certainty_equivalent
            except InputError:
                # Waiting this long cannot be afforded.
                known[key] = 0.0
        return known[key]

    last, worth = None, {}
    while ages != last:
        last = ages
        for number in last:
            worth[number] = {age: value(ages | {number: age}) for age in start_ages(plan, number)}
            worth[number] = {age: each for age, each in worth[number].items() if each} or {ages[number]: 0.0}
            ages = ages | {number: max(worth[number], key=worth[number].__getitem__)}
    return Starts(with_starts(plan, ages) if ages else plan, ages, worth)


def _simplified(plan: Plan, stated: Plan) -> Plan:
    """Without what the exact solver cannot take, or would take too long over. Tax becomes one flat rate."""
    tax = plan.tax and Tax(brackets=[(0, household_of(stated).terms.deferred_rate)])
    changes = {"tax": tax, "market": plan.market.replace(persistence=None), "subsistence": 0.0}
    return plan.model_copy(update=changes | dict.fromkeys(("annuity", "max_change", "last_spending")))
