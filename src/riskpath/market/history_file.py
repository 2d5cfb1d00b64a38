"""A file of returns, real or nominal, in percent or fractions, as a real yearly history."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.dates import parse_years
from riskpath.files.labels import words
from riskpath.files.layout import Column, Layout, Rate, TableChoice, anywhere
from riskpath.files.reader import read_table
from riskpath.files.specification import Year
from riskpath.files.table import Table, TableSource
from riskpath.files.units import divisors
from riskpath.market import shiller
from riskpath.market.history import BEST_YEAR, MAX_YEARS, MIN_YEARS, WORST_YEAR, History

_LAYOUT = Layout(
    Column("year or date", ("date|period|yyyymm", r"(calendar )?(years?|yr)( end(ing)?)?|yyyy")), keyed=True
)
_RETURN = Column("stocks", low=WORST_YEAR, high=BEST_YEAR, unless=r"\byields?\b")
# Each asset's names, best first: government bonds are the safe asset that a plan means by bonds.
_STOCKS = (r"s ?(and )?p ?(500)?", "stocks?|equit(y|ies)|shares")
_GOVERNMENT = "t ?(notes?|bonds?)|(treasury|government) (notes?|bonds?)|treasuries|treasury(?! bill)|gilts?"
_BONDS = (_GOVERNMENT, "bonds?|fixed income", "t? ?bills?|cash")
_PORTFOLIO, _INFLATION = ("returns?|portfolio|market",), ("infl(ation)?", "cpi")
_REAL = r"(?!.*\b(not|non|nominal|un)\b)(?=.*(\breal\b(?! estate)|inflation adjusted))"
_NOT_INFLATION = r"\b(adjusted|protected|linked|indexed|real)\b"
_LARGEST_USUAL_YEAR = 0.6
"""Four in five yearly returns are smaller than this as fractions, and larger in percent."""


class HistoryOptions(TableChoice):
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
    table = read_table(source, _LAYOUT, chosen)
    if shiller.is_shiller(table):
        for key in sorted(chosen.model_fields_set - {"from_year", "to_year", *TableChoice.model_fields}):
            raise InputError("does not apply to Shiller's workbook, which is read one way.", key)
        first_year, gross, reading = shiller.yearly_real_returns(table)
    else:
        first_year, gross, reading = _yearly_real_returns(table, chosen)
    if not MIN_YEARS <= gross.shape[1] <= MAX_YEARS:
        raise InputError(f"has {gross.shape[1]} whole years; a history needs {MIN_YEARS} to {MAX_YEARS}.", table.name)
    returns = dict(zip(("stocks", "bonds"), (gross - 1).tolist(), strict=False))
    history = History(first_year=first_year, name=f"{table.title} ({reading})", **returns)
    return history.between(chosen.from_year, chosen.to_year)


def _yearly_real_returns(table: Table, options: HistoryOptions) -> tuple[int, Floats, str]:
    assets = _asset_columns(table, options)
    inflation = _inflation_column(table, list(assets.values()), options)
    positions = [*assets.values(), *inflation]
    first_year, rows = _rows_by_year(table)
    table, periods = table.take(rows.ravel()), rows.shape[1]
    largest = _LARGEST_USUAL_YEAR / np.sqrt(periods)
    column = replace(_RETURN, rate=Rate(largest, largest, (0.8, 0.8)))
    for each in positions if options.percent is None else ():
        if _looks_like_levels(table.numbers(each, Column("", rate=column.rate)), risky=each == positions[0]):
            cure = "Give each period's return, such as 0.07 or 7%."
            raise InputError(f"column {table.heading(each)} looks like prices or growth factors. {cure}", table.name)
    units = divisors(table, dict.fromkeys(positions, column), options.percent)
    fractions = np.array([table.numbers(each, column, units[each]) for each in positions])
    gross = np.prod(1 + fractions.reshape(len(positions), -1, periods), axis=2)
    if inflation and periods > 1 and options.percent is None and np.median(gross[-1]) > 1.15:
        cause = f"column {table.heading(inflation[0])} adds up to {np.median(gross[-1]) - 1:.0%} a year."
        cure = "Give each period's own inflation, not the year's; or confirm it by setting percent."
        raise InputError(f"{cause} {cure}", table.name)
    reading = ", ".join(f"{asset} = {table.heading(each)}" for asset, each in assets.items())
    reading += f"; nominal, less {table.heading(inflation[0])}" if inflation else "; real"
    return (
        first_year,
        gross[:-1] / gross[-1] if inflation else gross,
        reading + "; in percent" * (max(units.values()) > 1),
    )


def _asset_columns(table: Table, options: HistoryOptions) -> dict[str, int]:
    stocks = _column(table, options.stocks, "stocks", _STOCKS)
    bonds = _column(table, options.bonds, "bonds", _BONDS)
    is_inflation = re.compile(anywhere("|".join(_INFLATION))).fullmatch
    others = [each for each in table.others(stocks) if table.columns[each] and table.share_of_numbers(each)]
    others = [each for each in others if not is_inflation(words(table.columns[each]))]
    if stocks is not None:
        if bonds is None and others:
            warn(
                f"{table.name}: took none of {table.listing(others)} for bonds, so all is in stocks. "
                'Give bonds = "..." to use one.'
            )
        return {"stocks": stocks, "bonds": bonds} if bonds not in (None, stocks) else {"portfolio": stocks}
    portfolio = _column(table, None, "stocks", _PORTFOLIO)
    if portfolio is None and len(others) == 1 and not re.search(_RETURN.unless, words(table.listing())):
        portfolio = others[0]
    if portfolio is None or bonds is not None:
        cure = 'Name it: history = { file = "...", stocks = "...", bonds = "..." }.'
        raise InputError(f"has no column that is plainly stocks among {table.listing()}. {cure}", table.name)
    return {"portfolio": portfolio}


def _column(table: Table, name: str | None, key: str, patterns: tuple[str, ...]) -> int | None:
    """The one that the user named, or else the likeliest, a real return before a nominal one."""
    if name is not None:
        return table.require(name)
    aliases = tuple(real + anywhere(pattern) for pattern in patterns for real in (_REAL, ""))
    unless = _NOT_INFLATION if key == "inflation" else _RETURN.unless
    return table.find(Column(key, aliases, unless=unless), f'Name one: history = {{ file = "...", {key} = "..." }}.')


def _inflation_column(table: Table, assets: list[int], options: HistoryOptions) -> list[int]:
    """The column to deflate by, or none for real returns. Never a guess: nominal taken for real overspends."""
    marked = {bool(re.match(_REAL, words(table.columns[each]))) for each in assets}
    if options.real or (options.real is None and marked == {True}):
        return []
    if options.real is None and len(marked) > 1:
        raise InputError(f"of {table.listing(assets)}, only one is marked as real. Make them alike.", table.name)
    inflation = _column(table, options.inflation, "inflation", _INFLATION)
    if inflation is None:
        raise InputError(
            "does not show its returns to be real, and has no inflation column. If inflation is already taken "
            'out, put "real" in the column names or write history = { file = "...", real = true }. '
            "Otherwise add a column named inflation.",
            table.name,
        )
    return [inflation]


def _rows_by_year(table: Table) -> tuple[int, Array]:
    """The first whole year, and the rows by year and period. Returns in a year only multiply, so in any order."""
    texts, seen = table.texts(table.key), dict[str, int]()
    for row, period in enumerate(texts):
        if seen.setdefault(period, row) != row:
            raise InputError(f"{period} is also in row {table.row_numbers[seen[period]]}.", table.place(row, table.key))
    years = parse_years(texts, lambda row: table.place(row, table.key))
    counts = dict(enumerate(np.bincount(years - years.min()).tolist(), int(years.min())))
    periods = int(np.median([count for count in counts.values() if count]))
    if periods not in (1, 4, 12):
        raise InputError(f"has about {periods} rows a year. Give yearly, quarterly or monthly returns.", table.name)
    for year in {min(counts), max(counts)}:
        if counts[year] < periods:
            warn(f"{table.name}: left out {year}, which is not a whole year.")
            del counts[year]
    for year, count in counts.items():
        if count != periods:
            raise InputError(f"has {count or 'no'} rows for {year}, and {periods} for other years.", table.name)
    return min(counts), np.array([np.flatnonzero(years == year) for year in counts])


def _looks_like_levels(numbers: Floats, risky: bool) -> bool:
    """Prices and factors such as 1.07 are all positive. They are large, or nearly all alike, or nearly always
    rising, or, for stocks, never near a loss."""
    alike, rising = numbers.std() < 0.1 * numbers.mean(), np.mean(np.diff(numbers) > 0)
    if np.median(numbers) > 40 and numbers.min() > 0:
        return True
    return bool(numbers.min() > 0.4 and (risky or (alike and abs(numbers.mean() - 1) < 0.2) or rising > 0.85))
