"""Scenario sets made from a basis: risk-neutral, real-world, planning and hybrid."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from riskpath.errors import InputError
from riskpath.market import Scenarios
from riskpath.market.hull_white import Generator
from riskpath.market.planning import Factors, planning_paths, sample_planning
from riskpath.market.scenarios import gather
from riskpath.va.inputs import DEFAULT_PATHS, BasisLike, GivenScenarios, as_basis, as_source

DEFAULT_YEARS = 50


def scenarios(
    basis: BasisLike,
    paths: int = DEFAULT_PATHS,
    *,
    real_world: bool = False,
    after: GivenScenarios = None,
    seed: int = 0,
) -> Generator:
    """Over the basis's `years`, or 50. They are made as they are needed; `gather` holds them all.

    `after` is one path that every scenario follows before going on from its last state.
    """
    basis = as_basis(basis)
    prefix = None if after is None else gather(as_source(after, basis))
    if prefix and prefix.count != 1:
        raise InputError(f"holds {prefix.count:,} scenarios, and a hybrid starts from one.", prefix.description)
    steps = math.ceil((basis.years or DEFAULT_YEARS) / basis.length - 1e-6)
    return Generator(basis.market, basis.length, steps, paths, seed, real_world=real_world, prefix=prefix)


def planning_scenarios(
    basis: BasisLike, paths: int | Sequence[Mapping[str, Any]] = DEFAULT_PATHS, *, seed: int = 0
) -> Scenarios:
    """Five years. Give a number of paths to spread over the six factors, or the `Factors` of each path."""
    basis = as_basis(basis)
    if isinstance(paths, int):
        return sample_planning(basis.market, basis.length, paths, seed)
    return planning_paths(basis.market, basis.length, [Factors(**factors) for factors in paths])
