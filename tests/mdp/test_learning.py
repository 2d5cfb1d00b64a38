from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

from riskpath import mdp
from riskpath.errors import InputError

LAPSE = Path(__file__).parents[2] / "examples/lapse.csv"


def logged(count, seed):
    """Moves of the example, each from a random state and action."""
    rows = pd.read_csv(LAPSE)
    return rows.sample(count, replace=True, weights="probability", random_state=seed).drop(columns="probability")


@pytest.mark.parametrize("method", ["q-learning", "evaluate-improve"])
@pytest.mark.parametrize("seed", [0, 1])
def test_learners_find_the_optimum(method, seed):
    exact, learned = mdp.solve(LAPSE, 0.95), mdp.learn(LAPSE, 0.95, method=method, seed=seed)
    assert learned.policy == exact.policy == {"content": "wait", "wavering": "discount", "lapsed": None}
    assert learned.values == pytest.approx(exact.values, rel=0.01)
    assert learned.policy_loss == pytest.approx(0, abs=1e-5)
    assert learned.errors[-1] < learned.errors[5] / 20


def test_td_values_the_policy_given():
    policy = {"content": "discount", "wavering": {"wait": 0.5, "discount": 0.5}}
    learned = mdp.learn(LAPSE, 0.95, method="td", policy=policy)
    assert learned.values == pytest.approx(mdp.evaluate(LAPSE, policy, 0.95).values, rel=0.01)


def test_a_log_gives_its_own_frequencies_and_honest_standard_errors():
    truth, misses = mdp.solve(LAPSE, 0.95).values["content"], []
    for seed in range(40):
        learned = mdp.learn(logged(8000, seed), 0.95, steps=1_000_000)
        place = list(learned.values).index("content")
        assert learned.value_array == pytest.approx(learned.exact, rel=0.02)
        misses.append((learned.values["content"] - truth) / learned.standard_errors[place])
    assert 0.7 < np.sqrt(np.mean(np.square(misses))) < 1.4


def test_a_log_may_be_counted_and_scored_against_the_truth(write, riskpath):
    counted = logged(50_000, 1).value_counts().reset_index().to_csv(index=False)
    found = riskpath("mdp", "learn", write("log.csv", counted), "--discount", 0.95, "--truth", LAPSE, "--json").json
    assert found["exact_values"] == pytest.approx(mdp.solve(LAPSE, 0.95).values)
    assert found["values"] == pytest.approx(found["exact_values"], rel=0.05)


def test_a_gymnasium_environment():
    environment = gymnasium.make("FrozenLake-v1")
    rows = [
        (state, action, "end" if ended else later, chance, reward)
        for state, actions in environment.unwrapped.P.items()
        for action, outcomes in actions.items()
        for chance, later, reward, ended in outcomes
    ]
    truth = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"]).astype(
        {"next_state": str}
    )
    learned = mdp.learn(environment, 0.95, truth=truth)
    assert learned.values[0] == pytest.approx(mdp.solve(truth, 0.95).values["0"], abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sarsa"}, "method: must be one of"),
        ({"method": "td"}, "state content: is given no action"),
        ({"method": "td", "policy": {"content": "fly"}}, "state content, action fly"),
        ({"steps": 5}, "steps: must be from"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        mdp.learn(LAPSE, 0.9, **options)


@pytest.mark.parametrize("name", ["count", "Lives", "n", "Number of policies"])
def test_counts_under_other_names(name):
    rows = [("a", "a", 90, 1), ("a", "dead", 10, 0), ("a", "lapsed", 0, 0)]
    log = pd.DataFrame(rows, columns=["state", "next_state", name, "reward"])
    assert mdp.learn(log, 0.9, steps=1000).exact[0] == pytest.approx(0.9 / 0.19)


@pytest.mark.parametrize("discount", [0.99, 1])
def test_noise_does_not_make_waiting_seem_to_pay(discount):
    rows = [("a", "wait", "a", 1, 0), ("a", "go", "end", 0.5, 5), ("a", "go", "end", 0.5, 0)]
    learned = mdp.learn(
        pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"]), discount
    )
    assert (learned.policy["a"], learned.values["a"]) == ("go", pytest.approx(2.5, abs=0.02))
