import warnings

import numpy as np
import pytest
from oracles import gompertz_p

from riskpath import InputError
from riskpath.life import Mortality, read_mortality


def published(table_id):
    from pymort import MortXML

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return MortXML.from_id(table_id).Tables[-1].Values["vals"]


def test_gompertz():
    assert 1 - Mortality(mode=88, dispersion=9).life_table(60).q == pytest.approx(gompertz_p(60), abs=1e-14)


def test_continuous_annuities():
    life = Mortality(mode=88, dispersion=10).life_table(65)
    assert life.continuous_annuity(0.01)[0] == pytest.approx(17.88846, abs=1e-5)
    assert life.continuous_annuity(0.03)[0] == pytest.approx(14.408, abs=1e-3)


def test_the_standard_ultimate_life_table():
    life = Mortality(makeham={"a": 0.00022, "b": 2.7e-6, "c": 1.124}).life_table(65)
    assert life.annuity_due(0.05)[0] == pytest.approx(13.5498, abs=5e-5)
    assert life.insurance(0.05)[0] == pytest.approx(0.35477, abs=5e-6)


def test_the_social_security_annuity(real_data):
    life = read_mortality(real_data / "mortality/ssa_period_2017_tr2020.csv", sex="male").life_table(65)
    assert life.annuity_due(0.023)[0] == pytest.approx(14.6344, abs=5e-5)


@pytest.mark.parametrize("table", [2581, 2582, 2585, 2586, 3533, 3534, 2790, 2791, 2386, 2382, 1076])
def test_soa_tables_agree_with_pymort(table):
    q = Mortality(table=table).life_table(65).q
    assert q[:-1].tolist() == published(table).loc[65:].tolist()[: len(q) - 1]
    assert q[-1] == 1


def test_sex_alone_gives_a_generational_annuitant_table():
    life = Mortality(sex="F", year=2030).life_table(65)
    assert life.q[15] == pytest.approx(published(2582)[80] * (1 - published(2584)[80]) ** (2045 - 2012))
    assert life.q[45] == published(2582)[110]
    assert "2012 IAM Basic" in life.description
    assert "G2" in life.description


def test_a_scale_by_age_and_year_repeats_its_last_year():
    scale = published(3610)
    factor = np.prod([1 - scale[85, min(year, 2036)] for year in range(2013, 2048)])
    life = Mortality(table=3534, improvement=3610, year=2027).life_table(65)
    assert life.q[20] == pytest.approx(published(3534)[85] * factor)


def test_a_short_table_is_carried_on_at_its_trend():
    q = 1 - gompertz_p(60)
    life = Mortality(q=q[:31], first_age=60).life_table(60)
    assert life.q == pytest.approx(q)
    assert "past age 90" in life.description


