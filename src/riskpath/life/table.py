"""One person's chance of dying in each year of age, and what follows from it."""

from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Floats

LAST_AGE = 120


@dataclass(frozen=True, eq=False)
class LifeTable:
    """`q[t]` is the chance of dying between ages `age + t` and `age + t + 1`. The last one is 1."""

    age: int
    q: Floats
    description: str

    @property
    def ages(self) -> range:
        return range(self.age, self.age + len(self.q))

    def survival(self) -> Floats:
        """The chance of reaching each age."""
        return np.concatenate([[1.0], np.cumprod(1 - self.q[:-1])])

    def annuity_due(self, rate: float) -> Floats:
        """At each age, the value of 1 paid at the start of each year of life."""
        return self._present_values(np.ones(len(self.q)), 1 / (1 + rate))

    def insurance(self, rate: float) -> Floats:
        """At each age, the value of 1 paid at the end of the year of death."""
        return 1 - rate / (1 + rate) * self.annuity_due(rate)

    def continuous_annuity(self, force: float) -> Floats:
        """At each age, the value of 1 a year paid continuously, at this force of interest."""
        hazard = -np.log1p(-np.clip(self.q, 1e-300, 1 - 1e-16))
        # Within a year the force of mortality grows as it does between years, which is exact for Gompertz.
        growth = np.clip(np.diff(np.log(hazard), append=0), 1e-9, 0.5)[:, None]
        nodes, weights = np.polynomial.legendre.leggauss(16)
        time = (nodes + 1) / 2
        alive = np.exp(-hazard[:, None] * np.expm1(growth * time) / np.expm1(growth))
        return self._present_values(alive * np.exp(-force * time) @ weights / 2, np.exp(-force))

    def expectancy(self) -> Floats:
        """Remaining life expectancy at each age, with deaths at mid-year on average."""
        return self.annuity_due(0.0) - 0.5

    def _present_values(self, yearly: Floats, discount: float) -> Floats:
        values = yearly.copy()
        for year in reversed(range(len(self.q) - 1)):
            values[year] += discount * (1 - self.q[year]) * values[year + 1]
        return values
