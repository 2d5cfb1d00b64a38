"""Slow, plain restatements of the retirement problem that share no code with the product."""

import numpy as np
from scipy.stats import norm

BLEND = {"mean": 0.04, "sd": 0.12}
CHOICE = {"stocks": {"mean": 0.06, "sd": 0.18}, "bonds": {"mean": 0.01, "sd": 0.0}}


def gompertz_p(age, mode=88, dispersion=9):
    """One-year survival at each age from this one to 120."""
    ages = np.arange(age, 121)
    return np.exp(np.exp((ages - mode) / dispersion) * (1 - np.exp(1 / dispersion))) * (ages < 120)


def lognormal_moment(mean, sd, power):
    variance = np.log1p((sd / (1 + mean)) ** 2)
    return np.exp(power * (np.log1p(mean) - variance / 2) + power**2 * variance / 2)


def lognormal_outcomes(mean, sd, count):
    """Equally likely returns, each the conditional mean of its slice."""
    log_sd = np.sqrt(np.log1p((sd / (1 + mean)) ** 2))
    return (1 + mean) * count * np.diff(norm.cdf(norm.ppf(np.linspace(0, 1, count + 1)) - log_sd))


def divisors(p, aversion, moment, discount=1.0, bequest=0.0):
    """With no income, optimal spending is wealth over these. `moment` is E[R^(1 - aversion)]."""
    result = [0.0]
    for alive in p[::-1]:
        later = alive * result[-1] ** aversion + (1 - alive) * bequest**aversion
        result.append(1 + (discount * moment * later) ** (1 / aversion))
    return np.array(result[:0:-1])


def brute_force(age, wealth, aversion, portfolios, *, income=0.0, floor=0.0, top=3e6, points=1200):
    """Today's spending and certainty equivalent, by trying every level of savings and every portfolio."""
    power, p = 1 - aversion, gompertz_p(age)
    grid = top * np.linspace(0, 1, points) ** 2.5
    savings = top * np.linspace(0, 1, 2 * points) ** 2.5
    cash = np.maximum(np.append(grid, wealth) + income, floor)
    spending = cash[:, None] - savings
    felt = np.where(spending > 0, np.maximum(spending, 1e-9) ** power / power, -np.inf)
    level, weight = cash, 1.0
    for alive in p[-2::-1]:
        later = [
            (np.interp(savings[:, None] * returns, grid, level[:-1]) ** power / power).mean(axis=1)
            for returns in portfolios
        ]
        total = felt + alive * weight * np.max(later, axis=0)
        weight = 1 + alive * weight
        level = (power * total.max(axis=1) / weight) ** (1 / power)
    return spending[-1, total[-1].argmax()], level[-1]