def test_life_ends_where_q_reaches_one():
    assert Mortality(q=[0.1, 0.2, 1, 0.5], first_age=60).life_table(60).ages == range(60, 63)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"table": 2583}, "is an improvement scale"),
        ({"table": 999_999}, "no Society of Actuaries table"),
        ({"table": 1505}, "not a table of death rates"),
        ({"table": 2585, "improvement": 2585}, "not an improvement scale"),
        ({"table": 2585, "improvement": 1440}, "does not state yearly falls"),
        ({"table": 2585, "improvement": 1}, "write 1% as 0.01"),
        ({"table": 2386, "improvement": 0.01}, "base_year: is needed"),
        ({"table": 2585, "sex": "female"}, "is not for a female life"),
        ({"table": 3534}, "40 is before the first age"),
        ({"mode": 88}, "go together"),
        ({"mode": 88, "dispersion": 9, "table": 2585}, "only one of mode and table"),
        ({"q": [0.01] * 30, "first_age": 40}, "stops at age 69"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        Mortality(**keys).life_table(40)


@pytest.mark.parametrize(
    "text",
    [
        "age,q\n61,1\n60,0.02\n",
        "Age;Male qx;Female qx\n60;0,03;0,02\n61;1;1\n",
        "x,Men,Women\n60,0.03,0.02\n61,1,1\n",
        "sex,age,qx,lx\nM,60,0.03,9\nM,61,1,8\nF,60,0.02,9\nF,61,1,8\n",
        "age,q (%)\n60,2\n61,100\n",
        "age,q (%)\n60,0.02\n61,1\n",
        "age,qx,qy\n60-61,0.03,0.02\n61+,1,1\n",
        "age,1000 q(x)\n60,20\n61,1000\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*as fractions, as they are too small")
def test_layouts_of_a_table(write, text):
    assert read_mortality(write("q.csv", text), sex="female").life_table(60).q.tolist() == [0.02, 1]


@pytest.mark.parametrize(
    ("text", "sex", "message"),
    [
        ("age,q\n60,0.1\n61,1.2\n", None, "q.csv, row 3, column q: 1.2 is above 1"),
        ("age,q\n60,0.1\n62,1\n", None, "row 3, column age: there is no row for age 61"),
        ("age,q\n60,0.1\n60,1\n", None, "row 3, column age: age 60 is also in row 2"),
        ("age,male_q,female_q\n60,1,1\n", None, 'Give sex = "male" or "female"'),
        ("sex,age,q\nM,60,1\nF,60,1\n", None, "rows for both sexes"),
        ("age,male\n" + "".join(f"{60 + x},{0.99 - x / 50}\n" for x in range(40)), "male", "chances of surviving"),
        ("age,male_q\n60,1\n", "female", "no column of female death rates"),
    ],
)
def test_faults_in_a_table(write, text, sex, message):
    with pytest.raises(InputError, match=message):
        read_mortality(write("q.csv", text), sex=sex)


@pytest.mark.parametrize(
    "keys",
    [
        {"table": 3533, "improvement": 3610},
        {"table": 2585, "improvement": 2584},
        {"table": 2791, "improvement": 2798},
        {"table": 2386, "improvement": 923, "base_year": 2002},
        {"sex": "male", "improvement": 3609},
        {"sex": "female", "mode": 90, "dispersion": 9, "improvement": 1511, "base_year": 2020},
    ],
)
def test_a_scale_of_the_other_sex_is_refused(keys):
    with pytest.raises(InputError, match=r"improvement: .* is not for .* Use the (fe)?male scale"):
        Mortality(**keys).life_table(65)


@pytest.mark.parametrize(
    "keys",
    [
        {"table": 3533, "improvement": 3609},
        {"table": 3533, "improvement": 900},
        {"table": 2122, "sex": "female", "improvement": 3609, "base_year": 1983},
    ],
)
def test_a_scale_of_the_same_sex_or_of_neither_is_used(keys):
    plain = Mortality(table=keys["table"]).life_table(65)
    assert Mortality(**keys).life_table(65).q[5] < plain.q[5]


def test_a_table_whose_title_is_a_code_still_has_a_sex():
    with pytest.raises(InputError, match=r"S1PMA .* is not for a female life"):
        Mortality(table=2386, sex="female").life_table(65)


@pytest.mark.parametrize(
    ("name", "text", "choice"),
    [
        ("male_and_female.csv", "age,male_qx,female_qx\n60,0.03,0.02\n61,1,1", {"column": "female_qx"}),
        ("q.csv", "sex,age,q\nM,60,0.03\nM,61,1\nF,60,0.02\nF,61,1", {"sex": "female"}),
        ("women.csv", "age,q\n60,0.02\n61,1", {}),
    ],
)
def test_a_table_from_a_file_keeps_its_sex(name, text, choice, write):
    table = read_mortality(write(name, text), **choice).replace(base_year=2020, improvement=2584)
    assert table.life_table(60).q[0] == pytest.approx(0.02 * (1 - published(2584)[60]) ** 7)
    with pytest.raises(InputError, match="Use the female scale"):
        table.replace(improvement=2583).life_table(60)
