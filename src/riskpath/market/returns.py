"""A year's joint return of stocks and bonds, as weighted outcomes. Solvers, simulators and learners share it."""

from dataclasses import dataclass

import numpy as np

from riskpath.arrays import Array, Floats


def portfolio_return(stocks: Array, bonds: Array, stock_share: Array) -> Array:
    return bonds + stock_share * (stocks - bonds)


@dataclass(frozen=True, eq=False)
class Returns:
    """Gross real returns after fees. Where the mix is not a choice, `stocks` and `bonds` both hold the mix."""

    stocks: Floats
    bonds: Floats
    probability: Floats
    has_choice: bool

    def portfolio(self, stock_share: float) -> Floats:
        gross: Floats = portfolio_return(self.stocks, self.bonds, stock_share)
        return gross

    def moments(self, stock_share: float) -> tuple[float, float]:
        """The mean and standard deviation of the return."""
        mean, sd = self._moments(self.portfolio(stock_share))
        return mean - 1, sd

    def log_moments(self, stock_share: float) -> tuple[float, float]:
        return self._moments(np.log(self.portfolio(stock_share)))

    def steady_share(self, risk_aversion: float) -> float:
        """The best constant stock share for someone with no income (Samuelson 1969)."""
        if not self.has_choice:
            return 0.0
        low, high = 0.0, 1.0
        for _ in range(20):
            middle = (low + high) / 2
            gain = self.tilted(middle, risk_aversion) @ (self.stocks - self.bonds)
            low, high = (middle, high) if gain > 0 else (low, middle)
        return round(middle, 4)

    def tilted(self, stock_share: float, strength: float) -> Floats:
        """Probabilities that lean towards this portfolio's bad years, in proportion to return ** -strength."""
        leaning = self.probability * self.portfolio(stock_share) ** -strength
        return np.asarray(leaning / leaning.sum())

    def quantiles(self, levels: Floats, stock_share: float, strength: float = 0.0) -> Array:
        """The outcomes, as indices, at these levels of the tilted distribution: 0 is the worst year."""
        order = np.argsort(self.portfolio(stock_share), kind="stable")
        cumulative = np.cumsum(self.tilted(stock_share, strength)[order])
        return order[np.searchsorted(cumulative[:-1], levels)]

    def draw(
        self, random: np.random.Generator, years: int, paths: int, stock_share: float, strength: float = 0.0
    ) -> Array:
        """Outcomes by year and path, as a Latin hypercube: each year holds good and bad in due proportion."""
        levels = (np.arange(paths) + random.random((years, 1))) / paths
        return random.permuted(self.quantiles(levels, stock_share, strength), axis=1)

    def _moments(self, values: Floats) -> tuple[float, float]:
        mean = float(self.probability @ values)
        return mean, float(np.sqrt(self.probability @ (values - mean) ** 2))
