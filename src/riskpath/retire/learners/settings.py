"""How a policy is to be learned, and the name under which a run can be resumed."""

from typing import Annotated, Literal, Self

from riskpath.errors import InputError
from riskpath.files.specification import AnyCase, Specification, Whole, between
from riskpath.learn.training import fingerprint
from riskpath.retire.earlier import changed_meanings, plan_text
from riskpath.retire.model.layout import household_of
from riskpath.retire.plan import Plan

_DEFAULT_ROUNDS = {"direct": 10, "explore": 20}
_ROUNDS_WITH_MORE_STATE = 20


class Settings(Specification):
    """The `method`, the number of `rounds` (by default, enough for the plan), and the `seed`."""

    method: Annotated[Literal["direct", "explore"], AnyCase] = "direct"
    rounds: Annotated[Whole, between(1, 1000)] | None = None
    seed: Annotated[Whole, between(0, 2**63)] = 0

    def run_name(self, plan: Plan) -> str:
        """The same for two runs only if one can resume the other.

        A release that changes what a learner does, or what a plan's text means, must add to these inputs.
        """
        settings = self.for_plan(plan)
        text = plan_text(plan.without_help())
        return fingerprint(text, settings.method, settings.total_rounds, settings.seed, *changed_meanings(plan))

    def for_plan(self, plan: Plan) -> Self:
        """These settings as they apply to the plan: more state takes longer to learn, unless told otherwise."""
        if wealth_is_whole_state(plan):
            return self
        if self.method != "direct":
            raise InputError(
                "explore keeps a table by age and wealth, and this plan depends on more than those. Use direct.",
                "method",
            )
        return self.replace(rounds=self.rounds or _ROUNDS_WITH_MORE_STATE)

    @property
    def total_rounds(self) -> int:
        return self.rounds or _DEFAULT_ROUNDS[self.method]


def wealth_is_whole_state(plan: Plan) -> bool:
    """Whether age and wealth describe the future, spending and the mix are the only choices, and utility is smooth."""
    household = household_of(plan.without_help())
    has_one_state = household.status_count == 1 and household.calendar.tax is None and household.is_solvable
    return has_one_state and not (plan.annuity or plan.essential or any(flow.start for flow in plan.income))
