import gymnasium
import jax
import numpy as np
import pytest

from riskpath import envs, trade  # noqa: F401  Importing envs registers the environments.
from riskpath.errors import InputError
from riskpath.trade.objectives import Objective

NAMES = ["riskpath/Retirement-v0", "riskpath/Trading-v0", "riskpath/Exit-v0"]
TRADING = NAMES[1]


@pytest.mark.parametrize("limit", [None, 1, 7])
@pytest.mark.parametrize("name", NAMES)
def test_seeds_masks_and_limits_work_as_in_gymnasiums_own_vector(name, limit):
    both = [gymnasium.make_vec(name, 3, mode, max_episode_steps=limit) for mode in ("vector_entry_point", "sync")]
    assert np.array_equal(*(each.reset(seed=[5, 1, 9])[0] for each in both))
    both[0].action_space.seed(0)
    resets = {10: None, 25: 40, 40: [3, None, 4], 55: [None, 8, 2]}
    for step in range(70):
        action = both[0].action_space.sample()
        own, other = (each.step(action)[:4] for each in both)
        for found, expected in zip(own, other, strict=True):
            assert found == pytest.approx(expected)
        if step in resets:
            mask = np.array([step % 2 == 0, True, False])
            assert np.array_equal(*(each.reset(seed=resets[step], options={"reset_mask": mask})[0] for each in both))


def test_a_mask_leaves_the_other_episodes_alone():
    market = gymnasium.make_vec(TRADING, 3)
    market.reset(seed=0)
    before = market.step(np.ones(3))[0]
    after = market.reset(seed=1, options={"reset_mask": np.array([False, True, False])})[0]
    assert np.array_equal(after[[0, 2]], before[[0, 2]])
    assert after[:, -1].tolist() == [1, 0, 1]


@pytest.mark.parametrize("arguments", [{"seed": [1, 2]}, {"options": {"reset_mask": np.array([0, 1, 1])}}])
def test_impossible_resets(arguments):
    with pytest.raises(InputError, match="each of 3 episodes"):
        gymnasium.make_vec(TRADING, 3).reset(**arguments)


@pytest.mark.parametrize("name", ["sharpe", "downside", "utility"])
def test_rewards_are_the_trainers_objective(name):
    prices, actions = trade.random_walk(30), np.random.default_rng(0).integers(3, size=29)
    plain, shaped = (
        gymnasium.make_vec(TRADING, 1, prices=prices, short=True, **more) for more in ({}, {"objective": name})
    )
    plain.reset(seed=0)
    shaped.reset(seed=0)
    moves = np.append(0, prices.close[0, 1:] / prices.close[0, :-1] - 1)
    objective, unit, moments = Objective(name, 3.0), np.sqrt(np.mean(moves**2)), (0.0, 0.5)
    with jax.enable_x64():
        for action in actions:
            net = plain.step([action])[1][0]
            if name == "utility":
                expected = (1 - (1 + net) ** -2) / 2
            else:
                expected = float(objective.differential(moments, net, unit, 0.1))
            assert shaped.step([action])[1][0] == pytest.approx(expected)
            terms = objective.terms(net, unit)
            moments = tuple(0.99 * old + 0.01 * float(new) for old, new in zip(moments, terms, strict=True))


def test_a_learners_setting_is_refused_and_not_ignored():
    with pytest.raises(InputError, match="hidden: is for the built-in learners"):
        gymnasium.make(TRADING, hidden=4)


def test_a_wiped_out_episode_ends():
    markets = gymnasium.make_vec(TRADING, 2, prices=trade.Prices.of([1, 2.5, 2.6, 2.7]), short=True, cost=0)
    markets.reset(seed=0)
    _, reward, terminated, *_ = markets.step([2, 1])
    assert (reward.tolist(), terminated.tolist()) == ([-1, 1.5], [True, False])
