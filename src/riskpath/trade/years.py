"""A record by calendar year, beside holding."""

from itertools import pairwise
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.account import Record
from riskpath.trade.ratios import sharpe_ratio

FEWEST_BARS = 6
"""In a year, for its Sharpe ratio to mean anything."""


def by_year(record: Record, holding: Record) -> list[dict[str, Any]]:
    """A row for each year of `record`, whose returns compound to its total. The first and last may be part years.

    Parameters
    ----------
    record
        With its times.
    holding
        Buy-and-hold, from the same first close.
    """
    years = record.times.astype("datetime64[Y]")
    starts = np.unique(years, return_index=True)[1]
    excess, exposure = record.excess, record.positions.sum(axis=0)
    rows = []
    for start, stop in pairwise([*starts.tolist(), len(years)]):
        bars = slice(start, stop)
        ruined = record.wiped_out and stop == len(years)
        has_ratio = stop - start >= FEWEST_BARS and not ruined
        rows.append(
            {
                "year": int(str(years[start])),
                "bars": stop - start,
                "total_return": _compounded(record.net[bars]),
                "sharpe": sharpe_ratio(excess[bars], record.bars_per_year) if has_ratio else None,
                "exposure": float(exposure[bars].mean()),
                "buy_and_hold": _compounded(holding.net[bars]),
                "cash": _compounded(record.returns.cash[bars]),
            }
        )
    return rows


def _compounded(returns: Floats) -> float:
    return float(np.prod(1 + returns) - 1)
