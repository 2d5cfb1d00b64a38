"""Names for array types, and the way one function serves both NumPy and JAX."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Array: TypeAlias = Any
"""A NumPy or a JAX array. Naming JAX's type here would import JAX."""


def namespace(array: Array) -> Any:
    """`numpy` or `jax.numpy`, whichever the array belongs to."""
    return array.__array_namespace__()
