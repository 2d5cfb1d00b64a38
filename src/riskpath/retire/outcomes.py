"""What living by a policy is like: the spread of spending and wealth, and the chances of what can go wrong."""

from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.policy import Policy
from riskpath.retire.problem import Problem
from riskpath.retire.simulate import Paths, first_time_alive, simulate
from riskpath.stats import weighted_quantile

PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each probability is that of being alive in a year when the thing happens."""

    spending: Floats
    """By percentile and year, for someone alive then."""
    wealth: Floats
    ruin_probability: float
    """Nothing at all to spend."""
    halved_probability: float
    """Spending under half of the first year's."""
    unpaid_probability: float
    """An expense not paid in full."""
    help_probability: float
    help_age: int | None
    """The median age of first needing help, among those who do."""


def outcomes_of(problem: Problem, policy: Policy, draws: Array) -> Outcomes:
    return summarise(problem, simulate(problem, policy, draws))


def summarise(problem: Problem, paths: Paths) -> Outcomes:
    helped = first_time_alive(problem, paths.help > 0, paths.alive)
    return Outcomes(
        spending=percentiles(paths.spending),
        wealth=percentiles(paths.wealth[:-1]),
        ruin_probability=float(first_time_alive(problem, paths.spending == 0, paths.alive).sum()),
        halved_probability=float(first_time_alive(problem, paths.spending < paths.spending[0] / 2, paths.alive).sum()),
        unpaid_probability=float(first_time_alive(problem, paths.unpaid > 0, paths.alive).sum()),
        help_probability=float(helped.sum()),
        help_age=age_quantile(problem, helped, 0.5),
    )


def percentiles(by_path: Floats) -> Floats:
    # A full sort is vectorised, and several times faster than NumPy's selection of five quantiles.
    return np.sort(by_path, axis=1)[:, np.array(PERCENTILES) * by_path.shape[1] // 100].T


def age_quantile(problem: Problem, chance_by_year: Floats, level: float) -> int | None:
    age = weighted_quantile(np.array(problem.life.ages), chance_by_year, level)
    return None if age is None else int(age)
