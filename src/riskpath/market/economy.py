"""The market behind a liability: a curve, Hull-White rates, and equity, bond and cash funds."""

from typing import Annotated, Any, Self

from pydantic import field_validator, model_validator

from riskpath.errors import InputError
from riskpath.files.specification import Number, Specification, between
from riskpath.market.curve import Curve


class Economy(Specification):
    """One of `rate` (flat, continuous) and `curve`. The last three apply to real-world scenarios alone."""

    rate: Annotated[Number, between(-0.1, 0.24, rate=True)] | None = None
    curve: Curve | None = None
    equity_volatility: Annotated[Number, between(0, 0.99, rate=True)] = 0.18
    rate_volatility: Annotated[Number, between(0, 0.05, rate=True)] = 0.0
    mean_reversion: Annotated[Number, between(0, 3, rate=True)] = 0.1
    correlation: Annotated[Number, between(-1, 1, rate=True)] = 0.0
    bond_term: Annotated[Number, between(1, 50)] = 5.0
    equity_premium: Annotated[Number, between(-0.2, 0.2, rate=True)] = 0.04
    bond_premium: Annotated[Number, between(-0.05, 0.05, rate=True)] = 0.005
    real_world_volatility: Annotated[Number, between(0, 0.99, rate=True)] | None = None

    @field_validator("curve", mode="before")
    @classmethod
    def _no_paths(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise InputError("takes terms and rates; read a file with riskpath.market.read_curve.")
        return value

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        if (self.rate is None) == (self.curve is None):
            raise InputError("give one of rate and curve.")
        return self

    def volatility(self, real_world: bool) -> float:
        """Of equity."""
        own = self.real_world_volatility if real_world else None
        return self.equity_volatility if own is None else own

    @property
    def yields(self) -> Curve:
        return self.curve or Curve.flat(self.rate or 0.0)
