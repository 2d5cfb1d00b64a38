"""The one trading account, for every method, under NumPy or JAX.

A position is a share of wealth, chosen at a bar's close, that earns the next bar's return. Assets are the first axis.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats, namespace
from riskpath.trade import ratios

LEAST_WEALTH = 1e-30
"""Stands for nothing left, where wealth is divided by."""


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


def unit_of(returns: Returns) -> float:
    """The size of a typical bar's return above cash."""
    return float(np.sqrt(np.mean((returns.assets - returns.cash) ** 2))) or 1.0


def drifted(held: Array, returns: Returns) -> tuple[Array, Array]:
    """The return on wealth before trading, and the position that it leaves. One asset's is kept at a steady share."""
    xp = namespace(held)
    gain = returns.cash + xp.sum(
        held * (returns.assets - returns.cash) + xp.minimum(held, 0) * returns.borrowing, axis=0
    )
    # A short position can lose everything, and no more.
    gain = xp.maximum(gain, -1)
    if len(held) == 1:
        return gain, held
    return gain, held * (1 + returns.assets) / xp.maximum(1 + gain, LEAST_WEALTH)


def net_return(held: Array, chosen: Array, returns: Returns, cost: Array) -> Array:
    """What `held` earned over the bar, less the cost of moving to `chosen` at its close (Moody and Saffell 2001)."""
    xp = namespace(held)
    gain, left = drifted(held, returns)
    return gain - (1 + gain) * cost * xp.sum(xp.abs(chosen - left), axis=0)


@dataclass(frozen=True, eq=False)
class Record:
    """What a run of positions made. It starts in cash, at the first bar's close.

    An account that loses everything stops: its record is cut to end on that bar, and it has no ratios.

    Parameters
    ----------
    positions
        Shares of wealth by asset and bar, once executed.
    returns
        Over the same bars.
    cost
        Paid on each unit of position changed.
    bars_per_year
        For yearly figures.
    times
        Of the closes, where they are known.
    """

    positions: Floats
    returns: Returns
    cost: float
    bars_per_year: float
    times: Array = None

    def __post_init__(self) -> None:
        gain, _ = drifted(delayed(self.positions, 1), self.returns)
        ruinous = np.flatnonzero(gain <= -1)
        if not len(ruinous):
            return
        lived = slice(ruinous[0] + 1)
        positions = self.positions[:, lived].copy()
        positions[:, -1] = 0
        object.__setattr__(self, "positions", positions)
        object.__setattr__(self, "returns", self.returns.part(lived))
        object.__setattr__(self, "times", None if self.times is None else self.times[lived])

    @property
    def held(self) -> Floats:
        """The position carried through each bar."""
        return delayed(self.positions, 1)

    @cached_property
    def net(self) -> Floats:
        """Each bar's return on wealth, after costs."""
        return net_return(self.held, self.positions, self.returns, self.cost)

    @property
    def excess(self) -> Floats:
        """The same, above cash."""
        return self.net - self.returns.cash

    @property
    def traded(self) -> Floats:
        return np.abs(self.positions - drifted(self.held, self.returns)[1]).sum(axis=0)

    @property
    def wiped_out(self) -> bool:
        return bool(self.net[-1] <= -1)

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
    def beat_cash(self) -> bool:
        return not self.wiped_out and bool(np.log1p(self.net).sum() > np.log1p(self.returns.cash).sum())

    @property
    def sharpe(self) -> float | None:
        """Yearly, above cash. It is 0 for a record that never left cash, and None for one that was wiped out."""
        return None if self.wiped_out else ratios.sharpe_ratio(self.excess, self.bars_per_year)

    @property
    def sharpe_interval(self) -> tuple[float, float] | None:
        """The range that holds the true Sharpe ratio with a confidence of 95%."""
        return None if self.wiped_out else ratios.sharpe_interval(self.excess, self.bars_per_year)

    @property
    def downside_ratio(self) -> float | None:
        """Yearly, above cash. It is None for a record that was wiped out, or that gained and never lost."""
        return None if self.wiped_out else ratios.downside_ratio(self.excess, self.bars_per_year)

    @property
    def standing(self) -> float:
        """For ranking: the Sharpe ratio, and below any other where there is none."""
        sharpe = self.sharpe
        return -np.inf if sharpe is None else sharpe

    def date(self, bar: int) -> str | None:
        return None if self.times is None else str(self.times[bar])

    def part(self, bars: slice) -> "Record":
        """The record over some of its bars, entered afresh."""
        returns = self.returns.part(bars).from_close()
        times = None if self.times is None else self.times[bars]
        return replace(self, positions=self.positions[:, bars], returns=returns, times=times)

    def figures(self) -> dict[str, float | None]:
        """The figures that are single numbers."""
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

    def summary(self) -> dict[str, Any]:
        wiped_out_on = self.date(-1) if self.wiped_out else None
        return self.figures() | {"sharpe_interval": self.sharpe_interval, "wiped_out_on": wiped_out_on}


def delayed(values: Array, bars: int) -> Array:
    """Along the last axis, with zeros before the first."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(bars, 0)])[..., : values.shape[-1]] if bars else values
