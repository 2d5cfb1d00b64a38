import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

from riskpath import mdp
from riskpath.errors import InputWarning

METHODS = ["modified-policy-iteration", "policy-iteration", "value-iteration"]
HEADER = "state,action,next_state,probability,reward\n"
TWO = HEADER + "a,stay,a,1,1\na,go,b,0.5,4\na,go,end,0.5,2\nb,stay,b,0.25,-1\nb,stay,end,0.75,3\n"


def table(text):
    return pd.read_csv(io.StringIO(text))


def dense(seed, states, actions, ending=0.0):
    random = np.random.default_rng(seed)
    moves = random.dirichlet(np.full(states + 1, 0.3), (states + 1, actions)) * (1 - ending)
    moves[..., -1] += ending
    moves[-1] = 0
    rewards = random.normal(size=(states + 1, actions))
    rewards[-1] = 0
    return moves, rewards


def by_trying_every_policy(moves, rewards, discount):
    rows = np.arange(len(moves))
    policies = itertools.product(range(moves.shape[1]), repeat=len(moves))
    return np.max(
        [np.linalg.solve(np.eye(len(rows)) - discount * moves[rows, each], rewards[rows, each]) for each in policies],
        axis=0,
    )


@given(
    st.integers(0, 10**6),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([0, 0.5, 0.95, 0.999, 1]),
    st.sampled_from(METHODS),
)
def test_every_method_is_within_its_bound_of_the_best_of_all_policies(seed, states, actions, discount, method):
    moves, rewards = dense(seed, states, actions, 0.05 * (discount == 1))
    process = mdp.from_arrays(moves, rewards)
    solution = mdp.solve(process, discount, method=method)
    best = by_trying_every_policy(moves, rewards, discount)
    assert np.abs(solution.value_array - best).max() <= solution.error_bound + 1e-11 <= 1.1e-6
    assert mdp.evaluate(process, solution.policy, discount).value_array == pytest.approx(best, abs=1e-5)
    assert solution.terminal_states == [states]


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([0.9, 1]))
def test_backward_induction_is_the_plain_recursion(seed, horizon, discount):
    moves, rewards = dense(seed, 6, 3)
    values = np.array([5.0, 0, 0, 0, 0, 0, 0])
    for _ in range(horizon):
        choices = rewards + discount * moves @ values
        values = choices.max(axis=1)
    solution = mdp.solve(mdp.from_arrays(moves, rewards), discount, horizon=horizon, final_values={0: 5})
    assert solution.value_array[0] == pytest.approx(values, abs=1e-12)
    assert list(solution.policy.values())[:-1] == choices.argmax(axis=1).tolist()[:-1]
    assert len(solution.table()["step"]) == 7 * horizon


@pytest.mark.parametrize("discount", [0.95, 0.999])
@pytest.mark.parametrize("reach", [1, 8, 150, 1500])
@pytest.mark.parametrize("shuffled", [False, True])
def test_sparse_processes_of_every_shape(discount, reach, shuffled):
    random, count = np.random.default_rng(reach), 3000
    names = random.permutation(count) if shuffled else np.arange(count)
    later = names[(np.argsort(names).repeat(3)[:, None] + random.integers(-reach, reach + 1, (3 * count, 4))) % count]
    chances, rewards = random.dirichlet(np.ones(4), 3 * count), random.random((count, 3))
    moves = sparse.csr_array(
        (chances.ravel(), (np.arange(3 * count).repeat(4), later.ravel())), shape=(3 * count, count)
    )
    solution = mdp.solve(mdp.from_arrays(moves, rewards), discount)
    # The policy's own values, found by another solver, leave nothing to improve on.
    own = spsolve(
        (sparse.eye_array(count) - discount * moves[solution.chosen]).tocsc(), rewards.ravel()[solution.chosen]
    )
    assert np.abs(solution.value_array - own).max() <= 1e-6
    assert (rewards + discount * (moves @ own).reshape(count, 3)).max(axis=1) == pytest.approx(own, abs=1e-8)


def test_a_long_fair_walk_with_no_discount():
    count = 2000
    inner = np.arange(1, count)
    moves = sparse.csr_array(
        (np.full(2 * len(inner), 0.5), (np.tile(inner, 2), np.append(inner - 1, inner + 1))), shape=(count + 1,) * 2
    )
    solution = mdp.solve(mdp.from_arrays(moves, (np.arange(count + 1) % count > 0)[:, None]), 1)
    assert solution.value_array[inner] == pytest.approx(inner * (count - inner), rel=1e-8)


