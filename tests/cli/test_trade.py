import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from riskpath import trade
from riskpath.errors import InputWarning
from riskpath.trade import experiments

STORED = Path(__file__).parents[1] / "trade" / "stored"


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


def test_only_what_is_published_late_is_lagged(real_data, monkeypatch):
    file, seen = real_data / "prices/goyal_welch_monthly_2018.csv", []

    def keep(prices, **_):
        seen.append(prices)
        raise InterruptedError

    monkeypatch.setattr(experiments, "walk_forward", keep)
    with pytest.raises(InterruptedError), pytest.warns(InputWarning, match="left out"):
        trade.experiment("sp500", file)
    rows = pd.read_csv(file)
    for name, lag in {"tbl": 0, "lty": 0, "AAA": 0, "BAA": 0, "ltr": 0, "corpr": 0, "infl": 1, "E12": 6}.items():
        assert seen[0].inputs[name][-500:] == pytest.approx(rows[name].shift(lag)[-500:].to_numpy())


def words(result):
    return " ".join(result.out.split())


@pytest.mark.parametrize(
    ("name", "options", "failed", "text"),
    [
        ("faults/trade/averaged.csv", [], "survives_delay", "averages over a month"),
        ("faults/trade/dead_edge.csv", [], "still_present", "it had skill, which has gone"),
        ("data/prices/french_factors_daily.CSV", [], "still_present", "it had skill, which has gone"),
        ("faults/trade/squeeze.csv", ["--short"], "survives_costs", "wiped out on 2019-08-15"),
    ],
)
def test_records_that_only_look_like_skill(name, options, failed, text, riskpath, real_data, tmp_path):
    file, model = real_data.parent / name, tmp_path / "trader.safetensors"
    assert text in words(riskpath("trade", "run", file, *options, "--save", model))
    assert text in words(riskpath("trade", "signal", model, file))
    skill = riskpath("trade", "signal", model, file, "--json").json["skill"]
    assert (skill["beats_luck"], skill[failed], skill["found"]) == (True, False, False)


def test_the_verdict_years_and_interval_are_shown_and_repeated(riskpath, file, tmp_path):
    model, page = tmp_path / "trader.safetensors", tmp_path / "page.html"
    found = riskpath("trade", "run", file, "--method", "forecast", "--save", model, "--report", page, "--json").json
    low, high = found["sharpe_interval"]
    for text in (words(riskpath("trade", "run", file, "--method", "forecast")), page.read_text()):
        assert f"95% interval {low:.2f} to {high:.2f}" in text
        assert all(f"{year['total_return']:+.1%}" in text for year in found["by_year"])
    assert riskpath("trade", "signal", model, file, "--json").json["skill"] == found["skill"]


def test_an_old_trader_says_that_its_skill_is_unknown_and_needs_no_jax(tmp_path):
    prices = trade.Prices.of(pd.read_csv(STORED / "positions.csv")["close"])
    pd.DataFrame(prices.table()).to_csv(tmp_path / "prices.csv", index=False)
    program = (
        "import sys; from riskpath.cli import main\n"
        "for model in sys.argv[2:]:\n"
        "    try: main(['trade', 'signal', model, sys.argv[1]])\n"
        "    except SystemExit as stop: assert not stop.code\n"
        "assert 'jax' not in sys.modules"
    )
    models = [STORED / f"{name}-format-1.safetensors" for name in ("staged", "q", "forecast")]
    command = [sys.executable, "-c", program, tmp_path / "prices.csv", *models]
    assert subprocess.run(command, capture_output=True, check=True).stdout.count(b"Skill unknown") == 3
