"""Cash flows by component, step and scenario, for the block or by any policy column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.long_table import long_index
from riskpath.parallel import Workers
from riskpath.results import Result
from riskpath.va.engine import Piece, Wanted
from riskpath.va.inputs import BasisLike, GivenScenarios, Policies, prepare
from riskpath.va.kernel import ALL_COMPONENTS, COMPANY_COMPONENTS

MAX_FLOWS = 60_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Projection(Result):
    """Undiscounted flows at each step's end. Each component is a positive amount, whoever pays it."""

    components: tuple[str, ...]
    flows: Floats
    """By group, step, component and scenario; there is one scenario if `scenario_ids` is None: the mean."""
    by: str | None
    groups: Array
    scenario_ids: Array | None
    length: float
    record: dict[str, Any]

    def yearly(self) -> dict[str, Floats]:
        """The insurer's flows in each year, for the whole block, averaged over scenarios."""
        means = self.flows.sum(axis=0).mean(axis=-1)
        sums = np.add.reduceat(means, np.arange(0, len(means), round(1 / self.length)))
        return dict(zip(COMPANY_COMPONENTS, sums.T, strict=False))

    def table(self) -> dict[str, Any]:
        """Long: a row for each group, scenario and step."""
        groups, steps, _, count = self.flows.shape
        index = long_index(np.zeros(1) if self.scenario_ids is None else self.scenario_ids, steps)
        columns = {
            name: np.tile(values, groups)
            for name, values in index.items()
            if name == "step" or self.scenario_ids is not None
        }
        flows = {name: self.flows[:, :, row].transpose(0, 2, 1).ravel() for row, name in enumerate(self.components)}
        if self.by is None:
            return columns | flows
        return (
            {f"{self.by}_group" if self.by in columns | flows else self.by: np.repeat(self.groups, steps * count)}
            | columns
            | flows
        )

    def totals(self) -> dict[str, dict[str, float]]:
        """Each group's flows over the whole projection, averaged over scenarios."""
        sums = self.flows.sum(axis=1).mean(axis=-1).tolist()
        return {
            str(group): dict(zip(COMPANY_COMPONENTS, row, strict=False))
            for group, row in zip(self.groups, sums, strict=True)
        }

    def summary(self) -> dict[str, Any]:
        return {"by_year": self.yearly(), "by": self.by, "totals": self.totals(), **self.record}

    def plot(self) -> Any:
        from riskpath.va.plots import yearly_flows

        return yearly_flows(self.yearly())


def project(
    policies: Policies,
    basis: BasisLike,
    *,
    paths: int | None = None,
    scenarios: GivenScenarios = None,
    real_world: bool = False,
    by: str | None = None,
    mean: bool = False,
    accounts: bool = False,
    seed: int = 0,
    workers: Workers | None = None,
) -> Projection:
    """`mean` keeps only the average over scenarios. `accounts` adds the account's roll-forward and the count."""
    run = prepare(policies, basis, paths, scenarios, seed, workers, real_world)
    model, count = run.model, run.source.count
    groups, group = np.unique(model.block.labels(by), return_inverse=True) if by else (np.array(["all"]), None)
    components = ALL_COMPONENTS if accounts else COMPANY_COMPONENTS
    shape = (len(groups), model.steps, len(components), 1 if mean else count)
    if np.prod(shape, dtype=float) > MAX_FLOWS:
        raise InputError(
            f"{len(groups):,} groups by {shape[3]:,} scenarios by {model.steps} steps pass the limit of {MAX_FLOWS:,} "
            "figures. Ask for the mean over scenarios, or for fewer groups or paths."
        )

    def average(piece: Piece) -> Piece:
        return Piece(piece.groups, slice(None), piece.flows.sum(axis=-1, keepdims=True) / count)

    flows = np.zeros(shape)
    for piece in run.pieces(
        Wanted(components, np.arange(model.steps), False, group), average if mean else lambda piece: piece
    ):
        flows[piece.groups, ..., piece.paths] += piece.flows
    record = run.record()
    return Projection(components, flows, by, groups, None if mean else run.source.ids, model.basis.length, record)
