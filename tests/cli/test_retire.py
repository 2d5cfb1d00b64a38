import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from riskpath import InputError, retire
from riskpath.learn import training
from riskpath.retire.learners.settings import Settings

RULES = {"merton", "rmd", "kolmogorov", "pmt", "rh40", "four_percent", "guardrails"}


def test_plan_on_the_built_in_example(riskpath):
    result = riskpath("retire", "plan", "--json").json
    assert (result["plan"], result["method"]) == ("the built-in example", "exact")
    assert result["spend_now"] == result["spend_by_age"]["60"] == pytest.approx(64_676, rel=5e-4)
    assert result["stock_share_now"] == pytest.approx(0.894, abs=1e-3)
    assert set(result["rules"]) == RULES
    assert all(0.8 < rule["efficiency"] < 1 for rule in result["rules"].values())
    again = riskpath("retire", "plan", "--json").json
    assert result | {"solve_seconds": 0} == again | {"solve_seconds": 0}


def test_the_summary_from_options_alone(riskpath):
    out = riskpath("retire", "plan", "--age", 67, "--wealth", "500,000", "--sex", "female").out
    text = " ".join(out.split())
    for phrase in ("before tax", "2012 IAM Basic Table", "savings of 500,000", "can run out", "not advice"):
        assert phrase in text


def test_large_amounts_are_not_broken_across_lines(riskpath):
    assert "1,500,000" in riskpath("retire", "plan").out


def test_a_stock_share_moves_the_chance_of_ruin(riskpath):
    arguments = "retire", "check", "--age", 65, "--wealth", 1e6, "--spend", 45_000, "--json", "--stock-share"
    assert riskpath(*arguments, 0).json["ruin_probability"] > 1.5 * riskpath(*arguments, 0.6).json["ruin_probability"]


def test_learning_that_falls_short_says_so(riskpath):
    result = riskpath(
        "retire", "learn", "--age", 90, "--wealth", 1e6, "--risk-aversion", 20, "--method", "explore", "--rounds", 1
    )
    assert "Do not act on" in result.out
    assert "Do not act on" in result.err


def test_the_plan_that_counts_on_help_comes_second(riskpath, write):
    path = write("plan.toml", "age = 60\nwealth = 200_000\nsubsistence = 15_000")
    result = riskpath("retire", "plan", path, "--json").json
    assert result["spend_now"] == pytest.approx(36_891 / 5, rel=5e-4)
    assert result["with_help"]["spend_now"] > 2 * result["spend_now"]
    assert result["with_help"]["help_probability"] > 0.5
    assert 60 < result["with_help"]["help_age"] < 80
    out = riskpath("retire", "plan", path).out
    assert out.index("7,378") < out.index(f"{result['with_help']['spend_now']:,.0f}")


def test_the_table_written_is_the_plan(riskpath, tmp_path):
    result = riskpath("retire", "plan", "--json", "--out", tmp_path / "table.csv").json
    table = pd.read_csv(tmp_path / "table.csv").set_index(["age", "wealth"])
    assert table.loc[(70, 1e6), "spending"] == pytest.approx(result["spend_by_age"]["70"])


def test_learn_save_and_ask(riskpath, tmp_path, cache):
    model = tmp_path / "policy.safetensors"
    learned = riskpath("retire", "learn", "--age", 100, "--wealth", 1e5, "--rounds", 2, "--out", model, "--json").json
    assert learned["efficiency"] > 0.99
    assert riskpath("retire", "spend", model, "--age", 105, "--json").json["spend"] == learned["spend_by_age"]["105"]
    assert not list(cache.rglob("*.checkpoint"))


QUICK_LEARNING = ["retire", "learn", "--method", "explore", "--age", 112, "--wealth", 1e5, "--rounds", 2, "--json"]
by_xdg = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG")


@by_xdg
@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(b""), lambda path: path.write_text("x" * 99), os.mkdir]
)
def test_a_damaged_checkpoint_in_the_cache_is_passed_over(riskpath, cache, damage):
    expected = riskpath(*QUICK_LEARNING).json["spend_now"]
    run = Settings(method="explore", rounds=2).run_name(retire.Plan(age=112, wealth=1e5))
    damage(cache / "riskpath" / f"{run}.checkpoint")
    result = riskpath(*QUICK_LEARNING)
    assert (result.code, result.json["spend_now"]) == (0, expected)
    assert "starts afresh" in result.err


