import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import trade
from riskpath.trade.account import Record, Returns
from riskpath.trade.skill import skill_of


def record(positions, returns, cost=0.0, cash=0.0, borrowing=0.0):
    returns = np.atleast_2d(returns)
    return Record(
        np.atleast_2d(positions) * 1.0, Returns(returns, cash + 0 * returns[0], borrowing + 0 * returns[0]), cost, 252
    )


def test_a_worked_example():
    found = record([1, -1, 0, 0], [0, 0.1, -0.05, 0.3], 0.01, 0.002, 0.001)
    assert 1 + found.net == pytest.approx([1.002 * 0.99, 1.1 * 0.98, (1 + 0.004 + 0.05 - 0.001) * 0.99, 1.002])
    assert found.summary()["additive_profit"] == pytest.approx(found.net.sum())
    assert found.summary()["max_drawdown"] == pytest.approx(1 - 1.002 * 0.99)
    assert found.sharpe == pytest.approx((found.net.mean() - 0.002) / found.net.std(ddof=1) * 252**0.5)


@given(st.integers(0, 10**6), st.floats(0, 0.05))
def test_a_portfolio_is_a_ledger_of_holdings(seed, cost):
    random = np.random.default_rng(seed)
    weights, returns = random.dirichlet(np.ones(4), 30).T[:3], random.normal(0, 0.05, (3, 30))
    holdings, cash = np.zeros(3), 1.0
    for wanted, moves in zip(weights.T, returns.T, strict=True):
        holdings, cash = holdings * (1 + moves), cash * 1.001
        wealth = holdings.sum() + cash
        wealth -= cost * np.abs(wanted * wealth - holdings).sum()
        holdings, cash = wanted * wealth, (1 - wanted.sum()) * wealth
    assert record(weights, returns, cost, 0.001).total_return == pytest.approx(wealth - 1)


@given(
    st.integers(0, 10**6), st.floats(0, 0.05), st.floats(0, 0.04), st.sampled_from([0.01, 0.6]), st.sampled_from([1, 3])
)
def test_a_higher_cost_never_raises_profit(seed, cost, more, volatility, assets):
    random = np.random.default_rng(seed)
    positions = random.integers(-1, 2, (1, 40)) if assets == 1 else random.dirichlet(np.ones(4), 40).T[:3]
    returns = np.expm1(random.normal(0, volatility, (assets, 40)))
    cheap, dear = record(positions, returns, cost), record(positions, returns, cost + more)
    assert np.all(dear.net <= cheap.net)
    assert -1 <= dear.total_return <= cheap.total_return


def test_holding_a_portfolio_pays_for_its_purchase_alone():
    run = trade.walk_forward(trade.artificial_prices(300, assets=3), epochs=2, committee=2, cost=0.01)
    close = run.prices.close
    assert run.baselines["buy_and_hold"].total_return == pytest.approx(0.99 * np.mean(close[:, -1] / close[:, 150]) - 1)


def test_cash_earns_its_yearly_rate():
    run = trade.walk_forward(trade.random_walk(1000), method="forecast", cash_rate=0.05)
    years = (run.times[-1] - run.times[0]).astype(int) / 365.25
    assert run.baselines["cash"].total_return == pytest.approx(1.05**years - 1)


def rough_market(random, count):
    volatility = np.exp(np.convolve(random.normal(0, 0.08, count + 59), np.ones(60), "valid"))
    return 0.0005 + 0.01 * volatility * random.standard_t(5, count), volatility


@pytest.mark.parametrize("rule", ["trend", "slow trend", "reversal", "slow reversal", "rough days"])
def test_luck_is_not_called_skill(rule):
    random, found = np.random.default_rng(3), 0
    for _ in range(500):
        returns, volatility = rough_market(random, 1000)
        trend = np.convolve(returns, np.ones(500 if "slow" in rule else 20))[:1000]
        positions = {
            "reversal": trend < 0,
            "slow reversal": trend < 0.25,
            "rough days": (volatility > 1.5) & (trend < 0),
        }.get(rule, trend > 0)
        found += skill_of(record(positions, returns)).p_value < 0.05
    assert found <= 40


def test_being_long_a_rising_market_is_no_skill():
    skill = skill_of(record(np.ones(500), np.random.default_rng(0).normal(0.01, 0.01, 500)))
    assert (skill.p_value, skill.found) == (1, False)


def test_timing_that_costs_eat_is_no_skill():
    returns = np.random.default_rng(0).normal(0, 0.01, 500)
    foresight = np.roll(returns, -1) + np.roll(returns, -2) > 0
    assert skill_of(record(foresight, returns)).found
    dear = skill_of(record(foresight, returns, 0.05))
    assert (dear.p_value < 0.01, dear.survives_costs, dear.found) == (True, False, False)


def test_picking_the_best_of_many_is_allowed_for():
    random, alone, together, counted = np.random.default_rng(5), 0, 0, 0
    for _ in range(100):
        returns = random.normal(0, 0.01, 600)
        *rivals, best = sorted(
            (record(random.integers(2, size=60).repeat(10), returns) for _ in range(20)), key=lambda each: each.sharpe
        )
        alone, together = alone + skill_of(best).beats_luck, together + skill_of(best, rivals).beats_luck
        counted += skill_of(best, trials=20).beats_luck
    assert alone > 35
    assert max(together, counted) <= 11
