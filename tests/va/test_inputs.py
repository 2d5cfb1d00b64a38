import datetime

import numpy as np
import pandas as pd
import pytest

from riskpath import InputError, InputWarning, va
from riskpath.files.export import write_table
from riskpath.results import with_blanks

pytestmark = pytest.mark.filterwarnings("ignore:.*though there is no rider")

BASIS = va.Basis(step="year", market={"rate": 0.03})
CLEAN = (
    "policy_id,age,sex,account_value,gmdb,rider_fee,ratchet\n"
    "007,60.5,M,1500.25,2000,0.01,true\nB,70,F,900,,0.005,false\n"
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        "In force at year end\n\n" + CLEAN.upper().replace("_", " "),
        CLEAN.replace("1500.25", '"$1,500.25"')
        .replace("0.01,true", "1%,Yes")
        .replace("0.005,false", "0.5%,")
        .replace(",M,", ",male,"),
        CLEAN.replace("rider_fee", "Rider fee (%)").replace("0.01", "1").replace("0.005", "0.5"),
        CLEAN.replace("900,,", "900,0,"),
    ],
)
def test_layouts_give_the_same_block(write, text):
    assert (
        va.read_policies(write("a.csv", text), BASIS).digest()
        == va.read_policies(write("b.csv", CLEAN), BASIS).digest()
    )


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_the_sample_reads_back(tmp_path, extension):
    write_table(with_blanks(va.sample(200)), tmp_path / f"block.{extension}")
    block = va.read_policies(tmp_path / f"block.{extension}", BASIS)
    assert block.digest() == va.sample_block(200, BASIS).digest()
    assert {"gmdb", "gmab", "gmwb", "gmdb+gmab", "gmdb+gmwb"} == set(block.labels("riders"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"age": [60, 150, 130]}, "rows 3, 4: the age is past the mortality table's last age, 120"),
        ({"age": [60, None, 60]}, "row 3, column age: is missing"),
        ({"account_value": [1, -1, 1]}, "row 3, column account_value: cannot be negative"),
        ({"account_value": [1, None, 1]}, "row 3, column account_value: is missing"),
        ({"policy_id": ["a", "b", "a"]}, "rows 2, 4, column policy_id: the same id"),
        ({"sex": ["M", "F", "U"]}, "row 4, column sex: must be male or female"),
        ({"gmib": [None, 5, None]}, "column gmib: is not a rider"),
        ({"GLWB amount": 5}, "column GLWB amount: is not a rider"),
        ({"lifetime": True, "withdrawal_rate": 0.05}, "needs a gmwb base"),
        ({"gmwb": 1e5, "withdrawal": 0.05}, "is an amount a year"),
        ({"age": None, "issue_age": 60}, "issue_age with issue_date or duration_years"),
        ({"issue_term": 10}, "column issue_term: needs issue_date"),
        ({"gmbd": 5}, "column gmbd: is not a rider"),
        ({"term": 5}, "Did you mean term_years"),
        ({"gmab": [None, 5, None]}, "row 3, column gmab: needs term_years"),
        ({"rider_fees": 0.01}, "Did you mean rider_fee"),
        ({"rider_fee": [0.01, 1.25, 0.01]}, "row 3, column rider_fee: .* write 0.01"),
        ({"equity": [1, 0.6, 0.5], "bond": [0, 0.3, 0.5]}, "row 3: the fund weights .* do not sum to 1"),
        ({"equity": [1, 1, 0.5], "fund_gold": [0, 0, 0.5]}, "row 4: the fund 'gold' is unknown"),
        ({"fund": ["equity", "gold", "bond"]}, "row 3: the fund 'gold' is unknown"),
        ({"gmwb": [None, 5, None]}, "row 3, column gmwb: needs a withdrawal"),
        ({"withdrawal": [None, 5, None]}, "row 3, column withdrawal: needs a gmwb total"),
        ({"term_years": [5, 0, None]}, "row 3, column term_years: has run out"),
        ({"ratchet": ["yes", "annual", ""]}, "row 3, column ratchet: must be true or false"),
        ({"issue_date": "2020-01-31"}, "needs a valuation_date"),
        ({"gmdb": [1, "#N/A", 1]}, "row 3, column gmdb: '#N/A' is not a number"),
    ],
)
def test_faulty_rows_stop_the_run(changes, message):
    policies = pd.DataFrame({"policy_id": ["a", "b", "c"], "age": 60, "sex": "F", "account_value": 100} | changes)
    with pytest.raises(InputError, match=message):
        va.value(policies, BASIS, paths=1)


@pytest.mark.parametrize(("last", "message"), [("C,,,,,,", "row 4"), ("C,60,M,10", "row 4: has fewer cells")])
def test_a_broken_last_row_is_not_passed_over(write, last, message):
    with pytest.raises(InputError, match=message):
        va.read_policies(write("a.csv", CLEAN + last), BASIS)


