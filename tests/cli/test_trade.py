import numpy as np
import pandas as pd
import pytest

from riskpath import trade


@pytest.fixture
def file(tmp_path):
    pd.DataFrame(trade.artificial_prices(1500).table()).to_csv(tmp_path / "<b>prices.csv", index=False)
    return tmp_path / "<b>prices.csv"


def test_run_save_and_signal(riskpath, file, tmp_path):
    out, model, page = (tmp_path / name for name in ("out.csv", "trader.safetensors", "page.html"))
    options = "--short", "--cost", "0.2%", "--test-from", "2003-01-06", "--json"
    found = riskpath("trade", "run", file, *options, "--out", out, "--save", model, "--report", page).json
    rows, close = pd.read_csv(out, index_col="date"), pd.read_csv(file, index_col="date")["adj_close"]
    held = rows["position"].shift(fill_value=0)
    expected = (1 + held * close.pct_change()[rows.index]) * (1 - 0.002 * (rows["position"] - held).abs()) - 1
    assert rows.index[0] == "2003-01-06"
    assert rows["net_return"].to_numpy() == pytest.approx(expected.to_numpy())
    assert found["total_return"] == pytest.approx(np.prod(1 + expected) - 1)
    assert found["sharpe"] == pytest.approx(expected.mean() / expected.std() * 260**0.5)
    assert found["buy_and_hold"]["total_return"] == pytest.approx(0.998 * close.iloc[-1] / close["2003-01-06"] - 1)
    assert riskpath("trade", "run", file, *options).json["sharpe"] == found["sharpe"]
    today = riskpath("trade", "signal", model, file, "--json").json
    assert (today["date"], today["position"]) == (rows.index[-1], rows["position"].iloc[-1])
    assert "<b>prices" not in page.read_text()


def test_the_built_in_prices(riskpath):
    result = riskpath("trade", "run", "--method", "forecast")
    assert result.code == 0
    assert "built-in S&P 500" in result.out
    assert "understate holding" in " ".join(result.out.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cost", "5"], "for 5%, write 0.05"),
        (["--cost", "-0.001"], "cost: cannot be negative"),
        (["--test-from", "2030-01-01"], "0 to test on"),
        (["--test-from", "soon"], "is not a date"),
        (["--method", "magic"], "method"),
        (["--step", "0.1"], "only to online training"),
        (["--input", "mood"], "needs one column named 'mood'"),
    ],
)
def test_refusals(options, message, riskpath, file):
    result = riskpath("trade", "run", file, *options)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_model_never_replaces_its_prices(riskpath, file):
    assert "already an input" in riskpath("trade", "run", file, "--save", file).err


def test_an_experiment(riskpath, tmp_path):
    found = riskpath("trade", "experiment", "sdr", "--runs", 2, "--json", "--report", tmp_path / "page.html").json
    sharpe = {(row["group"], row["trader"]): row["sharpe_per_bar"] for row in found["results"]}
    assert sharpe["0.0%", "Recurrent"] == pytest.approx(sharpe["0.0%", "Non-recurrent"], rel=0.1)
    assert sharpe["0.5%", "Recurrent"] > sharpe["0.5%", "Non-recurrent"] + 0.05


def test_holding_the_sp500_from_1970_to_1994(riskpath, real_data):
    file = real_data / "prices/goyal_welch_monthly_2018.csv"
    holding = riskpath("trade", "experiment", "sp500", file, "--json").json["results"][2]
    assert (1 + holding["total_return"]) / 0.995 == pytest.approx(13.53, abs=0.01)
