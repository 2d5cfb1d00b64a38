"""A policy is a callable from state to action. The optimum, learners and rules all take this form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.retire.plan import Plan
from riskpath.retire.problem import Problem, problem_of
from riskpath.retire.year import Means

ACTIONS = (
    "spend",
    "income",
    "expenses",
    "from_taxable",
    "from_deferred",
    "from_tax_free",
    "convert",
    "required_distribution",
    "tax",
    "annuity_premium",
    "annuity_income",
)


class State(NamedTuple):
    """Many lives at one age. `wealth` leaves out this year's income, and `memory` is from last year's action."""

    age: int
    wealth: Floats
    memory: Floats | None = None


class Action(NamedTuple):
    """Spending includes income and excludes the plan's expenses. No stock share means the steady mix."""

    spending: Array
    stock_share: Array = None
    memory: Floats | None = None


Policy: TypeAlias = Callable[[State], Action | Floats]


def decide(problem: Problem, policy: Policy, state: State) -> tuple[Means, Action]:
    """Ask the policy, and hold its answer to what can be done: no borrowing and no short sales."""
    means = problem.means(state.age - problem.plan.age, state.wealth)
    answer = policy(state)
    spending, share, memory = answer if isinstance(answer, Action) else Action(answer)
    if share is None or not problem.returns.has_choice:
        share = problem.steady_share
    spending, share = np.minimum(np.maximum(spending, 0), means.cash), np.minimum(np.maximum(share, 0), 1)
    if np.isnan(spending + share).any():
        raise InputError(f"the policy's answer at age {state.age} is not a number.")
    return means, Action(spending, share, memory)


def amounts_of(plan: Plan, wealth: ArrayLike | None) -> Floats:
    amounts = np.asarray(plan.wealth if wealth is None else wealth, dtype=float)
    if not np.all(np.isfinite(amounts) & (amounts >= 0)):
        raise InputError("must be a number, and cannot be negative.", "wealth")
    return amounts


class PlanPolicy(ABC):
    """A policy made for one plan, which can be asked about any age and wealth."""

    plan: Plan

    @abstractmethod
    def act(self, year: int, wealth: Floats, memory: Floats | None) -> Action: ...

    def __call__(self, state: State) -> Action:
        return self.act(self.problem.year_of(state.age), state.wealth, state.memory)

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self.plan)

    def spend(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """Find the spending for a year, income included, in today's prices.

        Parameters
        ----------
        age
            Today's unless given.
        wealth
            Savings before that year's income, as one amount or an array. Today's unless given.
        alive
            As for a couple. One person has no survivor, so it can only be `both`.
        """
        return self._ask(age, wealth, alive)[0]

    def stock_share(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """The share of savings to hold in stocks; None for one blended portfolio. Parameters are as for `spend`."""
        share = self._ask(age, wealth, alive)[1]
        return share if self.problem.returns.has_choice else self.plan.market.stock_share

    def actions(self, age: int | None = None, wealth: float | None = None, alive: str = "both") -> dict[str, float]:
        """What to do in the year, in money, under a household's names. Parameters are as for `spend`."""
        spending = self.spend(age, wealth, alive)
        year = 0 if age is None else self.problem.year_of(age)
        means = self.problem.means(year, amounts_of(self.plan, wealth))
        income = float(self.problem.income[year])
        expenses = float(self.problem.expense[year] - means.unpaid)
        # Savings with no accounts are free of tax.
        drawn = spending + expenses - income - float(means.help)
        return dict.fromkeys(ACTIONS, 0.0) | {
            "spend": spending,
            "income": income,
            "expenses": expenses,
            "from_tax_free": drawn,
        }

    def spend_by_age(self) -> dict[int, float]:
        """Spending at each age for someone who then has today's wealth."""
        return {age: self.spend(age) for age in self.problem.life.ages}

    def _ask(self, age: int | None, wealth: ArrayLike | None, alive: str) -> list[Array]:
        if alive != "both":
            raise InputError(f"cannot be {alive!r}, as the plan has no partner. Leave it out.", "alive")
        age = self.plan.age + (0 if age is None else self.problem.year_of(age))
        amounts = amounts_of(self.plan, wealth)
        _, action = decide(self.problem, self, State(age, amounts.ravel()))
        answers = np.broadcast_arrays(action.spending, action.stock_share)
        return [answer.reshape(amounts.shape).copy() if amounts.ndim else answer.item() for answer in answers]
