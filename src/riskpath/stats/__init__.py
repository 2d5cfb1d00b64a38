"""Estimates from samples."""

from riskpath.stats.estimates import Estimate, batch_mean, mean_of, tail_mean, weighted_quantile

__all__ = ["Estimate", "batch_mean", "mean_of", "tail_mean", "weighted_quantile"]
