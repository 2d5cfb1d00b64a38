"""Whether positions were timed: is the record better than the same positions would make at other times?

The statistic sums each position, less its mean so far, times the next return, less the mean of later ones. So being
long a rising market adds nothing. Means over the whole test would flatter a contrarian (Stambaugh 1999). It is scaled
by its own spread, so that trading only in rough markets adds nothing either. Sliding the positions round the test
period keeps their exposure, turnover and serial dependence, and that of the returns.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.account import Record

LEVEL, _REACH = 0.05, 128


class Skill(NamedTuple):
    p_value: float
    found: bool
    """It needs a p-value under 0.05, and a net return above cash."""
    trials: int
    """How many settings the p-value allows for."""


def skill_of(record: Record, rivals: Sequence[Record] = (), trials: int = 1) -> Skill:
    """`rivals` are the other settings that this one was picked from. `trials` counts such searches, made elsewhere."""
    own = _timing(record)
    best = own
    for rival in rivals:
        best = np.maximum(best, _timing(rival))
    # Slid back a little, a position meets the very returns that it was made from, which is no test.
    fair = best[: len(best) - min(_REACH, len(best) // 5)]
    slid = float(np.mean(fair >= own[0] - 1e-9))
    # With few trades there are few distinct slides, and the normal tail is the stricter.
    normal = math.erfc(own[0] / 2**0.5) / 2
    p_value = 1 - (1 - max(slid, normal)) ** trials
    return Skill(
        p_value,
        bool(p_value < LEVEL and record.total_return > np.prod(1 + record.returns.cash) - 1),
        trials * (1 + len(rivals)),
    )


def _timing(record: Record) -> Floats:
    """The statistic with the positions slid later by 0, 1, 2 and so on bars."""

    def slid_sums(positions: Floats, returns: Floats) -> Floats:
        return np.fft.irfft((np.fft.rfft(positions).conj() * np.fft.rfft(returns)).sum(axis=0), returns.shape[-1])

    held, excess = record.held[:, 1:], (record.returns.assets - record.returns.cash)[:, 1:]
    done = np.arange(1, held.shape[1] + 1)
    positions = (held - held.cumsum(axis=1) / done)[:, :-1]
    left, later = done[-2::-1], excess[:, :0:-1].cumsum(axis=1)[:, ::-1]
    returns = (excess[:, :-1] - later / left) * np.sqrt(left / (left + 1))
    variance = sum(
        slid_sums(position * positions, asset * returns) for position, asset in zip(positions, returns, strict=True)
    )
    if not np.max(variance) > 1e-24:
        return np.zeros(returns.shape[1])
    return slid_sums(positions, returns) / np.sqrt(np.maximum(variance, 1e-12 * np.max(variance)))
