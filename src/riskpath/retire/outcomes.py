"""What living by a policy is like: the spread of spending and wealth, and the chances of what can go wrong."""

from dataclasses import dataclass

from riskpath.arrays import Array, Floats
from riskpath.retire.policy import Policy
from riskpath.retire.problem import Problem
from riskpath.retire.risks import Risks, age_quantile, risks_of
from riskpath.retire.simulate import Paths, first_time_alive, simulate
from riskpath.retire.spread import percentiles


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
