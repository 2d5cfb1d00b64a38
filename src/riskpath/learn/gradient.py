"""Gradient ascent in compiled rounds. Importing this module imports JAX.

The optimiser is SOAP (Vyas and others 2024): Adam, run for each weight matrix in the eigenbasis of its
gradient's covariance. On small networks it fits several times more closely than Adam in the same steps.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg  # noqa: F401  JAX borrows its LAPACK, which must be loaded before its threads can be limited.

from riskpath.arrays import Array
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays

Objective: TypeAlias = Callable[..., Array]

_MOMENTUM, _MEMORY = 0.9, 0.98


def cosine_steps(peak: float, rounds: int, steps_per_round: int) -> Array:
    """Step sizes by round: a short rise, then half a cosine down to nothing."""
    done = (np.arange(rounds * steps_per_round) + 0.5) / (rounds * steps_per_round)
    sizes = peak * np.minimum(done / 0.05, (1 + np.cos(np.pi * done)) / 2)
    return sizes.reshape(rounds, -1).astype(np.float32)


def with_optimiser(weights: Weights) -> Arrays:
    """A training state: the weights, and the optimiser's memory of each under names with a dot."""
    state = {**weights, ".steps": np.zeros((), np.float32)}
    for name, weight in weights.items():
        state |= {f"{name}.{part}": np.zeros_like(weight) for part in ("mean", "square")}
        if name.startswith("matrix"):
            for side, size in zip(("left", "right"), weight.shape, strict=True):
                state[f"{name}.{side}"] = np.zeros((size, size), np.float32)
    return state


def weights_of(state: Arrays) -> Arrays:
    return {name: array for name, array in state.items() if "." not in name}


def ascend(objective: Objective, state: Arrays, fixed: Array, batches: Array, sizes: Array, refresh: int = 1) -> Arrays:
    """One step up `objective(weights, fixed, batch)` for each batch and step size.

    The eigenbases are worked out every `refresh` steps: for larger matrices they cost more than a gradient.
    """
    state = _ascend(objective, refresh, state, fixed, batches, sizes)
    return {name: np.asarray(array) for name, array in state.items()}


@partial(jax.jit, static_argnums=(0, 1))
def _ascend(objective: Objective, refresh: int, state: Arrays, fixed: Array, batches: Array, sizes: Array) -> Arrays:
    def step(state: Arrays, inputs: Array) -> tuple[Arrays, None]:
        batch, size, due = inputs
        gradients = jax.grad(objective)(weights_of(state), fixed, batch)
        return step_up(state, gradients, size, due if refresh > 1 else None), None

    bases = {f"{name}.basis": jnp.zeros_like(state[name]) for name in state if name.endswith((".left", ".right"))}
    last = jax.lax.scan(step, state | bases, (batches, sizes, jnp.arange(len(sizes)) % refresh == 0))[0]
    return {name: last[name] for name in state}


def step_up(state: Arrays, gradients: Weights, size: Array, due: "Array | None" = None) -> Arrays:
    """One clipped step, for use inside a compiled loop. Weights whose names do not start with `matrix` get plain
    Adam."""
    gradients = jax.tree.map(jnp.nan_to_num, gradients)
    norm = jnp.sqrt(sum(jnp.sum(gradient**2) for gradient in gradients.values()))
    state = state | {".steps": state[".steps"] + 1}
    for name, gradient in gradients.items():
        state |= _soap(state, name, gradient / jnp.maximum(norm, 1), size, due)
    return state


def _soap(state: Arrays, name: str, gradient: Array, size: Array, due: "Array | None") -> Arrays:
    def remember(part: str, value: Array, decay: float = _MEMORY) -> Array:
        changed[f"{name}.{part}"] = decay * state[f"{name}.{part}"] + (1 - decay) * value
        return changed[f"{name}.{part}"]

    def adam(mean: Array, gradient: Array) -> Array:
        return mean / (jnp.sqrt(remember("square", gradient**2) / (1 - _MEMORY ** state[".steps"])) + 1e-8)

    def basis(side: str, covariance: Array) -> Array:
        key, covariance = f"{name}.{side}.basis", remember(side, covariance)
        if due is None:
            return jnp.linalg.eigh(covariance)[1]
        changed[key] = jax.lax.cond(due, lambda: jnp.linalg.eigh(covariance)[1], lambda: state[key])
        return changed[key]

    changed: Arrays = {}
    mean = remember("mean", gradient, _MOMENTUM)
    if f"{name}.left" in state:
        left, right = basis("left", gradient @ gradient.T), basis("right", gradient.T @ gradient)
        direction = left @ adam(left.T @ mean @ right, left.T @ gradient @ right) @ right.T
    else:
        direction = adam(mean, gradient)
    return changed | {name: state[name] + size * direction}


@jax.custom_vjp
def scale_gradient(values: Array, scale: Array, limit: Array) -> Array:
    """The identity, through which a gradient is multiplied by `scale` and held within `limit`."""
    return values


scale_gradient.defvjp(
    lambda values, scale, limit: (values, (scale, limit)),
    lambda saved, gradient: (jnp.clip(gradient * saved[0], -saved[1], saved[1]), None, None),
)
