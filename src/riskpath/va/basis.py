"""The basis: every assumption of a projection, and how to read the user's extract."""

import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from riskpath.errors import InputError
from riskpath.files.dates import parse_dates
from riskpath.files.disk import PathLike
from riskpath.files.long_table import STEP_LENGTHS
from riskpath.files.specification import (
    Amount,
    Neighbours,
    Number,
    Share,
    Specification,
    between,
    fold_keys,
    read_toml,
    within,
)
from riskpath.life import Mortality
from riskpath.life.table_file import resolve_mortality
from riskpath.market import Economy, read_curve
from riskpath.market.scenario_file import ScenarioLayout, Step

SEXES = ("male", "female")
MAX_YEARS = 125
Setting = bool | float | str | datetime.date


class Lapse(Specification):
    """Yearly rates by policy year; the last repeats. Surrender charges by policy year end with their list."""

    rates: tuple[Share, ...] = Field(default=(0.0,), min_length=1, max_length=MAX_YEARS)
    dynamic: bool = False
    surrender_charges: tuple[Annotated[Number, between(0, 0.5, rate=True)], ...] = Field(
        default=(), max_length=MAX_YEARS
    )

    @field_validator("rates", mode="before")
    @classmethod
    def _allow_one_rate(cls, value: Any) -> Any:
        return [value] if isinstance(value, int | float | str) else value


class Expenses(Specification):
    """Yearly: an amount for each policy, which grows with `inflation`, and a share of the account."""

    per_policy: Amount = 0.0
    inflation: Annotated[Number, between(-0.1, 0.24, rate=True)] = 0.0
    of_account: Annotated[Number, between(0, 0.049, rate=True)] = 0.0


class BySex(Specification):
    male: Mortality
    female: Mortality


class Basis(Specification):
    """With no `years`, a projection runs until the last policy has ended. `mortality` is None for no deaths."""

    market: Economy
    step: Step = "month"
    years: Annotated[Number, between(0.08, MAX_YEARS)] | None = None
    valuation_date: datetime.date | None = None
    day_first: bool | None = None
    mortality: BySex | None = Field(default={}, validate_default=True)
    lapse: Lapse = Field(default_factory=Lapse)
    expenses: Expenses = Field(default_factory=Expenses)
    funds: dict[str, dict[str, Share]] = Field(default_factory=dict)
    columns: dict[str, str] = Field(default_factory=dict)
    defaults: dict[str, Setting] = Field(default_factory=dict)
    products: dict[str, dict[str, Setting]] = Field(default_factory=dict)
    scenarios: ScenarioLayout = Field(default_factory=ScenarioLayout)

    @field_validator("valuation_date", mode="before")
    @classmethod
    def _read_date(cls, value: Any) -> Any:
        return _as_date(value)

    @field_validator("mortality", mode="before")
    @classmethod
    def _one_for_each_sex(cls, value: Any) -> Any:
        """One law or table serves both sexes, and none at all gives each its default table."""
        if isinstance(value, str):
            if value.strip().lower() != "none":
                raise InputError(f'takes a table of keys, or "none", not {value!r}.')
            return None
        if isinstance(value, Mapping) and not set(SEXES) & set(fold_keys(value)):
            value = Mortality(**value)
        if isinstance(value, Mortality):
            return {sex: value if value.is_chosen or value.sex else value.replace(sex=sex) for sex in SEXES}
        return value

    @model_validator(mode="after")
    def _check_funds(self) -> Self:
        for name, weights in self.funds.items():
            if abs(sum(weights.values()) - 1) > 1e-6:
                raise InputError(f"its weights sum to {sum(weights.values()):g}, not 1.", f"funds.{name}")
        return self

    @property
    def length(self) -> float:
        """Of a step, in years."""
        return STEP_LENGTHS[self.step]

    def mortality_of(self, sex: str) -> Mortality | None:
        if self.mortality is None:
            return None
        mortality: Mortality = getattr(self.mortality, sex)
        # A published table says whom it is for, and one law for both sexes is for neither.
        is_for_this_sex = mortality.table is None and self.mortality.male != self.mortality.female
        takes_sex = mortality.sex is None and (is_for_this_sex or not mortality.is_chosen)
        changes: dict[str, Any] = {"sex": sex} if takes_sex else {}
        if self.valuation_date and "year" not in mortality.model_fields_set:
            changes["year"] = self.valuation_date.year
        return mortality.replace(**changes)

    def with_market(self, **changes: Any) -> Self:
        return self.replace(market=self.market.replace(**changes))


def example_basis() -> Basis:
    """A flat 3% with Hull-White rates, current annuitant tables, dynamic lapses, charges and expenses."""
    lapse = {
        "rates": [0.01, 0.02, 0.02, 0.03, 0.03, 0.04, 0.04, 0.15, 0.06],
        "dynamic": True,
        "surrender_charges": [0.07, 0.06, 0.05, 0.04, 0.03, 0.02, 0.01],
    }
    expenses = {"per_policy": 100, "inflation": 0.025, "of_account": 0.0007}
    return Basis(market={"rate": 0.03, "rate_volatility": 0.01}, lapse=lapse, expenses=expenses)


def load_basis(path: PathLike) -> Basis:
    """Read a basis and the files it names, which are relative to it."""
    return read_basis(path)[0]


def read_basis(path: PathLike) -> tuple[Basis, list[Path]]:
    """The basis, and every file that went into it."""
    values, beside = read_toml(path), Neighbours(path)
    with within(str(path)):
        values = fold_keys(values)
        if isinstance(values.get("mortality"), Mapping):
            values["mortality"] = _resolve_tables(fold_keys(values["mortality"]), beside)
        if isinstance(values.get("market"), Mapping):
            values["market"] = _resolve_curve(fold_keys(values["market"]), values, beside)
        return Basis(**values), beside.files


def _resolve_tables(mortality: dict[str, Any], beside: Neighbours) -> dict[str, Any]:
    if "file" in mortality:
        return {sex: resolve_mortality(mortality, sex, beside) for sex in SEXES}
    by_sex = {sex: table for sex, table in mortality.items() if sex in SEXES and isinstance(table, Mapping)}
    return mortality | {sex: resolve_mortality(fold_keys(table), sex, beside) for sex, table in by_sex.items()}


def _resolve_curve(market: dict[str, Any], basis: dict[str, Any], beside: Neighbours) -> dict[str, Any]:
    curve = {"file": market["curve"]} if isinstance(market.get("curve"), str) else market.get("curve")
    if not isinstance(curve, Mapping) or "file" not in (options := fold_keys(curve)):
        return market
    with within("valuation_date"):
        date = _as_date(basis.get("valuation_date"))
    with within("market.curve"):
        options.setdefault("day_first", basis.get("day_first"))
        return market | {"curve": read_curve(beside(str(options.pop("file"))), date, **options)}


def _as_date(value: Any) -> datetime.date | None:
    return None if value is None else parse_dates([str(value).strip() or "?"], lambda _: "")[0].item()
