"""The examples in the README and the manual run, and print what their comments say."""

import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

from riskpath import mdp, retire, va

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S))
    ]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", blocks("python"))
def test_python(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


@pytest.mark.parametrize("code", blocks("console"))
def test_commands(code, riskpath):
    for line in code.splitlines():
        result = riskpath(*shlex.split(line.removeprefix("$ riskpath ")))
        assert (result.code, bool(result.out)) == (0, True), result.err


@pytest.mark.parametrize("code", blocks("toml"))
def test_specifications(code, write):
    if "wealth" in code or "[accounts]" in code:
        assert retire.solve(retire.load(write("plan.toml", code))).spend() > 0
    elif "[[transition]]" in code:
        assert mdp.multistate.reserves(write("model.toml", code)).premium > 0
    else:
        assert va.load_basis(write("basis.toml", code)).market.rate == 0.03


def test_the_example_file_is_the_built_in_example():
    assert retire.solve(retire.load("examples/pension.toml")).spend() == retire.solve(retire.example()).spend()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_what_is_there():
    for module, table in re.findall(
        r"## `(riskpath\.\w+)`\n(.*?)(?=\n##|\Z)", (ROOT / "docs/api.md").read_text("utf-8"), re.S
    ):
        names = {name for row in table.splitlines() if row for name in re.findall(r"`(\w+)`", row.split("|")[1])}
        exported = importlib.import_module(module).__all__
        assert {name for name in exported if name.islower()} <= names <= set(exported)
