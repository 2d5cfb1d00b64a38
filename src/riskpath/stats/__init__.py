"""Estimates from samples."""

from riskpath.stats.estimates import Estimate, mean_of, weighted_quantile

__all__ = ["Estimate", "mean_of", "weighted_quantile"]
