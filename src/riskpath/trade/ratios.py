"""Yearly ratios of return to risk, from each bar's return above cash."""

import math

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.uncertainty import serial_mean

CONFIDENCE = 0.95


def sharpe_ratio(excess: Floats, bars_per_year: float) -> float | None:
    """The mean over the standard deviation. None for a single bar, or for a steady gain or loss."""
    return _yearly(excess, float(excess.std(ddof=1)), bars_per_year) if len(excess) > 1 else None


def downside_ratio(excess: Floats, bars_per_year: float) -> float | None:
    """The mean over the root mean square of the losses. None for gains with no loss."""
    losses = np.minimum(excess, 0)
    return _yearly(excess, math.sqrt(np.mean(losses**2)), bars_per_year)


def sharpe_interval(excess: Floats, bars_per_year: float) -> tuple[float, float] | None:
    """A confidence interval for the Sharpe ratio that assumes neither normal nor independent returns.

    To first order, the ratio's error is the mean over bars of z - S (z^2 - 1) / 2, where z is a standardised return and
    S the ratio for one bar. The second term carries skewness and fat tails, and the serial mean carries dependence.
    """
    sharpe = sharpe_ratio(excess, bars_per_year)
    if sharpe is None or not excess.std() > 0:
        return None
    scale = math.sqrt(bars_per_year)
    standardised = (excess - excess.mean()) / excess.std()
    influence = standardised - sharpe / scale * (standardised**2 - 1) / 2
    margin = scale * serial_mean(influence).margin(CONFIDENCE)
    return sharpe - margin, sharpe + margin


def _yearly(excess: Floats, risk: float, bars_per_year: float) -> float | None:
    if not excess.any():
        return 0.0
    return float(excess.mean()) / risk * math.sqrt(bars_per_year) if risk else None
