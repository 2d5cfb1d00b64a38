"""A file of returns, real or nominal, in percent or fractions, as a real yearly history."""

import re
from collections import defaultdict
from pathlib import PurePath
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.files.specification import Specification, Year
from riskpath.files.table import Table, TableSource, read_table
from riskpath.market import shiller
from riskpath.market.history import BEST_YEAR, MAX_YEARS, MIN_YEARS, WORST_YEAR, History

_PERIOD = r"(calendar )?(years?|yr)( end(ing)?)?|date|period|yyyy(mm)?"
_YEAR = re.compile(r"(?<!\d)([12]\d{3})(?:[01]\d(?:[0-3]\d)?)?(?!\d)")
# Each asset's names, best first: government bonds are the safe asset that a plan means by bonds.
_STOCKS = [r"\bs ?(and )?p ?(500)?\b", r"\b(stocks?|equit(y|ies)|shares)\b"]
_BONDS = [
    r"\b(t ?(notes?|bonds?)|(treasury|government) (notes?|bonds?)|treasuries|treasury(?! bill)|gilts?)\b",
    r"\b(bonds?|fixed income)\b",
    r"\b(t? ?bills?|cash)\b",
]
_PORTFOLIO = [r"\b(returns?|portfolio|market)\b"]
_INFLATION = [r"\binfl(ation)?\b", r"\bcpi\b"]
_REAL = r"^(?!.*\b(not|non|nominal|un)\b).*(\breal\b(?! estate)|inflation adjusted)"
_NOT_RETURNS = r"\byields?\b"
_NOT_INFLATION = r"\b(adjusted|protected|linked|indexed|real)\b"


class HistoryOptions(Specification):
    """What a file of returns may leave unsaid: its columns, its units, and the years to keep."""

    stocks: str | None = None
    bonds: str | None = None
    inflation: str | None = None
    real: bool | None = None
    percent: bool | None = None
    from_year: Year | None = None
    to_year: Year | None = None


def read_history(source: TableSource, /, **options: Any) -> History:
    """Read yearly, quarterly or monthly returns, or Robert Shiller's workbook. See `HistoryOptions`."""
    chosen = HistoryOptions(**options)
    table = read_table(source, _PERIOD, "year or date")
    if shiller.is_shiller(table):
        for key in sorted(chosen.model_fields_set - {"from_year", "to_year"}):
            raise InputError("does not apply to Shiller's workbook, which is read one way.", key)
        first_year, gross, reading = shiller.yearly_real_returns(table)
    else:
        first_year, gross, reading = _yearly_real_returns(table, chosen)
    if not MIN_YEARS <= gross.shape[1] <= MAX_YEARS:
        raise InputError(f"has {gross.shape[1]} whole years; a history needs {MIN_YEARS} to {MAX_YEARS}.", table.name)
    returns = dict(zip(("stocks", "bonds"), (gross - 1).tolist(), strict=False))
    history = History(first_year=first_year, name=f"{PurePath(table.name).name} ({reading})", **returns)
    return history.between(chosen.from_year, chosen.to_year)


def _yearly_real_returns(table: Table, options: HistoryOptions) -> tuple[int, Floats, str]:
    assets = _asset_columns(table, options)
    inflation = _inflation_column(table, list(assets.values()), options)
    columns = [*assets.values(), *inflation]
    first_year, rows = _rows_by_year(table)
    table = table.take([row for year in rows for row in year])
    periods = len(rows[0])
    fractions, percent = _as_fractions(table, columns, periods, options.percent)
    gross = np.prod(1 + fractions.reshape(len(columns), -1, periods), axis=2)
    if inflation and periods > 1 and options.percent is None and np.median(gross[-1]) > 1.15:
        cause = f"column {table.columns[inflation[0]]} adds up to {np.median(gross[-1]) - 1:.0%} a year."
        raise InputError(
            f"{cause} Give each period's own inflation, not the year's; or confirm it by setting percent.", table.name
        )
    reading = ", ".join(f"{asset} = {table.columns[column]}" for asset, column in assets.items())
    reading += f"; nominal, less {table.columns[inflation[0]]}" if inflation else "; real"
    return first_year, gross[:-1] / gross[-1] if inflation else gross, reading + "; in percent" * percent


def _asset_columns(table: Table, options: HistoryOptions) -> dict[str, int]:
    stocks = _column(table, options.stocks, _STOCKS, "stocks")
    bonds = _column(table, options.bonds, _BONDS, "bonds")
    others = [column for column in table.find(".") if column not in [stocks, *table.find("|".join(_INFLATION))]]
    if stocks is not None:
        if bonds is None and others:
            warn(
                f"{table.name}: took none of {table.listing(others)} for bonds, so all is in stocks. "
                'Give bonds = "..." to use one.'
            )
        return {"stocks": stocks, "bonds": bonds} if bonds not in (None, stocks) else {"portfolio": stocks}
    portfolio = _column(table, None, _PORTFOLIO, "stocks")
    if portfolio is None and len(others) == 1 and not table.find(_NOT_RETURNS):
        portfolio = others[0]
    if portfolio is None or bonds is not None:
        raise InputError(
            f"has no column that is plainly stocks among {table.listing()}. "
            'Name it: history = { file = "...", stocks = "...", bonds = "..." }.',
            table.name,
        )
    return {"portfolio": portfolio}


