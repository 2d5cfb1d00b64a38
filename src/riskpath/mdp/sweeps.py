"""The compiled passes over a process: Bellman's backups, and those of one fixed choice of actions.

`packed` is that choice's own transitions: where each state's row starts, the next states, their discounted chances, and
each state's reward.
"""

from typing import Any, TypeAlias

import numba
import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.compilation import cached_njit

Packed: TypeAlias = tuple[Array, Array, Floats, Floats]
Outcomes: TypeAlias = tuple[Array, Array, Floats, Floats]
"""The same for every pair of a state and an action, and not discounted."""

_compile = cached_njit(nogil=True, error_model="numpy", fastmath={"contract"})
_ONE = np.uint32(1)


@numba.njit(inline="always")
def _row(starts: Array, columns: Array, weights: Floats, values: Floats, row: int, total: float) -> float:
    # Rows are short, and a `for` would be unrolled for long ones.
    outcome, end = starts[row], starts[row + 1]
    while outcome < end:
        total += weights[outcome] * values[columns[outcome]]
        outcome += _ONE
    return total


@_compile
def back_up(
    offsets: Array,
    outcomes: Outcomes,
    discount: float,
    values: Floats,
    chosen: Array,
    slack: float,
    leads: Floats,
    result: Floats,
) -> int:
    """Each state's best value one step back, for states whose choice may have lost its lead over the next best.
    Returns how many choices changed. One stays unless another is better by over `slack`, so that rounding cannot swap
    equals for ever."""
    starts, columns, chances, rewards = outcomes
    changes, nothing_later = 0, not values.any()
    for state in range(len(values)):
        if leads[state] > 0:
            continue
        current = best_pair = chosen[state]
        best = second = held = -np.inf
        for pair in range(np.uint64(offsets[state]), np.uint64(offsets[state + 1])):
            value = rewards[pair] + (
                0.0 if nothing_later else discount * _row(starts, columns, chances, values, pair, 0.0)
            )
            held = value if pair == current else held
            best_pair = np.int64(pair) if value > best else best_pair
            second, best = max(second, min(best, value)), max(best, value)
        changed = best > held + slack
        result[state], leads[state], chosen[state] = best, best - second - slack, best_pair if changed else current
        changes += changed
    return changes


@_compile
def pack(outcomes: Outcomes, discount: float, chosen: Array, held: Array, packed: Packed) -> None:
    """Copies in the rows of the choices that differ from those `held`, and fills spare room with chances of zero."""
    starts, columns, chances, rewards = outcomes
    for state in range(len(chosen)):
        pair = chosen[state]
        if pair != held[state]:
            outcome, end = starts[pair], starts[pair + 1]
            for place in range(packed[0][state], packed[0][state + 1]):
                own = min(outcome, end - _ONE)
                packed[1][place], packed[2][place] = columns[own], discount * chances[own] * (outcome < end)
                outcome += _ONE
            held[state], packed[3][state] = pair, rewards[pair]


@_compile
def sweep(
    starts: Array,
    columns: Array,
    weights: Floats,
    rewards: Floats,
    values: Floats,
    times: int,
    result: Floats,
    spare: Floats,
) -> None:
    """Leaves in `spare` the values before the last sweep, if there was more than one."""
    for time in range(times):
        written = result if (times - time) % 2 else spare
        for state in range(len(values)):
            written[state] = _row(starts, columns, weights, values, state, rewards[state])
        values = written


@_compile
def envelope(starts: Array, columns: Array) -> Array:
    """For each state, how far back lies the first state that it leads to or is reached from."""
    widths = np.zeros(len(starts) - 1, np.int64)
    for state in range(len(widths)):
        for outcome in range(starts[state], starts[state + 1]):
            other: Any = np.int64(columns[outcome])
            widths[max(state, other)] = max(widths[max(state, other)], abs(state - other))
    return widths


@_compile
def eliminate(starts: Array, columns: Array, weights: Floats, widths: Array, factors: Floats, values: Floats) -> Floats:
    """Solves (I - weights) x = values in place, by Doolittle's elimination within the envelope. No row outweighs its
    diagonal, so there is no need to pivot."""
    count, ends = len(values), np.cumsum(widths)
    # Entry j of row i of the lower factor, and of column i of the upper, is at origins[i] + j.
    origins, pivots, factors[: ends[-1]] = ends - np.arange(count), np.ones(count), 0
    for state in range(count):
        for outcome in range(starts[state], starts[state + 1]):
            other: Any = np.int64(columns[outcome])
            if other == state:
                pivots[state] -= weights[outcome]
            else:
                factors[origins[max(state, other)] + min(state, other), int(other > state)] -= weights[outcome]
    for row in range(count):
        first, pivot, value = row - widths[row], pivots[row], values[row]
        for other in range(first, row):
            place = np.uint64(origins[row] + other)
            lower, upper, shared = factors[place, 0], factors[place, 1], max(first, other - widths[other])
            own, theirs = np.uint64(origins[row] + shared), np.uint64(origins[other] + shared)
            while own < place:
                lower -= factors[own, 0] * factors[theirs, 1]
                upper -= factors[theirs, 0] * factors[own, 1]
                own, theirs = own + _ONE, theirs + _ONE
            # Entries fade along a long row, and would end among the slow denormal numbers.
            lower, upper = lower * pivots[other] * (abs(lower) > 1e-100), upper * (abs(upper) > 1e-100)
            factors[place, 0], factors[place, 1] = lower, upper
            pivot, value = pivot - lower * upper, value - lower * values[other]
        pivots[row], values[row] = 1 / pivot, value
    for row in range(count - 1, -1, -1):
        value = values[row] = values[row] * pivots[row]
        for other in range(np.uint64(row - widths[row]), np.uint64(row)):
            values[other] -= factors[np.uint64(origins[row]) + other, 1] * value
    return values
