"""Fitted traders that answer under NumPy alone, so that today's signal need not wait for JAX."""

from functools import partial

import numpy as np

from riskpath.arrays import Array
from riskpath.learn.network import forward
from riskpath.learn.training import Arrays
from riskpath.trade import policy
from riskpath.trade.features import Bars


class Banded:
    """The leanings of sign(drive + feedback x the last sign). The feedback weight is a band in which nothing is
    traded."""

    def respond(self, fit: Arrays, bars: Bars, start: int) -> Array:
        drive = self.drive(fit, bars.features[..., start:])[0]
        return np.stack([drive - fit["feedback"], drive + fit["feedback"]])

    def drive(self, fit: Arrays, features: Array) -> Array:
        return policy.drive_in_pieces(fit, features)


class ActionValues:
    """The leanings of a Q-trader: how much more being long is worth, from each side that it might hold."""

    def respond(self, fit: Arrays, bars: Bars, start: int) -> Array:
        return self.drive(fit, bars.features[..., start:])

    def drive(self, fit: Arrays, features: Array) -> Array:

        widest = max(max(array.shape[1:]) for array in fit.values())
        return policy.in_pieces(partial(_advantages, fit), features, widest)


def _advantages(fit: Arrays, features: Array) -> Array:
    members = len(next(iter(fit.values())))
    advantages = np.empty((2, features.shape[2], members), np.float32)
    for place, side in enumerate((-1, 1)):
        seen = np.pad(features[0].T, ((0, 0), (0, 1)), constant_values=side)
        for member in range(members):
            values = forward({name: array[member] for name, array in fit.items()}, seen, relu=True)
            advantages[place, :, member] = values[:, 1] - values[:, 0]
    return advantages
