"""With no discount, work grows in line with the states. It is counted in passes over the process, never timed."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse import csgraph

from riskpath import InputError, mdp
from riskpath.mdp import sweeps
from riskpath.mdp.process import build

METHODS = ["modified-policy-iteration", "policy-iteration", "value-iteration"]
ORDERS = ["forward", "backward", "shuffled"]


def actions_of(shape, end):
    """For each action, its outcomes: the next state, the chance and the reward, by state."""
    state = np.arange(end)
    up, down, last = state + 1, np.maximum(state - 1, 0), state == end - 1

    def walk(chance, reward=-1):
        return [(up, chance, reward), (down, 1 - chance, reward)]

    def stop(reward):
        return [(end, 1, reward)]

    along_rail = [(np.minimum(state + 2, end), 0.6, -1 - state % 2), (np.maximum(state - 2, 0), 0.4, -1 - state % 2)]
    return {
        "chain": [walk(0.6)],
        "chain with slips": [walk(0.2), walk(0.8)],
        "chain with dear exits": [walk(0.6), stop(-2.5 * end)],
        "fair walk to a prize": [stop(0), [(up, 0.5, last), (np.where(state == 0, end, down), 0.5, 0)]],
        "free waiting": [[(state, 1, 0)], stop(0), [(up, 0.6, last), (down, 0.4, 0)]],
        "chain with restarts": [[(up, 1 - 1 / end, -1), (0, 1 / end, -1)], stop(-10 * end)],
        "ladder": [along_rail, [(state ^ 1, 1, -0.1)], stop(-10 * end)],
        "ring with one cheap exit": [[(up % end, 1, -1)], stop(-5 * end * (state != end // 2))],
        "small cycles": [[(np.where(state % 5 == 4, state - 4, up), 0.5, -1), (up, 0.5, -1)]],
        "ladder with free rungs": [along_rail, [(state ^ 1, 1, 0)]],
    }[shape]


SHAPES = [
    *("chain", "chain with slips", "chain with dear exits", "fair walk to a prize", "free waiting"),
    *("chain with restarts", "ladder", "ring with one cheap exit", "small cycles"),
]


def process_of(shape, end, order):
    outcomes = [
        np.broadcast_arrays(np.arange(end), action, *outcome)
        for action, each in enumerate(actions_of(shape, end))
        for outcome in each
    ]
    state, action, later, chance, reward = map(np.concatenate, zip(*outcomes, strict=True))
    numbers = np.arange(end + 1)
    names = {"forward": numbers, "backward": numbers[::-1], "shuffled": np.random.default_rng(0).permutation(numbers)}
    name = names[order]
    return build(shape, range(end + 1), range(3), name[state], action, name[later], chance * 1.0, reward * 1.0)


def by_linear_programming(process):
    pairs, states = len(process.rewards), len(process.states)
    moves = sparse.csr_array((process.probabilities, (process.pair_of, process.next_states)), (pairs, states))
    own = sparse.csr_array((np.ones(pairs), (np.arange(pairs), process.state_of)), (pairs, states))
    bounds = [(0, 0) if ends else (None, None) for ends in process.terminal]
    return linprog(np.ones(states), moves - own, -process.rewards, bounds=bounds).x


@pytest.fixture
def passes(monkeypatch):
    counts = Counter()

    def count(module, name, weight=lambda arguments: 1):
        function = getattr(module, name)

        def counted(*arguments, **options):
            counts[name] += weight(arguments)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, counted)

    count(sweeps, "sweep", lambda arguments: arguments[5])
    count(sweeps, "back_up")
    count(csgraph, "connected_components")
    return counts


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_values_are_those_of_the_linear_programme(shape, order):
    process = process_of(shape, 200, order)
    expected = by_linear_programming(process)
    for method in METHODS:
        solution = mdp.solve(process, 1, method=method)
        assert solution.value_array == pytest.approx(expected, rel=1e-7, abs=1e-6)
    assert mdp.evaluate(process, solution.policy, 1).value_array == pytest.approx(expected, rel=1e-7, abs=1e-6)


@pytest.mark.parametrize(("order", "method"), list(zip(ORDERS, METHODS, strict=True)))
@pytest.mark.parametrize("shape", SHAPES)
def test_a_long_process_takes_far_fewer_passes_than_it_has_states(shape, order, method, passes):
    mdp.solve(process_of(shape, 20_000, order), 1, method=method)
    assert passes["connected_components"] <= 2
    assert passes["back_up"] <= (1020 if method == "value-iteration" else 20)
    assert passes["sweep"] < 10_000


def test_the_expected_length_of_a_long_chain():
    end = 50_000
    values = mdp.solve(process_of("chain", end, "forward"), 1).value_array
    # The mean time to step up from state k is 5 (1 - (2/3)^(k + 1)).
    assert values[0] == pytest.approx(-(5 * end - 10), rel=1e-9)


def test_free_rungs_on_a_costly_ladder_are_refused_at_once(passes):
    with pytest.raises(InputError, match="action 1: never ends, and does better"):
        mdp.solve(process_of("ladder with free rungs", 5000, "forward"), 1)
    assert passes["connected_components"] <= 2
