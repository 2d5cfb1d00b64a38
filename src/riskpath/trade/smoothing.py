"""Whether prices look averaged, and for how many bars that alone would make them predictable.

An average of a random walk spreads each shock over the returns that follow. Their autocorrelation starts at some
rho(1) and falls at least as fast as its powers: exactly so under exponential smoothing, and faster under a moving
average. A real trend lies under noise that is new in every bar, so its autocorrelation starts low and falls slowly,
and rho(2) is well above rho(1) squared. For a trend that follows an autoregression, the noise's share of a return's
variance is 1 - rho(1)^2 / rho(2).
"""

import math

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.timing import z_score

LEAST_CORRELATION = 0.1
"""Of one return with the next. Traded prices often show this much, and its square is too small to matter."""
MOST_CORRELATION = 0.5
"""No real trend gives more. Above it prices are taken as averaged, whatever noise their rounding has added."""
LEAST_NOISE_SHARE = 1 / 3
"""A real trend must leave room for this much noise."""
CLEAR = 2.5
"""In standard errors."""
UNSEEN = 0.25
"""In standard errors: a correlation this small hardly changes the chance of passing a test."""


def smoothing_bars(returns: Floats) -> int:
    """How many bars late a trade must be to gain nothing from averaging, or 0 if no asset's prices look averaged.

    Parameters
    ----------
    returns
        By asset and bar.
    """
    return max(_smoothing_bars(asset - asset.mean()) for asset in returns)


def _smoothing_bars(moves: Floats) -> int:
    """For one asset's returns, less their mean."""
    neighbours = moves[1:] * moves[:-1]
    if z_score(neighbours) < CLEAR:
        return 0
    correlation = float(neighbours.sum() / np.sum(moves**2))
    if correlation < LEAST_CORRELATION or _is_trend_under_noise(moves, correlation):
        return 0
    # A trade that is n bars late meets a correlation of at most rho(1) to the power n + 1.
    unseen_correlation = UNSEEN / math.sqrt(len(moves))
    bars_late = math.ceil(math.log(unseen_correlation) / math.log(correlation)) - 1
    return min(max(bars_late, 1), len(moves))


def _is_trend_under_noise(moves: Floats, correlation: float) -> bool:
    """Whether the return two bars back clearly adds to what the last one says, and by as much as large noise gives."""
    if correlation > MOST_CORRELATION:
        return False
    unexplained_next = moves[2:] - correlation * moves[1:-1]
    unexplained_earlier = moves[:-2] - correlation * moves[1:-1]
    if z_score(unexplained_next * unexplained_earlier) < CLEAR:
        return False
    second_correlation = float(np.sum(moves[2:] * moves[:-2]) / np.sum(moves**2))
    return correlation**2 < (1 - LEAST_NOISE_SHARE) * second_correlation
