"""Level spending in a household, for `retire check`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskpath.arrays import Array
from riskpath.market import Returns
from riskpath.retire.household.layout import household_of
from riskpath.retire.household.lives import draw_fates, even_years, live
from riskpath.retire.household.policy import Moment
from riskpath.retire.household.rules import HouseholdRule
from riskpath.retire.household.year import Choice
from riskpath.retire.plan import Plan
from riskpath.retire.simulate import Paths


@dataclass(frozen=True, eq=False)
class _Level(HouseholdRule):
    amount: Array = 0.0

    def choose(self, moment: Moment) -> tuple[Choice, Any]:
        return self.drawing(moment, self.amount * moment.now.needs + 0 * moment.state.annuity), None


def level_paths(
    plan: Plan, spend: Array, outcomes: Array, returns: Returns, random: np.random.Generator | None
) -> Paths:
    """The taxable account is drawn first, and no annuity is bought."""
    household = household_of(plan.replace(max_change=None, last_spending=None))
    policy = _Level(household, "level", household.stages[0].steady_share, amount=spend / household.unit)
    lives = live(policy, draw_fates(household, outcomes, random), even_years(returns))
    paths, needs = lives.paths(), household.years.needs[0, lives.fates.status]
    return replace(paths, spending=paths.spending / needs, needs=needs)
