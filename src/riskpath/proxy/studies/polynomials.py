"""Least-squares Monte Carlo: a polynomial in the state at a date, fitted to very noisy values of what follows."""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
from numpy.polynomial.legendre import legvander

from riskpath.arrays import Array, Floats
from riskpath.market import Scenarios
from riskpath.market.hull_white import Generator
from riskpath.market.scenarios import gather
from riskpath.parallel import Workers
from riskpath.proxy.studies.design import seed_from
from riskpath.proxy.studies.liability import Engine
from riskpath.va.kernel import VALUE_COMPONENTS

_DEGREE, _PATH_DEGREE, _FOLDS, _ROWS_AT_ONCE = 7, 4, 5, 8192

Polynomial = Callable[[Floats], Floats]


class LeastSquares:
    """Each run is a widened real-world path up to the first date and risk-neutral after it, so that every run serves
    every date. Runs come in pairs that share that start and then move in opposite ways."""

    def __init__(
        self, engine: Engine, starts: list[int], runs: int, random: np.random.Generator, workers: Workers
    ) -> None:
        market, self._mix = engine.basis.market, engine.mix
        wide = market.replace(
            real_world_volatility=min(1.25 * max(market.volatility(True), market.volatility(False)), 0.99),
            rate_volatility=min(1.25 * market.rate_volatility, 0.05),
        )
        first = gather(Generator(wide, engine.basis.length, starts[0], runs // 2, seed_from(random), real_world=True))

        def reduce(scenarios: Scenarios, flows: Floats) -> Floats:
            paid = (scenarios.discount() * engine.layout.total(flows)).cumsum(axis=0)
            return np.array(
                [
                    [engine.later_value(scenarios, flows, start), paid[start - 1], *_state(scenarios, start, self._mix)]
                    for start in starts
                ]
            )

        source = engine.scenarios(2 * first.count, seed_from(random), prefix=first)
        samples, folds = engine.run(source, reduce, workers, VALUE_COMPONENTS), source.batch % _FOLDS
        self._fits = {
            start: [fit_polynomial(sample[2:], target, folds) for target in sample[:2]]
            for start, sample in zip(starts, samples, strict=True)
        }

    def __call__(self, outer: Scenarios, start: int) -> Floats:
        """By scenario: the value after `start` steps, and the present value of what was paid until then."""
        state = _state(outer, start, self._mix)
        return np.array([fit(state) for fit in self._fits[start]])


def _state(scenarios: Scenarios, start: int, mix: Mapping[str, float]) -> Floats:
    """The log of the block's mix of funds and the rate factor; then that level's peak and mean so far."""
    weights = np.array([mix.get(fund, 0.0) for fund in scenarios.funds])
    level = np.log(weights @ scenarios.growth[:start]).cumsum(axis=0)
    rate = np.asarray(scenarios.rate_factor)[start - 1]
    return np.array([level[-1], rate, np.maximum(level.max(axis=0), 0), level.mean(axis=0)])


def fit_polynomial(state: Floats, target: Floats, folds: Array) -> Polynomial:
    """From state by variable and sample. Cross-validation picks the degree, and whether more than the first two
    variables enter. Beyond the range that it was fitted on, it is flat."""
    low, high = state.min(axis=1, keepdims=True), state.max(axis=1, keepdims=True)
    varies = (high - low)[:, 0] > 1e-12
    powers = np.array(list(product(*(range(_DEGREE * used + 1) for used in varies))))
    degree, of_path = powers.sum(axis=1), powers[:, 2:].sum(axis=1) > 0
    kept = degree <= np.where(of_path, _PATH_DEGREE, _DEGREE)
    powers, degree, of_path = powers[kept], degree[kept], of_path[kept]

    def terms(points: Floats) -> Floats:
        scaled = np.clip(2 * (points - low) / np.maximum(high - low, 1e-12) - 1, -1, 1)
        return np.prod([legvander(row, _DEGREE)[:, power] for row, power in zip(scaled, powers.T, strict=True)], axis=0)

    # Sums of products by fold, with the target last, are all that any fit or its error needs.
    sums = np.zeros((folds.max() + 1, len(powers) + 1, len(powers) + 1))
    for fold, total in enumerate(sums):
        rows = np.flatnonzero(folds == fold)
        for part in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            columns = np.column_stack([terms(state[:, part]), target[part]])
            total += columns.T @ columns

    def solve(products: Floats, chosen: Array) -> Floats:
        coefficients = np.append(np.zeros(len(powers)), -1)
        coefficients[chosen] = np.linalg.lstsq(products[np.ix_(chosen, chosen)], products[chosen, -1], rcond=1e-12)[0]
        return coefficients

    def unseen_error(chosen: Array) -> float:
        fits = [solve(sums.sum(axis=0) - own, chosen) for own in sums]
        return float(sum(fit @ own @ fit for fit, own in zip(fits, sums, strict=True)))

    candidates = [
        np.flatnonzero(degree <= np.where(of_path, path_degree, most))
        for most in range(1, _DEGREE + 1)
        for path_degree in range(min(most, _PATH_DEGREE) + 1)
    ]
    best = solve(sums.sum(axis=0), min(candidates, key=unseen_error))[:-1]
    return lambda points: np.concatenate(
        [terms(part) @ best for part in np.array_split(points, points.shape[1] // _ROWS_AT_ONCE + 1, axis=1)]
    )
