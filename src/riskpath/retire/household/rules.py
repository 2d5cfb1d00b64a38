"""The popular spending rules for a household, each with an order of withdrawal and a fixed mix; and the best of
them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from riskpath.arrays import Array
from riskpath.retire.benchmark_rules import RULES, Rule, rules_for, title_of
from riskpath.retire.household.layout import Household
from riskpath.retire.household.lives import draw_lives, live
from riskpath.retire.household.policy import HouseholdPolicy, Moment
from riskpath.retire.household.year import Choice, draw_for, kept_from_sale, protect, worth_of

ORDERS = ("taxable first", "deferred first", "in proportion")
_TUNING_PATHS, _FORESEEN = 1000, 45


@dataclass(frozen=True, eq=False)
class HouseholdRule(HouseholdPolicy):
    household: Household
    name: str
    share: float
    scale: float = 1.0
    """On what the rule takes from savings."""
    order: str = ORDERS[0]
    fill: int = 0
    """If not 0, conversions fill the brackets below the one at this place."""
    annuitised: float = 0.0
    """The share of savings that buys an annuity today."""
    thrift: float = 0.0
    """The least share saved of an income that will later fall. It goes to the deferred account as far as it may."""

    def choose(self, moment: Moment) -> tuple[Choice, Any]:
        household, (year, status, state, now, memory) = self.household, moment
        unit, terms, worth = household.unit, household.terms, worth_of(state, household.terms)
        spending, later = np.zeros((2, len(status)))
        purchase = self.annuitised * worth * (year == 0) * (now.price > 0)
        for each, rule in enumerate(_by_status(household)[self.name]):
            if (own := status == each).any():
                wealth, income = unit * (worth - purchase)[own], household.stages[each].income[year]
                wanted, _, remembered = rule.act(year, wealth, None if memory is None else memory[own])
                scaled = np.minimum(income + self.scale * (wanted - income), np.maximum(wanted, income + wealth / 2))
                spending[own], later[own] = (
                    np.where(wanted > income, scaled, wanted) / unit,
                    0 if remembered is None else remembered,
                )
                if self.thrift and income > 1.2 * household.stages[each].income[year : year + _FORESEEN].min():
                    spending[own] = np.minimum(spending[own], (1 - self.thrift) * income / unit)
        spending += now.needs * state.annuity + purchase / np.maximum(now.price, 1)
        spending = protect(spending, now.needs * terms.essential, household.plan.risk_aversion)
        return self.drawing(moment, spending, purchase), later

    def drawing(self, moment: Moment, spending: Array, purchase: Array = 0.0) -> Choice:
        state, now, terms = moment.state, moment.now, self.household.terms
        if not self.household.plan.accounts:
            return Choice(spending, self.share, purchase)
        need, taxable = spending + purchase + now.expense, state.taxable * kept_from_sale(state, terms)
        draw = draw_for(need - taxable * (self.order == ORDERS[0]), state, now).clip(0)
        if self.thrift and now.room.any():
            return Choice(spending, self.share, purchase, np.minimum(draw_for(need, state, now), 0))
        if self.order == ORDERS[2]:
            draw *= state.deferred / (state.deferred + taxable + state.tax_free + 1e-12)
            return Choice(
                spending, self.share, purchase, draw, 0.0, state.tax_free / (taxable + state.tax_free + 1e-12)
            )
        if self.fill:
            return Choice(spending, self.share, purchase, np.maximum(now.edges[self.fill] - now.taxed, 0), 1.0)
        return Choice(spending, self.share, purchase, draw)

    def describe(self) -> str:
        household, parts = self.household, [title_of(self.name) + f" x {self.scale:g}" * (self.scale != 1)]
        parts += [f"{self.share:.0%} in stocks"] * self.problem.returns.has_choice
        parts += [f"saving {self.thrift:.0%} of income until it falls"] * bool(self.thrift)
        parts += [self.order] * bool(household.plan.tax)
        parts += [
            f"converting up to an income of {household.unit * household.years.edges[0, self.fill, 0]:,.0f}"
        ] * bool(self.fill)
        return ", ".join(parts + [f"{self.annuitised:.0%} annuitised today"] * bool(self.annuitised))


@lru_cache(maxsize=4)
def _by_status(household: Household) -> dict[str, list[Rule]]:
    each = [rules_for(stage) for stage in household.stages]
    return {name: [rules[name] for rules in each] for name in RULES}


def plain_rules(household: Household) -> dict[str, HouseholdRule]:
    return {name: HouseholdRule(household, name, household.stages[0].steady_share) for name in RULES}


def best_rule(household: Household, seed: int) -> HouseholdRule:
    """Each setting is chosen in turn, on paths of its own, until no one change helps."""
    draws, plan = draw_lives(household, _TUNING_PATHS, np.random.default_rng([seed, 3])), household.plan
    orders = [{"order": order, "fill": 0} for order in ORDERS] + [
        {"order": ORDERS[0], "fill": fill} for fill in range(1, household.years.edges.shape[1])
    ]
    income = household.stages[0].income[:_FORESEEN]
    settings: list[list[dict[str, Any]]] = [
        [{"thrift": share / 10} for share in range(7) if income[0] > 1.2 * income.min()],
        [{"name": name, "scale": scale} for name in RULES for scale in (0.7, 1.0)],
        [{"scale": scale} for scale in (0.4, 0.55, 0.7, 0.85, 1.0, 1.1, 1.2, 1.35, 1.5)],
        [{"share": share / 10} for share in range(11) if household.stages[0].returns.has_choice],
        orders if plan.tax else [],
        [{"annuitised": share} for share in (0, 0.2, 0.4, 0.6, 0.8, 0.9) if plan.annuity],
    ]
    known: dict[str, float] = {}

    def worth(rule: HouseholdRule) -> float:
        if (key := rule.describe()) not in known:
            found = live(rule, *draws).certainty_equivalents()
            known[key] = 0.0 if found is None else float(found.mean())
        return known[key]

    best, last = plain_rules(household)["rmd"], None
    while best is not last:
        last = best
        for changes in settings:
            best = max([best, *(replace(best, **change) for change in changes)], key=worth)
    return best
