"""Whether an edge is still there at the end of a test.

The latest quarter must show it afresh. Luck does that for one dead edge in twenty, which is too many, so an edge that
has weakened at all needs far stronger evidence. An edge that ended within that quarter shows as a sudden fall.
"""

from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.timing import normal_tail, z_score
from riskpath.trade.uncertainty import SMALLEST_ERROR, serial_mean

RECENT_SHARE = 1 / 4
"""Of the test's bars."""
STEADY_LEVEL = 0.05
"""The p-value that the latest quarter needs, if the edge has been steady."""
WEAKENED_LEVEL = 0.001
"""And if it has weakened."""
WEAKENING_SHARES = (1 / 2, RECENT_SHARE)
COLLAPSE_SHARES = (RECENT_SHARE, 1 / 8, 1 / 16)

# Falls in the mean gain, in standard errors.
SLIGHT_FALL = 0.5
CLEAR_FALL = 1.645
COLLAPSE = 3.5


class Decay(NamedTuple):
    """What the end of a test says of an edge. It may be neither `present` nor `gone`, where there is too little to
    tell."""

    p_value: float
    present: bool
    gone: bool


def decay_of(signal_gains: Floats, net_gains: Floats) -> Decay:
    """Judge the end of a test.

    Parameters
    ----------
    signal_gains
        By bar, the timing gains of the signal behind the positions. A trader that faces high costs seldom moves, so its
        signal says much more about a short stretch than its positions do.
    net_gains
        By bar, the timing gains of the positions, less costs.
    """
    p_value = normal_tail(z_score(latest(signal_gains, RECENT_SHARE)))
    fall = max(_fall(signal_gains, share) for share in WEAKENING_SHARES)
    level = STEADY_LEVEL if fall < SLIGHT_FALL else WEAKENED_LEVEL
    collapsed = any(_collapsed(net_gains, share) for share in COLLAPSE_SHARES)
    present = p_value < level and not collapsed
    return Decay(p_value, present, not present and (collapsed or fall > CLEAR_FALL))


def latest(values: Floats, share: float) -> Floats:
    """The last `share` of the values, and at least one."""
    return values[-max(int(share * len(values)), 1) :]


def _collapsed(net_gains: Floats, share: float) -> bool:
    """Whether the gains fell far beyond luck, to where they no longer clearly pay for their costs."""
    still_pays = normal_tail(z_score(latest(net_gains, share))) < STEADY_LEVEL
    return not still_pays and _fall(net_gains, share) > COLLAPSE


def _fall(gains: Floats, share: float) -> float:
    """How far the mean over the last `share` of the bars is below the mean before, in standard errors."""
    after = latest(gains, share)
    before = gains[: -len(after)]
    residuals = np.concatenate([before - before.mean(), after - after.mean()])
    long_run_variance = len(gains) * serial_mean(residuals).error ** 2
    error = np.sqrt(long_run_variance * (1 / len(before) + 1 / len(after)))
    return float((before.mean() - after.mean()) / max(error, SMALLEST_ERROR))
