"""What the methods share: a committee's network, and how its leanings become one position."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from riskpath.arrays import Array, namespace
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays
from riskpath.trade.features import Bars

RUN_UP = 256
"""Bars that a recurrent trader is run over before its answers count."""
FIGURES_AT_ONCE = 2**22
"""The most that a network's widest layer holds, when it answers for many bars."""


class Responder(Protocol):
    def respond(self, fit: Arrays, bars: Bars, start: int) -> Array:
        """From bar `start` on, by bar and member. For one asset, the first axis is the leaning to be long of a member
        that is not long, and then of one that is. For a portfolio it is each asset's weight."""

    def drive(self, fit: Arrays, features: Array) -> Array:
        """What the inputs add to those, with bars last but one."""


class Method(Responder, Protocol):
    def fit(self, past: Bars, previous: Arrays | None, random: np.random.Generator) -> Arrays:
        """It is handed the past and nothing else."""


def committee_weights(random: np.random.Generator, assets: int, features: int, hidden: int, members: int) -> Arrays:
    """Members are the last axis, so that they run side by side in the processor's lanes."""
    weights = {
        "direct": 0.05 * random.standard_normal((assets, features, members)),
        "bias": np.zeros((assets, 1, members)),
        "feedback": np.zeros(members),
    }
    if hidden:
        weights["inner"] = random.standard_normal((hidden, assets, features, members)) / features**0.5
        weights["inner_bias"] = random.standard_normal((hidden, assets, 1, members)) / 2
        weights["outer"] = np.zeros((hidden, assets, 1, members))
    return {name: array.astype(np.float32) for name, array in weights.items()}


def drive(weights: Weights, features: Array) -> Array:
    """By asset, bar and member, from features by asset, feature and bar."""
    total = _through(weights["direct"], features) + weights["bias"]
    if "inner" in weights:
        total += namespace(features).sum(hidden_units(weights, features), axis=0)
    return total


def hidden_units(weights: Weights, features: Array) -> Array:
    """What each hidden unit adds to the drive."""
    activation = namespace(features).tanh(_through(weights["inner"], features) + weights["inner_bias"])
    return weights["outer"] * activation


def _through(matrix: Array, features: Array) -> Array:
    # For a single bar, sums of products fuse with the work around them, and a matrix product does not.
    if features.shape[2] == 1:
        return sum(features[:, [each]] * matrix[..., each : each + 1, :] for each in range(features.shape[1]))
    return namespace(features).matrix_transpose(features) @ matrix


def drive_in_pieces(weights: Weights, features: Array) -> Array:
    """As `drive`, under NumPy, for any number of bars."""
    widest_layer = weights["inner_bias" if "inner" in weights else "bias"]
    return in_pieces(partial(drive, weights), features, widest_layer.size)


def in_pieces(answer: Callable[[Array], Array], features: Array, figures_a_bar: int) -> Array:
    """Apply `answer`, which puts bars second, to as many bars at a time as keep its work small."""
    size = max(FIGURES_AT_ONCE // figures_a_bar, 2)
    pieces = [answer(features[..., start : start + size]) for start in range(0, features.shape[2], size)]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)


def as_position(side: Array, short: bool) -> Array:
    """From -1 to 1, onto what is allowed."""
    return side if short else (1 + side) / 2


def follow(up: Array, down: Array, before: Array) -> Array:
    """Along the first axis: 1 from each `up` and -1 from each `down`, and otherwise as it was."""
    sides = np.concatenate([np.broadcast_to(before, (1, *up.shape[1:])), up.astype(np.int8) - down], dtype=np.int8)
    places = np.arange(len(sides), dtype=np.int32).reshape(-1, *[1] * (up.ndim - 1))
    return np.take_along_axis(sides, np.maximum.accumulate(places * (sides != 0)), axis=0)[1:]


def held_side(sides: Array, short: bool) -> Array:
    """A trader that has yet to lean either way stays in cash."""
    return (sides if short else sides > 0).astype(np.int8)
