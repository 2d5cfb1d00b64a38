"""The result of a nested run, by whichever method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.results import Result, blank_where_nan
from riskpath.stats import Estimate, batch_quantile

PERCENTILES = (5, 25, 50, 75, 95)
VAR_LEVELS = (0.95, 0.99, 0.995)


@dataclass(frozen=True, eq=False, repr=False)
class Nested(Result):
    method: str
    years: list[int]
    """The dates. The first is always 1."""
    batch: Array
    value: float
    """Today's."""
    values: Floats
    """By date and outer path: later flows, discounted to that date."""
    discount: Floats
    paid: Floats
    """The present value of the first year's flows, by outer path."""
    inner_error: Floats | None = None
    """By date: about the most that sampling adds to one path's value."""
    level: float | None = None
    reserves: Floats | None = None
    """By date, for the first of the outer paths."""
    cash_values: Floats | None = None
    check: list[dict[str, Any]] | None = None
    record: dict[str, Any] = field(default_factory=dict)

    def value_at_risk(self, level: float = 0.995) -> Estimate:
        """The quantile of the year's loss in today's money: its flows, and the value after it, less today's value."""
        return batch_quantile(self.paid + self.discount[0] * self.values[0] - self.value, level, self.batch)

    def discounted_quantile(self, level: float) -> Estimate:
        """Of the value at one year, discounted to today."""
        return batch_quantile(self.discount[0] * self.values[0], level, self.batch)

    def excess_reserves(self) -> Floats | None:
        """Over cash surrender value, by date and outer path."""
        return None if self.reserves is None or self.cash_values is None else self.reserves - self.cash_values

    def summary(self) -> dict[str, Any]:
        def spread(figures: Floats | None, date: int) -> dict[str, float] | None:
            if figures is None:
                return None
            return {
                "mean": figures[date].mean(),
                **{f"p{each}": np.percentile(figures[date], each) for each in PERCENTILES},
            }

        dates = [
            {
                "year": year,
                "value": spread(self.values, date),
                "inner_error": None if self.inner_error is None else self.inner_error[date],
                "reserve": spread(self.reserves, date),
                "reserve_over_cash_value": spread(self.excess_reserves(), date),
            }
            for date, year in enumerate(self.years)
        ]
        one_year = [
            {
                "level": level,
                "value_at_risk": self.value_at_risk(level).summary(),
                "discounted_value": self.discounted_quantile(level).summary(),
            }
            for level in VAR_LEVELS
        ]
        figures = {"method": self.method, "value": self.value, "one_year": one_year, "dates": dates}
        return {**figures, "reserve_level": self.level, "check": self.check, **self.record}

    def table(self) -> dict[str, Any]:
        count = len(self.batch)
        index = {"year": np.repeat(self.years, count), "scenario": np.tile(np.arange(1, count + 1), len(self.years))}
        figures = {
            "value": self.values,
            "discount": self.discount,
            "reserve": self.reserves,
            "cash_value": self.cash_values,
        }
        return index | {name: _filled_out(each, count) for name, each in figures.items() if each is not None}

    def plot(self) -> Any:
        from riskpath.proxy.studies.plots import value_fan

        return value_fan(self)


def _filled_out(figures: Floats, count: int) -> Array:
    """One column from figures by date and path, blank for the last paths where there are fewer than `count`."""
    if figures.shape[1] == count:
        return figures.ravel()
    return blank_where_nan(np.pad(figures, ((0, 0), (0, count - figures.shape[1])), constant_values=np.nan).ravel())
