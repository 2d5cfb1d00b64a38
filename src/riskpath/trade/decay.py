"""Whether an edge is still there at the end of a test.

The latest quarter must show it afresh. Luck does that for one dead edge in twenty, which is too many, so an edge that
has weakened at all needs far stronger evidence. An edge that ended within that quarter shows as a signal that has
stopped working.
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.ending import ended_probability
from riskpath.trade.timing import normal_tail, timing_gains, z_score
from riskpath.trade.uncertainty import SMALLEST_ERROR, serial_mean

RECENT_SHARE = 1 / 4
"""Of the test's bars."""
STEADY_LEVEL = 0.05
"""The p-value that the latest quarter needs, if the edge has been steady."""
WEAKENED_LEVEL = 0.001
"""And if it has weakened."""
WEAKENING_SHARES = (1 / 2, RECENT_SHARE)

# Falls in the mean gain, in standard errors.
SLIGHT_FALL = 0.5
CLEAR_FALL = 1.645

# Chances that the edge ended within the latest quarter.
LIKELY_ENDED = 0.5
LIKELY_ENDED_BY_POSITIONS = 0.8
"""Positions say less than a signal, so even a lasting edge leaves the chance close to the even odds it starts from."""
CLEARLY_ENDED = 0.95


class Decay(NamedTuple):
    """What the end of a test says of an edge. It may be neither `present` nor `gone`, where there is too little to
    tell."""

    p_value: float
    present: bool
    gone: bool
    ended_probability: float


def decay_of(signal: Floats, excess: Floats, ended_level: float = LIKELY_ENDED) -> Decay:
    """Judge the end of a test.

    Parameters
    ----------
    signal
        By asset and bar, the leaning behind the position carried through the bar. A trader that faces high costs seldom
        moves, so its signal says much more about a short stretch than its positions do.
    excess
        By asset and bar, the return above cash.
    ended_level
        The edge is not present if the chance that it has ended is this or more.
    """
    signal_gains = timing_gains(signal, excess)
    recent_gains = latest(signal_gains, RECENT_SHARE)
    p_value = normal_tail(z_score(recent_gains))
    fall = max(_fall(signal_gains, share) for share in WEAKENING_SHARES)
    level = STEADY_LEVEL if fall < SLIGHT_FALL else WEAKENED_LEVEL
    ended = ended_probability(signal, excess, len(recent_gains))
    present = p_value < level and ended < ended_level
    gone = not present and (fall > CLEAR_FALL or ended > CLEARLY_ENDED)
    return Decay(p_value, present, gone, ended)


def latest(values: Floats, share: float) -> Floats:
    """The last `share` of the values, and at least one."""
    return values[-max(int(share * len(values)), 1) :]


def _fall(gains: Floats, share: float) -> float:
    """How far the mean over the last `share` of the bars is below the mean before, in standard errors."""
    after = latest(gains, share)
    before = gains[: -len(after)]
    residuals = np.concatenate([before - before.mean(), after - after.mean()])
    long_run_variance = len(gains) * serial_mean(residuals).error ** 2
    error = np.sqrt(long_run_variance * (1 / len(before) + 1 / len(after)))
    return float((before.mean() - after.mean()) / max(error, SMALLEST_ERROR))
