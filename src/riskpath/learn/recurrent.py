"""Long short-term memory (Hochreiter and Schmidhuber 1997). Importing this module imports JAX.

With `inner` units, a small layer looks at the input and the memory before the gates do (a deep transition; Pascanu
and others 2014). That lets the state itself follow caps, floors and resets, which plain gates only smooth over.
"""

import jax
import jax.numpy as jnp
import numpy as np

from riskpath.arrays import Array
from riskpath.learn.network import Weights

_MEMORY_SCALE = 0.3


def silu(values: Array) -> Array:
    """A smooth ramp. Written with tanh, which compiles to less than an exponential and a division."""
    return values * (0.5 + 0.5 * jnp.tanh(values))


def lstm_weights(random: np.random.Generator, inputs: int, units: int, steps: int, inner: int = 0) -> dict[str, Array]:
    """Units start with memories from two steps to the whole horizon (Tallec and Ollivier 2018)."""
    keep = 0.5 * np.log(np.geomspace(2, max(steps, 2), units))
    weights = {"matrix_cell": dense(random, inputs + units + inner, 4 * units)}
    weights["bias_cell"] = np.concatenate([-keep, keep, np.zeros(2 * units)], dtype=np.float32)
    if inner:
        weights |= {"matrix_inner": dense(random, inputs + units, inner), "bias_inner": np.zeros(inner, np.float32)}
    return weights


def dense(random: np.random.Generator, inputs: int, outputs: int) -> Array:
    return (random.standard_normal((inputs, outputs)) / np.sqrt(inputs)).astype(np.float32)


def remember(weights: Weights, inputs: Array) -> tuple[Array, Array]:
    """The output and the memory after each step of `inputs[step, path, input]`. No step sees a later one."""

    def step(state: tuple[Array, Array], now: Array) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        output, memory = state
        if "matrix_inner" in weights:
            seen = jnp.concatenate([now, output + _MEMORY_SCALE * memory], axis=-1)
            seen = jnp.concatenate([seen, silu(seen @ weights["matrix_inner"] + weights["bias_inner"])], axis=-1)
        else:
            seen = jnp.concatenate([now, output], axis=-1)
        # A logistic gate is a shifted tanh, so one call serves all four parts.
        write, keep, show, news = jnp.split(jnp.tanh(seen @ weights["matrix_cell"] + weights["bias_cell"]), 4, axis=-1)
        memory = 0.5 * ((1 + keep) * memory + (1 + write) * news)
        output = 0.5 * (1 + show) * jnp.tanh(memory)
        return (output, memory), (output, _MEMORY_SCALE * memory)

    empty = jnp.zeros((inputs.shape[1], len(weights["bias_cell"]) // 4), jnp.float32)
    return jax.lax.scan(step, (empty, empty), inputs)[1]
