"""Against closed forms and published figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from riskpath import InputError, va
from riskpath.market import Curve


def one(**terms):
    return pd.DataFrame([{"policy_id": 1, "age": 60, "account_value": 100} | terms])


def basis(step="year", **market):
    return va.Basis(step=step, market=market, mortality="none")


def put(spot, strike, discount, variance):
    d1 = np.log(spot / (strike * discount)) / np.sqrt(variance) + np.sqrt(variance) / 2
    return strike * discount * norm.cdf(np.sqrt(variance) - d1) - spot * norm.cdf(-d1)


@pytest.mark.parametrize("step", ["year", "month"])
@pytest.mark.parametrize(("correlation", "reversion"), [(-0.6, 0.1), (0.5, 0.0), (1.0, 1.5)])
def test_a_put_under_hull_white(step, correlation, reversion):
    def bond_volatility(time):
        return 0.02 * (-np.expm1(-reversion * time) / reversion if reversion else time)

    variance = quad(
        lambda time: 0.04 + 2 * correlation * 0.2 * bond_volatility(time) + bond_volatility(time) ** 2, 0, 10
    )[0]
    curve = Curve(terms=[1, 4, 10], rates=[-0.01, 0.01, 0.025])
    market = basis(
        step,
        curve=curve,
        equity_volatility=0.2,
        rate_volatility=0.02,
        mean_reversion=reversion,
        correlation=correlation,
    )
    result = va.value(one(gmab=110, term_years=10, rider_fee=0.01), market, paths=32_768)
    expected = put(100 * np.exp(-0.1), 110, np.exp(-0.25), variance)
    gmab, fees = result.components["gmab"], result.components["rider_fees"]
    assert abs(gmab.value - expected) < 4 * gmab.standard_error < 0.005 * expected
    assert fees.value == pytest.approx(100 * -np.expm1(-0.1), rel=0.003)


def test_a_put_on_the_bond_fund():
    # The fund always holds bonds of about five years, so its volatility is theirs.
    def volatility(left):
        return 0.02 * (np.exp(-0.1 * left) - np.exp(-0.1 * (5 - 1 / 24))) / 0.1

    result = va.value(
        one(gmab=125, term_years=8, bond=1), basis("month", rate=0.03, rate_volatility=0.02), paths=16_384
    )
    assert result.value == pytest.approx(
        put(100, 125, np.exp(-0.24), quad(lambda left: volatility(left) ** 2, 0, 8)[0]), rel=0.01
    )


def test_standard_errors_are_honest_and_far_below_plain_sampling():
    policy, market = (
        one(gmwb=100, withdrawal=10, term_years=10, rider_fee=0.01),
        basis("quarter", rate=0.03, rate_volatility=0.01),
    )
    results = [va.value(policy, market, paths=1000, seed=seed) for seed in range(60)]
    stated = np.sqrt(np.mean([result.standard_error**2 for result in results]))
    assert np.std([result.value for result in results], ddof=1) == pytest.approx(stated, rel=0.25)
    assert stated < 0.7 * results[0].present_values.std() / np.sqrt(1000)


@pytest.mark.parametrize(("withdrawal", "years", "expected"), [(10, 10, 95.81), (5, 20, 28.33)])
def test_static_gmwb_fees(withdrawal, years, expected):
    result = va.fair_fee(
        one(gmwb=100, withdrawal=withdrawal, term_years=years), basis("quarter", rate=0.05, equity_volatility=0.2)
    )
    assert result.standard_error < 0.11e-4
    assert result.rider_fee * 1e4 == pytest.approx(expected, abs=0.3)


def test_fees_at_the_ends():
    assert va.fair_fee(one(term_years=5), basis(rate=0.03)).rider_fee == 0
    with pytest.raises(InputError, match="no rider fee up to 50%"):
        va.fair_fee(one(gmab=200, term_years=5), basis(rate=0.03))


@pytest.fixture(scope="module")
def lifelib_scenarios():
    shocks = np.random.default_rng(1234).standard_normal((10_000, 242))[:, :120]
    returns = np.expm1((0.02 - 0.03**2 / 2) / 12 + 0.03 * shocks / np.sqrt(12))
    index = {"scenario": np.repeat(np.arange(10_000), 120), "step": np.tile(np.arange(1, 121), 10_000)}
    return pd.DataFrame(index | {"equity_return": returns.ravel(), "short_rate": 0.02})


def test_lifelibs_savings_examples(lifelib_scenarios):
    policies = one(age=70, count=100, account_value=450_000, gmdb=500_000, gmab=500_000, term_years=10)
    plain = va.value(policies, basis("month", rate=0.02), scenarios=lifelib_scenarios)
    assert plain.value == pytest.approx(333_808.39, abs=0.01)

    q = [0.022364, 0.024169, 0.026249, 0.028642, 0.03138, 0.034593, 0.038235, 0.042159, 0.046336, 0.050917, 1]
    lapse = {"rates": [max(0.1 - 0.01 * year, 0.02) for year in range(10)]}
    full = va.Basis(market={"rate": 0.02}, mortality={"q": q, "first_age": 70}, lapse=lapse)
    result = va.value(policies.assign(rider_fee=0.01), full, scenarios=lifelib_scenarios).components
    found = [result[name].value for name in ("gmdb", "gmab", "rider_fees")]
    # lifelib pays deaths at mid-month and discounts them from the month's start, which is worth 1.0%.
    assert found[0] == pytest.approx(600_183.57, rel=0.0105)
    assert found[1:] == pytest.approx([648_883.71, 2_668_424.44], rel=0.01)


def greeks_of_a_put(years):
    result = va.greeks(one(gmab=110, term_years=years), basis(rate=0.02, equity_volatility=0.2), paths=65_536)
    spread = 0.2 * np.sqrt(years)
    d1 = (np.log(100 / 110) + 0.02 * years) / spread + spread / 2
    return result, {
        "delta": -norm.cdf(-d1),
        "gamma": norm.pdf(d1) / (100 * spread),
        "vega": norm.pdf(d1) * np.sqrt(years),
        "rho": -1e-4 * years * 110 * np.exp(-0.02 * years) * norm.cdf(spread - d1),
    }


def test_greeks_of_a_put():
    result, expected = greeks_of_a_put(10)
    assert {name: getattr(result, name).value for name in expected} == pytest.approx(expected, rel=0.005)


def test_greeks_of_a_put_between_key_terms():
    result, expected = greeks_of_a_put(7)
    # Scenarios are spread most evenly at year 10. Elsewhere one policy's gamma is noisy, and its error must say so.
    assert abs(result.gamma.value - expected.pop("gamma")) < 3 * result.gamma.standard_error
    assert {name: getattr(result, name).value for name in expected} == pytest.approx(expected, rel=0.005)
    by_term = {term: estimate.value / expected["rho"] for term, estimate in result.key_rate_rho.items()}
    assert by_term == pytest.approx({1: 0, 2: 0, 5: 0.6, 10: 0.4, 20: 0, 30: 0}, abs=0.005)


def test_a_bond_fund_of_matching_term_has_no_delta_and_reprices_with_rates():
    result = va.greeks(one(gmab=150, term_years=5, bond=1), basis(rate=0.02), paths=1)
    assert result.delta.value == 0
    assert result.rho.value == pytest.approx(-5e-4 * (150 * np.exp(-0.1) - 100), rel=1e-3)


def test_the_reserve_of_a_maturity_guarantee():
    result = va.reserve(
        one(gmab=130, term_years=5), basis(rate=0.02, equity_volatility=0.2, equity_premium=0.04), paths=32_768
    )
    for level, found in ((0.7, result.cte70), (0.98, result.cte98)):
        tail_account = 100 * np.exp(0.3) * norm.cdf(norm.ppf(1 - level) - 0.2 * np.sqrt(5)) / (1 - level)
        assert found.value - 100 == pytest.approx(np.exp(-0.1) * (130 - tail_account), rel=0.003)


def test_the_reserve_takes_the_worst_year_of_the_whole_block_and_is_floored():
    policies = pd.concat([one(gmab=300, term_years=1), one(policy_id=2, term_years=30, base_fee=0.05)])
    market = basis(rate=0, equity_volatility=0, equity_premium=0).replace(lapse={"surrender_charges": [0.02]})
    result = va.reserve(policies, market, paths=2)
    # By the end both accounts are paid out, and all that they have paid in fees is set against the claim.
    assert (result.cte70.value, result.worst_year[0]) == (pytest.approx(400 + 100 * np.expm1(-1.5)), 30)
    assert va.reserve(policies[1:], market, paths=2).summary()["cte70"]["total"] == pytest.approx(98)
