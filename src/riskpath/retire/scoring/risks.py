"""What can go wrong under a policy, and how likely it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.model.household import Household
from riskpath.retire.scoring.simulate import Paths
from riskpath.retire.scoring.spread import percentiles
from riskpath.stats import weighted_quantile

LATE_SURVIVAL = 0.25
"""The bad case looks at every year that this share of people reach. Hardly anyone meets the years long after."""
SAVINGS_GONE_BELOW = 0.01
"""Of a typical year's spending. Many policies leave small change, and never exactly nothing."""
_ESSENTIAL_MET_WITHIN = 0.999


@dataclass(frozen=True, eq=False)
class Risks:
    """Each probability is that of someone being alive in a year when the thing happens. Money is yearly and real."""

    run_out_probability: float | None
    """The last of the savings is used, whatever income remains. None where there never are any savings."""
    run_out_age: int | None
    """The median age at which that first happens, among those to whom it does."""
    bad_case_spending: float
    """Spending at `bad_case_age` in the worst one life in twenty, among those who last that long."""
    bad_case_age: int
    """The age at which that is lowest, from now to the `late_year`."""
    ruin_probability: float
    """Nothing at all to spend."""
    halved_probability: float
    """Spending under half of the first year's."""
    unpaid_probability: float
    """An expense not paid in full."""

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Risks.__dataclass_fields__}


@dataclass(frozen=True, eq=False)
class Outcomes(Risks):
    """A policy's risks, with the spread of its spending and wealth and its need for help."""

    spending: Floats
    """By percentile and year, for a household that is alive then."""
    wealth: Floats
    help_probability: float
    help_age: int | None
    """The median age of first needing help, among those who do."""
    below_essential_probability: float | None
    """Spending under the essential. None where the plan names none."""


def outcomes_of(paths: Paths) -> Outcomes:
    """Measure the risks on lives under one policy, in which everything is drawn as often as it happens."""
    household = paths.household
    plan, spending = household.plan, paths.spending

    def chance_of(happens: Array) -> float:
        # Rounding can carry a sum of chances past 1.
        return min(float(paths.first_time(happens).sum()), 1.0)

    has_savings = paths.wealth > SAVINGS_GONE_BELOW * min(household.typical_spending, plan.wealth or np.inf)
    runs_out = has_savings[:-1] & ~has_savings[1:]
    # To spend everything in the last year that anyone can live is not to run out.
    runs_out[-1] = False
    runs_out[:-1] &= paths.alive[1:] > 0

    spending_percentiles = percentiles(spending, paths.alive)
    bad_spending = spending_percentiles[0, : late_year(household) + 1]
    leanest_year = int(bad_spending.argmin())
    first_helped = paths.first_time(paths.flow("help") > 0)
    essential = _ESSENTIAL_MET_WITHIN * plan.essential * paths.needs
    return Outcomes(
        run_out_probability=chance_of(runs_out) if has_savings.any() else None,
        run_out_age=age_quantile(household, paths.first_time(runs_out), 0.5),
        bad_case_spending=float(bad_spending[leanest_year]),
        bad_case_age=plan.age + leanest_year,
        ruin_probability=chance_of(spending <= household.negligible_amount),
        halved_probability=chance_of(spending < spending[0] / 2),
        unpaid_probability=chance_of(paths.flow("unpaid") > 0),
        spending=spending_percentiles,
        wealth=percentiles(paths.wealth[:-1], paths.alive),
        help_probability=float(first_helped.sum()),
        help_age=age_quantile(household, first_helped, 0.5),
        below_essential_probability=chance_of(spending < essential) if plan.essential else None,
    )


def late_year(household: Household) -> int:
    """The last year that a quarter of such households reach, with someone alive."""
    return int(np.sum(household.life.survival() >= LATE_SURVIVAL)) - 1


def age_quantile(household: Household, chance_by_year: Floats, level: float) -> int | None:
    """Your age by which this share of the chance has come; None if there is no chance at all."""
    age = weighted_quantile(np.array(household.life.ages), chance_by_year, level)
    return None if age is None else int(age)
