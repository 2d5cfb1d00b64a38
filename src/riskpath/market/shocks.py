"""Normal shocks by randomised quasi-Monte Carlo.

A Brownian bridge puts most of a path's variance in its first few draws, and those come from Sobol points. Each
batch shifts the same points by random digits of its own, so batches are independent and unbiased, and the
spread of their means is a valid standard error.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from riskpath.arrays import Array, Floats

BATCHES = 32
_SOBOL_DRAWS, _BITS = 16, 30


def sobol_points(count: int, dimensions: int, random: np.random.Generator) -> Floats:
    """The first points of a scrambled Sobol sequence."""
    from scipy.stats import qmc

    return qmc.Sobol(dimensions, bits=_BITS, rng=random).random_base2((count - 1).bit_length())[:count]


class Shocks:
    def __init__(self, count: int, steps: int, motions: int, seed: int, batches: int = BATCHES) -> None:
        self._steps, self._motions, self._seed, self._batches = steps, motions, seed, batches
        self._leading = min(steps, _SOBOL_DRAWS)
        random = np.random.default_rng([seed, 0])
        points = sobol_points(-(-count // batches), motions * self._leading, random)
        self._points = (points * 2**_BITS).astype(np.uint32)
        self._shifts = random.integers(2**_BITS, size=(batches, points.shape[1]), dtype=np.uint32)

    def draw(self, paths: range) -> tuple[Floats, np.random.Generator]:
        """Unit increments by step, motion and path, and this chunk's generator for anything else it needs."""
        point, batch = np.divmod(np.array(paths), self._batches)
        random = np.random.default_rng([self._seed, 1, paths.start])
        leading = ndtri(((self._points[point] ^ self._shifts[batch]) + 0.5) / 2**_BITS).T
        rest = random.standard_normal((self._steps - self._leading, self._motions, len(paths)))
        normals = np.concatenate([leading.reshape(self._leading, self._motions, -1), rest])

        path = np.zeros((self._steps + 1, *normals.shape[1:]))
        path[-1], used = np.sqrt(self._steps) * normals[0], 1
        for left, middle, right in _halvings(self._steps):
            along = ((middle - left) / (right - left))[:, None, None]
            spread = np.sqrt(along * (right - middle)[:, None, None])
            path[middle] = (1 - along) * path[left] + along * path[right] + spread * normals[used : used + len(middle)]
            used += len(middle)
        return np.diff(path, axis=0), random


@cache
def _halvings(steps: int) -> list[tuple[Array, ...]]:
    """For each round of the bridge, the known ends of each gap and the point between them to fill."""
    known, rounds = [0, steps], []
    while gaps := [(left, (left + right) // 2, right) for left, right in pairwise(known) if right - left > 1]:
        rounds.append(tuple(np.array(gaps).T))
        known = sorted(known + [middle for _, middle, _ in gaps])
    return rounds
