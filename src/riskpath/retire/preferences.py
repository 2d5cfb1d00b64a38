"""Constant relative risk aversion: u(c) = c^(1 - gamma) / (1 - gamma), and log c at gamma = 1."""

from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Array, Floats


@dataclass(frozen=True)
class Utility:
    """Money is measured in `unit`s, which changes no choice and keeps high powers within range."""

    risk_aversion: float
    unit: Array

    def __call__(self, spending: Array) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            logarithm: Floats = np.log(spending / self.unit)
            if self._power < 0:
                # A utility that underflowed to zero would read back as infinite spending.
                logarithm = np.minimum(logarithm, -700 / self._power)
            return np.exp(self._power * logarithm) / self._power if self._power else logarithm

    def inverse(self, utility: Array) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            if not self._power:
                return np.asarray(self.unit * np.exp(utility))
            return np.asarray(self.unit * np.exp(np.log(np.maximum(self._power * utility, 0)) / self._power))

    def marginal(self, spending: float) -> Array:
        return (self.unit / spending) ** self.risk_aversion / self.unit

    @property
    def _power(self) -> float:
        # Nearer to 1 than this, the power form loses more to rounding than it differs from the logarithm.
        return 0.0 if abs(1 - self.risk_aversion) < 1e-4 else 1 - self.risk_aversion
