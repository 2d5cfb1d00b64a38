"""Curves from files: spot rates by term, as EIOPA publishes them, or US Treasury par yields by date."""

import datetime
import re
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.files.layout import BASIS_POINTS, PERCENT, Column, Layout, Rate, TableChoice
from riskpath.files.reader import read_table
from riskpath.files.specification import AnyCase, within
from riskpath.files.table import Table, TableSource
from riskpath.files.units import divisors
from riskpath.market.curve import HIGHEST_RATE, LOWEST_RATE, SHOCK_TERMS, Curve, bootstrap, principal_shocks

Compounding = Annotated[Literal["continuous", "annual", "semiannual"], AnyCase]

_EIOPA_KEYS = "country|main menu"
_TERM = Column("term", (r"(term|maturity|tenor)( in)?( years?)?", "date", f"years?|{_EIOPA_KEYS}"), low=1e-9, high=200)
_LAYOUT = Layout(
    _TERM, parameters="coupon freq|llp|convergence|ufr|alpha|cra|va", usual_sheet="RFR_spot_no_VA", keyed=True
)
_SPOT_RATE = Rate(0.2, HIGHEST_RATE, (1, 0.5), can_be_tiny=True, other_unit=BASIS_POINTS)
_SPOT = Column("rate", low=LOWEST_RATE, high=HIGHEST_RATE, rate=_SPOT_RATE)
_PAR = replace(_SPOT, rate=Rate(0, 0.2), missing=frozenset(["n/a", "nd", "."]))
_TENOR = re.compile(r"(\d+(?:[.,]\d+)?) ?(m|y)[a-z]*", re.IGNORECASE)
_OLDEST_QUOTE_DAYS, _LEAST_QUARTERS = 7, 12


class CurveOptions(TableChoice):
    column: str | None = None
    percent: bool | None = None
    compounding: Compounding = "annual"
    day_first: bool | None = None


def continuous(rates: Floats, compounding: str) -> Floats:
    periods = {"annual": 1, "semiannual": 2}.get(compounding)
    return rates if periods is None else periods * np.log1p(rates / periods)


def read_curve(source: TableSource, /, date: datetime.date | str | None = None, **options: Any) -> Curve:
    """`date` picks the row of a file of par yields. See `CurveOptions` for the rest."""
    chosen = CurveOptions(**options)
    table = read_table(source, _LAYOUT, chosen)
    return _par_curve(table, date, chosen) if words(table.columns[table.key]) == "date" else _spot_curve(table, chosen)


def _spot_curve(table: Table, options: CurveOptions) -> Curve:
    curves = [each for each in table.others() if table.columns[each] and table.share_of_numbers(each) > 0.5]
    if options.column is None and len(curves) != 1:
        cure = 'Name one: curve = { file = "...", column = "..." }.'
        raise InputError(f"has curves for {table.listing(curves) or 'nothing'}. {cure}", table.name)
    position = table.require(options.column) if options.column else curves[0]
    heading = table.heading(position)
    if re.search(r"\b(discount|df|forward|par|price)\b", words(heading)):
        raise InputError(f"column {heading} does not hold spot rates, which this layout needs.", table.name)
    terms = table.numbers(table.key, _TERM)
    order = np.argsort(terms, kind="stable")
    table.refuse(np.isin(terms, terms[order][1:][np.diff(terms[order]) == 0]), table.key, "a term is repeated.")
    # EIOPA gives fractions, even for a country whose rates are high enough to pass for percent.
    is_eiopa = re.fullmatch(_EIOPA_KEYS, words(table.columns[table.key]))
    column = replace(_SPOT, rate=Rate(HIGHEST_RATE, HIGHEST_RATE, (0.5, 0.5))) if is_eiopa else _SPOT
    divisor = divisors(table, {position: column}, options.percent)[position]
    rates = continuous(table.numbers(position, column, divisor)[order], options.compounding)
    reading = f"spot rates{' in percent' * (divisor == PERCENT)}, {options.compounding} compounding"
    return Curve(terms=terms[order].tolist(), rates=rates.tolist(), name=f"{table.title}, column {heading} ({reading})")


def _par_curve(table: Table, date: datetime.date | str | None, options: CurveOptions) -> Curve:
    matches = {each: match for each in table.others() if (match := _TENOR.match(table.columns[each]))}
    tenors = {
        each: float(match[1].replace(",", ".")) / (12 if match[2] in "mM" else 1) for each, match in matches.items()
    }
    if len(set(tenors.values())) < max(len(tenors), 2):
        cause = f"needs a column for each term, named like '3 Mo' and '10 Yr'; it has {table.listing()}."
        raise InputError(cause, table.name)
    if re.search(r"\b(spot|zero|forward|discount)\b", words(table.listing(list(tenors)))):
        raise InputError("a file by date must hold par yields. Give spot rates in columns term and rate.", table.name)
    dates = table.dates(table.key, options.day_first, is_series=True, is_daily=True)
    table.refuse(np.isnat(dates), table.key, "has no date.")
    if date is None and len(table) > 1:
        raise InputError("has curves for many dates. Give a valuation_date to pick one.", table.name)
    wanted = dates[0] if date is None else np.datetime64(date, "D")
    past = np.flatnonzero(dates <= wanted)[np.argsort(dates[dates <= wanted], kind="stable")]
    if not past.size or (wanted - dates[past[-1]]).astype(int) > _OLDEST_QUOTE_DAYS:
        raise InputError(
            f"has no curve in the week up to {wanted}. It runs from {dates.min()} to {dates.max()}.", table.name
        )
    is_latest = dates == dates[past[-1]]
    table.refuse(is_latest & (is_latest.sum() > 1), table.key, "the date is repeated.")

    # The last quote of each quarter up to the date: later ones were not known then.
    quarters = dates[past].astype("datetime64[M]").astype(int) // 3
    ends = table.take(past[np.append(np.diff(quarters) > 0, True)])
    units = divisors(ends, dict.fromkeys(sorted(tenors, key=tenors.__getitem__), _PAR), options.percent)
    quotes = np.transpose([ends.numbers(each, _PAR, divisor, blanks=True) for each, divisor in units.items()])
    curves = [_from_quotes(ends, row, np.array(sorted(tenors.values())), quotes[row]) for row in range(len(ends))]
    shocks = {}
    if len(curves) > _LEAST_QUARTERS and np.all(np.diff(np.unique(quarters)) == 1):
        terms = np.array(SHOCK_TERMS)
        level, slope = principal_shocks(np.array([-curve.log_discount(terms) / terms for curve in curves]))
        shocks = {"level": level.tolist(), "slope": slope.tolist()}
    return curves[-1].replace(name=f"{table.title}, {dates[past[-1]]} (par yields, bootstrapped)", **shocks)


def _from_quotes(table: Table, row: int, tenors: Floats, quotes: Floats) -> Curve:
    with within(table.place(row, table.key)):
        quoted = ~np.isnan(quotes)
        if not quoted.any():
            raise InputError("has no yields.")
        terms, rates = bootstrap(tenors[quoted], quotes[quoted])
        return Curve(terms=terms.tolist(), rates=rates.tolist())
