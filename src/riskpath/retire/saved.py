"""Learned policies on disk. A file holds the whole plan, its tables and history included."""

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.files.specification import within
from riskpath.retire.explore import TablePolicy
from riskpath.retire.learning import Learned, Settings
from riskpath.retire.neural import NeuralPolicy, Outlook
from riskpath.retire.plan import Plan

_KIND = "retirement policy"


def save_policy(learned: Learned, path: PathLike) -> None:
    policy = learned.policy
    if isinstance(policy, NeuralPolicy):
        arrays = {**policy.weights, **policy.outlook._asdict()}
    else:
        arrays = {"table": policy.table, "wealth": policy.wealth}
    details = {
        "plan": learned.stated_plan.model_dump(mode="json", exclude_none=True),
        "settings": learned.settings.model_dump(),
        "curve": learned.curve,
        "seconds": learned.seconds,
    }
    save_model(SavedModel(_KIND, arrays, details), path)


def load_policy(path: PathLike) -> Learned:
    saved = load_model(path, _KIND)
    arrays, details = dict(saved.arrays), saved.details
    policy: NeuralPolicy | TablePolicy
    with within(str(path)):
        try:
            stated, settings = Plan(**details["plan"]), Settings(**details["settings"])
            plan = stated.without_help()
            if settings.method == "direct":
                outlook = Outlook(*(arrays.pop(name) for name in Outlook._fields))
                policy = NeuralPolicy(plan, arrays, outlook)
            else:
                policy = TablePolicy(plan, arrays["table"], arrays["wealth"])
            return Learned(plan, stated, settings, policy, details["curve"], details["seconds"])
        except KeyError as error:
            raise InputError(f"lacks its {error.args[0]}.") from None
