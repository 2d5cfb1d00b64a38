"""Direct reinforcement in batches: the objective's gradient, through the trader's own recursion. Imports JAX.

The past is cut into stretches that run side by side, each after a short run-up. Each member of the committee starts
from other weights and weighs the past's months differently (a Bayesian bootstrap), so that their vote averages out some
luck.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array
from riskpath.learn.gradient import ascend, cosine_steps, weights_of, with_optimiser
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays
from riskpath.trade import policy
from riskpath.trade.account import Returns, drifted, net_return
from riskpath.trade.compiled import Sample, Sampler, in_chunks
from riskpath.trade.features import Bars
from riskpath.trade.objective_constants import RISK_FLOOR
from riskpath.trade.objectives import Moments, Objective
from riskpath.trade.responders import Banded
from riskpath.trade.settings import Settings

_STRETCH, _RUN_UP, _MOST_STRETCHES, _PEAK_STEP = 128, 32, 64, 0.1
_BANDS = np.append(np.linspace(0, 3, 31), 1e6).astype(np.float32)
_BAND_BLUR = 0.4
_WIDEST_AT_ONCE = 1024
"""Hidden units, over all members and assets."""


@dataclass(frozen=True)
class Goal:
    """What is maximised. It is known to the compiler."""

    kind: str
    """`rrl`; `free`, with no feedback or cost; `sdr`; or `naive`, which is `sdr` without the recurrent gradient."""
    objective: Objective
    short: bool

    def __call__(self, weights: Weights, sample: Sample, stretches: Array) -> Array:
        bars = stretches * _STRETCH + jnp.arange(-_RUN_UP * (self.kind != "free") - 1, _STRETCH)[:, None]
        bars = jnp.maximum(bars, 0)
        drive = lean_drive(weights, sample.features[..., bars.ravel()])
        drive = drive.reshape(-1, *bars.shape, len(weights["feedback"]))
        returns = sample.returns.part(bars[..., None])
        terms = (self._expected if self.kind in ("sdr", "naive") else self._followed)(weights, drive, returns, sample)
        counts = sample.counts[bars[-_STRETCH:]]
        mean, square = (jnp.sum(counts * term[-_STRETCH:], axis=(0, 1)) / counts.sum(axis=(0, 1)) for term in terms)
        size = sum(jnp.sum(weights[name] ** 2) for name in ("direct", "outer") if name in weights)
        return self.objective.measure((mean, square), RISK_FLOOR).sum() - sample.weight_decay * size

    def _followed(self, weights: Weights, drive: Array, returns: Returns, sample: Sample) -> Moments:
        if self.kind == "free":
            chosen, cost = jnp.tanh(drive), 0.0
        else:
            chosen, cost = recur(weights, jnp.zeros_like(drive[:, 0]), drive, returns)[1], sample.cost
        chosen, returns = (
            chosen if len(drive) > 1 else policy.as_position(chosen, self.short),
            returns.part(slice(1, None)),
        )
        return self.objective.terms(
            net_return(chosen[:, :-1], chosen[:, 1:], returns, cost) - returns.cash, sample.unit
        )

    def _expected(self, weights: Weights, drive: Array, returns: Returns, sample: Sample) -> Moments:
        """Over a stochastic policy's actions, exactly (Moody and others 2004)."""

        def step(was_long: Array, chances: tuple[Array, Array]) -> tuple[Array, Array]:
            return (1 - was_long) * chances[0] + was_long * chances[1], was_long

        to_long = {side: (1 + jnp.tanh(drive[0, :-1] + side * weights["feedback"])) / 2 for side in (-1, 1)}
        was_long = jax.lax.scan(step, jnp.full(drive.shape[2:], 0.5), (to_long[-1], to_long[1]))[1]
        was_long = jax.lax.stop_gradient(was_long) if self.kind == "naive" else was_long
        returns, mean, square = returns.part(slice(1, None)), 0.0, 0.0
        for before, now in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            chance = (was_long if before > 0 else 1 - was_long) * (to_long[before] if now > 0 else 1 - to_long[before])
            # An action is charged with its own trade and credited with the next bar.
            held, other = (
                jnp.full((1, 1, 1, 1), policy.as_position(side, self.short), jnp.float32) for side in (now, before)
            )
            terms = self.objective.terms(net_return(held, other, returns, sample.cost) - returns.cash, sample.unit)
            mean, square = mean + chance * terms[0], square + chance * terms[1]
        return mean, square


def is_wide(weights: Weights) -> bool:
    """Whether the hidden layer is too large to hold for a whole batch of bars."""
    return "inner" in weights and weights["inner_bias"].size > _WIDEST_AT_ONCE


def lean_drive(weights: Weights, features: Array) -> Array:
    """As `policy.drive`. A wide layer is summed unit by unit, and the gradient works each out again."""
    if not is_wide(weights):
        return policy.drive(weights, features)

    def add_unit(total: Array, unit: Weights) -> tuple[Array, None]:
        return total + policy.hidden_units(unit, features), None

    layer = {name: weights[name] for name in ("inner", "inner_bias", "outer")}
    direct = policy.drive({name: weights[name] for name in ("direct", "bias")}, features)
    return jax.lax.scan(jax.checkpoint(add_unit), direct, layer)[0]


