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
from riskpath.files.numbers import is_number
from riskpath.files.packaged import package_file
from riskpath.files.specification import Specification, Whole, between
from riskpath.files.table import Table, list_rows, words
from riskpath.market.prices import Prices, align

PricesLike: TypeAlias = Any
"""Prices, a file, a pandas table or series, a list of those, bare numbers, or None for the built-in series."""

_MISSING = frozenset(["", ".", "-", "--", "na", "n/a", "#n/a", "#n/a n/a", "nan", "nd", "null", "none"])
_NOT_A_CLOSE = r"\b(open|high|low|vol|volume|time|date|change|chg|prev|previous|factor|dividends?)\b|%"
_CLOSES = (
    r"\badj(usted)? ?(clos|price)|\bclose adj|\btotal return (index|price)",
    r"\b(clos(e|ing)|schluss\w*|cl[oô]ture|cierre|chiusura|fechamento|slot\w*|zamkni\w+)\b",
    r"\b(last|settle|zuletzt|letzter|dernier|[uú]ltimo|laatste)\b",
    r"\b(price|nav|kurs|precio|value|index|level)\b",
)
_RANGES = (
    r"\b(open|er[oö]ffn\w*|ouv\w*|apertura|abertura)\b",
    r"\b(high|hoch|haut|m[aá]ximo|massimo)\b",
    r"\b(low|tief|bas|m[ií]nimo)\b",
)
_RETURNS = r"\b(returns?|ret|mkt)\b"


class Columns(Specification):
    """What to read, where the file alone does not say. A file with no header has the columns 1, 2, 3 and so on."""

    column: str | None = None
    returns: str | None = None
    percent: bool | None = None
    cash: str | None = None
    """Cash's return over each bar."""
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
    if not sources and any(own.model_dump(exclude={"lag"}).values()):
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
    times = times_of(table, columns.day_first)
    column, kind = _choose(table, columns)
    values = _figures(table, column)
    rows = _in_order(table, times, values, column)
    cash = None if columns.cash is None else _named(table, columns.cash)
    in_percent = False
    if kind == "returns":
        # A name such as Mkt-RF says that another column has been taken off.
        over = next(
            (
                each
                for each in table.find("")
                if table.columns[column].lower().endswith(f"-{table.columns[each].lower()}")
            ),
            None,
        )
        values, cash = values + (0 if over is None else _figures(table, over)), over if cash is None else cash
        in_percent = _in_percent(table, column, values[rows], columns.percent)
        close = _grown(table, column, values / (100 if in_percent else 1), times, rows)
        source = f"returns{' in percent' * in_percent} in {table.columns[column]}" + (
            "" if over is None else f" plus {table.columns[over]}"
        )
    else:
        table.refuse(
            values <= 0, column, "a price must be above zero. If these are returns, name the column with --returns."
        )
        close, source = values[rows], f"column {table.columns[column]}"
    name = PurePath(table.name).stem if table.name != "the table" else table.columns[column]
    adjusted = kind in ("adjusted", "returns") or None
    prices = Prices(
        (name,),
        times[rows],
        close[None],
        (source,),
        adjusted,
        _ranges(table, column, kind, rows),
        inputs=_inputs(table, times, times[rows], columns),
    )
    if kind == "adjusted" and len(plain := [each for each in table.find(_CLOSES[1]) if each != column]) == 1:
        prices = replace(prices, quoted=_figures(table, plain[0])[rows])
    if cash is None:
        return prices
    grown = _grown(table, cash, _figures(table, cash) / (100 if in_percent or columns.percent else 1), times, rows)
    if (yearly := np.log(grown[-1] / grown[0]) / len(rows) * prices.bars_per_year) > 0.25:
        raise InputError(
            f"would earn {yearly:.0%} a year. It must hold each bar's return, not a yearly rate.",
            f"{table.name}, column {table.columns[cash]}",
        )
    return replace(prices, cash=grown)


