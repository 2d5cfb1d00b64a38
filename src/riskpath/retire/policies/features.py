"""What a network is told of a household: named inputs, each of about unit size, for NumPy and JAX alike.

A network lists the inputs that it reads, and an input that it does not list is one with weights of zero. So inputs can
be added without touching a saved network, as long as no name changes its meaning.
"""

from collections.abc import Callable
from functools import cached_property

from riskpath.arrays import Array, namespace
from riskpath.retire.model.preferences import Preferences
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.year import (
    Year,
    budget,
    income_after_tax,
    kept_from_sale,
    required_distribution,
    wealth_after_tax,
)
from riskpath.retire.policies.bridging import Bridge, bridged_spending

_LEAST_CASH, _LEAST_WEALTH, _LEAST_STEADY_INCOME, _LOW_INCOME = 1e-9, 1e-6, 1e-3, 0.05
"""In units of typical spending. They keep ratios and logarithms finite."""
_LARGEST_INPUT = 4.0


class Situation:
    """Some paths at the start of a year, as a network sees them. Money is in units of typical spending.

    Parameters
    ----------
    status, holdings, now
        By path, in money.
    bridge
        The bridging rule's tables for this year and these statuses.
    preferences
        They give the unit of money.
    """

    def __init__(self, status: Array, holdings: Holdings, now: Year, bridge: Bridge, preferences: Preferences) -> None:
        self.status, self.holdings, self.now, self.preferences = status, holdings, now, preferences
        self.unit = preferences.typical_spending
        self.xp = namespace(holdings.tax_free)
        self.wealth = wealth_after_tax(holdings, now) / self.unit
        resources = self.unit * self.wealth + income_after_tax(holdings, now)
        cash = budget(resources, now.expense, now.kept_from_expenses, None).cash
        self.cash = self.xp.maximum(cash / self.unit, _LEAST_CASH)
        self.annuity_income = now.needs * holdings.annuity_income / self.unit
        self.bridge = bridge
        if now.annuity_price is not None:
            self.bridge = bridge._replace(
                future_income=bridge.future_income + self.annuity_income * bridge.annuity_factor,
                later_income=bridge.later_income + self.annuity_income * bridge.annuity_factor[-1],
            )

    @cached_property
    def bridged(self) -> Array:
        """What the bridging rule would spend."""
        return bridged_spending(self.cash, self.bridge)

    @cached_property
    def steady_income(self) -> Array:
        """The taxable income that level draws on the deferred accounts would give."""
        level_draw = self.holdings.deferred / (1 + self.bridge.annuity_factor[-1])
        draw = self.xp.maximum(level_draw, required_distribution(self.holdings, self.now))
        return (self.now.taxable_income + draw) / self.unit + _LEAST_STEADY_INCOME

    def inputs(self, names: tuple[str, ...], ratio_range: float) -> Array:
        """The named inputs, by path and input. A ratio from 0 to 1 is spread over `ratio_range`, around zero."""
        columns = [self._input(name, ratio_range) for name in names]
        return self.xp.stack([self.xp.broadcast_to(column, self.cash.shape) for column in columns], axis=1)

    def _input(self, name: str, ratio_range: float) -> Array:
        kind, _, argument = name.partition(":")
        if kind == "status":
            return (self.status == int(argument)) * 1.0
        if kind == "age":
            return self.bridge.age_inputs[int(argument)]
        if kind in _SIZES:
            return self.xp.clip(_SIZES[kind](self), -_LARGEST_INPUT, _LARGEST_INPUT)
        if kind == "cash_to_income":
            ratio = self.cash / (self.cash + float(argument) * self.bridge.later_income)
        else:
            ratio = _RATIOS[kind](self)
        return ratio_range * (ratio - 0.5)


def _essential_ratio(seen: Situation) -> Array:
    if seen.preferences.essential is None:
        return 0.0
    essential = seen.now.needs * seen.preferences.essential / seen.unit
    return essential / (essential + seen.bridged)


def _share_of_wealth(seen: Situation, balance: Array) -> Array:
    return balance / seen.unit / (seen.wealth + _LEAST_WEALTH)


def _share_if_deferred(seen: Situation, balance: Array) -> Array:
    return 0.0 if seen.now.tax is None else _share_of_wealth(seen, balance * (1 - seen.now.tax.deferred_rate))


def _last_spending(seen: Situation) -> Array:
    if seen.now.max_change is None:
        return 0.0
    last = seen.now.needs * seen.holdings.last_spending / seen.unit
    return 2 * seen.xp.log(seen.xp.where(last > 0, last, seen.bridged) / seen.bridged)


_RATIOS: dict[str, Callable[[Situation], Array]] = {
    "cash_to_expenses": lambda seen: seen.cash / (seen.cash + seen.bridge.future_expenses[-1]),
    "spending_rate": lambda seen: seen.bridged / seen.cash,
    "annuitised": lambda seen: seen.annuity_income / (seen.annuity_income + seen.bridged),
    "deferred": lambda seen: _share_if_deferred(seen, seen.holdings.deferred),
    "partner_deferred": lambda seen: _share_if_deferred(seen, seen.holdings.partner_deferred),
    "tax_free": lambda seen: _share_of_wealth(seen, seen.holdings.tax_free),
    "essential": _essential_ratio,
}
_SIZES: dict[str, Callable[[Situation], Array]] = {
    "spending": lambda seen: seen.xp.log(seen.bridged),
    "steady_income": lambda seen: seen.xp.log(seen.steady_income) / 2,
    "taxable_income": lambda seen: seen.xp.log(seen.now.taxable_income / seen.unit + _LOW_INCOME) / 2,
    "last_spending": _last_spending,
    "tax_on_sale": lambda seen: 10 * (1 - kept_from_sale(seen.holdings, seen.now)),
}
