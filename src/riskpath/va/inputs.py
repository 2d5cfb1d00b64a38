"""From what a caller has (files, pandas tables or objects) to a run that is ready to start."""

import os
from typing import TypeAlias

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.table import TableSource
from riskpath.market import Scenarios
from riskpath.market.hull_white import Generator
from riskpath.market.scenario_file import read_scenarios
from riskpath.market.scenarios import Source
from riskpath.parallel import Workers
from riskpath.va.basis import Basis, load_basis
from riskpath.va.block import Block, read_policies
from riskpath.va.engine import Run
from riskpath.va.model import build_model

DEFAULT_PATHS = 1024

Policies: TypeAlias = "Block | TableSource"
BasisLike: TypeAlias = Basis | PathLike
GivenScenarios: TypeAlias = "Scenarios | Generator | TableSource | None"


def as_basis(basis: BasisLike) -> Basis:
    return load_basis(basis) if isinstance(basis, str | os.PathLike) else basis


def as_block(policies: Policies, basis: Basis) -> Block:
    return policies if isinstance(policies, Block) else read_policies(policies, basis)


def as_source(scenarios: "Scenarios | Generator | TableSource", basis: Basis) -> Source:
    if isinstance(scenarios, Generator):
        if scenarios.length != basis.length:
            raise InputError("were made for another step than the basis's.", "scenarios")
        return scenarios
    if isinstance(scenarios, Scenarios):
        return scenarios.at_step(basis.length)
    return read_scenarios(scenarios, basis.length, basis.scenarios, basis.market)


def prepare(
    policies: Policies,
    basis: BasisLike,
    paths: int | None,
    scenarios: GivenScenarios,
    seed: int,
    workers: Workers | None,
    real_world: bool = False,
) -> Run:
    basis = as_basis(basis)
    if paths is not None and scenarios is not None:
        raise InputError("give either a number of paths or scenarios, not both.")
    model = build_model(as_block(policies, basis), basis)
    if scenarios is not None:
        return Run(model, as_source(scenarios, basis), workers or Workers())
    count = DEFAULT_PATHS if paths is None else paths
    return Run(
        model,
        Generator(basis.market, basis.length, model.steps, count, seed, real_world=real_world),
        workers or Workers(),
    )
