"""What money earns: return distributions and histories, yield curves, and economic scenarios."""

from riskpath.market.curve import Curve
from riskpath.market.curve_file import read_curve
from riskpath.market.economy import Economy
from riskpath.market.history import History, builtin_history
from riskpath.market.history_file import read_history
from riskpath.market.model import Asset, Market
from riskpath.market.returns import Returns
from riskpath.market.scenarios import Scenarios

__all__ = [
    "Asset",
    "Curve",
    "Economy",
    "History",
    "Market",
    "Returns",
    "Scenarios",
    "builtin_history",
    "read_curve",
    "read_history",
]
