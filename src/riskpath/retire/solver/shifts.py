"""A year's return as a random shift along a geometric grid.

Each log return is split between its two nearest shifts. That keeps the mean but adds risk, so returns are first drawn
towards their mean until the risk premium, log E[R^(1 - gamma)] about the mean log return, is what it was.
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.market import Returns

_MATCHING_PASSES = 4
_WEAKEST_POWER = -0.1
"""Near log utility the premium vanishes, so that of a slightly more cautious person is matched."""
_LEAST_PREMIUM = 1e-15


class Shifts(NamedTuple):
    """The chance of each shift by stock share, the first shift, and the gross return that no shift stands for."""

    chances: Floats
    first: int
    return_at_zero: float


def return_shifts(returns: Returns, risk_aversion: float, stock_shares: Floats, step: float) -> Shifts:
    """Lay the returns of each stock share on a grid whose spacing in log wealth is `step`."""
    probability = returns.probability
    log_returns = np.log([returns.portfolio(share) for share in stock_shares])
    mean = log_returns @ probability
    deviation = (log_returns - mean[:, None]) / step
    # Shifts count from the safest mix, so a riskless return lands on a grid point and is not blurred at all.
    origin = mean[(deviation**2 @ probability).argmin()]
    centre = ((mean - origin) / step)[:, None]
    first = min(int(np.floor((centre + deviation).min())), 0)
    shifts = np.arange(first, max(int((centre + deviation).max()), 0) + 2)
    power = step * min(1 - risk_aversion, _WEAKEST_POWER)
    row_starts = len(shifts) * np.arange(len(stock_shares))[:, None]
    size = len(stock_shares) * len(shifts)

    def premium(deviations: Floats, chances: Floats) -> Floats:
        return np.maximum(np.log(np.sum(chances * np.exp(power * deviations), axis=1)), _LEAST_PREMIUM)

    def split(shrinkage: Floats) -> Floats:
        position = np.maximum(centre - first + shrinkage[:, None] * deviation, 0)
        below = position.astype(int)
        to_above = probability * (position - below)
        cells = (row_starts + below).ravel()
        chances = np.bincount(cells, (probability - to_above).ravel(), size)
        chances += np.bincount(cells + 1, to_above.ravel(), size)
        return chances.reshape(len(stock_shares), -1).astype(float)

    shrinkage = np.ones(len(stock_shares))
    true_premium = premium(deviation, probability)
    for _ in range(_MATCHING_PASSES):
        grid_premium = premium(shifts - centre, split(shrinkage))
        shrinkage = np.minimum(shrinkage * np.sqrt(true_premium / grid_premium), 1)
    return Shifts(split(shrinkage).T.copy(), first, float(np.exp(origin)))
