"""Policies scored side by side against the optimum, on common random numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from riskpath.retire.benchmark_rules import RULES, rules
from riskpath.retire.evaluation import evaluate
from riskpath.retire.optimum import Optimum, solve
from riskpath.retire.outcomes import Outcomes, outcomes_of
from riskpath.retire.plan import Plan
from riskpath.retire.policy import Policy, State, decide
from riskpath.retire.problem import problem_of
from riskpath.retire.simulate import draw_outcomes, generator

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

PATHS = 4000


@dataclass(frozen=True, eq=False)
class Score:
    """The last four are None for a policy that can leave nothing: see `outcomes.ruin_probability`."""

    policy: Policy
    outcomes: Outcomes
    spend_now: float
    certainty_equivalent: float | None
    standard_error: float | None
    efficiency: float | None
    cost_per_year: float | None

    def summary(self) -> dict[str, Any]:
        return {
            "spend_now": self.spend_now,
            "certainty_equivalent": self.certainty_equivalent,
            "standard_error": self.standard_error,
            "efficiency": self.efficiency,
            "cost_per_year": self.cost_per_year,
            **self.outcomes.summary(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    plan: Plan
    optimum: Optimum
    scores: Mapping[str, Score]

    def __getitem__(self, name: str) -> Score:
        return self.scores[name]

    def rule_summaries(self) -> dict[str, dict[str, Any]]:
        """The score and risks of each built-in rule among the policies, by its name."""
        return {name: score.summary() for name, score in self.scores.items() if name in RULES}

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame.from_dict({name: score.summary() for name, score in self.scores.items()}, "index")

    def plot(self) -> "Figure":
        """The spending rate by age at today's wealth, one line for each policy."""
        from riskpath.retire.plots import spending_rates

        return spending_rates(self.plan, {name: score.policy for name, score in self.scores.items()})

    def __repr__(self) -> str:
        return repr(self.table())


def compare(plan: Plan, policies: Mapping[str, Policy] | None = None, *, seed: int = 0) -> Comparison:
    """Score any policies, by default the optimum and the built-in rules."""
    problem = problem_of(plan)
    given = (policy for policy in (policies or {}).values() if isinstance(policy, Optimum) and policy.plan == plan)
    optimum = next(given, None) or solve(plan)
    best = optimum.certainty_equivalent
    draws = draw_outcomes(problem, PATHS, generator(seed))

    def score(policy: Policy) -> Score:
        outcomes = outcomes_of(problem, policy, draws)
        spend_now = float(decide(problem, policy, State(plan.age, np.array([plan.wealth])))[1].spending[0])
        if policy is optimum:
            return Score(policy, outcomes, spend_now, best, 0.0, 1.0, 0.0)
        worth = None if outcomes.ruin_probability else evaluate(plan, policy, seed=seed)
        if worth is None:
            return Score(policy, outcomes, spend_now, None, None, None, None)
        return Score(policy, outcomes, spend_now, *worth, efficiency(worth.value, best), max(best - worth.value, 0))

    chosen = {"optimal": optimum, **rules(plan)} if policies is None else policies
    return Comparison(plan, optimum, {name: score(policy) for name, policy in chosen.items()})


def efficiency(certainty_equivalent: float, best: float) -> float:
    """A policy as good as the optimum can pass it by the grid's error. More than that is left in sight."""
    ratio = certainty_equivalent / best
    return 1.0 if 1 < ratio < 1.0001 else ratio