def _column(table: Table, name: str | None, patterns: list[str], key: str) -> int | None:
    if name is not None:
        return table.named(name)
    real = table.find(_REAL)
    for pattern in patterns:
        unfit = table.find(_NOT_INFLATION if key == "inflation" else _NOT_RETURNS)
        found = [column for column in table.find(pattern) if column not in unfit]
        found = [column for column in found if column in real] or found
        if len(found) > 1:
            raise InputError(
                f"has several columns that could be {key}: {table.listing(found)}. "
                f'Name one: history = {{ file = "...", {key} = "..." }}.',
                table.name,
            )
        if found:
            return found[0]
    return None


def _inflation_column(table: Table, assets: list[int], options: HistoryOptions) -> list[int]:
    """The column to deflate by, or none for real returns. Never a guess: nominal taken for real overspends."""
    marked = {column in table.find(_REAL) for column in assets}
    if options.real or (options.real is None and marked == {True}):
        return []
    if options.real is None and len(marked) > 1:
        raise InputError(f"of {table.listing(assets)}, only one is marked as real. Make them alike.", table.name)
    inflation = _column(table, options.inflation, _INFLATION, "inflation")
    if inflation is None:
        raise InputError(
            "does not show its returns to be real, and has no inflation column. If inflation is already taken "
            'out, put "real" in the column names or write history = { file = "...", real = true }. '
            "Otherwise add a column named inflation.",
            table.name,
        )
    return [inflation]


def _rows_by_year(table: Table) -> tuple[int, list[list[int]]]:
    """Returns within a year only multiply, so the order of day and month in a date never matters."""
    by_year: dict[int, list[int]] = defaultdict(list)
    seen: dict[str, int] = {}
    for row, period in enumerate(table.texts(table.key)):
        match = _YEAR.search(period)
        if match is None:
            raise InputError(f"{period!r} holds no four-digit year.", table.place(row, table.key))
        if seen.setdefault(period, row) != row:
            raise InputError(f"{period} is also in row {table.row_numbers[seen[period]]}.", table.place(row, table.key))
        by_year[int(match[1])].append(row)

    years = list(range(min(by_year), max(by_year) + 1))
    periods = int(np.median([len(rows) for rows in by_year.values()]))
    if periods not in (1, 4, 12):
        raise InputError(f"has about {periods} rows a year. Give yearly, quarterly or monthly returns.", table.name)
    for year in {years[0], years[-1]}:
        if len(by_year[year]) < periods:
            warn(f"{table.name}: left out {year}, which is not a whole year.")
            years.remove(year)
    for year in years:
        if len(by_year[year]) != periods:
            found = len(by_year[year]) or "no"
            raise InputError(f"has {found} rows for {year}, and {periods} for other years.", table.name)
    return years[0], [by_year[year] for year in years]


def _as_fractions(table: Table, columns: list[int], periods: int, percent: bool | None) -> tuple[Floats, bool]:
    values = np.array([table.numbers(column) for column in columns])
    units: dict[int, bool] = {}
    unmarked = []
    large = np.quantile(np.abs(values), 0.8, axis=1) > 0.6 / np.sqrt(periods)
    headed = table.find(r"%|percent|\bpct\b")
    if columns[0] in headed and not large[0]:
        # A workbook shows 7% under such a heading and stores 0.07. No stock market moves as little as 0.07%.
        headed = []
    for column, numbers, is_large in zip(columns, values, large, strict=True):
        signs = ["%" in text for text in table.texts(column)]
        bare = [row for row, sign in enumerate(signs) if not sign and numbers[row]]
        if any(signs) and bare:
            raise InputError("has no % sign, though other rows do.", table.place(bare[0], column))
        if any(signs):
            units[column] = False
        elif percent is not None or column in headed:
            units[column] = percent is not False
        else:
            units[column] = bool(is_large)
            unmarked += [column] if numbers.any() else []
        if percent is None and _looks_like_levels(numbers, risky=column == columns[0]):
            raise InputError(
                f"column {table.columns[column]} looks like prices or growth factors. "
                "Give each period's return, such as 0.07 or 7%.",
                table.name,
            )
    if len({units[column] for column in unmarked}) > 1:
        raise InputError(
            f"some of {table.listing(unmarked)} look like percent and some like fractions. "
            'Put % in the names of those in percent, or write history = { file = "...", percent = true }.',
            table.name,
        )
    values /= np.array([[100 if units[column] else 1] for column in columns])
    for index, row in np.argwhere((values < WORST_YEAR) | (values > BEST_YEAR)):
        cause = f"a return of {values[index, row]:.0%} is not believable. Is it in the same units as other rows?"
        raise InputError(cause, table.place(row, columns[index]))
    return values, any(units.values())


def _looks_like_levels(numbers: Floats, risky: bool) -> bool:
    """Prices and factors such as 1.07 are all positive. They are large, or nearly all alike, or nearly always
    rising, or, for stocks, never near a loss."""
    alike, rising = numbers.std() < 0.1 * numbers.mean(), np.mean(np.diff(numbers) > 0)
    if np.median(numbers) > 40 and numbers.min() > 0:
        return True
    return bool(numbers.min() > 0.4 and (risky or (alike and abs(numbers.mean() - 1) < 0.2) or rising > 0.85))
