from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import trade
from riskpath.errors import InputError
from riskpath.trade.exits.game import market_of, plain_rules, play
from riskpath.trade.exits.indicators import REACH, indicators
from riskpath.trade.exits.skill import exit_skill, p_value_over_rules, pooled_record

SETTINGS = trade.ExitSettings()


def with_ranges(prices, seed=0):
    random, close = np.random.default_rng(seed), prices.close[0]
    opening = np.append(close[0], close[:-1]) * np.exp(random.normal(0, 0.01, len(close)))
    reach = np.exp(np.abs(random.normal(0, 0.005, len(close))))
    return replace(
        prices, ranges=np.array([opening, np.maximum(opening, close) * reach, np.minimum(opening, close) / reach])
    )


@pytest.fixture(scope="module")
def study():
    return trade.study_exits(trade.artificial_prices(seed=11), steps=500_000)


def slow_trade(prices, entry, name):
    close = prices.close[0]
    paid = peak = close[entry]
    for age in range(21):
        bar = entry + age
        if age and prices.ranges is not None and prices.ranges[2, bar] <= 0.96 * paid:
            return bar, min(prices.ranges[0, bar], 0.96 * paid)
        peak = max(peak, close[bar])
        sells = {
            "exit_at_once": True,
            "first_profit": close[bar] * 0.999**2 > paid,
            "take_profit": close[bar] >= 1.04 * paid,
            "trailing_stop": close[bar] <= 0.96 * peak,
        }.get(name, name == f"hold_{age}")
        if sells or age == 20 or close[bar] <= 0.96 * paid:
            return bar, close[bar]
    raise AssertionError


@given(st.integers(0, 10**6), st.booleans())
def test_the_game_is_the_plain_loop(seed, ranges):
    prices = trade.random_walk(60, seed, volatility=0.015)
    prices = with_ranges(prices, seed) if ranges else prices
    for name, rule in plain_rules(SETTINGS).items():
        found = play(market_of(prices, SETTINGS), np.arange(40), rule, SETTINGS)
        bars, sold = zip(*(slow_trade(prices, entry, name) for entry in range(40)), strict=True)
        assert found.exits.tolist() == list(bars)
        assert found.returns == pytest.approx(np.array(sold) / prices.close[0, :40] * 0.999**2 - 1)


def test_the_indicators_reach_is_what_the_gap_allows_for():
    close = trade.random_walk(200).close[0]
    other = close * np.where(np.arange(200) == 100, 1.05, 1)
    changed = np.flatnonzero(
        np.any(indicators(close, close, close, 0.04) != indicators(other, other, other, 0.04), axis=1)
    )
    assert changed[[0, -1]].tolist() == [100, 100 + REACH]


def test_the_agent_beats_every_rule_on_real_trends(study):
    assert study.skill.found
    assert study.mean_returns["agent"] > study.mean_returns[study.best_rule] + 0.001
    for earlier, later in (("training", "validation"), ("validation", "test")):
        assert study.periods[earlier][-1] + SETTINGS.limit < study.periods[later][0] - SETTINGS.reach


def test_later_prices_change_no_decision(study):
    close = study.prices.close * np.exp(np.random.default_rng(0).normal(0, 0.02, 10_000) * (np.arange(10_000) > 6000))
    own, other = (
        study.trades["agent"],
        trade.study_exits(replace(study.prices, close=close), steps=500_000).trades["agent"],
    )
    assert np.array_equal(np.minimum(own.exits, 6001)[:1000], np.minimum(other.exits, 6001)[:1000])
    assert not np.array_equal(own.exits, other.exits)


def test_one_position_at_a_time_compounds_its_own_trades(study):
    trades, growth, place = study.trades["hold_10"], 1, 0
    while place < len(trades.entries):
        growth, place = growth * (1 + trades.returns[place]), trades.exits[place] - trades.entries[0] + 1
    assert study.accounts["hold_10"].total_return == pytest.approx(growth - 1)


def test_signals_are_the_studys_decisions(study, tmp_path):
    study.save(tmp_path / "agent.safetensors")
    agent, trades = trade.load(tmp_path / "agent.safetensors"), study.trades["agent"]
    for entry, sale, gain in list(zip(trades.entries, trades.exits, trades.returns, strict=True))[::199]:
        said = [
            agent.signal(study.prices.part(slice(entry - 70, bar + 1)), study.prices.label(entry))
            for bar in range(entry, sale + 1)
        ]
        assert [each.action for each in said] == ["hold"] * (sale - entry) + ["exit"]
        assert said[-1].exit_value == pytest.approx(gain)
        assert all(each.hold_value > each.exit_value for each in said[:-1])


