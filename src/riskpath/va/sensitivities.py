"""Greeks by bump and revalue. Every run meets the same random numbers, so differences are far from noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.parallel import Workers
from riskpath.results import Result
from riskpath.stats import Estimate, batch_mean, estimates_table
from riskpath.va.basis import Basis
from riskpath.va.block import Block
from riskpath.va.inputs import BasisLike, Policies, as_basis, as_block, prepare
from riskpath.va.valuation import SIGNS, present_values

KEY_TERMS = (1, 2, 5, 10, 20, 30)
EQUITY_BUMP, VOLATILITY_BUMP, RATE_BUMP = 0.02, 0.005, 0.0001
UNITS = {
    "delta": "for a 1% rise in equity",
    "gamma": "the change in that delta for a 1% rise",
    "vega": "for one point more equity volatility",
    "rho": "for one basis point on every zero rate",
}


@dataclass(frozen=True, eq=False, repr=False)
class Greeks(Result):
    """Changes in the liability's value, in the units of `UNITS`."""

    value: Estimate
    delta: Estimate
    gamma: Estimate
    vega: Estimate
    rho: Estimate
    key_rate_rho: dict[int, Estimate]
    record: dict[str, Any]

    def rows(self) -> dict[str, Estimate]:
        key_rates = {f"rho_{term}y": estimate for term, estimate in self.key_rate_rho.items()}
        return {name: getattr(self, name) for name in ("value", *UNITS)} | key_rates

    def summary(self) -> dict[str, Any]:
        greeks = {name: getattr(self, name).summary() | {"unit": unit} for name, unit in UNITS.items()}
        key_rates = {term: estimate.summary() for term, estimate in self.key_rate_rho.items()}
        return {**self.value.summary(), **greeks, "key_rate_rho": key_rates, **self.record}

    def table(self) -> dict[str, Any]:
        return estimates_table("measure", self.rows())

    def plot(self) -> Any:
        from riskpath.va.plots import key_rates

        return key_rates({term: estimate.value for term, estimate in self.key_rate_rho.items()})


def greeks(
    policies: Policies, basis: BasisLike, *, paths: int | None = None, seed: int = 0, workers: Workers | None = None
) -> Greeks:
    """Market moves are instant: they revalue the equity and bond funds in accounts, and leave benefit bases be."""
    basis = as_basis(basis)
    block, market = as_block(policies, basis), basis.market
    volatilities = (
        min(market.equity_volatility + VOLATILITY_BUMP, 0.99),
        max(market.equity_volatility - VOLATILITY_BUMP, 0),
    )
    cases: list[tuple[Block, Basis]] = [(block, basis)]
    cases += [(_moved(block, "equity", sign * EQUITY_BUMP), basis) for sign in (1, -1)]
    cases += [(block, basis.with_market(equity_volatility=volatility)) for volatility in volatilities]
    for bump in RATE_BUMP * np.eye(len(KEY_TERMS)):
        bond_loss = np.expm1(-market.bond_term * np.interp(market.bond_term, KEY_TERMS, bump))
        cases.append(
            (
                _moved(block, "bond", bond_loss),
                basis.with_market(rate=None, curve=market.yields.bumped(KEY_TERMS, bump)),
            )
        )

    runs = (
        prepare(*case, paths, None, seed, (workers or Workers()).part(index, len(cases)))
        for index, case in enumerate(cases)
    )
    first = next(runs)
    base, seconds, bumped = SIGNS @ present_values(first), 0.0, []
    for run in runs:
        bumped.append(SIGNS @ present_values(run))
        seconds += run.seconds
    up, down, more_volatile, less_volatile, *higher_rates = bumped

    def mean(values: Floats) -> Estimate:
        return batch_mean(values, first.source.batch)

    percent = EQUITY_BUMP / 0.01
    return Greeks(
        value=mean(base),
        delta=mean((up - down) / (2 * percent)),
        gamma=mean((up - 2 * base + down) / percent**2),
        vega=mean((more_volatile - less_volatile) * 0.01 / (volatilities[0] - volatilities[1])),
        rho=mean(np.sum(np.array(higher_rates) - base, axis=0)),
        key_rate_rho={term: mean(values - base) for term, values in zip(KEY_TERMS, higher_rates, strict=True)},
        record=first.record() | {"projection_seconds": first.seconds + seconds},
    )


def _moved(block: Block, fund: str, change: float) -> Block:
    return block.with_terms(account_value=block.terms["account_value"] * (1 + change * block.fund_weights.get(fund, 0)))
