"""Everything that `riskpath retire plan` says about a plan."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from riskpath.results import Result
from riskpath.retire.asking import Askable
from riskpath.retire.assumptions import assumptions
from riskpath.retire.comparison import Comparison, compare
from riskpath.retire.lookup import lookup_table
from riskpath.retire.optimum import Optimum
from riskpath.retire.outcomes import Outcomes
from riskpath.retire.plan import Plan

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Advice(Askable, Result):
    """The best plan for one person. It answers as its `policy` does, which does not count on outside help.

    A subsistence floor rewards going broke, so the plan that counts on it always comes second.

    Attributes
    ----------
    plan
        As it was stated.
    on_own
        The optimum and the rules, scored with no outside help.
    with_help
        The same with help, if the plan has a `subsistence`.
    """

    plan: Plan
    on_own: Comparison
    with_help: Comparison | None

    method = "exact"
    efficiency = 1.0
    succeeded = True

    @property
    def optimum(self) -> Optimum:
        return self.on_own.optimum

    @property
    def policy(self) -> Optimum:
        return self.optimum

    @property
    def certainty_equivalent(self) -> float:
        """The guaranteed yearly spending that would be as good."""
        return self.optimum.certainty_equivalent

    @property
    def outcomes(self) -> Outcomes:
        """What living by the policy is like."""
        return self.on_own["optimal"].outcomes

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """Each popular rule's score and risks, by its name."""
        return self.on_own.rule_summaries()

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            **_figures(self.on_own),
            "efficiency": self.efficiency,
            "with_help": help_summary(self.with_help),
            "assumptions": assumptions(self.plan),
        }

    def table(self) -> dict[str, Any]:
        return lookup_table(self.on_own.optimum)

    def plot(self) -> "Figure":
        return self.on_own.plot()


def advise(plan: Plan, *, seed: int = 0) -> Advice:
    """The optimum and the rules, scored."""
    return Advice(plan, compare(plan.without_help(), seed=seed), compare_with_help(plan, seed))


def compare_with_help(plan: Plan, seed: int) -> Comparison | None:
    return compare(plan, seed=seed) if plan.subsistence else None


def help_summary(with_help: Comparison | None) -> dict[str, Any] | None:
    if with_help is None:
        return None
    outcomes = with_help["optimal"].outcomes
    return _figures(with_help) | {
        "help_probability": outcomes.help_probability,
        "help_age": outcomes.help_age,
    }


def _figures(comparison: Comparison) -> dict[str, Any]:
    best, outcomes = comparison.optimum, comparison["optimal"].outcomes
    return {
        "spend_now": best.spend(),
        "stock_share_now": best.stock_share(),
        "certainty_equivalent": best.certainty_equivalent,
        **outcomes.summary(),
        "spend_by_age": best.spend_by_age(),
        "rules": comparison.rule_summaries(),
        "solve_seconds": best.solve_seconds,
    }
