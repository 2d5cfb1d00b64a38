"""The studies on a stored proxy, against the engine's own commands."""

import numpy as np
import pandas as pd
import pytest

from riskpath import InputError, InputWarning, proxy, va
from riskpath.market.scenarios import gather
from riskpath.proxy.studies.liability import Engine, stored_basis, variables_of
from riskpath.va.assumptions import digest

pytestmark = pytest.mark.filterwarnings("ignore:The horizon of")


def test_a_stored_proxy_still_answers_as_it_did(stored):
    with pytest.warns(InputWarning, match="learned the engine of riskpath 0.1.0"):
        flows = proxy.predict(
            stored.first_release, va.planning_scenarios(stored.basis, [{"equity_return": -0.1}])
        ).flows
    assert flows.sum(axis=(0, 2)).tolist() == pytest.approx(
        [36872.2, 0.0, 0.0, 195496.9, 223611.0, 9661.9, 17197.9], abs=1, rel=1e-4
    )


def test_the_engine_corrects_a_proxy_of_older_rules(stored):
    with pytest.warns(InputWarning, match="learned the engine of riskpath 0.1.0"):
        result = proxy.value(stored.first_release, check=stored.block, paths=4096)
    exact = va.value(stored.block, stored.basis, paths=2**14)
    assert abs(result.value - exact.value) < 4 * np.hypot(result.standard_error, exact.standard_error)


def test_a_longer_step_never_coarsens_the_engine(stored):
    basis = stored.basis.replace(step="month", years=4)
    trained = proxy.train(stored.block, basis, step="year", paths=1024, baseline=False, effort=0.1)
    assert (trained.model.steps, len(trained.model.arrays["stride_gain"])) == (48, 12)
    monthly, yearly = (va.value(stored.block, basis.replace(step=step), paths=4096).value for step in ("month", "year"))
    assert abs(proxy.value(trained.model, paths=4096).value - monthly) < 0.1 * abs(yearly - monthly)


def test_a_value_needs_risk_neutral_scenarios(stored):
    neutral, real = (gather(va.scenarios(stored.basis, 500, real_world=flag, seed=3)) for flag in (False, True))
    with pytest.raises(InputError, match="fail the martingale test: equity earns"):
        proxy.value_files(stored.model, real)
    for scenarios, flag in ((neutral, False), (real, True)):
        exact = va.value(stored.block, stored.basis, scenarios=scenarios, real_world=flag)
        found = proxy.value_files(stored.model, scenarios, real_world=flag)
        assert found.value == pytest.approx(exact.value, abs=0.01 * exact.present_values.std())


@pytest.mark.slow
def test_training_on_a_smooth_block_with_many_steps():
    basis = va.example_basis().replace(years=13)
    block = va.sample_block(500, basis)
    trained = proxy.train(block, basis, paths=512, baseline=False, effort=0.15)
    assert trained.pv_r2 > 0.999
    assert len(trained.validations["planning"].r2_by_step()) == 20
    assert abs(trained.summary()["reserve"]["cte98"]["error"]) < 0.005
    values = variables_of(gather(va.scenarios(basis, 4, seed=9)), trained.model.layout.variables)
    whole = trained.model.respond(values).flows
    # This network reads several steps at once, and must not see the rest of them early.
    for cut in (1, 2, 3, 4, 100):
        changed = np.concatenate([values[:cut], values[cut:, :, ::-1]])
        assert np.array_equal(trained.model.respond(changed).flows[:cut], whole[:cut])
    for cut in (1, 4):
        assert trained.model.respond(values[:cut]).flows == pytest.approx(whole[:cut], rel=1e-3, abs=1e-3)


def test_cancelling_stops_the_baseline_too(stored):
    def cancel(done, total, figures):
        if done / total > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        proxy.train(stored.block, stored.basis.replace(years=1), paths=64, effort=100, workers=proxy.Workers(2, cancel))


def test_a_basis_is_stored_whole(write):
    write("q.csv", "age,q\n" + "".join(f"{age},{min(age / 2000, 1)}\n" for age in range(20, 121)))
    write("curve.csv", "term,rate\n1,0.02\n10,0.035\n")
    text = 'valuation_date = 2024-12-31\nmarket.curve = "curve.csv"\nmortality.file = "q.csv"\nscenarios.percent = true'
    for basis in (
        va.load_basis(write("basis.toml", text)),
        va.example_basis(),
        va.example_basis().replace(mortality="none"),
    ):
        assert digest(va.Basis(**stored_basis(basis))) == digest(basis)


