"""The one trading account, for every method, under NumPy or JAX.

A position is a share of wealth, chosen at a bar's close, that earns the next bar's return. Assets are the first axis.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats, namespace


class Returns(NamedTuple):
    """Over the bar that ends at a close."""

    assets: Array
    cash: Array
    borrowing: Array
    """What a short position of 1 pays."""

    def part(self, bars: Any) -> "Returns":
        return Returns(self.assets[:, bars], self.cash[bars], self.borrowing[bars])

    def from_close(self) -> "Returns":
        """For an account that opens at the first bar's close, and so earns nothing over that bar."""
        return Returns(*(each * (np.arange(len(self.cash)) > 0) for each in self))


def drifted(held: Array, returns: Returns) -> tuple[Array, Array]:
    """The return on wealth before trading, and the position that it leaves. One asset's is kept at a steady share."""
    xp = namespace(held)
    gain = returns.cash + xp.sum(
        held * (returns.assets - returns.cash) + xp.minimum(held, 0) * returns.borrowing, axis=0
    )
    # A short position can lose everything, and no more.
    gain = xp.maximum(gain, -1)
    return gain, held if len(held) == 1 else held * (1 + returns.assets) / (1 + gain)


def net_return(held: Array, chosen: Array, returns: Returns, cost: Array) -> Array:
    """What `held` earned over the bar, less the cost of moving to `chosen` at its close (Moody and Saffell 2001)."""
    xp = namespace(held)
    gain, left = drifted(held, returns)
    return gain - (1 + gain) * cost * xp.sum(xp.abs(chosen - left), axis=0)


@dataclass(frozen=True, eq=False)
class Record:
    """What a run of positions made. It starts in cash, at the first bar's close."""

    positions: Floats
    """By asset and bar, once executed."""
    returns: Returns
    cost: float
    bars_per_year: float

    @cached_property
    def held(self) -> Floats:
        return np.pad(self.positions, ((0, 0), (1, 0)))[:, :-1]

    @cached_property
    def net(self) -> Floats:
        return net_return(self.held, self.positions, self.returns, self.cost)

    @property
    def traded(self) -> Floats:
        return np.abs(self.positions - drifted(self.held, self.returns)[1]).sum(axis=0)

    @property
    def equity(self) -> Array:
        return np.cumprod(1 + self.net)

    @property
    def underwater(self) -> Floats:
        return self.equity / np.maximum.accumulate(np.maximum(self.equity, 1)) - 1

    @property
    def total_return(self) -> float:
        return float(self.equity[-1] - 1)

    @property
    def sharpe(self) -> float:
        """Yearly, above cash. It is 0 for a record that never left cash."""
        return self._ratio(float(np.std(self.net - self.returns.cash, ddof=1)))

    @property
    def downside_ratio(self) -> float:
        return self._ratio(float(np.sqrt(np.mean(np.minimum(self.net - self.returns.cash, 0) ** 2))))

    def part(self, bars: slice) -> "Record":
        """The record over some of its bars, entered afresh."""
        return replace(self, positions=self.positions[:, bars], returns=self.returns.part(bars).from_close())

    def summary(self) -> dict[str, float]:
        years = len(self.net) / self.bars_per_year
        return {
            "sharpe": self.sharpe,
            "total_return": self.total_return,
            "downside_ratio": self.downside_ratio,
            "max_drawdown": float(0 - self.underwater.min()),
            "additive_profit": float(self.net.sum()),
            "turnover": float(self.traded.sum() / years),
            "exposure": float(self.positions.sum(axis=0).mean()),
        }

    def _ratio(self, risk: float) -> float:
        mean = float(np.mean(self.net - self.returns.cash))
        return mean / risk * self.bars_per_year**0.5 if risk else np.inf * mean if mean else 0.0


def delayed(values: Array, bars: int) -> Array:
    """Along the last axis, with zeros before the first."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(bars, 0)])[..., : values.shape[-1]] if bars else values
