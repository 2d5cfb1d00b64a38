"""When to start each pension that offers a choice: by solving the plan at each age, one income at a time."""

from functools import cache, lru_cache
from typing import NamedTuple

from riskpath.errors import InputError
from riskpath.retire.model.layout import household_of
from riskpath.retire.model.schedules import start_ages, with_starts
from riskpath.retire.plan import Plan
from riskpath.retire.plan.terms import Tax
from riskpath.retire.solver.optimum import solve_household

_REFINEMENT = 0.5
"""A coarse grid ranks the ages as a fine one does."""


class Starts(NamedTuple):
    """The chosen starts.

    Attributes
    ----------
    plan
        With every start fixed.
    ages
        By the income's place in the plan, from 0.
    worth
        By place and age: the certainty equivalent, with the other starts as chosen.
    """

    plan: Plan
    ages: dict[int, int]
    worth: dict[int, dict[int, float]]


@lru_cache(maxsize=16)
def choose_starts(plan: Plan) -> Starts:
    """Fix today the best start of each income, changing one at a time until none would change."""
    places = [place for place, flow in enumerate(plan.income) if flow.start]
    if not places:
        return Starts(plan, {}, {})
    affordable = household_of(plan).plan
    ages = {place: affordable.income[place].from_age or 0 for place in places}

    @cache
    def certainty_equivalent(*chosen: int) -> float:
        try:
            fixed = household_of(with_starts(plan, dict(zip(places, chosen, strict=True)))).plan
            return solve_household(household_of(_simplified(fixed, plan)), _REFINEMENT).certainty_equivalent
        except InputError:
            # Waiting this long cannot be afforded.
            return 0.0

    previous, worth = None, {}
    while ages != previous:
        previous = ages
        for place in places:
            tried = {age: certainty_equivalent(*(ages | {place: age}).values()) for age in start_ages(plan, place)}
            worth[place] = {age: value for age, value in tried.items() if value} or {ages[place]: 0.0}
            ages = ages | {place: max(worth[place], key=worth[place].__getitem__)}
    return Starts(with_starts(plan, ages), ages, worth)


def _simplified(plan: Plan, stated: Plan) -> Plan:
    """Without what the exact solver cannot take, or would take too long over. Tax becomes one flat rate."""
    law = household_of(stated).calendar.tax
    tax = Tax(brackets=[(0, law.deferred_rate)]) if plan.tax and law else None
    changes = {"tax": tax, "market": plan.market.replace(persistence=None), "subsistence": 0.0}
    return plan.model_copy(update=changes | dict.fromkeys(("annuity", "max_change", "last_spending")))
