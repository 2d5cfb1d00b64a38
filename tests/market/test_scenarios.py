import numpy as np
import pandas as pd
import pytest

from riskpath import InputError, InputWarning, va
from riskpath.market import Curve
from riskpath.market.scenario_file import ScenarioLayout, read_scenarios

CURVE = Curve(terms=[1, 10], rates=[-0.005, 0.02])
BASIS = va.Basis(
    years=10, step="year", market={"curve": CURVE, "rate_volatility": 0.015, "correlation": 0.3}, mortality="none"
)
POLICY = pd.DataFrame([{"policy_id": 1, "age": 60, "account_value": 100, "gmab": 100, "term_years": 10}])


@pytest.mark.parametrize("step", ["year", "month"])
def test_risk_neutral_scenarios_price_the_curve_and_every_fund(step):
    test = va.martingale_test(va.scenarios(BASIS.replace(step=step), 16_384), CURVE)
    assert not test.failing
    for name in ("equity", "bond", "curve"):
        assert all(abs(value - 1) < 4.5 * error < 0.01 for value, error in test.ratios[name])


def test_real_world_scenarios_earn_their_premia_and_are_refused_for_valuing():
    scenarios = va.gather(va.scenarios(BASIS, 4096, real_world=True))
    drift = va.martingale_test(scenarios).drift
    assert (drift["equity"].value, drift["bond"].value) == pytest.approx(np.expm1([0.04, 0.005]), abs=2e-4)
    with pytest.raises(InputError, match="fail the martingale test: equity earns"):
        va.value(POLICY, BASIS, scenarios=pd.DataFrame(scenarios.table()))
    assert va.value(POLICY, BASIS, scenarios=scenarios, real_world=True).value < 0.6 * va.value(POLICY, BASIS).value


@pytest.mark.parametrize("seed", range(5))
def test_a_small_set_of_real_world_scenarios_is_refused_too(seed):
    scenarios = pd.DataFrame(va.gather(va.scenarios(BASIS, 50, real_world=True, seed=seed)).table())
    with pytest.raises(InputError, match="fail the martingale test"):
        va.value(POLICY, BASIS, scenarios=scenarios)


def test_a_planning_path():
    factors = {"level": 2, "shift": -0.01, "shift_quarters": 2, "first_equity_return": -0.2, "equity_return": 0.08}
    path = va.planning_scenarios(va.Basis(step="quarter", market={"rate": 0.03}), [factors])
    assert path.short_rate[:, 0] == pytest.approx([0.035, 0.0375, 0.0325] + [0.03] * 17)
    assert path.growth[:, 0, 0] == pytest.approx([0.8] + [1.08**0.25] * 19)
    assert path.growth[0, 1, 0] == pytest.approx(np.exp(0.035 / 4 - 5 * 0.01), abs=5e-4)
    assert va.planning_scenarios(BASIS, 64).growth.shape == (5, 3, 64)


def test_a_hybrid_prices_bonds_from_the_state_that_its_path_left():
    path = va.gather(va.scenarios(BASIS, 1, real_world=True, seed=4)).first(3)
    hybrid = va.gather(va.scenarios(BASIS, 8192, after=path))
    assert np.array_equal(hybrid.growth[:3, :, 77], path.growth[:, :, 0])

    def variance(time):
        return (0.015 / 0.1) ** 2 * (time + 2 * np.expm1(-0.1 * time) / 0.1 - np.expm1(-0.2 * time) / 0.2)

    exponent = (variance(7) - variance(10) + variance(3)) / 2 + np.expm1(-0.7) / 0.1 * path.rate_factor[-1, 0]
    expected = np.exp(CURVE.log_discount(10) - CURVE.log_discount(3) + exponent)
    assert np.exp(-hybrid.short_rate[3:].sum(axis=0)).mean() == pytest.approx(expected, rel=5e-4)


def test_a_hybrid_carries_on_from_the_last_rate_of_any_path():
    path = pd.DataFrame({"scenario": 1, "step": [1, 2], "equity_return": -0.1, "short_rate": 0.05})
    hybrid = va.gather(va.scenarios(va.Basis(years=4, step="year", market={"rate": 0.03}), 2, after=path))
    assert hybrid.short_rate[2, 0] == pytest.approx(0.03 + 0.02 * -np.expm1(-0.1) / 0.1)