def test_prediction_matches_the_engines_export(stored):
    scenarios = pd.DataFrame(gather(va.scenarios(stored.basis, 300, seed=11)).table())
    flows = pd.DataFrame(va.project(stored.block, stored.basis, scenarios=scenarios).table())
    assert list(proxy.predict(stored.model, scenarios).table()) == list(flows.columns)
    assert proxy.validate(stored.model, scenarios, flows).validation.pv_r2 > 0.9995


def test_fitting_with_a_basis_opens_the_studies(stored):
    basis = stored.basis.replace(step="year", years=6)
    scenarios = pd.DataFrame(gather(va.scenarios(basis, 2000, seed=3)).table())
    flows = pd.DataFrame(va.project(stored.block, basis, scenarios=scenarios).table()).iloc[:, :6]
    model = proxy.fit(scenarios, flows, basis=basis, subtract="rider_fees", baseline=False, effort=0.15).model
    exact = va.value(stored.block, basis, paths=4096)
    assert proxy.value(model, paths=4096).value == pytest.approx(exact.value, abs=0.01 * exact.present_values.std())
    assert list(proxy.forecast(model, years=2, paths=64).balance) == ["backing_assets", "liability", "surplus"]
    with pytest.raises(InputError, match="the engine cannot check it"):
        proxy.value(model, check=stored.block)


def test_cash_flow_test(stored):
    result = proxy.cash_flow_test(stored.model, 64, check=stored.block, seed=2)
    exact = va.project(
        stored.block, stored.basis.replace(years=5), scenarios=va.planning_scenarios(stored.basis, 64, seed=2)
    )
    assert result.exact == pytest.approx(exact.flows[0])
    assert (result.period, len(result.flows)) == ("quarter", 20)
    assert np.median(result.scores()["r2_by_period"]) > 0.999


def test_the_control_variate_agrees_with_the_engine_from_far_fewer_runs(stored):
    result, exact = (
        proxy.value(stored.model, check=stored.block, paths=2**15, engine_runs=128),
        va.value(stored.block, stored.basis, paths=2**15, seed=5),
    )
    assert abs(result.value - exact.value) < 4 * np.hypot(result.standard_error, exact.standard_error)
    assert result.standard_error < 2.5 * exact.standard_error
    assert result.control.runs_saved > 50
    assert sum(each.value for each in result.components.values()) - 2 * result.components[
        "rider_fees"
    ].value == pytest.approx(result.value)


def test_the_control_variate_is_unbiased_for_another_block(stored):
    other = va.read_policies(stored.block, stored.basis).with_terms(rider_fee=0.02)
    with pytest.warns(InputWarning, match="is not the block that the proxy was trained on"):
        result = proxy.value(stored.model, check=other, paths=4096)
    exact = va.value(other, stored.basis, paths=2**14)
    assert (
        abs(result.value - exact.value)
        < 4 * result.standard_error
        < abs(result.control.proxy_alone.value - exact.value)
    )


def test_forecast_against_brute_force_and_its_own_accounts(stored):
    result = proxy.forecast(
        stored.model, equity_return=-0.1, check=stored.block, paths=256, assets=1e5, backing={"Cash": 1}
    )
    assert [row["year"] for row in result.summary()["values"]] == [1, 2, 3, 4, 5]
    assert max(abs(row["error"]) for row in result.summary()["values"]) < 0.01
    assert result.exact[0].value == pytest.approx(va.value(stored.block, stored.basis, paths=256).value)
    path = va.planning_scenarios(stored.basis, [{"equity_return": -0.1}])
    hybrid = gather(va.scenarios(stored.basis, 256, after=path.first(8)))
    flows = va.project(stored.block, stored.basis, scenarios=hybrid, accounts=True)
    total = flows.flows[0, :, :3].sum(axis=1) - flows.flows[0, :, 3]
    assert result.exact[2].value == pytest.approx(
        (total * hybrid.discount() / hybrid.discount()[7])[8:].sum(axis=0).mean()
    )
    assert result.income["rider_fees"][:2] == pytest.approx(flows.yearly()["rider_fees"][:2], rel=0.005)
    assert result.balance["separate_account"][2] == pytest.approx(
        flows.flows[0, 7, flows.components.index("account_value"), 0], rel=0.005
    )
    assert np.diff(result.balance["surplus"]) == pytest.approx(result.income["profit"])
    mean_assets = result.balance["backing_assets"][:2].mean()
    assert result.income["investment_income"][0] == pytest.approx(0.03 * mean_assets, rel=0.15)
    own = proxy.forecast(stored.model, path=pd.DataFrame(path.table()), paths=256)
    assert own.values[5].value == pytest.approx(result.values[5].value, rel=1e-5)


