"""One accumulation guarantee, which is a put: Feng's nested example (Society of Actuaries 2016)."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from riskpath import proxy, va
from riskpath.market.scenarios import gather
from riskpath.proxy.studies.hedging import hedge_gains
from riskpath.proxy.studies.polynomials import fit_polynomial
from riskpath.stats import batch_quantile

POLICY = pd.DataFrame([{"policy_id": 1, "age": 60, "sex": "F", "account_value": 100, "gmab": 110, "term_years": 5}])
MARKET = {"rate": 0.05, "equity_volatility": 0.3, "real_world_volatility": 0.2, "equity_premium": 0.04}
BASIS = va.Basis(step="year", market=MARKET, mortality="none")
REFERENCE = 25.4792


def put(account, years):
    high = (np.log(account / 110) + (0.05 + 0.045) * years) / (0.3 * np.sqrt(years))
    return 110 * np.exp(-0.05 * years) * norm.cdf(0.3 * np.sqrt(years) - high) - account * norm.cdf(-high)


def check_nested(result):
    assert result.discounted_quantile(0.95).value == pytest.approx(REFERENCE, rel=0.01)
    assert result.value == pytest.approx(put(100, 5), rel=0.005)
    assert result.value_at_risk(0.95).value == pytest.approx(REFERENCE - put(100, 5), abs=0.3)
    assert np.median(result.values[1]) == pytest.approx(put(100 * np.exp(0.07 * 3), 2), rel=0.04)


def test_brute_force():
    check_nested(proxy.brute_force(POLICY, BASIS, level=None))


def test_least_squares():
    check_nested(proxy.least_squares(POLICY, BASIS))


@pytest.mark.slow
def test_proxy_and_its_hedge():
    model = proxy.train(POLICY, BASIS, paths=4096, baseline=False, effort=0.2).model
    check_nested(proxy.nested(model, level=None))
    result = proxy.hedge(model, cost=0)
    assert result.deltas[0, 0] == pytest.approx((put(100.01, 5) - put(99.99, 5)) / 0.0002, rel=0.02)
    prices = 100 * np.exp(
        np.cumsum(np.random.default_rng(0).normal(0.07, 0.2, (6, 50_000)) * (np.arange(6) > 0)[:, None], axis=0)
    )
    left, discount = np.arange(5, 0, -1)[:, None], np.exp(-0.05 * np.arange(6))[:, None]
    units = (put(prices[:-1] + 0.01, left) - put(prices[:-1] - 0.01, left)) / 0.02
    exact = discount[-1] * np.maximum(110 - prices[-1], 0) - np.sum(units * np.diff(discount * prices, axis=0), axis=0)
    assert result.losses["hedged"].mean() == pytest.approx(exact.mean(), rel=0.04)
    assert result.losses["hedged"].std() == pytest.approx(exact.std(), rel=0.1)
    assert result.capital("hedged").value < 0.7 * result.capital("unhedged").value
    accounts = 100 * np.exp(0.07 * 5 + 0.2 * np.sqrt(5) * norm.ppf(np.arange(0.5, 2000) / 1e5))
    expected = np.exp(-0.25) * (110 - accounts).mean()
    assert result.capital("unhedged").value == pytest.approx(
        expected, abs=4 * result.capital("unhedged").standard_error
    )


def test_hedge_gains_against_a_cash_account():
    paths = gather(va.scenarios(BASIS.replace(step="quarter", years=3).with_market(rate_volatility=0.01), 3))
    deltas = np.random.default_rng(0).normal(size=(4, 3))
    gains = hedge_gains(paths, deltas, 2, 8, 0.01)
    for path in range(3):
        cash, shares = 0.0, 0.0
        for step in range(12):
            wanted = 0 if step >= 8 else shares if step % 2 else deltas[step // 2, path]
            cash = (cash - (wanted - shares) - 0.01 * abs(wanted - shares)) * np.exp(paths.short_rate[step, path] / 4)
            shares = wanted * paths.growth[step, 0, path]
        assert gains[:, path].sum() == pytest.approx(cash * paths.discount()[-1, path])


@given(st.integers(0, 10_000))
def test_a_polynomial_is_recovered_exactly(seed):
    random = np.random.default_rng(seed)
    state, weights = random.uniform(-1, 1, (4, 600)) * [[1], [0], [1], [0]], random.normal(size=3)

    def truth(points):
        return weights @ [points[0] ** 5, points[0] * points[2] ** 2, np.ones(points.shape[1])]

    assert fit_polynomial(state, truth(state), np.arange(600) % 5)(0.8 * state) == pytest.approx(
        truth(0.8 * state), abs=1e-6
    )


def test_a_quantiles_standard_error_matches_theory():
    count = 40_000
    value, error = batch_quantile(np.random.default_rng(1).standard_normal(count), 0.95, np.arange(count))
    assert error == pytest.approx(np.sqrt(0.95 * 0.05 / count) / norm.pdf(norm.ppf(0.95)), rel=0.2)
    assert value == pytest.approx(norm.ppf(0.95), abs=4 * error)
