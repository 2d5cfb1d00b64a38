"""Means with their standard errors, and quantiles of weighted outcomes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats


class Estimate(NamedTuple):
    value: float
    standard_error: float
    """NaN where the sample is too small to show it."""

    def summary(self) -> dict[str, float | None]:
        return {"value": self.value, "standard_error": known(self.standard_error)}


def known(figure: float) -> float | None:
    """None in place of the NaN that marks a standard error, a ratio or a score as unknown."""
    return None if np.isnan(figure) else figure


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
    return Estimate(*map(float, batch_sums_mean(np.bincount(batch, values), np.bincount(batch))))


def batch_sums_mean(sums: Array, sizes: Array) -> tuple[Floats, Floats]:
    """Means and their standard errors, from each batch's sum along the last axis. One batch gives no error."""
    mean = sums.sum(axis=-1) / sizes.sum()
    scatter = np.sum((sums - np.multiply.outer(mean, sizes)) ** 2, axis=-1)
    return mean, np.sqrt(scatter * (len(sizes) / (len(sizes) - 1) if len(sizes) > 1 else np.nan)) / sizes.sum()


def estimates_table(label: str, rows: Mapping[str, Estimate]) -> dict[str, list[Any]]:
    summaries = [row.summary() for row in rows.values()]
    return {label: list(rows), **{name: [row[name] for row in summaries] for name in Estimate._fields}}


def tail_terms(values: Floats, level: float) -> Floats:
    """Terms whose mean along the last axis is the conditional tail expectation: a quantile plus each excess over
    it (Rockafellar and Uryasev 2000). That is the mean of the worst 1 - level, a boundary value counting in part."""
    quantile = np.quantile(values, level, axis=-1, keepdims=True, method="inverted_cdf")
    return quantile + np.maximum(values - quantile, 0) / (1 - level)


def tail_mean(values: Floats, level: float, batch: Array) -> Estimate:
    """The conditional tail expectation. Its error is that of a mean."""
    mean, error = batch_mean(tail_terms(values, level), batch)
    # A tail of a few values cannot show its own spread.
    return Estimate(mean, error if len(values) * (1 - level) >= 5 else float("nan"))


def batch_quantile(values: Floats, level: float, batch: Array) -> Estimate:
    """The error is that of the share of values below the quantile, carried back to values (Woodruff 1952)."""
    quantile = float(np.quantile(values, level, method="hazen"))
    reach = 2 * batch_mean((values <= quantile).astype(float), batch).standard_error
    if not min(level, 1 - level) * len(values) >= 2 or np.isnan(reach):
        return Estimate(quantile, float("nan"))
    low, high = np.quantile(values, np.clip([level - reach, level + reach], 0, 1), method="hazen")
    return Estimate(quantile, float(high - low) / 4)
