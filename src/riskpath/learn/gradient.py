"""Gradient descent in compiled rounds, and a way to weigh a gradient. Importing this imports JAX."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax

from riskpath.arrays import Array
from riskpath.learn.network import Weights
from riskpath.learn.training import Arrays

_OPTIMISER = "optimiser"


def _adam() -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b1=0.9, b2=0.98))


def cosine_steps(peak: float, rounds: int, steps_per_round: int) -> Array:
    """Step sizes by round: a short rise, then half a cosine down to nothing."""
    done = (np.arange(rounds * steps_per_round) + 0.5) / (rounds * steps_per_round)
    sizes = peak * np.minimum(done / 0.02, (1 + np.cos(np.pi * done)) / 2)
    return sizes.reshape(rounds, -1).astype(np.float32)


def weights_of(state: Arrays) -> Arrays:
    return {name: array for name, array in state.items() if not name.startswith(_OPTIMISER)}


def ascend(objective: Callable[[Weights, Array, Array], Array], state: Arrays, fixed: Array, batches: Array, sizes: Array) -> Arrays:
    """One Adam step up `objective(weights, fixed, batch)` for each batch. The state carries Adam's memory too."""
    weights = weights_of(state)
    shapes, structure = jax.tree.flatten(jax.eval_shape(_adam().init, weights))
    memory = [state.get(f"{_OPTIMISER}{index}", np.zeros(leaf.shape, leaf.dtype)) for index, leaf in enumerate(shapes)]
    weights, memory = _ascend(objective, weights, structure.unflatten(memory), fixed, batches, sizes)
    named = {f"{_OPTIMISER}{index}": leaf for index, leaf in enumerate(jax.tree.leaves(memory))}
    return {name: np.asarray(array) for name, array in (weights | named).items()}


def _steps(
    objective: Callable[..., Array], weights: Weights, memory: Array, fixed: Array, batches: Array, sizes: Array
) -> Array:
    def step(carry: Array, inputs: Array) -> Array:
        (weights, memory), (batch, size) = carry, inputs
        gradient = jax.tree.map(jnp.nan_to_num, jax.grad(objective)(weights, fixed, batch))
        direction, memory = _adam().update(gradient, memory)
        return (jax.tree.map(lambda weight, change: weight + size * change, weights, direction), memory), None

    return jax.lax.scan(step, (weights, memory), (batches, sizes))[0]


_ascend = jax.jit(_steps, static_argnums=0)


@jax.custom_vjp
def scale_gradient(values: Array, scale: Array, limit: Array) -> Array:
    """The identity, through which a gradient is multiplied by `scale` and held within `limit`."""
    return values


scale_gradient.defvjp(
    lambda values, scale, limit: (values, (scale, limit)),
    lambda saved, gradient: (jnp.clip(gradient * saved[0], -saved[1], saved[1]), None, None),
)
