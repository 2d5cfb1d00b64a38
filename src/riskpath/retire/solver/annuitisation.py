"""The best purchase of annuities in one year.

Annuity income A is a second state, held on levels of its own. Spending a share x of savings a at the price p gives

    Z*(A, a) = max over 0 <= x <= 1 of Z(A + x a / p, (1 - x) a),

where Z is read by a cubic between levels and a straight line between savings.
"""

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.model.household import Household
from riskpath.retire.solver.choices import parabola_peak
from riskpath.retire.solver.grid import Grid

_LEVELS, _FIRST_LEVELS_SCALE, _LEVEL_SPACING = 28, 0.1, 0.2
"""Levels are scale x sinh(spacing x k) of typical spending: evenly spaced near zero, and geometric beyond."""
_SHARES_TRIED, _NARROW_WIDTH = 7, 0.18
"""The search tries this many shares over the whole range, and again over a narrow one around their peak."""
_SEARCH_STRIDE = 6
"""The best share is sought at every so many points of savings. It varies slowly, and an error in it costs little."""
_CUBIC_POINTS = 4


def annuity_levels(household: Household) -> Floats:
    """The levels of yearly annuity income to solve at: only zero, where none can be bought."""
    count = 1 if household.calendar.annuity_price is None else _LEVELS
    return household.typical_spending * _FIRST_LEVELS_SCALE * np.sinh(_LEVEL_SPACING * np.arange(count))


class Annuitisation:
    """Chooses purchases on one grid and its `levels` of annuity income."""

    def __init__(self, grid: Grid, levels: Floats) -> None:
        self._savings, self._levels = grid.savings, levels
        self._to_coefficients = _cubic_coefficients(levels)
        points = np.arange(len(grid.savings))
        searched = np.unique([0, *points[1::_SEARCH_STRIDE], points[-1]])
        self._searched_savings = grid.savings[searched]
        self._spread = np.array([np.interp(points, searched, row) for row in np.eye(len(searched))])

    def best_purchase(self, later: Floats, price: float) -> tuple[Floats, Floats]:
        """Find the best share of savings to spend on annuities, and the certainty equivalent that it gives.

        Parameters
        ----------
        later
            The certainty equivalent of what follows if none is bought, by level and savings.
        price
            Of raising the level by 1.
        """
        coefficients = self._to_coefficients @ later
        roughly = self._best_share(coefficients, price, np.zeros((1, 1)), width=1.0)
        lowest = np.clip(roughly - _NARROW_WIDTH / 2, 0, 1 - _NARROW_WIDTH)
        share = np.minimum(self._best_share(coefficients, price, lowest, _NARROW_WIDTH) @ self._spread, 1)
        value = self._value(coefficients, share, self._savings, price)
        return np.where(value > later, share, 0.0), np.maximum(value, later)

    def _best_share(self, coefficients: Floats, price: float, lowest: Floats, width: float) -> Floats:
        """By level and searched savings: the peak among evenly spaced shares from `lowest` to `width` above it."""
        step = width / (_SHARES_TRIED - 1)
        shares = lowest + step * np.arange(_SHARES_TRIED)[:, None, None]
        tried = self._value(coefficients, shares, self._searched_savings, price)
        best = tried.argmax(axis=0)
        centre = best.clip(1, len(tried) - 2)
        below, middle, above = (np.take_along_axis(tried, centre[None] + shift, 0)[0] for shift in (-1, 0, 1))
        offset, _ = parabola_peak(below, middle, above, best - centre)
        return lowest + (centre + offset) * step

    def _value(self, coefficients: Floats, share: Floats, savings: Floats, price: float) -> Floats:
        """Z after buying with this share of these savings, from each level."""
        spent = share * savings
        kept = savings - spent
        left = np.searchsorted(self._savings[1:-1], kept)
        along = (kept - self._savings[left]) / np.diff(self._savings)[left]
        income = self._levels[:, None] + spent / price
        level = np.searchsorted(self._levels[1:], income)
        excess = income - self._levels[level]

        index = level * len(self._savings) + left
        low, high = _polynomial(coefficients, index, excess), _polynomial(coefficients, index + 1, excess)
        return low + along * (high - low)


def _polynomial(coefficients: Floats, index: Array, excess: Floats) -> Floats:
    """By Horner's rule."""
    value = coefficients[-1].take(index)
    for coefficient in coefficients[-2::-1]:
        value *= excess
        value += coefficient.take(index)
    return value


def _cubic_coefficients(levels: Floats) -> Floats:
    """By power: the matrix from values at the levels to the coefficients of the cubic that starts at each level.

    The cubic passes through the four nearest levels. Beyond the last, it is the straight line through the last two.
    """
    matrices = np.zeros((_CUBIC_POINTS, len(levels), len(levels)))
    for level, origin in enumerate(levels):
        points = 2 if level == len(levels) - 1 else _CUBIC_POINTS
        first = min(max(level - 1, 0), len(levels) - points)
        nearest = slice(first, first + points)
        matrices[:points, level, nearest] = np.linalg.inv(np.vander(levels[nearest] - origin, increasing=True))
    return matrices
