"""Do these scenarios price their own funds? Under a risk-neutral measure a fund, discounted, averages 1."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.market.curve import Curve
from riskpath.market.scenarios import Source, chunks_of, year_ends
from riskpath.stats import Estimate, batch_sums_mean

LEAST_BATCHES = 20
_CLEAR_ERRORS, _CLEAR_DRIFT = 5.0, 0.001
_PREMIUM_ERRORS, _SMALL_PREMIUM = 3.0, 0.02
"""A drift as large as a small equity premium needs less proof, since real-world scenarios are an easy mistake."""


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
        failing = []
        for fund, (drift, error) in self.drift.items():
            is_clear = abs(drift) > max(_CLEAR_ERRORS * error, _CLEAR_DRIFT)
            is_premium = drift > max(_PREMIUM_ERRORS * error, _SMALL_PREMIUM)
            if self.batches >= LEAST_BATCHES and (is_clear or is_premium):
                failing.append(fund)
        return failing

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
            "drift": {fund: estimate.summary() for fund, estimate in self.drift.items()},
            "years": self.years,
            "ratios": {name: [each.summary() for each in row] for name, row in self.ratios.items()},
        }


def martingale_test(source: Source, curve: Curve | None = None) -> Martingale:
    """Test whether scenarios are risk-neutral.

    Parameters
    ----------
    source
        The scenarios.
    curve
        If given, their mean discount factors are compared with it too.
    """
    ends = year_ends(source.steps, round(1 / source.length))
    years = (ends + 1) * source.length
    # Only sums by batch are kept, so that memory does not grow with the number of scenarios that are made.
    sizes = np.bincount(source.batch)
    level_sums = np.zeros((len(sizes), len(source.funds) + 1, len(ends)))
    drift_sums = np.zeros((len(sizes), len(source.funds)))
    for paths in chunks_of(source):
        scenarios = source.chunk(paths)
        excess = scenarios.growth * np.exp(-source.length * scenarios.short_rate)[:, None]
        levels = np.concatenate([np.cumprod(excess, axis=0)[ends], scenarios.discount()[ends, None]], axis=1)
        np.add.at(level_sums, scenarios.batch, levels.T)
        np.add.at(drift_sums, scenarios.batch, (excess.mean(axis=0).T - 1) / source.length)

    def estimates(sums: Floats) -> list[Estimate]:
        means, errors = batch_sums_mean(sums.T, sizes)
        return list(map(Estimate, means.tolist(), errors.tolist()))

    ratios = {fund: estimates(level_sums[:, index]) for index, fund in enumerate(source.funds)}
    if curve is not None:
        ratios["curve"] = estimates(level_sums[:, -1] / np.exp(curve.log_discount(years)))
    drift = dict(zip(source.funds, estimates(drift_sums), strict=True))
    return Martingale(source.description, years, ratios, drift, len(sizes))


def check_risk_neutral(source: Source, held: Collection[str], curve: Curve | None = None) -> None:
    """Refuse scenarios that cannot give a market value.

    Parameters
    ----------
    source
        The user's scenarios.
    held
        The funds that the value depends on. Any other that fails gets a note.
    curve
        If given, a note says when the scenarios do not match it.
    """
    test = martingale_test(source, curve)
    if test.batches < LEAST_BATCHES:
        warn(f"{test.description}: too few for the martingale test, so they are taken to be risk-neutral.")
    for fund in test.failing:
        drift, error = test.drift[fund]
        cause = (
            f"fail the martingale test: {fund} earns {drift:+.2%} a year over the short rate (standard error "
            f"{error:.2%})."
        )
        if fund in held:
            raise InputError(
                f"{cause} Check their step and units; if they are real-world scenarios, say --real-world.",
                test.description,
            )
        warn(f"{test.description} {cause} No policy holds that fund.")
    if test.misses_curve:
        warn(f"{test.description} do not match the basis's curve. The value follows their own rates.")
