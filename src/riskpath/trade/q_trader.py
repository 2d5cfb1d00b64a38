"""Trading by a value function: the shared deep Q-learner, replaying the past. Importing this module imports JAX."""

from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array
from riskpath.learn.deep_q import DeepQ, Game
from riskpath.learn.q_settings import QSettings
from riskpath.learn.training import Arrays, train
from riskpath.trade.account import net_return
from riskpath.trade.compiled import Sampler
from riskpath.trade.features import Bars
from riskpath.trade.objectives import Objective
from riskpath.trade.policy import as_position
from riskpath.trade.responders import ActionValues
from riskpath.trade.settings import Settings

_DISCOUNT, _MOVES_AN_EPOCH, _TYPICAL = 0.9, 5120, (0.05, 1.0)


class QTrader(ActionValues):
    """A state is a bar and the side held. The reward is the objective's differential form, about a modest record."""

    def __init__(self, settings: Settings) -> None:
        self._members, self._sampler = settings.members, Sampler(settings)
        self._game = _game(Objective(settings.objective, settings.risk_aversion), settings.short)
        self._settings = QSettings(
            hidden=(settings.hidden or 8,) * 2,
            steps=settings.epochs * _MOVES_AN_EPOCH,
            tables=256,
            batch=256,
            memory=16_384,
            discount=_DISCOUNT,
            exploration=(1, 1),
            target_rate=0.05,
            learning_rate=0.005,
        )

    def fit(self, past: Bars, previous: Arrays | None, random: np.random.Generator) -> Arrays:
        sample, used = self._sampler(past, random)
        learner = DeepQ(self._game, (sample._replace(counts=None), np.int32(used)), self._settings)
        found = [
            learner.weights(train(learner, lambda _: {}, int(random.integers(2**31)), "").state)
            for _ in range(self._members)
        ]
        return {name: np.stack([each[name] for each in found]) for name in found[0]}


@cache
def _game(objective: Objective, short: bool) -> Game:
    def start(data: Any, noise: Array) -> Array:
        sample, used = data
        bar = len(sample.returns.cash) - 2 - (noise[:, 0] * (used - 1)).astype(jnp.int32)
        return jnp.stack([bar, (noise[:, 1] < 0.5).astype(jnp.int32)], axis=1)

    def observe(data: Any, state: Array) -> Array:
        return jnp.concatenate([jnp.asarray(data[0].features)[0].T[state[:, 0]], 2.0 * state[:, 1:] - 1], axis=1)

    def step(data: Any, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array]:
        sample, later = data[0], state[:, 0] + 1
        held, other = (as_position(2.0 * each - 1, short)[None] for each in (action, state[:, 1]))
        returns, typical = sample.returns.part(later), tuple(jnp.full(len(later), each) for each in _TYPICAL)
        reward = objective.differential(
            (typical[0], typical[1]), net_return(held, other, returns, sample.cost) - returns.cash, sample.unit
        )
        return jnp.stack([later, action], axis=1), reward, later == len(sample.returns.cash) - 1

    return Game(2, 2, start, observe, step)
