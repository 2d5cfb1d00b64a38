"""Deep Q-learning (Mnih and others 2015) with double Q (van Hasselt and others 2016). Importing this imports JAX.

Playing, remembering and learning all run in one compiled loop. Each turn of it moves once at every table and makes one
update. The answer is an average of the network over the run, weighted to its end: the last weights alone rest on the
last few moves.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError
from riskpath.learn.gradient import cosine_steps, step_up, with_optimiser
from riskpath.learn.network import Weights, forward, initial_weights
from riskpath.learn.q_settings import QSettings
from riskpath.learn.training import Arrays

_ROUNDS, _MOST_SAMPLES_A_ROUND, _RECENCY = 20, 400_000, 4
_OUTCOME_SIZE = 3
"""A move's action, reward and discount."""

MOST_BYTES = 2e9
# These allow for the copies that gradients, the optimiser and the learning rate's schedule make.
_BYTES_A_WEIGHT = 64
_BYTES_AN_ACTIVATION = 12
_BYTES_A_REPLAYED_NUMBER = 12
_BYTES_AN_UPDATE = 40
_BYTES_A_ROUND = 400


class Game(NamedTuple):
    """Pure JAX functions over a batch of tables. Each takes the game's data first, and a state is one array with the
    tables first. `noise` is uniform on 0 to 1, with `draws` for each table."""

    actions: int
    draws: int
    start: Callable[[Any, Array], Array]
    """From noise."""
    observe: Callable[[Any, Array], Array]
    """From a state, to the network's inputs."""
    step: Callable[[Any, Array, Array, Array], tuple[Array, Array, Array]]
    """From a state, an action and noise, to the next state, the reward, and whether the episode has ended."""


class DeepQ:
    """A learner for the training loop."""

    def __init__(self, game: Game, data: Any, settings: QSettings) -> None:
        self._game, self._data, self._settings = game, jax.device_put(data), settings
        turns, tables = math.ceil(settings.steps / settings.tables), settings.tables
        self.rounds = min(turns, max(_ROUNDS, math.ceil(turns * (settings.batch + tables) / _MOST_SAMPLES_A_ROUND)))
        turns_a_round = math.ceil(turns / self.rounds)
        self.updates = self.rounds * turns_a_round
        self.steps = self.updates * tables

        one_state = jax.eval_shape(lambda: game.start(self._data, jnp.zeros((1, game.draws))))
        inputs = jax.eval_shape(lambda state: game.observe(data, state), one_state).shape[1]
        self._layers = (inputs, *settings.hidden, game.actions)
        self._check_memory(one_state.size)

        self._sizes = cosine_steps(settings.learning_rate, self.rounds, turns_a_round)
        if not settings.anneal:
            self._sizes[:] = settings.learning_rate

    def _check_memory(self, state_size: int) -> None:
        """Each setting has its own limit, but memory goes with their products."""
        settings = self._settings
        weights = sum(inputs * outputs for inputs, outputs in pairwise(self._layers))
        activations = (settings.batch + settings.tables) * sum(self._layers)
        replayed = min(settings.memory, self.steps) * (2 * state_size + _OUTCOME_SIZE)
        bytes_by_cure = {
            "Use fewer hidden units, or a smaller batch and fewer tables": (
                _BYTES_A_WEIGHT * weights + _BYTES_AN_ACTIVATION * activations
            ),
            "Use a smaller memory": _BYTES_A_REPLAYED_NUMBER * replayed,
            "Take fewer steps, or play more tables": _BYTES_AN_UPDATE * self.updates + _BYTES_A_ROUND * self.rounds,
        }
        needed = sum(bytes_by_cure.values())
        if needed > MOST_BYTES:
            cure = max(bytes_by_cure, key=bytes_by_cure.__getitem__)
            cause = f"together need about {needed / 1e9:,.1f} GB of memory, and the limit is {MOST_BYTES / 1e9:g} GB."
            raise InputError(f"{cause} {cure}.", "the deep Q-learner's settings")

    def start(self, random: np.random.Generator) -> Arrays:
        settings = self._settings
        flat = np.concatenate([array.ravel() for array in initial_weights(random, self._layers).values()])
        noise = random.random((settings.tables, self._game.draws), np.float32)
        tables = np.asarray(jax.jit(self._game.start)(self._data, noise))
        slots = math.ceil(min(settings.memory, self.steps) / settings.tables) * settings.tables
        memory = {name: np.zeros((slots, *tables.shape[1:]), tables.dtype) for name in ("before", "after")}
        memory["outcome"] = np.zeros((slots, _OUTCOME_SIZE), np.float32)
        counts = {"turn": np.zeros((), np.int32), "episodes": np.zeros((), np.float32)}
        return with_optimiser({"online": flat}) | {
            "target": flat,
            "average": flat,
            "tables": tables,
            **memory,
            **counts,
        }

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        settings, sizes = self._settings, self._sizes[index]
        noise = random.random((len(sizes), settings.tables, 2 * self._game.draws + 2), np.float32)
        picks = random.integers(2**31, size=(len(sizes), settings.batch), dtype=np.int32)
        done = ((index + np.arange(len(sizes)) / len(sizes)) / self.rounds).astype(np.float32)
        return _play(self._game, settings, self._layers, state, self._data, (noise, picks, sizes, done))

    def weights(self, state: Arrays) -> Arrays:
        """For `forward(..., relu=True)`, under NumPy or JAX."""
        return _unflatten(np.asarray(state["average"]), self._layers)


