"""A dense network as named arrays. One text trains under JAX and answers under NumPy, with no JAX import."""

from collections.abc import Mapping, Sequence
from itertools import count, pairwise
from typing import TypeAlias

import numpy as np

from riskpath.arrays import Array, namespace

Weights: TypeAlias = Mapping[str, Array]


def initial_weights(random: np.random.Generator, sizes: Sequence[int]) -> dict[str, Array]:
    """The last layer starts at zero, so that a network which corrects a rule starts as that rule."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        scale = 0 if layer == len(sizes) - 2 else inputs**-0.5
        weights[f"matrix{layer}"] = (scale * random.standard_normal((inputs, outputs))).astype(np.float32)
        weights[f"bias{layer}"] = np.zeros(outputs, np.float32)
    return weights


def forward(weights: Weights, inputs: Array, first_bias: Array = 0.0, *, relu: bool = False) -> Array:
    """`first_bias` is added in the first layer, as the embedding of a category such as an age. Units are tanh
    unless `relu`."""
    xp = namespace(inputs)
    values = xp.astype(inputs, xp.float32) @ weights["matrix0"] + (weights["bias0"] + first_bias)
    for layer in count(1):
        if f"matrix{layer}" not in weights:
            break
        values = (xp.where(values > 0, values, 0) if relu else xp.tanh(values)) @ weights[f"matrix{layer}"] + weights[
            f"bias{layer}"
        ]
    return xp.astype(values, inputs.dtype)
