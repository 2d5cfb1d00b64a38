"""The proxy's network: features, an LSTM, and a head with terms of its own for each step.

Those terms let one step's flow differ sharply from the next's, as maturities do. The head ends in a sinh, which is
straight near zero and grows as an account does.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from riskpath.arrays import Array, Floats
from riskpath.learn.network import Weights
from riskpath.learn.recurrent import dense, lstm_weights, remember, silu
from riskpath.learn.training import Arrays
from riskpath.proxy.features import Reading, path_features

_WAVES = 8
_MARGIN = 0.1
"""The training range is widened by this share of itself, as fresh scenarios of the same kind stray a little."""


class Shape(NamedTuple):
    units: int
    inner: int
    head: int
    stride: int
    seasons: tuple[int, ...]
    """The numbers of steps that a year may have."""
    cost: float
    """Of a step in training, relative to a plain LSTM's."""


def choose_shape(steps: int, seasons: tuple[int, ...], smooth: bool, stride: int | None = None) -> Shape:
    """A large block averages its contracts' kinks away. A smaller network then fits it, from fewer scenarios."""
    if stride is None or stride >= steps:
        stride = 3 if smooth and steps > 150 else 1
    if smooth:
        return Shape(24, 16, 32, stride, seasons, 0.65 if stride > 1 else 1.15)
    return Shape(32, 32, 48, stride, seasons, 0.9 if stride > 1 else 1.55)


def initial_weights(
    random: np.random.Generator, shape: Shape, steps: int, inputs: int, outputs: int, plain: bool
) -> Arrays:
    units, inner, head, stride, seasons, _ = shape
    if plain:
        weights = {"matrix_out": np.zeros((units, outputs)), "bias_out": np.zeros(outputs)}
        weights |= lstm_weights(random, inputs, units, steps)
    else:
        clock = _clock(steps, seasons)
        seen = inputs * (1 + (stride > 1)) + clock.shape[1]
        weights = lstm_weights(random, seen, units, steps // stride, inner) | {
            "clock": clock,
            "matrix_now": dense(random, inputs, head) / 2,
            "matrix_clock": dense(random, clock.shape[1], head) / 2,
            "matrix_past": np.pad(0.8 * dense(random, 2 * units, head), ((0, 0), (0, outputs))),
            "stride_gain": np.ones((stride, head + outputs)),
            "step_head": np.zeros((steps, head)),
            "matrix_out": np.zeros((head + inputs, outputs)),
            "step_gain": np.zeros((steps, outputs)),
            "step_out": np.zeros((steps, outputs)),
        }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _clock(steps: int, seasons: tuple[int, ...]) -> Floats:
    """Slow waves, and marks at the turn of each year. Training may move them."""
    step = np.arange(steps)
    waves = np.cos(np.pi * np.outer(step / steps, np.arange(1, _WAVES + 1)))
    return np.column_stack([waves, *(2 * (step % year == at) for year in seasons for at in (0, year - 1))])


def forward(weights: Weights, inputs: Array) -> Array:
    """Standardised flows by step, scenario and output. Without a clock, it is a plain LSTM."""
    if "clock" not in weights:
        return remember(weights, inputs)[0] @ weights["matrix_out"] + weights["bias_out"]
    clock, bias, gain, offset = (
        weights[name][: len(inputs), None] for name in ("clock", "step_head", "step_gain", "step_out")
    )
    past, direct = jnp.split(_past(weights, inputs, clock), [bias.shape[2]], axis=-1)
    head = silu(inputs @ weights["matrix_now"] + past + (clock @ weights["matrix_clock"] + bias))
    figures = (jnp.concatenate([head, inputs], axis=-1) @ weights["matrix_out"] + direct) * (1 + gain) + offset
    growth = jnp.exp(jnp.clip(figures, -12, 12))
    return (growth - 1 / growth) / 2


