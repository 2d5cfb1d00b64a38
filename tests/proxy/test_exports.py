"""Learning models that are not the engine, from their tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from other_products import economy, indexed_annuity, long_table, with_profits

from riskpath import InputError, InputWarning, proxy
from riskpath.files.models import SavedModel, save_model
from riskpath.proxy.features import Reading, choose_reading, path_features
from riskpath.proxy.tables import read_series
from riskpath.proxy.validation import r_squared

pytestmark = pytest.mark.filterwarnings("ignore:.*(poor fit|left the proxy's training range)")


def exports(count, seed, steps=8, product=with_profits, ids=None):
    market = economy(count, steps, 1.0, seed)
    return long_table(market, ids), long_table(product(market, 1.0), ids)


@pytest.fixture(scope="module")
def small():
    return proxy.fit(*exports(600, 1), rate="ust1y", step="Year", baseline=False, effort=0.1)


@pytest.mark.slow
def test_a_path_dependent_product_is_learned_closely_and_better_than_by_a_plain_lstm():
    trained = proxy.fit(*exports(5000, 1, 20, indexed_annuity), rate="UST1Y", step="year", effort=0.4)
    scenarios, truth = exports(4000, 2, 20, indexed_annuity)
    flows, names = pd.DataFrame(proxy.predict(trained.model, scenarios).table()), list(truth.columns[2:])
    discount = np.exp(-scenarios.groupby("scenario").UST1Y.cumsum())
    exact, learned = (each[names].mul(discount, axis=0).groupby(scenarios.scenario).sum() for each in (truth, flows))
    assert (1 - ((learned - exact) ** 2).mean() / exact.var()).min() > 0.99
    exact, learned = exact.sum(axis=1), learned.sum(axis=1)
    score = 1 - ((learned - exact) ** 2).mean() / exact.var(ddof=0)
    assert score > 0.999
    assert learned.nlargest(200).mean() == pytest.approx(exact.nlargest(200).mean(), rel=0.005)
    assert 1 - trained.baseline.pv_r2 > 2 * (1 - trained.pv_r2)
    summary = proxy.validate(trained.model, scenarios, truth).summary()
    assert summary["pv_r2"] == pytest.approx(score, abs=1e-9)
    assert summary["errors"]["cte95"]["error"] == pytest.approx(
        learned.nlargest(200).mean() / exact.nlargest(200).mean() - 1, abs=1e-9
    )
    assert summary["worst"][0]["scenario"] == (learned - exact).abs().idxmax()


def test_validation_scenarios_are_not_trained_on(small):
    scenarios, flows = exports(600, 1)
    seen = small.model.has_seen(read_series(scenarios).values)
    assert np.flatnonzero(~seen).tolist() == (small.validation.ids - 1).tolist()
    assert (small.record["training_scenarios"] + small.record["tuning_scenarios"], len(small.validation.ids)) == (
        540,
        60,
    )
    with pytest.warns(InputWarning, match="left 540 scenarios out of the test"):
        assert proxy.validate(small.model, scenarios, flows).validation.pv_r2 == small.pv_r2


def test_the_order_of_rows_does_not_change_the_proxy(small):
    scenarios, flows = (table.sample(frac=1, random_state=seed) for seed, table in enumerate(exports(600, 1)))
    again = proxy.fit(scenarios, flows, rate="UST1Y", step="year", baseline=False, effort=0.1)
    assert all(np.array_equal(array, again.model.arrays[name]) for name, array in small.model.arrays.items())


@given(st.integers(1, 7), st.integers(0, 1000))
def test_a_flow_depends_on_no_later_step_and_no_other_scenario(small, cut, seed):
    values, other = (np.stack(list(economy(5, 8, 1.0, seed + shift).values()), axis=1) for shift in (0, 1))
    other[:cut, :, 0] = values[:cut, :, 0]
    first, second = small.model.respond(values).flows, small.model.respond(other).flows
    assert np.array_equal(first[:cut, :, 0], second[:cut, :, 0])
    assert not np.array_equal(first[cut:, :, 0], second[cut:, :, 0])


def test_prediction_keeps_ids_and_names_and_survives_saving(small, tmp_path):
    scenarios, _ = exports(3, 5, ids=["=up", "007", "base"])
    small.save(tmp_path / "model")
    table = pd.DataFrame(
        proxy.predict(tmp_path / "model", scenarios[["CPI", "step", "UST1Y", "scenario", "SPX_TR"]]).table()
    )
    assert list(table.columns) == ["scenario", "step", "claims", "injections", "dividends"]
    assert table.scenario.tolist() == scenarios.scenario.tolist()
    assert table.equals(pd.DataFrame(proxy.predict(small.model, scenarios).table()))
    assert (table.injections >= 0).all()
    shorter = pd.DataFrame(proxy.predict(small.model, scenarios[scenarios.step <= 5]).table())
    assert shorter.claims.tolist() == pytest.approx(table[table.step <= 5].claims.tolist(), rel=1e-5)


def test_scenarios_outside_the_training_range_are_named(small):
    scenarios, _ = exports(20, 6)
    scenarios.loc[scenarios.scenario == 7, "SPX_TR"] = -0.6
    with pytest.warns(InputWarning, match="of 20 scenarios left the proxy's training range"):
        outside = proxy.predict(small.model, scenarios).summary()["outside_scenarios"].tolist()
    assert 7 in outside
    assert len(outside) <= 3


def test_the_control_variate_removes_a_poor_proxys_bias(small):
    scenarios, flows = exports(4000, 7)
    flows["claims"] *= 1.05
    present = (
        flows[["claims", "injections", "dividends"]].sum(axis=1) * np.exp(-scenarios.groupby("scenario").UST1Y.cumsum())
    ).sum() / 4000
    result = proxy.value_files(small.model, scenarios, flows[flows.scenario <= 100], real_world=True)
    assert result.control.interval[0] < present < result.control.interval[1]
    assert abs(result.control.proxy_alone.value - present) > 10 * result.standard_error


def test_a_vendors_scenarios_take_the_martingale_test_too(small):
    scenarios = exports(2000, 8)[0]
    with pytest.raises(InputError, match=r"fail the martingale test: SPX_TR earns \+2\.\d\d% a year"):
        proxy.value_files(small.model, scenarios)
    # Without its premium the index passes, and so it does as a price that leaves out its dividends.
    for dividends in (0, 0.015):
        neutral = scenarios.assign(SPX_TR=(1 + scenarios.SPX_TR) * np.exp(-0.01 - 0.19**2 / 2 - dividends) - 1)
        assert not proxy.value_files(small.model, neutral).record["real_world"]


def test_a_total_column_is_not_added_to_its_parts_and_income_is_subtracted():
    scenarios, flows = exports(600, 1)
    flows = flows.rename(columns={"step": "Year"})
    options = {"baseline": False, "effort": 0.01}
    signed = proxy.fit(scenarios, flows, subtract=["Dividends"], **options)
    assert signed.model.layout.formula == "claims + injections - dividends"
    assert (signed.summary()["pv_r2"], signed.model.layout.length) == (None, 1)
    with pytest.warns(InputWarning, match="UST1Y as percent"):
        total = proxy.fit(
            scenarios.assign(UST1Y=100 * scenarios.UST1Y),
            flows.rename(columns={"claims": "Net_CF"}),
            rate="UST1Y",
            **options,
        )
    assert total.model.layout.formula == "Net_CF"
    assert total.validation.discount[0] == pytest.approx(
        np.exp(-scenarios[scenarios.step == 1].UST1Y.to_numpy()[total.validation.ids - 1])
    )


def with_cell(table, row, column, cell):
    table = table.astype({column: object})
    table.loc[row, column] = cell
    return table


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s, f: (s, f[f.scenario != 9]), "lacks scenario 9 of"),
        (lambda s, f: (s[s.scenario > 7], f), "lacks scenarios 1, 2, 3, 4, 5 and 2 more"),
        (lambda s, f: (s, f[f.step < 8]), "has 7 steps, and the table has 8"),
        (lambda s, f: (s.drop(index=10), f), "scenario 2 has no step 3"),
        (lambda s, f: (s, pd.concat([f, f[:1]])), "given twice"),
        (lambda s, f: (with_cell(s, 0, "CPI", "oops"), f), "row 2, column CPI: 'oops' is not a number"),
        (lambda s, f: (s, with_cell(f, 4, "claims", None)), "row 6, column claims: is empty"),
        (lambda s, f: (s, f.assign(claims="#N/A")), "'#N/A' is not a number"),
        (lambda s, f: (s, f.assign(claims=np.inf)), "not a finite number"),
        (lambda s, f: (s.assign(step=s.step - 1), f), "differs between scenarios at step 0"),
        (lambda s, f: (s.drop(columns="scenario"), f), "needs a column named scenario"),
        (lambda s, f: (s, f[["scenario", "step"]]), "no column of numbers"),
        (lambda s, f: (s[s.scenario < 9], f[f.scenario < 9]), "has 8 scenarios, and a proxy needs 50"),
    ],
)
def test_faulty_exports(change, message):
    with pytest.raises(InputError, match=message):
        proxy.fit(*change(*exports(60, 1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": "libor", "step": "year"}, "has no column 'libor'; it has SPX_TR, UST1Y, CPI"),
        ({"rate": "UST1Y"}, "needs the length of a step"),
        ({"step": "week"}, "must be month, quarter or year"),
        ({"subtract": ["fees"]}, "has no column 'fees'"),
        ({"effort": 0}, "effort: must be above 0"),
    ],
)
def test_faulty_options(options, message):
    with pytest.raises(InputError, match=message):
        proxy.fit(*exports(60, 1), **options)


def test_what_a_fitted_proxy_cannot_answer(small):
    with pytest.raises(InputError, match="has 9 steps, and the proxy was trained on 8"):
        proxy.predict(small.model, exports(2, 1, steps=9)[0])
    with pytest.raises(InputError, match="needs one column named 'CPI'"):
        proxy.predict(small.model, exports(2, 1)[0].drop(columns="CPI"))
    with pytest.raises(InputError, match="steps of 1 months, and the proxy's are 12"):
        proxy.predict(small.model, exports(2, 1)[0].rename(columns={"step": "month"}))
    with pytest.raises(InputError, match="fitted with no basis"):
        proxy.forecast(small.model)


def test_cut_and_foreign_models(stored, write, tmp_path):
    data = stored.path.read_bytes()
    for content in (data[:-9], data[:100], b"scenario,step\n1,1\n"):
        with pytest.raises(InputError, match="is not a riskpath model, or has been cut short"):
            proxy.load(write("model", content))
    save_model(SavedModel("retirement policy", {}, {}), tmp_path / "other")
    with pytest.raises(InputError, match="holds a retirement policy, not a cash-flow proxy"):
        proxy.load(tmp_path / "other")


def test_a_vendors_spelling_reads_as_the_clean_file(write):
    clean = read_series(write("clean.csv", "scenario,step,Fund\n1,1,0.015\n1,2,-0.5\n2,1,0.25\n2,2,0.125\n"))
    text = (
        "Run of 4 May\n\nTrial No;Model;Proj "
        "Month;Year;Fund\n1;A;0;0;\n1;A;2;1;-0,5\n1;A;1;1;1,5%\n\n2;A;0;0;\n2;A;1;1;0,25\n2;A;2;1;0,125\n"
    )
    with pytest.warns(InputWarning) as notes:
        vendor = read_series(write("vendor.csv", text, "utf-16"))
    assert (vendor.columns, vendor.length, vendor.values.tolist()) == (("Fund",), 1 / 12, clean.values.tolist())
    assert ["'Model', 'Year'" in str(notes[0].message), "left out step 0" in str(notes[1].message)] == [True, True]


def test_an_index_written_by_pandas_is_no_variable(tmp_path):
    exports(3, 1)[0].to_csv(tmp_path / "indexed.csv")
    assert read_series(tmp_path / "indexed.csv").columns == ("SPX_TR", "UST1Y", "CPI")


def test_a_market_gives_the_same_features_however_it_is_quoted():
    returns = economy(300, 12, 1.0, 3)["SPX_TR"][:, None]
    quotes = {"fund": returns, "percent": 100 * returns, "factor": 1 + returns, "log return": np.log1p(returns)}
    levels = np.log1p(returns[:, 0]).cumsum(axis=0)
    for name, values in quotes.items():
        features = np.asarray(path_features(choose_reading([name], values, (), None), values.astype(np.float32)))
        assert features[..., 1] == pytest.approx(levels, abs=1e-5)
    index = 4500 * np.exp(levels)[:, None]
    features = np.asarray(path_features(choose_reading(["spx"], index, (), None), index.astype(np.float32)))
    assert features[1:, :, 0] == pytest.approx(np.diff(levels, axis=0), abs=1e-5)


def test_path_summaries_against_their_definitions():
    index = np.array([1, 1.2, 0.9, 1.0, 1.5])
    reading = Reading(("simple",), (1.0,), (), (True,), (2,))
    features = np.exp(path_features(reading, (index[1:] / index[:-1] - 1)[:, None, None].astype(np.float32)))[:, 0]
    assert features[:, 2] == pytest.approx([1, 1.2 / 0.9, 1.2, 1], rel=1e-5)
    assert features[:, 3] == pytest.approx(np.arange(1, 5) / np.cumsum(1 / index[1:]), rel=1e-5)
    assert features[:, 4] == pytest.approx([1.2, 0.9, 1 / 1.2, 1.5 / 0.9], rel=1e-5)


def test_r_squared_counts_bias_and_is_unknown_for_a_constant():
    truth = np.array([[1.0, 2, 3], [5, 5, 5]])
    assert r_squared(truth, truth + 0.5).tolist() == pytest.approx([1 - 0.75 / 2, np.nan], nan_ok=True)


def small_exports(flows, rate=0.03):
    random = np.random.default_rng(1)
    one, other = random.random((2, 4, 60))
    return long_table({"x": one, "r": rate + 0 * one}), long_table(
        {name: a * one + b * other for name, (a, b) in flows.items()}
    )


@pytest.mark.filterwarnings("ignore:This proxy is a poor fit")
def test_a_subtotal_is_not_counted_twice():
    tables = small_exports({"db": (1, 0), "wb": (0, 1), "total_claims": (1, 1)})
    with pytest.warns(InputWarning, match="left total_claims out"):
        assert proxy.fit(*tables, effort=0.001, baseline=False).model.layout.signs == (1, 1, 0)


@pytest.mark.parametrize(
    ("flows", "rate", "options", "message"),
    [
        ({"total": (1, 1), "net": (1, -1)}, 0.03, {}, "has total and net"),
        ({"total": (1, -1), "fee": (0, 1)}, 0.03, {"subtract": "fee"}, "total is the total"),
        ({"claims": (1, 0)}, 0.97, {"rate": "r", "step": "year"}, "discount or growth factor"),
    ],
)
def test_totals_and_rates_in_doubt(flows, rate, options, message):
    with pytest.raises(InputError, match=message):
        proxy.fit(*small_exports(flows, rate), **options)
