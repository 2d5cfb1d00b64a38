"""Which market applies: one blended portfolio, a choice of stocks and bonds, or a history."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.specification import AnyCase, Number, Share, Specification, between
from riskpath.market.history import History, builtin_history
from riskpath.market.returns import Returns, portfolio_return

BUILTIN = "builtin"
STOCKS_AND_BONDS = {"stocks": {"mean": 0.06, "sd": 0.18}, "bonds": {"mean": 0.01, "sd": 0.0}}
WIDEST_NORMAL_SHOCK, WORST_NORMAL_YEAR = 4.0, 0.1
"""A normal return can lose everything, and that remote tail would decide a cautious plan. So it is cut off."""

WIDEST_FAT_SHOCK = 6.0

Mean = Annotated[Number, between(-0.2, 0.24, rate=True)]
Deviation = Annotated[Number, between(0, 0.6, rate=True)]


class Asset(Specification):
    """A real yearly return: its arithmetic mean and its standard deviation."""

    mean: Mean
    sd: Deviation

    def __str__(self) -> str:
        risk = f"with a standard deviation of {self.sd * 100:.4g}%" if self.sd else "with no risk"
        return f"{self.mean * 100:.4g}% a year {risk}"

    @property
    def log_sd(self) -> float:
        return float(np.sqrt(np.log1p((self.sd / (1 + self.mean)) ** 2)))


class Market(Specification):
    """One of `mean` and `sd`, `stocks` and `bonds`, or `history`. With none, a blend of mean 4% and sd 12%."""

    mean: Mean | None = None
    sd: Deviation | None = None
    stocks: Asset | None = None
    bonds: Asset | None = None
    correlation: Annotated[Number, between(-1, 1, rate=True)] = 0.0
    distribution: Annotated[Literal["lognormal", "normal", "student"], AnyCase] = "lognormal"
    degrees: Annotated[Number, between(3, 100)] | None = None
    """Of freedom, for `student`; 5 unless given."""
    persistence: Annotated[Number, between(1.1, 50)] | None = None
    """The mean length in years of the runs that are drawn from a history."""
    history: History | None = None
    stock_share: Share | None = None
    fee: Annotated[Number, between(0, 0.049, rate=True)] = 0.0

    @field_validator("history", mode="before")
    @classmethod
    def _no_paths(cls, value: Any) -> Any:
        if isinstance(value, str):
            if value.lower() != BUILTIN:
                raise InputError(f"takes {BUILTIN!r} or returns; read a file with riskpath.market.read_history.")
            return builtin_history()
        return value

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        for one, other in (("mean", "sd"), ("stocks", "bonds")):
            if (getattr(self, one) is None) != (getattr(self, other) is None):
                raise InputError(f"{one} and {other} go together; give both.")
        chosen = [key for key in ("mean", "stocks", "history") if getattr(self, key) is not None]
        if len(chosen) > 1:
            raise InputError(f"give only one of {' and '.join(chosen)}.")
        if self.correlation and self.stocks is None:
            raise InputError("applies only to stocks and bonds given by mean and sd.", "correlation")
        if self.persistence and self.history is None:
            raise InputError('needs a history to draw runs from, such as history = "builtin".', "persistence")
        if self.degrees and self.distribution != "student":
            raise InputError('applies only to distribution = "student".', "degrees")
        if self.distribution != "lognormal" and self.history is not None:
            raise InputError("does not apply to a history.", "distribution")
        if self.stock_share is not None and not self.has_two_assets:
            raise InputError("needs stocks and bonds, or a history of both.", "stock_share")
        return self

    @property
    def has_two_assets(self) -> bool:
        return self.stocks is not None or (self.history is not None and self.history.bonds is not None)

    @property
    def description(self) -> str:
        if self.history is not None:
            runs = f"runs of {self.persistence:g} years on average" if self.persistence else "years"
            text = f"{runs} drawn at random from {self.history.description}"
            series = (
                {"stocks": self.history.stocks, "bonds": self.history.bonds}
                if self.history.bonds
                else {"it": self.history.stocks}
            )
            text += ", when " + " and ".join(
                f"{name} averaged {np.mean(past):.1%} (sd {np.std(past):.1%})" for name, past in series.items()
            )
        elif self.stocks is not None and self.bonds is not None:
            text = f"stocks earn {self.stocks}, bonds {self.bonds}"
            text += f", correlation {self.correlation:g}" * bool(self.bonds.sd) + f" ({self.distribution})"
        else:
            text = f"one portfolio earns {self._assets()[0]} ({self.distribution})"
        return text + ("" if self.stock_share is None else f"; {self.stock_share:.0%} is kept in stocks")

    def returns(self, risk_aversion: float = 0.0) -> Returns:
        """The distribution, carried as far into the bad tail as someone this averse to risk cares about."""
        if self.history is None:
            return self.net(*self._outcomes(risk_aversion))
        stocks, bonds = self.history.gross()
        return self.net(stocks, bonds, np.ones(len(stocks)))

    def net(self, stocks: Floats, bonds: Floats, weights: Floats) -> Returns:
        """These gross returns as this market's investor meets them: in any fixed mix, and after fees."""
        if self.stock_share is not None:
            stocks = bonds = portfolio_return(stocks, bonds, self.stock_share)
        has_choice = self.has_two_assets and self.stock_share is None
        return Returns(stocks * (1 - self.fee), bonds * (1 - self.fee), weights / weights.sum(), has_choice)

    def _assets(self) -> tuple[Asset, Asset]:
        if self.stocks is not None and self.bonds is not None:
            return self.stocks, self.bonds
        blend = Asset(mean=0.04, sd=0.12) if self.mean is None else Asset(mean=self.mean, sd=self.sd)
        return blend, blend

    def _correlation_of_shocks(self) -> float:
        """The correlation of the underlying normals that gives returns the stated one."""
        if self.stocks is None or self.bonds is None or not self.stocks.sd * self.bonds.sd:
            return 1.0
        if self.distribution == "normal":
            return self.correlation
        stocks, bonds = self.stocks, self.bonds
        covariance = self.correlation * stocks.sd * bonds.sd / ((1 + stocks.mean) * (1 + bonds.mean))
        # Lognormal returns cannot quite reach a correlation of 1 or -1, so the nearest is taken.
        return float(np.clip(np.log1p(covariance) / (stocks.log_sd * bonds.log_sd), -1, 1))

    def _outcomes(self, risk_aversion: float) -> tuple[Floats, Floats, Floats]:
        """Evenly spaced normal shocks: unlike Gauss-Hermite nodes, they also suit kinks and simulation."""
        stocks, bonds = self._assets()
        correlation = self._correlation_of_shocks()
        widest = max(stocks.log_sd, bonds.log_sd)
        reach = 6 + min(risk_aversion * widest, 10)
        if widest == 0:
            first = second = np.zeros(1)
        elif correlation == 1:
            first = np.arange(-reach, 6, 0.02)
            second = np.zeros(len(first))
        else:
            axis = np.arange(-reach, reach, 0.2)
            # Turned off the axes, the lattice gives each asset many distinct returns, not one a row.
            lattice = (axis[:, None] + 1j * axis).ravel() * np.exp(0.55j)
            lattice = lattice[np.abs(lattice) < reach]
            first, second = lattice.real, lattice.imag
        bond_shock = correlation * first + np.sqrt(1 - correlation**2) * second
        return self._gross(stocks, first), self._gross(bonds, bond_shock), np.exp(-(first**2 + second**2) / 2)

    def _gross(self, asset: Asset, shock: Floats) -> Floats:
        if self.distribution == "normal":
            return np.maximum(
                1 + asset.mean + asset.sd * np.clip(shock, -WIDEST_NORMAL_SHOCK, WIDEST_NORMAL_SHOCK), WORST_NORMAL_YEAR
            )
        if self.distribution == "student" and asset.sd:
            return _student(asset, self.degrees or 5, shock)
        return (1 + asset.mean) * np.exp(asset.log_sd * shock - asset.log_sd**2 / 2)


def _student(asset: Asset, degrees: float, shock: Floats) -> Floats:
    """Log returns from Student's t with the asset's mean and deviation. Without a cut-off they would have no mean."""
    from scipy.special import ndtr, stdtrit

    normal = np.linspace(-8, 8, 1601)
    fat = np.clip(
        -np.sign(normal) * stdtrit(degrees, ndtr(-np.abs(normal))) * (1 - 2 / degrees) ** 0.5,
        -WIDEST_FAT_SHOCK,
        WIDEST_FAT_SHOCK,
    )
    chance, scale = np.exp(-(normal**2) / 2) / np.exp(-(normal**2) / 2).sum(), asset.log_sd
    for _ in range(30):
        mean = chance @ np.exp(scale * fat)
        scale *= (asset.log_sd**2 / np.log(chance @ np.exp(2 * scale * fat) / mean**2)) ** 0.3
    return (1 + asset.mean) * np.exp(scale * np.interp(shock, normal, fat)) / (chance @ np.exp(scale * fat))
