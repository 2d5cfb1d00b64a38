"""The plan: who is retiring, with what, and what they care about."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from riskpath.errors import InputError
from riskpath.files.specification import Amount, Number, Specification, between
from riskpath.life import LifeTable, Mortality, Sex
from riskpath.life.mortality import Age, AgeOutsideTable
from riskpath.market import Market

MAX_FLOWS = 500


class Flow(Specification):
    """A real amount each year from `from_age` (now) to `to_age` (for life) inclusive, or once, at `age`."""

    amount: Amount
    from_age: Age | None = None
    to_age: Age | None = None
    age: Age | None = None
    name: str | None = Field(default=None, max_length=200)

    @model_validator(mode="after")
    def _check_ages(self) -> Self:
        if self.age is not None and (self.from_age, self.to_age) != (None, None):
            raise InputError("is for a one-off amount, so leave out from_age and to_age.", "age")
        if self.from_age is not None and self.to_age is not None and self.to_age < self.from_age:
            raise InputError(f"{self.to_age} is before from_age, {self.from_age}.", "to_age")
        return self

    def during(self, ages: range) -> range:
        first, last = (self.from_age, self.to_age) if self.age is None else (self.age, self.age)
        return range(max(first or 0, ages[0]), min(ages[-1] if last is None else last, ages[-1]) + 1)


class Standing(Specification):
    """Where someone stands at the start of a year. `wealth` leaves out that year's income."""

    age: Age
    wealth: Amount


class Plan(Standing):
    """One person's retirement. Money is real."""

    sex: Sex | None = None
    risk_aversion: Number = 3.0
    time_preference: Annotated[Number, between(-0.1, 0.24, rate=True)] = 0.0
    subsistence: Amount = 0.0
    bequest: Amount = 0.0
    bequest_threshold: Amount = 0.0
    mortality: Mortality = Field(default_factory=Mortality)
    market: Market = Field(default_factory=Market)
    income: tuple[Flow, ...] = Field(default=(), max_length=MAX_FLOWS)
    expense: tuple[Flow, ...] = Field(default=(), max_length=MAX_FLOWS)

    @field_validator("risk_aversion")
    @classmethod
    def _check_risk_aversion(cls, value: float) -> float:
        if not 0 < value <= 50:
            raise InputError(f"must be above 0 and at most 50, not {value:g}. Most people lie between 1 and 8.")
        return value

    @field_validator("income", "expense", mode="before")
    @classmethod
    def _allow_one_flow(cls, value: Any) -> Any:
        """`income = 20_000` is a pension for life, and `[income]` is a list of one."""
        if isinstance(value, int | float | str):
            return [{"amount": value}]
        return [value] if isinstance(value, dict | Flow) else value

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.sex and self.mortality.sex and self.sex != self.mortality.sex:
            raise InputError(f"is {self.sex}, but under [mortality] it is {self.mortality.sex}.", "sex")
        if self.bequest > 200:
            raise InputError("is not money but a number of years of spending, at most 200. Try 10.", "bequest")
        if self.bequest_threshold and not self.bequest:
            raise InputError("has no effect without bequest.", "bequest_threshold")
        ages = self.life_table().ages
        for key in ("income", "expense"):
            for number, flow in enumerate(getattr(self, key), 1):
                if not flow.during(ages):
                    cause = f"falls outside the plan's ages, {ages[0]} to {ages[-1]}. Correct it or remove it."
                    raise InputError(cause, f"{key}[{number}]")
        if self.wealth + sum(flow.amount for flow in self.income if self.age in flow.during(ages)) < 0.01:
            raise InputError("is zero and there is no income this year, so there is nothing to spend.", "wealth")
        return self

    def life_table(self) -> LifeTable:
        mortality = self.mortality.replace(sex=self.sex) if self.sex else self.mortality
        try:
            return mortality.life_table(self.age)
        except AgeOutsideTable as error:
            raise InputError(error.cause, "age") from None
        except InputError as error:
            raise InputError(error.cause, f"mortality.{error.place}".rstrip(".")) from None

    def without_help(self) -> Self:
        """The same plan for someone who does not count on the subsistence floor."""
        return self.replace(subsistence=0.0) if self.subsistence else self
