"""Where moves come from, and the one rule that learns from them."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.compilation import cached_njit
from riskpath.errors import InputError
from riskpath.mdp.process import Choices, Process

_compile = cached_njit(nogil=True, error_model="numpy")
_RESTART = 0.02
"""The chance at each move of starting afresh, so that a process with no end still shows every state."""


class Moves(NamedTuple):
    pairs: Array
    rewards: Floats
    next_states: Array


class Simulator(Protocol):
    @property
    def choices(self) -> Choices: ...

    def play(self, chosen: Array, exploration: float, count: int, random: np.random.Generator) -> Moves:
        """Takes each state's `chosen` pair, or with the chance `exploration` any of its pairs."""


class Sampler:
    """Plays a process by its probabilities. Episodes begin by `start`, or else in any state that is not terminal."""

    def __init__(self, process: Process, start: Floats | None = None) -> None:
        self.choices, self._cumulative = process, np.append(0, process.probabilities.cumsum())
        starts = np.cumsum(~process.terminal if start is None else start, dtype=float)
        self._starts = starts / starts[-1]

    def play(self, chosen: Array, exploration: float, count: int, random: np.random.Generator) -> Moves:
        process = self.choices
        outcomes = _play(
            process.offsets,
            process.rows,
            process.next_states,
            self._cumulative,
            self._starts,
            chosen,
            exploration,
            count,
            random,
        )
        return Moves(process.pair_of[outcomes], process.outcome_rewards[outcomes], process.next_states[outcomes])


class Environment:
    """Plays anything with Gymnasium's `reset` and `step`, whose actions are discrete and whose observations are
    discrete or a tuple of those."""

    def __init__(self, environment: Any) -> None:
        self._environment, space = environment, environment.observation_space
        parts, actions = getattr(space, "spaces", [space]), environment.action_space
        if not all(hasattr(part, "start") and np.ndim(part.start) == 0 for part in (*parts, actions)):
            raise InputError(
                "needs discrete actions, and observations that are discrete or a tuple of those.", "the environment"
            )
        sizes, starts = [int(part.n) for part in parts], [int(part.start) for part in parts]
        if np.prod(sizes, dtype=float) * actions.n > 10**7:
            raise InputError("has more than 10,000,000 pairs of a state and an action.", "the environment")
        cells = [tuple(map(sum, zip(cell, starts, strict=True))) for cell in np.ndindex(*sizes)]
        states: list[Any] = cells if hasattr(space, "spaces") else [cell[0] for cell in cells]
        self._places = {state: place for place, state in enumerate(states)}
        offsets = np.minimum(np.arange(len(states) + 2), len(states)) * int(actions.n)
        names = range(int(actions.start), int(actions.start + actions.n))
        self.choices = Choices("the environment", [*states, "end"], names, offsets, np.arange(offsets[-1]) % len(names))
        self._state: int | None = None

    def play(self, chosen: Array, exploration: float, count: int, random: np.random.Generator) -> Moves:
        names, moves = self.choices.actions, Moves(np.empty(count, int), np.empty(count), np.empty(count, np.uint32))
        if self._state is None:
            self._state = self._places[self._environment.reset(seed=int(random.integers(2**31)))[0]]
        state = self._state
        for move, (luck, other) in enumerate(
            zip(random.random(count), random.integers(len(names), size=count), strict=True)
        ):
            pair = state * len(names) + other if luck < exploration else chosen[state]
            seen, reward, ended, cut_short, _ = self._environment.step(names[pair % len(names)])
            # A time limit is no end of the process, so the state that it stops in keeps its value.
            state = len(self._places) if ended else self._places[seen]
            moves.pairs[move], moves.rewards[move], moves.next_states[move] = pair, reward, state
            if ended or cut_short:
                state = self._places[self._environment.reset()[0]]
        self._state = state
        return moves


@_compile
def _play(
    offsets: Array,
    rows: Array,
    next_states: Array,
    cumulative: Floats,
    starts: Floats,
    chosen: Array,
    exploration: float,
    count: int,
    random: np.random.Generator,
) -> Array:
    outcomes, state = np.empty(count, np.int64), -1
    for move in range(count):
        if state < 0 or chosen[state] < 0 or random.random() < _RESTART:
            state = int(np.searchsorted(starts, random.random(), side="right"))
        pair = chosen[state]
        if random.random() < exploration:
            pair = offsets[state] + int(random.random() * (offsets[state + 1] - offsets[state]))
        first, last = np.int64(rows[pair]), np.int64(rows[pair + 1])
        outcomes[move] = first + np.searchsorted(
            cumulative[first + 1 : last], cumulative[first] + random.random(), side="right"
        )
        state = int(np.int64(next_states[outcomes[move]]))
    return outcomes


@_compile
def update(
    offsets: Array,
    state_of: Array,
    pairs: Array,
    rewards: Floats,
    next_states: Array,
    chosen: Array,
    greedy: bool,
    discount: float,
    patience: float,
    table: Floats,
) -> None:
    """Moves each pair's estimate toward its reward plus the discounted value of what came next: that of the best pair
    tried there if `greedy` (Watkins 1989), else that of the `chosen` one (Sutton 1988).

    `table[pair]` is the estimate, its running average, its visits, how often its surprise changed sign, and the last
    surprise. Steps shrink only with those changes (Kesten 1958), so an estimate that is still on its way keeps moving.
    The best pair is picked by the averages: picked by the noisy estimates, it would flatter a choice to wait.
    """
    for move in range(len(pairs)):
        state = next_states[move]
        best, later = np.int64(chosen[state]), 0.0
        if best >= 0:
            for other in range(offsets[state], offsets[state + 1] if greedy else 0):
                if table[other, 2] and (table[other, 1] > table[best, 1] or not table[best, 2]):
                    best = np.int64(other)
            later = table[best, 0]
        row = table[pairs[move]]
        # With no discount, any value would be consistent for a pair that only ever waits. Doing so for ever earns
        # nothing.
        if not row[0]:
            later *= state != state_of[pairs[move]]
        surprise = rewards[move] + discount * later - row[0]
        row[0] += patience / (patience + 2 * row[3]) * surprise
        row[1] += 3 / (3 + row[2]) * (row[0] - row[1])
        row[2], row[3], row[4] = row[2] + 1, row[3] + (surprise * row[4] < 0), surprise
