"""Whether an undiscounted process ends. Its values mean nothing unless it does."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.mdp.process import Process

_CURE = "With no discount, every state must lead to a terminal one. Give a discount below 1, or a horizon."


def ended(process: Process) -> Array:
    """Terminal states, and those that only lead to themselves with no reward, as many tables write an end."""
    origin = process.state_of[process.pair_of]
    moves = (process.next_states != origin) | (process.outcome_rewards != 0)
    return np.bincount(origin, moves, len(process.states)) == 0


def way_to_end(process: Process, over: Array, chosen: "Array | None" = None) -> Array:
    """A choice of actions that is sure to end, from among all or only the `chosen`. Refuses if there is none."""
    states, pairs = len(process.states), len(process.action_of)
    usable = np.arange(pairs) if chosen is None else chosen[chosen >= 0]
    # Backwards from one root, through ended states, to the pairs that may reach them, to those pairs' states.
    root = states + pairs
    sources = np.concatenate([np.full(over.sum(), root), process.next_states, states + usable])
    targets = np.concatenate([np.flatnonzero(over), states + process.pair_of, process.state_of[usable]])
    graph = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(root + 1, root + 1))
    through = csgraph.breadth_first_order(graph, root)[1][:states].astype(np.int64)
    if np.any(through < 0):
        taken, state, met = process.first_pairs if chosen is None else chosen, int(np.argmax(through < 0)), set()
        while state not in met:
            met.add(state)
            state = int(process.next_states[process.rows[taken[state]]])
        cause = "never ends, whatever is done next." if chosen is None else "never ends, and earns without limit."
        raise InputError(f"{cause} {_CURE}", process.place(taken[state]))
    return np.where(over, -1, through - states)


def refuse_idling(process: Process, over: Array, values: Floats, slack: float) -> None:
    """Where ending costs something and going round for ever costs nothing, the best that can be done is not to end."""
    later = np.bincount(process.pair_of, process.probabilities * values[process.next_states])
    tied = (process.rewards + later >= values[process.state_of] - slack) & ~over[process.state_of]
    origin, count = process.state_of[process.pair_of], len(values)
    while np.any(tied & (values[process.state_of] < -slack)):
        used = tied[process.pair_of]
        graph = sparse.csr_array((np.ones(used.sum()), (origin[used], process.next_states[used])), shape=(count, count))
        group = csgraph.connected_components(graph, connection="strong")[1]
        leaves = np.bincount(process.pair_of, group[origin] != group[process.next_states]) > 0
        if not np.any(tied & leaves):
            pair = int(np.argmax(tied & (values[process.state_of] < -slack)))
            raise InputError(f"never ends, and does better than any way of ending. {_CURE}", process.place(pair))
        tied &= ~leaves
