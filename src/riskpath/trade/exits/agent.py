"""A trained exit agent. It answers under NumPy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike
from riskpath.files.models import SavedModel, save_model
from riskpath.learn.network import Weights, forward
from riskpath.market.price_file import PricesLike
from riskpath.market.prices import Prices
from riskpath.trade.exits.game import ExitSettings, Market, Rule, hold, market_of, observe, trade_return
from riskpath.trade.reading import read_as_learned
from riskpath.trade.verdict import Skill, signal_verdict

KIND = "exit agent"


class ExitSignal(NamedTuple):
    date: str
    action: str
    hold_value: float
    """The trade's expected return after costs, discounted to today. Where the sale is forced, it is `exit_value`."""
    exit_value: float
    reason: str
    bars_held: int
    entry_date: str
    skill: Skill | None = None
    """The verdict of the agent's study. None if it was saved without one."""

    def summary(self) -> dict[str, Any]:
        return self._asdict() | {"position": float(self.action == "hold")} | signal_verdict(self.skill)


@dataclass(frozen=True, eq=False)
class Agent:
    settings: ExitSettings
    """With the window that it sees."""
    weights: Weights
    unit: float
    """The return that the network counts as 1."""
    about: dict[str, Any]
    skill: Skill | None = None
    """The verdict of its study."""

    def advantage(self, market: Market, bar: Array, age: Array, paid: Floats) -> Floats:
        """What holding is worth above selling."""
        seen = observe(market, bar, age, paid, self.settings, self.settings.windows[0])
        return -self.unit * np.diff(forward(self.weights, seen, relu=True))[:, 0].astype(float)

    def rule(self, market: Market) -> Rule:
        def sells(entries: Array, gains: Floats) -> Array:
            bars, ages = np.broadcast_arrays(entries[:, None], np.arange(gains.shape[1]))
            return (
                self.advantage(market, (bars + ages).ravel(), ages.ravel(), market.close[bars.ravel()]).reshape(
                    gains.shape
                )
                <= 0
            )

        return sells

    def signal(self, prices: PricesLike, entry_date: Any, entry_price: float | None = None) -> ExitSignal:
        """At the last close. Unless `entry_price` is given, the position was bought at its date's close."""
        prices, settings = read_as_learned(prices, self.about), self.settings
        prices.check_spacing(self.about["bars_per_year"])
        if len(prices) <= settings.reach:
            raise InputError(f"has {len(prices)} bars, and the agent needs {settings.reach + 1}.", prices.name)
        if (prices.ranges is None) == self.about["has_ranges"]:
            warn(
                f"{prices.name} has {'no ' * (prices.ranges is None)}highs and lows, unlike the prices that the agent "
                "learned from."
            )
        entry, paid = _entry(prices, entry_date, entry_price)
        market, today = market_of(prices, settings), len(prices) - 1
        age, worth = today - entry, float(trade_return(market.close[today], paid, settings))
        stopped = hold(market, np.arange(entry + 1, min(today, entry + settings.limit) + 1), paid, settings)[0]
        if stopped.any() or age >= settings.limit:
            reason = (
                f"the stop was hit on {prices.label(entry + 1 + int(stopped.argmax()))}"
                if stopped.any()
                else f"the limit of {settings.limit} bars is reached"
            )
            return ExitSignal(prices.label(today), "exit", worth, worth, reason, age, prices.label(entry), self.skill)
        more = float(self.advantage(market, np.array([today]), np.array([age]), np.array([paid]))[0])
        return ExitSignal(
            prices.label(today),
            "hold" if more > 0 else "exit",
            worth + more,
            worth,
            "it has the higher estimated value",
            age,
            prices.label(entry),
            self.skill,
        )

    def save(self, path: PathLike) -> None:
        details = {
            "settings": self.settings.model_dump(),
            "unit": self.unit,
            "about": self.about,
            "skill": None if self.skill is None else self.skill._asdict(),
        }
        save_model(SavedModel(KIND, self.weights, details), path)

    @classmethod
    def of(cls, saved: SavedModel) -> "Agent":
        details = saved.details
        settings = ExitSettings(**details["settings"])
        return cls(settings, saved.arrays, details["unit"], details["about"], Skill.of(details))


def _entry(prices: Prices, date: Any, price: float | None) -> tuple[int, float]:
    """The entry's bar, and its price on the scale of the closes."""
    if date is None:
        raise InputError("is needed by an exit agent.", "entry date")
    entry = prices.bar_at(date, "entry date")
    if not 0 < entry < len(prices):
        raise InputError(f"must be after {prices.label(0)}, and no later than {prices.label(-1)}.", "entry date")
    close = float(prices.close[0, entry])
    if price is None:
        return entry, close
    # A holder knows the price that was quoted, which adjustment has since changed.
    paid = min(
        (price, price * (1 if prices.quoted is None else close / prices.quoted[entry])),
        key=lambda each: abs(each - close),
    )
    if not 0.67 < paid / close < 1.5:
        raise InputError(
            f"{price:g} is far from the close of {close:.6g} on {prices.label(entry)}. Give it on the file's scale.",
            "entry price",
        )
    return entry, paid
