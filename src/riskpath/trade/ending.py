"""The chance that an edge ended late in a test, by a Bayesian change point (Shiryaev's).

While the edge lasts, a return is a slope times the signal, plus noise. Once it has ended the slope is zero. Each bar at
which it could have ended gives a likelihood ratio for the bars since, and a weighted mean of those is the odds.
A signal that points firmly to returns that never come tells much sooner than a spell of poor profit does.
"""

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.trade.features import moving_mean
from riskpath.trade.timing import NO_VARIANCE
from riskpath.trade.uncertainty import serial_mean

VOLATILITY_SPAN = 128
"""In bars. Returns are measured in recent volatilities, so that a rough spell is not taken for evidence."""


def ended_probability(signal: Floats, excess: Floats, recent_bars: int) -> float:
    """The chance that the edge ended within the last `recent_bars`, from even odds that it did.

    Parameters
    ----------
    signal
        By asset and bar: the leaning behind the position that was carried through the bar.
    excess
        By asset and bar: the return above cash.
    recent_bars
        Up to half of the bars.
    """
    signal = signal - signal.mean(axis=1, keepdims=True)
    moves = excess - excess.mean(axis=1, keepdims=True)
    moves = moves / np.sqrt(np.maximum(moving_mean(moves**2, VOLATILITY_SPAN), NO_VARIANCE))
    products, squares = _sums_before(signal * moves), _sums_before(signal**2)

    bars = signal.shape[1]
    endings = np.arange(bars - recent_bars, bars)

    def slopes_from(starts: Array | int) -> Floats:
        return (products[endings] - products[starts]) / np.maximum(squares[endings] - squares[starts], NO_VARIANCE)

    # An edge that weakened earlier is held to its later strength, or it would be taken for one that has ended.
    slopes = np.maximum(np.minimum(slopes_from(0), slopes_from(endings - recent_bars)), 0)
    products_since, squares_since = products[-1] - products[endings], squares[-1] - squares[endings]
    noise = _noise_variance(signal[:, :-recent_bars], moves[:, :-recent_bars])
    log_ratios = (slopes**2 * squares_since / 2 - slopes * products_since) / noise
    # An ending weighs by its age, since any edge has poor spells of a few bars, and an old ending is the worse to miss.
    ages = bars - endings
    log_odds = np.logaddexp.reduce(log_ratios + np.log(ages / ages.sum()))
    return float(np.exp(log_odds - np.logaddexp(0, log_odds)))


def _noise_variance(signal: Floats, moves: Floats) -> float:
    """A bar's noise, as the slope's estimate feels it. It is above 1 where a crude signal's errors come in runs.

    An estimate below 1 is not trusted, since it would sharpen the evidence.
    """
    signal_size = max(float(np.sum(signal**2)), NO_VARIANCE)
    slope = np.sum(signal * moves) / signal_size
    errors = np.sum(signal * (moves - slope * signal), axis=0)
    variance_of_sum = (len(errors) * serial_mean(errors).error) ** 2
    return max(variance_of_sum / signal_size, 1.0)


def _sums_before(values: Floats) -> Floats:
    """Over all assets and the bars before each bar, and lastly over every bar."""
    return np.append(0, values.sum(axis=0).cumsum())
