"""The learned policy: a network that corrects the plain bridging rule, and makes the choices that the rule does not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.learn.network import Weights, forward, initial_weights
from riskpath.retire.household.layout import Household
from riskpath.retire.household.policy import HouseholdPolicy, Moment
from riskpath.retire.household.year import Choice, State, Terms, Year, kept_from_sale, protect, tax_on, worth_of
from riskpath.retire.neural import Outlook, bridged_spending, outlook_of
from riskpath.retire.year import KEPT_FROM_EXPENSES, means

WIDTH, _INPUTS, _OUTPUTS = 48, 20, 8
_HORIZONS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 18, 22, 26, 30, 40, 200])


def outlooks_of(household: Household) -> Outlook:
    """By year, horizon where there is one, and status. A few horizons serve a rule that is only a starting point."""
    years, each = len(household.moves), [outlook_of(stage) for stage in household.stages]
    horizons = np.minimum(np.arange(years)[:, None] + _HORIZONS, years - 1)

    def some(table: Floats) -> Floats:
        return np.take_along_axis(np.broadcast_to(table, (years, years)), horizons, 1)

    each = [
        outlook._replace(coming=some(outlook.coming), owed=some(outlook.owed), annuity=some(outlook.annuity))
        for outlook in each
    ]
    return Outlook(*(np.stack(tables, axis=-1) for tables in zip(*each, strict=True)))


def untrained_weights(household: Household, random: np.random.Generator) -> dict[str, Array]:
    return initial_weights(random, [_INPUTS, WIDTH, WIDTH, _OUTPUTS]) | {
        "age_bias": np.zeros((len(household.moves), WIDTH), np.float32)
    }


def respond(
    weights: Weights,
    age_bias: Array,
    ahead: Outlook,
    status: Array,
    state: State,
    now: Year,
    terms: Terms,
    risk_aversion: Array,
    known: Callable[[Any], Any] = lambda figures: figures,
    bounded: Callable[[Array, Array, Array, Array], Array] = lambda wanted, low, high, stiffness: np.clip(
        wanted, low, high
    ),
) -> Choice:
    """`ahead` is by path. Training passes its own `known` and `bounded`, which decide where gradients go.
    A bound's stiffness is what passing it is taken to cost, in money for the square of the excess."""
    xp, annuity = namespace(state.annuity), now.needs * state.annuity
    income, worth = now.income - tax_on(now.taxed, now), worth_of(state, terms)
    cash = xp.maximum(means(worth + annuity, income, now.expense, KEPT_FROM_EXPENSES, 0).cash, 1e-9)
    ahead = ahead._replace(coming=ahead.coming + annuity * ahead.annuity)
    plain, lifetime = bridged_spending(cash, ahead, (1.0, 1.0)), ahead.annuity[-1]
    steady = (now.taxed + xp.maximum(state.deferred / (1 + lifetime), now.required * state.deferred)) + 1e-3
    later = ahead.later_income + annuity * lifetime
    ratios = [cash / (cash + scale * later) for scale in (0.1, 0.5, 2.0, 10.0)] + [
        plain / cash,
        annuity / (annuity + plain),
    ]
    ratios += [each / (worth + 1e-6) for each in (state.deferred * (1 - terms.deferred_rate), state.tax_free)]
    ratios += [terms.essential * now.needs / (terms.essential * now.needs + plain), cash / (cash + ahead.owed[-1])]
    last = (
        xp.where(state.last_spending > 0, now.needs * state.last_spending, plain)
        if terms.max_change is not None
        else plain
    )
    sizes = [
        xp.log(plain),
        xp.log(steady) / 2,
        xp.log(now.taxed + 0.05) / 2 + 0 * cash,
        2 * xp.log(last / plain),
        10 * (1 - kept_from_sale(state, terms)),
    ]
    inputs = (
        [4 * each - 2 for each in ratios]
        + [xp.clip(each, -4, 4) for each in sizes]
        + [(status == 1) * 1.0, (status == 2) * 1.0]
    )
    inputs = known(xp.stack([*inputs, *(each + 0 * cash for each in ahead.calendar)], axis=1))
    outputs = forward(weights, inputs, age_bias).T

    spending = bridged_spending(cash, ahead, xp.exp(4 * xp.asinh(outputs[:2] / 4)))
    spending = xp.minimum(protect(spending, terms.essential * now.needs, risk_aversion), cash)
    # The draw is set through the year's taxable income, so that filling a bracket is easy to learn.
    target = xp.exp(xp.clip(outputs[4] + (0.7 + outputs[5]) * xp.log(known(steady)), -8, 8))
    least = xp.where(now.required > 0, now.required * state.deferred, -now.room)
    return Choice(
        spending,
        bounded(0.5 + outputs[2], 0, 1, 0.03 * cash),
        bounded(outputs[3] / 2, 0, 1, 0.1 * cash) * (cash - spending),
        bounded(target - now.taxed, least, state.deferred, 0.1 / (steady + plain)),
        bounded(0.8 + outputs[6], 0, 1, 0.1 * steady),
        bounded(0.2 + outputs[7], 0, 1, 0.1 * plain),
    )


@dataclass(frozen=True, eq=False, repr=False)
class LearnedPolicy(HouseholdPolicy):
    household: Household
    weights: Weights
    outlooks: Outlook

    def choose(self, moment: Moment) -> tuple[Choice, Any]:
        year, status, state, now, _ = moment
        ahead = Outlook(
            *(table[year][..., status if len(self.household.stages) > 1 else [0]] for table in self.outlooks)
        )
        return respond(
            self.weights,
            self.weights["age_bias"][year],
            ahead,
            status,
            state,
            now,
            self.household.terms,
            self.plan.risk_aversion,
        ), None