def test_a_note_under_the_table_is_pointed_out(write):
    with pytest.warns(InputWarning, match="row 4: taken for notes"):
        assert len(va.read_policies(write("a.csv", CLEAN + "Extracted at year end"), BASIS)) == 2


def test_headings_in_percent_are_read_alike(write):
    text = "policy_id,age,sex,account_value,Base fee %,Rider fee %\n1,60,M,5,1.25,0.05"
    assert va.read_policies(write("a.csv", text), BASIS).terms["rider_fee"] == pytest.approx([0.0005])


def test_other_columns_are_labels_and_said_to_be(write):
    with pytest.warns(InputWarning, match="region kept only as labels"):
        block = va.read_policies(write("a.csv", "policy_id,age,sex,account_value,region\n1,60,M,5,North"), BASIS)
    assert block.labels("Region").tolist() == ["North"]


def test_ages_and_terms_from_dates(write):
    text = "policy_id,sex,account_value,birth_date,issue_date,maturity_date\n1,F,5,30.06.1960,31 Mar 2020,2030-03-31"
    terms = va.read_policies(write("a.csv", text), BASIS.replace(valuation_date=datetime.date(2024, 12, 31))).terms
    assert [terms[name][0] for name in ("age", "duration_years", "term_years")] == [64.5, 4.75, 5.25]


def test_mortality_by_sex(write):
    write("q.csv", "age,male,female\n60,0.2,0.1\n61,1,1")
    basis = va.load_basis(write("basis.toml", 'step = "year"\nmarket = { rate = 0 }\nmortality.file = "q.csv"'))
    policies = pd.DataFrame({"policy_id": [1, 2], "age": 60, "sex": ["M", "F"], "account_value": 0, "gmdb": 1})
    claims = va.project(policies, basis, paths=1, by="sex").flows[:, :2, 0, 0]
    np.testing.assert_allclose(claims, [[0.1, 0.9], [0.2, 0.8]])
    with pytest.raises(InputError, match="rows 2, 3: the age is outside the table: 62 is past"):
        va.value(policies.assign(age=62), basis)


MAP = """
valuation_date = 2023-12-31
market.rate = 0.03
defaults.rider_fee = 0.01
products.GMDB = { gmdb = "sum_assured" }
products.GMAB = { gmab = "sum_assured", rider_fee = 0.02 }
funds = { FUND4 = { bond = 1 }, FUND5 = { equity = 0.5, bond = 0.5 }, FUND6 = { equity = 1 } }
[columns]
policy_id = "point_id"
product = "product_id"
issue_date = "entry_date"
issue_age = "age_at_entry"
issue_term = "policy_term"
count = "policy_count"
account_value = "av_pp_init"
fund = "fund_index"
"""


@pytest.mark.filterwarnings("ignore:.*kept only as labels")
def test_another_systems_extract(write, real_data):
    path = real_data / "policies/lifelib_model_point_2023Q4IF_GMXB.csv"
    block = va.read_policies(path, va.load_basis(write("basis.toml", MAP)))
    assert block.labels("riders").tolist() == ["gmdb"] * 4 + ["gmab"] * 4
    assert block.terms["rider_fee"].tolist() == [0.01] * 4 + [0.02] * 4
    assert (block.terms["age"][0], block.terms["term_years"][0]) == pytest.approx((73.21, 6.79), abs=0.005)
    assert block.fund_weights["equity"][:4].tolist() == [1, 0, 0.5, 1]
    with pytest.raises(InputError, match="rows 6, 7, 8, 9, column product_id: is not among"):
        va.read_policies(path, va.load_basis(write("basis.toml", MAP.replace("products.GMAB", "products.GMWB"))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("market.rate = 3", "basis.toml, market.rate: .* write 0.03"),
        ("market = { rate = 0.03, equity_volatility = 18 }", "write 0.18"),
        ("market.equity_volatility = 0.2", "give one of rate and curve"),
        ("market.rate = 0.03\nlapse.rates = [5]", r"lapse.rates\[1\]: .* write 0.05"),
        ("market.rate = 0.03\nlapse.dinamic = true", "Did you mean dynamic"),
        ("market.rate = 0.03\nmortality.mode = 88", "mortality: mode and dispersion go together"),
        ("market.rate = 0.03\nmortality.male.table = 2585", "mortality.female: is missing"),
        ('market.rate = 0.03\nvaluation_date = "01/02/2024"', "day or the month first"),
    ],
)
def test_faults_in_a_basis(write, text, message):
    with pytest.raises(InputError, match=message):
        va.load_basis(write("basis.toml", text))