def recur(weights: Weights, before: Array, drive: Array, returns: Returns) -> tuple[Array, Array]:
    """The last state, and each bar's, with bars second. One asset's is tanh(drive + feedback x the last). A portfolio
    moves part of the way from its drifted weights to a softmax over the assets and cash."""

    def step(last: Array, bar: tuple[Array, ...]) -> tuple[Array, Array]:
        if len(last) == 1:
            chosen = jnp.tanh(bar[0] + weights["feedback"] * last)
        else:
            wanted = jax.nn.softmax(jnp.concatenate([bar[0], jnp.zeros_like(bar[0][:1])]), axis=0)[:-1]
            chosen = wanted + jax.nn.sigmoid(2 * weights["feedback"]) * (drifted(last, Returns(*bar[1:]))[1] - wanted)
        return chosen, chosen

    last, chosen = jax.lax.scan(step, before, (drive.swapaxes(0, 1), returns.assets.swapaxes(0, 1), *returns[1:]))
    return last, chosen.swapaxes(0, 1)


class Direct(Banded):
    """Recurrent reinforcement learning, and stochastic direct reinforcement.

    Staged training first fits the inputs' weights with no cost, where the gradient is least noisy. It then picks the
    feedback weight that does best at the true cost, trading whole positions.
    """

    def __init__(self, settings: Settings, assets: int) -> None:
        staged = settings.method == "rrl" and settings.training == "staged" and assets == 1
        kind = "free" if staged else "rrl" if settings.method == "rrl" else "sdr" if settings.recurrent else "naive"
        self._goal = Goal(kind, Objective(settings.objective, settings.risk_aversion), settings.short)
        self._settings, self._sampler = settings, Sampler(settings, _STRETCH)

    def fit(self, past: Bars, previous: Arrays | None, random: np.random.Generator) -> Arrays:
        settings, (sample, used) = self._settings, self._sampler(past, random)
        assets, features, _ = past.features.shape
        weights = policy.committee_weights(random, assets, features, settings.hidden, settings.members)
        weights["feedback"] += 0.5 * (self._goal.kind != "free")
        # The past fills the end of the sample. If it all fits in one batch, every epoch has all of it.
        total, filled = len(sample.counts) // _STRETCH, -(-used // _STRETCH)
        batch = min(total, _MOST_STRETCHES)
        batches = [
            np.arange(batch) if filled <= batch else random.choice(filled, batch, replace=False)
            for _ in range(settings.epochs)
        ]
        sizes = cosine_steps(_PEAK_STEP, 1, settings.epochs)[0]
        stretches = total - 1 - np.array(batches)
        state, on_device = with_optimiser(weights), jax.device_put(sample)
        # Ctrl-C is heard only between compiled calls, and a wide network's epoch takes long enough.
        epochs_a_call = 1 if is_wide(weights) else settings.epochs
        for epoch in range(0, settings.epochs, epochs_a_call):
            some = slice(epoch, epoch + epochs_a_call)
            state = ascend(self._goal, state, on_device, stretches[some], sizes[some])
        weights = weights_of(state)
        return weights | {"feedback": self._band(weights, sample, used)} if self._goal.kind == "free" else weights

    def respond(self, fit: Arrays, bars: Bars, start: int) -> Array:
        if self._goal.kind != "rrl":
            return super().respond(fit, bars, start)
        first = max(start - policy.RUN_UP, 0)
        state = np.zeros(fit["bias"].shape[::2], np.float32)
        chosen = in_chunks(partial(_respond, fit), state, bars.part(first, len(bars.returns.cash)))[1][
            :, start - first :
        ]
        return chosen if len(chosen) > 1 else chosen[[0, 0]]

    def _band(self, weights: Weights, sample: Sample, used: int) -> Array:
        drive = policy.drive_in_pieces(weights, np.asarray(sample.features))[0]
        spread = drive[-used:].std(axis=0) + 1e-12
        scores = np.asarray(_score_bands(self._goal, drive / spread, sample))
        # Neighbouring bands are nearly as good as each other, and what tells them apart is mostly luck.
        blur = np.exp(-0.5 * ((_BANDS[:, None] - _BANDS) / _BAND_BLUR) ** 2)
        # Never trading again is no rule, so the widest band that is kept still has a limit.
        return spread * np.minimum(_BANDS[np.argmax(blur @ scores / blur.sum(axis=1)[:, None], axis=0)], 4)


@jax.jit
def _respond(weights: Weights, state: Array, bars: Bars, count: Array) -> tuple[Array, Array]:
    return recur(
        weights, state, lean_drive(weights, bars.features), Returns(*(each[..., None] for each in bars.returns))
    )


@partial(jax.jit, static_argnums=0)
def _score_bands(goal: Goal, drive: Array, sample: Sample) -> Array:
    """The objective by band and member."""

    def step(state: tuple[Array, ...], bar: tuple[Any, ...]) -> tuple[tuple[Array, ...], None]:
        (held, mean, square), (now, counts, asset, cash, borrowing) = state, bar
        chosen = jnp.where(jnp.abs(now) > _BANDS[:, None], policy.as_position(jnp.sign(now), goal.short), held)
        excess = net_return(held[None], chosen[None], Returns(asset, cash, borrowing), sample.cost) - cash
        terms = goal.objective.terms(excess, sample.unit)
        return (chosen, mean + counts * terms[0], square + counts * terms[1]), None

    none = jnp.zeros((len(_BANDS), drive.shape[1]))
    bars = drive * (sample.counts > 0), sample.counts, sample.returns.assets[0], *sample.returns[1:]
    _, mean, square = jax.lax.scan(step, (none, none, none), bars)[0]
    return goal.objective.measure((mean / sample.counts.sum(axis=0), square / sample.counts.sum(axis=0)), RISK_FLOOR)
