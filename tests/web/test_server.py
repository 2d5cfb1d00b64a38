import json
from pathlib import Path

import httpx
import pytest

from riskpath import retire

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
