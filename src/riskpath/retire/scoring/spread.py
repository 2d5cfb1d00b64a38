"""The spread of a figure over simulated lives, year by year."""

import numpy as np

from riskpath.arrays import Floats

PERCENTILES = (5, 25, 50, 75, 95)


def percentiles(by_path: Floats, alive: Floats) -> Floats:
    """Find the `PERCENTILES` among those alive, by percentile and year.

    Parameters
    ----------
    by_path
        The figure, by year and path.
    alive
        The chance that someone is, by year and path. It weighs the paths, since a couple is likelier to last than
        someone long widowed.
    """
    if not np.ptp(alive, axis=1).any():
        # A full sort is vectorised, and several times faster than NumPy's selection of five quantiles.
        return np.sort(by_path, axis=1)[:, np.array(PERCENTILES) * by_path.shape[1] // 100].T
    return np.transpose([_weighted(values, weights) for values, weights in zip(by_path, alive, strict=True)])


def _weighted(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values)
    weight_so_far = np.cumsum(weights[order])
    places = np.searchsorted(weight_so_far, np.array(PERCENTILES) / 100 * weight_so_far[-1], side="right")
    return values[order[np.minimum(places, len(values) - 1)]]
