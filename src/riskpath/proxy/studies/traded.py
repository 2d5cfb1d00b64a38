"""Which of a proxy's variables are traded funds, so that its scenarios can take the martingale test."""

import numpy as np

from riskpath.arrays import Floats
from riskpath.market import Scenarios
from riskpath.proxy.features import is_price, log_changes
from riskpath.proxy.model import Proxy
from riskpath.proxy.tables import Series

_LEAST_FUND_VOLATILITY = 0.05
"""A year. A calmer variable may be inflation or a spread, which no measure ties to the short rate."""


def market_of(proxy: Proxy, given: Series) -> Scenarios:
    """The short rate and the funds in scenarios that were read for a proxy which has a rate."""
    layout, length = proxy.layout, proxy.layout.length or 1.0
    short_rate = given.values[:, layout.variables.index(layout.rate or "")] / layout.rate_unit
    if proxy.about.get("basis"):
        returns = zip(layout.variables, given.values.swapaxes(0, 1), strict=True)
        funds = {name.removesuffix("_return"): 1 + values for name, values in returns if name != layout.rate}
    else:
        funds = _vendor_funds(proxy, given, short_rate, length)
    growth = np.reshape(list(funds.values()), (len(funds), *short_rate.shape)).swapaxes(0, 1)
    batch = np.arange(len(given.ids))
    description = f"{len(batch):,} scenarios from {given.title}" if not proxy.about.get("basis") else given.name
    return Scenarios(length, tuple(funds), growth, short_rate, given.ids, batch, description)


def _vendor_funds(proxy: Proxy, given: Series, short_rate: Floats, length: float) -> dict[str, Floats]:
    """Growth by step and scenario, of the variables that move like prices and earn more than the short rate.

    One that earns less may be a price without its dividends, which is no sign of a risk premium.
    """
    if proxy.reading is None:
        return {}
    changes = log_changes(np, proxy.reading, given.values)
    funds = {}
    for index, (name, kind) in enumerate(zip(given.columns, proxy.reading.kinds, strict=True)):
        growth, cash = np.exp(changes[:, index]), np.exp(length * short_rate)
        is_volatile = changes[:, index].std(axis=1).mean() > _LEAST_FUND_VOLATILITY * np.sqrt(length)
        if is_volatile and is_price(kind, given.values[:, index]) and np.mean(growth / cash) > 1:
            funds[name] = growth
    return funds
