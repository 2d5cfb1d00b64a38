"""The best stock share and spending in one year, by the endogenous grid method.

For each level of savings a, the best share gives Z(a), the certainty equivalent of all that follows. With W its weight
beside this year's, the Euler equation u'(c) = W u'(Z) Z'(a) gives the spending that goes with a, and so the cash a + c
at which both are chosen (Carroll 2006). Where the value is not concave, several such points share one level of cash,
and the best of them is kept (Druedahl 2021).
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.retire.solver.grid import MOST_GAIN_BETWEEN_SHARES, Continuation, Grid

_WIDEST_LOG_RATIO = 20.0
"""Spending stays within this log ratio of what follows, so that neither it nor saving is lost to rounding."""
_HIGHEST_LOG_RATIO = 600.0
_LEAST_MARGINAL_VALUE = 1e-300


class SpendingRule(NamedTuple):
    """Spending as a piecewise linear function of cash."""

    cash: Floats
    spending: Floats

    def __call__(self, cash: Floats) -> Floats:
        spending = np.interp(cash, self.cash, self.spending)
        if cash.max() > self.cash[-1]:
            slope = (self.spending[-1] - self.spending[-2]) / (self.cash[-1] - self.cash[-2])
            spending += slope * np.maximum(cash - self.cash[-1], 0)
        return np.minimum(spending, cash)


def parabola_peak(below: Floats, middle: Floats, above: Floats, fallback: Array) -> tuple[Floats, Floats]:
    """Where, from -1 to 1, the parabola through three evenly spaced values is highest, and its height there.

    Where it does not bend down, the place is `fallback`.

    Examples
    --------
    >>> parabola_peak(np.array([0.0]), np.array([2.0]), np.array([2.0]), fallback=np.array([0]))
    (array([0.5]), array([2.25]))
    """
    slope = (above - below) / 2
    bend = 2 * middle - above - below
    offset = np.divide(slope, bend, out=fallback.astype(float), where=bend > 0)
    offset = np.minimum(np.maximum(offset, -1), 1)
    return offset, middle + offset * (slope - offset * bend / 2)


def best_stock_share(grid: Grid, continuation: Continuation) -> tuple[Floats, Floats]:
    """By status, level and savings: the best stock share, and the certainty equivalent Z that it gives."""
    expected, utility = continuation
    count = len(grid.stock_shares)
    if count == 1:
        return np.zeros(expected.shape[:-1]), utility.inverse(expected[..., 0])
    best = expected.argmax(axis=-1)
    centre = np.minimum(np.maximum(best, 1), count - 2)
    index = np.arange(0, expected.size, count).reshape(best.shape) + centre
    neighbours = grid.straighten(utility.inverse(expected.take([index - 1, index, index + 1])))
    below, middle, above = neighbours
    offset, peak = parabola_peak(below, middle, above, best - centre)
    if not grid.household.is_concave:
        best_tried = neighbours.max(axis=0)
        is_false_peak = peak - best_tried > MOST_GAIN_BETWEEN_SHARES
        offset = np.where(is_false_peak, best - centre, offset)
        peak = np.where(is_false_peak, best_tried, peak)
    share = (centre + offset) * grid.stock_shares[1]
    # With no savings every share is as good.
    share[..., 0] = share[..., 1]
    return share, grid.unstraighten(peak)


def best_spending(grid: Grid, year: int, cash: Floats, later: Floats) -> list[list[SpendingRule]]:
    """Find the year's spending rule for each status and level.

    Parameters
    ----------
    cash
        By status, level and wealth: where the rule will be read.
    later
        By status, level and savings: the certainty equivalent of all that follows.
    """
    household = grid.household
    spending = _euler_spending(grid, year, later)
    if not household.is_concave:
        return [
            [_upper_envelope(grid, year, status, *rows) for rows in zip(*tables, strict=True)]
            for status, tables in enumerate(zip(cash, later, spending, strict=True))
        ]
    # Below the cash at which saving starts, all of it is spent.
    chosen_at = np.zeros((*spending.shape[:-1], 1 + len(grid.savings)))
    np.maximum.accumulate(grid.savings + spending, axis=-1, out=chosen_at[..., 1:])
    spending = chosen_at.copy()
    spending[..., 1:] -= grid.savings
    return [list(map(SpendingRule, *tables)) for tables in zip(chosen_at, spending, strict=True)]


def _euler_spending(grid: Grid, year: int, later: Floats) -> Floats:
    """The spending at which each level of savings is a local optimum."""
    household, widths = grid.household, grid.savings_widths
    straight = grid.straighten(later)
    secants = (straight[..., 1:] - straight[..., :-1]) / widths
    slope = np.empty_like(later)
    slope[..., 1:-1] = (secants[..., :-1] * widths[1:] + secants[..., 1:] * widths[:-1]) / (widths[1:] + widths[:-1])
    slope[..., 0], slope[..., -1] = secants[..., 0], secants[..., -1]
    scale = later
    if not household.is_concave:
        edges = [0, 1, -1]
        slope *= later
        slope[..., edges] = (np.diff(later) / widths)[..., edges]
        scale = np.maximum(later, household.typical_spending)

    weight = (household.later_weight[year] / household.status_weight)[:, None, None]
    log_ratio = np.log(np.maximum(weight * slope, _LEAST_MARGINAL_VALUE)) / -household.plan.risk_aversion
    log_ratio = np.minimum(np.maximum(log_ratio, -_WIDEST_LOG_RATIO), _HIGHEST_LOG_RATIO)
    spending = np.minimum(later * np.exp(log_ratio), scale * np.exp(_WIDEST_LOG_RATIO))
    return household.preferences.protect_essential(spending, household.chain.needs[:, None, None])


def _upper_envelope(grid: Grid, year: int, status: int, cash: Floats, later: Floats, spending: Floats) -> SpendingRule:
    """At each level of cash, the best of saving nothing and every local optimum."""
    cash = np.unique(cash)
    chosen_at = grid.savings + spending
    # Each rising segment between two local optima offers a candidate at every level of cash that it spans.
    first = np.searchsorted(cash, chosen_at[:-1])
    stop = np.append(np.searchsorted(cash, chosen_at[1:-1]), len(cash))
    counts = np.maximum(stop - first, 0) * (np.diff(chosen_at) > 0)
    segment = np.repeat(np.arange(len(counts)), counts)
    point = first[segment] + np.arange(len(segment)) - np.repeat(np.cumsum(counts) - counts, counts)
    along = (cash[point] - chosen_at[segment]) / np.diff(chosen_at)[segment]
    saved = np.minimum(grid.savings[segment] + along * grid.savings_widths[segment], cash[point])

    point = np.concatenate([np.arange(len(cash)), point])
    saved = np.concatenate([np.zeros(len(cash)), saved])
    value = grid.value(year, status, cash[point] - saved, 0.0, grid.interpolate(later[:, None], saved))
    ranked = np.lexsort((value, point))
    best = ranked[np.cumsum(np.bincount(point)) - 1]
    return SpendingRule(cash, cash - saved[best])
