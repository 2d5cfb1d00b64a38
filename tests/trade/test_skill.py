import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import trade
from riskpath.parallel import serial_blas
from riskpath.report.trading import verdict_section
from riskpath.trade.account import Record, Returns
from riskpath.trade.controls import smoothed_prices
from riskpath.trade.ending import ended_probability
from riskpath.trade.skill import skill_of
from riskpath.trade.smoothing import smoothing_bars
from riskpath.trade.timing import timing_gains

BARS = 4000


@pytest.fixture(scope="module")
def benchmark():
    """The slow tests use the benchmark's series, so that its figures are the ones tested."""
    script = Path(__file__).parents[2] / "benchmarks" / "trade_skill.py"
    if not script.exists():
        pytest.skip("the benchmarks are not beside these tests")
    return runpy.run_path(str(script))


def foresighted(bars_ahead, *, until=BARS, cost=0.0, drift=0.0, seed=0):
    """The verdict on a trader who knows the sum of the next returns until some bar, and tosses a coin after it."""
    random = np.random.default_rng(seed)
    noise = random.normal(0, 0.01, BARS)
    long = sum(np.roll(noise, -ahead) for ahead in range(1, bars_ahead + 1)) > 0
    long[until:] = random.random(BARS - until) < 0.5
    returns = Returns(noise[None] + drift, np.zeros(BARS), np.zeros(BARS))
    return skill_of(Record(long[None] * 1.0, returns, cost, 252))


def conditions(skill):
    return skill.beats_luck, skill.survives_costs, skill.survives_delay, skill.still_present


def test_a_lasting_edge_is_skill():
    skill = foresighted(5)
    assert (skill.found, skill.has_gone, conditions(skill)) == (True, False, (True, True, True, True))


def test_an_edge_of_one_bar_is_lost_when_late():
    skill = foresighted(1)
    assert (skill.found, conditions(skill)) == (False, (True, True, False, True))
    assert skill.reason == "the edge does not survive trading one bar late"


@pytest.mark.parametrize("until", [1500, 2500, 3000, 3400, 3700])
def test_an_edge_that_ended_has_gone(until):
    skill = foresighted(3, until=until)
    assert (skill.found, conditions(skill)) == (False, (True, True, True, False))
    assert skill.reason == "it had skill, which has gone"


def test_a_rising_market_does_not_pay_for_timings_costs():
    """The account beats cash by being long half of the time, while its trades cost more than their timing earns."""
    skill = foresighted(5, cost=0.012, drift=0.01)
    assert (skill.beats_luck, skill.survives_costs, skill.found) == (True, False, False)
    assert "does not survive costs" in skill.reason
    assert not any("averages" in meaning for _, meaning in skill.findings())


@given(st.integers(0, 10**6), st.integers(5, 30), st.integers(1, 3))
def test_timing_gains_are_the_plain_loop(seed, bars, assets):
    held, excess = np.random.default_rng(seed).normal(size=(2, assets, bars))
    expected = []
    for bar in range(1, bars - 1):
        position = held[:, bar] - held[:, 1 : bar + 1].mean(axis=1)
        surprise = excess[:, bar] - excess[:, bar + 1 :].mean(axis=1)
        left = bars - 1 - bar
        expected.append(position @ surprise * (left / (left + 1)) ** 0.5)
    assert timing_gains(held, excess) == pytest.approx(expected)


@pytest.mark.parametrize("steps", [2, 21])
def test_averaging_gives_workings_correlation(steps):
    moves = np.diff(np.log(trade.averaged_prices(20_000, steps=steps).close[0]))
    expected = (steps**2 - 1) / (2 * (2 * steps**2 + 1))
    assert np.corrcoef(moves[1:], moves[:-1])[0, 1] == pytest.approx(expected, abs=0.02)


def test_averaged_prices_beat_luck_and_show_no_skill():
    series = (trade.averaged_prices(2000, seed, steps=5 + seed) for seed in range(60))
    verdicts = [trade.walk_forward(prices, method="forecast", refit=500).skill for prices in series]
    assert sum(skill.beats_luck for skill in verdicts) > 30
    assert sum(skill.found for skill in verdicts) <= 3


def verdict_on(prices):
    return trade.walk_forward(prices, method="forecast").skill


def moves_of(prices):
    return np.diff(np.log(prices.close))


@pytest.mark.parametrize(
    "weights",
    [[1] * 3, [1] * 5, [1] * 21, [3, 2, 1], 0.5 ** np.arange(60), 0.8 ** np.arange(100)],
    ids=["3", "5", "21", "tapered", "exponential", "slow exponential"],
)
def test_smoothed_prices_beat_luck_and_are_called_averaged(weights):
    verdicts = [verdict_on(smoothed_prices(3000, seed, weights=weights)) for seed in range(40)]
    assert {(skill.beats_luck, skill.looks_averaged) for skill in verdicts} == {(True, True)}
    assert sum(skill.found for skill in verdicts) <= 2
    failed = next(skill for skill in verdicts if not skill.survives_delay)
    assert f"look averaged or stale, and the edge does not survive trading {failed.bars_late} bars" in failed.reason


