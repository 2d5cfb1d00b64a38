"""`riskpath proxy` and `va nested`, with their reports."""

import pandas as pd
import pytest
from other_products import economy, long_table, with_profits


def test_fit_predict_and_validate(riskpath, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("old", 1), ("new", 2)):
        market = economy(600, 8, 1.0, seed)
        long_table(market).to_csv(f"{name}.csv", index=False)
        long_table(with_profits(market, 1.0)).rename(columns={"claims": "<b>claims"}).to_parquet(f"{name}.parquet")
    fitted = riskpath(
        "proxy", "fit", "old.csv", "old.parquet", "--out", "model", "--effort", 0.1, "--report", "fit.html", "--json"
    )
    assert (fitted.json["pv_r2"], fitted.json["sum_r2"] > 0.98, fitted.json["baseline"]["sum_r2"] > 0.5) == (
        None,
        True,
        True,
    )
    assert "<b>claims" not in (tmp_path / "fit.html").read_text("utf-8")
    predicted = riskpath("proxy", "predict", "model", "new.csv", "--out", "flows.csv", "--report", "flows.html")
    assert "600  scenarios of 8 steps" in predicted.out
    assert list(pd.read_csv("flows.csv").columns) == ["scenario", "step", "<b>claims", "injections", "dividends"]
    assert "R² of summed flows, on 600 unseen" in riskpath("proxy", "validate", "model", "new.csv", "new.parquet").out
    refused = riskpath("proxy", "fit", "old.csv", "old.parquet", "--out", "old.csv")
    assert (refused.code, "already an input" in refused.err) == (2, True)


def test_train(riskpath, stored, tmp_path):
    options = ("--years", 3, "--paths", 512, "--effort", 0.1, "--no-baseline", "--report", tmp_path / "page.html")
    result = riskpath("proxy", "train", stored.block, "--out", tmp_path / "model", "--json", *options)
    assert result.json["pv_r2"] > 0.99
    assert set(result.json["real_world"]["errors"]) == {"mean", "cte70", "cte95", "cte98"}
    assert "the built-in example basis" in result.json["inputs"]
    assert result.json["assumptions"]["Projection"] == "36 steps of a month"
    assert len(riskpath("proxy", "forecast", tmp_path / "model", "--years", 2, "--json").json["values"]) == 2


@pytest.mark.parametrize(
    ("arguments", "key", "text"),
    [
        ("cash-flow-test --paths 32 --check", "r2_by_period", "in the worst quarter"),
        ("cash-flow-test --factor equity_return=-10% --factor level=1 --check", "total", "costliest of 1"),
        ("value --paths 512 --engine-runs 64 --check", "control_variate", "95% confidence interval"),
        ("value --paths 512", "standard_error", "leaves out the proxy's own error"),
        ("forecast --equity-return -0.10 --years 5 --paths 64 --assets 1,000,000 --check", "values", "Balance sheet"),
        ("nested --outer 32 --inner 8 --years 1,2", "one_year", "Projected reserve (CTE70)"),
        ("hedge --outer 64 --inner 2 --years 2 --rebalance 2", "cte98", "reset every 6 months"),
    ],
)
def test_studies(riskpath, stored, tmp_path, arguments, key, text):
    command, *options = arguments.split()
    line = ["proxy", command, stored.path, *options, *[stored.block] * (options[-1] == "--check")]
    result = riskpath(*line, "--json", "--out", tmp_path / "table.xlsx", "--report", tmp_path / "page.html")
    assert result.json[key]
    assert result.json["training_range"]["scenarios"] > 0
    assert "Plotly.newPlot" in (tmp_path / "page.html").read_text("utf-8")
    assert len(pd.read_excel(tmp_path / "table.xlsx", engine="calamine")) > 3
    assert text in " ".join(riskpath(*line).out.split())


@pytest.mark.parametrize("options", ["--runs 512", "--method brute-force --inner 8 --no-reserves"])
def test_nested_with_no_proxy(riskpath, stored, tmp_path, options):
    basis = stored.block.with_name("basis.toml")
    result = riskpath(
        "va",
        "nested",
        stored.block,
        "--basis",
        basis,
        "--outer",
        64,
        *options.split(),
        "--json",
        "--report",
        tmp_path / "page.html",
    )
    assert [date["year"] for date in result.json["dates"]] == [1, 3, 5]
    assert result.json["one_year"][0]["value_at_risk"]["value"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nested --years 1.5", "takes whole years"),
        ("forecast --factor level", "takes NAME=VALUE"),
        ("forecast --factor years=3", "years: is not a known key"),
        ("forecast --equity-return 0.1 --factor equity_return=0.2", "once for each name"),
        ("value --cash-flows flows.csv", "need a MODEL and --scenarios"),
    ],
)
def test_faulty_options(riskpath, stored, arguments, message):
    command, *options = arguments.split()
    result = riskpath("proxy", command, stored.path, *options)
    assert (result.code, result.out, message in result.err) == (2, "", True)
