"""Awkward machines, and the guards that stand between any command and its output."""

import errno
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from riskpath import InputError, mdp
from riskpath.errors import NotFinite
from riskpath.mdp import multistate
from riskpath.parallel import Workers, usable_cores
from riskpath.report import decisions
from riskpath.report.page import Page, Section, Table, check_page

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and locales")

KERNEL = """
from riskpath.compilation import cached_njit

@cached_njit()
def add(number):
    return number + {addend}
"""
MODEL = """
age = 40
term = 5
interest = 0.04
transition = [{from = "健康", to = "病気", force = 0.1}, {from = "健康", to = "死亡", force = 0.1}]
annuity = {state = "病気"}
"""
PROCESS = "state,action,next_state,probability,reward\n"


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """Defines a kernel afresh, as a new process would. Gives its answer for 1, and whether it came from the cache."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    source = tmp_path / "kernel.py"

    def run(addend=1):
        if not source.exists() or source.read_text() != KERNEL.format(addend=addend):
            source.write_text(KERNEL.format(addend=addend))
        names = {"__name__": __name__}
        exec(compile(source.read_text(), str(source), "exec"), names)
        return names["add"](1), bool(names["add"].stats.cache_hits)

    return run


def fill_disk(monkeypatch, function, wanted=lambda *arguments: True):
    real = getattr(os, function)

    def failing(*arguments):
        if wanted(*arguments):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments)

    monkeypatch.setattr(os, function, failing)


def in_a_process(*arguments, environment=None, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, "-m", "riskpath", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | (environment or {}), **streams)


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-20], flip_a_bit])
def test_a_damaged_cache_heals(kernel, tmp_path, pattern, damage):
    assert [kernel(), kernel()] == [(2, False), (2, True)]
    [file] = tmp_path.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [kernel(), kernel()] == [(2, False), (2, True)]


def test_a_disk_that_fills_after_the_index_does_not_revive_old_code(kernel, monkeypatch):
    kernel(addend=1)
    fill_disk(monkeypatch, "replace", lambda draft, target: target.endswith(".nbc"))
    assert [kernel(addend=100), kernel(addend=100)] == [(101, False)] * 2


@posix_only
def test_a_kernel_runs_with_no_folder_to_write_to(kernel, tmp_path, monkeypatch):
    # A file in the folder's place stops root too, as permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    assert [kernel(), kernel()] == [(2, False)] * 2


@posix_only
def test_code_that_another_user_could_have_written_is_not_loaded(kernel, tmp_path):
    kernel()
    [file] = tmp_path.rglob("*.nbc")
    file.chmod(0o666)
    assert [kernel(), kernel()] == [(2, False), (2, True)]
    if os.geteuid() == 0:
        os.chown(file, 54_321, -1)
        assert kernel() == (2, False)


def test_every_cached_kernel_uses_the_checked_cache():
    package = Path(mdp.__file__).parents[1]
    assert [file.name for file in package.rglob("*.py") if b"cache=True" in file.read_bytes()] == ["compilation.py"]


@pytest.mark.parametrize("shown", [[], ["--json"]])
@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        ({"premium": float("inf")}, "the result's premium: is infinite"),
        ({"annuities": {"healthy": np.nan}}, "the result's annuities.healthy: is not a number"),
    ],
)
def test_a_result_that_is_not_finite_leaves_nothing(riskpath, write, tmp_path, monkeypatch, shown, spoilt, message):
    reserves = multistate.reserves
    monkeypatch.setattr(multistate, "reserves", lambda model: replace(reserves(model), **spoilt))
    table = write("table.csv", "old")
    result = riskpath("mdp", "reserve", "--out", table, "--report", tmp_path / "page.html", *shown)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.csv", "old")]


def test_a_figure_that_only_the_page_works_out_is_checked(riskpath, monkeypatch):
    monkeypatch.setattr(decisions, "_figure", lambda value: f"{np.nan:,.2f}")
    result = riskpath("mdp", "reserve")
    assert (result.code, result.out) == (2, "")
    assert "is the value of the benefits" in result.err


@pytest.mark.parametrize(
    "part", [Table(["Rule", "Gain"], [["Fixed", "-inf"]]), Table([], [["Fee", "nan bp"]]), "It gains nan%."]
)
def test_tables_and_prose_are_checked(part):
    with pytest.raises(NotFinite):
        check_page(Page("Title", [], [Section("Section", [part])]), {})


def test_names_that_look_like_such_figures_are_names(riskpath, write):
    file = write("inf.csv", PROCESS + "a,inf,-inf,1,1\nb,financed,-inf,1,1\n")
    assert riskpath("mdp", "solve", file, "--discount", 0.9).code == 0


def test_states_never_visited_are_blank(riskpath, write, tmp_path):
    file = write("wide.csv", PROCESS + "".join(f"s{state},go,end,1,1\n" for state in range(500)))
    result = riskpath("mdp", "learn", file, "--discount", 0.9, "--steps", 100, "--json", "--out", tmp_path / "t.csv")
    blanks = list(result.json["values"].values()).count(None)
    assert blanks == pd.read_csv(tmp_path / "t.csv")["value"].isna().sum() >= 400


def test_a_learned_policy_that_never_ends_says_so(write):
    learned = mdp.learn(write("short.csv", PROCESS + "a,go,end,1,1\n"), 1, steps=100)
    endless = replace(learned, policy_loss=np.inf)
    assert (endless.summary()["policy_loss"], endless.summary()["never_ends"]) == (None, True)
    assert "never ends" in decisions.learned_page(endless, full=False).headlines[-1][1]


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("RESOURCE_EXHAUSTED: allocating 8 GB")])
def test_running_out_of_memory_is_one_error(riskpath, monkeypatch, error):
    def fail(model):
        raise error

    monkeypatch.setattr(multistate, "reserves", fail)
    result = riskpath("mdp", "reserve")
    assert (result.code, result.err.count("\n"), "not enough memory" in result.err) == (2, 1, True)


def test_a_disk_that_fills_at_the_report_leaves_no_table_either(riskpath, tmp_path, monkeypatch):
    fill_disk(monkeypatch, "fsync", lambda file: os.fstat(file).st_size > 100_000)
    result = riskpath("mdp", "reserve", "--out", tmp_path / "table.csv", "--report", tmp_path / "page.html")
    assert (result.code, result.out, list(tmp_path.iterdir())) == (2, "", [])
    assert "page.html: cannot be written (No space" in result.err


def test_letters_that_the_output_lacks_are_escaped(write):
    done = in_a_process("mdp", "reserve", write("model.toml", MODEL), environment={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert all(name.encode("ascii", "backslashreplace") in done.stdout for name in ("健康", "病気", "死亡"))


@posix_only
def test_file_names_under_the_c_locale(tmp_path):
    model, page, table = (os.fsdecode(name.encode()) for name in ("modèle.toml", "résumé.html", "é.parquet"))
    (tmp_path / model).write_bytes(MODEL.encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = in_a_process("mdp", "reserve", model, "--report", page, "--out", table, environment=locale, cwd=tmp_path)
    assert done.returncode == 0
    assert "modèle.toml" in (tmp_path / page).read_text("utf-8")
    assert (tmp_path / table).stat().st_size


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["mdp", "reserve"], ["mdp", "reserve", "--json"]])
def test_full_output_is_one_error(arguments):
    with open("/dev/full", "wb") as full:
        done = in_a_process(*arguments, stdout=full)
    assert done.returncode == 2
    assert done.stderr == b"Error: standard output: cannot be written (No space left on device).\n"


@posix_only
def test_a_closed_pipe_is_one_error():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        done = in_a_process("mdp", "reserve", stdout=pipe)
    assert (done.returncode, done.stderr) == (2, b"Error: standard output: cannot be written (Broken pipe).\n")


def test_threads_never_outnumber_cores():
    def thread(chunk):
        time.sleep(0.01)  # Keeps each thread busy, so that a pool with room starts another.
        return threading.get_ident()

    assert len({each for _, each in Workers(1024).map(thread, range(8 * usable_cores()))}) <= usable_cores()


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"hidden": (1024,) * 8, "batch": 65_536}, "fewer hidden units"),
        ({"steps": 10**9, "tables": 1}, "fewer steps"),
    ],
)
def test_deep_q_settings_cannot_exhaust_memory_together(settings, cure):
    with pytest.raises(InputError, match=f"GB of memory.*{cure}"):
        mdp.blackjack.play("dqn", settings=mdp.QSettings(**settings))
