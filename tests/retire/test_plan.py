import pytest

from riskpath import InputError, retire
from riskpath.retire import Plan

BASE = "age = 60\nwealth = 1_000_000\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            BASE + "risk_aversoin = 3",
            "plan.toml, risk_aversoin: is not a known key. Did you mean risk_aversion?",
        ),
        ("age = 60\nwelth = 5", "welth: is not a known key. Did you mean wealth?"),
        (
            BASE + "[market]\nmean = 0.04\nsd = 0.1\nsex = 'male'",
            "market.sex: is not a key here. It belongs at the top",
        ),
        (BASE + "fee = 0.01", r"It belongs under \[market\]"),
        (BASE + "[market]\nmean = 4\nsd = 0.12", "market.mean: 4 is outside .* for 4%, write 0.04"),
        (BASE + "[market]\nmean = 0.04\nsd = 12", "market.sd: .* write 0.12"),
        (
            BASE + "[market]\nstocks = {mean=0.06, sd=0.18}\nbonds = {mean=1, sd=0}",
            "market.bonds.mean: .* write 0.01",
        ),
        (BASE + "[market]\nfee = 0.2", "market.fee: .* write 0.002"),
        (BASE + "time_preference = 2", "time_preference: .* write 0.02"),
        ("age = 60\nwealth = -5", "wealth: cannot be negative"),
        ("age = 60\nwealth = nan", "wealth: should be a finite number"),
        ("age = 60\nwealth = true", "wealth: needs a number"),
        ("age = 60\nwealth = 0", "wealth: is zero and there is no income"),
        ("age = 60\nwealth = 1,000,000", "line 2.*write numbers as 1_000_000"),
        ("age = 60.5\nwealth = 5", "age: needs a whole number"),
        ("age = 121\nwealth = 5", "age: 121 is outside the range 0 to 120"),
        ("wealth = 5", "age: is missing"),
        (BASE + "risk_aversion = 0", "risk_aversion: must be above 0"),
        (BASE + "sex = 'x'", "sex: should be 'male' or 'female'"),
        (
            BASE + "[mortality]\nq = [0.5, 1]\nfirst_age = 50",
            "age: 60 is past the last age of your table, 51",
        ),
        (BASE + "[mortality]\nq = [0.5, 1.5]\nfirst_age = 60", r"mortality.q\[2\]: 1.5 is outside"),
        (BASE + "[mortality]\ntable = 2583", "mortality.table: .* is an improvement scale"),
        (BASE + "[mortality]\nfile = 'absent.csv'", "absent.csv: cannot be read"),
        (BASE + "[market]\nhistory = { file = 'r.csv', reel = true }", "reel: .* Did you mean real?"),
        (
            BASE + "[[income]]\namount = 1\n[[income]]\namount = 1\nfrom_age = 70\nto_age = 65",
            r"income\[2\].to_age",
        ),
        (BASE + "[[income]]\namount = 1\nto_age = 55", r"income\[1\]: falls outside the plan's ages"),
        (BASE + "[[expense]]\namount = 5e6\nage = 65", "plan.toml, expense: by age 65"),
    ],
)
def test_faults_name_their_key(write, text, message):
    with pytest.raises(InputError, match=message):
        retire.load(write("plan.toml", text))


def test_a_plan_as_people_type_it(write):
    text = (
        'Age = 60.0\rwealth = "$1,000,000"\r\nRisk-Aversion = 2\r\nsex = "F"\r\n[Market]\r\nmean = "4%"\r\nsd = 0.1\r\n'
    )
    plan = retire.load(write("plan.toml", text + "[income]\r\namount = 5", "utf-8-sig"))
    assert plan == Plan(age=60, wealth=1e6, risk_aversion=2, sex="female", market={"mean": 0.04, "sd": 0.1}, income=5)


def test_paths_are_relative_to_the_plan(write, monkeypatch):
    write("q.csv", "age,male,female\n60,0.5,0.25\n61,1,1\n")
    path = write("plan.toml", BASE + 'sex = "male"\n[mortality]\nfile = "q.csv"')
    monkeypatch.chdir(path.anchor)
    assert retire.load(path).mortality.q == (0.5, 1)
    assert retire.load(path, sex="female").mortality.q == (0.25, 1)


@pytest.mark.parametrize("keys", [{"mortality": {"file": "q.csv"}}, {"market": {"history": "returns.csv"}}])
def test_a_plan_itself_never_reads_a_file(keys):
    with pytest.raises(InputError, match=r"not a known key|read a file with"):
        Plan(age=60, wealth=1, **keys)
