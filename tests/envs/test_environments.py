import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from riskpath import envs, retire, trade
from riskpath.errors import InputError
from riskpath.retire.model.layout import household_of
from riskpath.trade.account import Record
from riskpath.trade.exits.game import market_of, plain_rules, play
from riskpath.trade.features import returns_of

NAMES = ["riskpath/Retirement-v0", "riskpath/Trading-v0", "riskpath/Exit-v0"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_gymnasiums_checks(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize("name", NAMES)
def test_a_vector_of_one_is_the_single_form_and_resets_as_gymnasium_does(name):
    ours, theirs = gymnasium.make_vec(name, 1), gymnasium.make_vec(name, 1, "sync")
    assert np.array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    ours.action_space.seed(2)
    endings = 0
    for _ in range(600):
        action = ours.action_space.sample()
        own, other = ours.step(action)[:4], theirs.step(action)[:4]
        assert all(map(np.array_equal, own, other))
        assert own[0] in ours.observation_space
        endings += own[2][0] or own[3][0]
    assert endings >= 2


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"risk_aversion": 1, "bequest": 5, "bequest_threshold": 20_000, "time_preference": 0.02},
        {"income": [], "risk_aversion": 1, "partner": {"age": 70, "sex": "female"}},
        {
            "accounts": {"deferred": 2e5, "taxable": 1e5},
            "tax": {"brackets": [(0, 0.2)]},
            "annuity": {"rate": 0.01, "load": 0.2},
            "income": 8000,
        },
    ],
)
def test_mean_reward_is_the_utility_that_is_scored(changes):
    def policy(seen):
        return np.column_stack([0.3 + 0.5 * seen[:, 0], np.zeros(len(seen)), np.full((len(seen), choices - 2), -0.9)])

    plan, count = retire.example().replace(age=75, wealth=300_000, **changes), 20_000
    lives = gymnasium.make_vec(NAMES[0], count, plan=plan)
    choices = lives.single_action_space.shape[0]
    seen, totals, alive = lives.reset(seed=0)[0], np.zeros(count), np.ones(count, bool)
    while alive.any():
        seen, reward, died, *_ = lives.step(policy(seen))
        totals, alive = totals + alive * reward, alive & ~died
    household, score = household_of(plan), envs.score_retirement(policy, plan)
    utility = household.preferences.utility()
    gain = utility(score.certainty_equivalent) - utility(household.typical_spending)
    expected = (1 + household.later_weight[0, 0]) * gain
    assert totals.mean() == pytest.approx(expected, abs=4 * totals.std() / count**0.5)
    assert 0.5 < score.efficiency < 1


def test_the_optimum_scores_one():
    best = retire.solve(retire.example())

    def policy(seen):
        age, cash = (
            60 + round((seen[0, 0] + 1) / 2 * best.household.years),
            1_020_000 * np.exp(seen[:, 1].astype(float)),
        )
        wealth = np.maximum(cash - 20_000, 0)
        return np.column_stack(
            [1 - 2 * np.log(best.spend(age, wealth) / cash) / np.log(0.005), 2 * best.stock_share(age, wealth) - 1]
        )

    assert envs.score_retirement(policy).efficiency == pytest.approx(1, abs=1e-4)


def test_trading_rewards_compound_to_the_accounts_return():
    prices, actions = trade.random_walk(100), np.random.default_rng(0).integers(3, size=99)
    market = gymnasium.make(NAMES[1], prices=prices, short=True, cost=0.002)
    market.reset(seed=0)
    growth = np.prod([1 + market.step(action)[1] for action in actions])
    positions = np.array([0.0, 1, -1])[np.append(actions, actions[-1])]
    assert growth - 1 == pytest.approx(Record(positions[None], returns_of(prices), 0.002, 252).total_return)
    with pytest.raises(gymnasium.error.ResetNeeded):
        market.step(0)


@pytest.mark.parametrize("seed", range(8))
def test_exit_rewards_are_the_games(seed):
    prices, settings = trade.random_walk(80, seed, volatility=0.02), trade.ExitSettings()
    expected = play(market_of(prices, settings), np.array([59]), plain_rules(settings)["hold_10"], settings)
    game, age, ended = gymnasium.make(NAMES[2], prices=prices), 0, False
    game.reset(seed=0)
    while not ended:
        _, reward, ended, *_ = game.step(int(age == 10))
        age += 1
    assert reward == pytest.approx(expected.returns[0] * 0.99 ** (expected.exits[0] - 59))


@pytest.mark.parametrize(("name", "action"), [(NAMES[0], [np.nan, 0]), (NAMES[0], [0]), (NAMES[1], 2), (NAMES[2], 0.5)])
def test_impossible_actions(name, action):
    environment = gymnasium.make(name).unwrapped
    environment.reset(seed=0)
    with pytest.raises(InputError, match="action"):
        environment.step(action)
