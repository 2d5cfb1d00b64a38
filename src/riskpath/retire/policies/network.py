"""The learned policy: a small network that corrects the bridging rule, and makes the choices that the rule does not.

Its outputs are, in order: the stretch of the rule's annuity factors and of its future expenses; the stock share; the
share of savings to annuitise; the level and slope of a target for taxable income; the share of the draw to convert; and
the share of a shortfall to take from the tax-free account. A network with less to decide has only the first three.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.learn.network import Weights, forward, initial_weights
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Action, Holdings
from riskpath.retire.model.year import Year, asking_for_net_draw, least_draw, pick
from riskpath.retire.policies.bridging import Bridge, bridged_spending
from riskpath.retire.policies.features import Situation
from riskpath.retire.policies.policy import PlanPolicy

Bound: TypeAlias = Callable[[Array, Array, Array, Array], Array]
"""Holds a choice between a low and a high. The last argument is what training takes the squared excess to cost."""

_STRETCH_TURNS_LINEAR = 4.0
_WIDEST_LOG_TARGET = 8.0
# With outputs of zero, as before training, the choices are these.
_FIRST_STOCK_SHARE, _FIRST_TARGET_SLOPE, _FIRST_CONVERTED_SHARE, _FIRST_TAX_FREE_SHARE = 0.5, 0.7, 0.8, 0.2
_STOCK_SHARE_STIFFNESS, _STIFFNESS = 0.03, 0.1
_AGE_INPUTS = ("age:0", "age:1", "age:2")


class Architecture(NamedTuple):
    """The shape of a network with two hidden layers.

    Attributes
    ----------
    inputs, ratio_range
        The names of its inputs, and how widely those that are ratios are spread.
    width, outputs
        The units in each hidden layer, and in the last.
    horizons
        Those of its bridging rule, in years ahead; None for all.
    """

    inputs: tuple[str, ...]
    ratio_range: float
    width: int
    outputs: int
    horizons: tuple[int, ...] | None


SMALL = Architecture(
    inputs=(
        *(f"cash_to_income:{scale}" for scale in (0.03, 0.15, 0.5, 1.5, 5, 30)),
        *("cash_to_expenses", "spending_rate", *_AGE_INPUTS),
    ),
    ratio_range=8.0,
    width=24,
    outputs=3,
    horizons=None,
)
"""For where wealth is the whole state. Only ratios go in, so a plan with no income gets one rate at every wealth."""

LARGE = Architecture(
    inputs=(
        *(f"cash_to_income:{scale}" for scale in (0.1, 0.5, 2, 10)),
        *("spending_rate", "annuitised", "deferred", "tax_free", "essential", "cash_to_expenses"),
        *("spending", "steady_income", "taxable_income", "last_spending", "tax_on_sale"),
        *("status:1", "status:2", *_AGE_INPUTS),
    ),
    ratio_range=4.0,
    width=48,
    outputs=8,
    horizons=(*range(11), 12, 15, 18, 22, 26, 30, 40, 200),
)
"""For any household, once it is `widened`. A few horizons serve a rule that is only a starting point."""


def widened(architecture: Architecture, household: Household) -> Architecture:
    """With an input for each further status of the household, and for a partner's own deferred account."""
    wanted = [f"status:{status}" for status in range(1, household.status_count)]
    if household.plan.partner and household.plan.partner.accounts:
        wanted.append("partner_deferred")
    return architecture._replace(inputs=tuple(dict.fromkeys([*architecture.inputs, *wanted])))


def untrained_weights(architecture: Architecture, years: int, random: np.random.Generator) -> dict[str, Array]:
    """Weights under which the network follows the bridging rule. Each year has a bias of its own."""
    width = architecture.width
    weights = initial_weights(random, [len(architecture.inputs), width, width, architecture.outputs])
    return weights | {"age_bias": np.zeros((years, width), np.float32)}


def spending_and_share(outputs: Array) -> tuple[Array, Array]:
    """From a network's outputs: the bridging rule's two stretches, and the stock share before its bounds."""
    xp = namespace(outputs)
    stretch = xp.exp(_STRETCH_TURNS_LINEAR * xp.asinh(outputs[:2] / _STRETCH_TURNS_LINEAR))
    return stretch, _FIRST_STOCK_SHARE + outputs[2]


def action_from(outputs: Array, seen: Situation, bound: Bound, held_fixed: Callable[[Array], Array]) -> Action:
    """Turn a network's outputs, by output and path, into an action in money.

    Training passes its own `bound` and `held_fixed`, which decide where gradients go.
    """
    xp, now, unit = seen.xp, seen.now, seen.unit
    stretch, stock_share = spending_and_share(outputs)
    spending = unit * bridged_spending(seen.cash, seen.bridge, stretch)
    spending = xp.minimum(seen.preferences.protect_essential(spending, now.needs), unit * seen.cash)
    action = Action(spending, bound(stock_share, 0, 1, _STOCK_SHARE_STIFFNESS * seen.cash))
    if now.annuity_price is not None:
        annuitised = bound(outputs[3] / 2, 0, 1, _STIFFNESS * seen.cash)
        action = action._replace(annuity_purchase=annuitised * (unit * seen.cash - spending))
    if now.tax is None:
        return action

    # The draw is set through the year's taxable income, so that filling a bracket is easy to learn.
    log_target = outputs[4] + (_FIRST_TARGET_SLOPE + outputs[5]) * xp.log(held_fixed(seen.steady_income))
    wanted_draw = xp.exp(xp.clip(log_target, -_WIDEST_LOG_TARGET, _WIDEST_LOG_TARGET)) - now.taxable_income / unit
    least, most = least_draw(seen.holdings, now) / unit, seen.holdings.deferred / unit
    net_draw = unit * bound(wanted_draw, least, most, _STIFFNESS / (seen.steady_income + seen.bridged))
    return action._replace(
        deferred_draw=asking_for_net_draw(net_draw, seen.holdings, now),
        converted_share=bound(_FIRST_CONVERTED_SHARE + outputs[6], 0, 1, _STIFFNESS * seen.steady_income),
        tax_free_share=bound(_FIRST_TAX_FREE_SHARE + outputs[7], 0, 1, _STIFFNESS * seen.bridged),
    )


@dataclass(frozen=True, eq=False, repr=False)
class NetworkPolicy(PlanPolicy):
    """A trained network, which answers under NumPy alone."""

    household: Household
    architecture: Architecture
    weights: Weights
    bridge: Bridge

    def act(self, year: int, status: Array, holdings: Holdings, now: Year, memory: Floats | None) -> Action:
        seen = Situation(status, holdings, now, pick(self.bridge, year, status), self.household.preferences)
        inputs = seen.inputs(self.architecture.inputs, self.architecture.ratio_range)
        outputs = forward(self.weights, inputs, self.weights["age_bias"][year]).T
        return action_from(outputs, seen, lambda wanted, low, high, _: np.clip(wanted, low, high), lambda same: same)
