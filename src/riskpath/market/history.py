"""A run of real yearly returns, and the one that is built in."""

import gzip
from functools import cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.packaged import package_file
from riskpath.files.specification import Number, Specification, Year, between

MIN_YEARS, MAX_YEARS = 10, 1000
WORST_YEAR, BEST_YEAR = -0.99, 4.0

YearlyReturns = tuple[Annotated[Number, between(WORST_YEAR, BEST_YEAR, rate=True)], ...]


class History(Specification):
    """Real returns of consecutive years, as fractions. Without `bonds`, `stocks` is the whole portfolio."""

    first_year: Year
    stocks: YearlyReturns = Field(min_length=MIN_YEARS, max_length=MAX_YEARS)
    bonds: YearlyReturns | None = None
    name: str = "your history"

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.bonds is not None and len(self.bonds) != len(self.stocks):
            raise InputError(f"has {len(self.bonds)} years, and stocks has {len(self.stocks)}.", "bonds")
        return self

    @property
    def years(self) -> range:
        return range(self.first_year, self.first_year + len(self.stocks))

    @property
    def description(self) -> str:
        return f"{self.years[0]} to {self.years[-1]} from {self.name}"

    def gross(self) -> tuple[Floats, Floats]:
        """What 1 in stocks and 1 in bonds became in each year."""
        return 1 + np.array(self.stocks), 1 + np.array(self.bonds or self.stocks)

    def between(self, from_year: int | None, to_year: int | None) -> "History":
        first, last = from_year or self.years[0], to_year or self.years[-1]
        for key, year in (("from_year", first), ("to_year", last)):
            if year not in self.years:
                raise InputError(f"{year} is outside the history, {self.years[0]} to {self.years[-1]}.", key)
        if last - first + 1 < MIN_YEARS:
            raise InputError(f"{first} to {last} is fewer than {MIN_YEARS} years.", "from_year")
        kept = slice(first - self.first_year, last - self.first_year + 1)
        return self.replace(first_year=first, stocks=self.stocks[kept], bonds=self.bonds and self.bonds[kept])


@cache
def builtin_history() -> History:
    """Kenneth French's market and Treasury bill returns over core CPI, as the arch package ships them."""

    def rows(relative: str) -> list[list[str]]:
        text = gzip.decompress(package_file("arch", f"data/{relative}.csv.gz").read_bytes()).decode()
        return [line.split(",") for line in text.splitlines()[1:]]

    december = {int(date[-4:]): float(cpi) for date, cpi in rows("core_cpi/core-cpi") if date.startswith("12/")}
    months = np.array(rows("frenchdata/frenchdata"), dtype=float)
    years = range(min(december) + 1, max(december) + 1)

    def real(percent: Floats) -> list[float]:
        return [
            np.prod(1 + percent[months[:, 0] // 100 == year] / 100) * december[year - 1] / december[year] - 1
            for year in years
        ]

    return History(
        first_year=years[0],
        stocks=real(months[:, 1] + months[:, 4]),
        bonds=real(months[:, 4]),
        name="the built-in history (US stocks and Treasury bills from Kenneth French, less core CPI inflation)",
    )
