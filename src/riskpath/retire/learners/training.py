"""A run of learning: its rounds, the curve that they draw, and the rule that is tuned beside it."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from riskpath.files.disk import PathLike
from riskpath.learn.training import Arrays, train
from riskpath.parallel import Figures, Progress
from riskpath.retire.learners.explore import Explore, TablePolicy
from riskpath.retire.learners.settings import Settings, wealth_is_whole_state
from riskpath.retire.learners.tuning import best_rule
from riskpath.retire.model.household import Household
from riskpath.retire.plan import Plan
from riskpath.retire.policies.network import NetworkPolicy
from riskpath.retire.policies.rules import Rule
from riskpath.retire.scoring.evaluation import Evaluator

if TYPE_CHECKING:
    from riskpath.retire.learners.direct import Direct

_LIVES_FOR_CURVE = 420


class Training(NamedTuple):
    """What a run of learning gave.

    Attributes
    ----------
    policy
        What was learned.
    tuned_rule
        The best rule that could be found, to judge it by where no optimum is known.
    curve
        The certainty equivalent before training and after each round. Where it is simulated, it is on a few lives.
    resumed_at
        The rounds that an earlier run had done.
    """

    policy: NetworkPolicy | TablePolicy
    tuned_rule: Rule | None
    settings: Settings
    curve: list[float | None]
    seconds: float
    resumed_at: int = 0


def run_training(
    plan: Plan, household: Household, settings: Settings, checkpoint: PathLike | None, progress: Progress | None
) -> Training:
    """Learn a policy for the stated `plan`, laid out as `household`. See `riskpath.retire.learn`."""
    started = time.perf_counter()
    learner: Direct | Explore
    if settings.method == "direct":
        from riskpath.retire.learners import direct

        learner = direct.Direct(household, settings.total_rounds, wealth_is_whole_state(plan))
    else:
        learner = Explore(household, settings.total_rounds)

    # Tuning, the curve and the final score each have lives of their own, so that none flatters another.
    tuning_seed, curve_seed = settings.seed + 1, settings.seed + 2
    evaluator = Evaluator(household, curve_seed, _LIVES_FOR_CURVE)

    def measure(state: Arrays) -> Figures:
        worth = evaluator.value(learner.policy(state))
        return {"certainty_equivalent": None if worth is None else worth.value}

    with ThreadPoolExecutor(1) as pool:
        tuning = None if household.is_solvable else pool.submit(best_rule, household, tuning_seed)
        trained = train(learner, measure, settings.seed, settings.run_name(plan), checkpoint, progress)
    return Training(
        policy=learner.policy(trained.state),
        tuned_rule=tuning.result() if tuning else None,
        settings=settings,
        curve=[figures["certainty_equivalent"] for figures in trained.curve],
        seconds=time.perf_counter() - started,
        resumed_at=trained.resumed_at,
    )
