"""The fair fee: the one rider fee, charged on every policy, at which the block's value is zero."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from riskpath.errors import InputError, warn
from riskpath.market.hull_white import Generator
from riskpath.parallel import Workers
from riskpath.results import Result
from riskpath.stats import Estimate, batch_mean, known
from riskpath.va.engine import Run
from riskpath.va.inputs import DEFAULT_PATHS, BasisLike, Policies, as_basis, as_block
from riskpath.va.model import build_model
from riskpath.va.valuation import SIGNS, present_values

TARGET_ERROR = 0.1e-4
HIGHEST_FEE = 0.5
_MOST_PATHS, _MOST_POLICY_STEPS = 2**20, 3e10


class NoFairFee(InputError):
    """The guarantees cost more than any fee brings in."""


@dataclass(frozen=True, eq=False, repr=False)
class FairFee(Result):
    rider_fee: float
    standard_error: float
    tried: dict[float, float]
    """The block's value at each fee tried in the first search."""
    record: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        return {
            "rider_fee": self.rider_fee,
            "standard_error": known(self.standard_error),
            "behaviour": "static",
            **self.record,
        }

    def table(self) -> dict[str, Any]:
        return {"rider_fee": [self.rider_fee], "standard_error": [known(self.standard_error)]}

    def plot(self) -> Any:
        from riskpath.va.plots import value_by_fee

        return value_by_fee(self.tried)


def fair_fee(
    policies: Policies, basis: BasisLike, *, paths: int | None = None, seed: int = 0, workers: Workers | None = None
) -> FairFee:
    """Unless `paths` is given, paths are added until the standard error is about 0.1 of a basis point."""
    basis = as_basis(basis)
    block, runs = as_block(policies, basis), list[Run]()

    @cache
    def value_at(fee: float, count: int) -> Estimate:
        model = build_model(block.with_terms(rider_fee=fee), basis)
        # One block's fee is never added to another's, so its scenarios may suit its own maturity.
        source = Generator(basis.market, basis.length, model.steps, count, seed, key_year=model.main_maturity())
        runs.append(Run(model, source, workers or Workers()))
        return batch_mean(SIGNS @ present_values(runs[-1]), source.batch)

    def try_fee(fee: float) -> float:
        tried[fee] = value_at(fee, count).value
        return tried[fee]

    count = DEFAULT_PATHS if paths is None else paths
    tried: dict[float, float] = {}
    fee, slope = search_fee(try_fee)
    while True:
        # One Newton step from the last root: it is already so near that its slope will do.
        value, error = value_at(fee, count)
        fee, error = max(fee - value / slope, 0.0), error / abs(slope)
        affordable = min(_MOST_PATHS, _MOST_POLICY_STEPS / runs[-1].model.policy_steps)
        if paths is not None or error <= TARGET_ERROR or 2 * count > affordable:
            break
        count = 2 ** int(min(np.ceil(np.log2(count * min(error / TARGET_ERROR, 4) ** 1.6)), np.log2(affordable)))
    if paths is None and error > 1.5 * TARGET_ERROR:
        warn(
            f"stopped at {count:,} paths with a standard error of {error * 1e4:.2f} bp. Give more paths "
            "for a finer figure."
        )
    record = runs[-1].record() | {"projection_seconds": sum(run.seconds for run in runs)}
    return FairFee(fee, error, dict(sorted(tried.items())), record)


def search_fee(value_at: Callable[[float], float]) -> tuple[float, float]:
    """The lowest fee at which the value is zero, and the value's slope there."""
    from scipy.optimize import brentq

    low, high = 0.0, 0.01
    while value_at(high) > 0:
        if high >= HIGHEST_FEE:
            raise NoFairFee(f"no rider fee up to {HIGHEST_FEE:.0%} a year pays for these guarantees.")
        low, high = high, min(1.6 * high, HIGHEST_FEE)
    fee = float(brentq(value_at, low, high, xtol=1e-5)) if value_at(low) > 0 else 0.0
    slope = (value_at(fee + 1e-4) - value_at(fee)) / 1e-4
    if not slope < 0:
        raise InputError("a rider fee earns nothing on these policies, so none is fair.")
    return fee, slope
