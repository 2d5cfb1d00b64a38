"""Bars in shapes that stay fixed, so that a walk-forward compiles once. Importing this module imports JAX."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from riskpath.arrays import Array
from riskpath.trade.account import Returns, unit_of
from riskpath.trade.features import Bars
from riskpath.trade.settings import Settings

CHUNK, _BLOCK = 2048, 16


class Sample(NamedTuple):
    """The past, after as many empty bars as fill its room."""

    features: Array
    returns: Returns
    counts: Array
    """How much each bar counts for each member."""
    unit: Array
    cost: Array
    weight_decay: Array


class Sampler:
    """The room is set by the first fit and doubles when outgrown. How much data is still to come has no part in it."""

    def __init__(self, settings: Settings, multiple: int = 1) -> None:
        self._settings, self._multiple, self._room = settings, multiple, 0

    def __call__(self, past: Bars, random: np.random.Generator) -> tuple[Sample, int]:
        """The sample, and how many of its bars are real."""
        settings, count = self._settings, len(past.returns.cash)
        used = min(count, settings.window)
        if used > self._room:
            self._room = -(-min(2 * used + 2, settings.window) // self._multiple) * self._multiple
        recent = past.executed(settings.delay).part(count - used, count)
        blocks = (
            random.exponential(size=(used // _BLOCK + 1, settings.members))
            if settings.members > 1
            else np.ones((used, 1))
        )
        counts = np.pad(blocks.repeat(_BLOCK, axis=0)[:used].astype(np.float32), ((self._room - used, 0), (0, 0)))
        unit, cost, decay = map(np.float32, (unit_of(recent.returns), settings.cost, settings.weight_decay))
        features, returns = _padded(recent, self._room - used, 0)
        return Sample(features, returns, counts, unit, cost, decay), used


def in_chunks(run: Callable[[Any, Any, Array], tuple[Any, Array]], state: Any, bars: Any) -> tuple[Any, Array]:
    """Carries a state through arrays whose last axis is bars. `run` gets a chunk and how many of its bars are real,
    and answers with bars second."""
    count, answers = jax.tree.leaves(bars)[0].shape[-1], []
    for start in range(0, count, CHUNK):
        real = min(CHUNK, count - start)
        chunk = jax.tree.map(lambda array, start=start: array[..., start : start + CHUNK], bars)
        state, answer = run(state, _padded(chunk, 0, CHUNK - real), np.int32(real))
        answers.append(np.asarray(answer)[:, :real])
    return state, np.concatenate(answers, axis=1)


def _padded(bars: Any, before: int, after: int) -> Any:
    return jax.tree.map(
        lambda array: np.pad(array.astype(np.float32), [(0, 0)] * (array.ndim - 1) + [(before, after)]), bars
    )
