"""Learn a plan's policy without the optimum, and then score it against the optimum."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.specification import AnyCase, Specification, Whole, between
from riskpath.learn.training import Arrays, fingerprint, train
from riskpath.parallel import Figures, Progress
from riskpath.retire.advice import compare_with_help, help_summary
from riskpath.retire.assumptions import assumptions
from riskpath.retire.benchmark_rules import rules
from riskpath.retire.comparison import Comparison, compare, efficiency
from riskpath.retire.earlier import changed_meanings
from riskpath.retire.evaluation import evaluate
from riskpath.retire.explore import Explore, TablePolicy
from riskpath.retire.lookup import lookup_table
from riskpath.retire.neural import NeuralPolicy
from riskpath.retire.optimum import Optimum, solve
from riskpath.retire.outcomes import Outcomes
from riskpath.retire.plan import Plan
from riskpath.retire.policy import Action, PlanPolicy
from riskpath.retire.problem import problem_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from riskpath.retire.direct import Direct

DEFAULT_ROUNDS = {"direct": 10, "explore": 20}
HOUSEHOLD_ROUNDS = 20


class Settings(Specification):
    method: Annotated[Literal["direct", "explore"], AnyCase] = "direct"
    rounds: Annotated[Whole, between(1, 1000)] | None = None
    seed: Annotated[Whole, between(0, 2**63)] = 0

    def run_name(self, plan: Plan) -> str:
        """The same for two runs only if one can resume the other.

        A release that changes what a learner does, or what a plan's text means, must add to these inputs.
        """
        settings = self.for_plan(plan)
        text = plan.without_help().model_dump_json()
        return fingerprint(text, settings.method, settings.total_rounds, settings.seed, *changed_meanings(plan))

    def for_plan(self, plan: Plan) -> Self:
        """These settings as they apply to the plan: a household trains for longer unless told otherwise."""
        if plan.is_plain:
            return self
        if self.method != "direct":
            raise InputError("explore is for one person with one account. Use direct.", "method")
        return self.replace(rounds=self.rounds or HOUSEHOLD_ROUNDS)

    @property
    def total_rounds(self) -> int:
        return self.rounds or DEFAULT_ROUNDS[self.method]


@dataclass(frozen=True, eq=False, repr=False)
class Learned(PlanPolicy):
    """A learned policy with its score. It never counts on outside help, whatever `stated_plan` says."""

    plan: Plan
    stated_plan: Plan
    settings: Settings
    policy: NeuralPolicy | TablePolicy
    curve: list[float | None]
    """The certainty equivalent before training and after each round."""
    seconds: float
    resumed_at: int = 0

    def act(self, year: int, wealth: Floats, memory: Floats | None) -> Action:
        return self.policy.act(year, wealth, memory)

    @property
    def certainty_equivalent(self) -> float | None:
        return self.curve[-1]

    @property
    def efficiency(self) -> float | None:
        return self.efficiencies()[-1]

    @property
    def succeeded(self) -> bool:
        """Whether it is within 1% of the optimum, and so fit to act on."""
        return (self.efficiency or 0) >= 0.99

    def efficiencies(self) -> list[float | None]:
        best = self.optimum.certainty_equivalent
        return [None if worth is None else efficiency(worth, best) for worth in self.curve]

    @cached_property
    def optimum(self) -> Optimum:
        return solve(self.plan)

    @cached_property
    def comparison(self) -> Comparison:
        """This policy beside the optimum and the rules."""
        policies = {"optimal": self.optimum, "learned": self, **rules(self.plan)}
        return compare(self.plan, policies, seed=self.settings.seed)

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def outcomes(self) -> Outcomes:
        """What living by the policy is like."""
        return self.comparison["learned"].outcomes

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """Each popular rule's score and risks, by its name."""
        return self.comparison.rule_summaries()

    @cached_property
    def with_help(self) -> Comparison | None:
        return compare_with_help(self.stated_plan, self.settings.seed)

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "spend_now": self.spend(),
            "stock_share_now": self.stock_share(),
            "certainty_equivalent": self.certainty_equivalent,
            "efficiency": self.efficiency,
            "succeeded": self.succeeded,
            **self.outcomes.summary(),
            "spend_by_age": self.spend_by_age(),
            "rules": self.rules,
            "optimal_spend_now": self.optimum.spend(),
            "optimal_certainty_equivalent": self.optimum.certainty_equivalent,
            "learning_curve": self.efficiencies(),
            "learn_seconds": self.seconds,
            "resumed_at_round": self.resumed_at,
            "with_help": help_summary(self.with_help),
            "assumptions": assumptions(self.stated_plan),
        }

    def table(self) -> dict[str, Any]:
        return lookup_table(self)

    def plot(self) -> "Figure":
        """The learning curve."""
        from riskpath.retire.plots import learning_curve

        return learning_curve(self.efficiencies())

    def __repr__(self) -> str:
        return f"Learned(method={self.settings.method!r}, spend_now={self.spend():,.0f}, efficiency={self.efficiency})"


def learn(plan: Plan, settings: Settings, checkpoint: PathLike | None, progress: Progress | None) -> Learned:
    start = time.perf_counter()
    problem = problem_of(plan.without_help())
    learner: Direct | Explore
    if settings.method == "direct":
        from riskpath.retire import direct

        learner = direct.Direct(problem, settings.total_rounds)
    else:
        learner = Explore(problem, settings.total_rounds)

    def measure(state: Arrays) -> Figures:
        worth = evaluate(problem.plan, learner.policy(state))
        return {"certainty_equivalent": None if worth is None else worth.value}

    training = train(learner, measure, settings.seed, settings.run_name(plan), checkpoint, progress)
    curve = [figures["certainty_equivalent"] for figures in training.curve]
    seconds = time.perf_counter() - start
    return Learned(problem.plan, plan, settings, learner.policy(training.state), curve, seconds, training.resumed_at)
