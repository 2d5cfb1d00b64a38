"""Learned policies on disk. A file holds the whole plan, its tables and history included."""

from typing import Any

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.files.specification import within
from riskpath.retire.advice import Advice
from riskpath.retire.earlier import stored_plan, with_fixed_start_age
from riskpath.retire.explore import TablePolicy
from riskpath.retire.household.advice import HouseholdAdvice, Training
from riskpath.retire.household.exact import solve_household
from riskpath.retire.household.layout import household_of, with_starts
from riskpath.retire.household.neural import LearnedPolicy
from riskpath.retire.household.pensions import Starts
from riskpath.retire.household.rules import HouseholdRule
from riskpath.retire.learning import Learned, Settings
from riskpath.retire.neural import NeuralPolicy, Outlook
from riskpath.retire.plan import Plan

_KIND, _HOUSEHOLD = "retirement policy", "household policy"
_FOLLOWS_BIRTH_YEAR = "distributions_follow_birth_year"
"""A detail that the household models of release 0.1.0 lack."""
_ONLY_LEARNED = "an exact plan is solved afresh in a moment, so only a learned one is saved."


def save_policy(learned: Learned | Advice | HouseholdAdvice, path: PathLike) -> None:
    """Save a learned policy with its plan.

    Parameters
    ----------
    learned
        What `learn` returned. Exact advice is refused, as it has nothing to save.
    path
        The safetensors file to write.
    """
    if isinstance(learned, Advice):
        raise InputError(_ONLY_LEARNED)
    if isinstance(learned, HouseholdAdvice):
        save_model(_as_saved(learned), path)
        return
    policy = learned.policy
    if isinstance(policy, NeuralPolicy):
        arrays = {**policy.weights, **policy.outlook._asdict()}
    else:
        arrays = {"table": policy.table, "wealth": policy.wealth}
    details = {
        "plan": _plan_details(learned.stated_plan),
        "settings": learned.settings.model_dump(),
        "curve": learned.curve,
        "seconds": learned.seconds,
    }
    save_model(SavedModel(_KIND, arrays, details), path)


def load_policy(path: PathLike) -> Learned | HouseholdAdvice:
    saved = load_model(path, _KIND, _HOUSEHOLD)
    arrays, details = dict(saved.arrays), saved.details
    policy: NeuralPolicy | TablePolicy
    with within(str(path)):
        try:
            stated, settings = stored_plan(details["plan"]), Settings(**details["settings"])
            plan = stated.without_help()
            if saved.kind == _HOUSEHOLD:
                return _household(saved, stated, settings)
            if settings.method == "direct":
                outlook = Outlook(*(arrays.pop(name) for name in Outlook._fields))
                policy = NeuralPolicy(plan, arrays, outlook)
            else:
                policy = TablePolicy(plan, arrays["table"], arrays["wealth"])
            return Learned(plan, stated, settings, policy, details["curve"], details["seconds"])
        except KeyError as error:
            raise InputError(f"lacks its {error.args[0]}.") from None


def _plan_details(plan: Plan) -> dict[str, Any]:
    """Every key, so that a later default cannot change the plan."""
    details = plan.model_dump(mode="json", exclude_none=True)
    if plan.year != plan.mortality.year:
        # The plan's year is the partner's, and writing yours down would override it.
        del details["mortality"]["year"]
    return details


def _as_saved(advice: HouseholdAdvice) -> SavedModel:
    if advice.learned is None or advice.training is None:
        raise InputError(_ONLY_LEARNED)
    details = {
        "plan": _plan_details(advice.plan),
        "settings": advice.training.settings.model_dump(),
        "curve": advice.training.curve,
        "seconds": advice.training.seconds,
        "starts": [
            [number, age, list(advice.starts.worth[number].items())] for number, age in advice.starts.ages.items()
        ],
        "rule": advice.tuned and {name: value for name, value in vars(advice.tuned).items() if name != "household"},
        _FOLLOWS_BIRTH_YEAR: True,
    }
    return SavedModel(_HOUSEHOLD, {**advice.learned.weights, **advice.learned.outlooks._asdict()}, details)


def _household(saved: SavedModel, plan: Plan, settings: Settings) -> HouseholdAdvice:
    arrays, details = dict(saved.arrays), saved.details
    if not details.get(_FOLLOWS_BIRTH_YEAR):
        plan = with_fixed_start_age(plan)
    ages = {number: age for number, age, _ in details["starts"]}
    starts = Starts(with_starts(plan, ages), ages, {number: dict(worth) for number, _, worth in details["starts"]})
    household, outlooks = household_of(starts.plan.without_help()), Outlook(*map(arrays.pop, Outlook._fields))
    tuned, training = (
        details["rule"] and HouseholdRule(household, **details["rule"]),
        Training(settings, details["curve"], details["seconds"]),
    )
    optimum = None if tuned else solve_household(household)
    return HouseholdAdvice(
        plan, starts, optimum, LearnedPolicy(household, arrays, outlooks), training, tuned, settings.seed
    )
