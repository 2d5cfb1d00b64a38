"""Online RRL with 8 lags, in trader-bars a second, beside the textbook loop under NumPy and under Numba."""

import time
from collections.abc import Callable

import numba
import numpy as np

from riskpath import trade
from riskpath.trade.features import bars_of
from riskpath.trade.trader import method_for

BARS, LAGS, COST = 100_000, 8, 0.002


def loop(features: np.ndarray, returns: np.ndarray) -> np.ndarray:
    weights, trace, seen = np.full(LAGS + 2, 0.01), np.zeros(LAGS + 2), np.ones(LAGS + 2)
    sides, side, mean, square = np.empty(len(returns)), 0.0, 0.0, 1e-5
    for bar in range(len(returns)):
        seen[:LAGS], seen[LAGS] = features[bar], side
        now = np.tanh(np.dot(weights, seen))
        later = (1 - now**2) * (seen + weights[LAGS] * trace)
        net, turn = side * returns[bar] - COST * abs(now - side), COST * np.sign(now - side)
        slope = (square - mean * net) / (square - mean**2 + 1e-12) ** 1.5
        weights += 0.003 * slope * ((returns[bar] + turn) * trace - turn * later)
        mean, square = mean + 0.01 * (net - mean), square + 0.01 * (net**2 - square)
        sides[bar] = side = now
        trace = later
    return sides


def rate(job: Callable[[], object], work: int) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return work / float(np.median(times[1:]))


prices, compiled = trade.artificial_prices(BARS), numba.njit(loop)
settings = trade.Settings(training="online", short=True, cost=COST, lags=LAGS, spans=())
bars = bars_of(prices, settings)
given = bars.features[0].T.astype(float, order="C"), bars.returns.assets[0]
plain, fast = rate(lambda: loop(*given), BARS), rate(lambda: compiled(*given), BARS)
print(f"NumPy {plain:.3g}, Numba {fast:.3g}")
for members in (1, 16, 30, 100, 256):
    method = method_for(settings.replace(committee=members), 1)
    ours = rate(lambda method=method: method.fit(bars, None, np.random.default_rng(0)), BARS * members)
    print(f"{members} traders: {ours:.3g}, {ours / plain:.0f}x and {ours / fast:.1f}x", flush=True)