def test_a_path_outside_the_training_range_is_reported(stored):
    with pytest.warns(InputWarning, match="left the proxy's training range"):
        result = proxy.forecast(stored.model, equity_return=-0.8, years=3, paths=64)
    assert result.record["training_range"]["outside"] >= 128


def test_nested_by_proxy_is_brute_force_on_the_same_scenarios(stored):
    sizes = {"years": [3], "outer": 64, "inner": 16}
    learned, exact = (
        proxy.nested(stored.model, check=stored.block, **sizes),
        proxy.brute_force(stored.block, stored.basis, **sizes),
    )
    assert learned.years == [1, 3]
    assert np.abs(learned.values - exact.values).max() < 0.03 * exact.values.std()
    assert learned.reserves == pytest.approx(exact.reserves, rel=0.002)
    assert all(row["proxy_error"] < min(0.01, row["least_squares_error"]) for row in learned.check)
    alone = proxy.nested(stored.model, workers=proxy.Workers(1), **sizes)
    assert np.array_equal(alone.values, learned.values)


def test_a_projected_reserve_is_the_reserve_of_the_aged_block():
    basis = va.Basis(
        step="year",
        market={"rate": 0.03, "equity_volatility": 0},
        mortality="none",
        lapse={"surrender_charges": [0.05, 0.04]},
    )
    policy = {
        "policy_id": 1,
        "age": 60,
        "sex": "F",
        "account_value": 100,
        "gmab": 160,
        "term_years": 4,
        "base_fee": 0.01,
    }
    aged = policy | {"age": 61, "account_value": 100 * np.exp(0.07 - 0.01), "term_years": 3, "duration_years": 1}
    result = proxy.brute_force(pd.DataFrame([policy]), basis, years=[1], outer=4, inner=4)
    expected = va.reserve(pd.DataFrame([aged]), basis, paths=4)
    assert (result.reserves[0, 0], result.cash_values[0, 0]) == pytest.approx(
        (expected.cte70.value, expected.cash_surrender_value)
    )


def test_the_deficiency_is_that_of_va_reserve(stored):
    engine, workers = Engine(stored.block, stored.basis), proxy.Workers()
    found = engine.run(
        engine.scenarios(200, 0, True),
        lambda paths, flows: engine.greatest_deficiency(*engine.discounted_position(paths.discount(), flows)),
        workers,
    )
    assert found == pytest.approx(va.reserve(stored.block, stored.basis, paths=200).greatest_deficiency)


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (proxy.forecast, {"years": 12}, "years: must be from 1 to 11, not 12: the horizon is 12 years"),
        (proxy.forecast, {"equity_return": -10}, "Rates are fractions"),
        (proxy.forecast, {"equity": -0.1}, "is not a known key"),
        (proxy.forecast, {"backing": {"gold": 1}}, "no fund 'gold'"),
        (proxy.forecast, {"backing": {"bond": 0.5}}, "sum to 1"),
        (proxy.nested, {"years": [20]}, "must be from 1 to 11"),
        (proxy.nested, {"level": 0.98, "inner": 8}, "needs at least 50 inner"),
        (proxy.nested, {"outer": 10**7}, "outer: must be from 2 to 100,000"),
        (proxy.hedge, {"rebalance": 12}, "must divide the proxy's 4 steps a year"),
    ],
)
def test_faulty_requests(stored, study, options, message):
    with pytest.raises(InputError, match=message):
        study(stored.model, **options)
