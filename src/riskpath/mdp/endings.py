"""Whether an undiscounted process ends. Its values mean nothing unless it does."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from riskpath.arrays import Array, Floats
from riskpath.compilation import cached_njit
from riskpath.errors import InputError
from riskpath.mdp.process import Process

_CURE = "With no discount, every state must lead to a terminal one. Give a discount below 1, or a horizon."


def ended(process: Process) -> Array:
    """Terminal states, and those that only lead to themselves with no reward, as many tables write an end."""
    origin = process.state_of[process.pair_of]
    moves = (process.next_states != origin) | (process.outcome_rewards != 0)
    return np.bincount(origin, moves, len(process.states)) == 0


def way_to_end(process: Process, over: Array, usable: Array) -> Array:
    """For each state, a pair that leads toward an end; or -1 where it has ended, or where there is none.

    Parameters
    ----------
    process
        The process.
    over
        Whether each state is an end.
    usable
        The pairs to choose among.
    """
    states = len(over)
    graph = _backward_graph(process, over, usable)
    distances = csgraph.dijkstra(graph, indices=graph.shape[0] - 1, unweighted=True)
    owners = process.state_of[usable]
    may_get_closer = usable[distances[states + usable] < distances[owners]]

    # A pair that gets closer only by a slip could take exponentially long, so take the one that is closest on average.
    next_distances = np.minimum(distances[process.next_states], len(distances))
    mean_distances = np.bincount(process.pair_of, process.probabilities * next_distances)
    closest_first = may_get_closer[np.argsort(mean_distances[may_get_closer], kind="stable")]
    served, firsts = np.unique(process.state_of[closest_first], return_index=True)
    chosen = np.full(states, -1)
    chosen[served] = closest_first[firsts]
    return chosen


def refuse_endless(process: Process, over: Array, chosen: "Array | None" = None) -> None:
    """Refuse a process with a state that never reaches one that is `over`: by any actions, or by the `chosen` pairs."""
    usable = np.arange(len(process.action_of)) if chosen is None else chosen[chosen >= 0]
    graph = _backward_graph(process, over, usable)
    predecessors = csgraph.breadth_first_order(graph, graph.shape[0] - 1)[1]
    endless = predecessors[: len(over)] < 0
    if not endless.any():
        return
    # Follow the process until it repeats itself, so as to name a state in the loop.
    taken = process.first_pairs if chosen is None else chosen
    state = int(np.argmax(endless))
    met = set()
    while state not in met:
        met.add(state)
        state = int(process.next_states[process.rows[taken[state]]])
    cause = "never ends, whatever is done next." if chosen is None else "never ends, and earns without limit."
    raise InputError(f"{cause} {_CURE}", process.place(taken[state]))


def refuse_idling(process: Process, over: Array, values: Floats, slack: float) -> None:
    """Where ending costs something and going round for ever costs nothing, the best that can be done is not to end.

    That takes a set of states which pairs as good as the best, to within `slack`, need never leave.
    """
    later = np.bincount(process.pair_of, process.probabilities * values[process.next_states])
    tied = (process.rewards + later >= values[process.state_of] - slack) & ~over[process.state_of]
    costly = values[process.state_of] < -slack
    if not np.any(tied & costly):
        return
    count = len(values)
    origins = process.state_of[process.pair_of]
    moves_away = np.bincount(process.pair_of, origins != process.next_states) > 0
    arrivals = _graph(process.next_states, process.pair_of, max(count, len(tied)))
    while np.any(tied & costly):
        used = tied[process.pair_of]
        groups = csgraph.connected_components(
            _graph(origins[used], process.next_states[used], count), connection="strong"
        )[1]
        group_of = groups[process.state_of]
        leaves = tied & (np.bincount(process.pair_of, groups[origins] != groups[process.next_states]) > 0)
        is_closed = np.bincount(group_of, leaves, count) == 0
        for pair in np.flatnonzero(tied & costly & is_closed[group_of]).tolist():
            raise InputError(f"never ends, and does better than any way of ending. {_CURE}", process.place(pair))
        is_costly = np.bincount(group_of, tied & costly, count) > 0
        tied &= ~leaves & is_costly[group_of]
        ways_out = np.bincount(process.state_of[tied & moves_away], minlength=count)
        _drop_dead_ends(
            arrivals.indptr.astype(np.int64), arrivals.indices.astype(np.int64), process.state_of, ways_out, tied
        )


@cached_njit(nogil=True)
def _drop_dead_ends(starts: Array, arriving_pairs: Array, state_of: Array, ways_out: Array, tied: Array) -> None:
    """A pair that may reach a state with no way out is in no loop. Dropping it can leave its own state with none.

    Following that through here takes one pass over a chain, where regrouping would take one for each state.
    """
    dead_ends = [state for state in range(len(ways_out)) if ways_out[state] == 0]
    while dead_ends:
        dead_end = dead_ends.pop()
        for pair in arriving_pairs[starts[dead_end] : starts[dead_end + 1]]:
            state = state_of[pair]
            if tied[pair] and state != dead_end:
                tied[pair] = False
                ways_out[state] -= 1
                if ways_out[state] == 0:
                    dead_ends.append(state)


def _backward_graph(process: Process, over: Array, usable: Array) -> sparse.csr_array:
    """From a root to the ended states, from each state to the pairs that may reach it, and from those to their states.

    The nodes are the states, then the pairs, then the root.
    """
    states = len(over)
    root = states + len(process.action_of)
    sources = np.concatenate([np.full(over.sum(), root), process.next_states, states + usable])
    targets = np.concatenate([np.flatnonzero(over), states + process.pair_of, process.state_of[usable]])
    return _graph(sources, targets, root + 1)


def _graph(sources: Array, targets: Array, nodes: int) -> sparse.csr_array:
    links = sources.astype(np.int32), targets.astype(np.int32)
    return sparse.csr_array((np.ones(len(sources)), links), shape=(nodes, nodes))
