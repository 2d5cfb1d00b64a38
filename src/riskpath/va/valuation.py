"""The value of a block's guarantees: the present value of claims less rider fees. Positive is a liability."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.market.martingale import check_risk_neutral
from riskpath.market.shocks import BATCHES
from riskpath.parallel import Workers
from riskpath.results import Result, blank_where_nan
from riskpath.stats import Estimate, batch_mean, batch_sums_mean, estimates_table
from riskpath.va.engine import Piece, Run, Wanted
from riskpath.va.inputs import BasisLike, GivenScenarios, Policies, prepare
from riskpath.va.kernel import VALUE_COMPONENTS

SIGNS = np.array([1.0, 1.0, 1.0, -1.0])


@dataclass(frozen=True, eq=False, repr=False)
class Valuation(Result):
    value: float
    standard_error: float
    components: dict[str, Estimate]
    present_values: Floats
    """By scenario."""
    per_policy: dict[str, Any] | None
    """Columns, with each row's value for all of its `count`."""
    record: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        components = {name: estimate.summary() for name, estimate in self.components.items()}
        values = Estimate(self.value, self.standard_error).summary() | {"components": components}
        return {**values, **self.record, "per_policy": self.per_policy}

    def table(self) -> dict[str, Any]:
        if self.per_policy is not None:
            return self.per_policy
        return estimates_table("component", {**self.components, "value": Estimate(self.value, self.standard_error)})

    def plot(self) -> Any:
        from riskpath.va.plots import ranked

        return ranked(self.present_values, "Claims less rider fees, present value")


def value(
    policies: Policies,
    basis: BasisLike,
    *,
    paths: int | None = None,
    scenarios: GivenScenarios = None,
    real_world: bool = False,
    per_policy: bool = False,
    seed: int = 0,
    workers: Workers | None = None,
) -> Valuation:
    """On risk-neutral scenarios, made from the basis or given. With `real_world`, the result is an expected
    present value and no market value, and given scenarios need not pass the martingale test."""
    run = prepare(policies, basis, paths, scenarios, seed, workers, real_world)
    if scenarios is not None and not real_world:
        check_risk_neutral(run.source, run.model.block.fund_weights, run.model.basis.market.yields)
    if per_policy:
        by_component, table = _by_policy(run)
    else:
        by_component, table = present_values(run), None
    batch, net = run.source.batch, SIGNS @ by_component
    components = {name: batch_mean(row, batch) for name, row in zip(VALUE_COMPONENTS, by_component, strict=True)}
    record = run.record() | {"real_world": real_world}
    return Valuation(*batch_mean(net, batch), components, net, table, record)


def present_values(run: Run) -> Floats:
    """By component and scenario."""
    total = np.zeros((len(VALUE_COMPONENTS), run.source.count))
    for piece in run.pieces(Wanted(VALUE_COMPONENTS, np.zeros(run.model.steps, int), discounted=True)):
        total[:, piece.paths] += piece.flows[0, 0]
    return total


def _by_policy(run: Run) -> tuple[Floats, dict[str, Any]]:
    block, count = run.model.block, run.source.count
    batch: Array = run.source.batch % BATCHES
    sizes = np.bincount(batch)

    def reduce(piece: Piece) -> tuple[Piece, Floats, Floats]:
        flows = piece.flows[:, 0]
        in_batch = batch[piece.paths, None] == np.arange(len(sizes))
        return (
            piece._replace(flows=flows.sum(axis=0)),
            flows.sum(axis=2),
            np.einsum("c,pcs,sb->pb", SIGNS, flows, in_batch, optimize=True),
        )

    total, sums, by_batch = np.zeros((4, count)), np.zeros((len(block), 4)), np.zeros((len(block), len(sizes)))
    wanted = Wanted(VALUE_COMPONENTS, np.zeros(run.model.steps, int), True, np.arange(len(block)))
    for piece, policy_sums, batch_sums in run.pieces(wanted, reduce):
        total[:, piece.paths] += piece.flows
        sums[piece.groups] += policy_sums
        by_batch[piece.groups] += batch_sums
    values, errors = batch_sums_mean(by_batch, sizes)
    if len(sizes) == 1:
        errors = blank_where_nan(errors)
    components = dict(zip(VALUE_COMPONENTS, sums.T / count, strict=True))
    return total, {"policy_id": block.ids.tolist(), "value": values, "standard_error": errors, **components}
