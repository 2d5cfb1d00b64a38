"""One policy on one scenario, step by step, recorded by the same compiled code that values the block."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.errors import InputError
from riskpath.results import Result
from riskpath.va.columns import RIDERS
from riskpath.va.engine import Wanted, project_chunk
from riskpath.va.inputs import BasisLike, GivenScenarios, Policies, prepare
from riskpath.va.kernel import ALL_COMPONENTS, STAGES, STATE

COLUMNS = {
    "step": "All of a step's flows fall at its end.",
    "years": "Time from the valuation date to the step's end.",
    "age": "Exact age at the step's start.",
    "policies_start": "Policies in force at the start. Amounts are for one policy unless named total.",
    "account_start": "The account at the start.",
    "fund_return": "1. The return of the policy's mix of funds.",
    "fees": "2. Base and rider fees taken from the account.",
    "account_after_fees": "account_start x (1 + fund_return) - fees",
    "gmdb_base": "3. The death benefit base after roll-up.",
    "gmab_base": "3. The accumulation benefit base after roll-up.",
    "gmwb_base": "3. The guaranteed withdrawals left, or a lifetime benefit's base, after roll-up.",
    "deaths": "4. Policies that end by death.",
    "total_gmdb": "deaths x max(gmdb_base - account_after_fees, 0)",
    "withdrawn": "5. The part of the withdrawal that the account pays.",
    "total_gmwb": "(policies_start - deaths) x the part of the withdrawal that the account cannot pay",
    "account_end": "account_after_fees - withdrawn. The gmdb and gmab bases fall in the same proportion.",
    "gmdb_base_end": "6. The death benefit base after the withdrawal, and then any ratchet to account_end.",
    "gmab_base_end": "6. The same for the accumulation benefit base.",
    "gmwb_base_end": "6. The same for gmwb, which a withdrawal lowers by its amount unless it is for life.",
    "lapses_or_maturities": "7. Policies that mature, or else lapse.",
    "total_gmab": "At maturity, the policies maturing x max(gmab_base_end - account_end, 0)",
    "policies_end": "policies_start - deaths - lapses_or_maturities",
    "total_rider_fees": "policies_start x the rider's part of fees",
    "total_base_fees": "policies_start x the rest of fees",
    "total_surrender_charges": "lapses x account_end x the policy year's charge",
    "total_expenses": "The insurer's expenses on policies_start.",
    "short_rate": "Continuous and yearly, averaged over the step.",
    "discount": "From the step's end to the valuation date.",
    "present_value": "discount x (total_gmdb + total_gmab + total_gmwb - total_rider_fees)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    policy_id: str
    scenario: Any
    steps: dict[str, Any]
    terms: dict[str, Any]
    record: dict[str, Any]

    @property
    def present_value(self) -> float:
        return float(self.steps["present_value"].sum())

    def table(self) -> dict[str, Any]:
        return self.steps

    def sheets(self) -> dict[str, dict[str, Any]]:
        """What an auditor needs beside the steps."""
        return {
            "Columns": {"column": list(COLUMNS), "meaning": list(COLUMNS.values())},
            "Policy": {"term": list(self.terms), "value": list(self.terms.values())},
        }

    def summary(self) -> dict[str, Any]:
        about = {"policy_id": self.policy_id, "scenario": self.scenario, "present_value": self.present_value}
        return {**about, "terms": self.terms, "steps": self.steps, **self.record}

    def plot(self) -> Any:
        from riskpath.va.plots import account_and_bases

        return account_and_bases(self.steps)


def explain(
    policies: Policies,
    basis: BasisLike,
    policy_id: Any = None,
    scenario: Any = None,
    *,
    paths: int | None = None,
    scenarios: GivenScenarios = None,
    real_world: bool = False,
    seed: int = 0,
) -> Explanation:
    """By default the first policy and scenario. With the same inputs, the scenario is the one that `value` used."""
    run = prepare(policies, basis, paths, scenarios, seed, None, real_world)
    model, source, block = run.model, run.source, run.model.block
    row, column = _find(block.ids, policy_id, "policy"), _find(source.ids, scenario, "scenario")
    policy, weights = model.policies[row : row + 1], model.fund_weights(source)[row : row + 1]
    count = int(policy["steps"][0])
    path, trail = source.chunk(range(column, column + 1)), np.zeros((count, len(STAGES), len(STATE)))
    recorded, run.remaining = project_chunk(
        model, policy, weights, path, Wanted(ALL_COMPONENTS, np.arange(model.steps), False), trail
    )
    flows = dict(zip(ALL_COMPONENTS, recorded[0, :count, :, 0].T, strict=True))
    start, bases, deaths, end = (dict(zip(STATE, stage, strict=True)) for stage in trail.transpose(1, 2, 0))

    years, growth = model.basis.length * np.arange(1, count + 1), path.growth[:count, :, 0] @ weights[0]
    discount = path.discount()[:count, 0]
    steps = {
        "step": np.arange(1, count + 1),
        "years": years,
        "age": block.terms["age"][row] + years - years[0],
        "policies_start": start["lives"],
        "account_start": start["account"],
        "fund_return": growth - 1,
        "fees": start["account"] * growth - bases["account"],
        "account_after_fees": bases["account"],
        **{f"{rider}_base": bases[rider] for rider in RIDERS},
        "deaths": start["lives"] - deaths["lives"],
        "withdrawn": deaths["account"] - end["account"],
        "account_end": end["account"],
        **{f"{rider}_base_end": end[rider] for rider in RIDERS},
        "lapses_or_maturities": deaths["lives"] - end["lives"],
        "policies_end": end["lives"],
        **{f"total_{name}": values for name, values in flows.items()},
        "short_rate": path.short_rate[:count, 0],
        "discount": discount,
        "present_value": discount * (sum(flows[rider] for rider in RIDERS) - flows["rider_fees"]),
    }
    terms: dict[str, Any] = {}
    for name, values in {
        **block.terms,
        **{f"{fund} weight": each for fund, each in block.fund_weights.items()},
    }.items():
        own = values[row].tolist()
        terms |= (
            {f"{rider} {name}": each for rider, each in zip(RIDERS, own, strict=True)}
            if values.ndim > 1
            else {name: own}
        )
    # An age or a term that is never reached does not apply.
    terms = {name: None if value == np.inf else value for name, value in terms.items()}
    record = run.record()
    return Explanation(
        block.ids[row], source.ids[column].item(), {name: steps[name] for name in COLUMNS}, terms, record
    )


def _find(ids: Any, wanted: Any, kind: str) -> int:
    found = np.flatnonzero(ids.astype(str) == str(ids[0] if wanted is None else wanted).strip())
    if not found.size:
        raise InputError(f"there is no {kind} {str(wanted)!r}; the first is {ids[0]} and the last {ids[-1]}.", kind)
    return int(found[0])
