"""The parts of a plan: incomes and expenses, a partner, annuities, accounts and tax."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from riskpath.errors import InputError
from riskpath.files.specification import Amount, AnyCase, Number, Share, Specification, between
from riskpath.life import Mortality, Sex
from riskpath.life.mortality import CURRENT_YEAR, Age
from riskpath.retire.plan.distributions import IRS_DIVISORS, irs_start_age

_OWNERS = dict.fromkeys(
    ("self", "you", "me", "own", "primary", "main", "first", "retiree", "1"), "self"
) | dict.fromkeys(("partner", "spouse", "second", "2"), "partner")
_TaxRate = Annotated[Number, between(0, 0.95, rate=True)]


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


class Expense(Flow):
    """With `indexed = false` it is fixed in money, like a mortgage, and so shrinks with inflation."""

    indexed: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_any_flow(cls, values: Any) -> Any:
        return values.model_dump(exclude_unset=True) if isinstance(values, Flow) else values


class Income(Flow):
    """`start` gives the amount for each age at which it could begin, in place of `amount` and `from_age`."""

    amount: Amount = 0.0
    start: tuple[tuple[Age, Amount], ...] | None = Field(default=None, min_length=1, max_length=30)
    indexed: bool | None = None
    owner: (
        Annotated[
            Literal["self", "partner"], BeforeValidator(lambda text: _OWNERS.get(str(text).strip().lower(), text))
        ]
        | None
    ) = None
    survivor_share: Share | None = None
    survivor_keeps_larger: bool = False
    """Of the incomes so marked, a survivor has the largest."""
    taxable: Share = 1.0
    earned: bool = False

    @model_validator(mode="before")
    @classmethod
    def _allow_words(cls, values: Any) -> Any:
        values = values.model_dump(exclude_unset=True) if isinstance(values, Flow) else values
        if isinstance(values, dict) and str(values.get("survivor_share")).strip().lower() in ("larger", "higher"):
            return values | {"survivor_share": 0, "survivor_keeps_larger": True}
        return values

    @field_validator("start", mode="before")
    @classmethod
    def _from_table(cls, value: Any) -> Any:
        return list(value.items()) if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _check_amount(self) -> Self:
        if self.start is None and "amount" not in self.model_fields_set:
            raise InputError("is missing.", "amount")
        if self.start and (self.amount or (self.from_age, self.age) != (None, None)):
            raise InputError("gives the amount and the first age, so leave those out.", "start")
        return self


class OwnedAccounts(Specification):
    """A partner's own accounts. The taxable account is the household's."""

    deferred: Amount = 0.0
    tax_free: Amount = 0.0


class Partner(Specification):
    age: Age
    sex: Sex | None = None
    mortality: Mortality = Field(default_factory=Mortality)
    survivor_needs: Annotated[Number, between(0.3, 1, rate=True)] = 0.7
    accounts: OwnedAccounts | None = None

    @model_validator(mode="after")
    def _check_mortality(self) -> Self:
        if not (self.sex or self.mortality.sex or self.mortality.is_chosen):
            raise InputError(
                "is missing. Give the partner's sex, or a law or table under [partner.mortality].", "mortality"
            )
        return self


class Annuity(Specification):
    """Real life annuities. For a couple, they pay `survivor_needs` of their amount to the survivor."""

    rate: Annotated[Number, between(-0.1, 0.24, rate=True)]
    load: Annotated[Number, between(0, 0.9, rate=True)] = 0.0
    mortality: Mortality | None = None
    to_age: Age | None = None


class Accounts(Specification):
    taxable: Amount = 0.0
    basis: Amount | None = None
    """What the taxable account's holdings cost; unless given, what they are worth."""
    deferred: Amount = 0.0
    tax_free: Amount = 0.0

    @property
    def total(self) -> float:
        return self.taxable + self.deferred + self.tax_free

    def with_partners(self, partners: OwnedAccounts | None) -> Self:
        """These accounts and a partner's, added together."""
        if partners is None:
            return self
        totals = {"deferred": self.deferred + partners.deferred, "tax_free": self.tax_free + partners.tax_free}
        return self.model_copy(update=totals)


