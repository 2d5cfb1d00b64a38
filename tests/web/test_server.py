import asyncio
import io
import json
import mimetypes
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pandas as pd
import pytest

from riskpath import retire
from riskpath.web import create_app
from riskpath.web.jobs import Jobs

PLAN = {"age": "65", "wealth": "$1.2m"}


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        yield client


def test_it_listens_on_this_computer_and_stores_nothing(address, client, folder):
    first = json.loads(client.post("/api/plan", json=PLAN).text.splitlines()[0])["answer"]
    assert first["spend_now"] == retire.solve(retire.Plan(age=65, wealth=1_200_000)).spend()
    assert client.post("/api/download/plan.xlsx", json=PLAN).content[:2] == b"PK"
    assert address.startswith("http://127.0.0.1:")
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_other_sites_are_refused(headers, client):
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/plan", json=PLAN, headers=headers).status_code == 403


@pytest.mark.parametrize(
    "part", ['[mortality]\nfile = "{}"', '[market]\nhistory = "{}"', '[market.history]\nfile = "{}"']
)
def test_a_plan_cannot_name_a_file(part, client, write):
    table = write("q.csv", "age,q\n" + "".join(f"{age},0.05\n" for age in range(60, 121)))
    refused = client.post("/api/upload/plan", content="age = 65\nwealth = 1000\n" + part.format(table.as_posix()))
    assert refused.status_code == 422
    assert "names a file" in refused.json()["error"]["cause"]
    assert client.post("/api/plan", json=PLAN | {"mortality": {"file": str(table)}}).status_code == 422
    assert client.post("/api/upload/mortality", params={"name": str(table)}, content="x").status_code == 422


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("/api/plan", "[", "not valid JSON"),
        ("/api/plan", "[]", "a table of keys"),
        ("/api/plan", " " * 1_000_001, "limit of 1 MB"),
        ("/api/upload/history", " " * 5_000_001, "limit of 5 MB"),
    ],
    ids=["broken", "list", "large plan", "large upload"],
)
def test_bad_bodies(path, content, cause, client):
    assert cause in client.post(path, content=content).json()["error"]["cause"]


@pytest.mark.parametrize("name", ["article", "couple", "pension", "taxed"])
def test_a_plan_comes_back_as_it_went(name, client, write):
    file = Path(__file__).parents[2] / f"examples/{name}.toml"
    values = client.post("/api/upload/plan", content=file.read_bytes()).json()
    assert retire.load(write("plan.toml", client.post("/api/download/plan.toml", json=values).content)) == retire.load(
        file
    )


def call(app, method, path, messages):
    """One request, straight to the application. Any error that it would log is raised here."""
    scope = {"type": "http", "method": method, "path": path, "query_string": b"", "headers": [(b"host", b"localhost")]}
    sent = []

    async def receive():
        return messages.pop(0) if messages else await asyncio.Future()

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope, receive, send))
    return sent[0]["status"], dict(sent[0]["headers"])


@pytest.mark.parametrize(("name", "kind"), [("planner.js", b"text/javascript"), ("planner.css", b"text/css")])
def test_the_page_does_not_rely_on_the_systems_media_types(name, kind, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, Path(name).suffix, "text/plain")
    assert mimetypes.guess_type(name)[0] == "text/plain"
    assert call(create_app(), "GET", f"/static/{name}", [])[1][b"content-type"].startswith(kind)


@pytest.mark.parametrize("path", ["/api/upload/history", "/api/plan", "/api/download/plan.xlsx"])
def test_a_request_dropped_part_way_is_no_error(path):
    messages = [{"type": "http.request", "body": b"year,", "more_body": True}, {"type": "http.disconnect"}]
    assert call(create_app(), "POST", path, messages)[0] == 400


def test_a_slip_is_refused_at_its_field(client):
    error = client.post("/api/plan", json=PLAN | {"income": [{"amount": "20,00"}]}).json()["error"]
    assert error["place"] == "income[1].amount"
    assert "looks like a slip" in error["cause"]


def test_the_page_names_the_age_of_required_distributions_and_the_risks(client):
    tax = {"brackets": [["0", "20%"]], "required_distributions": "irs"}
    plan = {"age": "63", "accounts": {"deferred": "800k"}, "tax": tax}
    answer, later = map(json.loads, client.post("/api/plan", json=plan).text.splitlines())
    assert "from age 75 (born in 1964)" in " ".join(answer["answer"]["told"])
    assert later["scores"][0]["parts"][0]["header"][-2:] == ["Savings run out", "Bad case"]
    workbook = io.BytesIO(client.post("/api/download/plan.xlsx", json=plan).content)
    rules = pd.read_excel(workbook, "Rules", engine="calamine").set_index("rule")
    assert rules.loc["four_percent", "run_out_probability"] > 0.05 > rules.loc["advice", "run_out_probability"]


def test_an_answer_that_is_not_a_number_becomes_an_error_event():
    async def lines():
        return [line async for line in Jobs().stream(lambda progress: iter([{"spend": float("nan")}]), slow=False)]

    with ThreadPoolExecutor(1) as apart:
        (line,) = apart.submit(asyncio.run, lines()).result()
    assert "spend" in json.loads(line)["error"]["place"]
