"""Which mortality applies: a law, a Society of Actuaries table or the user's own, with any improvement."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.specification import Number, Specification, Whole, Year, between
from riskpath.life import soa
from riskpath.life.sexes import sex_named_in
from riskpath.life.sexes import spell_sex as spell_sex
from riskpath.life.table import LAST_AGE, LifeTable

CURRENT_YEAR = 2027
"""Fixed for a release rather than read from the clock, so that the same plan gives the same answer."""

# 2012 IAM Basic with scale G2: annuitants, who like most people with savings outlive the population.
_TABLE_AND_SCALE = {"male": (2581, 2583), "female": (2582, 2584)}
_BASE_YEARS = dict.fromkeys([2581, 2582, 2585, 2586, 3533, 3534], 2012) | dict.fromkeys([2790, 2791], 2014)
_DEFAULT_LAW = (88.0, 9.0)
_SHORTEST_TABLE = 85


Sex = Annotated[Literal["male", "female"], BeforeValidator(spell_sex)]
Age = Annotated[Whole, between(0, LAST_AGE)]


class Makeham(Specification):
    """The force of mortality at age x is a + b c^x."""

    a: Annotated[Number, between(0, 1)]
    b: Annotated[Number, between(0, 1)]
    c: Annotated[Number, between(1.001, 2)]


class Mortality(Specification):
    """One of `mode` and `dispersion` (Gompertz), `makeham`, `table` (an SOA id) or `q` from `first_age`.

    With none of them, `sex` picks a current annuitant table, and without that too Gompertz 88/9 applies.
    """

    mode: Annotated[Number, between(20, 150)] | None = None
    dispersion: Annotated[Number, between(1, 50)] | None = None
    makeham: Makeham | None = None
    table: Annotated[Whole, between(1, 999_999)] | None = None
    q: tuple[Annotated[Number, between(0, 1)], ...] | None = Field(default=None, min_length=1, max_length=200)
    first_age: Age | None = None
    name: str = "your table"
    sex: Sex | None = None
    improvement: Number | None = None
    base_year: Year | None = None
    year: Year = CURRENT_YEAR

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        chosen = [key for key in ("mode", "makeham", "table", "q") if getattr(self, key) is not None]
        if len(chosen) > 1:
            raise InputError(f"give only one of {' and '.join(chosen)}.")
        for one, other in (("mode", "dispersion"), ("q", "first_age")):
            if (getattr(self, one) is None) != (getattr(self, other) is None):
                raise InputError(f"{one} and {other} go together; give both.")
        rate = self.improvement
        if rate is not None and not (abs(rate) <= 0.05 or (100 < rate < 1e6 and rate.is_integer())):
            raise InputError(
                f"{rate:g} is neither an SOA scale's id nor a yearly rate up to 0.05 (write 1% as 0.01).",
                "improvement",
            )
        if rate is None and self.base_year is not None:
            raise InputError("has no effect without improvement.", "base_year")
        return self

    def life_table(self, age: int) -> LifeTable:
        """The death rates that someone of this age meets from now on."""
        chosen = self._with_defaults()
        chosen._check_sexes()
        ages = range(age, LAST_AGE + 1)
        q, description = chosen._base_rates(ages)
        if chosen.improvement is not None:
            factors, scale = chosen._improvement(ages, chosen.improvement)
            q, description = np.where(q < 1, np.minimum(q * factors, 1), 1), f"{description}, {scale}"
        q[-1] = 1
        return LifeTable(age, q[: np.argmax(q >= 1) + 1], description)

    @property
    def is_chosen(self) -> bool:
        """Whether a law or a table is named, and not left to the default."""
        return any(source is not None for source in (self.mode, self.makeham, self.table, self.q))

    def _with_defaults(self) -> "Mortality":
        if self.is_chosen:
            return self
        if self.sex is None:
            return self.replace(mode=_DEFAULT_LAW[0], dispersion=_DEFAULT_LAW[1])
        table, scale = _TABLE_AND_SCALE[self.sex]
        return self.replace(table=table, improvement=scale if self.improvement is None else self.improvement)

    def _check_sexes(self) -> None:
        """The life, the table and the improvement scale must not be of different sexes."""
        if self.table is not None:
            table = soa.mortality_table(self.table)
            table_name, table_sex = table.name, table.sex
            if self.sex and table_sex and table_sex != self.sex:
                raise InputError(
                    f"{table_name} is not for a {self.sex} life. Change the table, or leave sex out.", "table"
                )
        else:
            table_name, table_sex = self.name, _sex_of_own_table(self.name)

        if self.improvement is None or self.improvement <= 1:
            return
        scale = soa.improvement_scale(int(self.improvement))
        for sex, what in ((table_sex, f"{table_name}, which is {table_sex}"), (self.sex, f"a {self.sex} life")):
            if sex and scale.sex and scale.sex != sex:
                raise InputError(f"{scale.name} is not for {what}. Use the {sex} scale.", "improvement")

    def _base_rates(self, ages: range) -> tuple[Floats, str]:
        x = np.array(ages, dtype=float)
        if self.mode is not None and self.dispersion is not None:
            hazard = np.exp((x - self.mode) / self.dispersion) * np.expm1(1 / self.dispersion)
            return -np.expm1(-hazard), f"Gompertz law, mode {self.mode:g}, dispersion {self.dispersion:g}"
        if law := self.makeham:
            hazard = law.a + law.b * law.c**x * (law.c - 1) / np.log(law.c)
            return -np.expm1(-hazard), f"Makeham law, {law.a:g} + {law.b:g} x {law.c:g}^age"
        if self.table is not None:
            rates = soa.mortality_table(self.table)
            return _from_table(rates.values[:, 0], rates.first_age, rates.name, ages)
        return _from_table(np.array(self.q), self.first_age or 0, self.name, ages)

    def _improvement(self, ages: range, improvement: float) -> tuple[Floats, str]:
        """Generational factors: each age is reached in its own calendar year."""
        base_year = self.base_year or _BASE_YEARS.get(self.table or 0)
        if base_year is None:
            raise InputError("is needed with improvement: the year that the rates describe.", "base_year")
        if base_year > self.year:
            raise InputError(f"{base_year} is after the plan's year, {self.year}.", "base_year")
        years = range(base_year + 1, self.year + len(ages))
        if improvement > 1:
            scale = soa.improvement_scale(int(improvement))
            rates, name = scale.at(ages, years), scale.name
        else:
            rates, name = np.full((len(ages), len(years)), improvement), f"{improvement:.2%} a year"
        passed = np.array(years) <= self.year + np.arange(len(ages))[:, None]
        factors = np.prod(1 - rates * passed, axis=1)
        return factors, f"improving from {base_year} by {name}, for someone aged {ages[0]} in {self.year}"


class StoredMortality(Mortality):
    """Mortality in a saved model. It was accepted when the model was made, so its sexes are not checked again."""

    def _check_sexes(self) -> None:
        pass


def _sex_of_own_table(name: str) -> str | None:
    """A table read from a file is named for the file, and then for the column and rows that were taken."""
    file, _, taken = name.partition(", column ")
    return sex_named_in(taken, file)


class AgeOutsideTable(InputError):
    """The fault is in the person's age as much as in the table, so callers name the age's own place."""


def _from_table(q: Floats, first_age: int, name: str, ages: range) -> tuple[Floats, str]:
    ends = bool(q.max() >= 1)
    last_age = first_age + (int(np.argmax(q >= 1)) if ends else len(q) - 1)
    if ages[0] > last_age:
        raise AgeOutsideTable(f"{ages[0]} is past the last age of {name}, {last_age}.")
    if ages[0] < first_age:
        raise AgeOutsideTable(f"{ages[0]} is before the first age of {name}, {first_age}.")
    missing = max(LAST_AGE - (first_age + len(q) - 1), 0)
    later = np.ones(missing)
    if not ends and missing > 1:
        if last_age < _SHORTEST_TABLE:
            raise InputError(
                f"{name} stops at age {last_age}. It must reach age {_SHORTEST_TABLE}, or end with a q of 1."
            )
        # Ending life where the table happens to stop would spend the money of those who live longer.
        hazard = np.maximum(-np.log1p(-q[-11:]), 1e-12)
        slope = np.clip(np.log(hazard[-1] / hazard[0]) / max(len(hazard) - 1, 1), 0, 0.12)
        later = -np.expm1(-hazard[-1] * np.exp(slope * np.arange(1, missing + 1)))
        name += f", carried on past age {last_age} at the trend of its last ten years"
    return np.concatenate([q, later])[ages[0] - first_age :][: len(ages)], name
