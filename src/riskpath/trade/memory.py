"""What a trader's options need in memory together, so that too much is refused before any work.

The figures are upper estimates, in bytes, of the arrays that grow with more than one option.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from riskpath.errors import InputError
from riskpath.market.prices import Prices
from riskpath.parallel import Workers
from riskpath.trade.features import feature_names
from riskpath.trade.settings import Settings

GIGABYTE = 10**9
MEMORY_LIMIT = 3 * GIGABYTE

FLOAT32 = 4
BYTES_A_PRICE = 150
"""The returns, their scaling, and the accounts of the trader and the baselines."""
BYTES_A_LEANING = 32
"""One member's answer at one bar, while it is turned into a position."""
BARS_A_BATCH = 64 * 161
"""The most that one gradient sees: the stretches, each with its run-up."""
ARRAYS_A_MEMBER = 30
"""What a gradient keeps of each bar. A large hidden layer adds little, as it is taken a unit at a time."""
COPIES_IN_TRAINING = 10
"""Of the weights: the gradient and the optimiser's memory, going in and coming out."""


def memory_needed(prices: Prices, settings: Settings, starts: Sequence[int], training: bool = True) -> int:
    """Bytes for a walk-forward that fits at the bars `starts`, or without `training`, for replaying one."""
    assets, bars = prices.close.shape
    inputs = len(feature_names(prices, settings))
    voters = assets * settings.members
    online = settings.training == "online"

    # A delay makes a second copy of the inputs.
    market = assets * bars * (BYTES_A_PRICE + 2 * FLOAT32 * inputs)
    weights = FLOAT32 * voters * (inputs + 2) * (settings.hidden + 1) * (2 if online else 1)
    # Saving stacks the fits, and then turns them into bytes.
    fits = 3 * len(starts) * weights

    longest_stretch = max(stop - start for start, stop in pairwise([*starts, bars]))
    kept_bytes = 2 * FLOAT32 if assets > 1 else 4
    replay = voters * (BYTES_A_LEANING * longest_stretch + kept_bytes * (bars - starts[0]))

    learning = 0
    if training and online:
        learning = 2 * FLOAT32 * voters * starts[0]
    elif training and settings.method in ("rrl", "sdr"):
        sample = min(2 * bars, settings.window)
        gradient = FLOAT32 * min(2 * sample, BARS_A_BATCH) * voters * ARRAYS_A_MEMBER
        learning = gradient + 2 * FLOAT32 * assets * inputs * sample + COPIES_IN_TRAINING * weights
    return market + fits + max(replay, learning)


def check_memory(prices: Prices, settings: Settings, starts: Sequence[int], training: bool = True) -> int:
    """As `memory_needed`, and an error if that is over the limit."""
    needed = memory_needed(prices, settings, starts, training)
    if needed > MEMORY_LIMIT:
        raise InputError(
            f"{len(prices):,} bars of {len(prices.names)} assets, with committee {settings.members}, hidden "
            f"{settings.hidden}, {len(feature_names(prices, settings))} inputs and {len(starts):,} fits, need about "
            f"{needed / GIGABYTE:,.1f} GB of memory, and the limit is {MEMORY_LIMIT // GIGABYTE} GB. Lower committee, "
            "hidden or lags, or use fewer bars, assets or fits."
        )
    return needed


def within_memory(workers: Workers, bytes_a_job: int) -> Workers:
    """The same workers, on no more threads than can run such jobs at once."""
    most = max(MEMORY_LIMIT // bytes_a_job, 1)
    wanted = workers.threads or os.cpu_count() or 1
    return workers if wanted <= most else replace(workers, threads=most)