class Bracket(Specification):
    above: Amount
    up_to: Amount | None = None
    rate: _TaxRate

    @model_validator(mode="before")
    @classmethod
    def _allow_from_and_to(cls, values: Any) -> Any:
        if isinstance(values, list | tuple) and len(values) == 2:
            return {"above": values[0], "rate": values[1]}
        return (
            {{"from": "above", "to": "up_to"}.get(str(key).lower(), key): each for key, each in values.items()}
            if isinstance(values, dict)
            else values
        )


class Tax(Specification):
    """Income below the first bracket is not taxed. Brackets rise with prices."""

    brackets: tuple[Bracket, ...] = Field(default=(), max_length=30)
    survivor_brackets: tuple[Bracket, ...] | None = Field(default=None, max_length=30)
    gains_rate: _TaxRate = 0.0
    payout: Annotated[Number, between(0, 0.15, rate=True)] = 0.02
    """The taxable account's yearly dividends and interest, which are taxed as gains and reinvested."""
    heirs_rate: _TaxRate | None = None
    contribution_limit: Amount = 0.0
    required_distributions: Annotated[Literal["irs", "none"], AnyCase] | None = None
    divisors: tuple[tuple[Age, Annotated[Number, between(1, 200)]], ...] | None = Field(default=None, min_length=1)
    required_from_age: Age | None = None

    @field_validator("divisors", mode="before")
    @classmethod
    def _from_table(cls, value: Any) -> Any:
        return list(value.items()) if isinstance(value, dict) else value

    @field_validator("brackets", "survivor_brackets")
    @classmethod
    def _check_brackets(cls, brackets: tuple[Bracket, ...] | None) -> Any:
        ordered = tuple(sorted(brackets or (), key=lambda bracket: bracket.above))
        for lower, upper in pairwise(ordered):
            end = upper.above if lower.up_to is None else lower.up_to
            if end > upper.above or lower.above == upper.above:
                raise InputError(
                    f"the brackets from {lower.above:,.0f} and from {upper.above:,.0f} overlap. Each must end where "
                    "the next starts."
                )
            # Official tables often start a bracket one unit above the last one's end.
            if end < upper.above - 1:
                raise InputError(f"income from {end:,.0f} to {upper.above:,.0f} is in no bracket.")
        if ordered and ordered[-1].up_to is not None:
            raise InputError(f"income above {ordered[-1].up_to:,.0f} is in no bracket. Leave the last one open.")
        return None if brackets is None else ordered

    @model_validator(mode="after")
    def _check_distributions(self) -> Self:
        if self.divisors and self.required_distributions:
            raise InputError("give only one of required_distributions and divisors.")
        if self.required_from_age is not None and not (self.divisors or self.required_distributions == "irs"):
            raise InputError('needs required_distributions = "irs", or divisors.', "required_from_age")
        return self

    def first_required_age(self, birth_year: int) -> int | None:
        """The age of the first required distribution for someone born in this year; None if none is required."""
        if not self._divisor_by_age():
            return None
        by_law = irs_start_age(birth_year) if self.required_distributions == "irs" else 0
        return max(self.required_from_age or by_law, min(self._divisor_by_age()))

    def required_share(self, age: int, birth_year: int | None = None) -> float:
        """Find the share of the deferred account that must be drawn at the start of a year.

        Parameters
        ----------
        age
            The age that its owner reaches in that year. Each divisor holds until the next.
        birth_year
            The owner's. By default, that of someone who is this age now.
        """
        first_age = self.first_required_age(CURRENT_YEAR - age if birth_year is None else birth_year)
        if first_age is None or age < first_age:
            return 0.0
        divisors = self._divisor_by_age()
        return 1 / divisors[max(each for each in divisors if each <= age)]

    def _divisor_by_age(self) -> dict[int, float]:
        return IRS_DIVISORS if self.required_distributions == "irs" else dict(self.divisors or ())
