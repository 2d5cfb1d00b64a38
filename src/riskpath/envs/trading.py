"""`riskpath/Trading-v0` and `riskpath/Exit-v0`."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from riskpath.arrays import Array, Floats
from riskpath.envs import rewards
from riskpath.envs.batches import Outcome, Single, Vector
from riskpath.envs.streams import Draws
from riskpath.errors import InputError
from riskpath.files.specification import fold_keys
from riskpath.market.price_file import PricesLike, as_prices
from riskpath.trade.account import net_return, unit_of
from riskpath.trade.exits import game
from riskpath.trade.features import bars_of
from riskpath.trade.settings import Settings

SETTINGS_USED = ("short", "cost", "cash_rate", "borrow_rate", "delay", "lags", "spans", "objective", "risk_aversion")
"""The other keys of `Settings` are for the built-in learners, and would do nothing here."""
POSITIONS = np.array([0.0, 1.0, -1.0])
"""By action."""
USUAL_BARS = 252


class Trading:
    """A state is the bar, the position, the episode's last bar, and the two moving moments of a ratio.

    Parameters
    ----------
    prices
        Of one asset. By default the built-in S&P 500.
    bars
        In an episode.
    **settings
        Keys of `Settings` for the account and the inputs. With an `objective` other than `profit`, the reward is the
        bar's contribution to it, and otherwise the bar's return after costs.
    """

    def __init__(self, prices: PricesLike = None, bars: int | None = None, **settings: Any) -> None:
        prices = as_prices(prices)
        self._settings = Settings(**{"objective": "profit"} | fold_keys(settings))
        for key, field in Settings.model_fields.items():
            if key not in SETTINGS_USED and getattr(self._settings, key) != field.default:
                raise InputError("is for the built-in learners, and does not apply to the environment.", key)
        self._bars = bars_of(prices, self._settings)
        self._unit = unit_of(self._bars.returns)
        self._length = min(USUAL_BARS, len(prices) - 1) if bars is None else bars
        if len(prices.names) > 1 or self._settings.delay or not 0 < self._length < len(prices):
            raise InputError(
                f"the environment takes one asset, no delay, and episodes of 1 to {len(prices) - 1:,} bars."
            )
        self.observation_space: Space[Any] = Box(-10, 10, (self._bars.features.shape[1] + 1,))
        self.action_space: Space[Any] = Discrete(2 + self._settings.short)

    def start(self, count: int, random: Draws) -> Floats:
        first = random.integers(0, len(self._bars.returns.cash) - self._length, count)
        moments = np.tile(rewards.FIRST_MOMENTS, (count, 1))
        return np.column_stack([first, np.zeros(count), first + self._length, moments])

    def observe(self, state: Floats) -> Array:
        seen = self._bars.features[0][:, state[:, 0].astype(int)].T.clip(-10, 10)
        return np.concatenate([seen, state[:, 1:2]], axis=1, dtype=np.float32)

    def step(self, state: Floats, action: Array, random: Draws) -> Outcome:
        bar, before, last, moments = state[:, 0], state[:, 1], state[:, 2], state[:, 3:]
        later, chosen = bar.astype(int) + 1, POSITIONS[action]
        returns = self._bars.returns.part(later)
        # An action is charged with its own trade and credited with the next bar.
        net = net_return(chosen[None], before[None], returns, self._settings.cost)
        wiped_out = net <= -1

        objective, excess = self._settings.objective, net - returns.cash
        if objective == "profit":
            reward = net
        elif objective == "utility":
            reward = rewards.utility(excess, self._settings.risk_aversion)
        else:
            reward, moments = rewards.differential_ratio(objective, excess / self._unit, moments)
        held = np.where(wiped_out, 0, chosen)
        return Outcome(np.column_stack([later, held, last, moments]), reward, wiped_out, later == last)


class Exit:
    """A state is the entry's bar and the age."""

    def __init__(self, prices: PricesLike = None, **settings: Any) -> None:
        prices, self._settings = as_prices(prices), game.ExitSettings(**{"window": 10} | settings)
        self._market, self._entries = (
            game.market_of(prices, self._settings),
            range(self._settings.reach, len(prices) - self._settings.limit),
        )
        if not self._entries:
            raise InputError(
                f"has {len(prices)} bars, and the game needs {self._settings.reach + self._settings.limit + 1}.",
                prices.name,
            )
        self.observation_space: Space[Any] = Box(
            -5, 5, (self._market.indicators.shape[1] * self._settings.windows[0] + 2,)
        )
        self.action_space: Space[Any] = Discrete(2)

    def start(self, count: int, random: Draws) -> Floats:
        return np.column_stack([random.integers(self._entries.start, self._entries.stop, count), np.zeros(count)])

    def observe(self, state: Floats) -> Array:
        entry, age = state.astype(int).T
        return game.observe(
            self._market, entry + age, age, self._market.close[entry], self._settings, self._settings.windows[0]
        )

    def step(self, state: Floats, action: Array, random: Draws) -> Outcome:
        market, settings, (entry, age) = self._market, self._settings, state.astype(int).T
        stopped, price = game.hold(market, entry + age + 1, market.close[entry], settings)
        price, age = np.where(action, market.close[entry + age], price), age + 1 - action
        ended = (action == 1) | stopped | (age == settings.limit)
        reward = ended * settings.discount**age * game.trade_return(price, market.close[entry], settings)
        return Outcome(np.column_stack([entry, age]).astype(float), reward, ended, np.zeros_like(ended))


class TradingEnv(Single):
    build = Trading


class TradingVectorEnv(Vector):
    build = Trading


class ExitEnv(Single):
    build = Exit


class ExitVectorEnv(Vector):
    build = Exit
