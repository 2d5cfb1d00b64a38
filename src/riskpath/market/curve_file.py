"""Curves from files: spot rates by term, as EIOPA publishes them, or US Treasury par yields by date."""

import datetime
import re
from pathlib import PurePath
from typing import Annotated, Any, Literal

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.specification import AnyCase, Specification, within
from riskpath.files.table import Table, TableSource, read_table, words
from riskpath.market.curve import HIGHEST_RATE, LOWEST_RATE, SHOCK_TERMS, Curve, bootstrap, principal_shocks

Compounding = Annotated[Literal["continuous", "annual", "semiannual"], AnyCase]

_KEY = r"date|country|(term|maturity|tenor)( in)?( years?)?|years?"
_TENOR = re.compile(r"(\d+(?:[.,]\d+)?) ?(m|y)[a-z]*", re.IGNORECASE)
_OLDEST_QUOTE_DAYS, _LEAST_QUARTERS = 7, 12


class CurveOptions(Specification):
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
    table = read_table(source, _KEY, "date, term or country")
    if words(table.columns[table.key]) == "date":
        return _par_curve(table, date, chosen)
    return _spot_curve(table, chosen)


def _spot_curve(table: Table, options: CurveOptions) -> Curve:
    candidates = table.find(".")
    if options.column is None and len(candidates) != 1:
        cure = 'Name one: curve = { file = "...", column = "..." }.'
        raise InputError(f"has curves for {table.listing(candidates)}. {cure}", table.name)
    column = table.named(options.column) if options.column else candidates[0]
    if column in table.find(r"\b(discount|df|forward|par|price)\b"):
        raise InputError(
            f"column {table.columns[column]} does not hold spot rates, which this layout needs.", table.name
        )
    terms, rates = table.numbers(table.key), table.numbers(column)
    table.refuse((terms <= 0) | (terms > 200), table.key, "a term must be above 0 and at most 200 years.")
    order = np.argsort(terms, kind="stable")
    table.refuse(np.isin(terms, terms[order][1:][np.diff(terms[order]) == 0]), table.key, "a term is repeated.")
    # Rates near zero look the same in either unit, so only size that no fraction reaches counts as percent.
    marked = re.search("%|percent", words(table.columns[column]))
    percent = bool(marked or np.median(np.abs(rates)) > HIGHEST_RATE) if options.percent is None else options.percent
    known = words(table.columns[table.key]) == "country" or "%" in table.texts(column)[0]
    if options.percent is None and not (percent or known) and 0.2 < np.abs(rates).max() <= HIGHEST_RATE:
        raise InputError("could be in percent or in fractions. Give percent = true or false.", table.name)
    rates = _fractions(table, column, rates, percent)
    name = (
        f"{PurePath(table.name).name}, column {table.columns[column]} (spot rates, {options.compounding} compounding)"
    )
    return Curve(terms=terms[order].tolist(), rates=continuous(rates[order], options.compounding).tolist(), name=name)


def _par_curve(table: Table, date: datetime.date | str | None, options: CurveOptions) -> Curve:
    matches = {column: _TENOR.match(name) for column, name in enumerate(table.columns)}
    tenors = {
        column: float(match[1].replace(",", ".")) / (12 if match[2] in "mM" else 1)
        for column, match in matches.items()
        if match
    }
    if len(set(tenors.values())) < max(len(tenors), 2):
        raise InputError(
            f"needs a column for each term, named like '3 Mo' and '10 Yr'; it has {table.listing()}.", table.name
        )
    if set(tenors) & set(table.find(r"\b(spot|zero|forward|discount)\b")):
        raise InputError("a file by date must hold par yields. Give spot rates in columns term and rate.", table.name)
    columns = sorted(tenors, key=tenors.__getitem__)
    dates = table.dates(table.key, options.day_first)
    table.refuse(np.isnat(dates), table.key, "has no date.")
    if date is None and len(table) > 1:
        raise InputError("has curves for many dates. Give a valuation_date to pick one.", table.name)
    wanted = dates[0] if date is None else np.datetime64(date, "D")
    past = np.flatnonzero(dates <= wanted)[np.argsort(dates[dates <= wanted], kind="stable")]
    if not past.size or (wanted - dates[past[-1]]).astype(int) > _OLDEST_QUOTE_DAYS:
        raise InputError(
            f"has no curve in the week up to {wanted}. It runs from {dates.min()} to {dates.max()}.", table.name
        )
    table.refuse(
        (dates == dates[past[-1]]) & (np.sum(dates == dates[past[-1]]) > 1), table.key, "the date is repeated."
    )

    # The last quote of each quarter up to the date: later ones were not known then.
    quarters = dates[past].astype("datetime64[M]").astype(int) // 3
    ends = table.take(past[np.append(np.diff(quarters) > 0, True)].tolist())
    percent = options.percent is not False
    quotes = np.transpose([_fractions(ends, column, ends.numbers(column, blanks=True), percent) for column in columns])
    if options.percent is None and np.nanmax(np.abs(quotes), initial=0) < 0.002:
        raise InputError(
            "looks to be in fractions, not the Treasury's percent. Give percent = false, or true.", table.name
        )
    curves = [_from_quotes(ends, row, np.array(sorted(tenors.values())), quotes[row]) for row in range(len(ends))]
    shocks = {}
    if len(curves) > _LEAST_QUARTERS and np.all(np.diff(np.unique(quarters)) == 1):
        terms = np.array(SHOCK_TERMS)
        level, slope = principal_shocks(np.array([-curve.log_discount(terms) / terms for curve in curves]))
        shocks = {"level": level.tolist(), "slope": slope.tolist()}
    return curves[-1].replace(
        name=f"{PurePath(table.name).name}, {dates[past[-1]]} (par yields, bootstrapped)", **shocks
    )


def _from_quotes(table: Table, row: int, tenors: Floats, quotes: Floats) -> Curve:
    with within(table.place(row, table.key)):
        quoted = ~np.isnan(quotes)
        if not quoted.any():
            raise InputError("has no yields.")
        terms, rates = bootstrap(tenors[quoted], quotes[quoted])
        return Curve(terms=terms.tolist(), rates=rates.tolist())


def _fractions(table: Table, column: int, rates: Floats, percent: bool) -> Floats:
    signed = np.array(["%" in text for text in table.texts(column)])
    rates = np.where(signed, rates, rates / (100 if percent else 1))
    cause = f"is outside {LOWEST_RATE:.0%} to {HIGHEST_RATE:.0%}. Is it in the same units as other rows?"
    table.refuse((rates < LOWEST_RATE) | (rates > HIGHEST_RATE), column, cause)
    return rates