def test_array_layouts_agree():
    moves, rewards = dense(1, 5, 3)
    rewards[2, 1] = -np.inf
    layouts = [
        moves,
        sparse.csr_array(moves.reshape(-1, 6)),
        [sparse.csr_array(moves[:, action]) for action in range(3)],
    ]
    found = [mdp.solve(mdp.from_arrays(layout, rewards), 0.9).value_array for layout in layouts]
    assert found == [pytest.approx(by_trying_every_policy(moves, rewards.clip(-1e3), 0.9), abs=1e-8)] * 3


def test_a_policy_that_draws_lots():
    found = mdp.evaluate(table(TWO), {"a": {"stay": 0.5, "go": 0.5}}, 0.8).values
    assert found == pytest.approx({"b": 2.5, "a": (0.5 + 1.5 + 0.2 * 2.5) / 0.6, "end": 0})


@pytest.mark.parametrize(
    "text",
    [
        TWO,
        TWO.replace(",", ";").replace(".", ","),
        "My process\n\n"
        + TWO.replace(HEADER, "State,Action,Next State,Probability,Reward\n").replace("0.25", "25%")
        + ",,,,\n",
        "reward,probability,next_state,action,state\n"
        + "".join(",".join(row.split(",")[::-1]) + "\n" for row in TWO.split()[1:]),
    ],
)
def test_files_as_saved(text, write, riskpath):
    found = riskpath("mdp", "solve", write("process.csv", text), "--discount", 0.8, "--json").json
    assert found["values"] == pytest.approx({"a": 5, "b": 2.5, "end": 0})
    assert (found["policy"], found["terminal_states"]) == ({"a": "stay", "b": "stay", "end": None}, ["end"])


def test_a_state_spelt_two_ways_is_not_taken_for_an_end():
    with pytest.warns(InputWarning, match="'B' as 'b'"):
        assert mdp.solve(table(TWO.replace("go,b", "go,B")), 0.5).values["a"] == pytest.approx(3 + 0.25 * 2 / 0.875)


def test_words_that_a_spreadsheet_would_sum_are_states(write):
    text = HEADER + "healthy,wait,total disability,1,1\ntotal disability,wait,dead,1,2\n"
    assert mdp.solve(write("process.csv", text), 0.5).values["healthy"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,go,b,0.5,1\na,go,a,0.4,1", [], "state a, action go: the probabilities sum to 0.9"),
        ("a,go,b,1.5,1\na,go,a,-0.5,1", [], "state a, action go: the probability of a is -0.5"),
        ("a,go,b,1,1\nb,back,a,1,0", ["--discount", 1], "state a, action go: never ends"),
        (
            "a,go,end,1,1\na,loop,a,1,0.1",
            ["--discount", 1],
            "state a, action loop: never ends, and earns without limit",
        ),
        ("a,go,end,1,-1\na,loop,a,1,0", ["--discount", 1], "state a, action loop: never ends, and does better"),
        ("a,go,b,1,1\nb,go,a,1,0", ["--method", "value-iteration", "--max-iterations", 3], "after 3 iterations"),
        ("a,go,b,1,1\nb,go,a,1,0", ["--tolerance", 1e-30], "rounding alone"),
        (
            "a,x,end,1e-8,1\na,x,a,0.99999999,1\na,y,end,1e-8,1\na,y,a,0.99999999,1.01",
            ["--discount", 1],
            "rounding alone",
        ),
        ("a,go,b,1,much", [], "row 2, column reward"),
        ("a,go,b,1,1", ["--discount", 5], "discount: must be from 0 to 1"),
    ],
)
def test_refusals(rows, options, message, write, riskpath):
    result = riskpath("mdp", "solve", write("process.csv", HEADER + rows), "--discount", 0.9, *options)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_names_stay_text_in_the_report(write, riskpath, tmp_path):
    file = write("process.csv", HEADER + "<img src=x>,<b>go,=1+1,1,1\n")
    for command in ("solve", "learn"):
        assert riskpath("mdp", command, file, "--discount", 0.9, "--report", tmp_path / "page.html").code == 0
        page = (tmp_path / "page.html").read_text()
        assert "&lt;img src=x&gt;" in page
        assert "<img src=x" not in page
