"""Lifetime ruin under level spending, in continuous time (Milevsky's use of Kolmogorov's backward equation).

With wealth w in years of spending, the chance F(s, w) that it is gone within s years solves

    dF/ds = (mu w - 1) dF/dw + (sigma w)^2 / 2 d2F/dw2,    F(s, 0) = 1.

Mortality does not depend on wealth, so lifetime ruin at every age is this one solution, weighted by the
chance of dying at each time.
"""

import numpy as np

from riskpath.arrays import Floats
from riskpath.life import LifeTable

_POINTS, _STEPS_PER_YEAR, _MOST_YEARS_OF_SPENDING = 240, 8, 3000


def lifetime_ruin(life: LifeTable, log_drift: float, volatility: float) -> tuple[Floats, Floats]:
    """Wealth in years of spending, and the chance of outliving it by year of the table and that wealth."""
    x, spacing = np.linspace(0, np.log1p(_MOST_YEARS_OF_SPENDING), _POINTS, retstep=True)
    wealth = np.expm1(x)
    diffusion = (volatility * wealth / (1 + wealth)) ** 2 / 2
    drift = ((log_drift + volatility**2 / 2) * wealth - 1) / (1 + wealth) - diffusion
    down, up = diffusion / spacing**2 - drift / (2 * spacing), diffusion / spacing**2 + drift / (2 * spacing)
    # Both ends keep their value: ruined, and too rich ever to be.
    down[[0, -1]] = up[[0, -1]] = 0
    half_step = (np.diag(down[1:], -1) - np.diag(down + up) + np.diag(up[:-1], 1)) / (2 * _STEPS_PER_YEAR)
    crank_nicolson = np.linalg.solve(np.eye(_POINTS) - half_step, np.eye(_POINTS) + half_step)

    years = len(life.q)
    gone = np.zeros((years * _STEPS_PER_YEAR + 1, _POINTS))
    gone[0, 0] = 1
    for step in range(len(gone) - 1):
        gone[step + 1] = crank_nicolson @ gone[step]

    stays = np.repeat((1 - life.q) ** (1 / _STEPS_PER_YEAR), _STEPS_PER_YEAR)
    dies = np.zeros((years, len(stays)))
    for year in range(years):
        alive = np.cumprod(np.append(1, stays[year * _STEPS_PER_YEAR :]))
        dies[year, : len(alive) - 1] = -np.diff(alive)
    return wealth, np.clip(dies @ (gone[:-1] + gone[1:]) / 2, 0, 1)


def rates_for_ruin(life: LifeTable, log_drift: float, volatility: float, chance: float) -> Floats:
    """At each age, the share of wealth that can be spent every year with this chance of lifetime ruin."""
    wealth, ruin = lifetime_ruin(life, log_drift, volatility)
    falling = np.minimum.accumulate(ruin, axis=1)
    return 1 / np.array([np.interp(-chance, -row, wealth) for row in falling])
