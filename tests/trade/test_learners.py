from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskpath import trade
from riskpath.errors import InputError, InputWarning
from riskpath.trade import online, policy
from riskpath.trade.account import Returns
from riskpath.trade.artificial import informed_record
from riskpath.trade.features import Bars
from riskpath.trade.objectives import Objective

METHODS = {
    "staged": {},
    "batch": {"training": "batch", "hidden": 3, "objective": "downside"},
    "online": {"training": "online", "objective": "utility", "declining": True},
    "online, delayed": {"training": "online", "delay": 2, "hidden": 2},
    "sdr": {"method": "sdr", "objective": "profit"},
    "naive sdr": {"method": "sdr", "recurrent": False},
    "q": {"method": "q", "committee": 1},
    "forecast": {"method": "forecast", "delay": 1},
}
STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", [*METHODS, "portfolio"])
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), last=st.integers(305, 590))
def test_later_prices_change_no_position(name, seed, last):
    random, prices = (
        np.random.default_rng(seed),
        trade.artificial_prices(600, seed, assets=3 if name == "portfolio" else 1),
    )
    prices = replace(prices, inputs={"news": random.normal(size=600)})
    noise = np.exp(random.normal(0, 0.05, prices.close.shape)) ** (np.arange(600) > last)
    other = replace(prices, close=prices.close * noise, inputs={"news": prices.inputs["news"] * noise[0]})
    options = {
        "test_from": 290,
        "epochs": 8,
        "refit": 70,
        "cash_rate": 0.02,
        "short": name != "portfolio",
    } | METHODS.get(name, {})
    own, changed, cut = (trade.walk_forward(each, **options) for each in (prices, other, prices.part(slice(last + 1))))
    assert np.array_equal(own.positions[:, : last - 289], changed.positions[:, : last - 289])
    assert np.array_equal(own.positions[:, : last - 289], cut.positions)
    assert np.all(np.diff([record.total_return for record in own.by_cost.values()]) <= 0)
    today = own.trader.signal(prices.part(slice(last + 1))).position
    assert (list(today.values()) if name == "portfolio" else [today]) == own.positions[:, last - 290].tolist()


@pytest.mark.parametrize("name", METHODS)
def test_every_method_finds_real_trends(name):
    run = trade.walk_forward(trade.artificial_prices(seed=3), short=True, cost=0.0005, refit=5000, **METHODS[name])
    assert run.skill.found
    assert run.record.sharpe > 0.55 * informed_record(run.prices, run.record).sharpe


def test_rrl_comes_near_the_informed_trader_and_trades_less_as_cost_rises():
    turnover = []
    for cost, share in ((0.002, 0.9), (0.005, 0.8), (0.01, 0.6)):
        runs = [
            trade.walk_forward(trade.artificial_prices(seed=seed), short=True, cost=cost, refit=2500)
            for seed in range(100, 108)
        ]
        assert sum(run.record.sharpe for run in runs) > share * sum(
            informed_record(run.prices, run.record).sharpe for run in runs
        )
        turnover.append(np.mean([run.record.traded for run in runs]))
    assert turnover == sorted(turnover, reverse=True)


def test_random_walks_show_no_skill():
    assert sum(trade.walk_forward(trade.random_walk(1000, seed), refit=250).skill.found for seed in range(60)) <= 3


@pytest.mark.parametrize("hidden", [0, 2])
@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_the_recursive_gradient_is_the_batch_one(hidden, seed):
    random, count, cost, step = np.random.default_rng(seed), 50, 0.003, 1e-9
    weights = {
        name: random.normal(0, 0.4, each.shape)
        for name, each in policy.committee_weights(random, 1, 3, hidden, 2).items()
    }
    features, returns = random.normal(size=(1, 3, count)), random.normal(0, 0.01, count)

    def profit(weights):
        total = before = 0
        for drive, move in zip(np.asarray(policy.drive(weights, features))[0], returns, strict=True):
            side = np.tanh(drive + weights["feedback"] * before)
            total, before = total + (1 + before * move) * (1 - cost * abs(side - before)) - 1, side
        return total.sum()

    with jax.enable_x64():
        rule = online.Rule(Objective("profit", 0), True, False, False)
        state = {
            name: each * np.float64(1) if name != "bars" else each
            for name, each in online.first_state(weights, 1).items()
        }
        bars = Bars(features, Returns(returns[None], 0 * returns, 0 * returns))
        later = online.learn_online(rule, np.array([step, 0, cost]), state, (bars, features), count)[0]
    for name, weight in weights.items():
        nudge = 1e-6 * random.normal(size=weight.shape)
        batch = (profit(weights | {name: weight + nudge}) - profit(weights | {name: weight - nudge})) / 2e-6
        assert np.sum((np.asarray(later[name]) - weight) / step * nudge / 1e-6) == pytest.approx(batch, abs=2e-6)


