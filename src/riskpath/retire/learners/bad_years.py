"""Importance sampling for the learners.

A cautious person's expected utility is settled by runs of bad years that plain sampling hardly ever draws.
Drawing them more often, and weighing them down to match, makes a few lives as telling as millions.
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, namespace
from riskpath.market import Returns
from riskpath.retire.model.household import Household

LEVELS = 4096
_TILTS = 12


class BadYears(NamedTuple):
    """Equally likely outcomes under each of several tilts, with the weights that undo the tilt."""

    outcomes: Array
    """Stocks, bonds, weight, and the surprise in stocks less bonds, each by tilt and level."""
    risk_aversion: Array

    def draw(self, level: Array, savings: Array, cushion: Array) -> Array:
        """The tilt follows how much of future spending rests on savings rather than on a cushion of income."""
        xp = namespace(savings)
        strength = self.risk_aversion * savings / (savings + cushion + 1e-30) - 1
        tilt = xp.clip(xp.round(strength / xp.maximum(self.risk_aversion - 1, 1e-3) * (_TILTS - 1)), 0, _TILTS - 1)
        index = xp.astype(tilt, xp.int32) * LEVELS + level
        return tuple(row[index] for row in self.outcomes)


class PlainYears(NamedTuple):
    """Outcomes that were drawn in advance, as runs of history must be, and so cannot be tilted."""

    stocks: Array
    bonds: Array

    @classmethod
    def of(cls, returns: Returns) -> "PlainYears":
        return cls(returns.stocks, returns.bonds)

    def draw(self, outcome: Array, savings: Array, cushion: Array) -> Array:
        return self.stocks[outcome], self.bonds[outcome], 1.0, 0.0


def bad_years(household: Household, random: np.random.Generator) -> BadYears:
    """Tabulate the household's returns under tilts from none to the one that suits someone with no income."""
    returns, share, aversion = household.returns, household.steady_share, household.plan.risk_aversion
    levels = (np.arange(LEVELS) + random.random()) / LEVELS
    blocks = []
    for strength in np.linspace(0, max(aversion - 1, 0), _TILTS):
        drawn = returns.quantiles(levels, share, strength)
        weight = returns.probability[drawn] / returns.tilted(share, strength)[drawn]
        excess = returns.stocks[drawn] - returns.bonds[drawn]
        blocks.append([returns.stocks[drawn], returns.bonds[drawn], weight, excess - excess.mean()])
    return BadYears(np.hstack(blocks), np.array(aversion))


def mirrored_levels(random: np.random.Generator, *shape: int) -> Array:
    """Levels for antithetic pairs: the second half of the last axis has the opposite luck of the first."""
    half = random.integers(LEVELS, size=(*shape[:-1], shape[-1] // 2), dtype=np.int32)
    return np.concatenate([half, LEVELS - 1 - half], axis=-1)
