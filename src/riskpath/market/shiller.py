"""Robert Shiller's monthly US prices, dividends, consumer prices and bond yields, as real yearly returns."""

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.files.table import Table

_COLUMNS = ("^p$", "^d$", "^cpi$", r"\bgs ?10\b")


def is_shiller(table: Table) -> bool:
    return all(len(table.find(pattern)) == 1 for pattern in _COLUMNS)


def yearly_real_returns(table: Table) -> tuple[int, Floats, str]:
    """The first year, gross returns of stocks and bonds from January to January, and how they were made."""
    columns = [table.find(pattern)[0] for pattern in _COLUMNS]
    # His dates are numbers: 1871.01 is January and 1871.1 is October.
    dates = np.rint(table.numbers(table.key) * 100).astype(int)
    order = np.argsort(dates, kind="stable")
    table, months = table.take(order.tolist()), dates[order] // 100 * 12 + dates[order] % 100 - 1
    for row in np.flatnonzero(np.diff(months) != 1).tolist():
        raise InputError("does not follow the month before it.", table.place(row + 1, table.key))

    # The latest months wait for their dividends.
    complete = [all(row) for row in zip(*map(table.texts, columns), strict=True)]
    januaries = np.flatnonzero((months % 12 == 0) & np.array(complete))
    if len(januaries) < 2:
        raise InputError("has no whole year from one January to the next.", table.name)
    if left_out := len(months) - (januaries[-1] - januaries[0] + 1):
        warn(f"{table.name}: left out {left_out} months that make no whole year from January to January.")
    table = table.take(list(range(januaries[0], januaries[-1] + 1)))
    price, dividend, cpi, percent_yield = values = np.array([table.numbers(column) for column in columns])
    for index, row in np.argwhere(values <= 0):
        raise InputError("must be above zero.", table.place(row, columns[index]))

    stocks = (price[1:] + dividend[1:] / 12) / price[:-1]
    # Each month a ten-year bond is bought at par, and sold at the next month's yield with 119 months to run.
    coupon, sold_at = percent_yield[:-1] / 1200, percent_yield[1:] / 1200
    discount = (1 + sold_at) ** -119
    bonds = coupon + coupon / sold_at * (1 - discount) + discount
    monthly = np.array([stocks, bonds]) * cpi[:-1] / cpi[1:]
    reading = "Shiller's S&P Composite with dividends and 10-year Treasuries, less CPI, January to January"
    return int(months[januaries[0]] // 12), monthly.reshape(2, -1, 12).prod(axis=2), reading