def test_a_damaged_checkpoint_that_was_named_is_refused_and_kept(riskpath, write):
    named = write("progress", "something of mine")
    assert riskpath(*QUICK_LEARNING, "--checkpoint", named).code == 2
    assert named.read_text() == "something of mine"


@by_xdg
def test_learning_needs_no_cache_folder(riskpath, cache):
    cache.write_text("a file, so that no folder can be made here")
    result = riskpath(*QUICK_LEARNING)
    assert (result.code, result.err.count("cannot resume")) == (0, 1)


def test_learning_goes_on_when_the_cache_cannot_be_written(riskpath, monkeypatch):
    def refuse(model, path):
        raise InputError("cannot be written (Read-only file system).", str(path))

    monkeypatch.setattr(training, "save_model", refuse)
    result = riskpath(*QUICK_LEARNING)
    assert (result.code, result.err.count("cannot resume")) == (0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="sends a signal, and moves the cache by XDG")
def test_the_same_command_resumes_after_ctrl_c(riskpath, cache):
    arguments = ["retire", "learn", "--method", "explore", "--age", "80", "--wealth", "1e5", "--json"]
    # Tests that run as a background job would pass on its deafness to Ctrl-C.
    command = ["env", "--default-signal=INT", sys.executable, "-m", "riskpath", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(cache.rglob("*.checkpoint")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "again to resume" in process.stderr.read()
    assert process.returncode == 130
    assert riskpath(*arguments).json["resumed_at_round"] >= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan", "absent.toml"], "absent.toml: cannot be read"),
        (["plan", "--age", "60"], "--wealth: is needed too"),
        (["plan", "--age", "60", "--wealth", "-1"], "wealth: cannot be negative"),
        (["plan", "--age", "60", "--wealth", "600,00"], "wealth: '600,00' looks like a slip"),
        (["check", "--spend", "6,0000"], "spend: '6,0000' looks like a slip"),
        (["plan", "--out", "table.txt"], "must end in one of .csv"),
        (["plan", "--report", "absent/report.html"], "the folder absent does not exist"),
        (["plan", "plan.toml", "--report", "plan.toml"], "already an input"),
        (["plan", "plan.toml", "--out", "q.csv"], "already an input"),
        (["learn", "--method", "magic"], "method: should be 'direct' or 'explore'"),
        (["check", "--spend", "lots"], "spend: 'lots' is not a number"),
        (["check", "--spend", "5e4", "--stock-share", "60"], "for 60%, write 0.6"),
        (["spend", "plan.toml"], "is not a riskpath model"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(riskpath, write, tmp_path, monkeypatch, arguments, message):
    files = [
        write("q.csv", "age,q\n60,0.5\n61,1"),
        write("plan.toml", 'age = 60\nwealth = 1\nmortality.file = "q.csv"'),
    ]
    before = {path: path.read_bytes() for path in files}
    monkeypatch.chdir(tmp_path)
    result = riskpath("retire", *arguments, "--json")
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_plan_loads_no_heavy_library_and_prints_on_any_terminal():
    code = (
        "import sys, atexit; from riskpath.cli import main\n"
        "atexit.register(lambda: print({'jax', 'pandas', 'scipy', 'arch', 'plotly'} & set(sys.modules)))\n"
        "main(['retire', 'plan', '--sex', 'male'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stdout.split()[-1]) == (0, b"set()")


@pytest.mark.parametrize("command", [["plan"], ["learn"], ["check", "--spend", "50000"]])
def test_on_the_ssa_table_and_shillers_workbook(riskpath, real_data, write, tmp_path, command):
    plan = write(
        "plan.toml",
        f"age = 65\nsex = 'female'\nwealth = 750_000\nincome = 20_000\n"
        f"mortality.file = '{real_data}/mortality/ssa_period_tr2025.csv'\n"
        f"market.history = '{real_data}/returns/shiller_ie_data.xls'\n",
    )
    result = riskpath("retire", *command, plan, "--json", "--report", tmp_path / "report.html")
    assert "female_qx" in result.json["assumptions"]["Mortality"]
    assert "1871 to 2022" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert result.json.get("efficiency", 1) >= 0.9995
    assert "left out 8 months" in result.err
