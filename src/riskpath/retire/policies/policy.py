"""A policy is a callable from a `State` to an `Action`. The optimum, learners and rules all take this form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.retire.model.household import Household
from riskpath.retire.model.state import Action, Flows, Holdings, State
from riskpath.retire.model.year import Year, settle, total_income
from riskpath.retire.plan import Plan

Policy: TypeAlias = Callable[[State], Action | Floats]


class Decision(NamedTuple):
    """A policy's action in a year, the flows that came of it, and the holdings before their return."""

    action: Action
    flows: Flows
    holdings: Holdings
    now: Year


def decide(
    household: Household, policy: Policy, year: int, status: Array, holdings: Holdings, memory: Floats | None = None
) -> Decision:
    """Ask a policy, and hold its answer to what can be done: no borrowing and no short sales."""
    holdings, now = household.begin(year, status, holdings)
    if isinstance(policy, PlanPolicy) and policy.household is household:
        action = policy.act(year, status, holdings, now, memory)
    else:
        wealth = holdings.wealth
        income = np.full(wealth.shape, total_income(holdings, now))
        state = State(household.plan.age + year, wealth, memory, status, holdings, income)
        action = _checked(policy(state), state, household)
    if action.stock_share is None or not household.returns.has_choice:
        action = action._replace(stock_share=household.steady_share)
    else:
        action = action._replace(stock_share=np.minimum(np.maximum(action.stock_share, 0), 1))
    return Decision(action, *settle(holdings, action, now), now)


def _checked(answer: Action | Floats, state: State, household: Household) -> Action:
    """An outside policy's answer, with its amounts and shares in range."""
    action = answer if isinstance(answer, Action) else Action(answer)
    if action.spending is None:
        raise InputError(f"the policy gave no spending at age {state.age}. It must return an amount or an Action.")
    if household.calendar.annuity_price is None and np.any(action.annuity_purchase):
        raise InputError(f"the policy buys an annuity at age {state.age}, but the plan has no [annuity].")
    for name, figure in action._asdict().items():
        if name == "memory" or figure is None:
            continue
        figure = np.asarray(figure)
        if figure.shape not in ((), (1,), state.wealth.shape):
            raise InputError(f"the policy's {name} at age {state.age} must be one number, or one for each wealth.")
        if np.isnan(figure).any():
            raise InputError(f"the policy's {name} at age {state.age} is not a number.")
    return action._replace(
        annuity_purchase=np.maximum(action.annuity_purchase, 0),
        converted_share=np.clip(action.converted_share, 0, 1),
        tax_free_share=np.clip(action.tax_free_share, 0, 1),
    )


class PlanPolicy(ABC):
    """A policy made for one plan, which can be asked about any age, wealth and status."""

    household: Household

    @abstractmethod
    def act(self, year: int, status: Array, holdings: Holdings, now: Year, memory: Floats | None) -> Action:
        """The action in a year of the plan, for paths in these statuses with these holdings."""

    @property
    def plan(self) -> Plan:
        return self.household.plan

    @property
    def tells_accounts_apart(self) -> bool:
        """Whether its spending and mix may depend on where wealth is held, and not only on its worth after tax."""
        return True

    def __call__(self, state: State) -> Action:
        household = self.household
        year = household.year_of(state.age)
        wealth = np.atleast_1d(np.asarray(state.wealth, float))
        status = np.broadcast_to(state.status, wealth.shape)
        if status.size and not 0 <= status.min() <= status.max() < household.status_count:
            raise InputError(f"must be from 0 to {household.status_count - 1} for this plan.", "status")
        holdings = state.holdings or household.holdings_with(wealth, year)
        if household.calendar.tax is None or not np.array_equal(holdings.wealth, wealth):
            # This policy knows no accounts, or the state's wealth was changed to ask what would then be done.
            carried = {"annuity_income": holdings.annuity_income, "last_spending": holdings.last_spending}
            holdings = household.holdings_with(wealth, year)._replace(**carried)
        return self.act(year, status, *household.begin(year, status, holdings), state.memory)

    def spend(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """Find the spending for a year: income included, after any tax, and in today's prices.

        Parameters
        ----------
        age
            Your age. Today's unless given.
        wealth
            Savings before that year's income, as one amount or an array. Today's unless given. They are taken to be
            shared among the accounts as they are today, with no annuity yet bought.
        alive
            For a couple, `self` or `partner` asks about that survivor.

        Examples
        --------
        >>> from riskpath import retire
        >>> retire.solve(retire.example()).spend(age=80, wealth=[500_000, 1_000_000]).round(-2)
        array([ 64900., 102400.])
        """
        return _shaped(self._ask(age, wealth, alive).flows.spending, wealth)

    def stock_share(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """The share of savings to hold in stocks; None for one blended portfolio. Parameters are as for `spend`."""
        decision = self._ask(age, wealth, alive)
        if not self.household.returns.has_choice:
            return self.plan.market.stock_share
        return _shaped(np.full(decision.flows.spending.shape, decision.action.stock_share), wealth)

    def actions(self, age: int | None = None, wealth: float | None = None, alive: str = "both") -> dict[str, float]:
        """What to spend, draw, convert, buy and pay in a year, in money. Parameters are as for `spend`.

        A negative draw is a deposit. `from_partner_deferred` is the part of `from_deferred` and `convert` together
        that leaves the partner's account.
        """
        _, flows, after, now = self._ask(age, wealth, alive)
        conversion = np.minimum(np.maximum(flows.to_tax_free, 0), np.maximum(flows.deferred_draw, 0))
        first_payment = 0.0
        if now.annuity_price is not None:
            first_payment = flows.annuity_purchase / np.where(now.annuity_price > 0, now.annuity_price, 1)
        opening, _ = self.household.begin(*self._situation(age, wealth, alive))
        figures = {
            "spend": flows.spending,
            "income": now.income,
            "expenses": now.expense - flows.unpaid,
            "from_taxable": flows.sale,
            "from_deferred": flows.deferred_draw - conversion,
            "from_tax_free": conversion - flows.to_tax_free,
            "convert": conversion,
            "from_partner_deferred": opening.partner_deferred - after.partner_deferred,
            "required_distribution": flows.required_distribution,
            "tax": flows.tax,
            "annuity_premium": flows.annuity_purchase + first_payment,
            "annuity_income": first_payment,
        }
        # Adding zero turns a negative zero into a plain one.
        return {name: np.asarray(figure).item() + 0.0 for name, figure in figures.items()}

    def spend_by_age(self) -> dict[int, float]:
        """Spending at each of your ages, for a household that then has today's wealth."""
        return {age: self.spend(age) for age in self.plan.life_table().ages}

    def _ask(self, age: int | None, wealth: ArrayLike | None, alive: str) -> Decision:
        return decide(self.household, self, *self._situation(age, wealth, alive))

    def _situation(self, age: int | None, wealth: ArrayLike | None, alive: str) -> tuple[int, Array, Holdings]:
        household = self.household
        year = 0 if age is None else household.year_of(age)
        amounts = np.asarray(self.plan.wealth if wealth is None else wealth, dtype=float).ravel()
        if not np.all(np.isfinite(amounts) & (amounts >= 0)):
            raise InputError("must be a number, and cannot be negative.", "wealth")
        return year, np.full(len(amounts), household.chain.index(alive)), household.holdings_with(amounts, year)


def _shaped(figures: Floats, wealth: ArrayLike | None) -> Array:
    """One figure for one amount of wealth, and an array of the same shape for an array."""
    return figures.reshape(np.shape(wealth)) if wealth is not None and np.ndim(wealth) else figures.item()
