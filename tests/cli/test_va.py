import pandas as pd
import pytest

BASIS = 'step = "year"\nmarket = { rate = 0.03, rate_volatility = 0.01 }\nlapse.rates = [0.05]\n'


@pytest.fixture
def inputs(riskpath, write, tmp_path):
    riskpath("va", "sample", "--policies", 20, "--out", tmp_path / "block.csv")
    text = (tmp_path / "block.csv").read_text().replace("P0000001", "=1+1<b>")
    return write("block.csv", text), "--basis", write("basis.toml", BASIS)


def test_value_on_the_built_in_example(riskpath):
    result = riskpath("va", "value", "--paths", 64, "--json").json
    parts = {name: part["value"] for name, part in result["components"].items()}
    assert "built-in" in result["inputs"]
    assert min(parts.values()) > 0
    assert result["value"] == pytest.approx(parts["gmdb"] + parts["gmab"] + parts["gmwb"] - parts["rider_fees"])
    assert (result["seed"], result["paths"], set(result["input_hashes"])) == (0, 64, {"policies", "basis"})


@pytest.mark.parametrize("command", ["value", "project", "greeks", "reserve", "fair-fee", "explain"])
def test_each_command_prints_writes_and_reports(riskpath, inputs, tmp_path, command):
    files = "--out", tmp_path / "out.xlsx", "--report", tmp_path / "report.html"
    result = riskpath("va", command, *inputs, "--paths", 64, *files, "--json").json
    about = pd.read_excel(tmp_path / "out.xlsx", "About", engine="calamine").set_index("item")["detail"]
    assert about["Hash of policies"] == result["input_hashes"]["policies"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8").split("<main>")[1]
    assert result["input_hashes"]["basis"] in page
    assert "<b>" not in page
    assert "block.csv on basis.toml" in " ".join(riskpath("va", command, *inputs, "--paths", 64).out.split())


def test_per_policy_values_keep_ids_as_text(riskpath, inputs, tmp_path):
    result = riskpath("va", "value", *inputs, "--per-policy", "--out", tmp_path / "each.xlsx", "--json").json
    table = pd.read_excel(tmp_path / "each.xlsx", engine="calamine")
    assert (table.policy_id[0], table.value.sum()) == ("=1+1<b>", pytest.approx(result["value"]))


def test_flows_on_written_scenarios_discount_to_the_value(riskpath, inputs, tmp_path):
    basis, scenarios = inputs[2], tmp_path / "scenarios.parquet"
    basis.write_text("years = 30\n" + BASIS)
    assert riskpath("va", "scenarios", "--basis", basis, "--paths", 40, "--out", scenarios, "--json").json["passes"]
    riskpath("va", "project", *inputs, "--scenarios", scenarios, "--out", tmp_path / "flows.csv")
    table = pd.read_csv(tmp_path / "flows.csv").merge(pd.read_parquet(scenarios))
    net = (
        table.eval("gmdb + gmab + gmwb - rider_fees")
        * 2.718281828459045 ** -table.groupby("scenario").short_rate.cumsum()
    )
    result = riskpath("va", "value", *inputs, "--scenarios", scenarios, "--json")
    assert result.json["value"] == pytest.approx(net.sum() / 40)
    assert "cuts off live guarantees" in result.err


def test_a_planning_path_then_a_hybrid(riskpath, inputs, tmp_path):
    riskpath("va", "scenarios", *inputs[1:], "--factor", "equity_return=-10%", "--out", tmp_path / "path.csv")
    arguments = (
        "--after",
        tmp_path / "path.csv",
        "--paths",
        30,
        "--out",
        tmp_path / "hybrid.csv",
        "--report",
        tmp_path / "r.html",
    )
    assert riskpath("va", "scenarios", *inputs[1:], *arguments).code == 0
    spread = pd.read_csv(tmp_path / "hybrid.csv").groupby("step").equity_return.agg(["min", "max"])
    assert spread.loc[5].tolist() == pytest.approx([-0.1, -0.1])
    assert spread.loc[6, "max"] > 0
