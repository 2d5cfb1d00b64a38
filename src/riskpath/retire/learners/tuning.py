"""The best of the popular rules for a household, by coordinate search over their settings."""

from dataclasses import replace
from typing import Any

from riskpath.retire.model.household import Household
from riskpath.retire.policies.rules import ORDERS, RULES, TAXABLE_FIRST, Rule, income_will_fall, rules_for
from riskpath.retire.scoring.evaluation import Evaluator

_LIVES = 1020
_FIRST_SCALES = (0.7, 1.0)
_SCALES = (0.4, 0.55, 0.7, 0.85, 1.0, 1.1, 1.2, 1.35, 1.5)
_ANNUITISED_SHARES = (0, 0.2, 0.4, 0.6, 0.8, 0.9)


def best_rule(household: Household, seed: int) -> Rule:
    """Choose each setting in turn, on lives drawn from this seed, until no one change helps."""
    evaluator = Evaluator(household, seed, _LIVES)
    known: dict[str, float] = {}

    def worth(rule: Rule) -> float:
        if rule.describe() not in known:
            found = evaluator.sampled_value(rule)
            known[rule.describe()] = 0.0 if found is None else found.value
        return known[rule.describe()]

    best, previous = rules_for(household)["rmd"], None
    while best is not previous:
        previous = best
        for changes in _choices(household):
            best = max([best, *(replace(best, **change) for change in changes)], key=worth)
    return best


def _choices(household: Household) -> list[list[dict[str, Any]]]:
    """For each setting that matters to this household, the values to try."""
    choices: list[list[dict[str, Any]]] = []
    if income_will_fall(household, 0, 0):
        choices.append([{"thrift": tenths / 10} for tenths in range(7)])
    choices.append([{"name": name, "scale": scale} for name in RULES for scale in _FIRST_SCALES])
    choices.append([{"scale": scale} for scale in _SCALES])
    if household.returns.has_choice:
        choices.append([{"share": tenths / 10} for tenths in range(11)])
    if household.plan.tax and household.calendar.tax is not None:
        brackets = range(1, household.calendar.tax.edges.shape[1])
        conversions = [{"order": TAXABLE_FIRST, "fill": bracket} for bracket in brackets]
        choices.append([*({"order": order, "fill": 0} for order in ORDERS), *conversions])
    if household.plan.annuity:
        choices.append([{"annuitised": share} for share in _ANNUITISED_SHARES])
    return choices
