"""What the network is shown of a scenario: each variable's change, and running summaries of its path so far.

Liabilities turn on a few such summaries: the level of an index (accounts), its fall from the peak (ratchets) and
its harmonic mean (an account that pays level withdrawals runs out when that is low enough).
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.files.labels import words

_LEAST = 1e-3
"""A total loss is shown as growth by this factor."""


class Reading(NamedTuple):
    """How each variable becomes a log growth. It is plain data, saved with the proxy and known to the compiler."""

    kinds: tuple[str, ...]
    """`simple` or `log` for a return or rate, `factor` for one plus a return, or `index` for a level."""
    units: tuple[float, ...]
    blend: tuple[float, ...]
    """Weights of one more series, a portfolio of the variables; empty for none."""
    risky: tuple[bool, ...]
    """For each series, the blend last: whether it falls from its peak enough for that to matter."""
    windows: tuple[int, ...]
    """Numbers of steps over which those series' growth is shown too, since many products credit a year's return."""

    @classmethod
    def of(cls, saved: Sequence[Any]) -> "Reading":
        return cls(*map(tuple, saved))


def choose_reading(
    names: Sequence[str], values: Floats, windows: tuple[int, ...], blend: Sequence[float] | None
) -> Reading:
    """From training values by step, variable and scenario. Unless given, the blend is of all that look like returns."""
    columns = values.swapaxes(0, 1)
    kinds, units = zip(*map(_kind, names, columns), strict=True)
    if blend is None:
        returns = np.array(list(map(is_price, kinds, columns)))
        blend = (returns / max(returns.sum(), 1)).tolist()
    reading = Reading(kinds, units, tuple(map(float, blend)) if np.count_nonzero(blend) > 1 else (), (), windows)
    changes = log_changes(np, reading, values)
    levels = changes.cumsum(axis=0)
    falls = np.maximum(np.maximum.accumulate(levels), 0) - levels
    return reading._replace(risky=tuple((falls.mean(axis=(0, 2)) > 0.2 * np.abs(changes).mean(axis=(0, 2))).tolist()))


def path_features(reading: Reading, values: Array) -> Array:
    """By step, scenario and feature, from JAX values by step, variable and scenario."""
    import jax
    import jax.numpy as jnp

    risky = np.flatnonzero(reading.risky)

    def step(state: tuple[Array, ...], change: Array) -> tuple[tuple[Array, ...], Array]:
        level, fall, recovery, done = state
        level, fall = level + change, jnp.maximum(fall - change[risky], 0)
        # The log of the sum of today's level over each earlier one.
        recovery = jnp.log1p(jnp.exp(jnp.minimum(recovery + change[risky], 60)))
        harmonic = level[risky] - recovery + jnp.log(done + 1)
        return (level, fall, recovery, done + 1), jnp.concatenate([change, level, fall, harmonic]).T

    changes = log_changes(jnp, reading, values)
    none = jnp.zeros_like(changes[0])
    features = jax.lax.scan(step, (none, none[risky], none[risky] - 60, 0.0), changes)[1]
    levels = features[..., len(reading.risky) + risky]
    recent = [levels - jnp.pad(levels, ((window, 0), (0, 0), (0, 0)))[: len(levels)] for window in reading.windows]
    return jnp.concatenate([features, *recent], axis=-1)


def is_price(kind: str, column: Floats) -> bool:
    """Whether a variable of this `Reading` kind, by step and scenario, moves as a price or its return does."""
    return (kind == "index" and _wanders(column)) or not _persists(column)


def log_changes(xp: Any, reading: Reading, values: Array) -> Array:
    """By step, series and scenario, with any blend last. `xp` is `numpy` or `jax.numpy`."""
    series = []
    for index, (kind, unit) in enumerate(zip(reading.kinds, reading.units, strict=True)):
        value = values[:, index] / unit
        if kind == "simple":
            value = xp.log1p(xp.maximum(value, _LEAST - 1))
        elif kind != "log":
            value = xp.log(xp.maximum(value, _LEAST**3))
        series.append(xp.diff(value, axis=0, prepend=0.0) if kind == "index" else value)
    if reading.blend:
        series.append(
            xp.log(sum(weight * xp.exp(each) for weight, each in zip(reading.blend, series, strict=True) if weight))
        )
    return xp.stack(series, axis=1)


def _kind(name: str, column: Floats) -> tuple[str, float]:
    start = float(np.median(column[0]))
    if column.min() > 0 and start > 0.5:
        return ("index", start) if _persists(column) or not 0.8 < start < 1.25 else ("factor", 1.0)
    kind, unit = "log" if re.search(r"\b(log|ln)\b", words(name)) else "simple", 1.0
    # Percent, basis points or plain amounts are brought to the size of a return.
    while np.quantile(np.abs(column), 0.99) > 1.5 * unit or (kind == "simple" and column.min() < -unit):
        unit *= 100
    return kind, unit


def _persists(column: Floats) -> bool:
    surprise = column - column.mean(axis=1, keepdims=True)
    return bool(np.sum(surprise[1:] * surprise[:-1]) >= 0.25 * np.sum(surprise**2) - 1e-20)


def _wanders(column: Floats) -> bool:
    """Like a price, and unlike a rate: its spread goes on growing to the end."""
    spread = np.log(column).std(axis=1)
    return bool(spread[-1] > 1.25 * spread[len(spread) // 2])
