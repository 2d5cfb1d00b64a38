"""The indirect way: forecast returns by least squares, and trade when the forecast would pay for it."""

import numpy as np

from riskpath.learn.training import Arrays
from riskpath.trade.features import Bars
from riskpath.trade.responders import Banded
from riskpath.trade.settings import Settings

HORIZON = 5


class Forecaster(Banded):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def fit(self, past: Bars, previous: Arrays | None, random: np.random.Generator) -> Arrays:
        settings, count = self._settings, len(past.returns.cash)
        features, returns = past.executed(settings.delay).part(max(count - settings.window, 0), count)
        total = np.cumsum(returns.assets[0] - returns.cash)
        seen = np.vstack([features[0, :, :-HORIZON], np.ones(len(total) - HORIZON)])
        ridge = np.diag(np.append(np.full(len(seen) - 1, settings.weight_decay + 1e-9), 0)) * seen.shape[1]
        slopes = np.linalg.solve(seen @ seen.T + ridge, seen @ (total[HORIZON:] - total[:-HORIZON]))
        return {
            "direct": slopes[None, :-1, None],
            "bias": slopes[None, -1:, None],
            "feedback": np.array([settings.cost]),
        }
