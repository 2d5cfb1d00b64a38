"""The policy table's columns: which there are, and where in the user's extract each is found."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError, closest, warn
from riskpath.files.dates import parse_dates
from riskpath.files.labels import bare_words, words
from riskpath.files.layout import BASIS_POINTS, Column, Layout, Rate
from riskpath.files.sheets import LARGE
from riskpath.files.specification import MAX_AMOUNT, within
from riskpath.files.table import Table
from riskpath.files.typed import parse_typed
from riskpath.files.units import divisors
from riskpath.market.scenarios import FUNDS
from riskpath.va.basis import MAX_YEARS, Basis, Setting

RIDERS = ("gmdb", "gmab", "gmwb")
DEATH, ACCUMULATION, WITHDRAWAL = range(len(RIDERS))
DATES = ("birth_date", "issue_date", "maturity_date")


def _each(*names: str, **declared: Any) -> dict[str, Column]:
    return {name: Column(name, **declared) for name in names}


def _shared(term: str) -> list[str]:
    """A term for every rider, and each rider's own."""
    return [term, *(f"{rider}_{term}" for rider in RIDERS)]


_RATE = Rate(0.0999, 0.0999, needs_heading=True, other_unit=BASIS_POINTS)
FIELDS = {
    "policy_id": Column("policy_id", ("id",), "label"),
    "sex": Column("sex", ("gender",), "label"),
    **_each("product", "fee_on", "fund", kind="label"),
    **_each(*DATES, kind="date"),
    **_each("lifetime", "gmwb_runs_down", "rollup_during_withdrawals", *_shared("ratchet"), kind="flag"),
    **_each("account_value", *RIDERS, "withdrawal", low=0, high=MAX_AMOUNT),
    **_each("count", low=0, high=1e9),
    **_each("age", "issue_age", "withdrawal_age", "term_years", "issue_term", *_shared("stop_age"), low=0, high=1000),
    **_each("duration_years", "withdrawal_start_years", low=0, high=MAX_YEARS),
    **_each("base_fee", "rider_fee", low=0, high=0.1, rate=_RATE),
    **_each(*_shared("rollup"), low=0, high=0.2, rate=_RATE),
    **_each("withdrawal_rate", low=0, high=0.5, rate=_RATE),
}
_WEIGHT = Column("weight", low=0, high=1, rate=Rate(1, 1, needs_heading=True))
_LATEST_MATURITY = 80
"""Years ahead that a two-digit year can mean."""
_FUND_WEIGHT = re.compile(r"(?:fund_|weight_)(?!value|index|name|code|id$)(.+?)(?:_weight)?|(.+)_weight")
_RIDER = re.compile(r"(gm[a-z]{2}|gl[a-z]b)(_.*)?")
_ALIASES = {"gender": "sex", "id": "policy_id", "stocks": "equity", "equities": "equity", "bonds": "bond"}
_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1"), 1.0) | dict.fromkeys(("false", "no", "n", "f", "0"), 0.0)


def field_name(text: str) -> str:
    return bare_words(text).replace("roll up", "rollup").replace(" ", "_")


def title_of(component: str) -> str:
    return component.upper() if component in RIDERS else component.replace("_", " ").capitalize()


def fund_of(field: str, basis: Basis) -> str | None:
    """The fund whose weight this field holds: `equity`, `equity_weight` and `fund_equity` are all equity's."""
    match = _FUND_WEIGHT.fullmatch(field)
    if match or field in FUNDS or field in map(field_name, basis.funds):
        return (match[1] or match[2] if match else field).replace("_", " ")
    return None


def layout_of(basis: Basis) -> Layout:
    """Of an in-force file, under the headings that the basis maps."""
    mapped = {field_name(field): heading for field, heading in basis.columns.items()}

    def column(field: str) -> Column:
        return replace(FIELDS[field], name=mapped[field], aliases=()) if field in mapped else FIELDS[field]

    details = tuple(map(column, ("sex", "age", "birth_date", "issue_age")))
    labels = tuple(map(column, ("product", "fund", "issue_date", "maturity_date")))
    return Layout(
        column("account_value"), LARGE, is_series=False, row_id=column("policy_id"), details=details, labels=labels
    )


