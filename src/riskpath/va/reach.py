"""Whether simulation can reach the scenarios that carry a value.

A discount factor is lognormal. When its logarithm has a standard deviation s, most of its mean comes from draws about
s standard deviations out. A sample never gets there once s passes three or so, and then gives a value that is far too
low with a standard error that hides it.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.market.hull_white import Generator
from riskpath.va.model import Model

_USUAL_PATHS = 1024
"""Fewer paths are for looking at single scenarios, so they are judged as this many."""
_MOST_MISSED = 0.1
_WIDEST_SPREAD = 20.0
"""Of the logarithm of a discount factor. Much beyond it, amounts pass the largest floating-point number."""


def check_reach(model: Model, source: Generator) -> None:
    """Refuse rates so volatile that the paths would miss much of the mean discount factor while policies last."""
    years = np.arange(1, np.ceil(model.steps * model.basis.length) + 1)
    spread = np.sqrt(source.discount_variance(years))
    furthest_draw = ndtri(1 - 1 / max(source.count, _USUAL_PATHS))
    missed = ndtr(spread - furthest_draw)
    if missed[-1] <= _MOST_MISSED:
        return
    exposure = _exposure(model, len(years))
    if missed @ exposure > _MOST_MISSED * exposure.sum() or spread[-1] > _WIDEST_SPREAD:
        market, first_year = source.economy, years[np.argmax(missed > _MOST_MISSED)]
        raise InputError(
            f"{market.rate_volatility:g}, with a mean reversion of {market.mean_reversion:g}, spreads discount factors "
            f"too widely to simulate from year {first_year:g} on, while policies are still in force. Lower it, or "
            "raise mean_reversion.",
            "the basis, market.rate_volatility",
        )


def _exposure(model: Model, years: int) -> Floats:
    """Roughly, the accounts and guarantees in force in each year, allowing for deaths and maturities."""
    policies = model.policies
    yearly_withdrawal = policies["withdrawal"] / model.basis.length
    sizes = policies["count"] * (policies["account"] + policies["base"].max(axis=1) + yearly_withdrawal)
    last_year = np.ceil(policies["steps"] * model.basis.length - 1e-9).astype(int) - 1
    ending = np.zeros((len(model.force), years))
    np.add.at(ending, (policies["life_table"], last_year), sizes)
    in_force = ending[:, ::-1].cumsum(axis=1)[:, ::-1]
    force = model.force[:, :years]
    survival = np.exp(force - force.cumsum(axis=1))
    return np.sum(in_force * survival, axis=0)
