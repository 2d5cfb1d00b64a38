"""Hold or sell today? An agent for open long positions, scored on the same entries as plain rules."""

from riskpath.trade.exits.agent import Agent, ExitSignal
from riskpath.trade.exits.game import ExitSettings
from riskpath.trade.exits.study import ExitStudy, study_exits

__all__ = ["Agent", "ExitSettings", "ExitSignal", "ExitStudy", "study_exits"]
