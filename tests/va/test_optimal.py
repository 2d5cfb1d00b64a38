import numpy as np
import pandas as pd
import pytest

from riskpath import va
from riskpath.errors import InputError

POLICY = {"policy_id": 1, "age": 60, "sex": "M", "account_value": 100, "term_years": 10, "gmwb": 100, "withdrawal": 10}


def block(**changes):
    return pd.DataFrame([POLICY | changes])


def basis(volatility=0.2, **changes):
    return va.Basis(
        **{"step": "year", "mortality": "none", "market": {"rate": 0.05, "equity_volatility": volatility}} | changes
    )


@pytest.mark.parametrize(("volatility", "fee"), [(0.2, 129.18), (0.3, 293.43)])
def test_reference_fees(volatility, fee):
    found = va.optimal_fee(block(), basis(volatility))
    assert found.rider_fee * 1e4 == pytest.approx(fee, abs=0.1)
    assert found.static_fee < found.rider_fee <= found.with_surrender + 1e-7


@pytest.mark.parametrize(("changes", "fee"), [({}, 95.81), ({"term_years": 20, "withdrawal": 5}, 28.33)])
def test_static_reference_fees(changes, fee):
    assert va.optimal_fee(block(**changes), basis(step="quarter")).static_fee * 1e4 == pytest.approx(fee, abs=0.1)


def test_the_static_case_is_the_engines():
    policies = pd.concat(
        [
            block(age=75.4, account_value=93, withdrawal=13, base_fee=0.01, count=2, equity=0.7, bond=0.3),
            block(policy_id=2, term_years=6.5, withdrawal=0, withdrawal_rate=0.12, equity=1, bond=0),
        ]
    )
    market = {"curve": {"terms": [1, 10], "rates": [0.03, 0.05]}, "equity_volatility": 0.25}
    chosen = basis(step="quarter", market=market, mortality={"mode": 85, "dispersion": 9})
    engine = va.fair_fee(policies, chosen, paths=2**15)
    assert va.optimal_fee(policies, chosen).static_fee == pytest.approx(
        engine.rider_fee, abs=4 * engine.standard_error + 1e-5
    )


def test_the_fee_ends_with_a_guarantee_that_is_spent_before_maturity():
    short, long = (va.optimal_fee(block(term_years=years), basis()) for years in (10, 25))
    assert long.static_fee == pytest.approx(short.static_fee, abs=1e-5)
    assert long.rider_fee > long.static_fee


def brute_force_cost(fee, base_fee, death, penalty, surrender):
    """Every amount tried at every node of one even grid: four years, a guarantee of 100, and 20 a year free."""
    accounts, left = np.arange(0, 1200, 0.5), np.arange(0, 101, 2.5)
    shocks = np.linspace(-6, 6, 241)
    chances = np.exp(-(shocks**2) / 2) / np.exp(-(shocks**2) / 2).sum()
    kept = np.exp(-fee - base_fee)
    later = accounts[:, None] * np.exp(0.03 - 0.3**2 / 2 + 0.3 * shocks) * kept

    def cash(amount):
        return amount - penalty * np.maximum(amount - 20, 0)

    def mean(row):
        return np.exp(-0.03) * (np.interp(later, accounts, row - accounts) + later) @ chances

    paid = np.maximum(accounts, cash(left)[:, None])
    for year in (3, 2, 1, 0):
        paid = np.array([(1 - death) * mean(row) + death * kept * accounts for row in paid])
        paid += accounts * (1 - kept) * base_fee / (fee + base_fee)
        for level in reversed(range(len(left) * bool(year))):
            nodes = np.maximum(np.arange(len(accounts)) - 5 * np.arange(level, -1, -1)[:, None], 0)
            worth = np.take_along_axis(paid[: level + 1], nodes, 1) + cash(left[level] - left[: level + 1])[:, None]
            paid[level] = np.maximum(worth.max(axis=0), cash(accounts) * surrender)
    return paid[-1, 220] - 110


@pytest.mark.parametrize(
    ("changes", "volatility"),
    [({"base_fee": 0.025}, 0.2), ({"base_fee": 0.015, "account_value": 150}, 0.2), ({}, 0.02)],
)
def test_more_choice_never_costs_less(changes, volatility):
    found = va.optimal_fee(block(**changes), basis(volatility))
    assert 0 <= found.static_fee <= found.rider_fee + 1e-6 <= found.with_surrender + 2e-6


def test_against_trying_every_withdrawal():
    chosen = basis(market={"rate": 0.03, "equity_volatility": 0.3}, mortality={"q": [0.05] * 40, "first_age": 60})
    found = va.optimal_fee(block(account_value=110, term_years=4, withdrawal=20, base_fee=0.005), chosen, penalty=0.07)
    assert found.with_surrender > found.rider_fee + 0.001
    for fee, surrender in ((found.rider_fee, False), (found.with_surrender, True)):
        assert brute_force_cost(fee, 0.005, 0.05, 0.07, surrender) == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(
    ("policy", "changes", "name"),
    [
        ({"gmdb": 100}, {}, "gmdb"),
        ({"gmab": 100}, {}, "gmab"),
        ({"ratchet": True}, {}, "ratchet"),
        ({"rollup": 0.05, "gmwb_stop_age": 61}, {}, "rollup"),
        ({"lifetime": True}, {}, "lifetime"),
        ({"fee_on": "base"}, {}, "fee_on"),
        ({"withdrawal_start_years": 2}, {}, "deferred"),
        ({"term_years": None}, {"years": 30}, "term_years"),
        ({}, {"years": 5}, "years that end"),
        ({}, {"lapse": {"rates": 0.05}}, "lapse.rates"),
        ({}, {"market": {"rate": 0.05, "rate_volatility": 0.01}}, "rate_volatility"),
    ],
)
def test_features_are_refused_by_name(policy, changes, name):
    with pytest.raises(InputError, match=f"cannot model .*{name}"):
        va.optimal_fee(block(**policy), basis(**changes))


def test_the_command(riskpath, write, tmp_path):
    policies = write("block.csv", block().to_csv(index=False))
    file = write("basis.toml", 'step = "year"\nmortality = "none"\n[market]\nrate = 0.05\nequity_volatility = 0.2')
    command = "va", "fair-fee", policies, "--basis", file, "--behaviour", "optimal", "--json"
    assert riskpath(*command, "--report", tmp_path / "page.html").json["rider_fee"] == pytest.approx(0.012918, abs=1e-5)
    assert "Guarantee left" in (tmp_path / "page.html").read_text()
    assert riskpath(*command, "--penalty", 0.05).json["rider_fee"] > 0.015
