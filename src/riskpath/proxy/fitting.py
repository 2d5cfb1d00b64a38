"""Trains a proxy on arrays of scenarios and flows, wherever they came from."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.learn.gradient import ascend, cosine_steps, weights_of, with_optimiser
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays, train
from riskpath.parallel import Figures, Progress
from riskpath.proxy import network
from riskpath.proxy.features import choose_reading
from riskpath.proxy.model import Layout, Proxy, fingerprints

MAX_INPUTS = 60_000_000
_WORK, _ROUND = 5e7, 6e5
"""A run and a round of it, in microseconds of a typical core. The count of updates never depends on a clock."""
_PEAK_STEP, _REFRESH, _MOST_EPOCHS, _MOST_TUNING = 0.01, 10, 600, 128


class Fitted(NamedTuple):
    proxy: Proxy
    curve: list[float]
    """The error on the tuning scenarios, in standard deviations, before training and after each round."""
    tuning: int
    updates: int


def fit_arrays(
    layout: Layout,
    values: Floats,
    flows: Floats,
    *,
    blend: Sequence[float] | None = None,
    smooth: bool = False,
    stride: int | None = None,
    plain: bool = False,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress | None = None,
) -> Fitted:
    """Both are by step, column and scenario, in random order. The last few scenarios only pick the best round.

    `blend` weighs the variables into the portfolio that matters most, and `smooth` says that the flows are a large
    block's. `stride` is how many steps the LSTM reads at a time. `plain` gives an ordinary LSTM on the raw variables.
    """
    if values.size + flows.size > MAX_INPUTS:
        raise InputError(f"training takes up to {MAX_INPUTS:,} figures, and these are {values.size + flows.size:,}.")
    tuning = min(max(values.shape[2] // 25, 2), _MOST_TUNING)
    seasons = tuple(year for year in (4, 12) if layout.length in (None, 1 / year))
    reading = (
        None if plain else choose_reading(layout.variables, values[..., :-tuning], () if smooth else seasons, blend)
    )
    shape = network.choose_shape(len(values), seasons, smooth, stride)
    inputs = np.asarray(network.inputs_of(reading, values.astype(np.float32)))
    scales = network.input_scales(inputs[:, :-tuning], plain) | network.output_scales(flows[..., :-tuning], plain)
    learner = _Learner(_examples(layout, scales, inputs, values, flows), values.shape[2] - tuning, shape, plain, effort)
    curve = train(learner, learner.measure, seed, "", None, progress).curve
    errors = [float(figures["error"] or 0) for figures in curve]
    return Fitted(
        Proxy(layout, reading, scales | learner.best | {"seen": fingerprints(values)}),
        errors,
        tuning,
        learner.sizes.size,
    )


def _examples(layout: Layout, scales: Arrays, inputs: Array, values: Floats, flows: Floats) -> Arrays:
    steps, outputs, _ = flows.shape
    discount = layout.discount(values)
    present = np.einsum("ts,tcs->cs", discount, flows)
    # Columns that turn errors in each output's present value into shares of its spread, and of the total's.
    spread = present.std(axis=1) + 1e-9 * np.abs(present).max(axis=1) + 1e-30
    signs = np.pad(layout.signs, (0, outputs - len(layout.signs)))
    shares = np.column_stack(
        [np.diag(1 / spread / np.sqrt(outputs)), signs / ((signs @ present).std() + 1e-6 * np.abs(signs) @ spread)]
    )
    # Early steps are few, but plans and one-year risks are made of them.
    emphasis = 1 + 8 * np.exp(-10 * np.arange(steps) / steps)
    examples = {
        "inputs": ((inputs - scales["input_mean"][:, None]) / scales["input_scale"][:, None]).swapaxes(0, 1),
        "targets": network.standardised(scales, flows).transpose(2, 0, 1),
        "discount": discount.T,
        "floor": network.standardised(scales, scales["flow_floor"][..., None]).swapaxes(1, 2),
        "ceiling": network.standardised(scales, scales["flow_ceiling"][..., None]).swapaxes(1, 2),
        "emphasis": ((scales["flow_scale"] > 0) * emphasis[:, None] / (steps * outputs))[:, None],
        "shares": scales["flow_scale"][..., None] * shares,
    }
    return {name: np.ascontiguousarray(array, np.float32) for name, array in examples.items()}


def _objective(weights: Weights, examples: Arrays, chosen: Array) -> Array:
    """Less the mean over scenarios of the error in their flows and present values, in standard deviations."""
    inputs, targets, discount = (examples[name][chosen].swapaxes(0, 1) for name in ("inputs", "targets", "discount"))
    figures = network.forward(weights, inputs)
    # Where nothing is paid, any figure beyond zero is right.
    error = jnp.where(jnp.clip(figures, examples["floor"], examples["ceiling"]) == targets, 0, figures - targets)
    by_step = (examples["emphasis"] * (error / (1 + 0.2 * jnp.abs(targets))) ** 2).sum(axis=(0, 2))
    present = jnp.einsum("tsc,tck->sk", error * discount[..., None], examples["shares"])
    return -jnp.sqrt(by_step + (present**2).sum(axis=1) + 1e-10).mean()


_score = jax.jit(_objective)


class _Learner:
    def __init__(self, examples: Arrays, training: int, shape: network.Shape, plain: bool, effort: float) -> None:
        count, self._steps, self._inputs = examples["inputs"].shape
        self._examples, self._training, self._plain = jax.device_put(examples), training, plain
        self._tuning, self._mean = np.arange(training, count), np.arcsinh(examples["targets"][:training]).mean(axis=0)
        self._batch = int(np.clip(1600 // self._steps // 8 * 8, 8, 64))
        # The same for the plain LSTM, whose inputs are fewer, so that the two get the same updates.
        update = shape.cost * (1000 + self._steps * (7 + self._batch * (1.65 + 0.015 * self._mean.shape[1])))
        per_round = _REFRESH * max(round(_ROUND / update / _REFRESH), 1)
        updates = effort * min(_WORK / update, max(_MOST_EPOCHS * training / self._batch, 2000))
        self.rounds = max(round(updates / per_round), 1)
        self.sizes = cosine_steps(_PEAK_STEP, self.rounds, per_round)
        self.best: Arrays = {}
        self._shape, self._least = shape, np.inf

    def start(self, random: np.random.Generator) -> Arrays:
        weights = network.initial_weights(
            random, self._shape, self._steps, self._inputs, self._mean.shape[1], self._plain
        )
        return with_optimiser(weights if self._plain else weights | {"step_out": self._mean})

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        batches = random.integers(self._training, size=(self.sizes.shape[1], self._batch))
        return ascend(_objective, state, self._examples, batches, self.sizes[index], _REFRESH)

    def measure(self, state: Arrays) -> Figures:
        error = -float(_score(weights_of(state), self._examples, self._tuning))
        # Later rounds are steadier than a few tuning scenarios can show, so only a clear loss rules one out.
        if error < 1.25 * self._least:
            self.best, self._least = weights_of(state), min(error, self._least)
        return {"error": error}
