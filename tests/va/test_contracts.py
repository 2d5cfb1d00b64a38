"""Guarantees as they are sold, against independent reference values and closed forms."""

import numpy as np
import pandas as pd
import pytest

from riskpath import InputError, InputWarning, va
from riskpath.va import fees

AGES = np.arange(65, 116)
GOMPERTZ = np.append(-np.expm1(-np.exp((AGES[:-1] - 88) / 10) * np.expm1(0.1)), 1)
LIFETIME = {"gmwb": 100_000, "withdrawal_rate": 0.05, "lifetime": True}
FEE_ON_BASE = {"base_fee": 0.0125, "rider_fee": 0.0125, "fee_on": "base"}
CERTAIN = va.Basis(step="year", market={"rate": 0.04, "equity_volatility": 0}, mortality="none", years=30)


def one(**terms):
    return pd.DataFrame([{"policy_id": 1, "age": 65, "sex": "M", "account_value": 100_000} | terms])


def gompertz_basis(q=GOMPERTZ):
    market = {"rate": 0.04, "equity_volatility": 0.18}
    return va.Basis(step="year", market=market, mortality={"q": q.tolist(), "first_age": 65})


def second_death():
    survival = np.append(1, np.cumprod(1 - GOMPERTZ))
    either = 2 * survival - survival**2
    return 1 - either[1:] / either[:-1]


def steps(policy, basis=CERTAIN):
    return pd.DataFrame(va.explain(policy, basis).steps)


@pytest.mark.parametrize(
    ("terms", "q", "claims", "rider_fees"),
    [
        ({}, GOMPERTZ, 11_235, 13_319),
        ({"withdrawal_rate": None, "withdrawal": 5000, "gmwb_runs_down": True}, GOMPERTZ, 9_581, 8_765),
        ({"ratchet": True}, GOMPERTZ, 15_344, 15_136),
        ({"ratchet": True, "withdrawal_rate": None, "withdrawal": 5000}, GOMPERTZ, 15_344, 15_136),
        ({}, second_death(), 16_584, 14_956),
    ],
    ids=["level", "run down", "ratchet", "ratchet on an amount", "two lives"],
)
def test_a_lifetime_benefit_with_its_fee_on_the_base(terms, q, claims, rider_fees):
    result = va.value(one(**LIFETIME | FEE_ON_BASE | terms), gompertz_basis(q), paths=2**17)
    for name, expected in (("gmwb", claims), ("rider_fees", rider_fees)):
        found, error = result.components[name]
        # The reference values have standard errors of 2.
        assert abs(found - expected) < 4 * np.hypot(error, 2) < 0.003 * expected


def test_the_fair_fee_on_a_level_base():
    assert va.fair_fee(one(**LIFETIME | FEE_ON_BASE), gompertz_basis()).rider_fee * 1e4 == pytest.approx(93.5, abs=0.3)


@pytest.mark.parametrize(("ratchet", "expected"), [(False, 35.51), (True, 64.92)])
def test_the_published_fees_of_a_lifetime_benefit(real_data, write, ratchet, expected):
    table = (real_data / "mortality" / "dav2004r.csv").as_posix()
    text = f'step = "year"\nmortality.file = "{table}"\nmarket = {{ rate = 0.04, equity_volatility = 0.15 }}'
    result = va.fair_fee(one(**LIFETIME, ratchet=ratchet), write("basis.toml", text))
    assert result.rider_fee * 1e4 == pytest.approx(expected, abs=0.3)


@pytest.mark.filterwarnings("ignore:The horizon")
class TestOnOneCertainPath:
    def test_the_ratchet_follows_the_withdrawal_and_income_rises_with_it(self):
        found = steps(one(**LIFETIME, ratchet=True), CERTAIN.with_market(rate=0.1))
        account = 100_000 * np.exp(0.1) - 5000
        assert (found.gmwb_base_end[0], found.withdrawn[1]) == pytest.approx((account, 0.05 * account))

    @pytest.mark.parametrize("step", ["year", "month"])
    @pytest.mark.parametrize(("during", "years"), [(None, 10), (True, 20)])
    def test_a_roll_up_stops_when_income_starts_unless_the_policy_says_otherwise(self, step, during, years):
        policy = one(**LIFETIME, rollup=0.06, withdrawal_age=75, stop_age=85, rollup_during_withdrawals=during)
        assert steps(policy, CERTAIN.replace(step=step)).gmwb_base.iloc[-1] == pytest.approx(100_000 * 1.06**years)

    @pytest.mark.parametrize("fee_on", ["account", "base"])
    @pytest.mark.parametrize(("step", "count"), [("year", 10), ("month", 120)])
    def test_a_spent_guarantee_ends_with_its_fee(self, step, count, fee_on):
        terms = {"gmwb": 10_000, "withdrawal": 1000, "rider_fee": 0.01, "base_fee": 0.02, "fee_on": fee_on}
        basis = CERTAIN.replace(step=step)
        found = steps(one(**terms), basis)
        assert np.flatnonzero(found.total_rider_fees).tolist() == list(range(count))
        grown = found.account_start * (1 + found.fund_return)
        assert (found.total_base_fees / grown)[count:].tolist() == pytest.approx(
            [-np.expm1(-0.02 * basis.length)] * (len(found) - count)
        )

    def test_a_ratchet_does_not_revive_a_spent_guarantee(self):
        result = va.value(one(gmwb=1, withdrawal=7000, rider_fee=0.012, ratchet=True), CERTAIN, paths=1)
        assert result.value == pytest.approx(100_000 * np.expm1(-0.012))

    def test_a_guarantee_that_was_spent_before_today_has_no_fee(self):
        assert va.value(one(gmwb=0, withdrawal=7000, rider_fee=0.012), CERTAIN, paths=1).value == 0

    def test_a_guarantee_spent_beside_a_death_benefit_has_no_fee(self):
        policy = one(gmdb=100_000, gmwb=0, withdrawal=7000, rider_fee=0.012)
        assert va.value(policy, CERTAIN, paths=1).components["rider_fees"].value == 0

    def test_a_rider_that_was_not_bought_does_not_take_another_riders_fee(self):
        bought, listed = one(gmdb=9e4, rider_fee=0.01), one(gmdb=9e4, rider_fee=0.01, gmwb=0, withdrawal_rate=0.05)
        assert va.value(listed, CERTAIN, paths=1).value == va.value(bought, CERTAIN, paths=1).value < 0

    @pytest.mark.parametrize("rider", [LIFETIME, {"gmab": 100_000, "term_years": 10}])
    def test_a_fee_falls_on_its_own_riders_base(self, rider):
        alone, both = (steps(one(**rider | FEE_ON_BASE | more)) for more in ({}, {"gmdb": 2e5, "gmdb_rollup": 0.06}))
        assert both.total_rider_fees.tolist() == alone.total_rider_fees.tolist()
        assert both.total_rider_fees[5] == pytest.approx(-100_000 * np.expm1(-0.0125))

    def test_an_empty_account_pays_no_death_benefit_and_ends_with_its_withdrawals(self):
        basis = CERTAIN.replace(mortality={"mode": 88, "dispersion": 9}, expenses={"per_policy": 100})
        found = steps(one(account_value=0, gmdb=50_000, gmwb=15_000, withdrawal=5000), basis)
        assert not found.total_gmdb.any()
        assert np.flatnonzero(found.total_expenses).tolist() == np.flatnonzero(found.total_gmwb).tolist() == [0, 1, 2]


