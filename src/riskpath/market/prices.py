"""Prices at a run of closes: one asset's, or several on the closes that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.dates import parse_times

MAX_BARS, MAX_ASSETS = 5_000_000, 50
_USUAL_YEARS = np.array([1, 2, 4, 12, 52, 252, 260, 365])
_LARGEST_LOG = 700.0
_SPLITS = np.log([1.5, *range(2, 11), 12, 15, 20, 25, 30, 40, 50, 100])


@dataclass(frozen=True, eq=False)
class Prices:
    names: tuple[str, ...]
    times: Array
    """NumPy days, or finer where a day has several bars."""
    close: Floats
    """By asset and bar: the series that trading uses."""
    sources: tuple[str, ...]
    """For each asset, where that series came from."""
    adjusted: bool | None = None
    """Whether dividends are counted; None if that is unknown."""
    ranges: Floats | None = None
    """One asset's opens, highs and lows, on the scale of `close`."""
    cash: Floats | None = None
    """What 1 in cash grew to."""
    inputs: Mapping[str, Floats] = field(default_factory=dict)
    """The latest figure published by each close; NaN before the first."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The options that it was read with."""
    quoted: Floats | None = None
    """One asset's closes before adjustment, where the file has both."""
    found_cash: str | None = None
    """The column that `cash` is from, if it was found by its name alone."""

    def __post_init__(self) -> None:
        if not 2 <= len(self) <= MAX_BARS or not 1 <= len(self.names) <= MAX_ASSETS:
            raise InputError(
                f"has {len(self):,} bars of {len(self.names)} assets, and needs 2 to {MAX_BARS:,} of up to "
                f"{MAX_ASSETS}.",
                self.name,
            )
        if self.close.shape != (len(self.names), len(self)) or np.any(self.times[1:] <= self.times[:-1]):
            raise InputError("needs a price of each asset at each time, and times that rise.", self.name)
        for asset, bar in np.argwhere(~((self.close > 0) & (self.close < np.inf))):
            raise InputError(
                f"the price is {self.close[asset, bar]:g}, and must be above zero.",
                f"{self.names[asset]}, {self.label(bar)}",
            )

    @classmethod
    def of(cls, close: Any, name: str = "prices") -> "Prices":
        """From bare numbers by bar, or by asset and bar. They are dated as weekdays from 2000."""
        close = np.atleast_2d(np.asarray(close, float))
        names = (name,) if len(close) == 1 else tuple(f"{name} {number + 1}" for number in range(len(close)))
        return cls(names, np.busday_offset(np.datetime64("2000-01-03"), np.arange(close.shape[1])), close, names, True)

    def __repr__(self) -> str:
        return f"Prices({self.name}: {len(self):,} bars from {self.label(0)} to {self.label(-1)})"

    def __len__(self) -> int:
        return len(self.times)

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    @cached_property
    def bars_per_year(self) -> float:
        """As observed, or the usual figure that it is close to."""
        days = (self.times[-1] - self.times[0]) / np.timedelta64(1, "D")
        observed = (len(self) - 1) * 365.25 / days
        if days < 365 and self.times.dtype == "datetime64[D]" and observed > 200 and np.is_busday(self.times).all():
            return 252.0
        nearest = _USUAL_YEARS[np.argmin(np.abs(np.log(_USUAL_YEARS / observed)))]
        return float(nearest if abs(nearest / observed - 1) < 0.02 else round(observed, 2))

    @property
    def cash_rate(self) -> float | None:
        """What the file's cash earned a year, compounded. None if it has none."""
        if self.cash is None:
            return None
        years = (len(self) - 1) / self.bars_per_year
        return float(np.expm1(min(np.log(self.cash[-1] / self.cash[0]) / years, _LARGEST_LOG)))

    def label(self, bar: int) -> str:
        return str(self.times[bar])

    def bar_at(self, when: Any, place: str = "test from") -> int:
        """The first bar at or after a time. An integer counts bars, so write a year as text."""
        if isinstance(when, int | np.integer):
            return int(when)
        return int(np.searchsorted(self.times, parse_times([str(when).strip()], lambda _: place, starts=True)[0]))

    def bars_through(self, when: Any, place: str) -> int:
        """How many bars there are up to the end of a day, month or year."""
        if isinstance(when, int):
            return when + 1
        last = parse_times([str(when).strip()], lambda _: place)[0]
        return int(np.searchsorted(self.times, last + np.timedelta64(1, "D")))

    def part(self, bars: Any) -> "Prices":
        """A slice of the bars, or those at some places."""
        optional: dict[str, Any] = {
            name: None if each is None else each[..., bars]
            for name, each in (("ranges", self.ranges), ("cash", self.cash), ("quoted", self.quoted))
        }
        inputs = {name: values[bars] for name, values in self.inputs.items()}
        return replace(self, times=self.times[bars], close=self.close[:, bars], inputs=inputs, **optional)

    def check_spacing(self, bars_per_year: float) -> None:
        """For a model that learned from bars of that frequency."""
        if not 0.6 < self.bars_per_year / bars_per_year < 1.6:
            raise InputError(
                f"has {self.bars_per_year:,.0f} bars a year, and the model learned from {bars_per_year:,.0f}.",
                self.name,
            )

    @cached_property
    def splits(self) -> list[dict[str, Any]]:
        """Jumps that are far beyond the usual, and close to a whole ratio."""
        moves = np.diff(np.log(self.close))
        usual = np.median(np.abs(moves), axis=1, keepdims=True)
        return [
            {"asset": self.names[asset], "date": self.label(bar + 1), "ratio": float(np.exp(moves[asset, bar]))}
            for asset, bar in np.argwhere(np.abs(moves) > np.maximum(12 * usual, 0.38))
            if np.abs(abs(moves[asset, bar]) - _SPLITS).min() < 0.1
        ]

    @property
    def dividends(self) -> str:
        if self.adjusted:
            return "Adjusted prices or returns are used, so dividends count as far as the source counts them."
        return (
            f"{'These prices may' if self.adjusted is None else 'These prices'} leave out dividends. Missing "
            "dividends understate holding."
        )

    def summary(self) -> dict[str, Any]:
        ends = {
            name: dict(zip(self.names, self.close[:, bar].tolist(), strict=True))
            if len(self.names) > 1
            else self.close[0, bar]
            for name, bar in (("first_price", 0), ("last_price", -1))
        }
        return {
            "rows": len(self),
            "first": self.label(0),
            "last": self.label(-1),
            **ends,
            "bars_per_year": self.bars_per_year,
            "sources": self.sources,
            "adjusted": self.adjusted,
            "cash_rate": self.cash_rate,
            "possible_splits": self.splits,
        }

    def table(self) -> dict[str, Any]:
        """Columns that read back as these prices."""
        columns = {} if self.ranges is None else dict(zip(("open", "high", "low"), self.ranges, strict=True))
        if len(self.names) > 1:
            columns |= dict(zip(self.names, self.close, strict=True))
        elif self.ranges is not None or not self.adjusted:
            columns["close"] = self.close[0]
        if len(self.names) == 1 and self.adjusted:
            columns["adj_close"] = self.close[0]
        if self.cash is not None:
            columns["cash_return"] = self.cash / np.append(1, self.cash[:-1]) - 1
        return {"date": self.times.astype(str), **columns}


