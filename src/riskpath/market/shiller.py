"""Robert Shiller's monthly US prices, dividends, consumer prices and bond yields, as real yearly returns."""

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.files.layout import Column, anywhere
from riskpath.files.table import Table

_COLUMNS = [
    Column(name, tuple(aliases), low=1e-9) for name, *aliases in (["p"], ["d"], ["cpi"], ["gs10", anywhere("gs ?10")])
]


def is_shiller(table: Table) -> bool:
    return all(len(table.matches(column)) == 1 for column in _COLUMNS)


def yearly_real_returns(table: Table) -> tuple[int, Floats, str]:
    """The first year, gross returns of stocks and bonds from January to January, and how they were made."""
    positions = list(map(table.require, _COLUMNS))
    # His dates are numbers: 1871.01 is January and 1871.1 is October.
    dates = np.rint(table.numbers(table.key) * 100).astype(int)
    order = np.argsort(dates, kind="stable")
    table, months = table.take(order), dates[order] // 100 * 12 + dates[order] % 100 - 1

    # The latest months wait for their dividends. They are not used, so a slip among them does not matter.
    complete = [all(row) for row in zip(*map(table.texts, positions), strict=True)]
    januaries = np.flatnonzero((months % 12 == 0) & np.array(complete))
    if len(januaries) < 2:
        raise InputError("has no whole year from one January to the next.", table.name)
    used = np.arange(januaries[0], januaries[-1] + 1)
    if left_out := len(months) - len(used):
        warn(f"{table.name}: left out {left_out} months that make no whole year from January to January.")
    table = table.take(used)
    table.refuse(np.append(False, np.diff(months[used]) != 1), table.key, "does not follow the month before it.")
    price, dividend, cpi, percent_yield = map(table.numbers, positions, _COLUMNS)

    stocks = (price[1:] + dividend[1:] / 12) / price[:-1]
    # Each month a ten-year bond is bought at par, and sold at the next month's yield with 119 months to run.
    coupon, sold_at = percent_yield[:-1] / 1200, percent_yield[1:] / 1200
    discount = (1 + sold_at) ** -119
    bonds = coupon + coupon / sold_at * (1 - discount) + discount
    monthly = np.array([stocks, bonds]) * cpi[:-1] / cpi[1:]
    reading = "Shiller's S&P Composite with dividends and 10-year Treasuries, less CPI, January to January"
    return int(months[januaries[0]] // 12), monthly.reshape(2, -1, 12).prod(axis=2), reading