@pytest.mark.parametrize("closes", [2, 3, 5, 21])
def test_the_delay_outlasts_a_moving_average_in_any_asset(closes):
    smoothed = smoothed_prices(1500, weights=[1] * closes)
    assert smoothing_bars(np.vstack([moves_of(trade.random_walk(1500)), moves_of(smoothed)])) >= closes


def test_rounding_does_not_hide_an_average():
    """To the cent, at about four dollars, which is enough noise to show clearly."""
    closes = smoothed_prices(3000, weights=0.9 ** np.arange(200)).close
    rounded = np.round(closes / closes.mean() * 4, 2)
    assert smoothing_bars(np.diff(np.log(rounded))) >= 10


def test_trends_under_noise_and_traded_prices_do_not_look_averaged():
    series = [trade.artificial_prices(2000, seed, heavy_tails=seed % 2 == 1) for seed in range(20)]
    series += [trade.dying_trends(3000, seed, dead_from=1, persistence=0.8) for seed in range(20)]
    series += [trade.random_walk(3000), trade.read_prices()]
    assert [smoothing_bars(moves_of(prices)) for prices in series] == [0] * len(series)


def test_an_edge_that_outlasts_the_averaging_is_skill():
    trends = trade.dying_trends(10_000, dead_from=1, persistence=0.98).close[0]
    skill = verdict_on(trade.Prices.of(np.convolve(trends, [0.5, 0.5], "valid")))
    assert (skill.looks_averaged, skill.found) == (True, True)


@pytest.mark.parametrize(("dead_bars", "least", "most"), [(800, 0, 0), (400, 0, 4), (0, 36, 40)])
def test_an_edge_that_ended_late_is_no_skill(dead_bars, least, most):
    shape = {"dead_from": 1 - dead_bars / 8000, "strength": 0.2, "persistence": 0.95}
    verdicts = [verdict_on(trade.dying_trends(8000, seed, **shape)) for seed in range(40)]
    assert least <= sum(skill.found for skill in verdicts) <= most


def test_the_report_says_why_a_strong_latest_quarter_is_not_enough():
    skill = foresighted(3, until=3800)
    assert (skill.recent_p_value < 1e-6, skill.has_gone) == (True, True)
    assert "it has probably ended" in verdict_section(skill, "").parts[0].rows[-1][-1]


@pytest.mark.parametrize(("weaker_from", "slope_after", "ended"), [(2000, 0.2, 0), (7500, 0, 1)])
def test_an_edge_that_weakened_long_ago_has_not_ended(weaker_from, slope_after, ended):
    signal, noise = np.random.default_rng(0).normal(size=(2, 1, 8000))
    slope = np.where(np.arange(8000) < weaker_from, 1.5, slope_after)
    assert ended_probability(signal, 0.01 * (slope * signal + noise), 2000) == pytest.approx(ended, abs=0.05)


def test_dead_edges_beat_luck_and_show_no_skill():
    series = (trade.dying_trends(6000, seed, dead_from=0.7 + seed / 100, fading=seed % 2 / 10) for seed in range(20))
    verdicts = [trade.walk_forward(prices, method="forecast", refit=1000).skill for prices in series]
    assert {(skill.beats_luck, skill.has_gone, skill.found) for skill in verdicts} == {(True, True, False)}


def test_a_sweep_is_held_to_the_same_conditions():
    found = trade.sweep(trade.dying_trends(4000), {"lags": [1, 2]}, method="forecast")
    for skill in (found.skill, found.chosen_skill):
        assert (skill.has_gone, skill.found) == (True, False)


@pytest.mark.parametrize("options", [{"method": "forecast", "delay": 2}, {"training": "online"}])
def test_later_prices_change_no_signal(options):
    prices = trade.artificial_prices(900)
    whole, cut = (trade.walk_forward(each, test_from=300, **options) for each in (prices, prices.part(slice(700))))
    assert cut.signal == pytest.approx(whole.signal[:, :400], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("title", "least", "most"),
    [
        ("trader, random walks", 0, 10),
        ("trader, averaged prices", 0, 10),
        ("trader, smoothed prices", 0, 10),
        ("trader, dead edges", 0, 0),
        ("trader, dead for 800 of 8,000 bars", 0, 0),
        *((f"{method} at 0.1%, artificial", 10, 10) for method in ("rrl", "sdr", "q", "forecast")),
        *((f"{method} at 0.2%, artificial", 10, 10) for method in ("rrl", "sdr", "forecast")),
    ],
)
def test_how_often_skill_is_found(benchmark, title, least, most):
    count, job = benchmark["JOBS"][title]
    with serial_blas():
        found = sum(job(benchmark["FIRST_SEED"] + run).found for run in range(count))
    assert least <= found <= most
