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
_WIDER = 1.25
_LATER_SHARE, _RISK_NEUTRAL_SHARE = 0.25, 0.25
"""Of all runs, those that branch after the first date; and of the rest, those that are risk-neutral from today."""

Polynomial = Callable[[Floats], Floats]


class LeastSquares:
    """A run follows a widened path up to one of the dates and is risk-neutral after it, so it serves that date and
    every later one. Runs come in pairs that share the path and then move in opposite ways.

    The paths must cover every state that a fit is asked about, however little volatility spreads them: real-world
    ones at each date, and risk-neutral ones at the first, which give today's value.
    """

    def __init__(
        self, engine: Engine, starts: list[int], runs: int, random: np.random.Generator, workers: Workers
    ) -> None:
        market, self._mix = engine.basis.market, engine.mix
        widened = min(_WIDER * max(market.volatility(True), market.volatility(False)), 0.99)
        wide = market.replace(
            equity_volatility=widened,
            real_world_volatility=widened,
            rate_volatility=min(_WIDER * market.rate_volatility, 0.05),
        )

        def reduce(scenarios: Scenarios, flows: Floats) -> Floats:
            paid = (scenarios.discount() * engine.layout.total(flows)).cumsum(axis=0)
            return np.array(
                [
                    [engine.later_value(scenarios, flows, start), paid[start - 1], *_state(scenarios, start, self._mix)]
                    for start in starts
                ]
            )

        designs = _designs(starts, runs // 2)
        parts, branches, folds = [], [], []
        for index, (branch, real_world, pairs) in enumerate(designs):
            length, key_year = engine.basis.length, branch // engine.per_year
            paths = Generator(wide, length, branch, pairs, seed_from(random), real_world=real_world, key_year=key_year)
            source = engine.scenarios(2 * pairs, seed_from(random), prefix=gather(paths))
            parts.append(engine.run(source, reduce, workers.part(index, len(designs)), VALUE_COMPONENTS))
            branches.append(np.full(source.count, branch))
            folds.append(source.batch % _FOLDS)
        samples, branch_of, fold_of = (np.concatenate(each, axis=-1) for each in (parts, branches, folds))
        self._fits = {}
        for start, sample in zip(starts, samples, strict=True):
            serves = branch_of <= start
            targets, state = np.split(sample[:, serves], [2])
            self._fits[start] = [fit_polynomial(state, target, fold_of[serves]) for target in targets]

    def __call__(self, outer: Scenarios, start: int) -> Floats:
        """By scenario: the value after `start` steps, and the present value of what was paid until then."""
        state = _state(outer, start, self._mix)
        return np.array([fit(state) for fit in self._fits[start]])


def _designs(starts: list[int], pairs: int) -> list[tuple[int, bool, int]]:
    """For each kind of run: the step at which it branches, whether it is real-world until then, and its pairs."""
    first, *later = starts
    each_later = max(round(_LATER_SHARE * pairs / len(later)), _FOLDS) if later else 0
    early = max(pairs - each_later * len(later), 2 * _FOLDS)
    risk_neutral = max(round(_RISK_NEUTRAL_SHARE * early), _FOLDS)
    opening = [(first, True, early - risk_neutral), (first, False, risk_neutral)]
    return [*opening, *((start, True, each_later) for start in later)]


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
