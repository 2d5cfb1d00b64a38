"""Plans and models as release 0.1.0 wrote them, so that its files and checkpoints keep their meaning."""

from collections.abc import Mapping
from typing import Any

from riskpath.errors import InputError
from riskpath.files.models import SavedModel
from riskpath.life.mortality import StoredMortality
from riskpath.retire.plan import Plan
from riskpath.retire.policies.network import LARGE, SMALL

FORMAT_1_HOUSEHOLD_KIND = "household policy"
_FORMAT_1_TABLE_NAMES = {
    "coming": "future_income",
    "owed": "future_expenses",
    "floor": "floor",
    "annuity": "annuity_factor",
    "later_income": "later_income",
    "calendar": "age_inputs",
}
_FIXED_START_AGE = 73
"""Release 0.1.0 started the IRS's distributions at this age, whatever the year of birth."""


class StoredPlan(Plan):
    """A saved model's plan that would be refused today. Its policy was trained on it, and so it stands."""

    def _check_larger(self) -> None:
        pass


def in_todays_format(saved: SavedModel) -> SavedModel:
    """Migrate a saved policy. Format 1 had two kinds, neither of which named its network's inputs."""
    if saved.format_version > 1:
        return saved
    arrays, details = dict(saved.arrays), {"starts": [], "rule": None, "architecture": None, **saved.details}
    has_statuses = saved.kind == FORMAT_1_HOUSEHOLD_KIND
    if "table" not in arrays:
        details["architecture"] = (LARGE if has_statuses else SMALL)._asdict()
        for old_name, name in _FORMAT_1_TABLE_NAMES.items():
            table = arrays.pop(old_name)
            arrays[name] = table if has_statuses else table[..., None]
    if not details.get("distributions_follow_birth_year"):
        plan = stored_plan(saved.details["plan"])
        if with_fixed_start_age(plan) is not plan:
            tax = {**saved.details["plan"]["tax"], "required_from_age": _FIXED_START_AGE}
            details["plan"] = {**saved.details["plan"], "tax": tax}
    return SavedModel(saved.kind, arrays, details)


def plan_text(plan: Plan) -> str:
    """The plan as JSON. Keys added since release 0.1.0 are left out unless used, so that a run keeps its name."""
    unused: dict[str, Any] = {}
    if plan.partner and plan.partner.accounts is None:
        unused["partner"] = {"accounts"}
    if all(flow.indexed is None for flow in plan.expense):
        unused["expense"] = {"__all__": {"indexed"}}
    return plan.model_dump_json(exclude=unused)


def stored_plan(values: Mapping[str, Any]) -> Plan:
    """The plan in a saved model, without the checks that were added after it could have been saved."""
    try:
        return Plan(**values)
    except InputError:
        values = _with_stored_mortality(values)
        others = {key: _with_stored_mortality(values[key]) for key in ("partner", "annuity") if key in values}
        return StoredPlan(**values | others)


def with_fixed_start_age(plan: Plan) -> Plan:
    """The plan with required distributions as in release 0.1.0. Where they are the same, it is the plan itself."""
    tax = plan.tax
    if tax is None or tax.required_distributions != "irs" or tax.required_from_age:
        return plan
    first_draws = [max(age, first or 0) for age, first in zip(plan.ages, plan.first_required_ages(), strict=True)]
    if first_draws == [max(age, _FIXED_START_AGE) for age in plan.ages]:
        return plan
    return plan.replace(tax=tax.replace(required_from_age=_FIXED_START_AGE))


def changed_meanings(plan: Plan) -> list[object]:
    """What the plan means today but did not in release 0.1.0, though its text is the same. Usually nothing."""
    return [] if with_fixed_start_age(plan) is plan else [plan.first_required_ages()]


def _with_stored_mortality(part: Mapping[str, Any]) -> dict[str, Any]:
    if "mortality" not in part:
        return dict(part)
    return {**part, "mortality": StoredMortality(**part["mortality"])}
