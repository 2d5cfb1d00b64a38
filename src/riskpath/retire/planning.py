"""The entry points. Each takes any plan, or says why this one cannot be taken."""

from collections.abc import Mapping

from riskpath.files.disk import PathLike
from riskpath.parallel import Progress
from riskpath.retire.advice import Advice
from riskpath.retire.learners.settings import Settings
from riskpath.retire.learners.training import run_training
from riskpath.retire.model.household import Household
from riskpath.retire.model.layout import household_of
from riskpath.retire.plan import Plan
from riskpath.retire.policies.policy import Policy
from riskpath.retire.policies.rules import Rule, rules_for
from riskpath.retire.scoring.comparison import Comparison, score_policies
from riskpath.retire.scoring.evaluation import Evaluator
from riskpath.retire.solver.claiming import choose_starts
from riskpath.retire.solver.optimum import Optimum, solve_household
from riskpath.stats import Estimate


def household_with_best_starts(plan: Plan) -> Household:
    """The plan laid out, with each pension that offers a choice begun at its best age."""
    return household_of(choose_starts(plan).plan)


def solve(plan: Plan, *, refinement: float = 1.0) -> Optimum:
    """Find the policy with the greatest expected utility, by backward induction.

    A plan with progressive tax, tax on gains, persistent returns or `max_change` has no exact optimum, and is refused.

    Parameters
    ----------
    plan
        The household and its market. Money is yearly, in today's prices. With `subsistence`, it counts on that help.
    refinement
        Makes the grids this many times finer, to check that the answer does not move.

    Examples
    --------
    >>> round(solve(Plan(age=60, wealth=1_000_000)).spend(), -2)
    36900.0
    """
    return solve_household(household_with_best_starts(plan), refinement)


def needs_learning(plan: Plan) -> bool:
    """Say whether `advise` has no exact optimum to give, and so takes most of a minute.

    Examples
    --------
    >>> needs_learning(Plan(age=60, wealth=1e6)), needs_learning(Plan(age=60, wealth=1e6, max_change=0.05))
    (False, True)
    """
    return not household_of(plan.without_help()).is_solvable


def advise(plan: Plan, *, seed: int = 0, progress: Progress | None = None) -> Advice:
    """Find the best policy that can be found, exactly if possible, and score the popular rules beside it.

    Parameters
    ----------
    plan
        The household and its market.
    seed
        For the simulated lives, and for any learning.
    progress
        Told of each round, if the plan `needs_learning`. Raising from it cancels.

    Examples
    --------
    >>> couple = Plan(age=65, wealth=1_000_000, partner={"age": 62, "sex": "female"})
    >>> advice = advise(couple)
    >>> advice.spend(alive="self") > advice.spend(alive="partner")
    True
    """
    if needs_learning(plan):
        return learn(plan, seed=seed, progress=progress)
    starts = choose_starts(plan)
    advice = Advice(plan, starts, household_of(starts.plan.without_help()), seed=Settings(seed=seed).seed)
    # Solving now refuses a plan that is too large here, and not at the first question.
    assert advice.optimum is not None
    return advice


def learn(
    plan: Plan,
    method: str = "direct",
    *,
    rounds: int | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: Progress | None = None,
) -> Advice:
    """Learn a policy from simulated lives, and score it against the optimum or else the best tuned rule.

    Parameters
    ----------
    plan
        The household and its market. A learner never counts on outside help.
    method
        `direct` trains a network. `explore` trains a table by age and wealth, so those must be the whole state.
    rounds
        How long to train: 10 for `direct` where wealth is the whole state, and otherwise 20.
    seed
        For all of the random numbers.
    checkpoint
        A file from which an interrupted run resumes.
    progress
        Told the rounds done, their total and the latest figures. Raising from it cancels.

    Examples
    --------
    >>> learn(Plan(age=100, wealth=200_000), "explore", rounds=4).succeeded
    True
    """
    settings = Settings(method=method, rounds=rounds, seed=seed).for_plan(plan)
    starts = choose_starts(plan)
    household = household_of(starts.plan.without_help())
    return Advice(plan, starts, household, run_training(plan, household, settings, checkpoint, progress), settings.seed)


def rules(plan: Plan, *, rh40_extra: float = 0.0) -> dict[str, Rule]:
    """Set the seven popular rules up for a plan, as policies by name.

    Parameters
    ----------
    plan
        The household and its market.
    rh40_extra
        Added to the withdrawal rate of RH40, as a fraction.

    Examples
    --------
    >>> rules(Plan(age=60, wealth=1_000_000, income=20_000))["four_percent"].spend()
    60000.0
    """
    return rules_for(household_with_best_starts(plan), rh40_extra)


def evaluate(plan: Plan, policy: Policy, *, seed: int = 0) -> Estimate | None:
    """Find a policy's certainty equivalent: the guaranteed level spending a year that would be as good.

    Parameters
    ----------
    plan
        The household and its market.
    policy
        Any function from a `State` to an `Action`, or to spending.
    seed
        For the simulated lives, where quadrature cannot give the value.

    Returns
    -------
    The value and its standard error, which is zero by quadrature. None if the policy can leave nothing to spend, or
    nothing to heirs who must have something.

    Examples
    --------
    >>> plan = Plan(age=60, wealth=0, income=20_000)
    >>> round(evaluate(plan, lambda state: state.income).value)
    20000
    """
    return Evaluator(household_with_best_starts(plan), seed).value(policy)


def compare(plan: Plan, policies: Mapping[str, Policy] | None = None, *, seed: int = 0) -> Comparison:
    """Score policies side by side, against the optimum where one is known.

    Parameters
    ----------
    plan
        The household and its market.
    policies
        Functions from a `State` to an `Action`, by name. By default, any optimum and the popular rules.
    seed
        For the simulated lives, which are the same for every policy.

    Examples
    --------
    >>> plan = Plan(age=60, wealth=1_000_000, income=20_000)
    >>> score = compare(plan, {"mine": lambda state: state.income + 0.05 * state.wealth})["mine"]
    >>> score.spend_now, score.efficiency < 1
    (70000.0, True)
    """
    household = household_with_best_starts(plan)
    given = (policy for policy in (policies or {}).values() if isinstance(policy, Optimum))
    optimum = next((policy for policy in given if policy.plan == household.plan), None)
    if optimum is None and household.is_solvable:
        optimum = solve_household(household)
    evaluator = Evaluator(household, seed)
    if policies is None:
        return score_policies(evaluator, {**({"optimal": optimum} if optimum else {}), **rules_for(household)}, optimum)
    # Scored against itself alone, a policy would seem to cost nothing.
    rivals = () if optimum else rules_for(household).values()
    return score_policies(evaluator, policies, optimum, rivals)
