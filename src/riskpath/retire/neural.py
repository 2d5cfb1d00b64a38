"""The direct learner's policy: a small network that corrects a plain bridging rule.

The rule spreads cash and the present value of income evenly over each possible horizon, and spends the least
of these amounts, so that it never needs to borrow. It knows nothing of risk or risk aversion. The network
stretches or shrinks the rule's annuity factors and its reserve for expenses, and sets the stock share.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.learn.network import Weights, forward, initial_weights
from riskpath.retire.plan import Plan
from riskpath.retire.policy import Action, PlanPolicy
from riskpath.retire.problem import Problem

WIDTH = 24
_INCOME_SCALES = (0.03, 0.15, 0.5, 1.5, 5.0, 30.0)


class Outlook(NamedTuple):
    """What the policy knows of each year in advance. Money is in units of the plan's typical spending."""

    coming: Array
    """By horizon: the present value of later income that expenses leave."""
    owed: Array
    """By horizon: the expected present value of later expenses that income does not cover."""
    floor: Array
    """What would be left to spend anyway, were a later expense to take all it can."""
    annuity: Array
    """By horizon: the cost of spending 1 in each later year of life."""
    later_income: Array
    calendar: Array
    """The network's inputs that depend on age alone."""


def outlook_of(problem: Problem) -> Outlook:
    years, unit = problem.years, problem.typical_spending
    ahead = np.arange(years) - np.arange(years)[:, None]
    discount = np.where(ahead > 0, problem.growth ** -np.abs(ahead), 0)
    reach = np.cumprod(np.where(ahead > 0, np.roll(problem.onward, 1), 1), axis=1)
    estate = np.where(ahead >= 0, reach * problem.estate_weight * problem.growth ** -(np.abs(ahead) + 1.0), 0)
    annuity = np.cumsum(reach * discount + estate, axis=1)
    net = problem.income - problem.expense
    coming = np.cumsum(discount * np.maximum(net, 0) + estate * problem.plan.bequest_threshold, axis=1)
    owed = np.cumsum(reach * discount * np.maximum(-net, 0), axis=1)
    least_income = np.minimum.accumulate(problem.income[::-1])[::-1]
    floor = (owed[:, -1] > 0) * np.minimum(problem.kept, least_income + problem.kept / (1 + annuity[:, -1]))
    # A horizon that has passed stands for this year's.
    annuity, coming = (np.where(ahead < 0, np.diag(table)[:, None], table) for table in (annuity, coming))

    # One column tells the compiler that nothing is ever owed, and spares it that work.
    owed = owed if owed.any() else owed[:, :1]
    later_income = problem.later_income
    level_income = later_income / np.maximum(annuity[:, -1], 1e-9)
    calendar = [
        np.linspace(-1.5, 1.5, years),
        np.log(np.clip(annuity[:, -1], 1e-3, None)) / 2,
        2 * problem.income / np.maximum(problem.income + level_income, 1e-9) - 1,
    ]
    return Outlook(coming / unit, owed / unit, floor / unit, annuity, later_income / unit, np.transpose(calendar))


def bridged_spending(cash: Array, year: Outlook, stretch: Array) -> Array:
    """Figures by horizon are the same for all, or by path too."""
    xp = namespace(cash)
    coming, owed, annuity = (each.reshape(len(each), -1) for each in (year.coming, year.owed, year.annuity))
    free = cash + coming
    if len(owed) > 1:
        # Nearly less what is owed while that is small, and still above zero when it is not.
        free = free / (1 + owed * stretch[1] / (free + 1e-12))
    return xp.minimum(year.floor + xp.min(free / (1 + annuity * stretch[0]), axis=0), cash)


def free_share(cash: Array, year: Outlook) -> Array:
    """Near 1 where cash dwarfs the expenses to come, and near 0 where they dwarf it."""
    return (cash + 1e-12) / (cash + 1e-12 + year.owed[-1])


def respond(weights: Weights, age_bias: Array, year: Outlook, cash: Array) -> tuple[Array, Array]:
    """The stretches of the annuity factors and of what is owed, and the stock share before its bounds."""
    xp = namespace(cash)
    cash = xp.maximum(cash, 1e-12)
    # Only ratios of money go in, so a plan with no income gets the same rates at every wealth.
    ratios = [cash / (cash + scale * year.later_income) for scale in _INCOME_SCALES]
    ratios += [free_share(cash, year), bridged_spending(cash, year, (1.0, 1.0)) / cash]
    calendar = xp.broadcast_to(year.calendar, (len(cash), len(year.calendar)))
    outputs = forward(weights, xp.concat([8 * xp.stack(ratios, axis=1) - 4, calendar], axis=1), age_bias)
    return xp.exp(xp.asinh(outputs[:, :2].T / 4) * 4), 0.5 + outputs[:, 2]


def untrained_weights(problem: Problem, random: np.random.Generator) -> dict[str, Array]:
    weights = initial_weights(random, [len(_INCOME_SCALES) + 5, WIDTH, WIDTH, 3])
    return weights | {"age_bias": np.zeros((problem.years, WIDTH), np.float32)}


@dataclass(frozen=True, eq=False, repr=False)
class NeuralPolicy(PlanPolicy):
    plan: Plan
    weights: Weights
    outlook: Outlook

    def act(self, year: int, wealth: Floats, memory: Floats | None) -> Action:
        unit = self.problem.typical_spending
        cash = self.problem.means(year, wealth).cash / unit
        this_year = Outlook(*(table[year] for table in self.outlook))
        stretch, share = respond(self.weights, self.weights["age_bias"][year], this_year, cash)
        return Action(unit * bridged_spending(cash, this_year, stretch), share)
