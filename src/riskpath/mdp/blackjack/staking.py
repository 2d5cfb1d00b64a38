"""Stakes, and why they decide whether blackjack seems to pay.

A stake fixed before the deal multiplies the game's mean, which is negative under any strategy. A stake set after it can
be larger on good hands than on bad ones. No casino allows that.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.mdp.blackjack.rules import SEEN_AS, Table
from riskpath.mdp.solvers import solve

SESSIONS, HANDS_PLAYED = 1000, 100
_PAYOFFS = np.array([-1, 0, 1, 1.5])


@dataclass(frozen=True, eq=False)
class Stakes:
    rates: dict[str, float]
    """The exact chances that a hand is won, drawn and lost."""
    returns: dict[str, float]
    """For each way of staking: the exact mean profit on a hand, the largest stake being 1."""
    mean_stakes: dict[str, float]
    profits: dict[str, Floats]
    """By hand and session, from 0. Every way of staking gets the same cards."""

    def summary(self) -> dict[str, Any]:
        staking = {
            name: {
                "expected_return": self.returns[name],
                "mean_stake": self.mean_stakes[name],
                "sessions_ahead": np.mean(self.profits[name][-1] > 0),
            }
            for name in self.returns
        }
        return {f"{name}_rate": rate for name, rate in self.rates.items()} | {"staking": staking}


def stakes_for(game: Table, hit: Array, action_values: Floats, seed: int) -> Stakes:
    """`flat` is 1. `confidence` is the softmax of the action values, for the action taken on the cards as dealt.
    `good_hands` is 1 where those values are positive, and nothing elsewhere."""
    chain = game.process.following(game.pairs(hit))

    def chance(payoff: float) -> Floats:
        pays = (chain.outcome_rewards == payoff) & chain.terminal[chain.next_states]
        return solve(
            replace(
                chain, outcome_rewards=pays * 1.0, rewards=np.add.reduceat(chain.probabilities * pays, chain.rows[:-1])
            ),
            1,
        ).value_array

    joint = (game.deal[:, None] * np.transpose([chance(payoff) for payoff in _PAYOFFS]))[:-1].clip(0)
    believed = action_values[SEEN_AS]
    stakes = {
        "flat": np.ones(len(joint)),
        "confidence": 1 / (1 + np.exp(-np.abs(believed[:, 1] - believed[:, 0]))),
        "good_hands": (believed.max(axis=1) > 0) * 1.0,
    }
    played = np.random.default_rng([seed, 2]).choice(
        joint.size, (HANDS_PLAYED, SESSIONS), p=joint.ravel() / joint.sum()
    )
    lost, drawn, *won = joint.sum(axis=0).tolist()
    return Stakes(
        {"win": sum(won), "draw": drawn, "loss": lost},
        {name: float(stake @ joint @ _PAYOFFS) for name, stake in stakes.items()},
        {name: float(stake @ joint.sum(axis=1)) for name, stake in stakes.items()},
        {
            name: np.pad(np.outer(stake, _PAYOFFS).ravel()[played].cumsum(axis=0), ((1, 0), (0, 0)))
            for name, stake in stakes.items()
        },
    )
