"""Recurrent reinforcement learning online: one step up the differential objective at every bar. Imports JAX.

The position's gradient is carried forward, dF/dw = (partial F/partial w) + (partial F/partial F before) dF before/dw
(Moody and Wu 1997), so a bar costs the same however long the past.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from riskpath.arrays import Array
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays
from riskpath.trade import policy
from riskpath.trade.account import Returns, net_return, unit_of
from riskpath.trade.compiled import CHUNK, in_chunks
from riskpath.trade.features import Bars
from riskpath.trade.objective_constants import ADAPTATION, FIRST_SQUARE, RISK_FLOOR
from riskpath.trade.objectives import Objective
from riskpath.trade.settings import Settings

_DECLINE, _STEEPEST = 1000.0, 10.0


class Rule(NamedTuple):
    """It is known to the compiler."""

    objective: Objective
    short: bool
    declining: bool
    delayed: bool


class Online:
    """A fit is the learner's whole state, and responding goes on learning from it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rule = Rule(
            Objective(settings.objective, settings.risk_aversion),
            settings.short,
            settings.declining,
            settings.delay > 0,
        )

    def fit(self, past: Bars, previous: Arrays | None, random: np.random.Generator) -> Arrays:
        if previous is None:
            weights = policy.committee_weights(
                random, 1, past.features.shape[1], self._settings.hidden, self._settings.members
            )
            previous = first_state(weights, unit_of(past.returns))
        # The newest bar is left for `respond`, whose first answer it is.
        return self._run(previous, past.part(0, len(past.returns.cash) - 1), int(previous["bars"]))[0]

    def respond(self, fit: Arrays, bars: Bars, start: int) -> Array:
        return self._run(fit, bars, start)[1][[0, 0]]

    def drive(self, fit: Arrays, features: Array) -> Array:
        return policy.drive_in_pieces(fit, features)

    def _run(self, state: Arrays, bars: Bars, start: int) -> tuple[Arrays, Array]:
        settings = self._settings
        rates = np.array([settings.step, settings.weight_decay, settings.cost], np.float32)
        inputs = bars.executed(settings.delay).part(start, len(bars.returns.cash)), bars.features[..., start:]
        state, leanings = in_chunks(partial(learn_online, self._rule, rates), state, inputs)
        return {name: np.asarray(array) for name, array in state.items()}, leanings


def first_state(weights: Weights, unit: float) -> Arrays:
    none = np.zeros_like(weights["feedback"])
    traces = {f"{name}.trace": np.zeros_like(array) for name, array in weights.items()}
    return {
        **weights,
        **traces,
        "side": none,
        "mean": none,
        "square": none + FIRST_SQUARE,
        "unit": np.float32(unit),
        "bars": np.int32(0),
    }


def differentiate(state: Arrays, features: Array) -> tuple[Array, Arrays]:
    """The next side, from -1 to 1, and its total gradient. Members share no weight, so one pass serves them all."""
    weights = {name: state[name] for name in state if f"{name}.trace" in state}
    total, back = jax.vjp(
        lambda weights: policy.drive(weights, features)[0, 0] + weights["feedback"] * state["side"], weights
    )
    side, partials = jnp.tanh(total), back(jnp.ones_like(total))[0]
    return side, {
        name: (1 - side**2) * (partials[name] + state["feedback"] * state[f"{name}.trace"]) for name in weights
    }


@partial(jax.jit, static_argnums=0)
def learn_online(
    rule: Rule, rates: Array, state: Arrays, inputs: tuple[Bars, Array], count: Array
) -> tuple[Arrays, Array]:
    (bars, newest), (size, decay, cost) = inputs, rates
    executed, newest = (jnp.moveaxis(each, 2, 0)[..., None] for each in (bars.features, newest))

    def step(bar: Array, carried: tuple[Arrays, Array]) -> tuple[Arrays, Array]:
        state, leanings = carried
        side, traces = differentiate(state, executed[bar])
        returns = Returns(bars.returns.assets[0, bar], bars.returns.cash[bar], bars.returns.borrowing[bar])

        def worth(before: Array, now: Array) -> tuple[Array, Array]:
            held, chosen = (policy.as_position(each, rule.short)[None] for each in (before, now))
            excess = net_return(held, chosen, returns, cost) - returns.cash
            return rule.objective.differential(
                (state["mean"], state["square"]), excess, state["unit"], RISK_FLOOR
            ).sum(), excess

        (on_before, on_now), excess = jax.grad(worth, (0, 1), has_aux=True)(state["side"], side)
        rate = size * (_DECLINE / (_DECLINE + state["bars"])) ** 0.5 if rule.declining else size
        later = {"side": side, "bars": state["bars"] + 1}
        for name, trace in traces.items():
            gradient = jnp.clip(on_before * state[f"{name}.trace"] + on_now * trace, -_STEEPEST, _STEEPEST)
            later |= {
                name: state[name] + rate * (gradient - 2 * decay * state[name] * (name in ("direct", "outer"))),
                f"{name}.trace": trace,
            }
        for name, term in zip(("mean", "square"), rule.objective.terms(excess, state["unit"]), strict=True):
            later[name] = state[name] + ADAPTATION * (term - state[name])
        # With a delay it learns from orders as they fill, and places today's on today's features.
        leaning = policy.drive(state, newest[bar])[0, 0] + state["feedback"] * side if rule.delayed else side
        return state | later, leanings.at[bar].set(leaning)

    empty = jnp.zeros((CHUNK, len(state["side"])))
    state, leanings = jax.jit(lambda: jax.lax.fori_loop(0, count, step, (state, empty)))()
    # This has the loop compiled as one kernel. JAX 0.10 otherwise dispatches its operations singly, ten times slower.
    return state, set_xla_metadata(leanings, xla_cpu_small_call="true", inlineable="false")[None]
