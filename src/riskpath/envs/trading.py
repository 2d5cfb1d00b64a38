"""`riskpath/Trading-v0` and `riskpath/Exit-v0`."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from riskpath.arrays import Array, Floats
from riskpath.envs.batches import Outcome, Single, Vector
from riskpath.errors import InputError
from riskpath.market.price_file import PricesLike, as_prices
from riskpath.trade.account import net_return
from riskpath.trade.exits import game
from riskpath.trade.features import bars_of
from riskpath.trade.settings import Settings


class Trading:
    """A state is the bar, the position, and the episode's last bar."""

    def __init__(self, prices: PricesLike = None, bars: int | None = None, **settings: Any) -> None:
        prices, self._settings = as_prices(prices), Settings(**settings)
        self._bars, self._length = bars_of(prices, self._settings), min(252, len(prices) - 1) if bars is None else bars
        if len(prices.names) > 1 or self._settings.delay or not 0 < self._length < len(prices):
            raise InputError(
                f"the environment takes one asset, no delay, and episodes of 1 to {len(prices) - 1:,} bars."
            )
        self.observation_space: Space[Any] = Box(-10, 10, (self._bars.features.shape[1] + 1,))
        self.action_space: Space[Any] = Discrete(2 + self._settings.short)

    def start(self, count: int, random: np.random.Generator) -> Floats:
        first = random.integers(len(self._bars.returns.cash) - self._length, size=count)
        return np.column_stack([first, np.zeros(count), first + self._length])

    def observe(self, state: Floats) -> Array:
        seen = self._bars.features[0][:, state[:, 0].astype(int)].T.clip(-10, 10)
        return np.concatenate([seen, state[:, 1:2]], axis=1, dtype=np.float32)

    def step(self, state: Floats, action: Array, random: np.random.Generator) -> Outcome:
        later, chosen = state[:, 0].astype(int) + 1, np.array([0.0, 1, -1])[action]
        # An action is charged with its own trade and credited with the next bar.
        reward = net_return(chosen[None], state[None, :, 1], self._bars.returns.part(later), self._settings.cost)
        return Outcome(
            np.column_stack([later, chosen, state[:, 2]]), reward, np.zeros(len(later), bool), later == state[:, 2]
        )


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

    def start(self, count: int, random: np.random.Generator) -> Floats:
        return np.column_stack([random.integers(self._entries.start, self._entries.stop, count), np.zeros(count)])

    def observe(self, state: Floats) -> Array:
        entry, age = state.astype(int).T
        return game.observe(
            self._market, entry + age, age, self._market.close[entry], self._settings, self._settings.windows[0]
        )

    def step(self, state: Floats, action: Array, random: np.random.Generator) -> Outcome:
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