def _past(weights: Weights, inputs: Array, clock: Array) -> Array:
    """What the LSTM tells the head. With a stride it reads that many steps at once, and speaks for the next few."""
    (steps, count, _), stride = inputs.shape, len(weights["stride_gain"])
    if stride > 1:
        whole = (steps - 1) // stride
        blocks = inputs[: whole * stride].reshape(whole, stride, *inputs.shape[1:])
        inputs, clock = jnp.concatenate([blocks[:, -1], blocks.mean(axis=1)], axis=-1), clock[::stride][:whole]
    timed = jnp.concatenate([inputs, jnp.broadcast_to(clock, (len(clock), count, clock.shape[2]))], axis=-1)
    past = jnp.concatenate(remember(weights, timed), axis=-1) @ weights["matrix_past"]
    if stride == 1:
        return past
    past = jnp.pad(past, ((1, 0), (0, 0), (0, 0)))[:, None] * weights["stride_gain"][:, None]
    return past.reshape(-1, *past.shape[2:])[:steps]


@partial(jax.jit, static_argnums=0)
def inputs_of(reading: Reading | None, values: Array) -> Array:
    return values.swapaxes(1, 2) if reading is None else path_features(reading, values)


def input_scales(inputs: Array, plain: bool) -> Arrays:
    """By step and input: what standardises it, and its range in training."""
    axes = (0, 1) if plain else 1
    mean, spread = inputs.mean(axis=axes, dtype=float), inputs.std(axis=axes, dtype=float)
    overall = inputs.std(axis=(0, 1), dtype=float)
    spread = np.maximum(spread, 1e-3 * overall + 1e-5 * np.abs(mean) + 1e-9)
    # Neighbouring steps are alike, and one step's extremes alone would call too many fresh scenarios strange.
    reach = len(inputs) // 25
    low, high = (
        extreme(
            sliding_window_view(np.pad(extreme(inputs, axis=1), ((reach, reach), (0, 0)), "edge"), 2 * reach + 1, 0),
            axis=-1,
        )
        for extreme in (np.min, np.max)
    )
    margin = _MARGIN * (high - low) + 0.1 * spread
    pooled = spread if plain else np.sqrt(np.mean(spread**2, axis=0))
    scales = {"input_mean": mean, "input_scale": pooled, "input_low": low - margin, "input_high": high + margin}
    return {name: np.broadcast_to(array, low.shape).astype(np.float32) for name, array in scales.items()}


def output_scales(flows: Floats, plain: bool) -> Arrays:
    """By step and output: flow = shift + scale x the network's figure, held to the sign that training showed."""
    spread, middle = flows.std(axis=2), np.median(flows, axis=2)
    if plain:
        scale, shift = flows.std(axis=(0, 2)), flows.mean(axis=(0, 2))
    else:
        # A flow that is seldom paid has a tiny spread, and must not be fitted as if it mattered as much as the rest.
        varies = np.ptp(flows, axis=2) > 1e-10 * np.abs(middle)
        scale = np.maximum(spread, 0.02 * np.sqrt(np.mean(spread**2, axis=0))) * varies
        shift = np.clip(0, middle - 2 * scale, middle + 2 * scale)
    floor = np.where(flows.min(axis=(0, 2)) >= 0, 0, -np.inf)
    ceiling = np.where(flows.max(axis=(0, 2)) <= 0, 0, np.inf)
    scales = {"flow_scale": scale, "flow_shift": shift, "flow_floor": floor, "flow_ceiling": ceiling}
    return {name: np.broadcast_to(array, spread.shape).astype(float) for name, array in scales.items()}


def standardised(arrays: Weights, flows: Floats) -> Array:
    """Flows by step, output and anything else, in the network's units."""
    scale, shift = arrays["flow_scale"][..., None], arrays["flow_shift"][..., None]
    return ((flows - shift) / np.where(scale > 0, scale, 1)).astype(np.float32)


@partial(jax.jit, static_argnums=0)
def respond(reading: Reading | None, arrays: Weights, values: Array) -> tuple[Array, Array]:
    """Standardised flows by step, output and scenario; and whether each scenario leaves the training range."""
    inputs = inputs_of(reading, values)
    mean, scale, low, high = (arrays[f"input_{name}"][: len(values), None] for name in ("mean", "scale", "low", "high"))
    excess = jnp.maximum(low - inputs, inputs - high).max(axis=0).max(axis=-1)
    return forward(arrays, (inputs - mean) / scale).swapaxes(1, 2), excess > 0
