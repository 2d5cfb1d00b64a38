import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.signal import lfilter

from riskpath import trade
from riskpath.trade.ratios import downside_ratio, sharpe_interval, sharpe_ratio
from riskpath.trade.uncertainty import serial_mean


@given(st.integers(0, 10**6), st.integers(2, 500))
def test_the_error_is_that_of_the_slowest_cosines(seed, count):
    values = np.random.default_rng(seed).normal(1, 1, count)
    found = serial_mean(values)
    slowest = dct(values, norm="ortho")[1 : found.freedom + 1]
    assert found.error == pytest.approx(np.sqrt(np.mean(slowest**2) / count))


def test_independent_normal_returns_have_the_textbook_interval():
    count, ratio = 400_000, 1.0
    low, high = sharpe_interval(np.random.default_rng(0).normal(ratio, 1, count), 12)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(12 * (1 + ratio**2 / 2) / count), rel=0.04)


def noise(kind, random, count):
    """With a mean of 0 and a variance of 1."""
    if kind == "fat tails":
        return random.standard_t(4, count) / 2**0.5
    if kind == "crashes":
        return 1 - random.exponential(size=count)
    if kind == "autocorrelated":
        return lfilter([0.8], [1, -0.6], random.standard_normal(count + 50))[50:]
    log_volatility = lfilter([0.5 * 0.19**0.5], [1, -0.9], random.standard_normal(count + 100))[100:]
    return np.exp(log_volatility - 0.25) * random.standard_normal(count)


@pytest.mark.parametrize("kind", ["fat tails", "crashes", "autocorrelated", "rough spells"])
def test_the_interval_holds_the_true_ratio_19_times_in_20(kind):
    random, ratio = np.random.default_rng(1), 0.2
    intervals = np.array([sharpe_interval(ratio + noise(kind, random, 1000), 1) for _ in range(1000)])
    assert np.mean((intervals[:, 0] < ratio) & (ratio < intervals[:, 1])) == pytest.approx(0.95, abs=0.025)


def test_a_ratio_that_does_not_apply_is_none():
    assert downside_ratio(np.array([0.0, 0.01]), 12) is None
    assert sharpe_ratio(np.array([0.5, 0.5]), 12) is None
    assert (sharpe_ratio(np.zeros(9), 12), sharpe_interval(np.zeros(9), 12)) == (0, None)


def test_years_are_the_tables_rows_grouped():
    run = trade.walk_forward(trade.artificial_prices(1500), method="forecast", cash_rate=0.03)
    rows = pd.DataFrame(run.table()).assign(cash=run.record.returns.cash)
    years = rows.groupby(rows["date"].str[:4].astype(int))
    assert [year["year"] for year in run.by_year] == list(years.groups) == [2002, 2003, 2004, 2005]
    for found, (_, year) in zip(run.by_year, years, strict=True):
        excess = year["net_return"] - year["cash"]
        assert found["total_return"] == pytest.approx((1 + year["net_return"]).prod() - 1)
        assert found["sharpe"] == pytest.approx(excess.mean() / excess.std() * 260**0.5)
    holding = np.prod([1 + year["buy_and_hold"] for year in run.by_year]) - 1
    assert holding == pytest.approx(run.baselines["buy_and_hold"].total_return)
