"""Means with their standard errors, and quantiles of weighted outcomes."""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats


class Estimate(NamedTuple):
    value: float
    standard_error: float


def mean_of(independent: Floats) -> Estimate:
    """Under variance reduction, pass the means of independent batches so that the error stays valid."""
    return Estimate(float(independent.mean()), float(independent.std(ddof=1) / np.sqrt(len(independent))))


def weighted_quantile(values: Floats, weights: Floats, level: float) -> float | None:
    """The least value with at least this share of the weight at or below it; None if there is no weight."""
    if not weights.sum() > 0:
        return None
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
