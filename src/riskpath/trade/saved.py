"""Saved traders and exit agents, and what they say today."""

import os
from typing import Any

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.models import load_model
from riskpath.market.price_file import PricesLike
from riskpath.trade import trader
from riskpath.trade.exits import agent


def load(path: PathLike) -> trader.Trader | agent.Agent:
    saved = load_model(path, trader.KIND, agent.KIND)
    return trader.Trader.of(saved) if saved.kind == trader.KIND else agent.Agent.of(saved)


def signal(
    model: trader.Trader | agent.Agent | PathLike,
    prices: PricesLike = None,
    *,
    input_file: PathLike | None = None,
    entry_date: Any = None,
    entry_price: float | None = None,
) -> trader.Signal | agent.ExitSignal:
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(model, agent.Agent):
        return model.signal(prices, entry_date, entry_price)
    if (entry_date, entry_price) != (None, None):
        raise InputError("is for an exit agent, and this model is a trader.", "an entry")
    return model.signal(prices, input_file=input_file)
