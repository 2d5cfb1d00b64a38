"""Means with their standard errors, and quantiles of weighted outcomes."""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats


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


def batch_mean(values: Floats, batch: Array) -> Estimate:
    """The mean of values whose batches, numbered from 0, are independent of each other but not within."""
    sums, sizes = np.bincount(batch, values), np.bincount(batch)
    mean = float(values.mean())
    if len(sums) < 2:
        return Estimate(mean, float("nan"))
    return Estimate(
        mean, float(np.sqrt(np.sum((sums - mean * sizes) ** 2) * len(sums) / (len(sums) - 1)) / len(values))
    )


def tail_mean(values: Floats, level: float, batch: Array) -> Estimate:
    """The conditional tail expectation: the mean of the worst 1 - level, a boundary value counting in part.

    Written as a quantile plus a mean excess (Rockafellar and Uryasev 2000), its error is that of a mean.
    """
    quantile = np.quantile(values, level, method="inverted_cdf")
    return batch_mean(quantile + np.maximum(values - quantile, 0) / (1 - level), batch)
