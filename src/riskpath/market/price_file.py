"""Prices from anyone's export, by what its columns are called and what they hold."""

import gzip
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.dated_table import read_dated_table, times_of
from riskpath.files.dates import parse_dates
from riskpath.files.packaged import package_file
from riskpath.files.specification import Specification, Whole, between
from riskpath.files.table import Table, list_rows, words
from riskpath.market.price_columns import (
    ADJUSTED,
    cash_column,
    choose_column,
    figures,
    is_excess,
    is_yearly,
    named,
    quoted_column,
    ranges_of,
    refuse_levels,
    returns_in,
)
from riskpath.market.prices import Prices, align

MOST_CASH_NAMED, MOST_CASH_FOUND = 0.25, 0.15
"""Cash's mean yearly log return. Above it, a column that was named, or only found, must be in other units."""

PricesLike: TypeAlias = Any
"""Prices, a file, a pandas table or series, a list of those, bare numbers, or None for the built-in series."""


class Columns(Specification):
    """What to read, where the file alone does not say. A file with no header has the columns 1, 2, 3 and so on."""

    column: str | None = None
    returns: str | None = None
    percent: bool | None = None
    cash: str | None = None
    """Cash's return over each bar."""
    find_cash: bool = True
    """Whether to use a column with a name such as `rf` as cash, and add it back to returns that are above cash."""
    date_column: str | None = None
    day_first: bool | None = None
    inputs: tuple[str, ...] = Field(default=(), max_length=200)
    lag: Annotated[Whole, between(0, 10_000)] = 1
    """Rows after which an input is published. `NAME:2` gives one input its own."""


def read_prices(*sources: Any, input_file: Any = None, **columns: Any) -> Prices:
    """Several are aligned on the closes that they share. `columns` are the keys of `Columns`. Cash and inputs come from
    the first, or the inputs from `input_file`."""
    return as_prices(list(sources), Columns(**columns), input_file)


def as_prices(source: PricesLike, columns: Columns | None = None, input_file: Any = None) -> Prices:
    columns = columns or Columns()
    if isinstance(source, Prices):
        return source
    if isinstance(source, np.ndarray):
        return Prices.of(source)
    if columns.column and columns.returns:
        raise InputError("name either a column of prices or one of returns, not both.")
    if input_file is not None and not columns.inputs:
        raise InputError("needs the names of the columns to use as inputs.", "input file")
    sources: Sequence[Any] = source if isinstance(source, list | tuple) else [] if source is None else [source]
    own = columns if input_file is None else columns.replace(inputs=())
    if not sources and any(own.model_dump(exclude={"lag", "find_cash"}).values()):
        raise InputError("columns can be named only in a file of your own.")
    assets = [
        each if isinstance(each, Prices) else _read(each, own.replace(cash=None, inputs=()) if place else own)
        for place, each in enumerate(sources)
    ]
    prices = align(assets or [builtin_prices()])
    if input_file is not None:
        table = read_dated_table(input_file)
        prices = replace(prices, inputs=_inputs(table, times_of(table, columns.day_first), prices.times, columns))
    for split in prices.splits[:5]:
        warn(
            f"{split['asset']}: the price is multiplied by {split['ratio']:.3g} on {split['date']}. If that is a "
            "split, use adjusted prices."
        )
    return replace(prices, columns=columns.model_dump(mode="json", exclude_defaults=True))


def builtin_prices() -> Prices:
    """The S&P 500 from 1999 to 2018, as the arch package ships it. Its early opens are mostly the close before, so only
    closes are kept."""
    lines = gzip.decompress(package_file("arch", "data/sp500/sp500.csv.gz").read_bytes()).decode().splitlines()[1:]
    dates, *_, close, _ = zip(*(line.split(",") for line in lines), strict=True)
    return Prices(
        ("the built-in S&P 500",),
        parse_dates(dates, str, False),
        np.array([close], float),
        ("daily closes from the arch package",),
        False,
    )


