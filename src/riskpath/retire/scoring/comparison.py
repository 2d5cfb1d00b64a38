"""Policies scored side by side, on common random numbers.

Efficiency is a policy's certainty equivalent over the optimum's, and cost is the gap between them. Neither is ever
capped: a policy that passes the optimum by more than its error shows that one of the two is wrong.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from riskpath.retire.plan import Plan
from riskpath.retire.policies.policy import Policy
from riskpath.retire.policies.rules import RULES, Rule
from riskpath.retire.scoring.evaluation import Evaluator
from riskpath.retire.scoring.risks import Outcomes
from riskpath.retire.solver.optimum import Optimum
from riskpath.stats import Estimate

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class Score:
    """How good one policy is. Money is yearly and in today's prices.

    Attributes
    ----------
    certainty_equivalent, standard_error
        The guaranteed level spending that would be as good. These and the next two are None for a policy that can
        leave nothing: see `outcomes.ruin_probability`.
    efficiency
        That over the optimum's. None where no optimum is known.
    cost_per_year
        Its gap to the optimum's or, where none is known, to the best of the policies compared and the popular rules.
    """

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
    """Each policy's `Score`, by its name. `optimum` is None where none is known."""

    plan: Plan
    optimum: Optimum | None
    scores: Mapping[str, Score]

    def __getitem__(self, name: str) -> Score:
        return self.scores[name]

    def rule_summaries(self) -> dict[str, dict[str, Any]]:
        """The score and risks of each built-in rule among the policies, by its name."""
        return {name: score.summary() for name, score in self.scores.items() if name in RULES}

    def table(self) -> "pd.DataFrame":
        """A row for each policy."""
        import pandas as pd

        return pd.DataFrame.from_dict({name: score.summary() for name, score in self.scores.items()}, "index")

    def plot(self) -> "Figure":
        """The spending rate by age at today's wealth, one line for each policy."""
        from riskpath.retire.plots import spending_rates

        return spending_rates(self.plan, {name: score.policy for name, score in self.scores.items()})

    def __repr__(self) -> str:
        return repr(self.table())


def worth_of(evaluator: Evaluator, policy: Policy, optimum: Optimum | None) -> Estimate | None:
    """A policy's certainty equivalent, as closely as it can be told; None if it can leave nothing."""
    if optimum is not None and policy is optimum:
        return Estimate(optimum.certainty_equivalent, 0.0)
    worth = evaluator.value(policy)
    if worth is None or not worth.standard_error or optimum is None or isinstance(policy, Rule):
        return worth
    # The optimum, whose value is known, is a control variate. It would do little for a rule, which is so unlike it.
    ratio = evaluator.ratio(policy, optimum)
    best = optimum.certainty_equivalent
    if ratio is None or best * ratio.standard_error > worth.standard_error:
        return worth
    return Estimate(best * ratio.value, best * ratio.standard_error)


def score_policies(
    evaluator: Evaluator, policies: Mapping[str, Policy], optimum: Optimum | None, rivals: Iterable[Policy] = ()
) -> Comparison:
    """Score policies on the evaluator's household. With no optimum, cost is against the best of them and the rivals."""

    def worth_unless_ruined(policy: Policy) -> Estimate | None:
        return None if evaluator.outcomes(policy).ruin_probability else worth_of(evaluator, policy, optimum)

    worths = {name: worth_unless_ruined(policy) for name, policy in policies.items()}
    candidates = [*worths.values(), *map(worth_unless_ruined, rivals)]
    best_found = max((worth.value for worth in candidates if worth), default=0.0)
    best = optimum.certainty_equivalent if optimum else best_found

    def score(policy: Policy, worth: Estimate | None) -> Score:
        outcomes, spend_now = evaluator.outcomes(policy), evaluator.spend_now(policy)
        if worth is None:
            return Score(policy, outcomes, spend_now, None, None, None, None)
        efficiency = worth.value / best if optimum and best else None
        return Score(policy, outcomes, spend_now, *worth, efficiency, best - worth.value)

    scores = {name: score(policy, worths[name]) for name, policy in policies.items()}
    return Comparison(evaluator.household.plan, optimum, scores)
