"""The plan: who is retiring, with what, and what they care about."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from riskpath.errors import InputError
from riskpath.files.specification import Amount, Number, Share, Specification, Whole, between, fold_keys, within
from riskpath.life import LifeTable, Mortality, Sex
from riskpath.life.mortality import Age, AgeOutsideTable
from riskpath.market import Market
from riskpath.retire.plan.births import plan_year, with_ages
from riskpath.retire.plan.terms import Accounts, Annuity, Expense, Flow, Income, OwnedAccounts, Partner, Tax

MAX_FLOWS = 500


class Question(Specification):
    """What a policy is asked about. Your age dates the year, so it may pass any life's while a partner lives."""

    age: Whole
    wealth: Amount


class Plan(Specification):
    """A household's retirement. Money is real, and `wealth` leaves out this year's income."""

    age: Age
    wealth: Amount
    sex: Sex | None = None
    risk_aversion: Number = 3.0
    time_preference: Annotated[Number, between(-0.1, 0.24, rate=True)] = 0.0
    subsistence: Amount = 0.0
    bequest: Amount = 0.0
    bequest_threshold: Amount = 0.0
    mortality: Mortality = Field(default_factory=Mortality)
    market: Market = Field(default_factory=Market)
    income: tuple[Income, ...] = Field(default=(), max_length=MAX_FLOWS)
    expense: tuple[Expense, ...] = Field(default=(), max_length=MAX_FLOWS)
    inflation: Annotated[Number, between(-0.05, 0.24, rate=True)] = 0.025
    partner: Partner | None = None
    annuity: Annuity | None = None
    accounts: Accounts | None = None
    tax: Tax | None = None
    essential: Amount = 0.0
    max_change: Share | None = None
    last_spending: Amount | None = None

    @model_validator(mode="before")
    @classmethod
    def _add_up_accounts(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = fold_keys(values)
        if "wealth" in values:
            return values
        with within("accounts"):
            yours = _accounts_in(values, Accounts)
        with within("partner.accounts"):
            partners = _accounts_in(values.get("partner"), OwnedAccounts)
        if yours is None and partners is None:
            return values
        return values | {"wealth": (yours or Accounts()).with_partners(partners).total}

    @model_validator(mode="before")
    @classmethod
    def _allow_birth_years(cls, values: Any) -> Any:
        return with_ages(fold_keys(values)) if isinstance(values, dict) else values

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
        self._check_household()
        self._check_larger()
        ages, now = [life.ages for life in self.life_tables()], 0.0
        for key in ("income", "expense"):
            for number, flow in enumerate(getattr(self, key), 1):
                own = ages[getattr(flow, "owner", None) == "partner"]
                if not flow.during(own) or (
                    getattr(flow, "start", None) and not any(age in own for age, _ in flow.start)
                ):
                    cause = f"falls outside the plan's ages, {own[0]} to {own[-1]}. Correct it or remove it."
                    raise InputError(cause, f"{key}[{number}]")
                now += (key == "income" and own[0] in flow.during(own)) * flow.amount
                now += dict(getattr(flow, "start", None) or ()).get(own[0], 0)
        if self.wealth + now < 0.01:
            raise InputError("is zero and there is no income this year, so there is nothing to spend.", "wealth")
        return self

    def _check_household(self) -> None:
        for number, flow in enumerate(self.income, 1):
            stated = {
                "owner": flow.owner,
                "survivor_share": flow.survivor_keeps_larger or flow.survivor_share,
                "indexed": flow.indexed,
            }
            if self.partner and (missing := [key for key, value in stated.items() if value is None]):
                raise InputError(
                    f"with a partner, it must also give {' and '.join(missing)}. An owner is self or partner.",
                    f"income[{number}]",
                )
            if not self.partner and flow.owner == "partner":
                raise InputError("is partner, but the plan has no [partner].", f"income[{number}].owner")
        accounts = self.household_accounts
        if accounts and abs(accounts.total - self.wealth) > 0.5:
            raise InputError(
                f"is {self.wealth:,.0f}, but the accounts add up to {accounts.total:,.0f}. Leave it out.", "wealth"
            )
        if self.tax and self.wealth and not accounts:
            raise InputError("is needed with [tax], to say how much is taxable, deferred and tax_free.", "accounts")
        if self.annuity and (self.annuity.to_age or self.age) < self.age:
            raise InputError("has passed, so no annuity could be bought.", "annuity.to_age")
        if self.last_spending is not None and self.max_change is None:
            raise InputError("has no effect without max_change.", "last_spending")
        if self.essential and self.risk_aversion < 1:
            raise InputError("needs a risk_aversion of at least 1.", "essential")

    def _check_larger(self) -> None:
        """A survivor keeps the larger of their own income and the other's, so each of the two must mark one."""
        marked = [(number, flow) for number, flow in enumerate(self.income, 1) if flow.survivor_keeps_larger]
        if self.partner is None or len({flow.owner for _, flow in marked}) != 1:
            return
        number, flow = marked[0]
        others = "yours" if flow.owner == "partner" else "your partner's"
        raise InputError(
            f'"larger" is on {flow.name or f"income {number}"}, but on no income of {others} to compare it with. '
            'Mark that one "larger" too, or give the share of this one that a survivor keeps, such as 100%.',
            f"income[{number}].survivor_share",
        )

    def __eq__(self, other: object) -> bool:
        """Plans are cached by equality, and the same values give another `year` if yours was left unstated."""
        return isinstance(other, Plan) and super().__eq__(other) and self.year == other.year

    @property
    def year(self) -> int:
        """The calendar year in which the plan starts: the `year` of your mortality, or else of your partner's."""
        return plan_year(*(person.mortality for person in (self, self.partner) if person))

    @property
    def ages(self) -> list[int]:
        """Yours, and then any partner's, as reached during the plan's year."""
        return [self.age, self.partner.age] if self.partner else [self.age]

    def first_required_ages(self) -> list[int | None]:
        """The age at which required distributions start, for you and then any partner; None if there are none."""
        tax = self.tax or Tax()
        return [tax.first_required_age(self.year - age) for age in self.ages]

    @property
    def household_accounts(self) -> Accounts | None:
        """Your accounts and any partner's, added together; None if the plan names none."""
        partners = self.partner.accounts if self.partner else None
        if self.accounts is None and partners is None:
            return None
        return (self.accounts or Accounts()).with_partners(partners)

    def life_table(self) -> LifeTable:
        return life_of(self.age, self.sex, self.mortality)

    def life_tables(self) -> list[LifeTable]:
        """Yours, and then any partner's."""
        if self.partner is None:
            return [self.life_table()]
        with within("partner"):
            other = life_of(self.partner.age, self.partner.sex, self.partner.mortality)
        return [self.life_table(), other]

    def without_help(self) -> Self:
        """The same plan for someone who does not count on the subsistence floor."""
        return self.replace(subsistence=0.0) if self.subsistence else self


def _accounts_in(person: Any, kind: type[Accounts | OwnedAccounts]) -> Any:
    """The accounts among a person's keys. Any of the wrong type are left for the plan to refuse."""
    stated = fold_keys(person).get("accounts") if isinstance(person, dict) else getattr(person, "accounts", None)
    if isinstance(stated, dict):
        return kind(**stated)
    return stated if isinstance(stated, kind) else None


def life_of(age: int, sex: Sex | None, mortality: Mortality) -> LifeTable:
    try:
        return (mortality.replace(sex=sex) if sex else mortality).life_table(age)
    except AgeOutsideTable as error:
        raise InputError(error.cause, "age") from None
    except InputError as error:
        raise InputError(error.cause, f"mortality.{error.place}".rstrip(".")) from None
