"""Prices from anyone's export, by what its columns are called and what they hold."""

import gzip
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.dates import parse_dates
from riskpath.files.layout import TableChoice
from riskpath.files.packaged import package_file
from riskpath.files.specification import Whole, between
from riskpath.files.table import Table
from riskpath.market import price_returns
from riskpath.market.price_columns import (
    FIGURE,
    choose_column,
    figures,
    named,
    quoted_column,
    ranges_of,
    read_dated,
    refuse_long_table,
    times_of,
    with_plain_names,
)
from riskpath.market.price_returns import distinct_rows
from riskpath.market.prices import Prices, align

PricesLike: TypeAlias = Any
"""Prices, a file, a pandas table or series, a list of those, bare numbers, or None for the built-in series."""


class Columns(TableChoice):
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
        table = read_dated(input_file, None, TableChoice(decimal=columns.decimal))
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
    if getattr(source, "ndim", None) == 1:
        source = source.to_frame(source.name or "close")
    whole = with_plain_names(read_dated(source, columns.date_column, columns))
    times = times_of(whole, columns.day_first)
    if columns.returns is not None:
        table, position, kind = whole, named(whole, columns.returns), "returns"
    else:
        table, position, kind = choose_column(whole, columns.column)
    cash = price_returns.cash_column(whole, position, columns.cash, columns.find_cash)
    percent, heading = columns.percent, table.heading(position)
    if kind == "returns":
        refuse_long_table(table, times, np.ones(len(table)))
        values, percent, origin = price_returns.total_returns(table, position, percent, cash, columns.find_cash)
        rows = _in_order(table, times, values, position)
        price_returns.refuse_levels(table, position, values[rows])
        close = price_returns.grown(table, position, values, times, rows)
    else:
        values, origin = table.numbers(position, FIGURE, blanks=True), f"column {heading}"
        refuse_long_table(table, times, np.where(values > 0, values, np.nan))
        cause = "a price must be above zero. If these are returns, name the column with --returns."
        table.refuse(values <= 0, position, cause)
        rows = _in_order(table, times, values, position)
        close = values[rows]
    quoted = quoted_column(table) if kind == "adjusted" else None
    prices = Prices(
        (heading if table.name == "the table" else PurePath(table.name.partition(", sheet ")[0]).stem,),
        times[rows],
        close[None],
        (origin,),
        kind in ("adjusted", "returns") or None,
        ranges_of(table, position, kind, rows),
        inputs=_inputs(whole, times, times[rows], columns),
        quoted=None if quoted is None else figures(table, quoted)[rows],
    )
    if cash is None:
        return prices
    try:
        growth = price_returns.cash_growth(whole, cash, percent, times, rows, prices.bars_per_year)
    except InputError as error:
        if not cash.is_guess:
            raise
        if kind == "returns":
            cure = "Its name says that it is cash. To leave it out, give --no-find-cash, and --cash-rate for cash."
            raise InputError(f"{error.cause} {cure}", error.place) from None
        # Beside prices, such a name may as well be a ticker, a balance or an index.
        warn(f"{error.place}: not used as cash, as it does not hold each bar's return as a fraction.")
        return prices
    return replace(prices, cash=growth, found_cash=whole.heading(cash.position) if cash.is_guess else None)


def _in_order(table: Table, times: Array, values: Floats, position: int) -> Array:
    """The rows with a figure, oldest first. A row that repeats another exactly counts once."""
    missing = np.isnan(values)
    if missing.all():
        raise InputError("has no figures.", f"{table.name}, column {table.heading(position)}")
    if missing.any():
        warn(f"{table.name}, {table.list_rows(missing)}: left out, as {table.heading(position)} has no figure there.")
    rows = np.flatnonzero(~missing)
    kept = distinct_rows(table, times, values, rows)
    if len(kept) < len(rows):
        warn(f"{table.name}, {table.list_rows(np.setdiff1d(rows, kept))}: counted once, as the date and figure repeat.")
    return kept


def _inputs(table: Table, times: Array, closes: Array, columns: Columns) -> dict[str, Floats]:
    inputs = {}
    for entry in columns.inputs:
        own = re.fullmatch(r"(.+):(\d{1,4})", entry)
        name, lag = (own[1], int(own[2])) if own else (entry, columns.lag)
        given = table.numbers(named(table, name), replace(FIGURE, has_decimals=False), blanks=True)
        rows = distinct_rows(table, times, given, np.arange(len(times)))
        values = np.append(np.full(lag + 1, np.nan), given[rows])[: len(rows) + 1]
        latest = np.maximum.accumulate(np.arange(len(values)) * ~np.isnan(values))
        # A day's figure is known only when the day ends.
        known = times[rows] + np.timedelta64(int(times.dtype == "datetime64[D]" != closes.dtype), "D")
        seen = inputs[entry if name in inputs else name] = values[latest][np.searchsorted(known, closes, side="right")]
        if np.isnan(seen[-1]):
            raise InputError("has no figure published by the last close.", f"{table.name}, column {name}")
    return inputs
