"""What living by a policy is like: the spread of spending and wealth, and the chances of what can go wrong."""

from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.policy import Policy
from riskpath.retire.problem import Problem
from riskpath.retire.risks import Risks, age_quantile, quantiles, risks_of
from riskpath.retire.simulate import Paths, first_time_alive, simulate

PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True, eq=False)
class Outcomes(Risks):
    """A policy's risks, with the spread of its spending and wealth and its need for help."""

    spending: Floats
    """By percentile and year, for someone alive then."""
    wealth: Floats
    help_probability: float
    help_age: int | None
    """The median age of first needing help, among those who do."""


def outcomes_of(problem: Problem, policy: Policy, draws: Array) -> Outcomes:
    return summarise(problem, simulate(problem, policy, draws))


def summarise(problem: Problem, paths: Paths) -> Outcomes:
    helped = first_time_alive(problem, paths.help > 0, paths.alive)
    return Outcomes(
        **risks_of(problem, paths).summary(),
        spending=percentiles(paths.spending, paths.alive),
        wealth=percentiles(paths.wealth[:-1], paths.alive),
        help_probability=float(helped.sum()),
        help_age=age_quantile(problem, helped, 0.5),
    )


def percentiles(by_path: Floats, alive: Floats | None = None) -> Floats:
    """By percentile and year. `alive` weighs the paths: a couple is likelier to last than one long widowed."""
    if alive is None or not np.ptp(alive, axis=1).any():
        # A full sort is vectorised, and several times faster than NumPy's selection of five quantiles.
        return np.sort(by_path, axis=1)[:, np.array(PERCENTILES) * by_path.shape[1] // 100].T
    levels = np.array(PERCENTILES) / 100
    return np.transpose([quantiles(values, weights, levels) for values, weights in zip(by_path, alive, strict=True)])
