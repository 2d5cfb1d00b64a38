"""Popular spending rules, as policies.

A rule sets the withdrawal from savings, and income is added. Money for coming expenses, and to stand in for
pensions that have not started, is set aside first; the rule sees what is left.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from riskpath.arrays import Floats
from riskpath.retire.plan import Plan
from riskpath.retire.policy import Action, PlanPolicy
from riskpath.retire.problem import Problem, problem_of
from riskpath.retire.ruin import rates_for_ruin

SHORTEST_HORIZON = 2.0
"""As in the IRS table. Life expectancy falls under a year near age 108, where 1/T would take everything."""
KOLMOGOROV_RUIN = 0.2
GUARDRAIL_RATE, GUARDRAIL_WIDTH, GUARDRAIL_CHANGE = 0.05, 0.2, 0.1
_PENSION_LASTS_TO = 90
_NEVER_SET_ASIDE = 0.05

RULES = {
    "merton": ("Merton", "Merton's formula, with life expectancy as the horizon"),
    "rmd": ("1/life expectancy", "savings divided by the years you can expect to live, as with an RMD"),
    "kolmogorov": (
        "Constant ruin chance",
        "the level amount with a 20% chance of running out, set afresh each year",
    ),
    "pmt": ("PMT/ARVA", "the level payment that uses savings up over life expectancy at the expected return"),
    "rh40": ("RH40", "age / (40 - age/3) percent of savings"),
    "four_percent": ("4% rule", "4% of today's savings, the same real amount every year"),
    "guardrails": (
        "Guardrails",
        "5% of savings, cut by a tenth on passing 6% and raised by a tenth on falling below 4%",
    ),
}
"""Each rule's title, and what it withdraws."""

Withdrawal: TypeAlias = Callable[[int, Floats, Floats | None], tuple[Floats, Floats | None]]
"""From the year, the savings not set aside and the memory, to the withdrawal and the next memory."""


class _Bridge:
    """Keeps spending up to the level of all pensions, or as near to it as savings allow."""

    def __init__(self, problem: Problem) -> None:
        self.windfall, self.pensions = np.zeros((2, problem.years))
        for amounts in problem.incomes[problem.incomes.any(axis=1)]:
            paid = np.flatnonzero(amounts)
            if len(paid) == 1 < problem.years:
                self.windfall += amounts
            elif paid[-1] >= min(_PENSION_LASTS_TO - problem.life.age, problem.years - 1):
                self.pensions += np.where(np.arange(problem.years) < paid[0], amounts[paid[0]], amounts)
        self.net_income = problem.income - self.windfall - problem.expense
        self.levels = np.unique(np.clip([0, *self.net_income, *self.pensions], 0, self.pensions.max()))
        self.reserves = np.maximum(np.minimum(self.levels, self.pensions[:, None]) - self.net_income[:, None], 0)
        for year in reversed(range(problem.years - 1)):
            self.reserves[year] += self.reserves[year + 1] / problem.growth

    def split(self, year: int, wealth: Floats) -> tuple[Floats | float, Floats]:
        """Spending out of income and the bridge, and the savings left for the rule."""
        savings, reserves = wealth + self.windfall[year], self.reserves[year]
        if not reserves[-1]:
            return float(self.net_income[year]), savings
        savings = np.maximum(savings, reserves[0] + _NEVER_SET_ASIDE * savings)
        level = np.minimum(np.interp(savings, reserves, self.levels), self.pensions[year])
        return np.maximum(level, self.net_income[year]), np.maximum(savings - reserves[-1], 0)


@dataclass(frozen=True, eq=False, repr=False)
class Rule(PlanPolicy):
    plan: Plan
    _bridge: _Bridge
    _withdrawal: Withdrawal

    def act(self, year: int, wealth: Floats, memory: Floats | None) -> Action:
        covered, free = self._bridge.split(year, wealth)
        withdrawal, memory = self._withdrawal(year, free, memory)
        # Nobody lives below subsistence while they have money.
        return Action(np.maximum(covered + np.minimum(withdrawal, free), self.plan.subsistence), None, memory)


def rules(plan: Plan, *, rh40_extra: float = 0.0) -> dict[str, Rule]:
    """The rules in `RULES`, set up for this plan. `rh40_extra` is RH40's n, as a fraction."""
    return rules_for(problem_of(plan), rh40_extra)


def rules_for(problem: Problem, rh40_extra: float = 0.0) -> dict[str, Rule]:
    plan = problem.plan
    bridge, ages = _Bridge(problem), np.array(problem.life.ages)
    horizon = np.maximum(problem.life.expectancy(), SHORTEST_HORIZON)
    mean, sd = problem.returns.moments(problem.steady_share)
    aversion = plan.risk_aversion
    merton = (np.log1p(plan.time_preference) - (1 - aversion) * (mean - aversion * sd**2 / 2)) / aversion
    ruin_rates = rates_for_ruin(problem.life, *problem.returns.log_moments(problem.steady_share), KOLMOGOROV_RUIN)
    rates = {
        "merton": _payout_rate(merton, horizon),
        "rmd": 1 / horizon,
        "kolmogorov": np.minimum(ruin_rates, 1 / SHORTEST_HORIZON),
        "pmt": _payout_rate(np.log1p(mean), horizon) / _payout_rate(np.log1p(mean), np.ones(1)),
        "rh40": np.minimum(ages / np.maximum(40 - ages / 3, 1e-9) / 100 + rh40_extra, 1),
    }
    withdrawals = {name: _by_rate(rate) for name, rate in rates.items()}
    level = 0.04 * bridge.split(0, np.array([plan.wealth]))[1]
    withdrawals["four_percent"] = lambda year, free, memory: (level, None)
    withdrawals["guardrails"] = _guardrails
    return {name: Rule(plan, bridge, withdrawals[name]) for name in RULES}


def title_of(name: str) -> str:
    """How a policy is named to readers."""
    return RULES[name][0] if name in RULES else {"optimal": "Best plan", "learned": "Learned"}.get(name, name)


def _payout_rate(force: float, years: Floats) -> Floats:
    """The continuous payment that uses up 1 over these years at this force of interest."""
    if abs(force) < 1e-10:
        return 1 / years
    return np.asarray(force / -np.expm1(np.minimum(-force * years, 700)))


def _by_rate(rates: Floats) -> Withdrawal:
    return lambda year, free, memory: (rates[year] * free, None)


def _guardrails(year: int, free: Floats, last: Floats | None) -> tuple[Floats, Floats]:
    """Guyton and Klinger's capital preservation and prosperity rules."""
    target = GUARDRAIL_RATE * free
    if last is None:
        return target, target
    too_high, too_low = last > (1 + GUARDRAIL_WIDTH) * target, last < (1 - GUARDRAIL_WIDTH) * target
    withdrawal = np.where(last > 0, last * (1 + GUARDRAIL_CHANGE * (1.0 * too_low - too_high)), target)
    return withdrawal, withdrawal
