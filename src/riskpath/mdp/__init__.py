"""Bellman's equation for actuaries: decision processes, learning from experience, and multi-state reserves."""

from riskpath.learn.q_settings import QSettings
from riskpath.mdp import blackjack, multistate
from riskpath.mdp.learning import Learned, learn
from riskpath.mdp.process import Process, from_arrays
from riskpath.mdp.process_file import read_process
from riskpath.mdp.solution import Solution
from riskpath.mdp.solvers import NotConverged, evaluate, solve

__all__ = [
    "Learned",
    "NotConverged",
    "Process",
    "QSettings",
    "Solution",
    "blackjack",
    "evaluate",
    "from_arrays",
    "learn",
    "multistate",
    "read_process",
    "solve",
]