def _choose(table: Table, columns: Columns) -> tuple[int, str]:
    """The column to trade, and whether it is `adjusted`, `close`, `bar` (the last of four unnamed prices) or
    `returns`."""
    if columns.returns is not None:
        return _named(table, columns.returns), "returns"
    if columns.column is not None:
        column = _named(table, columns.column)
        return column, "adjusted" if column in table.find(_CLOSES[0]) else "close"
    numeric = [each for each in table.find("") if any(map(is_number, table.cells[each][:: max(len(table) // 50, 1)]))]
    others = table.find(_NOT_A_CLOSE)
    for kind, pattern in zip(("adjusted", "close", "close", "close", "returns"), (*_CLOSES, _RETURNS), strict=True):
        found = [each for each in table.find(pattern) if each in numeric and each not in others]
        if len(found) > 1:
            raise InputError(
                f"has several columns of {'returns' if kind == 'returns' else 'prices'}: {table.listing(found)}. Name "
                f"one with --{'returns' if kind == 'returns' else 'column'}.",
                table.name,
            )
        if found:
            return found[0], kind
    if len(numeric) == 1 and not re.search(r"\b(vol|volume|change|chg)\b|%", words(table.columns[numeric[0]])):
        return numeric[0], "close"
    if len(numeric) >= 4:
        first, high, low, last = (_figures(table, each) for each in numeric[:4])
        if np.mean((high >= np.maximum(first, last)) & (low <= np.minimum(first, last))) > 0.99:
            return numeric[3], "bar"
    raise InputError(
        f"has no column that is plainly the close, among {table.listing()}. Name one with --column or --returns.",
        table.name,
    )


def _named(table: Table, name: str) -> int:
    """In full, or by its first words where a header has several rows."""
    starting = table.find(rf"^{re.escape(words(name))}\b")
    return starting[0] if len(starting) == 1 else table.named(name)


def _figures(table: Table, column: int) -> Floats:
    """NaN where the export marks a figure as missing."""
    cells = table.cells[column]
    if not isinstance(cells, np.ndarray):
        cells = ["" if isinstance(cell, str) and cell.strip().lower() in _MISSING else cell for cell in cells]
    return replace(table, cells=[*table.cells[:column], cells, *table.cells[column + 1 :]]).numbers(column, blanks=True)


def _in_order(table: Table, times: Array, values: Floats, column: int) -> Array:
    """The rows with a figure, oldest first. A row that repeats another exactly counts once."""
    missing, numbers = np.isnan(values), np.asarray(table.row_numbers)
    if missing.all():
        raise InputError("has no figures.", f"{table.name}, column {table.columns[column]}")
    if missing.any():
        warn(f"{table.name}, {list_rows(numbers[missing])}: left out, as {table.columns[column]} has no figure there.")
    rows = np.flatnonzero(~missing)
    rows = rows[np.argsort(times[rows], kind="stable")]
    repeats = np.flatnonzero(times[rows[1:]] == times[rows[:-1]])
    for place in repeats[values[rows[repeats]] != values[rows[repeats + 1]]]:
        one, other = rows[place : place + 2]
        raise InputError(
            f"{times[one]} has two figures, {values[one]:.10g} and {values[other]:.10g}.",
            f"{table.name}, rows {numbers[one]} and {numbers[other]}",
        )
    if len(repeats):
        warn(f"{table.name}, {list_rows(numbers[rows[repeats + 1]])}: counted once, as the date and figure repeat.")
    return np.delete(rows, repeats + 1)


def _in_percent(table: Table, column: int, values: Floats, stated: bool | None) -> bool:
    if any("%" in text for text in table.texts(column)[:100]):
        return False
    if stated is not None or "%" in table.columns[column]:
        return stated is not False
    typical = np.median(np.abs(values))
    if 0.08 < typical < 0.25 and values.min() > -1:
        raise InputError(
            "could be fractions or percent. Say which with --percent or --no-percent.",
            f"{table.name}, column {table.columns[column]}",
        )
    return bool(typical > 0.08 or values.min() <= -1)


def _grown(table: Table, column: int, returns: Floats, times: Array, rows: Array) -> Floats:
    """What 1 became. A return that is missing between two others cannot be made up."""
    between = (times >= times[rows[0]]) & (times <= times[rows[-1]])
    table.refuse(between & np.isnan(returns), column, "is missing between other returns.")
    table.refuse(
        between & ((returns <= -1) | (returns > 100)), column, "a return must be above -100%, and at most 10,000%."
    )
    logs = np.log1p(returns[rows]).cumsum()
    if np.abs(logs).max() > 500:
        raise InputError(
            "does not hold returns: they compound beyond any price.", f"{table.name}, column {table.columns[column]}"
        )
    return np.exp(logs)


def _ranges(table: Table, column: int, kind: str, rows: Array) -> Floats | None:
    """Opens, highs and lows, scaled as the close is. None unless they fit the closes."""
    if kind == "returns":
        return None
    adjusted = table.find(r"\badj")
    found = [
        [
            each
            for each in table.find(pattern)
            if each not in adjusted and each not in table.find(r"\b(time|date|interest)\b")
        ]
        for pattern in (*_RANGES, _CLOSES[1])
    ]
    chosen = (
        [[each] for each in range(column - 3, column + 1)]
        if kind == "bar"
        else [*found[:3], found[3] if kind == "adjusted" else [column]]
    )
    if any(len(each) != 1 for each in chosen):
        return None
    first, high, low, last = (_figures(table, each[0])[rows] for each in chosen)
    fits = (low > 0) & (first > 0) & (high >= last * 0.999) & (low <= last * 1.001)
    if fits.mean() < 0.9:
        return None
    # A bar whose range is missing or wrong is taken as its close alone.
    shares = np.where(fits, np.array([first, high, low]) / np.where(fits, last, 1), 1)
    return _figures(table, column)[rows] * np.array(
        [shares[0], np.maximum(shares.max(axis=0), 1), np.minimum(shares.min(axis=0), 1)]
    )


def _inputs(table: Table, times: Array, closes: Array, columns: Columns) -> dict[str, Floats]:
    inputs, order = {}, np.argsort(times, kind="stable")
    # A day's figure is known only when the day ends.
    known = times[order] + np.timedelta64(int(times.dtype == "datetime64[D]" != closes.dtype), "D")
    for entry in columns.inputs:
        own = re.fullmatch(r"(.+):(\d{1,4})", entry)
        name, lag = (own[1], int(own[2])) if own else (entry, columns.lag)
        values = np.append(np.full(lag + 1, np.nan), _figures(table, _named(table, name))[order])[: len(order) + 1]
        latest = np.maximum.accumulate(np.arange(len(values)) * ~np.isnan(values))
        inputs[name] = values[latest][np.searchsorted(known, closes, side="right")]
        if np.isnan(inputs[name][-1]):
            raise InputError("has no figure published by the last close.", f"{table.name}, column {name}")
    return inputs
