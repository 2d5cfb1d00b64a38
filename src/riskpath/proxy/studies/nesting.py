"""Nested runs: real-world outer paths, and from each, at future dates, inner scenarios that value what is left."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.market import Scenarios
from riskpath.market.hull_white import Generator
from riskpath.market.scenarios import Source, gather
from riskpath.parallel import Workers
from riskpath.proxy.model import ModelLike
from riskpath.proxy.studies.design import seed_from
from riskpath.proxy.studies.distribution import Nested
from riskpath.proxy.studies.liability import Engine, Learned, Liability, discount_from
from riskpath.proxy.studies.polynomials import LeastSquares
from riskpath.stats import batch_mean, tail_terms
from riskpath.va.deficiency import scenario_reserves
from riskpath.va.inputs import BasisLike, Policies, as_basis
from riskpath.va.kernel import VALUE_COMPONENTS

MAX_OUTER, MAX_INNER, MAX_RUNS = 100_000, 65_536, 1_000_000
_AT_ONCE = 65_536
_MOST_RUNS_BY_DATES = 20_000_000
_DEEPER = 4
"""A tail needs more inner scenarios than a mean, so reserves get this many times more, on as many times fewer paths."""
_CHECKED = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)


class _Plan(NamedTuple):
    years: list[int]
    starts: list[int]
    outer: Scenarios
    inner: int
    random: np.random.Generator


def nested(
    model: ModelLike,
    *,
    years: Sequence[int] | None = None,
    outer: int | None = None,
    inner: int | None = None,
    level: float | None = 0.7,
    check: "Policies | None" = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> Nested:
    """By the proxy. `level` is that of the projected CTE reserve, or None for no reserves.

    With `check`, the engine values those policies on a few of the outer paths, and least squares is given as many
    engine runs as the proxy was trained on.
    """
    started, learned, workers = time.perf_counter(), Learned(model), workers or Workers()
    engine = None if check is None else learned.engine(check)
    plan = _plan(learned, years, outer, inner, level, seed)
    result = _simulate("proxy", learned, plan, level, 2**14, workers.part(0, 1 + bool(engine)))
    checked = _check(learned, engine, plan, result.values, workers.part(1, 2)) if engine else None
    return replace(
        result, check=checked, record=_record(learned, plan, seed, started) | (engine.cost() if engine else {})
    )


def brute_force(
    policies: Policies,
    basis: BasisLike,
    *,
    years: Sequence[int] | None = None,
    outer: int | None = None,
    inner: int | None = None,
    level: float | None = 0.7,
    seed: int = 0,
    workers: Workers | None = None,
) -> Nested:
    """By the engine, on the scenarios that `nested` uses with the same settings."""
    started, engine = time.perf_counter(), Engine(policies, as_basis(basis))
    plan = _plan(engine, years, outer, inner, level, seed)
    result = _simulate("brute force", engine, plan, level, engine.affordable(10, 1024, 2**14), workers or Workers())
    return replace(result, record=_record(engine, plan, seed, started) | engine.cost())


def least_squares(
    policies: Policies,
    basis: BasisLike,
    *,
    years: Sequence[int] | None = None,
    outer: int | None = None,
    runs: int | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> Nested:
    """By polynomials fitted to `runs` of the engine: by default, what about half a minute gives. It has no reserves."""
    started, engine = time.perf_counter(), Engine(policies, as_basis(basis))
    plan = _plan(engine, years, 8192 if outer is None else outer, 2, None, seed)
    runs = engine.affordable(30, 1024, max(min(2**19, 20_000_000 // engine.steps), 1024)) if runs is None else runs
    most_runs = min(MAX_RUNS, _MOST_RUNS_BY_DATES // len(plan.starts))
    check_count(runs, 64, most_runs, "runs")
    fitted = LeastSquares(engine, plan.starts, runs, plan.random, workers or Workers())
    values, paid = np.stack([fitted(plan.outer, start) for start in plan.starts], axis=1)
    # Today's value is the risk-neutral mean of the first year's flows and the fitted value after them.
    market, length = engine.basis.market, engine.basis.length
    year = gather(Generator(market, length, plan.starts[0], 2**15, seed_from(plan.random), key_year=1))
    later, first = fitted(year, plan.starts[0])
    today = float(np.mean(first + year.discount()[-1] * later))
    record = _record(engine, plan, seed, started) | engine.cost()
    return Nested("least squares", plan.years, plan.outer.batch, today, values, _discount(plan), paid[0], record=record)


def over_inner(
    liability: Liability,
    outer: Scenarios,
    inner: int,
    measure: Callable[[Source, Workers], Floats],
    summarise: Callable[[Floats], Floats],
    random: np.random.Generator,
    workers: Workers,
    real_world: bool = False,
) -> Floats:
    """`measure` gives figures for each inner scenario, and `summarise` turns each outer path's, on the last axis,
    into a few. Outer paths go a group at a time, so memory does not grow with their product."""
    groups = np.array_split(np.arange(outer.count), -(-outer.count * inner // _AT_ONCE))
    results = []
    for index, group in enumerate(filter(len, groups)):
        source = liability.scenarios(len(group) * inner, seed_from(random), real_world, outer.pick(group))
        figures = measure(source, workers.part(index, len(groups)))
        results.append(summarise(figures.reshape(*figures.shape[:-1], inner, len(group)).swapaxes(-1, -2)))
    return np.concatenate(results, axis=-1)


def check_count(count: int, least: int, most: int, name: str) -> None:
    if not least <= count <= most:
        raise InputError(f"must be from {least:,} to {most:,}, not {count:,}.", name)


def _plan(
    liability: Liability,
    years: Sequence[int] | None,
    outer: int | None,
    inner: int | None,
    level: float | None,
    seed: int,
) -> _Plan:
    steps, per_year = liability.steps, liability.per_year
    dates = sorted({1, *(years or [year for year in (3, 5) if year * per_year < steps])})
    for year in dates:
        liability.check_years(year, "years")
    if level is not None and not 0 <= level < 1:
        raise InputError(f"must be a fraction below 1, such as 0.7, not {level:g}.", "level")
    inner = (128 if steps <= 20 else 32) if inner is None else inner
    outer = int(np.clip(2 ** int(np.log2(240_000 / steps)), 1024, 8192)) if outer is None else outer
    check_count(seed, 0, 2**63, "seed")
    check_count(outer, 2, MAX_OUTER, "outer")
    check_count(inner, 2, MAX_INNER, "inner")
    if level is not None and _DEEPER * inner * (1 - level) < 4:
        raise InputError(
            f"a CTE at {level:g} needs at least {np.ceil(4 / _DEEPER / (1 - level) - 1e-9):.0f} inner scenarios.",
            "inner",
        )
    basis, random = liability.basis, np.random.default_rng([seed, 5])

    # The most even of the random numbers go to the first year, and so to the value at risk.
    size = (dates[-1] * per_year, outer, seed_from(random))
    paths = gather(Generator(basis.market, basis.length, *size, real_world=True, key_year=1))
    return _Plan(dates, [year * per_year for year in dates], paths, inner, random)


def _simulate(
    method: str, liability: Liability, plan: _Plan, level: float | None, now: int, workers: Workers
) -> Nested:
    parts = len(plan.starts) * (1 if level is None else 2) + 1
    source = liability.scenarios(now, seed_from(plan.random))
    today = batch_mean(liability.values(source, workers.part(0, parts)), source.batch).value
    values, paid, noise = np.stack(
        [_values(liability, plan, start, workers.part(index, parts)) for index, start in enumerate(plan.starts, 1)],
        axis=1,
    )
    result = Nested(
        method,
        plan.years,
        plan.outer.batch,
        today,
        values,
        _discount(plan),
        paid[0],
        np.sqrt(np.mean(noise**2, axis=1)),
    )
    if level is None:
        return result
    excess, cash_values = np.stack(
        [
            _reserves(liability, plan, start, level, workers.part(index, parts))
            for index, start in enumerate(plan.starts, len(plan.starts) + 1)
        ],
        axis=1,
    )
    return replace(result, level=level, reserves=cash_values + excess, cash_values=cash_values)


def _values(liability: Liability, plan: _Plan, start: int, workers: Workers) -> Floats:
    """By outer path: the value, the present value paid so far, and half the gap between the value's two halves."""

    def reduce(scenarios: Scenarios, flows: Floats) -> Floats:
        paid = liability.later_value(scenarios.first(start), flows[:start], 0)
        return np.array([liability.later_value(scenarios, flows, start), paid])

    def summarise(figures: Floats) -> Floats:
        early, late = (half.mean(axis=-1) for half in np.array_split(figures[0], 2, axis=-1))
        return np.array([*figures.mean(axis=-1), (early - late) / 2])

    def measure(source: Source, own: Workers) -> Floats:
        return liability.run(source, reduce, own, VALUE_COMPONENTS)

    return over_inner(liability, plan.outer.first(start), plan.inner, measure, summarise, plan.random, workers)


