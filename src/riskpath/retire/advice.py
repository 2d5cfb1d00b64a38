"""The one result: what a household should do, and how good that is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.results import Result
from riskpath.retire.learners.settings import wealth_is_whole_state
from riskpath.retire.learners.training import Training
from riskpath.retire.model.household import Household
from riskpath.retire.model.layout import household_of
from riskpath.retire.model.state import Action, Holdings
from riskpath.retire.model.year import Year
from riskpath.retire.plan import Plan
from riskpath.retire.plan.assumptions import assumptions
from riskpath.retire.policies.lookup import lookup_table
from riskpath.retire.policies.policy import PlanPolicy
from riskpath.retire.policies.rules import rules_for
from riskpath.retire.scoring.comparison import Comparison, score_policies, worth_of
from riskpath.retire.scoring.evaluation import Evaluator, Ratio
from riskpath.retire.scoring.risks import Outcomes
from riskpath.retire.solver.claiming import Starts
from riskpath.retire.solver.optimum import Optimum, solve_household
from riskpath.stats import Estimate

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

LEAST_EFFICIENCY = 0.99
"""A learned policy below this is not fit to act on."""
_GRID_ERROR, _ERRORS_ALLOWED = 5e-4, 4
"""A score may pass 1 by the solver's own error, and by this many standard errors of its own."""


