"""Technical indicators, each over a fixed run of bars. None is recursive, so their reach is known exactly."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from riskpath.arrays import Array, Floats

REACH, _LARGEST = 50, 5.0
"""An indicator depends on its own close and this many before it."""


def indicators(close: Floats, high: Floats, low: Floats, stop: float) -> Array:
    """By bar and indicator, each with a spread of about 1. The first `REACH` bars' are not to be used."""

    def recent(values: Floats, bars: int) -> Floats:
        return sliding_window_view(np.pad(values, (bars - 1, 0), "edge"), bars)

    def mean(values: Floats, bars: int) -> Floats:
        return recent(values, bars).mean(axis=1)

    logs = np.log(close)
    moves = np.diff(logs, prepend=logs[0])
    volatility = np.sqrt(mean(moves**2, REACH)) + 1e-9
    spread = np.sqrt(np.maximum(mean(close**2, 20) - mean(close, 20) ** 2, 0)) + 1e-6 * close
    highest, lowest = recent(high, 14).max(axis=1), recent(low, 14).min(axis=1)
    figures = {
        "return": moves / volatility,
        **{
            f"above its {bars}-bar mean": (logs - mean(logs, bars)) / (volatility * (bars / 3) ** 0.5)
            for bars in (10, 20, 50)
        },
        "MACD": (mean(logs, 12) - mean(logs, 26)) / (2 * volatility),
        "Cutler's RSI": 3 * mean(moves, 14) / (mean(np.abs(moves), 14) + 1e-9),
        "Bollinger's band": 0.75 * (close - mean(close, 20)) / spread,
        "stochastic": 3 * (close - (highest + lowest) / 2) / (highest - lowest + 1e-9 * close),
        "change in volatility": 4 * (np.sqrt(mean(moves**2, 10)) / volatility - 1),
        "volatility against the stop": np.log(4 * volatility / stop),
    }
    return np.stack(list(figures.values()), axis=1, dtype=np.float32).clip(-_LARGEST, _LARGEST)
