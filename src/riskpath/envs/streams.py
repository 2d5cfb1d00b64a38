"""Random numbers for a batch of episodes, some of which may have seeds of their own."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from riskpath.arrays import Array


class Draws(Protocol):
    """What dynamics may ask of a generator: one number for each episode."""

    def random(self, size: int) -> Array: ...

    def integers(self, low: int, high: int, size: int) -> Array: ...


class Streams:
    """Draws for some episodes of a batch.

    Parameters
    ----------
    episodes
        Their places in the batch.
    shared
        Serves, in one array operation, all those without a generator of their own.
    own
        Generators by place.
    """

    def __init__(self, episodes: Array, shared: np.random.Generator, own: Mapping[int, np.random.Generator]) -> None:
        self._shared = shared
        self._has_own = np.isin(episodes, list(own))
        self._own = [own[episode] for episode in episodes[self._has_own]]

    def random(self, size: int) -> Array:
        return self._draw(lambda generator, count: generator.random(count), size)

    def integers(self, low: int, high: int, size: int) -> Array:
        return self._draw(lambda generator, count: generator.integers(low, high, count), size)

    def _draw(self, draw: Callable[[np.random.Generator, int], Array], size: int) -> Array:
        together = draw(self._shared, size - len(self._own))
        values = np.empty(size, together.dtype)
        values[~self._has_own] = together
        values[self._has_own] = [draw(generator, 1)[0] for generator in self._own]
        return values
