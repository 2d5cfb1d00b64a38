"""Any finite process as a game for the deep Q-learner. Importing this module imports JAX."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.learn.deep_q import Game
from riskpath.mdp.process import Process


class Tables(NamedTuple):
    features: Array
    starts: Array
    """Cumulative chances, as are `limits`, which are by state, action and outcome."""
    limits: Array
    outcomes: Array
    """The next state, the reward, and whether that is the end."""


def as_game(process: Process, features: Floats, start: Floats) -> tuple[Game, Tables]:
    """Every state that is not terminal must have every action. The learner sees only `features[state]`."""
    width = process.widest
    places = process.rows[:-1, None] + np.minimum(np.arange(width), np.diff(process.rows)[:, None] - 1)
    cumulative = np.append(0, process.probabilities.cumsum())
    limits = np.ones((len(process.states), len(process.actions), width), np.float32)
    outcomes = np.zeros((*limits.shape, 3), np.float32)
    cells, later = (process.state_of, process.action_of), process.next_states[places]
    limits[cells] = cumulative[places + 1] - cumulative[places[:, :1]]
    outcomes[cells] = np.stack([later, process.outcome_rewards[places], process.terminal[later]], axis=-1)
    tables = Tables(features.astype(np.float32), start.cumsum().astype(np.float32), limits[..., :-1], outcomes)
    return Game(len(process.actions), 1, _start, _observe, _step), tables


def _start(tables: Tables, noise: Array) -> Array:
    return jnp.sum(noise * tables.starts[-1] >= tables.starts[:-1], axis=1, dtype=jnp.int32)


def _observe(tables: Tables, state: Array) -> Array:
    return jnp.asarray(tables.features)[state]


def _step(tables: Tables, state: Array, action: Array, noise: Array) -> tuple[Array, Array, Array]:
    later, reward, ended = tables.outcomes[state, action, jnp.sum(noise >= tables.limits[state, action], axis=1)].T
    return later.astype(jnp.int32), reward, ended > 0
