import gymnasium
import numpy as np
import pytest

from riskpath import mdp
from riskpath.mdp import blackjack

RULES = {"plain": (-0.046556, False, False), "sab": (-0.043113, True, False), "natural": (-0.025729, False, True)}


@pytest.mark.parametrize("rules", RULES)
def test_optimal_returns(rules, riskpath):
    found = riskpath("blackjack", "--rules", rules, "--json").json
    assert found["expected_return"] == found["optimal_return"] == pytest.approx(RULES[rules][0], abs=5e-7)
    assert len(found["policy"]) == 280
    assert {"total": 18, "dealer": 1, "usable_ace": True, "hit": True} in found["policy"]


@pytest.mark.parametrize("rules", RULES)
def test_play_agrees_with_gymnasium(rules):
    strategy, count = blackjack.play(rules=rules), 40_000
    hit = {hand[:3]: int(hits) for hand, hits in zip(blackjack.HANDS, strategy.hit, strict=True)}
    good = {hand[:3]: values.max() > 0 for hand, values in zip(blackjack.HANDS, strategy.action_values, strict=True)}
    table = gymnasium.make("Blackjack-v1", sab=RULES[rules][1], natural=RULES[rules][2]).unwrapped
    table.reset(seed=1)
    played = []
    for _ in range(count):
        dealt = seen = table.reset()[0]
        ended = False
        while not ended:
            seen, reward, ended, *_ = table.step(hit[seen])
        played.append((reward, reward > 0, reward == 0, reward * good[dealt], reward * (dealt[0] == 21)))
    stakes, values = strategy.stakes, mdp.solve(strategy.game.process, 1).value_array
    naturals = (strategy.game.deal * values)[len(blackjack.HANDS) :].sum()
    exact = [
        strategy.expected_return,
        stakes.rates["win"],
        stakes.rates["draw"],
        stakes.returns["good_hands"],
        naturals,
    ]
    assert np.all(np.abs(np.mean(played, axis=0) - exact) < 4 * np.std(played, axis=0) / count**0.5)


@pytest.mark.parametrize(("method", "rules"), [("q-learning", "plain"), ("q-learning", "natural"), ("dqn", "natural")])
def test_learners_end_near_the_optimum(method, rules):
    strategy = blackjack.play(method, rules=rules, seed=7)
    assert 0 <= strategy.optimal_return - strategy.expected_return < 0.001
    assert strategy.returns[0] < -0.15
    assert np.abs(strategy.action_values - strategy.optimal_values).mean() < 0.03


def test_the_articles_preset_and_its_report(riskpath, tmp_path):
    found = riskpath("blackjack", "--preset", "article", "--json", "--report", tmp_path / "page.html").json
    assert -0.1 < found["expected_return"] < found["optimal_return"]
    best = blackjack.play().summary()["policy"]
    assert len(found["departures"]) == sum(own != other for own, other in zip(found["policy"], best, strict=True))
    assert "Not optimal" in (tmp_path / "page.html").read_text()


def test_only_stakes_set_after_the_deal_can_win():
    strategy = blackjack.play()
    stakes = strategy.stakes
    assert stakes.returns["flat"] == pytest.approx(strategy.expected_return)
    assert stakes.returns["flat"] < 0 < stakes.returns["good_hands"]
    for name, profits in stakes.profits.items():
        assert profits[-1].mean() == pytest.approx(100 * stakes.returns[name], abs=4 * profits[-1].std() / 1000**0.5)


def test_never_hitting_is_worse():
    assert blackjack.expected_return(blackjack.table_for("plain"), np.zeros(280)) < -0.18
