"""A block of policies: read from any extract, checked row by row, and held as arrays."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.labels import words
from riskpath.files.reader import read_table
from riskpath.files.table import Table, TableSource
from riskpath.life.mortality import spell_sex
from riskpath.va.basis import SEXES, Basis
from riskpath.va.columns import ACCUMULATION, RIDERS, WITHDRAWAL, Fields, field_name, fund_of, layout_of

MAX_POLICIES = 2_000_000
HIGHEST_INCOME_RATE = 0.15
_WEIGHT_TOLERANCE = 0.0011


@dataclass(frozen=True, eq=False)
class Block:
    """`terms` has an array for each term of the contract; those of riders are by policy and rider."""

    table: Table
    ids: Array
    terms: Mapping[str, Array]
    fund_weights: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.ids)

    def with_terms(self, **changes: Array) -> "Block":
        """A copy with terms changed, such as `rider_fee=0.01`."""
        changed = {name: np.broadcast_to(value, self.terms[name].shape) for name, value in changes.items()}
        return replace(self, terms={**self.terms, **changed})

    def labels(self, column: str) -> Array:
        """Any column of the file as text, or `riders` for each policy's combination of them."""
        names = [field_name(name) for name in self.table.columns]
        if field_name(column) in names:
            return np.array(self.table.texts(names.index(field_name(column))))
        if field_name(column) != "riders":
            raise InputError(f"has no column {column!r} to group by; it has {self.table.listing()}.", self.table.name)
        combinations = [
            "+".join(rider for bit, rider in enumerate(RIDERS) if code >> bit & 1) or "none" for code in range(8)
        ]
        return np.array(combinations)[self.terms["has_rider"] @ [1, 2, 4]]

    def digest(self) -> str:
        digest = hashlib.sha256("\n".join([*self.ids, *self.fund_weights]).encode())
        for array in (*self.terms.values(), *self.fund_weights.values()):
            digest.update(np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()


def read_policies(source: TableSource, basis: Basis) -> Block:
    """Read an in-force file through the basis's column map. Any faulty row stops it: none is ever left out."""
    return block_of(read_table(source, layout_of(basis)), basis)


def block_of(table: Table, basis: Basis) -> Block:
    if len(table) > MAX_POLICIES:
        raise InputError(f"is over the limit of {MAX_POLICIES:,} policies.", table.name)
    fields = Fields(table, basis)
    ids = fields.texts("policy_id")
    fields.refuse(ids == "", "policy_id", "is missing.")
    _, position, counts = np.unique(ids.astype(str), return_inverse=True, return_counts=True)
    fields.refuse(counts[position] > 1, "policy_id", "the same id is used more than once.")

    fee_on = np.array([text.lower() for text in fields.texts("fee_on")])
    fields.refuse(~np.isin(fee_on, ["", "account", "base"]), "fee_on", "must be account or base.")
    terms = {
        "account_value": fields.numbers("account_value"),
        "count": fields.numbers("count", 1),
        "base_fee": fields.numbers("base_fee", 0),
        "rider_fee": fields.numbers("rider_fee", 0),
        "fee_on_base": fee_on == "base",
        "female": _female(fields, basis),
        **_times(fields, basis),
    }
    fields.refuse(np.isnan(terms["account_value"]), "account_value", "is missing.")
    terms |= _riders(fields, terms["age"])
    weights = _fund_weights(fields, basis)
    fields.check_unused()
    fields.refuse(
        terms["has_rider"][:, ACCUMULATION] & np.isinf(terms["term_years"]),
        "gmab",
        "needs term_years or a maturity date.",
    )
    _check_level_bases(fields, terms)
    _point_out(table, terms)
    return Block(table, ids, terms, weights)


def _check_level_bases(fields: Fields, terms: Mapping[str, Array]) -> None:
    """A lifetime benefit's base must be a true one wherever its fee or its income follows it."""
    is_level, base = ~terms["gmwb_runs_down"], terms["base"][:, WITHDRAWAL]
    has_fee = terms["fee_on_base"] & (terms["rider_fee"] > 0)
    fields.refuse(
        is_level & has_fee & (base == 0), "gmwb", "needs the lifetime benefit's base, which its fee falls on."
    )
    grows = (terms["ratchet"] | (terms["rollup"] > 0)) & (terms["stop_age"] > terms["age"][:, None])
    income_follows = is_level & grows[:, WITHDRAWAL] & (terms["withdrawal_rate"] == 0) & (base > 0)
    fields.refuse(
        income_follows & (terms["withdrawal"] > HIGHEST_INCOME_RATE * base),
        "gmwb",
        f"is too small for a lifetime benefit's base: the withdrawal is over {HIGHEST_INCOME_RATE:.0%} of it, and "
        "would rise with it. If it is the total left, set gmwb_runs_down = true.",
    )


def _point_out(table: Table, terms: Mapping[str, Array]) -> None:
    """Terms that are valued as written, but are seldom what a contract says."""
    has_no_rider = ~terms["has_rider"].any(axis=1) & ~terms["withdrawal_rider"]
    for unusual, cause in (
        (
            has_no_rider & (terms["rider_fee"] > 0) & ~terms["fee_on_base"],
            "the rider fee is charged, though there is no rider.",
        ),
        (
            has_no_rider & (terms["rider_fee"] > 0) & terms["fee_on_base"],
            "the rider fee is on a base of zero.",
        ),
    ):
        if unusual.any():
            warn(f"{table.name}, {table.list_rows(unusual)}: {cause}")


def _female(fields: Fields, basis: Basis) -> Array:
    texts = fields.texts("sex")
    spelt = {text: spell_sex(text) for text in set(texts)}
    sexes = np.array([spelt[text] for text in texts])
    if basis.mortality_of("male") != basis.mortality_of("female"):
        fields.refuse(~np.isin(sexes, SEXES), "sex", "must be male or female (M or F), as mortality depends on it.")
    return sexes == "female"


def _times(fields: Fields, basis: Basis) -> dict[str, Floats]:
    """Age, duration and term: given outright, or else worked out from dates."""

    def years_since(field: str) -> Floats:
        dates = fields.dates(field)
        if basis.valuation_date is None:
            fields.refuse(~np.isnat(dates), field, "holds dates, so the basis needs a valuation_date.")
            return np.full(len(dates), np.nan)
        return (_in_months(np.datetime64(basis.valuation_date, "D")) - _in_months(dates)) / 12

    def either(given: Floats, derived: Floats) -> Floats:
        return np.where(np.isnan(given), derived, given)

    in_force = years_since("issue_date")
    fields.refuse(in_force < 0, "issue_date", "is after the valuation date.")
    duration = either(fields.numbers("duration_years"), in_force)
    age = either(either(fields.numbers("age"), years_since("birth_date")), fields.numbers("issue_age") + duration)
    fields.refuse(
        np.isnan(age), "age", "is missing. Give age, birth_date, or issue_age with issue_date or duration_years."
    )
    fields.refuse(age < 0, "birth_date", "is after the valuation date. Write years with four digits.")
    term = either(
        either(fields.numbers("term_years"), -years_since("maturity_date")),
        fields.numbers("issue_term") - duration,
    )
    no_start = np.isnan(term) & ~np.isnan(fields.numbers("issue_term"))
    fields.refuse(no_start, "issue_term", "needs issue_date or duration_years.")
    fields.refuse(
        term <= 0, "term_years", "has run out, so the policy has matured. Leave it blank for a policy for life."
    )
    return {"age": age, "duration_years": np.nan_to_num(duration), "term_years": np.where(np.isnan(term), np.inf, term)}


def _in_months(dates: Array) -> Floats:
    """Months since 1970 at the end of each day, so that month ends and anniversaries are whole months apart."""
    month = dates.astype("datetime64[M]")
    days = ((month + np.timedelta64(1, "M")).astype("datetime64[D]") - month.astype("datetime64[D]")).astype(float)
    return np.where(np.isnat(dates), np.nan, month.astype(float) + ((dates - month).astype(float) + 1) / days)


def _riders(fields: Fields, age: Floats) -> dict[str, Array]:
    def by_rider(term: str, read: Callable[[str], Floats], default: float) -> Floats:
        shared = read(term)
        own = np.transpose(
            [read(f"{rider}_{term}") if f"{rider}_{term}" in fields.names else shared for rider in RIDERS]
        )
        chosen = np.where(np.isnan(own), shared[:, None], own)
        return np.where(np.isnan(chosen), default, chosen)

    bases = np.transpose([fields.numbers(rider) for rider in RIDERS])
    withdrawal, rate = fields.numbers("withdrawal", 0), fields.numbers("withdrawal_rate", 0)
    lifetime, withdraws, gmwb = fields.flags("lifetime") == 1, withdrawal + rate > 0, bases[:, WITHDRAWAL]
    # Many systems write 0 for a rider that was not bought, and a ratchet must not bring it to life.
    has_rider = bases > 0
    has_rider[:, WITHDRAWAL] |= lifetime & (withdrawal > 0)
    # Withdrawals from a base of 0 are a guarantee that is spent. A rate alone may just be a default for every row.
    is_spent = ~has_rider[:, WITHDRAWAL] & ((withdrawal > 0) | (withdraws & ~has_rider.any(axis=1)))
    fields.refuse(withdraws & np.isnan(gmwb) & ~lifetime, "withdrawal", "needs a gmwb total, or lifetime = true.")
    fields.refuse(has_rider[:, WITHDRAWAL] & ~withdraws, "gmwb", "needs a withdrawal or a withdrawal_rate.")
    fields.refuse((rate > 0) & (withdrawal == 0) & np.isnan(gmwb), "withdrawal_rate", "needs a gmwb base to apply to.")
    too_small = (withdrawal > 0) & (withdrawal < np.minimum(1, gmwb / 1000))
    fields.refuse(too_small, "withdrawal", "is an amount a year. For a rate, use withdrawal_rate.")
    lifetime &= has_rider[:, WITHDRAWAL]
    start = np.fmax(fields.numbers("withdrawal_start_years"), fields.numbers("withdrawal_age") - age)
    return {
        "has_rider": has_rider,
        "withdrawal_rider": has_rider[:, WITHDRAWAL] | is_spent,
        "base": np.nan_to_num(bases),
        "rollup": has_rider * by_rider("rollup", fields.numbers, 0),
        "ratchet": has_rider & (by_rider("ratchet", fields.flags, 0) == 1),
        "stop_age": by_rider("stop_age", fields.numbers, np.inf),
        "withdrawal": withdrawal,
        "withdrawal_rate": rate,
        "withdrawal_start_years": np.select([is_spent, has_rider[:, WITHDRAWAL]], [0, np.fmax(start, 0)], np.inf),
        "lifetime": lifetime,
        "gmwb_runs_down": ~lifetime | (fields.flags("gmwb_runs_down") == 1),
        "rollup_during_withdrawals": fields.flags("rollup_during_withdrawals") == 1,
    }


def _fund_weights(fields: Fields, basis: Basis) -> dict[str, Floats]:
    """By the funds that scenarios have: the basis's own funds are spread over those that they blend."""
    given = [(fund, fields.numbers(field)) for field in fields.names if (fund := fund_of(field, basis))]
    named = np.array([words(text) if text else "" for text in fields.texts("fund")])
    given += [(fund, np.where(named == fund, 1, np.nan)) for fund in sorted(set(named.tolist()) - {""})]
    blank = np.all([np.isnan(weight) for _, weight in given] or [np.ones(len(named), bool)], axis=0)
    blends = {words(name): {words(fund): share for fund, share in blend.items()} for name, blend in basis.funds.items()}
    weights = {"equity": blank.astype(float)}
    for name, weight in given:
        for fund, share in blends.get(name, {name: 1.0}).items():
            weights[fund] = weights.get(fund, 0) + share * np.nan_to_num(weight)
    total = np.sum(list(weights.values()), axis=0)
    fields.refuse(
        np.abs(total - 1) > _WEIGHT_TOLERANCE, None, f"the fund weights ({', '.join(weights)}) do not sum to 1."
    )
    return {fund: weight / total for fund, weight in weights.items() if weight.any()}
