"""A household's policy, and what it can be asked."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from riskpath.arrays import Array
from riskpath.errors import InputError
from riskpath.retire.household.layout import Household, Stage
from riskpath.retire.household.year import Choice, Flows, State, Year, settle
from riskpath.retire.plan import Plan
from riskpath.retire.policy import amounts_of

ALIVE = ("both", "self", "partner")


class Moment(NamedTuple):
    """Everything that a policy may know, for many paths at one age."""

    year: int
    status: Array
    state: State
    now: Year
    memory: Any = None


class HouseholdPolicy(ABC):
    household: Household

    @abstractmethod
    def choose(self, moment: Moment) -> tuple[Choice, Any]:
        """With what it wants to remember."""

    @property
    def plan(self) -> Plan:
        return self.household.plan

    @property
    def problem(self) -> Stage:
        return self.household.stages[0]

    def spend(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """After tax, at your age. Wealth is shared among the accounts as it is today, with no annuity yet bought."""
        return self._shaped(self.household.unit * self._ask(age, wealth, alive)[0].spending, wealth)

    def stock_share(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        if not self.problem.returns.has_choice:
            return self.plan.market.stock_share
        flows, choice, _ = self._ask(age, wealth, alive)
        return self._shaped(choice.stock_share + 0 * flows.spending, wealth)

    def spend_by_age(self) -> dict[int, float]:
        return {age: self.spend(age) for age in self.plan.life_table().ages}

    def actions(self, age: int | None = None, wealth: float | None = None, alive: str = "both") -> dict[str, float]:
        """What to do in the year, in money."""
        flows, _, now = self._ask(age, wealth, alive)
        first_payment = flows.purchase / np.where(now.price > 0, now.price, 1)
        figures = {
            "spend": flows.spending,
            "income": now.income,
            "expenses": now.expense - flows.unpaid,
            "from_taxable": flows.sale,
            "from_deferred": flows.draw - np.maximum(flows.to_tax_free, 0),
            "from_tax_free": np.maximum(-flows.to_tax_free, 0),
            "convert": np.maximum(flows.to_tax_free, 0),
            "required_distribution": flows.required,
            "tax": flows.income_tax + flows.gains_tax,
            "annuity_premium": flows.purchase + first_payment,
            "annuity_income": first_payment,
        }
        return {name: self.household.unit * figure.item() + 0 for name, figure in figures.items()}

    def _ask(self, age: int | None, wealth: ArrayLike | None, alive: str) -> tuple[Flows, Choice, Year]:
        household, plan = self.household, self.plan
        year = 0 if age is None else age - plan.age
        if year not in range(len(household.moves)):
            raise InputError(
                f"{age} is not one of the plan's ages, {plan.age} to {plan.age + len(household.moves) - 1}.", "age"
            )
        if alive not in ALIVE[: len(household.stages)]:
            raise InputError(f"must be {' or '.join(ALIVE[: len(household.stages)])}, not {alive!r}.", "alive")
        amounts, opening = amounts_of(plan, wealth).ravel(), household.opening
        scale, none = amounts / (plan.wealth or 1), 0 * amounts
        balances = (
            [each * scale for each in opening[:4]] if plan.wealth else [none, none, none, amounts / household.unit]
        )
        state = State._make([*balances, none, opening.last_spending * (year == 0) + none])
        status = np.full(len(amounts), ALIVE.index(alive))
        now = household.year(int(year), status)
        choice = self.choose(Moment(int(year), status, state, now))[0]
        return settle(state, choice, now, household.terms)[0], choice, now

    @staticmethod
    def _shaped(figures: Array, wealth: ArrayLike | None) -> Array:
        return figures.reshape(np.shape(wealth)) if wealth is not None and np.ndim(wealth) else figures.item()
