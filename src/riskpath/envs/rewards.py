"""The trading environment's rewards: each bar's contribution to an objective (Moody and Saffell 2001).

The trainers get the same differential forms from JAX. They are written out here so that a step needs only NumPy.
"""

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.objective_constants import ADAPTATION, FIRST_SQUARE, RISK_FLOOR, WORST_LOSS

FIRST_MOMENTS = (0.0, FIRST_SQUARE)


def differential_ratio(objective: str, gain: Floats, moments: Floats) -> tuple[Floats, Floats]:
    """How one more bar changes a moving ratio, to first order; and the moments after that bar.

    Parameters
    ----------
    objective
        `sharpe` or `downside`.
    gain
        By episode, the return above cash, in units of the market's typical return.
    moments
        By episode, the moving means of the gain and of its square. For `downside`, only losses are squared.
    """
    mean, square = moments.T
    downside = objective == "downside"
    risky_part = np.minimum(gain, 0) if downside else gain
    mean_change = gain - mean
    square_change = risky_part**2 - square

    variance = (square if downside else square - mean**2) + RISK_FLOOR
    variance_change = square_change if downside else square_change - 2 * mean * mean_change
    reward = (variance * mean_change - mean * variance_change / 2) / variance**1.5
    return reward, moments + ADAPTATION * np.column_stack([mean_change, square_change])


def utility(excess: Floats, risk_aversion: float) -> Floats:
    """Power utility of one bar's growth above cash. It is 0 for no gain."""
    growth = np.log1p(np.maximum(excess, WORST_LOSS))
    power = 1 - risk_aversion
    return np.expm1(power * growth) / power if power else growth
