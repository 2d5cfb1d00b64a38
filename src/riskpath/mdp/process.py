"""A finite decision process, held as state-action pairs with a sparse row of outcomes each."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError

MAX_REWARD, SUM_TOLERANCE = 1e18, 1e-5

Policy: TypeAlias = Mapping[Any, Any]
"""For each state: an action, or the probability of each action."""


@dataclass(frozen=True, eq=False)
class Choices:
    """What can be done where. A state's pairs are `offsets[state]` up to `offsets[state + 1]`; with none, it is
    terminal."""

    name: str
    states: Sequence[Any]
    actions: Sequence[Any]
    offsets: Array
    action_of: Array
    """By pair."""

    @cached_property
    def state_of(self) -> Array:
        return np.repeat(np.arange(len(self.states)), np.diff(self.offsets))

    @property
    def terminal(self) -> Array:
        return np.diff(self.offsets) == 0

    @property
    def first_pairs(self) -> Array:
        """By state, with -1 where there is none: the form that every choice of actions takes."""
        return np.where(self.terminal, -1, self.offsets[:-1])

    def place(self, pair: int) -> str:
        return f"{self.name}, state {self.states[self.state_of[pair]]}, action {self.actions[self.action_of[pair]]}"

    def by_state(self, figures: Array) -> dict[Any, Any]:
        return dict(zip(self.states, figures.tolist(), strict=True))

    def named_policy(self, chosen: Array) -> dict[Any, Any]:
        return self.by_state(self.action_names(chosen))

    def action_names(self, chosen: Array) -> Array:
        """The action of each `chosen` pair, and None for -1."""
        names = np.fromiter([*self.actions, None], object)
        return names[np.where(chosen < 0, -1, self.action_of[chosen])]

    def pair_keys(self) -> list[tuple[str, str]]:
        states, actions = ([fold(label) for label in labels] for labels in (self.states, self.actions))
        return [(states[state], actions[action]) for state, action in zip(self.state_of, self.action_of, strict=True)]

    def weights(self, policy: Policy) -> Floats:
        """Each pair's probability. A state with one action needs no entry."""
        find_state, find_action = _finder(self.states), _finder(self.actions)
        weights = np.zeros(len(self.action_of))
        for label, choice in policy.items():
            if (state := find_state(label)) is None:
                raise InputError(f"{self.name} has no such state.", f"the policy, state {label}")
            own = self.action_of[self.offsets[state] : self.offsets[state + 1]].tolist()
            for action, weight in (choice if isinstance(choice, Mapping) else {choice: 1.0}).items():
                if action is None and not own:
                    continue
                if find_action(action) not in own or not weight >= 0:
                    cause = "is not an action of that state." if weight >= 0 else "needs a probability from 0 to 1."
                    raise InputError(cause, f"the policy, state {label}, action {action}")
                weights[self.offsets[state] + own.index(find_action(action))] += weight
        sums = np.bincount(self.state_of, weights, len(self.states))
        unset = (sums == 0) & (np.diff(self.offsets) == 1)
        weights[self.offsets[:-1][unset]], sums[unset | self.terminal] = 1, 1
        for state in np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE).tolist():
            cause = (
                f"its probabilities sum to {sums[state]:.9g}, not 1."
                if sums[state]
                else "is given no action. A policy needs one wherever there is a choice."
            )
            raise InputError(cause, f"the policy, state {self.states[state]}")
        return weights / sums[self.state_of]


@dataclass(frozen=True, eq=False)
class Process(Choices):
    """A pair's outcomes are `rows[pair]` up to `rows[pair + 1]`. A reward comes with the move, and is not
    discounted."""

    rows: Array
    next_states: Array
    probabilities: Floats
    outcome_rewards: Floats
    rewards: Floats
    """Each pair's mean."""

    @cached_property
    def pair_of(self) -> Array:
        """By outcome."""
        return np.repeat(np.arange(len(self.action_of)), np.diff(self.rows))

    @cached_property
    def widest(self) -> int:
        """The most outcomes that a pair has."""
        return int(np.diff(self.rows).max())

    def under(self, weights: Floats) -> "Process":
        """The process with one action, which is to follow the policy that has these probabilities by pair."""
        kept = weights[self.pair_of] > 0
        pairs = self.pair_of[kept]
        # A state's one action keeps the name of its likeliest, for messages and results.
        likeliest = np.lexsort((weights, self.state_of))[np.maximum(self.offsets[1:] - 1, 0)]
        outcomes = (
            self.next_states[kept],
            (self.probabilities * weights[self.pair_of])[kept],
            self.outcome_rewards[kept],
        )
        states = self.state_of[pairs]
        return build(self.name, self.states, self.actions, states, self.action_of[likeliest][states], *outcomes)

    def following(self, chosen: Array) -> "Process":
        return self.under(np.bincount(chosen[chosen >= 0], minlength=len(self.action_of)).astype(float))

    def table(self) -> dict[str, Any]:
        states, actions = np.fromiter(self.states, object), np.fromiter(self.actions, object)
        return {
            "state": states[self.state_of[self.pair_of]],
            "action": actions[self.action_of[self.pair_of]],
            "next_state": states[self.next_states],
            "probability": self.probabilities,
            "reward": self.outcome_rewards,
        }