def test_written_scenarios_give_the_same_value_in_any_row_order(tmp_path):
    scenarios = va.gather(va.scenarios(BASIS, 100))
    pd.DataFrame(scenarios.table()).sample(frac=1, random_state=0).to_csv(tmp_path / "s.csv", index=False)
    assert va.value(POLICY, BASIS, scenarios=tmp_path / "s.csv").value == pytest.approx(
        va.value(POLICY, BASIS, paths=100).value
    )


def test_monthly_scenarios_are_not_taken_for_yearly_ones():
    monthly = pd.DataFrame(va.gather(va.scenarios(BASIS.replace(step="month"), 5)).table())
    with pytest.raises(InputError, match="imply steps of 1 months, not 12"):
        va.project(POLICY, BASIS, scenarios=monthly)
    with pytest.raises(InputError, match=r'step = "month" gives equity a volatility of 1.%, and step = "year"'):
        va.project(POLICY, BASIS, scenarios=monthly.drop(columns="cash_return"))


def test_scenarios_on_another_curve_are_pointed_out():
    with pytest.warns(InputWarning, match="do not match the basis's curve"):
        va.value(POLICY, BASIS, scenarios=va.scenarios(BASIS.with_market(curve=None, rate=0.06), 64))


def test_a_vendors_layout(write):
    text = "Scen,TIME,1 Month,Large Price,Large Income\n" + "".join(
        f"A,{time},{2 + time},{'' if time == 0 else time},0.5\n" for time in range(7)
    )
    columns = {
        "scenario": "Scen",
        "step": "TIME",
        "short_rate": "1 Month",
        "equity_return": ["Large Price", "Large Income"],
    }
    layout = ScenarioLayout(step="month", time_zero=True, percent=True, compounding="annual", columns=columns)
    read = read_scenarios(write("s.csv", text), 0.25, layout)
    assert read.growth[:, 0, 0] == pytest.approx([1.015 * 1.025 * 1.035, 1.045 * 1.055 * 1.065])
    assert read.short_rate[0, 0] == pytest.approx(np.log(1.02 * 1.03 * 1.04) / 3)
    assert read.ids.tolist() == ["A"]


@pytest.mark.parametrize("cumulative", [True, False])
def test_the_academys_files(tmp_path, cumulative):
    scenarios = va.gather(va.scenarios(BASIS.replace(step="month"), 30))
    for name, growth in zip(("US", "FIXED", "MONEY"), scenarios.growth.transpose(1, 2, 0), strict=True):
        factors = np.hstack([np.ones((30, 1)), growth])
        np.savetxt(tmp_path / f"{name}.csv", factors.cumprod(axis=1) if cumulative else factors, delimiter=",")
    read = read_scenarios(tmp_path, 1 / 12)
    np.testing.assert_allclose(read.growth[:, [read.funds.index(fund) for fund in scenarios.funds]], scenarios.growth)
    np.testing.assert_allclose(read.short_rate, scenarios.short_rate, atol=1e-12)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,1,0.1,0.02\n1,2,0.1,0.02\n2,1,0.1,0.02", "scenario 2 has no step 2"),
        ("1,1,0.1,0.02\n1,1,0.1,0.02", "rows 2, 3, column step: the same step"),
        ("1,0,0,0.02\n1,1,0.1,0.02", "set time_zero = true"),
        ("1,1,0.1,2.5", "row 2, column short_rate: .* set percent"),
        ("1,1,,0.02", "row 2, column equity_return: is empty"),
        ("1,1,1.05,0.02", "look like growth factors"),
        ("1,1,0.1,0.02", "row 2: still in force when the 1 scenario from s.csv end"),
    ],
)
def test_faults(write, rows, message):
    with pytest.raises(InputError, match=message):
        va.value(POLICY, BASIS, scenarios=write("s.csv", "scenario,step,equity_return,short_rate\n" + rows))
