"""Whatever is done to a file, a reader gives an answer or an `InputError`; and how it was saved changes nothing."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskpath import mdp, retire, trade, va
from riskpath.errors import InputError
from riskpath.files.disk import InMemory
from riskpath.files.export import workbook_bytes
from riskpath.files.typed import parse_typed
from riskpath.life import read_mortality
from riskpath.market import read_curve, read_history
from riskpath.market.scenario_file import read_scenarios
from riskpath.proxy.tables import read_series

BASIS = va.Basis(market={"rate": 0.03}, mortality="none", step="year")
SCENARIOS = "scenario,step,equity_return,short_rate\n1,1,0.05,0.03\n1,2,-0.15,0.02\n2,1,0.25,0.03\n2,2,0.01,0.04\n"
READERS = {
    "policies": (
        "policy_id,age,sex,account_value,term_years,gmab,rider_fee\n1,60.5,M,1000.25,10,1200.5,0.01\n2,70,F,500.5,5,400,0.005\n",
        lambda file: np.hstack([each.ravel() for each in va.read_policies(file, BASIS).terms.values()]),
    ),
    "curve": ("term,zero rate\n1,0.03\n2,0.035\n10,0.04\n", lambda file: read_curve(file, None).rates),
    "mortality": (
        "age,q\n" + "".join(f"{age},{0.01 * (age - 79):.2f}\n" for age in range(80, 90)),
        lambda file: read_mortality(file).q,
    ),
    "history": (
        "year,real return\n" + "".join(f"{year},{0.1 * (year % 3) - 0.05:.2f}\n" for year in range(2000, 2012)),
        lambda file: read_history(file).stocks,
    ),
    "scenarios": (SCENARIOS, lambda file: read_scenarios(file, 1.0, BASIS.scenarios).growth),
    "cash flows": (SCENARIOS, lambda file: read_series(file).values),
    "process": (
        "state,action,next_state,probability,reward\na,x,a,0.25,1.5\na,x,b,0.75,2.5\nb,x,c,1,0.5\n",
        lambda file: mdp.read_process(file).rewards,
    ),
    "prices": (
        "date,open,high,low,close\n2024-01-12,10.5,11.5,9.5,10.25\n2024-01-15,10.5,11.5,9.5,11.25\n2024-01-16,10.5,11.5,9.5,10.75\n",
        lambda file: trade.read_prices(file).close,
    ),
}


def as_workbook(text):
    header, *rows = (line.split(",") for line in text.splitlines())
    cells = [[float(cell) if cell.replace(".", "").lstrip("-").isdigit() else cell for cell in row] for row in rows]
    return workbook_bytes({"Sheet1": dict(zip(header, zip(*cells, strict=True), strict=True))})


SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "a Windows title": lambda text: ("Données – en £\r\n\r\n" + text.replace("\n", "\r\n")).encode("cp1252"),
    "capitals and a mark": lambda text: text.upper().encode("utf-8-sig"),
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n", 2).encode(),
    "percent signs": lambda text: re.sub(r"(?<=,)-?0\.\d+", lambda rate: f"{100 * float(rate[0]):g}%", text).encode(),
    "a workbook": as_workbook,
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", READERS)
def test_files_as_people_save_them(name, how):
    text, read = READERS[name]
    assert np.asarray(read(InMemory("file.csv", SAVED[how](text)))) == pytest.approx(
        np.asarray(read(InMemory("file.csv", text.encode())))
    )


JUNK = st.sampled_from(
    [
        "",
        "",
        ",",
        ";",
        "\n",
        '"',
        "-",
        ".",
        "0",
        "9" * 25,
        "1e400",
        "nan",
        "%",
        "\t",
        " ",
        "é",
        "\0",
        "/",
        ":",
        "²",
        "٣",
        "Total",
        "=",
        "[",
        "true",
    ]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), JUNK), min_size=1, max_size=4)
PLAN = (
    'age = 65\nwealth = "1,000"\n[market]\nmean = 0.04\nsd = 0.1\n'
    "[[income]]\nstart = { 66 = 10, 67 = 11 }\n[annuity]\nrate = 0.01\n"
)
MODEL = (
    'age = 60\nterm = 3\ninterest = 0.02\n[[transition]]\nfrom = "a"\nto = "b"\nforce = 0.1\n[premium]\nstate = "a"\n'
)
BASIS_TEXT = 'step = "year"\nvaluation_date = "31/12/2024"\n[market]\nrate = 0.03\n[lapse]\nrates = [0.05]\n'
FUZZED = READERS | {
    "plan": (PLAN, retire.load),
    "model": (MODEL, mdp.multistate.reserves),
    "basis": (BASIS_TEXT, va.load_basis),
}


@pytest.mark.parametrize("name", FUZZED)
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "100")))
@given(edits=EDITS)
def test_damaged_files_are_read_or_refused(name, edits):
    text, read = FUZZED[name]
    for place, length, junk in edits:
        text = text[: int(place * len(text))] + junk + text[int(place * len(text)) + length :]
    with warnings.catch_warnings(action="ignore", category=UserWarning), contextlib.suppress(InputError):
        found = read(InMemory("file", text.encode()))
        assert name not in READERS or not np.isnan(np.asarray(found, float)).any()


@pytest.mark.parametrize(
    ("text", "amount"), [("$1.2m", 1_200_000), ("40k", 40_000), ("1.125 million", 1_125_000), ("1,200K", 1_200_000)]
)
def test_short_amounts(text, amount):
    assert parse_typed(text) == amount


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")
def test_a_kill_during_a_save_leaves_the_previous_file(write):
    file = write("model", "the previous one")
    code = (
        "import os, sys; from riskpath.files.disk import write_bytes; os.fsync = lambda _: os.kill(os.getpid(), 9); "
        "write_bytes(sys.argv[1], b'new')"
    )
    assert subprocess.run([sys.executable, "-c", code, file]).returncode == -signal.SIGKILL
    assert file.read_text() == "the previous one"
