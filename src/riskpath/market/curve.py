"""A yield curve: continuous zero rates at some terms, with flat forward rates between and beyond them."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.specification import Number, Specification, between

SHOCK_TERMS = (0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 20.0, 30.0)
LOWEST_RATE, HIGHEST_RATE = -0.1, 0.6

Shape = Annotated[tuple[Number, ...], Field(min_length=len(SHOCK_TERMS), max_length=len(SHOCK_TERMS))]


class Curve(Specification):
    """`level` and `slope` are one standard deviation of a quarter's move in each, at `SHOCK_TERMS`."""

    terms: tuple[Annotated[Number, between(0.001, 200)], ...] = Field(min_length=1, max_length=5000)
    rates: tuple[Annotated[Number, between(LOWEST_RATE, HIGHEST_RATE, rate=True)], ...]
    level: Shape | None = None
    slope: Shape | None = None
    name: str = "your curve"

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if len(self.terms) != len(self.rates) or np.any(np.diff(self.terms) <= 0):
            raise InputError("must rise, with one for each rate.", "terms")
        return self

    @classmethod
    def flat(cls, rate: float) -> "Curve":
        return cls(terms=[1], rates=[rate], name=f"flat at {rate * 100:.4g}%, continuously compounded")

    def log_discount(self, time: Array) -> Floats:
        """The log of the value today of 1 paid at each time."""
        terms = np.array([0, *self.terms])
        logs = -terms * np.array([0, *self.rates])
        last_forward = (logs[-2] - logs[-1]) / (terms[-1] - terms[-2])
        return np.interp(time, terms, logs) - last_forward * np.maximum(time - terms[-1], 0)

    def bumped(self, key_terms: Array, sizes: Array) -> "Curve":
        """Zero rates moved by these sizes at the key terms, in straight lines between them and level beyond."""
        terms = np.arange(1, 12 * 130) / 12
        rates = np.interp(terms, key_terms, sizes) - self.log_discount(terms) / terms
        return self.replace(terms=terms.tolist(), rates=rates.tolist())


def bootstrap(terms: Floats, par_yields: Floats) -> tuple[Floats, Floats]:
    """Terms and continuous zero rates from par yields with half-yearly coupons, interpolated in straight lines."""
    bills = terms < 0.5
    coupon_terms = np.arange(1, round(2 * max(terms[-1], 0.5)) + 1) / 2
    discounts, annuity = [], 0.0
    for coupon in np.interp(coupon_terms, terms, par_yields) / 2:
        discounts.append((1 - coupon * annuity) / (1 + coupon))
        annuity += discounts[-1]
    if min(discounts) <= 0:
        raise InputError("these par yields imply a bond price of zero or less.")
    # A bill's bond-equivalent yield is simple interest.
    logs = np.append(np.log1p(par_yields[bills] * terms[bills]), -np.log(discounts))
    all_terms = np.append(terms[bills], coupon_terms)
    return all_terms, logs / all_terms


def principal_shocks(quarter_ends: Floats) -> tuple[Floats, Floats]:
    """Level and slope: the first two principal components of quarterly changes in zero rates, by term."""
    variances, directions = np.linalg.eigh(np.cov(np.diff(quarter_ends, axis=0).T))
    level, slope = (directions * np.sqrt(np.maximum(variances, 0))).T[[-1, -2]]
    return level * np.sign(level.sum()), slope * np.sign(slope[-1] - slope[0])