def align(assets: Sequence[Prices]) -> Prices:
    """On the closes that all have. Nothing is filled in, so a return may span several of one asset's own bars."""
    if len(assets) == 1:
        return assets[0]
    names = [name for each in assets for name in each.names]
    if len({each.times.dtype == "datetime64[D]" for each in assets}) > 1:
        raise InputError(
            "some have several bars a day and some do not, so their closes cannot be matched.", ", ".join(names)
        )
    finest = max(each.bars_per_year for each in assets)
    for each in assets:
        month_ends = np.all(
            (each.times + np.timedelta64(1, "D")).astype("datetime64[M]") != each.times.astype("datetime64[M]")
        )
        # Many exports date a long bar by its start, so its close would be matched with an earlier one.
        if each.bars_per_year < 0.6 * finest and not month_ends:
            raise InputError(
                f"has {each.bars_per_year:,.0f} bars a year, and another file has {finest:,.0f}. Use bars of one "
                "length.",
                each.name,
            )
    times = reduce(np.intersect1d, (each.times for each in assets))
    if len(times) < 2:
        raise InputError("have no two dates in common.", ", ".join(names))
    for each in assets:
        if len(each) > len(times):
            warn(
                f"{each.name}: left out {len(each) - len(times):,} of {len(each):,} bars, on dates that another file "
                "lacks."
            )
    parts = [each.part(np.searchsorted(each.times, times)) for each in assets]
    return Prices(
        tuple(name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, 1)),
        times,
        np.vstack([each.close for each in parts]),
        tuple(source for each in parts for source in each.sources),
        True if all(each.adjusted for each in parts) else None,
        None,
        parts[0].cash,
        parts[0].inputs,
        parts[0].columns,
        found_cash=parts[0].found_cash,
    )
