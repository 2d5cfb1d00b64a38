"""Do these scenarios price their own funds? Under a risk-neutral measure a fund, discounted, averages 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.market.curve import Curve
from riskpath.market.scenarios import Source, chunks_of
from riskpath.stats import Estimate, batch_mean

LEAST_BATCHES = 20
_CLEAR_ERRORS, _CLEAR_DRIFT = 5.0, 0.001


@dataclass(frozen=True, eq=False)
class Martingale:
    description: str
    years: Floats
    ratios: dict[str, list[Estimate]]
    """At each year: each fund's discounted mean, and under `curve` the mean discount factor over the curve's."""
    drift: dict[str, Estimate]
    """Each fund's mean return a year above the short rate. Steps are pooled, so it is far less noisy."""
    batches: int

    @property
    def failing(self) -> list[str]:
        """Funds whose drift is both beyond chance and big enough to matter. Too few scenarios show neither."""
        return [
            fund
            for fund, (drift, error) in self.drift.items()
            if self.batches >= LEAST_BATCHES and abs(drift) > max(_CLEAR_ERRORS * error, _CLEAR_DRIFT)
        ]

    @property
    def misses_curve(self) -> bool:
        """Whether mean discount factors are clearly, and by over 1%, not those of the curve."""
        misses = (abs(ratio - 1) > max(_CLEAR_ERRORS * error, 0.01) for ratio, error in self.ratios.get("curve", []))
        return self.batches >= LEAST_BATCHES and any(misses)

    def summary(self) -> dict[str, Any]:
        return {
            "scenarios": self.description,
            "passes": not self.failing if self.batches >= LEAST_BATCHES else None,
            "failing": self.failing,
            "misses_curve": self.misses_curve,
            "drift": {fund: estimate._asdict() for fund, estimate in self.drift.items()},
            "years": self.years,
            "ratios": {name: [each._asdict() for each in row] for name, row in self.ratios.items()},
        }


def martingale_test(source: Source, curve: Curve | None = None) -> Martingale:
    per_year = round(1 / source.length)
    ends = np.unique(np.minimum(np.arange(per_year, source.steps + per_year, per_year), source.steps)) - 1
    years = (ends + 1) * source.length
    levels, drifts = [], []
    for paths in chunks_of(source):
        scenarios = source.chunk(paths)
        excess = scenarios.growth * np.exp(-source.length * scenarios.short_rate)[:, None]
        levels.append(np.concatenate([np.cumprod(excess, axis=0)[ends], scenarios.discount()[ends, None]], axis=1))
        drifts.append((excess.mean(axis=0) - 1) / source.length)
    by_year = dict(zip([*source.funds, "curve"], np.concatenate(levels, axis=2).transpose(1, 0, 2), strict=True))
    if curve is None:
        del by_year["curve"]
    else:
        by_year["curve"] = by_year["curve"] / np.exp(curve.log_discount(years))[:, None]
    ratios = {name: [batch_mean(row, source.batch) for row in rows] for name, rows in by_year.items()}
    drift = {fund: batch_mean(row, source.batch) for fund, row in zip(source.funds, np.hstack(drifts), strict=True)}
    return Martingale(source.description, years, ratios, drift, int(source.batch.max()) + 1)
