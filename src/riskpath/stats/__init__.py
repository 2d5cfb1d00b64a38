"""Estimates from samples."""

from riskpath.stats.estimates import (
    Estimate,
    batch_mean,
    batch_quantile,
    batch_sums_mean,
    estimates_table,
    known,
    mean_of,
    tail_mean,
    tail_terms,
    weighted_quantile,
)

__all__ = [
    "Estimate",
    "batch_mean",
    "batch_quantile",
    "batch_sums_mean",
    "estimates_table",
    "known",
    "mean_of",
    "tail_mean",
    "tail_terms",
    "weighted_quantile",
]
