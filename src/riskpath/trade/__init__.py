"""Trading by direct reinforcement, with a walk-forward backtest and a test of skill."""

from riskpath.market.price_file import read_prices
from riskpath.market.prices import Prices
from riskpath.trade.artificial import artificial_prices, random_walk
from riskpath.trade.backtest import Backtest, walk_forward
from riskpath.trade.controls import averaged_prices, dying_trends
from riskpath.trade.exits import Agent, ExitSettings, ExitSignal, ExitStudy, study_exits
from riskpath.trade.experiments import Experiment, experiment
from riskpath.trade.saved import load, signal
from riskpath.trade.settings import Settings
from riskpath.trade.sweep import Sweep, sweep
from riskpath.trade.trader import Signal, Trader
from riskpath.trade.verdict import Skill

__all__ = [
    "Agent",
    "Backtest",
    "ExitSettings",
    "ExitSignal",
    "ExitStudy",
    "Experiment",
    "Prices",
    "Settings",
    "Signal",
    "Skill",
    "Sweep",
    "Trader",
    "artificial_prices",
    "averaged_prices",
    "dying_trends",
    "experiment",
    "load",
    "random_walk",
    "read_prices",
    "signal",
    "study_exits",
    "sweep",
    "walk_forward",
]
