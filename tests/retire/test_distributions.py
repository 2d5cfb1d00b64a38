import numpy as np
import pytest

from riskpath import InputError, retire
from riskpath.retire import Plan
from riskpath.retire.model.layout import household_of
from riskpath.retire.plan.assumptions import assumptions

IRS = {"brackets": [(0, 0.2)], "required_distributions": "irs"}
DIVISORS = {72: 27.4, 73: 26.5, 75: 24.6, 77: 22.9}


def taxed(**keys):
    return Plan(**{"accounts": {"deferred": 1e6}, "tax": IRS} | keys)


def first_draw(plan, status=0):
    """Years from now until a distribution is first required, and its divisor."""
    calendar = household_of(plan).calendar
    shares = (calendar.partner.required_share if status == 2 else calendar.required_share)[:, status]
    year = int(np.flatnonzero(shares)[0])
    return year, pytest.approx(1 / shares[year])


@pytest.mark.parametrize(
    ("age", "year", "start"),
    [(63, 2027, 75), (67, 2027, 75), (68, 2027, 73), (73, 2033, 75), (63, 2022, 73), (71, 2022, 73), (72, 2022, 72)],
)
def test_the_start_follows_the_year_of_birth(age, year, start):
    plan = taxed(age=age, mortality={"year": year})
    assert first_draw(plan) == (start - age, DIVISORS[start])
    assert f"from age {start} (born in {year - age})" in assumptions(plan)["Tax"]


def test_those_born_by_1950_have_begun():
    assert first_draw(taxed(age=77)) == (0, DIVISORS[77])


def test_a_survivor_goes_by_their_own_birth():
    plan = taxed(age=70, partner={"age": 64, "sex": "female"})
    assert [first_draw(plan, status) for status in range(3)] == [(3, 26.5), (3, 26.5), (11, 24.6)]


def test_a_stated_age_stands():
    assert first_draw(taxed(age=63, tax=IRS | {"required_from_age": 73})) == (10, 26.5)


def test_the_command_names_the_age(riskpath, write):
    text = 'birth_year = 1964\naccounts.deferred = 1e6\ntax = { brackets = [[0, 0.2]], required_distributions = "irs" }'
    path = write("plan.toml", text)
    assert riskpath("retire", "plan", path, "--json").json["required_from_age"] == 75
    assert "from age 73 (born in 1957)" in " ".join(riskpath("retire", "plan", path, "--age", 70).out.split())


def test_a_year_of_birth_stands_for_the_age_reached_in_the_plans_year():
    plan = Plan(birth_year="1960", wealth=1, mortality={"year": 2030}, partner={"birth_year": 1965, "sex": "f"})
    assert plan.ages == [70, 65]
    with pytest.raises(InputError, match="age: is 62, but someone born in 1964 reaches 63 in 2027"):
        Plan(birth_year=1964, age=62, wealth=1)
    with pytest.raises(InputError, match=r"partner.* 2060 gives an age of -33"):
        Plan(age=60, wealth=1, partner={"birth_year": 2060, "sex": "f"})


@pytest.mark.parametrize(
    ("marks", "named"),
    [
        (["larger", 0, 1], r"income\[1\].*His state"),
        ([0, 0, "Larger"], r"income\[3\].*Her state"),
        (["larger", "larger", 0], r"income\[1\].*His state"),
    ],
)
def test_larger_needs_an_income_of_each_partner(marks, named):
    owners = {"His state": "self", "His company": "self", "Her state": "partner"}
    incomes = [
        {"name": name, "owner": owner, "amount": 20_000, "survivor_share": mark, "indexed": True}
        for (name, owner), mark in zip(owners.items(), marks, strict=True)
    ]
    with pytest.raises(InputError, match=named):
        retire.Plan(age=65, wealth=1e5, partner={"age": 62, "sex": "female"}, income=incomes)


def test_your_own_year_comes_before_a_partners_even_if_it_is_the_current_one():
    partner = {"age": 66, "sex": "female", "mortality": {"year": 2020}}
    unstated, stated = (taxed(age=66, partner=partner, mortality=own) for own in ({}, {"year": 2027}))
    assert (unstated.year, stated.year) == (2020, 2027)
    assert (first_draw(unstated)[0], first_draw(stated)[0]) == (73 - 66, 75 - 66)
    assert taxed(birth_year=1961, partner=partner, mortality={"year": 2027}).age == 66