def _unflatten(flat: Array, layers: tuple[int, ...]) -> Arrays:
    """The weights are held as one vector, so that the optimiser is a few large operations and not many small ones."""
    like = initial_weights(np.random.default_rng(0), layers)
    ends = np.cumsum([array.size for array in like.values()])
    return {
        name: flat[end - array.size : end].reshape(array.shape)
        for (name, array), end in zip(like.items(), ends, strict=True)
    }


@partial(jax.jit, static_argnums=(0, 1, 2))
def _play(game: Game, settings: QSettings, layers: tuple[int, ...], state: Arrays, data: Any, inputs: Any) -> Arrays:
    def values(weights: Weights, states: Array) -> Array:
        return forward(weights, game.observe(data, states), relu=True)

    def act(state: Arrays, noise: Array, done: Array) -> Arrays:
        first, last = settings.exploration
        if settings.exploration_decay is None:
            exploration = first * (last / first) ** done
        else:
            exploration = jnp.maximum(first * settings.exploration_decay ** state["episodes"], last)
        before = state["tables"]
        greedy = values(_unflatten(state["online"], layers), before).argmax(axis=1)
        action = jnp.where(noise[:, -1] < exploration, (noise[:, -2] * game.actions).astype(greedy.dtype), greedy)
        after, reward, ended = game.step(data, before, action, noise[:, : game.draws])
        fresh = game.start(data, noise[:, game.draws : 2 * game.draws])
        slot = state["turn"] % (len(state["outcome"]) // settings.tables) * settings.tables
        outcome = jnp.stack([action, reward, settings.discount * (1 - ended)], axis=1).astype(jnp.float32)
        remembered = {
            name: jax.lax.dynamic_update_slice_in_dim(state[name], rows, slot, 0)
            for name, rows in (("before", before), ("after", after), ("outcome", outcome))
        }
        tables = jnp.where(ended.reshape(-1, *[1] * (after.ndim - 1)), fresh, after)
        return (
            state
            | remembered
            | {"tables": tables, "turn": state["turn"] + 1, "episodes": state["episodes"] + ended.sum()}
        )

    def learn(state: Arrays, picks: Array, size: Array) -> Arrays:
        picks %= jnp.minimum(state["turn"], len(state["outcome"]) // settings.tables) * settings.tables
        before, after, outcome = (
            state[name].at[picks].get(mode="promise_in_bounds") for name in ("before", "after", "outcome")
        )
        action, reward, discount = outcome.T
        online, later = _unflatten(state["online"], layers), values(_unflatten(state["target"], layers), after)
        chosen = (values(online, after) if settings.double else later).argmax(axis=1)
        target = reward + discount * _at(later, chosen)
        # Squared, not Huber: that would learn something between a payoff's mean and its median.
        gradients = jax.grad(lambda weights: -jnp.mean((_at(values(weights, before), action) - target) ** 2))(online)
        state = step_up(state, {"online": jnp.concatenate([gradients[name].ravel() for name in online])}, size)
        rates = {"target": settings.target_rate, "average": _RECENCY / (state["turn"] + _RECENCY - 1)}
        return state | {name: state[name] + rate * (state["online"] - state[name]) for name, rate in rates.items()}

    def turn(state: Arrays, inputs: tuple[Array, ...]) -> tuple[Arrays, None]:
        noise, picks, size, done = inputs
        return learn(act(state, noise, done), picks, size), None

    return jax.lax.scan(turn, state, inputs)[0]


def _at(values: Array, action: Array) -> Array:
    return jnp.where(jnp.arange(values.shape[1]) == action[:, None], values, 0).sum(axis=1)
