"""The plan's calendar year, which ties each age to a year of birth."""

from collections.abc import Mapping
from typing import Any

from riskpath.errors import InputError
from riskpath.files.specification import Specification, Year, fold_keys, within
from riskpath.life import LAST_AGE, Mortality
from riskpath.life.mortality import CURRENT_YEAR, Age


class _Birth(Specification):
    birth_year: Year
    age: Age | None = None


def states_year(mortality: Mortality) -> bool:
    """Whether its `year` was given, even if that is the current year."""
    return "year" in mortality.model_fields_set


def plan_year(*mortalities: Mortality) -> int:
    """The `year` of the first of these that has one of its own, or else the current year."""
    return next((each.year for each in mortalities if states_year(each)), CURRENT_YEAR)


def with_ages(values: dict[str, Any]) -> dict[str, Any]:
    """A plan's keys, with any `birth_year` of yours or your partner's turned into the age reached in its year."""
    partner = fold_keys(values["partner"]) if isinstance(values.get("partner"), Mapping) else {}
    if "birth_year" not in values and "birth_year" not in partner:
        return values
    own_mortality = _mortality_in(values)
    with within("partner"):
        year = plan_year(own_mortality, _mortality_in(partner or _keys_of(values.get("partner"))))
        if partner:
            values = values | {"partner": _with_age(partner, year)}
    return _with_age(values, year)


def _keys_of(partner: Any) -> dict[str, Any]:
    return dict(partner) if isinstance(partner, Specification) else {}


def _mortality_in(person: dict[str, Any]) -> Mortality:
    """A `mortality` of the wrong type is left for the plan to refuse."""
    stated = person.get("mortality")
    if isinstance(stated, Mortality):
        return stated
    with within("mortality"):
        return Mortality(**stated) if isinstance(stated, Mapping) else Mortality()


def _with_age(person: dict[str, Any], year: int) -> dict[str, Any]:
    if "birth_year" not in person:
        return person
    person = dict(person)
    birth = _Birth(birth_year=person.pop("birth_year"), age=person.get("age"))
    age = year - birth.birth_year
    if not 0 <= age <= LAST_AGE:
        raise InputError(f"{birth.birth_year} gives an age of {age} in the plan's year, {year}.", "birth_year")
    if birth.age not in (None, age):
        raise InputError(
            f"is {birth.age}, but someone born in {birth.birth_year} reaches {age} in {year}. Leave it out.", "age"
        )
    return person | {"age": age}
