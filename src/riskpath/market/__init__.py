"""What savings earn: return distributions and histories."""

from riskpath.market.history import History, builtin_history
from riskpath.market.history_file import read_history
from riskpath.market.model import Asset, Market
from riskpath.market.returns import Returns

__all__ = ["Asset", "History", "Market", "Returns", "builtin_history", "read_history"]