def _read(source: Any, columns: Columns) -> Prices:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "iloc"):
        raise InputError(f"needs a file or a pandas table, not {type(source).__name__}.", "prices")
    table = read_dated_table(source, columns.date_column)
    for symbol in table.find(r"^(symbol|ticker|permno|isin)$"):
        if len(found := sorted(set(table.texts(symbol)))) > 1:
            raise InputError(
                f"holds several assets, such as {found[0]} and {found[1]}. Save a file for each.", table.name
            )
    times, name = times_of(table, columns.day_first), PurePath(table.name).stem
    if columns.returns is not None:
        column, kind = named(table, columns.returns), "returns"
    elif columns.column is not None:
        column = named(table, columns.column, prices=True)
        kind = "adjusted" if column in table.find(ADJUSTED) else "close"
    else:
        column, kind = choose_column(table)
    cash, percent, title = (
        None if columns.cash is None else named(table, columns.cash),
        columns.percent,
        table.columns[column],
    )
    found_cash = None
    if kind == "returns":
        values, percent = returns_in(table, column, percent)
        origin = f"returns{' in percent' * percent} in {title}"
        # A name such as Mkt-RF says that another column has been taken off.
        taken_off = [each for each in table.find("") if title.lower().endswith(f"-{table.columns[each].lower()}")]
        for over in taken_off:
            values, origin = values + returns_in(table, over, percent)[0], f"{origin} plus {table.columns[over]}"
            cash = over if cash is None else cash
        if columns.find_cash and cash is None:
            cash = found_cash = cash_column(table, column)
        if columns.find_cash and cash is not None and not taken_off and is_excess(table, column):
            values, origin = values + _cash_returns(table, cash, percent), f"{origin} plus {table.columns[cash]}"
        rows = _in_order(table, times, values, column)
        refuse_levels(table, column, values[rows])
        close = _grown(table, column, values, times, rows)
    else:
        values, origin = figures(table, column), f"column {title}"
        table.refuse(
            values <= 0, column, "a price must be above zero. If these are returns, name the column with --returns."
        )
        rows = _in_order(table, times, values, column)
        close = values[rows]
        if columns.find_cash and cash is None:
            cash = found_cash = cash_column(table, column)
    quoted = quoted_column(table) if kind == "adjusted" else None
    prices = Prices(
        (title if table.name == "the table" else name,),
        times[rows],
        close[None],
        (origin,),
        kind in ("adjusted", "returns") or None,
        ranges_of(table, column, kind, rows),
        inputs=_inputs(table, times, times[rows], columns),
        quoted=None if quoted is None else figures(table, quoted, True)[rows],
    )
    if cash is None:
        return prices
    name, was_found = table.columns[cash], found_cash is not None
    place = f"{table.name}, column {name}"
    try:
        if was_found and prices.bars_per_year > 1 and is_yearly(table, cash):
            raise InputError("is a yearly rate, and cash must hold each bar's return.", place)
        grown = _grown(table, cash, _cash_returns(table, cash, percent), times, rows)
        yearly = np.log(grown[-1] / grown[0]) / len(rows) * prices.bars_per_year
        if yearly > (MOST_CASH_FOUND if was_found else MOST_CASH_NAMED):
            raise InputError(
                f"would earn {yearly:.0%} a year. It must hold each bar's return, not a yearly rate.", place
            )
    except InputError as error:
        if not was_found:
            raise
        if kind != "returns":
            # Beside prices, such a name may as well be a ticker, a balance or an index.
            warn(f"{place}: not used as cash, as it does not hold each bar's return as a fraction.")
            return prices
        cure = "Its name says that it is cash. To leave it out, give --no-find-cash, and --cash-rate for cash."
        raise InputError(f"{error.cause} {cure}", error.place) from None
    return replace(prices, cash=grown, found_cash=name if was_found else None)


def _cash_returns(table: Table, cash: int, percent: bool | None) -> Floats:
    """Cash is too small for its size to tell its units. Unless its name does, they are those of the returns."""
    named_percent = re.search(r"%|\b(pct|percent)\b", words(table.columns[cash])) is not None
    return returns_in(table, cash, bool(percent) or named_percent)[0]


def _in_order(table: Table, times: Array, values: Floats, column: int) -> Array:
    """The rows with a figure, oldest first. A row that repeats another exactly counts once."""
    missing, numbers = np.isnan(values), np.asarray(table.row_numbers)
    if missing.all():
        raise InputError("has no figures.", f"{table.name}, column {table.columns[column]}")
    if missing.any():
        warn(f"{table.name}, {list_rows(numbers[missing])}: left out, as {table.columns[column]} has no figure there.")
    rows = np.flatnonzero(~missing)
    kept = _distinct(table, times, values, rows)
    if len(kept) < len(rows):
        warn(
            f"{table.name}, {list_rows(numbers[np.setdiff1d(rows, kept)])}: counted once, as the date and figure "
            "repeat."
        )
    return kept


def _distinct(table: Table, times: Array, values: Floats, rows: Array) -> Array:
    """One of these rows for each time, oldest first. Two figures for one time are an error."""
    rows = rows[np.lexsort((values[rows], times[rows]))]
    repeats = np.flatnonzero(times[rows[1:]] == times[rows[:-1]])
    for place in repeats[values[rows[repeats]] < values[rows[repeats + 1]]]:
        one, other = sorted(rows[place : place + 2])
        where = f"{table.name}, rows {table.row_numbers[one]} and {table.row_numbers[other]}"
        raise InputError(f"{times[one]} has two figures, {values[one]:.10g} and {values[other]:.10g}.", where)
    return np.delete(rows, repeats + 1)


def _grown(table: Table, column: int, returns: Floats, times: Array, rows: Array) -> Floats:
    """What 1 became by each of these rows. A return that is missing on one of them, or between two, cannot be made
    up."""
    between = (times >= times[rows[0]]) & (times <= times[rows[-1]])
    table.refuse(between & np.isnan(returns), column, "is missing between other returns.")
    table.refuse(
        between & ((returns <= -1) | (returns > 100)), column, "a return must be above -100%, and at most 10,000%."
    )
    every = _distinct(table, times, returns, np.flatnonzero(between))
    logs = np.log1p(returns[every]).cumsum()
    if np.abs(logs).max() > 500:
        raise InputError(
            "does not hold returns: they compound beyond any price.", f"{table.name}, column {table.columns[column]}"
        )
    return np.exp(logs[np.searchsorted(times[every], times[rows])])


def _inputs(table: Table, times: Array, closes: Array, columns: Columns) -> dict[str, Floats]:
    inputs = {}
    for entry in columns.inputs:
        own = re.fullmatch(r"(.+):(\d{1,4})", entry)
        name, lag = (own[1], int(own[2])) if own else (entry, columns.lag)
        given = figures(table, named(table, name))
        rows = _distinct(table, times, given, np.arange(len(times)))
        values = np.append(np.full(lag + 1, np.nan), given[rows])[: len(rows) + 1]
        latest = np.maximum.accumulate(np.arange(len(values)) * ~np.isnan(values))
        # A day's figure is known only when the day ends.
        known = times[rows] + np.timedelta64(int(times.dtype == "datetime64[D]" != closes.dtype), "D")
        seen = inputs[entry if name in inputs else name] = values[latest][np.searchsorted(known, closes, side="right")]
        if np.isnan(seen[-1]):
            raise InputError("has no figure published by the last close.", f"{table.name}, column {name}")
    return inputs
