"""The entry points, which take any plan and pick the way to it."""

from riskpath.files.disk import PathLike
from riskpath.parallel import Progress
from riskpath.retire import advice, learning, optimum
from riskpath.retire.household.advice import HouseholdAdvice, advise_household, learn_household
from riskpath.retire.household.exact import HouseholdOptimum, solve_household
from riskpath.retire.household.layout import household_of
from riskpath.retire.household.pensions import choose_starts
from riskpath.retire.plan import Plan


def solve(plan: Plan, *, refinement: float = 1.0) -> optimum.Optimum | HouseholdOptimum:
    """The exact optimum, where one is known. With `subsistence` set, it counts on that help.

    `refinement` makes the grids that many times finer, to check that the answer does not move.
    """
    if plan.is_plain:
        return optimum.solve(plan, refinement=refinement)
    return solve_household(household_of(choose_starts(plan).plan), refinement)


def needs_learning(plan: Plan) -> bool:
    """Whether `advise` has no exact optimum to give, and so takes most of a minute."""
    return not plan.is_plain and not household_of(plan.without_help()).is_solvable


def advise(plan: Plan, *, seed: int = 0, progress: Progress | None = None) -> advice.Advice | HouseholdAdvice:
    """The best plan that can be found, exactly if possible, with the popular rules scored beside it."""
    return advice.advise(plan, seed=seed) if plan.is_plain else advise_household(plan, seed, progress)


def learn(
    plan: Plan,
    method: str = "direct",
    *,
    rounds: int | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
) -> learning.Learned | HouseholdAdvice:
    """Learn by `direct` or `explore`. With a `checkpoint` file, an interrupted run resumes where it stopped."""
    settings = learning.Settings(method=method, rounds=rounds, seed=seed).for_plan(plan)
    if plan.is_plain:
        return learning.learn(plan, settings, checkpoint, progress)
    return learn_household(plan, settings, checkpoint, progress)
