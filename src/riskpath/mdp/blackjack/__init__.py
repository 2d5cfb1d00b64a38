"""Blackjack: a small game with a known optimum, on which learners can be scored exactly."""

from riskpath.mdp.blackjack.players import ARTICLE, Strategy, expected_return, play
from riskpath.mdp.blackjack.rules import HANDS, table_for

__all__ = ["ARTICLE", "HANDS", "Strategy", "expected_return", "play", "table_for"]