def test_a_fee_needs_a_rider_and_a_base():
    with pytest.warns(InputWarning, match="row 2: the rider fee is charged, though there is no rider"):
        va.read_policies(one(rider_fee=0.01), CERTAIN)
    with pytest.raises(InputError, match="needs the lifetime benefit's base"):
        va.read_policies(one(withdrawal=5000, lifetime=True, **FEE_ON_BASE), CERTAIN)


def test_a_total_left_is_not_taken_for_a_base_that_income_follows():
    policy = one(gmwb=10_000, withdrawal=5000, lifetime=True, ratchet=True)
    with pytest.raises(InputError, match="set gmwb_runs_down = true"):
        va.read_policies(policy, CERTAIN)
    assert len(va.read_policies(policy.assign(gmwb_runs_down=True), CERTAIN)) == 1


def test_the_fair_fee_reaches_its_precision_at_any_maturity():
    basis = va.Basis(market={"rate": 0.03}, mortality="none")
    result = va.fair_fee(one(gmab=100_000, term_years=4.5), basis)
    assert (result.standard_error <= 0.1e-4, result.record["paths"] <= 2**17) == (True, True)


def test_the_reserve_counts_the_separate_account():
    # Worked by hand: 1.25% of the account at each year end, then 5% surrender, and all leave at year 20.
    charges = [0.07, 0.06, 0.05, 0.04, 0.03, 0.02, 0.01]
    market = {"rate": np.log(1.04), "equity_volatility": 0, "equity_premium": 0}
    basis = va.Basis(step="year", market=market, mortality="none", lapse={"rates": 0.05, "surrender_charges": charges})
    result = va.reserve(one(base_fee=-np.log1p(-0.0125), term_years=20), basis, paths=1)
    assert 100_000 + result.greatest_deficiency[0] == pytest.approx(84_205.27, abs=0.01)
    assert result.cte70.value == pytest.approx(93_000)


def test_a_contract_with_no_guarantee_reserves_about_its_cash_value():
    basis = va.example_basis().replace(step="year", years=50)
    result = va.reserve(one(age=60, base_fee=0.0125), basis, paths=2**14)
    # The reference figures, 40 and 599, are themselves from 2,048 scenarios.
    assert result.cte70.value - 93_000 == pytest.approx(40, abs=20)
    assert result.cte98.value - 93_000 == pytest.approx(599, abs=300)


def test_months_give_a_reserve_from_year_end_balances():
    basis = va.example_basis().replace(years=12.5)
    block = va.sample_block(30, basis)
    scenarios = va.gather(va.scenarios(basis, 16, real_world=True))
    with pytest.warns(InputWarning, match="The horizon"):
        found = va.reserve(block, basis, scenarios=scenarios).greatest_deficiency
    with pytest.warns(InputWarning, match="The horizon"):
        projection = va.project(block, basis, scenarios=scenarios, accounts=True)
    flows = dict(zip(projection.components, projection.flows[0].swapaxes(0, 1) * scenarios.discount(), strict=True))
    paid = sum(flows[name] for name in ("gmdb", "gmab", "gmwb", "expenses"))
    received = sum(flows[name] for name in ("rider_fees", "base_fees", "surrender_charges"))
    deficiency = np.cumsum(paid - received, axis=0) - flows["account_value"]
    assert found == pytest.approx(deficiency[[*range(11, 150, 12), 149]].max(axis=0))


def test_the_fair_fee_runs_the_engine_once_for_each_fee(monkeypatch):
    runs, present_values = [], fees.present_values
    monkeypatch.setattr(fees, "present_values", lambda run: runs.append(run) or present_values(run))
    result = va.fair_fee(one(**LIFETIME), gompertz_basis(), paths=256)
    assert len(runs) == len(result.tried)
