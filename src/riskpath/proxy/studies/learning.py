"""`proxy train`: designs scenarios, runs the engine on them, learns its flows, and tests on fresh ones."""

import time
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.market import Scenarios
from riskpath.market.planning import sample_planning
from riskpath.market.scenarios import gather
from riskpath.parallel import Workers
from riskpath.proxy.model import Proxy
from riskpath.proxy.studies.cash_flows import planning_horizon, planning_validation
from riskpath.proxy.studies.design import seed_from, training_scenarios
from riskpath.proxy.studies.liability import Engine, stored_basis, variables_of
from riskpath.proxy.training import Training, check_settings, finished, fit_with_baseline
from riskpath.proxy.validation import Validation, comparison, validate_arrays
from riskpath.stats import tail_terms
from riskpath.va.deficiency import scenario_reserves
from riskpath.va.inputs import BasisLike, Policies, as_basis
from riskpath.va.kernel import COMPANY_COMPONENTS, RULES_REVISION
from riskpath.va.reserves import LEVELS

_LEAST_PATHS, _USUAL_STEPS, _MOST_STEPS = 64, 1_900_000, 4_000_000
_SMOOTH = 500
"""Policies from which a block's flows are smooth."""


def train(
    policies: Policies,
    basis: BasisLike,
    *,
    step: str | None = None,
    paths: int | None = None,
    baseline: bool = True,
    effort: float = 1.0,
    seed: int = 0,
    workers: Workers | None = None,
) -> Training:
    """Train a proxy of the engine, and test it against the engine on fresh scenarios.

    Parameters
    ----------
    policies, basis
        The block and its assumptions. The engine never runs in longer steps than the basis's.
    step
        How much of a scenario the network's memory reads at a time: month, quarter or year. Flows are still
        learned for each of the basis's steps. A step shorter than the basis's replaces it.
    paths
        Training scenarios: by default as many as about 80 seconds of the engine give, from 512 to 8,192.
    baseline
        Whether to train a plain LSTM too, to compare.
    effort
        Train this many times as long as usual.
    seed
        For the scenarios and the first weights.
    workers
        Threads, progress, a cluster and a checkpoint for the engine's runs.
    """
    check_settings(effort, seed)
    started, workers = time.perf_counter(), workers or Workers()
    basis, stride = as_basis(basis), None
    if step is not None:
        asked = basis.replace(step=step)
        basis = asked if asked.length < basis.length else basis
        stride = round(asked.length / basis.length) if asked.length > basis.length else None
    engine = Engine(policies, basis)
    market, length, layout, steps = engine.basis.market, engine.basis.length, engine.layout, engine.steps
    if paths is None:
        paths = max(engine.affordable(46, 64, min(8192, _USUAL_STEPS // steps)), 512)
    if not _LEAST_PATHS <= paths <= _MOST_STEPS // steps:
        raise InputError(f"must be from {_LEAST_PATHS} to {_MOST_STEPS // steps:,} for {steps} steps.", "paths")
    random, tested = np.random.default_rng([seed, 3]), engine.affordable(8, 64, 2048 if steps < 200 else 1024)
    # Seeds are drawn, so that no later command's default seed meets these scenarios again.
    sources = {
        "risk_neutral": engine.scenarios(max(tested, 256), seed_from(random)),
        "real_world": engine.scenarios(max(tested, 128), seed_from(random), real_world=True),
    }
    truths = {
        "risk_neutral": engine.flows(sources["risk_neutral"], workers.part(0, 10), COMPANY_COMPONENTS),
        "real_world": engine.flows(sources["real_world"], workers.part(1, 10)),
    }
    short = engine.shortened(planning_horizon(engine))
    plans = sample_planning(market, length, min(max(tested, 256), 512), seed_from(random)).first(short.steps)
    planned = short.flows(plans, workers.silent, COMPANY_COMPONENTS)
    design = training_scenarios(market, length, steps, paths, random)
    flows = engine.flows(design, workers.part(2, 10, 3))
    fitted, plain = fit_with_baseline(
        layout,
        variables_of(design, layout.variables),
        flows,
        baseline,
        workers.part(5, 10, 5).progress,
        blend=[*engine.mix.values(), 0.0],
        smooth=len(engine.model.block) >= _SMOOTH,
        stride=stride,
        effort=effort,
        seed=seed,
    )
    validations = {name: _test(fitted.proxy, gather(source), truths[name]) for name, source in sources.items()}
    validations["planning"] = planning_validation(_test(fitted.proxy, plans, planned))
    about: dict[str, Any] = engine.record() | {
        "basis": stored_basis(engine.basis),
        "account_value": engine.accounts.sum(),
        "rules_revision": RULES_REVISION,
    }
    del about["assumptions"]["Scenarios"]
    reserves = _reserves(engine, fitted.proxy, gather(sources["real_world"]), truths["real_world"])
    figures = {"reserve": reserves, **engine.cost(), "seed": seed}
    compared = _test(plain, gather(sources["risk_neutral"]), truths["risk_neutral"]) if plain else None
    return finished(fitted, validations, compared, about, figures | {"seconds": time.perf_counter() - started})


def _test(proxy: Proxy, scenarios: Scenarios, truth: Floats) -> Validation:
    return validate_arrays(proxy, scenarios.ids, variables_of(scenarios, proxy.layout.variables), truth)


def _reserves(engine: Engine, proxy: Proxy, scenarios: Scenarios, truth: Floats) -> dict[str, Any]:
    """As `va reserve` defines them, with the error also as a share of the excess over cash surrender value."""
    floor = engine.model.cash_surrender_value()
    estimate = proxy.respond(variables_of(scenarios, proxy.layout.variables)).flows
    positions = [engine.discounted_position(scenarios.discount(), flows) for flows in (truth, estimate)]
    greatest = np.array([engine.greatest_deficiency(*position) for position in positions])
    reserves = scenario_reserves(greatest, engine.accounts.sum(), floor)
    tails = {name: tail_terms(reserves - floor, level).mean(axis=1) for name, level in LEVELS.items()}
    return {
        name: comparison(*(floor + excess)) | {"excess_over_cash_value": comparison(*excess)}
        for name, excess in tails.items()
    }
