"""The exit agent's test of skill. It must beat every plain rule, and then meet the same conditions as a trader."""

from collections.abc import Mapping, Sequence

import numpy as np

from riskpath.arrays import Floats
from riskpath.market.prices import Prices
from riskpath.trade.account import Record
from riskpath.trade.exits.game import ExitSettings, Trades
from riskpath.trade.features import returns_of
from riskpath.trade.skill import skill_of
from riskpath.trade.uncertainty import serial_mean
from riskpath.trade.verdict import Skill


def exit_skill(prices: Prices, trades: Mapping[str, Trades], settings: ExitSettings, trials: int = 1) -> Skill:
    """Judge an exit agent.

    Parameters
    ----------
    prices
        Those that the trades' bars refer to.
    trades
        The `agent`'s and each rule's, on the same run of entries.
    settings
        The game that they played.
    trials
        How many studies were made on these prices.
    """
    own = trades["agent"]
    rules = [each.returns for name, each in trades.items() if name != "agent"]
    p_value = p_value_over_rules(own.returns, rules, settings.limit)
    skill = skill_of(pooled_record(prices, own, settings), trials=trials, p_value=p_value)

    # Pooling nets one trade's sale against another's purchase, but each trade pays for its own.
    cash_return = 0.0 if prices.cash is None else np.mean(prices.cash[own.exits] / prices.cash[own.entries]) - 1
    if own.returns.mean() > cash_return:
        return skill
    return skill._replace(found=False, survives_costs=False)


def p_value_over_rules(own: Floats, rules: Sequence[Floats], limit: int) -> float:
    """The chance that luck beats every rule by this much, on trades of up to `limit` bars from successive entries.

    To beat the best rule is to beat each, so the largest of their p-values is a valid one (Berger 1982).
    """
    return max(serial_mean(own - rule, overlap=limit).p_value for rule in rules)


def pooled_record(prices: Prices, trades: Trades, settings: ExitSettings) -> Record:
    """An account that puts an equal stake in every entry, and is fully invested when none has been sold early.

    A trade that is stopped within a bar counts here as sold at its close.
    """
    bars = len(prices)
    open_trades = np.cumsum(np.bincount(trades.entries, minlength=bars) - np.bincount(trades.exits, minlength=bars))
    test = slice(trades.entries[0], None)
    returns = returns_of(prices).part(test).from_close()
    positions = open_trades[None, test] / settings.limit
    return Record(positions, returns, settings.cost, prices.bars_per_year, prices.times[test])