@dataclass(frozen=True, eq=False, repr=False)
class Advice(PlanPolicy, Result):
    """The best policy found for a plan, with its score. It is itself a policy, and answers as its `policy` does.

    A subsistence floor rewards going broke, so advice does not count on it. The plan that does is `with_help`. Each
    score is worked out when it is first asked for.

    Attributes
    ----------
    stated_plan
        The plan as it was given.
    starts
        The age chosen for each pension that offers a choice.
    household
        The plan laid out with those starts.
    training
        What was learned; None for the exact optimum.
    seed
        For the simulated lives.

    Examples
    --------
    >>> from riskpath import retire
    >>> advice = retire.advise(retire.example())
    >>> advice.method, round(advice.spend(), -2), round(advice.rules["four_percent"]["efficiency"], 1)
    ('exact', 64700.0, 0.8)
    """

    stated_plan: Plan
    starts: Starts
    household: Household
    training: Training | None = None
    seed: int = 0

    @property
    def plan(self) -> Plan:
        return self.stated_plan

    @cached_property
    def optimum(self) -> Optimum | None:
        """None where none is known."""
        return solve_household(self.household) if self.household.is_solvable else None

    @cached_property
    def policy(self) -> PlanPolicy:
        """The optimum, or what was learned. Should learning lose to the tuned rule, it is the rule."""
        if self.training is None:
            return self.optimum or solve_household(self.household)
        rule = self.training.tuned_rule
        if rule is None:
            return self.training.policy
        # There is no gain where one of the two can leave nothing, and then the other is the better.
        rule_is_better = self.gain.value < 1 if self.gain else self._evaluator.sampled_value(rule) is not None
        return rule if rule_is_better else self.training.policy

    @property
    def tells_accounts_apart(self) -> bool:
        return self.policy.tells_accounts_apart

    def act(self, year: int, status: Array, holdings: Holdings, now: Year, memory: Floats | None) -> Action:
        return self.policy.act(year, status, holdings, now, memory)

    @property
    def name(self) -> str:
        """That of the advised policy in the `comparison`: `optimal`, `learned` or `tuned`."""
        if self.training is None:
            return "optimal"
        return "learned" if self.policy is self.training.policy else "tuned"

    @property
    def method(self) -> str:
        """`exact`, `learned` or `tuned rule`. Where there is a choice of learners, it names the one."""
        if self.training is not None and wealth_is_whole_state(self.plan):
            return self.training.settings.method
        return {"optimal": "exact", "learned": "learned", "tuned": "tuned rule"}[self.name]

    @cached_property
    def gain(self) -> Ratio | None:
        """The learned policy's certainty equivalent over the tuned rule's, where no optimum is known."""
        if self.training is None or self.training.tuned_rule is None:
            return None
        return self._evaluator.ratio(self.training.policy, self.training.tuned_rule)

    @property
    def certainty_equivalent(self) -> float | None:
        """The guaranteed yearly spending that would be as good; None if the policy can leave nothing."""
        return self._worth.value if self._worth else None

    @property
    def efficiency(self) -> float | None:
        """That over the optimum's, and never capped. None where no optimum is known."""
        if self.optimum is None or self.training is None:
            return None if self.optimum is None else 1.0
        return self._worth.value / self.optimum.certainty_equivalent if self._worth else None

    @property
    def succeeded(self) -> bool:
        """Whether it is fit to act on: within 1% of any known optimum, and otherwise never leaving nothing."""
        if self.optimum is None:
            return self._worth is not None
        return (self.efficiency or 0) >= LEAST_EFFICIENCY

    @property
    def passes_optimum(self) -> bool:
        """Whether it beats the optimum by more than the errors of the two, which shows that one of them is wrong."""
        if self.optimum is None or self._worth is None:
            return False
        best = self.optimum.certainty_equivalent
        return self._worth.value > best * (1 + _GRID_ERROR) + _ERRORS_ALLOWED * self._worth.standard_error

    @property
    def curve(self) -> list[float | None]:
        """The certainty equivalent before training and after each round; empty if nothing was learned."""
        return self.training.curve if self.training else []

    @property
    def resumed_at(self) -> int | None:
        """The rounds of training that an earlier run had done."""
        return self.training.resumed_at if self.training else None

    def efficiencies(self) -> list[float | None] | None:
        """The `curve` as efficiencies, scaled to end at the final score; None without a curve or an optimum."""
        if self.training is None or self.optimum is None:
            return None
        last, efficiency = self.curve[-1], self.efficiency
        scale = efficiency / last if efficiency and last else 1 / self.optimum.certainty_equivalent
        return [None if worth is None else worth * scale for worth in self.curve]

    @property
    def outcomes(self) -> Outcomes:
        """What living by the policy is like."""
        return self._evaluator.outcomes(self.policy)

    @cached_property
    def comparison(self) -> Comparison:
        """The advised policy beside any optimum and the popular rules."""
        policies: dict[str, PlanPolicy] = {"optimal": self.optimum} if self.optimum else {}
        policies |= {self.name: self.policy, **rules_for(self.household)}
        return score_policies(self._evaluator, policies, self.optimum)

    @property
    def on_own(self) -> Comparison:
        """The `comparison`, as against the one `with_help`."""
        return self.comparison

    @property
    def with_help(self) -> Comparison | None:
        """The optimum that counts on outside help, and the rules; None with no `subsistence` or no known optimum."""
        return self._counting_on_help.comparison if self._counting_on_help else None

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """Each popular rule's score and risks, by its name."""
        return self.comparison.rule_summaries()

    @property
    def has_lookup(self) -> bool:
        """Whether age and wealth are all that the advice depends on, and it holds at any of them."""
        if self.training is not None:
            return wealth_is_whole_state(self.plan)
        return not (self.plan.annuity or self.plan.tax)

    def typical_years(self) -> dict[str, Any]:
        """Medians over the simulated lives, as columns by your age."""
        paths = self._evaluator.paths(self.policy)
        figures = {
            "spending": paths.spending,
            "tax": paths.flow("tax"),
            "convert": np.minimum(paths.flow("to_tax_free"), paths.flow("deferred_draw")).clip(0),
            "annuity_income": paths.held("annuity_income")[1:],
        }
        if self.plan.household_accounts:
            figures |= {account: paths.held(account)[:-1] for account in ("taxable", "deferred", "tax_free")}
        else:
            figures["savings"] = paths.wealth[:-1]
        medians = {name: np.median(by_path, axis=1).round() + 0.0 for name, by_path in figures.items()}
        return {"age": list(self.household.life.ages), **medians}

    def table(self) -> dict[str, Any]:
        """What `--out` writes: a table to look spending up in or, where none would hold, the typical course."""
        return lookup_table(self) if self.has_lookup else self.typical_years()

    def summary(self) -> dict[str, Any]:
        """What `--json` prints. Every plan has the same keys, and one that does not apply is None."""
        optimum, training, outcomes, gain = self.optimum, self.training, self.outcomes, self.gain
        return {
            "method": self.method,
            "spend_now": self.spend(),
            "stock_share_now": self.stock_share(),
            "certainty_equivalent": self.certainty_equivalent,
            "standard_error": self._worth and self._worth.standard_error,
            "efficiency": self.efficiency,
            "succeeded": self.succeeded,
            **outcomes.summary(),
            "below_essential_probability": outcomes.below_essential_probability,
            "help_probability": outcomes.help_probability,
            "help_age": outcomes.help_age,
            "actions": self.actions(),
            "pension_starts": self._pension_starts(),
            "required_from_age": self.plan.first_required_ages()[0],
            "spend_by_age": self.spend_by_age(),
            "rules": self.rules,
            "best_rule": training and training.tuned_rule and training.tuned_rule.describe(),
            "gain_over_best_rule": gain and _as_gain(gain),
            "optimal_spend_now": optimum and optimum.spend(),
            "optimal_certainty_equivalent": optimum and optimum.certainty_equivalent,
            "learning_curve": self.efficiencies(),
            "solve_seconds": optimum and optimum.solve_seconds,
            "learn_seconds": training and training.seconds,
            "resumed_at_round": self.resumed_at,
            "with_help": self._counting_on_help and self._counting_on_help.summary(),
            "assumptions": assumptions(self.plan),
        }

    def plot(self) -> "Figure":
        """The learning curve or, for the exact optimum, its spending rate by age beside the rules'."""
        from riskpath.retire import plots

        if self.training is None:
            return self.comparison.plot()
        efficiencies = self.efficiencies()
        return plots.worth_by_round(self.curve) if efficiencies is None else plots.learning_curve(efficiencies)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.household, self.seed)

    @cached_property
    def _worth(self) -> Estimate | None:
        return worth_of(self._evaluator, self.policy, self.optimum)

    @cached_property
    def _counting_on_help(self) -> "Advice | None":
        already_counts = bool(self.household.plan.subsistence)
        if not self.plan.subsistence or already_counts or not self.household.is_solvable:
            return None
        return replace(self, household=household_of(self.starts.plan), training=None)

    def _pension_starts(self) -> list[dict[str, Any]]:
        incomes, starts = self.plan.income, self.starts
        return [
            {"income": place + 1, "name": incomes[place].name, "start_age": age, "by_age": starts.worth[place]}
            for place, age in starts.ages.items()
        ]


def _as_gain(ratio: Ratio) -> dict[str, Any]:
    return {"value": ratio.value - 1, "confidence_interval": [end - 1 for end in ratio.confidence_interval]}