def test_a_quoted_entry_price_is_adjusted_and_a_stop_is_remembered(study):
    prices = study.prices.part(slice(200))
    date, paid = prices.label(195), prices.close[0, 195]
    adjusted = replace(prices, quoted=2 * prices.close[0])
    assert study.agent.signal(adjusted, date, 2 * paid) == study.agent.signal(prices, date, paid)
    assert "stop was hit" in study.agent.signal(prices, date, 1.1 * paid).reason
    with pytest.raises(InputError, match="far from the close"):
        study.agent.signal(prices, date, 2 * paid)


def test_luck_is_not_called_skill():
    """With no drift and no cost every rule is as good as any other, which is where a false alarm is likeliest."""
    settings, found = trade.ExitSettings(cost=0), 0
    for seed in range(300):
        market = market_of(trade.random_walk(800, seed, drift=-0.00005), settings)
        own, rival = (
            play(market, np.arange(780), plain_rules(settings)[name], settings).returns
            for name in ("hold_20", "exit_at_once")
        )
        found += p_value_over_rules(own, [rival], 20) < 0.05
    assert 4 <= found <= 27


def test_a_short_file_is_told_how_many_bars_it_needs(riskpath, write):
    file = write("prices.csv", pd.DataFrame(trade.random_walk(300).table()).to_csv(index=False))
    result = riskpath("trade", "exits", file)
    assert result.code == 2
    assert "has 300 bars, and needs at least 487" in result.err


def test_the_articles_study(riskpath, real_data, tmp_path):
    file, model = real_data / "prices/spy_yfinance_adjusted.csv", tmp_path / "agent.safetensors"
    dates = "--train-from", "2003-01-01", "--test-from", "2017-10-01", "--test-to", "2022-08-31"
    files = "--out", tmp_path / "trades.csv", "--save", model, "--report", tmp_path / "page.html"
    found = riskpath("trade", "exits", file, *dates, *files, "--window", 5, "--steps", 200_000, "--json").json
    trades = pd.read_csv(tmp_path / "trades.csv")
    assert (trades["entry_date"][0], trades["net_return"].mean()) == ("2017-10-02", pytest.approx(found["mean_return"]))
    assert found["games"]["hold_20"]["mean"] > 2 * found["accounts"]["buy_and_hold"]["total_return"]
    today = riskpath("trade", "signal", model, file, "--entry-date", "2025-01-02", "--entry-price", 585, "--json").json
    assert today["exit_value"] == pytest.approx(591.95 / 585 * 0.999**2 - 1, abs=1e-6)


def test_a_stored_agent_answers_as_it_did():
    folder = Path(__file__).parent / "stored"
    prices = trade.Prices.of(pd.read_csv(folder / "positions.csv")["close"])
    found = trade.signal(folder / "exits-format-1.safetensors", prices, entry_date=prices.label(-4))
    assert found.hold_value == pytest.approx(0.0086283, abs=1e-6)
    assert found.summary()["skill"] is None


def test_a_saved_agent_repeats_its_verdict(study, tmp_path):
    study.save(tmp_path / "agent.safetensors")
    for entry in (-3, -100):  # Still open, and long past the limit.
        said = trade.signal(tmp_path / "agent.safetensors", study.prices, entry_date=study.prices.label(entry))
        assert said.skill == study.skill


def test_the_pooled_account_holds_the_open_trades(study):
    trades = study.trades["agent"]
    pooled = pooled_record(study.prices, trades, SETTINGS)
    for bar in range(trades.entries[0], len(study.prices), 97):
        open_trades = np.sum((trades.entries <= bar) & (bar < trades.exits))
        assert pooled.positions[0, bar - trades.entries[0]] == open_trades / 20


def foresighted_skill(bars_ahead, until, cost=0.0):
    """Of an agent that knows the next returns until some bar, and tosses a coin after it."""
    prices, settings = trade.random_walk(4000, 5, drift=0), trade.ExitSettings(cost=cost, limit=5)
    market, entries = market_of(prices, settings), np.arange(3990)
    falls = np.roll(market.close, -bars_ahead) < market.close
    falls[until:] = np.random.default_rng(0).random(4000 - until) < 0.5
    rules = {"agent": lambda some, gains: falls[some[:, None] + np.arange(gains.shape[1])]} | plain_rules(settings)
    return exit_skill(prices, {name: play(market, entries, rule, settings) for name, rule in rules.items()}, settings)


def test_an_agent_meets_the_same_conditions_as_a_trader():
    assert foresighted_skill(4, 4000).found
    brief, dead, dear = foresighted_skill(1, 4000), foresighted_skill(4, 2800), foresighted_skill(4, 4000, 0.005)
    assert (brief.beats_luck, brief.survives_delay, brief.found) == (True, False, False)
    assert (dead.beats_luck, dead.has_gone, dead.found) == (True, True, False)
    assert (dear.beats_luck, dear.survives_costs, dear.found) == (True, False, False)
