"""Training an exit agent with the shared deep Q-learner. Importing this module imports JAX."""

from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array
from riskpath.learn.deep_q import DeepQ, Game
from riskpath.learn.q_settings import QSettings
from riskpath.learn.training import Arrays, train
from riskpath.parallel import Figures, Progress
from riskpath.trade.exits.agent import Agent
from riskpath.trade.exits.game import ExitSettings, Market, hold, observe, play, trade_return

_MOST_VALIDATION = 3000


def learn_agent(
    market: Market, training: range, validation: range, settings: ExitSettings, seed: int, progress: Progress | None
) -> tuple[Agent, list[float]]:
    """The agent of the round that did best on the validation entries, and each round's mean return on them."""
    seen = slice(training.start, training.stop + settings.limit)
    unit = float(np.std(np.diff(np.log(market.close[seen])))) or 1.0
    past = Market(*(np.asarray(each[: seen.stop], np.float32) for each in market))
    data = past, np.int32(training.start), np.int32(len(training)), np.float32(unit)
    options = QSettings(
        hidden=(16, 16),
        steps=settings.steps,
        tables=256,
        batch=256,
        memory=32_768,
        discount=settings.discount,
        exploration=(0.9, 0.5),
        target_rate=0.05,
        learning_rate=0.001,
    )
    learner, agents = DeepQ(_game(settings), data, options), []
    entries = np.array(validation[:: -(-len(validation) // _MOST_VALIDATION)])

    def measure(state: Arrays) -> Figures:
        agents.append(Agent(settings, learner.weights(state), unit, {}))
        return {"return": float(play(market, entries, agents[-1].rule(market), settings).returns.mean())}

    curve = [float(row["return"] or 0) for row in train(learner, measure, seed, "", None, progress).curve][1:]
    return agents[1 + int(np.argmax(curve))], curve


@cache
def _game(settings: ExitSettings) -> Game:
    """A state is the entry and the age. Holding is rewarded with the discounted change in what a sale would bring, and
    selling with nothing. Those sum to the trade's discounted return, less a constant, and are far less noisy."""

    def start(data: Any, noise: Array) -> Array:
        # Starting at any age shows the agent late states, which exploration seldom reaches.
        age = (noise[:, 1] * settings.limit).astype(jnp.int32)
        return jnp.stack([data[1] + jnp.minimum((noise[:, 0] * data[2]).astype(jnp.int32), data[2] - 1), age], axis=1)

    def see(data: Any, state: Array) -> Array:
        market, (entry, age) = Market(*map(jnp.asarray, data[0])), state.T
        return observe(market, entry + age, age, market.close[entry], settings, settings.windows[0])

    def step(data: Any, state: Array, sells: Array, noise: Array) -> tuple[Array, Array, Array]:
        market, (entry, age) = data[0], state.T
        paid, close = market.close[entry], market.close[entry + age]
        stopped, price = hold(market, entry + age + 1, paid, settings)
        # A start beyond the stop is no state of the game.
        over = (sells == 1) | (close <= paid * (1 - settings.stop))
        change = settings.discount * trade_return(price, paid, settings) - trade_return(close, paid, settings)
        return (
            jnp.stack([entry, age + 1], axis=1),
            jnp.where(over, 0, change / data[3]),
            over | stopped | (age + 1 >= settings.limit),
        )

    return Game(2, 2, start, see, step)
