"""A trader: each fit of a walk-forward, with the close from which it applies. One replay gives both the backtest's
positions and today's."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.disk import MEGABYTE, PathLike
from riskpath.files.models import MAX_BYTES, SavedModel, save_model
from riskpath.learn.training import Arrays
from riskpath.market.price_file import PricesLike
from riskpath.market.prices import Prices
from riskpath.parallel import Progress, serial_blas
from riskpath.trade.features import SCALE_SPAN, Bars, bars_of
from riskpath.trade.memory import check_memory
from riskpath.trade.policy import Method, Responder, follow, held_side
from riskpath.trade.reading import how_read, read_as_learned
from riskpath.trade.responders import ActionValues, Banded
from riskpath.trade.settings import Settings
from riskpath.trade.verdict import Skill, signal_verdict

KIND, MAX_FITS, _GROWTH = "trader", 2000, 1.1
_RATE_GIVEN = "cash_rate_given"
"""A detail that the traders of release 0.1.0 lack. They hold a cash rate of zero where none was given."""


class Signal(NamedTuple):
    """What a trader does at a close.

    Attributes
    ----------
    date
        Of that close.
    position, previous
        The share of wealth to hold from it, and from the close before. For a portfolio, each asset's weight; the rest
        is cash.
    skill
        The verdict of the trader's backtest. None if it was saved without one.
    """

    date: str
    position: float | dict[str, float]
    previous: float | dict[str, float] | None
    skill: Skill | None = None

    def summary(self) -> dict[str, Any]:
        return self._asdict() | signal_verdict(self.skill)


@dataclass(frozen=True, eq=False)
class Trader:
    settings: Settings
    fits: list[Arrays]
    starts: Array
    """The time of each fit."""
    about: dict[str, Any]
    """Of the prices that it learned from: their columns, assets, inputs, first time and bars a year."""
    skill: Skill | None = None
    """The verdict of its backtest."""

    def replay(self, times: Array, bars: Bars) -> tuple[Floats, Array]:
        """From the first fit on: the positions chosen, by asset and bar, and each member's, with members last."""
        responder = responder_for(self.settings, len(bars.features))
        short, count = self.settings.short, len(times)
        spans = pairwise(np.append(np.searchsorted(times, self.starts), count))
        before, parts = np.zeros(self.settings.members, np.int8), []
        for fit, (start, stop) in zip(self.fits, spans, strict=True):
            if start < stop:
                answer = responder.respond(fit, bars.part(0, stop), start)
                parts.append(answer if len(bars.features) > 1 else follow(answer[0] > 0, answer[1] < 0, before)[None])
                before = parts[-1][0, -1]
        members = np.concatenate(parts, axis=1)
        if len(members) > 1:
            return members.mean(axis=2, dtype=float), members
        # More than half must agree before the committee moves.
        up, down = (2 * np.sum(members[0] == side, axis=1) > members.shape[2] for side in (1, -1))
        return held_side(follow(up, down, 0), short)[None].astype(float), held_side(members, short)

    def signal(self, prices: PricesLike = None, *, input_file: PathLike | None = None) -> Signal:
        """The position to take at the last close. On the backtest's own prices it is the backtest's, at any date."""
        prices = read_as_learned(prices, self.about, input_file)
        self._check(prices)
        starts = [int(np.searchsorted(prices.times, start)) for start in self.starts]
        check_memory(prices, self.settings, starts, training=False)
        positions = self.replay(prices.times, bars_of(prices, self.settings))[0]
        named = [
            dict(zip(prices.names, each, strict=True)) if len(each) > 1 else each[0]
            for each in positions[:, -2:].T.tolist()
        ]
        return Signal(prices.label(-1), named[-1], named[0] if len(named) > 1 else None, self.skill)

    def save(self, path: PathLike) -> None:
        arrays = {name: np.stack([fit[name] for fit in self.fits]) for name in self.fits[0]}
        details = {
            "settings": self.settings.model_dump(mode="json"),
            "starts": self.starts.astype(str).tolist(),
            "about": self.about,
            "skill": None if self.skill is None else self.skill._asdict(),
            _RATE_GIVEN: self.settings.cash_rate is not None,
        }
        size = sum(array.nbytes for array in arrays.values())
        if size >= MAX_BYTES:
            raise InputError(
                f"would take {size // MEGABYTE:,} MB, and a model over {MAX_BYTES // MEGABYTE} MB cannot be opened. "
                "Lower committee, hidden or lags, or refit less often.",
                str(path),
            )
        save_model(SavedModel(KIND, arrays, details), path)

    @classmethod
    def of(cls, saved: SavedModel) -> "Trader":
        starts = np.array(saved.details["starts"], "datetime64")
        fits = [{name: array[place] for name, array in saved.arrays.items()} for place in range(len(starts))]
        settings = Settings(**saved.details["settings"])
        if settings.cash_rate == 0 and not saved.details.get(_RATE_GIVEN):
            settings = settings.replace(cash_rate=None)
        return cls(settings, fits, starts, saved.details["about"], Skill.of(saved.details))

    def _check(self, prices: Prices) -> None:
        about, names = self.about, list(prices.names)
        if len(names) != len(about["assets"]) or (
            names != about["assets"] and sorted(names) == sorted(about["assets"])
        ):
            raise InputError(f"the trader holds {', '.join(about['assets'])}, in that order.", prices.name)
        if names != about["assets"]:
            warn(f"the trader learned from {', '.join(about['assets'])}, and these prices are {prices.name}.")
        if list(prices.inputs) != about["inputs"]:
            raise InputError(f"the trader needs the inputs {', '.join(about['inputs']) or 'none'}.", prices.name)
        if prices.times[-1] < self.starts[0]:
            raise InputError(
                f"ends before {self.starts[0]}, and the trader learned from prices up to then.", prices.name
            )
        prices.check_spacing(about["bars_per_year"])
        reach = max([SCALE_SPAN, *self.settings.spans])
        if str(prices.times[0]) == about["first"]:
            return
        if len(prices) < reach // 2:
            raise InputError(f"has {len(prices):,} bars, and the trader needs at least {reach // 2:,}.", prices.name)
        if len(prices) < 6 * reach or (
            self.settings.training == "online" and prices.times[reach // 2] > self.starts[-1]
        ):
            warn(
                f"{prices.name} does not start at {about['first']}, as the backtest did, so a close call may differ "
                "from it."
            )


def train_forward(
    prices: Prices, bars: Bars, settings: Settings, first: int, seed: int, progress: Progress | None
) -> Trader:
    method, starts, fits = (
        method_for(settings, len(prices.names)),
        fit_bars(settings, first, len(prices)),
        list[Arrays](),
    )
    with serial_blas():
        for start in starts:
            fits.append(
                method.fit(bars.part(0, start + 1), fits[-1] if fits else None, np.random.default_rng([seed, start]))
            )
            if progress is not None:
                progress(len(fits), len(starts), {})
    about = {
        "assets": list(prices.names),
        "inputs": list(prices.inputs),
        "first": str(prices.times[0]),
        **how_read(prices),
    }
    return Trader(settings, fits, prices.times[starts], about)


def fit_bars(settings: Settings, first: int, count: int) -> list[int]:
    starts = [first]
    while (later := starts[-1] + (settings.refit or int(starts[-1] * (_GROWTH - 1)))) < count:
        starts.append(later)
        if len(starts) > MAX_FITS:
            raise InputError(
                f"would need over {MAX_FITS:,} fits. Make it at least {(count - first) // MAX_FITS + 1:,}.", "refit"
            )
    return starts


def responder_for(settings: Settings, assets: int) -> Responder:
    """What answers for a fitted trader. Only those that run a recursion, or go on learning, need JAX."""
    if settings.method == "q":
        return ActionValues()
    recurrent = settings.method == "rrl" and (settings.training != "staged" or assets > 1)
    return method_for(settings, assets) if recurrent else Banded()


def method_for(settings: Settings, assets: int) -> Method:
    if assets > 1 and (settings.method != "rrl" or settings.training == "online" or settings.short):
        raise InputError(
            "a portfolio is long only, and is learned by rrl in batches. Give one file for the other ways."
        )
    if settings.method == "forecast":
        from riskpath.trade.forecasting import Forecaster

        return Forecaster(settings)
    if settings.method == "q":
        from riskpath.trade.q_trader import QTrader

        return QTrader(settings)
    if settings.training == "online":
        from riskpath.trade.online import Online

        return Online(settings)
    from riskpath.trade.direct import Direct

    return Direct(settings, assets)
