"""Normal shocks by randomised quasi-Monte Carlo.

A Brownian motion's values at a few fixed years, its knots, hold most of a path's variance. Those come from Sobol
points, and pseudo-random numbers bridge the steps between. Each batch shifts the same points by random digits of
its own, so batches are independent and unbiased, and the spread of their means is a valid standard error.

Nothing here depends on the horizon or on the number of paths, so a longer or larger set begins with a smaller one.
"""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from riskpath.arrays import Floats

BATCHES = 32
KNOT_YEARS = (10, 5, 20, 2, 15, 7, 30, 1, 3, 12, 25, 40, 8, 4, 6, 17, 9, 35, 50, 70, 13, 11, 14, 16, 18, 19)
"""In order of their usual weight in a guarantee's value, since Sobol points are most even in their first numbers."""
STREAM_PATHS = 128
"""Paths that share one stream of pseudo-random numbers."""
_BITS = 30


def sobol_points(count: int, dimensions: int, random: np.random.Generator) -> Floats:
    """The first points of a scrambled Sobol sequence."""
    from scipy.stats import qmc

    return qmc.Sobol(dimensions, bits=_BITS, rng=random).random_base2((count - 1).bit_length())[:count]


class Shocks:
    """Increments of independent Brownian motions, with a variance of one in each step.

    Parameters
    ----------
    count, steps, motions
        How many paths there are, how long they are, and how many motions each has.
    knots
        The steps that Sobol points decide, the most important first.
    seed
        Of all the random numbers.
    batches
        Paths are dealt into this many independent batches in turn.
    """

    def __init__(self, count: int, steps: int, motions: int, knots: Sequence[int], seed: int, batches: int) -> None:
        self._steps, self._motions, self._knots = steps, motions, knots
        self._seed, self._batches = seed, batches
        # A bridge needs all of its steps, even those past the horizon.
        self._drawn_steps = min((knot for knot in knots if knot >= steps), default=steps)
        random = np.random.default_rng([seed, 0])
        points = sobol_points(-(-count // batches), motions * len(knots), random)
        self._points = (points * 2**_BITS).astype(np.uint32)
        self._shifts = random.integers(2**_BITS, size=(batches, points.shape[1]), dtype=np.uint32)

    def increments(self, paths: range) -> Floats:
        """By step, motion and path. `paths` starts at a multiple of `STREAM_PATHS`."""
        increments = self._normals(paths, (self._drawn_steps, self._motions), purpose=1)
        levels = self._levels_at_knots(paths)
        for start, stop in pairwise(sorted(levels)):
            if stop <= self._drawn_steps:
                # Moving independent normals alike, to a given sum, makes them a Brownian bridge.
                bridge = increments[start:stop]
                bridge += (levels[stop] - levels[start] - bridge.sum(axis=0)) / (stop - start)
        return increments[: self._steps]

    def residuals(self, paths: range) -> Floats:
        """Further standard normals by step and path, independent of the increments."""
        return self._normals(paths, (self._steps,), purpose=2)

    def _normals(self, paths: range, shape: tuple[int, ...], purpose: int) -> Floats:
        """Each stream is drawn whole and in order of time, so that more steps or paths only add numbers."""
        streams = [np.random.default_rng([self._seed, purpose, first]) for first in paths[::STREAM_PATHS]]
        drawn = [stream.standard_normal((*shape, STREAM_PATHS)) for stream in streams]
        return np.concatenate(drawn, axis=-1)[..., : len(paths)]

    def _levels_at_knots(self, paths: range) -> dict[int, Floats]:
        """By motion and path, at the knots that the horizon needs, each given those that were placed before it."""
        point, batch = np.divmod(np.array(paths), self._batches)
        digits = (self._points[point] ^ self._shifts[batch]).T.reshape(len(self._knots), self._motions, len(paths))
        levels = {0: np.zeros((self._motions, len(paths)))}
        for knot, own_digits in zip(self._knots, digits, strict=True):
            placed = sorted(levels)
            position = bisect(placed, knot)
            before = placed[position - 1]
            if before >= self._steps:
                continue
            mean, variance = levels[before], float(knot - before)
            if position < len(placed):
                after = placed[position]
                along = (knot - before) / (after - before)
                mean, variance = mean + along * (levels[after] - mean), variance * (1 - along)
            levels[knot] = mean + np.sqrt(variance) * ndtri((own_digits + 0.5) / 2**_BITS)
        return levels
