"""Returns in a price export, the asset's and cash's, and what 1 grows to by them."""

import re
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.labels import words
from riskpath.files.layout import Column, Rate
from riskpath.files.table import Table
from riskpath.files.units import divisors, has_signs
from riskpath.market.price_columns import MISSING, figures, named

_RATE = Rate(fraction_up_to=0.08, percent_above=0.25, quantiles=(0.5, 0.5), can_be_tiny=True)
_RETURN = Column("returns", rate=_RATE, missing=MISSING)
_CODES_FOR_MISSING = (-99.99, -999)

_YEARLY = "annual|annuali[sz]ed|ann|yearly|yield|pa|p a"
_TERM = r"(\d+ ?|one |three )(m|mo|months?|w|weeks?|d|days?)"
_DETAIL = f"({_YEARLY}|{_TERM}|rate|returns?|ret|r|log|ln|pct|percent|%|daily|weekly|monthly|quarterly|usd?)"
_CASH_NAMES = "r ?f|rfr|r ?free|risk ?free|riskless|(t ?|treasury )?bills?|cash"
_CASH = re.compile(f"({_DETAIL} )*({_CASH_NAMES})( ?{_DETAIL})*")
# Long-short factors cost nothing to hold, so their returns are above cash already.
_FACTORS = "smb|hml|rmw|cma|mom|umd|wml|bab|qmj|[sl]t rev"
_EXCESS = re.compile(rf"\b(excess|xs|exret|mktrf)\b|\bexc? ret(urn)?$|^(?!r )\w.* (rf|rfree)\b|^({_FACTORS})$")
MOST_CASH_NAMED, MOST_CASH_FOUND = 0.25, 0.15
"""Cash's mean yearly log return. Above it, a column that was named, or only found, must be in other units."""
_LEAST_CASH, _MOST_SIGN_CHANGES = 0.001, 0.25


class Cash(NamedTuple):
    position: int
    is_guess: bool
    """It was found by its name alone, and so must look more surely like cash."""


def returns_in(table: Table, position: int, percent: bool | None) -> tuple[Floats, bool]:
    """Simple returns as fractions, and whether they were in percent."""
    written = table.numbers(position, _RETURN, blanks=True)
    if np.isnan(written).all():
        raise InputError("has no figures.", table.place(0, position))
    known = ~np.isin(written, _CODES_FOR_MISSING)
    divisor = divisors(table if known.all() else table.take(np.flatnonzero(known)), {position: _RETURN}, percent)[
        position
    ]
    values = np.where(known, written / divisor, np.nan)
    is_log = re.search(r"\b(log|ln)", words(table.columns[position]))
    return np.expm1(values.clip(max=50)) if is_log else values, divisor > 1 or has_signs(table, position)


def cash_returns(table: Table, position: int, percent: bool | None) -> Floats:
    """Cash is too small for its size to tell its units. Unless its name does, they are those of the returns."""
    return returns_in(table, position, bool(percent or _RATE.unit_in(table.columns[position])))[0]


def refuse_levels(table: Table, position: int, returns: Floats) -> None:
    """A level or a running total is close to its last value, and one bar's return is not."""
    persists = len(returns) > 15 and np.diff(returns).std() < 0.5 * returns.std()
    if persists or re.search(r"\b(cum\w*|ytd)\b", words(table.columns[position])):
        cause = "looks like a level or a running total, and not like each bar's return."
        raise InputError(
            f"{cause} If it is a price, name it with --column.", f"{table.name}, column {table.heading(position)}"
        )


def total_returns(
    table: Table, position: int, percent: bool | None, cash: Cash | None, may_guess: bool
) -> tuple[Floats, bool, str]:
    """An asset's returns with cash added back where its name says that they are above it; whether they were in
    percent; and how they were read."""
    values, percent = returns_in(table, position, percent)
    origin, over = f"returns{' in percent' * percent} in {table.heading(position)}", _taken_off(table, position)
    if over is None and cash and may_guess and _EXCESS.search(words(table.columns[position])):
        over = cash.position
    if over is None:
        return values, percent, origin
    return values + cash_returns(table, over, percent), percent, f"{origin} plus {table.heading(over)}"


