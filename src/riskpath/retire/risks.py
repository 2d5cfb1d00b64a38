"""What can go wrong under a policy, and how likely it is. One person and a household are measured alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.problem import Problem
from riskpath.retire.simulate import Paths, first_time_alive
from riskpath.retire.spread import percentiles
from riskpath.stats import weighted_quantile

LATE_SURVIVAL = 0.25
"""The bad case looks at every year that this share of people reach. Hardly anyone meets the years long after."""
SAVINGS_GONE_BELOW = 0.01
"""Of a typical year's spending. Many policies leave small change, and never exactly nothing."""
_ROUNDING = 1e-12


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


def risks_of(problem: Problem, paths: Paths) -> Risks:
    """Measure the risks on simulated lives.

    Parameters
    ----------
    problem
        The plan, year by year.
    paths
        Lives under one policy, with returns drawn as often as they happen.
    """

    def chance_of(happens: Array) -> float:
        return min(float(first_time_alive(problem, happens, paths.alive).sum()), 1.0)

    has_savings = paths.wealth > SAVINGS_GONE_BELOW * min(problem.typical_spending, problem.plan.wealth or np.inf)
    runs_out = has_savings[:-1] & ~has_savings[1:]
    # To spend everything in the last year that anyone can live is not to run out.
    runs_out[-1] = False
    if paths.alive is not None:
        runs_out[:-1] &= paths.alive[1:] > 0
    run_out_by_year = first_time_alive(problem, runs_out, paths.alive)

    # A household's tax arithmetic leaves rounding where one person has exactly nothing.
    nothing = 0.0 if paths.alive is None else _ROUNDING * problem.typical_spending
    years_ahead = slice(late_year(problem) + 1)
    alive = None if paths.alive is None else paths.alive[years_ahead]
    bad_spending = percentiles(paths.spending[years_ahead], alive)[0]
    leanest_year = int(bad_spending.argmin())
    return Risks(
        run_out_probability=min(float(run_out_by_year.sum()), 1.0) if has_savings.any() else None,
        run_out_age=age_quantile(problem, run_out_by_year, 0.5),
        bad_case_spending=float(bad_spending[leanest_year]),
        bad_case_age=problem.plan.age + leanest_year,
        ruin_probability=chance_of(paths.spending <= nothing),
        halved_probability=chance_of(paths.spending < paths.spending[0] / 2),
        unpaid_probability=chance_of(paths.unpaid > 0),
    )


def late_year(problem: Problem) -> int:
    """The last year that a quarter of people reach, or of couples, with one of the two alive."""
    return int(np.sum(problem.life.survival() >= LATE_SURVIVAL)) - 1


def age_quantile(problem: Problem, chance_by_year: Floats, level: float) -> int | None:
    age = weighted_quantile(np.array(problem.life.ages), chance_by_year, level)
    return None if age is None else int(age)
