"""Planning scenarios: twenty quarters, each path set by six factors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.specification import Number, Specification, between
from riskpath.market.curve import SHOCK_TERMS
from riskpath.market.economy import Economy
from riskpath.market.scenarios import FUNDS, Scenarios

QUARTERS, MAX_PATHS = 20, 200_000
# Where there is no curve history: half a point at every term, and a quarter-point twist about three years.
_LEVEL = np.full(len(SHOCK_TERMS), 0.005)
_SLOPE = 0.0025 * np.log(np.array(SHOCK_TERMS) / 3) / np.log(10)

RANGES = {
    "level": (-3, 3),
    "slope": (-3, 3),
    "shift": (-0.02, 0.02),
    "shift_quarters": (1, QUARTERS - 1),
    "first_equity_return": (-0.3, 0.3),
    "equity_return": (-0.15, 0.15),
}


class Factors(Specification):
    """`level` and `slope` move the curve over the first quarter, in standard deviations. A parallel `shift`
    follows over `shift_quarters`. Equity earns `equity_return` a year, except in a first quarter that is given."""

    level: Annotated[Number, between(-10, 10)] = 0.0
    slope: Annotated[Number, between(-10, 10)] = 0.0
    shift: Annotated[Number, between(-0.1, 0.1, rate=True)] = 0.0
    shift_quarters: Annotated[Number, between(1, QUARTERS - 1)] = 4.0
    first_equity_return: Annotated[Number, between(-0.9, 0.99, rate=True)] | None = None
    equity_return: Annotated[Number, between(-0.9, 0.99, rate=True)] = 0.0

    def row(self) -> list[float]:
        first = (1 + self.equity_return) ** 0.25 - 1 if self.first_equity_return is None else self.first_equity_return
        return [self.level, self.slope, self.shift, self.shift_quarters, first, self.equity_return]


def planning_paths(
    economy: Economy, length: float, factors: Sequence[Factors], years: int = QUARTERS // 4
) -> Scenarios:
    rows = np.array([each.row() for each in factors])
    return _paths(economy, length, rows, f"{len(rows):,} planning scenario{'s' * (len(rows) > 1)}", years)


def sample_planning(economy: Economy, length: float, count: int, seed: int = 0) -> Scenarios:
    """Spread evenly over `RANGES`. They are what-ifs, and carry no probabilities."""
    from riskpath.market.shocks import sobol_points

    if not 1 <= count <= MAX_PATHS:
        raise InputError(f"must be from 1 to {MAX_PATHS:,} for planning scenarios.", "paths")
    low, high = np.transpose(list(RANGES.values()))
    rows = low + (high - low) * sobol_points(count, len(RANGES), np.random.default_rng(seed))
    return replace(_paths(economy, length, rows, f"{count:,} planning scenarios", QUARTERS // 4), seed=seed)


def _paths(economy: Economy, length: float, rows: Floats, description: str, years: int) -> Scenarios:
    level, slope, shift, shift_quarters, first_return, later_return = rows.T
    curve, month = economy.yields, 1 / 12
    quarters = np.arange(12 * years + 1)[:, None] / 3

    def zero_rate(term: float) -> Array:
        """By month and scenario. Apart from the shocks, today's curve stays as it is."""
        shocks = level * np.interp(term, SHOCK_TERMS, curve.level or _LEVEL)
        shocks = shocks + slope * np.interp(term, SHOCK_TERMS, curve.slope or _SLOPE)
        shifted = shift * np.clip((quarters - 1) / shift_quarters, 0, 1)
        return -curve.log_discount(term) / term + shocks * np.minimum(quarters, 1) + shifted

    short, term = zero_rate(month), economy.bond_term
    short_rate = (short[:-1] + short[1:]) / 2
    bond = term * zero_rate(term)[:-1] - (term - month) * zero_rate(term - month)[1:]
    equity = np.where(quarters[:-1] < 1, np.log1p(first_return) / 3, np.log1p(later_return) / 12)
    growth = np.exp(np.stack([equity, bond, short_rate * month], axis=1))
    numbers = np.arange(len(rows))
    return Scenarios(month, FUNDS, growth, short_rate, numbers + 1, numbers, description).at_step(length)