def _taken_off(table: Table, position: int) -> int | None:
    """The column that a name such as Mkt-RF says has been subtracted."""
    name = table.heading(position).lower()
    return next((each for each in table.others() if name.endswith(f"-{table.heading(each).lower()}")), None)


def cash_column(table: Table, traded: int, name: str | None, may_guess: bool) -> Cash | None:
    """The one that the user or the traded column names, or else one whose own name says that it is cash."""
    if (stated := _taken_off(table, traded) if name is None else named(table, name)) is not None:
        return Cash(stated, is_guess=False)

    # RF is also a share's ticker, but a share's return keeps changing sign.
    def keeps_sign(position: int) -> bool:
        values = figures(table, position)
        known = values[~np.isnan(values)]
        return len(known) > 0 and int(np.sum(known[1:] * known[:-1] < 0)) <= _MOST_SIGN_CHANGES * len(known)

    found = [each for each in table.others(traded) if may_guess and _CASH.fullmatch(words(table.columns[each]))]
    found = list(filter(keeps_sign, found))
    # A file may give a yearly rate beside each bar's return.
    found = [each for each in found if not _is_yearly(table, each)] or found
    if len(found) > 1:
        raise InputError(f"has several columns of cash: {table.listing(found)}. Name one with --cash.", table.name)
    return Cash(found[0], is_guess=True) if found else None


def cash_growth(
    table: Table, cash: Cash, percent: bool | None, times: Array, rows: Array, bars_per_year: float
) -> Floats:
    """What 1 in cash became by each of these rows."""
    position = cash.position
    place, returns = f"{table.name}, column {table.heading(position)}", cash_returns(table, position, percent)
    if cash.is_guess and bars_per_year > 1 and _is_yearly(table, position):
        raise InputError("is a yearly rate, and cash must hold each bar's return.", place)
    for end, beside in (rows[:2], rows[:-3:-1]):
        if np.isnan(returns[end]) and not np.isnan(returns[beside]):
            warn(f"{table.place(end, position)}: is empty, so the return of the bar beside it is used.")
            returns[end] = returns[beside]
    growth = grown(table, position, returns, times, rows)
    yearly = np.log(growth[-1] / growth[0]) / len(rows) * bars_per_year
    if yearly > (MOST_CASH_FOUND if cash.is_guess else MOST_CASH_NAMED):
        raise InputError(f"would earn {yearly:.0%} a year. It must hold each bar's return, not a yearly rate.", place)
    if percent and 0 < yearly < _LEAST_CASH:
        warn(f"{place}: read in percent like the returns, it earns only {yearly:.3%} a year. Is it in fractions?")
    return growth


def _is_yearly(table: Table, position: int) -> bool:
    return bool(re.search(rf"\b({_YEARLY})\b", words(table.columns[position])))


def distinct_rows(table: Table, times: Array, values: Floats, rows: Array) -> Array:
    """One of these rows for each time, oldest first. Two figures for one time are an error."""
    rows = rows[np.lexsort((values[rows], times[rows]))]
    repeats = np.flatnonzero(times[rows[1:]] == times[rows[:-1]])
    for place in repeats[values[rows[repeats]] < values[rows[repeats + 1]]]:
        one, other = sorted(rows[place : place + 2])
        where = f"{table.name}, rows {table.row_numbers[one]} and {table.row_numbers[other]}"
        raise InputError(f"{times[one]} has two figures, {values[one]:.10g} and {values[other]:.10g}.", where)
    return np.delete(rows, repeats + 1)


def grown(table: Table, position: int, returns: Floats, times: Array, rows: Array) -> Floats:
    """What 1 became by each of these rows. A return that is missing on one, or between two, cannot be made up."""
    between = (times >= times[rows[0]]) & (times <= times[rows[-1]])
    table.refuse(between & np.isnan(returns), position, "is missing, and every bar needs its return.")
    unlikely = (returns <= -1) | (returns > 100)
    table.refuse(between & unlikely, position, "a return must be above -100%, and at most 10,000%.")
    every = distinct_rows(table, times, returns, np.flatnonzero(between))
    logs = np.log1p(returns[every]).cumsum()
    if np.abs(logs).max() > 500:
        raise InputError("does not hold returns: they compound beyond any price.", table.place(0, position))
    return np.exp(logs[np.searchsorted(times[every], times[rows])])
