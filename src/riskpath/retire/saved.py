"""Learned policies on disk. A file holds the whole plan, its tables and history included."""

from typing import Any

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.files.specification import within
from riskpath.retire.advice import Advice
from riskpath.retire.earlier import FORMAT_1_HOUSEHOLD_KIND, in_todays_format, stored_plan
from riskpath.retire.learners.explore import TablePolicy
from riskpath.retire.learners.settings import Settings
from riskpath.retire.learners.training import Training
from riskpath.retire.model.household import Household
from riskpath.retire.model.layout import household_of
from riskpath.retire.model.schedules import with_starts
from riskpath.retire.plan import Plan
from riskpath.retire.policies.bridging import Bridge
from riskpath.retire.policies.network import Architecture, NetworkPolicy
from riskpath.retire.policies.rules import Rule
from riskpath.retire.solver.claiming import Starts

_KIND = "retirement policy"


def save_policy(learned: Advice, path: PathLike) -> None:
    """Save a learned policy with its plan.

    Parameters
    ----------
    learned
        What `learn` returned. Exact advice is refused, as it has nothing to save.
    path
        The safetensors file to write.
    """
    training, starts = learned.training, learned.starts
    if training is None:
        raise InputError("an exact plan is solved afresh in a moment, so only a learned one is saved.")
    policy = training.policy
    if isinstance(policy, NetworkPolicy):
        arrays, architecture = {**policy.weights, **policy.bridge._asdict()}, policy.architecture._asdict()
    else:
        arrays, architecture = {"table": policy.table, "wealth": policy.wealth}, None
    details = {
        "plan": _every_key(learned.plan),
        "settings": training.settings.model_dump(),
        "architecture": architecture,
        "curve": training.curve,
        "seconds": training.seconds,
        "starts": [[place, age, list(starts.worth[place].items())] for place, age in starts.ages.items()],
        "rule": training.tuned_rule and training.tuned_rule.settings(),
    }
    save_model(SavedModel(_KIND, arrays, details), path)


def load_policy(path: PathLike) -> Advice:
    """Read a policy that this or an earlier release saved. It answers without JAX.

    Parameters
    ----------
    path
        A file from `save_policy` or `riskpath retire learn --out`.
    """
    saved = load_model(path, _KIND, FORMAT_1_HOUSEHOLD_KIND)
    with within(str(path)):
        try:
            return _advice_in(in_todays_format(saved))
        except KeyError as error:
            raise InputError(f"lacks its {error.args[0]}.") from None


def _advice_in(saved: SavedModel) -> Advice:
    details = saved.details
    plan, settings = stored_plan(details["plan"]), Settings(**details["settings"])
    ages = {place: age for place, age, _ in details["starts"]}
    worth = {place: dict(by_age) for place, _, by_age in details["starts"]}
    starts = Starts(with_starts(plan, ages) if ages else plan, ages, worth)
    household = household_of(starts.plan.without_help())
    rule = Rule(household, **details["rule"]) if details["rule"] else None
    training = Training(_policy_in(saved, household), rule, settings, details["curve"], details["seconds"])
    return Advice(plan, starts, household, training, settings.seed)


def _policy_in(saved: SavedModel, household: Household) -> NetworkPolicy | TablePolicy:
    arrays, stated = dict(saved.arrays), saved.details["architecture"]
    if stated is None:
        return TablePolicy(household, arrays["table"], arrays["wealth"])
    horizons = stated["horizons"] and tuple(stated["horizons"])
    architecture = Architecture(**stated | {"inputs": tuple(stated["inputs"]), "horizons": horizons})
    bridge = Bridge(*(arrays.pop(name) for name in Bridge._fields))
    return NetworkPolicy(household, architecture, arrays, bridge)


def _every_key(plan: Plan) -> dict[str, Any]:
    """So that a later default cannot change the plan."""
    details = plan.model_dump(mode="json", exclude_none=True)
    if plan.year != plan.mortality.year:
        # The plan's year is the partner's, and writing yours down would override it.
        del details["mortality"]["year"]
    return details
