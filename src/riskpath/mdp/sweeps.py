"""The compiled passes over a process: Bellman's backups, and those of one fixed choice of actions."""

import numba
import numpy as np

from riskpath.arrays import Array, Floats

_compile = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})


@_compile
def back_up(
    offsets: Array,
    rows: Array,
    next_states: Array,
    probabilities: Floats,
    rewards: Floats,
    discount: float,
    values: Floats,
    chosen: Array,
    slack: float,
) -> tuple[Floats, int]:
    """Each state's best value one step back, and how many choices changed. A choice stays unless another is better by
    over `slack`, so that rounding cannot swap equals for ever. States whose choice is -1 are worth nothing."""
    result, changes = np.zeros(len(values)), 0
    for state in range(len(values)):
        current = chosen[state]
        if current < 0:
            continue
        best, best_pair, held = -np.inf, current, 0.0
        for pair in range(offsets[state], offsets[state + 1]):
            later = 0.0
            for outcome in range(rows[pair], rows[pair + 1]):
                later += probabilities[outcome] * values[next_states[outcome]]
            value = rewards[pair] + discount * later
            held = value if pair == current else held
            best_pair = pair if value > best else best_pair
            best = max(best, value)
        result[state] = best
        if best > held + slack:
            chosen[state], changes = best_pair, changes + 1
    return result, changes


@_compile
def restrict(
    rows: Array, next_states: Array, probabilities: Floats, discount: float, chosen: Array
) -> tuple[Array, Array, Floats]:
    """The chosen pairs' rows, discounted and packed together, so that later sweeps read a fraction of the memory."""
    own = np.zeros(len(chosen) + 1, np.uint32)
    for state, pair in enumerate(chosen):
        own[state + 1] = own[state] + (rows[pair + 1] - rows[pair] if pair >= 0 else np.uint32(0))
    columns, weights = np.empty(own[-1], np.uint32), np.empty(own[-1])
    for state, pair in enumerate(chosen):
        for step in range(np.uint32(own[state + 1] - own[state])):
            columns[own[state] + step] = next_states[rows[pair] + step]
            weights[own[state] + step] = discount * probabilities[rows[pair] + step]
    return own, columns, weights


@_compile
def sweep(rows: Array, columns: Array, weights: Floats, rewards: Floats, values: Floats) -> Floats:
    result = np.empty(len(values))
    for state in range(len(values)):
        value = rewards[state]
        for outcome in range(rows[state], rows[state + 1]):
            value += weights[outcome] * values[columns[outcome]]
        result[state] = value
    return result


@_compile
def sweep_in_place(rows: Array, columns: Array, weights: Floats, rewards: Floats, values: Floats) -> Floats:
    """Gauss and Seidel's sweep, down and then up. Each state uses its neighbours' newest values."""
    count = len(values)
    for visit in range(2 * count):
        state = count - 1 - visit if visit < count else visit - count
        value, staying = rewards[state], 0.0
        for outcome in range(rows[state], rows[state + 1]):
            stays = columns[outcome] == state
            staying += weights[outcome] * stays
            value += weights[outcome] * (not stays) * values[columns[outcome]]
        values[state] = value / (1 - staying)
    return values
