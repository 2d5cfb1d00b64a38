"""Reading new prices for a saved model in the way that its own were read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from riskpath.files.disk import PathLike
from riskpath.market.price_file import Columns, PricesLike, as_prices
from riskpath.market.prices import Prices


def how_read(prices: Prices) -> dict[str, Any]:
    """What a model keeps of its prices for that."""
    return {"columns": prices.columns, "bars_per_year": prices.bars_per_year, "found_cash": prices.found_cash}


def read_as_learned(source: PricesLike, about: Mapping[str, Any], input_file: PathLike | None = None) -> Prices:
    """Read `source` for the model that kept `about`.

    A model's inputs are returns above cash. One that learned without a cash column must therefore go on without it.
    """
    columns = Columns(**about["columns"])
    if "found_cash" not in about:
        # It was saved by a release that looked for no cash column.
        columns = columns.replace(find_cash=False)
    prices = as_prices(source, columns, input_file)
    if prices.found_cash and not about.get("found_cash"):
        return replace(prices, cash=None, found_cash=None)
    return prices