@given(st.floats(-0.3, 0.3), st.floats(0.2, 2), st.floats(-3, 3))
def test_differential_forms_are_moody_and_saffells(mean, square, gain):
    def found(name):
        return float(Objective(name, 0).differential((jnp.float32(mean), jnp.float32(square)), jnp.float32(gain), 1.0))

    sharpe = (square * (gain - mean) - mean * (gain**2 - square) / 2) / (square - mean**2) ** 1.5
    downside = (square * (gain - mean / 2) - mean * min(gain, 0) ** 2 / 2) / square**1.5
    assert (found("sharpe"), found("downside")) == pytest.approx((sharpe, downside), abs=1e-4, rel=1e-4)


def test_an_input_counts_only_once_it_is_published():
    prices = trade.random_walk(2000)
    tomorrow = np.append(np.diff(np.log(prices.close[0])), 0)
    table = pd.DataFrame({"date": prices.times, "close": prices.close[0], "tip": tomorrow})
    early, late = (trade.walk_forward(trade.read_prices(table, inputs=[name]), refit=1000) for name in ("tip:0", "tip"))
    assert early.record.sharpe > 5 > late.record.sharpe
    assert early.influence["tip"][-1] == 1 > 3 * early.influence["Trend, 64 bars"][-1]


def test_a_portfolio_learns_too():
    run = trade.walk_forward(trade.artificial_prices(4000, assets=3), refit=2000)
    assert run.skill.found
    assert run.record.sharpe > run.baselines["buy_and_hold"].sharpe + 2
    assert run.positions.min() >= 0
    assert run.positions.sum(axis=0).max() <= 1 + 1e-6


def test_a_sweep_picks_by_the_past():
    prices, vary = trade.artificial_prices(3000), {"spans": ["1024", "8 16"], "lags": [0]}
    found = trade.sweep(prices, vary, method="forecast", short=True, refit=500)
    assert (found.best, found.skill.trials, found.skill.found) == (1, 2, True)
    assert np.array_equal(
        found.chosen.positions, np.hstack([found.records[0].positions[:, :500], found.records[1].positions[:, 500:]])
    )
    with pytest.raises(InputError, match="cost: is a fact of the market"):
        trade.sweep(prices, {"cost": [0.001, 0]})


def test_recent_prices_are_enough_for_a_signal():
    run = trade.walk_forward(trade.artificial_prices(4000), short=True, refit=1000)
    for last in range(3500, 4000, 50):
        assert (
            run.trader.signal(run.prices.part(slice(last - 1600, last + 1))).position == run.positions[0, last - 2000]
        )
    with pytest.warns(InputWarning, match="close call"):
        run.trader.signal(run.prices.part(slice(-300, None)))
    for part, message in (
        (slice(-50, None), "needs at least 128"),
        (slice(1000), "ends before"),
        (slice(None, None, 5), "bars a year"),
    ):
        with pytest.raises(InputError, match=message):
            run.trader.signal(run.prices.part(part))


@pytest.mark.parametrize("name", ["staged", "batch", "online", "q", "forecast"])
def test_stored_traders_answer_as_they_did(name):
    stored = pd.read_csv(STORED / "positions.csv")
    prices = trade.Prices.of(stored["close"])
    trader = trade.load(STORED / f"{name}-format-1.safetensors")
    assert [trader.signal(prices.part(slice(bar + 1))).position for bar in range(200, 400, 9)] == stored[name][
        200::9
    ].tolist()