def _reserves(liability: Liability, plan: _Plan, start: int, level: float, workers: Workers) -> Floats:
    """By outer path: the CTE over real-world inner scenarios less cash surrender value, and that value."""

    def reduce(scenarios: Scenarios, flows: Floats) -> Floats:
        accounts, charges = (balance[start - 1] for balance in liability.balances(flows))
        position = liability.discounted_position(discount_from(scenarios, start), flows[start:])
        cash_value = accounts - charges
        reserves = scenario_reserves(liability.greatest_deficiency(*position), accounts, cash_value)
        return np.array([reserves - cash_value, cash_value])

    def summarise(figures: Floats) -> Floats:
        return np.array([tail_terms(figures[0], level).mean(axis=-1), figures[1, :, 0]])

    def measure(source: Source, own: Workers) -> Floats:
        return liability.run(source, reduce, own)

    outer = plan.outer.first(start).chunk(range(-(-plan.outer.count // _DEEPER)))
    return over_inner(liability, outer, _DEEPER * plan.inner, measure, summarise, plan.random, workers, True)


def _check(learned: Learned, engine: Engine, plan: _Plan, values: Floats, workers: Workers) -> list[dict[str, Any]]:
    """At each date, on outer paths spread over the distribution of value. The engine's figure takes the proxy as a
    control variate, so that its own sampling noise counts against neither method."""
    runs, rows = len(learned.proxy.arrays["seen"]), []
    fitted = LeastSquares(engine, plan.starts, runs, plan.random, workers.part(0, 2))
    few = engine.affordable(40 / len(_CHECKED) / len(plan.starts), 32, 256)
    for index, (year, start) in enumerate(zip(plan.years, plan.starts, strict=True)):
        chosen = np.argsort(values[index])[(np.array(_CHECKED) * plan.outer.count).astype(int)]
        outer, own = plan.outer.pick(chosen).first(start), workers.part(1, 2).part(index, len(plan.starts))

        def mean(liability: Liability, inner: int, seed: int, outer: Scenarios = outer, own: Workers = own) -> Floats:
            source = liability.scenarios(outer.count * inner, seed, prefix=outer)
            reporting = own if liability is engine else own.silent
            return liability.values(source, reporting, outer.steps).reshape(inner, -1).mean(axis=0)

        same, many = seed_from(plan.random), 2048 if learned.steps <= 150 else 512
        proxy = mean(learned, many, seed_from(plan.random))
        exact = proxy + mean(engine, few, same) - mean(learned, few, same)
        figures = {"exact": exact, "proxy": proxy, "least_squares": fitted(outer, start)[0]}
        errors = {f"{name}_error": _relative_error(figures[name], exact) for name in ("proxy", "least_squares")}
        rows.append({"year": year, "percentiles": _CHECKED, **figures, **errors, "engine_runs_each": runs})
    return rows


def _relative_error(estimate: Floats, exact: Floats) -> float | None:
    """Root mean square, as a share of the values' own."""
    return float(np.linalg.norm(estimate - exact) / np.linalg.norm(exact)) if exact.any() else None


def _discount(plan: _Plan) -> Array:
    return plan.outer.discount()[np.array(plan.starts) - 1]


def _record(liability: Liability, plan: _Plan, seed: int, started: float) -> dict[str, Any]:
    record, market = liability.record(), liability.basis.market
    scenarios = f"{plan.outer.count:,} real-world outer paths, with an equity premium of {market.equity_premium:.2%}"
    record["assumptions"] = record["assumptions"] | {"Scenarios": scenarios}
    return {
        "outer": plan.outer.count,
        "inner": plan.inner,
        "seed": seed,
        "seconds": time.perf_counter() - started,
    } | record
