"""What a trader's fits make of their inputs: which inputs matter, and which way they lean at each bar."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.learn.training import Arrays
from riskpath.trade.policy import Responder

INFLUENCE_BARS = 256
NUDGE = 0.1
"""In an input's own standard deviations."""
SCALING_BARS = 1024
STRONGEST_LEANING = 3.0
"""In standard deviations, so that a few bars cannot decide a test."""


def influences(responder: Responder, fits: Sequence[Arrays], starts: Sequence[int], features: Array) -> Floats:
    """By input and fit: the input's mean effect on the decision just before the fit, as a share of the largest."""
    nudges = NUDGE * np.eye(features.shape[1], dtype=np.float32)[..., None]
    shares = []
    for fit, start in zip(fits, starts, strict=True):
        seen = features[..., max(start - INFLUENCE_BARS, 0) : start + 1]
        changes = (responder.drive(fit, seen + nudge) - responder.drive(fit, seen - nudge) for nudge in nudges)
        effects = np.array([np.abs(change.mean(axis=2)).mean() for change in changes])
        shares.append(effects / (effects.max() or 1))
    return np.transpose(shares)


def leanings(responder: Responder, fits: Sequence[Arrays], starts: Sequence[int], features: Array) -> Floats:
    """By asset, and bar from the first fit on: how far the inputs pull the committee towards buying.

    Each fit has a scale of its own, so each is standardised on the bars before it starts.
    """
    parts = []
    for fit, (start, stop) in zip(fits, pairwise([*starts, features.shape[2]]), strict=True):
        earlier = min(start, SCALING_BARS)
        pull = responder.drive(fit, features[..., start - earlier : stop]).mean(axis=2, dtype=float)
        if len(features) == 1:
            # A Q-trader answers once for each side that it might hold.
            pull = pull.mean(axis=0, keepdims=True)
        usual = pull[:, :earlier].mean(axis=1, keepdims=True)
        spread = pull[:, :earlier].std(axis=1, keepdims=True)
        parts.append((pull[:, earlier:] - usual) / np.where(spread > 0, spread, 1))
    return np.concatenate(parts, axis=1).clip(-STRONGEST_LEANING, STRONGEST_LEANING)