class Fields:
    """A field comes from the row's product, else from the column mapped to it or named for it, else a default."""

    def __init__(self, table: Table, basis: Basis) -> None:
        self.table, self._basis = table, basis
        mapped = {self._known(name, "columns"): self._column(column) for name, column in basis.columns.items()}
        self._defaults = {self._known(name, "defaults"): value for name, value in basis.defaults.items()}
        self._products = {
            code.strip().lower(): {self._known(name, f"products.{code}"): value for name, value in terms.items()}
            for code, terms in basis.products.items()
        }
        self._sources = self._named_columns(set(mapped.values())) | mapped
        self._rows_of = self._product_rows()
        self._units = divisors(table, {each: FIELDS.get(field, _WEIGHT) for field, each in self._sources.items()})
        self.used = set(self._sources.values())

    @property
    def names(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*self._sources, *self._defaults, *(name for terms in self._products.values() for name in terms)]
            )
        )

    def refuse(self, faulty: Array, field: str | None, cause: str) -> None:
        """Stop if any row is faulty, listing the rows."""
        column = self._sources.get(field or "")
        self.table.refuse(faulty, column, cause if column is not None or field is None else f"{field} {cause}")

    def numbers(self, field: str, default: float = np.nan) -> Array:
        column = FIELDS.get(field, _WEIGHT)

        def read(table: Table, position: int) -> Array:
            return table.numbers(position, column, self._units.get(position, 1), blanks=True)

        def constant(setting: Any) -> float:
            value = parse_typed(setting) if isinstance(setting, str) else setting
            if not (isinstance(value, int | float) and column.low <= value <= column.high):
                raise InputError(f"must be a number from {column.low:g} to {column.high:,.10g}, not {value}.")
            return value

        values = self._gather(field, read, constant, np.nan, float)
        return np.where(np.isnan(values), default, values)

    def texts(self, field: str) -> Array:
        return self._gather(field, Table.texts, str, "", object)

    def flags(self, field: str) -> Array:
        """1, 0, or NaN for a blank."""
        meanings = _FLAGS | {"": np.nan}
        values = np.array([meanings.get(text.lower(), -1) for text in self.texts(field)])
        self.refuse(values == -1, field, "must be true or false.")
        return values

    def dates(self, field: str) -> Array:
        """A two-digit year is in the past, except for a maturity."""
        today = self._basis.valuation_date
        last_year = today.year + _LATEST_MATURITY * (field == "maturity_date") if today else None

        def read(table: Table, position: int) -> Array:
            return table.dates(position, self._basis.day_first, last_year=last_year)

        def constant(setting: Any) -> Array:
            return parse_dates([str(setting)], lambda _: "", self._basis.day_first, last_year=last_year)[0]

        return self._gather(field, read, constant, np.datetime64("NaT", "D"), "datetime64[D]")

    def check_unused(self) -> None:
        """A column that is passed over must not be a rider, or a misspelling of something that changes the value."""
        unused = [name for column, name in enumerate(self.table.columns) if name and column not in self.used]
        for name in unused:
            field = field_name(name)
            if _RIDER.fullmatch(field) and field not in FIELDS:
                raise InputError(
                    f"is not a rider or term that can be valued; the riders are {', '.join(RIDERS)}.",
                    f"{self.table.name}, column {name}",
                )
            absent = set(FIELDS) - set(self.names) - {"product", "fund", *DATES, "issue_age", "issue_term"}
            meant = f"{field}_years" if f"{field}_years" in absent else closest(field, absent, 0.85)
            if meant:
                raise InputError(
                    f"is not a known column. Did you mean {meant}? If it is only a label, rename it.",
                    f"{self.table.name}, column {name}",
                )
        if unused:
            warn(f"{self.table.name}: {', '.join(unused[:20])} kept only as labels, with no effect on values.")

    def _gather(
        self, field: str, read: Callable[[Table, int], Any], constant: Callable[[Any], Any], blank: Any, kind: Any
    ) -> Array:
        values = np.full(len(self.table), blank, kind)
        if field in self._sources:
            values[:] = read(self.table, self._sources[field])
        if field in self._defaults:
            with within(f"the basis, defaults.{field}"):
                values[(values != values) | (values == blank)] = constant(self._defaults[field])
        for code, rows in self._rows_of.items():
            if (setting := self._products[code].get(field)) is None:
                continue
            if (column := self._column_named_by(field, setting)) is not None:
                self.used.add(column)
                own = self.table.take(rows)
                values[rows] = read(own, column)
                if field in RIDERS:
                    own.refuse(np.isnan(values[rows]), column, f"is empty, though product {code} has a {field}.")
            else:
                with within(f"products.{code}.{field} (not a column of {self.table.name})"):
                    values[rows] = constant(setting)
        return values

    def _column_named_by(self, field: str, setting: Setting) -> int | None:
        names = [words(name) for name in self.table.columns]
        literal = field in ("fee_on", "fund", "sex") or not isinstance(setting, str)
        return None if literal or words(str(setting)) not in names else names.index(words(str(setting)))

    def _known(self, name: str, table: str) -> str:
        field = field_name(name)
        if field not in FIELDS and not fund_of(field, self._basis):
            meant = closest(field, FIELDS)
            raise InputError(
                "is not a policy field or a rider." + f" Did you mean {meant}?" * bool(meant),
                f"the basis, {table}.{name}",
            )
        return field

    def _column(self, name: str) -> int:
        return self.table.key if words(name) == words(self.table.columns[self.table.key]) else self.table.require(name)

    def _named_columns(self, taken: set[int]) -> dict[str, int]:
        found: dict[str, int] = {}
        for column, name in enumerate(self.table.columns):
            field = _ALIASES.get(field_name(name), field_name(name))
            wanted = (column not in taken or field == "account_value") and (
                field in FIELDS or fund_of(field, self._basis)
            )
            if wanted and found.setdefault(field, column) != column:
                raise InputError(f"has two columns for {field}.", self.table.name)
        return found

    def _product_rows(self) -> dict[str, list[int]]:
        if not self._products:
            return {}
        if "product" not in self._sources:
            raise InputError(
                'has no product column for the basis\'s [products]. Map one: product = "...".', self.table.name
            )
        codes = np.array([text.lower() for text in self.table.texts(self._sources["product"])])
        self.refuse(
            ~np.isin(codes, list(self._products)),
            "product",
            f"is not among the basis's products, {', '.join(self._basis.products)}.",
        )
        return {code: rows for code in self._products if (rows := np.flatnonzero(codes == code).tolist())}