def build(
    name: str,
    states: Sequence[Any],
    actions: Sequence[Any],
    state: Array,
    action: Array,
    next_state: Array,
    probability: Floats,
    reward: Floats,
) -> Process:
    """From outcomes in any order, with states and actions by position. Everything about them is checked here."""
    if not len(state):
        raise InputError("has no transitions.", name)
    key = state.astype(np.int64) * len(actions) + action
    if np.any(key[1:] < key[:-1]):
        order = np.argsort(key, kind="stable")
        key, next_state, probability, reward = (each[order] for each in (key, next_state, probability, reward))
    firsts = np.flatnonzero(np.diff(key, prepend=-1))
    counts, (state_of, action_of) = np.diff(firsts, append=len(key)), np.divmod(key[firsts], len(actions))
    choices = (name, states, actions, np.searchsorted(state_of, np.arange(len(states) + 1)), action_of)
    for faulty, figures, cause in (
        (~(probability >= 0), probability, "the probability of {} is {:g}, and must be from 0 to 1."),
        (
            ~(np.abs(reward) <= MAX_REWARD),
            reward,
            f"the reward on reaching {{}} is {{:g}}, and must be a number within {MAX_REWARD:g}.",
        ),
    ):
        for outcome in np.flatnonzero(faulty):
            pair = int(np.searchsorted(firsts, outcome, "right")) - 1
            raise InputError(cause.format(states[next_state[outcome]], figures[outcome]), Choices(*choices).place(pair))
    sums = np.add.reduceat(probability, firsts)
    if len(wrong := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)):
        hint = " Write 0.25 or 25% for a quarter." * bool(abs(sums[wrong[0]] - 100) < 1)
        more = f" The same goes for {len(wrong) - 1:,} more." * (len(wrong) > 1)
        raise InputError(
            f"the probabilities sum to {sums[wrong[0]]:.9g}, not 1.{hint}{more}", Choices(*choices).place(wrong[0])
        )
    probability = probability / np.repeat(sums, counts)
    means, possible = np.add.reduceat(probability * reward, firsts), probability > 0
    if not possible.all():
        counts = np.add.reduceat(possible.astype(int), firsts)
        next_state, probability, reward = next_state[possible], probability[possible], reward[possible]
    # Unsigned indices spare compiled code a check for negative ones.
    rows = np.append(0, counts.cumsum()).astype(np.uint32)
    return Process(*choices, rows, next_state.astype(np.uint32), probability, reward, means)


def from_arrays(
    transitions: Any, rewards: Any, *, states: Sequence[Any] | None = None, actions: Sequence[Any] | None = None
) -> Process:
    """`transitions` is dense by state, action and next state; or a sparse matrix with a row for each state and action,
    in that order; or a list of sparse matrices, one for each action. `rewards` is by state and action, or shaped like
    dense transitions.

    A reward of minus infinity rules an action out. A state whose rows and rewards are all zero, or all ruled out, is
    terminal.
    """
    from scipy import sparse

    rewards = np.asarray(rewards, float)
    if rewards.ndim not in (2, 3) or not rewards.size or rewards.shape[2:] not in ((), rewards.shape[:1]):
        raise InputError(
            f"must be by state and action, and perhaps next state, not of shape {rewards.shape}.", "rewards"
        )
    count, choices = rewards.shape[:2]
    by_action = isinstance(transitions, list | tuple) and any(map(sparse.issparse, transitions))
    if by_action:
        shape, wanted = tuple({np.shape(each) for each in transitions}) * len(transitions), ((count, count),) * choices
    else:
        shape = np.shape(transitions)
        wanted = (count * choices, count) if len(shape) == 2 else (count, choices, count)
    if (
        shape != wanted
        or len(range(count) if states is None else states) != count
        or len(range(choices) if actions is None else actions) != choices
    ):
        raise InputError(
            f"for {count} states and {choices} actions, these need the shape {wanted} and as many names; they have "
            f"{shape}.",
            "transitions",
        )
    if by_action:
        matrix = sparse.csr_array(sparse.vstack(transitions))[
            np.arange(count * choices).reshape(choices, count).T.ravel()
        ]
    else:
        matrix = sparse.csr_array(transitions if sparse.issparse(transitions) else np.reshape(transitions, (-1, count)))
    allowed = ~np.isneginf(rewards.reshape(count * choices, -1)).all(axis=1)
    sizes = np.diff(matrix.indptr)
    pair, next_state, probability = (
        np.repeat(np.arange(count * choices), sizes),
        matrix.indices,
        matrix.data.astype(float),
    )
    reward = rewards.reshape(count * choices, -1)[pair, next_state if rewards.ndim == 3 else 0]
    earns = np.any(rewards.reshape(count * choices, -1) != 0, axis=1) & (rewards.ndim == 2)
    live = np.repeat(((sizes + earns) * allowed).reshape(count, choices).any(axis=1), choices)
    # An empty row among others is a mistake, and gets an outcome of no chance so that its sum is refused.
    empty = np.flatnonzero(live & allowed & (sizes == 0))
    outcomes = [pair, next_state, probability, reward]
    if len(empty) or not allowed.all():
        outcomes = [np.append(each[allowed[pair]], empty * (each is pair)) for each in outcomes]
    labels = (range(count) if states is None else list(states), range(choices) if actions is None else list(actions))
    return build("the process", *labels, *np.divmod(outcomes[0], choices), *outcomes[1:])


def fold(label: Any) -> str:
    """A label apart from its letter case and spacing. A spreadsheet's 3.0 is 3."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text


def _finder(labels: Sequence[Any]) -> Any:
    folded = {fold(label): position for position, label in enumerate(labels)}
    exact = {str(label): position for position, label in enumerate(labels)}
    return lambda label: exact.get(str(label), folded.get(fold(label)))
