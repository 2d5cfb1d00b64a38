"""Whether positions were timed: is the record better than the same positions would make at other times?

The statistic sums each position, less its mean so far, times the next return, less the mean of later ones. So being
long a rising market adds nothing. Means over the whole test would flatter a contrarian (Stambaugh 1999). It is scaled
by its own spread, so that trading only in rough markets adds nothing either. Sliding the positions round the test
period keeps their exposure, turnover and serial dependence, and that of the returns.

Here `held` is the position carried through each bar and `excess` is that bar's return above cash, by asset and bar.
The first bar opens the account and the last has no later ones, so neither counts.
"""

import math
from collections.abc import Iterable

import numpy as np

from riskpath.arrays import Floats

SLIDES_LEFT_OUT = 128
"""Slid back by up to this many bars, a position meets the very returns that it was made from, which is no test."""
MOST_LEFT_OUT = 0.2
"""As a share of the slides."""
NO_VARIANCE = 1e-24
ROUNDING = 1e-9


def timing_gains(held: Floats, excess: Floats) -> Floats:
    """What timing earned on each bar that counts, as a share of wealth and before costs."""
    positions, returns = _centred(held, excess)
    return np.sum(positions * returns, axis=0)


def z_score(gains: Floats) -> float:
    """The sum of gains over its spread. It is a standard normal if no gain could have been foreseen."""
    variance = float(np.sum(gains**2))
    return float(gains.sum()) / math.sqrt(variance) if variance > NO_VARIANCE else 0.0


def normal_tail(score: float) -> float:
    """The chance that a standard normal exceeds `score`."""
    return math.erfc(score / math.sqrt(2)) / 2


def timing_p_value(held: Floats, excess: Floats, rivals: Iterable[Floats] = ()) -> float:
    """The chance that luck gives timing this good, to the best of `held` and the `rivals` it was picked from."""
    own = _slid_scores(held, excess)
    best = own
    for rival in rivals:
        best = np.maximum(best, _slid_scores(rival, excess))
    left_out = min(SLIDES_LEFT_OUT, int(MOST_LEFT_OUT * len(best)))
    fair = best[: len(best) - left_out]
    share_as_good = float(np.mean(fair >= own[0] - ROUNDING))
    # With few trades there are few distinct slides, and the normal tail is the stricter.
    return max(share_as_good, normal_tail(own[0]))


def _centred(held: Floats, excess: Floats) -> tuple[Floats, Floats]:
    """Positions less their mean so far, and returns less the mean of later ones."""
    held, excess = held[:, 1:], excess[:, 1:]
    bars_done = np.arange(1, held.shape[1] + 1)
    positions = held - held.cumsum(axis=1) / bars_done
    bars_left = bars_done[-2::-1]
    later_mean = excess[:, :0:-1].cumsum(axis=1)[:, ::-1] / bars_left
    # Taking off a mean of few returns adds variance, and the root takes that out again.
    returns = (excess[:, :-1] - later_mean) * np.sqrt(bars_left / (bars_left + 1))
    return positions[:, :-1], returns


def _slid_scores(held: Floats, excess: Floats) -> Floats:
    """The statistic with the positions slid later by 0, 1, 2 and so on bars."""
    positions, returns = _centred(held, excess)
    variance = sum(
        _slid_sums(position * positions, asset * returns) for position, asset in zip(positions, returns, strict=True)
    )
    largest = np.max(variance)
    if not largest > NO_VARIANCE:
        return np.zeros(returns.shape[1])
    # A Fourier transform leaves rounding errors in proportion to its largest figure.
    return _slid_sums(positions, returns) / np.sqrt(np.maximum(variance, 1e-12 * largest))


def _slid_sums(positions: Floats, returns: Floats) -> Floats:
    spectrum = np.fft.rfft(positions).conj() * np.fft.rfft(returns)
    return np.fft.irfft(spectrum.sum(axis=0), returns.shape[-1])
