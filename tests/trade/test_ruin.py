import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import trade
from riskpath.report.page import render_page
from riskpath.report.trading import backtest_page, experiment_page, sweep_page
from riskpath.trade import experiments
from riskpath.trade.account import Record, Returns

OPTIONS = {"method": "forecast", "short": True, "test_from": 600}


def squeezed(after):
    """Prices that triple on the first bar past `after` that the trader meets short, and that bar."""
    prices = trade.artificial_prices(1200, 1)
    short = np.flatnonzero(trade.walk_forward(prices, **OPTIONS).positions[0] < 0) + 600
    bar = short[short >= after][0] + 1
    return replace(prices, close=prices.close * np.where(np.arange(1200) >= bar, 3, 1)), bar


def assert_finite(result):
    json.dumps(result.summary(), allow_nan=False)


@given(st.integers(0, 10**6))
def test_a_record_ends_where_a_plain_ledger_runs_out(seed):
    random = np.random.default_rng(seed)
    positions, moves = random.integers(-1, 2, 40) * 1.0, np.expm1(random.normal(0, 0.5, 40))
    wealth = [1 - 0.01 * abs(positions[0])]
    for bar in range(1, 40):
        grown = max(wealth[-1] * (1 + positions[bar - 1] * moves[bar]), 0)
        wealth.append(grown * (1 - 0.01 * abs(positions[bar] - positions[bar - 1])))
        if not grown:
            break
    record = Record(positions[None], Returns(moves[None], np.zeros(40), np.zeros(40)), 0.01, 252)
    assert record.equity == pytest.approx(wealth)
    assert record.wiped_out == (wealth[-1] == 0) == (record.sharpe is None)


def test_a_portfolio_can_be_wiped_out():
    moves = np.array([[0, 0.1, 3.0, 0.5], [0, 0.0, 0.0, 0.5]])
    record = Record(np.tile([[-0.5], [0.5]], 4), Returns(moves, np.zeros(4), np.zeros(4)), 0.001, 252)
    assert (len(record.net), record.total_return, record.sharpe) == (3, -1, None)


@pytest.mark.parametrize("after", [600, 1000])
def test_a_wiped_out_backtest_stops(after):
    prices, bar = squeezed(after)
    run = trade.walk_forward(prices, **OPTIONS)
    found, day = run.summary(), prices.label(bar)
    assert (found["wiped_out_on"], found["test_to"], run.table()["date"][-1]) == (day, day, day)
    assert (found["sharpe"], found["sharpe_interval"], found["downside_ratio"]) == (None, None, None)
    assert (found["total_return"], found["by_year"][-1]["sharpe"], found["member_sharpes"]) == (-1, None, [None])
    assert {row["sharpe"] for row in found["by_cost"]} == {None}
    assert not run.skill.found
    assert day in run.trader.signal(prices).summary()["verdict"]
    # Holding is another account, and goes on.
    assert found["buy_and_hold"]["total_return"] == pytest.approx(
        0.999 * prices.close[0, -1] / prices.close[0, 600] - 1
    )
    assert_finite(run)
    assert f"wiped out on {day}" in render_page(backtest_page(run))


def test_a_sweep_never_prefers_a_wiped_out_setting():
    prices, _ = squeezed(1000)
    found = trade.sweep(prices, {"short": [True, False]}, method="forecast", test_from=600)
    assert [record.wiped_out for record in found.records] == [True, False]
    assert found.best == 1
    assert_finite(found)
    assert "wiped out" in render_page(sweep_page(found))


def test_following_wiped_out_settings_is_wiped_out():
    prices, bar = squeezed(1000)
    found = trade.sweep(prices, {"weight_decay": [0.01, 0.011]}, **OPTIONS)
    assert found.summary()["chosen_as_it_went"]["wiped_out_on"] == prices.label(bar)
    assert_finite(found)
    assert "Wiped out" in render_page(sweep_page(found))


def test_an_experiment_does_not_average_over_survivors(monkeypatch):
    def trials(seed, _):
        prices = squeezed(1000)[0] if seed == 0 else trade.artificial_prices(1200)
        run = trade.walk_forward(prices, **OPTIONS)
        yield experiments.Trial("All", "Forecast", run.record, run.skill)

    monkeypatch.setitem(experiments.EXPERIMENTS, "squeeze", (trials, 2))
    found = trade.experiment("squeeze")
    (row,) = found.rows()
    assert (row["sharpe"], row["sharpe_per_bar_error"], row["wiped_out"]) == (None, None, 0.5)
    assert_finite(found)
    assert "Wiped out" in render_page(experiment_page(found))
