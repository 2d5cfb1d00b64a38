"""Learning from, answering and checking against files: what `proxy fit`, `predict` and `validate` do."""

import hashlib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.labels import words
from riskpath.files.layout import Rate
from riskpath.files.long_table import STEP_LENGTHS, long_index
from riskpath.files.table import TableSource
from riskpath.market.scenarios import gather
from riskpath.parallel import Workers
from riskpath.proxy.model import Layout, ModelLike, Proxy, as_proxy, range_record
from riskpath.proxy.studies.liability import basis_of, point_out_old_rules, stored_basis, variables_of
from riskpath.proxy.tables import Series, positions_in, read_series
from riskpath.proxy.training import Training, check_settings, finished, fit_with_baseline, origin
from riskpath.proxy.validation import Validation, validate_arrays
from riskpath.results import Result
from riskpath.va.basis import Basis
from riskpath.va.inputs import BasisLike, GivenScenarios, as_basis, as_source
from riskpath.va.projection import MAX_FLOWS

LEAST_SCENARIOS, _MOST_HELD_OUT = 50, 2000
_SHORT_RATE = Rate(0.5, 0.5, (0.9, 0.9))
_TOTAL = re.compile(r"(total|net|total net|net total)( (cash ?flows?|cf|flows?))?")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    layout: Layout
    ids: Array
    flows: Floats
    """By step, component and scenario."""
    outside: Array
    """Whether each scenario leaves the training range."""
    record: dict[str, Any]

    def table(self) -> dict[str, Any]:
        columns = {name: self.flows[:, index].T.ravel() for index, name in enumerate(self.layout.components)}
        return long_index(self.ids, len(self.flows)) | columns

    def summary(self) -> dict[str, Any]:
        means = dict(zip(self.layout.components, self.flows.sum(axis=0).mean(axis=1), strict=True))
        sizes = {"scenarios": len(self.ids), "steps": len(self.flows)}
        return {**sizes, "mean_sums": means, "outside_scenarios": self.ids[self.outside], **self.record}

    def plot(self) -> Any:
        from riskpath.proxy.plots import mean_flows

        return mean_flows(self.layout, self.flows)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    validation: Validation
    record: dict[str, Any]

    def table(self) -> dict[str, Any]:
        return self.validation.table()

    def summary(self) -> dict[str, Any]:
        return self.validation.summary() | self.record

    def plot(self) -> Any:
        return self.validation.plot()


def fit(
    scenarios: TableSource,
    cash_flows: TableSource,
    *,
    rate: str | None = None,
    step: str | None = None,
    subtract: Sequence[str] = (),
    total: str | None = None,
    basis: BasisLike | None = None,
    baseline: bool = True,
    effort: float = 1.0,
    seed: int = 0,
    workers: Workers | None = None,
) -> Training:
    """Learn any model from its exports. A tenth of the scenarios are kept back to validate it.

    `rate` names the column to discount at, and `step` is month, quarter or year. The total is the column `total`, or
    the sum of the components less those in `subtract`. With a `basis`, the scenarios are read as the engine reads them,
    and the proxy can run the studies on that basis's market.
    """
    check_settings(effort, seed)
    started, chosen = time.perf_counter(), None if basis is None else as_basis(basis)
    if chosen and (rate or step):
        raise InputError("gives the rate and the step, so leave those out.", "basis")
    given, flows = _engine_series(scenarios, chosen) if chosen else read_series(scenarios), read_series(cash_flows)
    given = given.pick(positions_in(given, flows))
    if len(given.ids) < LEAST_SCENARIOS:
        raise InputError(f"has {len(given.ids)} scenarios, and a proxy needs {LEAST_SCENARIOS} or more.", given.name)
    layout = _layout(
        given,
        flows,
        "short_rate" if chosen else rate,
        step,
        _signs(flows, total, [subtract] if isinstance(subtract, str) else subtract),
    )
    # By id, so that the order of the rows does not matter.
    order = np.argsort(given.ids)[np.random.default_rng([seed, 2]).permutation(len(given.ids))]
    held, kept = np.split(order, [min(len(order) // 10, _MOST_HELD_OUT)])
    progress = workers.progress if workers else None
    fitted, plain = fit_with_baseline(
        layout, given.values[..., kept], flows.values[..., kept], baseline, progress, effort=effort, seed=seed
    )
    held = np.sort(held)[unseen(fitted.proxy, given.pick(np.sort(held)))]
    tests = given.ids[held], given.values[..., held], flows.values[..., held]
    about = {
        "assumptions": {"Learned from": f"{given.title} and {flows.title}", "Variables": ", ".join(given.columns)},
        "input_hashes": {"scenarios": _digest(given), "cash flows": _digest(flows)},
        "basis": chosen and stored_basis(chosen),
    }
    validations = {"held_out": validate_arrays(fitted.proxy, *tests)}
    figures = {"seed": seed, "seconds": time.perf_counter() - started}
    return finished(fitted, validations, validate_arrays(plain, *tests) if plain else None, about, figures)


def predict(model: ModelLike, scenarios: GivenScenarios, *, workers: Workers | None = None) -> Prediction:
    """Flows by component for each given scenario, which may stop short of the trained horizon."""
    proxy = as_proxy(model)
    given, shown = scenarios_for(proxy, scenarios), len(proxy.layout.components)
    if given.values[:, 0].size * shown > MAX_FLOWS:
        raise InputError(f"would give more than the limit of {MAX_FLOWS:,} flows. Split it.", given.name)
    # Compiles off the clock.
    proxy.respond(given.values[..., :1])
    started = time.perf_counter()
    flows, outside = proxy.respond(given.values, workers)
    record = {"prediction_seconds": time.perf_counter() - started, **_record(proxy, outside)}
    return Prediction(proxy.layout, given.ids, flows[:, :shown], outside, record)


def validate(model: ModelLike, scenarios: GivenScenarios, cash_flows: TableSource) -> Comparison:
    """Against the full model's flows on further scenarios. Any that the proxy was trained on are left out."""
    proxy = as_proxy(model)
    given, flows = scenarios_for(proxy, scenarios), read_series(cash_flows, proxy.layout.components)
    given = given.pick(positions_in(given, flows))
    fresh = unseen(proxy, given)
    validation = validate_arrays(proxy, given.ids[fresh], given.values[..., fresh], flows.values[..., fresh])
    return Comparison(validation, _record(proxy, validation.outside))


def scenarios_for(proxy: Proxy, scenarios: Any) -> Series:
    """The proxy's variables, read in the way that its training scenarios were."""
    variables = proxy.layout.variables
    point_out_old_rules(proxy)
    if proxy.about.get("basis"):
        given = _engine_series(scenarios, basis_of(proxy), variables)
    else:
        given = read_series(scenarios, variables)
    if given.length and proxy.layout.length and given.length != proxy.layout.length:
        months = f"{12 * given.length:g} months, and the proxy's are {12 * proxy.layout.length:g}"
        raise InputError(f"has steps of {months}.", given.name)
    proxy.check_steps(len(given.values), given.name)
    return given


def unseen(proxy: Proxy, given: Series) -> Array:
    fresh = ~proxy.has_seen(given.values)
    if fresh.sum() < 2:
        raise InputError("needs at least two scenarios that the proxy was not trained on.", given.name)
    if not fresh.all():
        warn(f"{given.name}: left {np.sum(~fresh):,} scenarios out of the test, as the proxy was trained on them.")
    return fresh


def _engine_series(scenarios: Any, basis: Basis, variables: Sequence[str] | None = None) -> Series:
    made = gather(as_source(scenarios, basis))
    columns = tuple(variables or [*(f"{fund}_return" for fund in made.funds), "short_rate"])
    return Series(made.description, columns, made.ids, variables_of(made, columns), made.length)


def _layout(given: Series, flows: Series, rate: str | None, step: str | None, signs: list[float]) -> Layout:
    if step is not None and words(step) not in STEP_LENGTHS:
        raise InputError(f"must be month, quarter or year, not {step!r}.", "step")
    told, length = given.length or flows.length, STEP_LENGTHS[words(step)] if step else None
    if told and length and told != length:
        raise InputError(f"is {step}, but the files count in steps of {12 * told:g} months.", "step")
    if rate is None:
        return Layout(given.columns, flows.columns, tuple(signs), length=told or length)
    if not (told or length):
        raise InputError("needs the length of a step too: give step as month, quarter or year.", "rate")
    column = given.position(rate, "rate")
    name, rates = given.columns[column], given.values[:, column]
    typical, marked = np.quantile(np.abs(rates), 0.9), bool(_SHORT_RATE.unit_in(name))
    if typical > 50:
        raise InputError(f"{name} reaches {typical:.4g}, which is no yearly rate.", "rate")
    # A factor starts near 1, and then stays just beside it or goes one way on every path.
    moves = np.diff(rates, axis=0)
    steady = np.all(np.abs(rates - 1) < 0.2) or max(np.mean(moves < 0), np.mean(moves > 0)) > 0.9
    if not marked and abs(np.median(rates[0]) - 1) < 0.1 and steady:
        raise InputError(
            f"{name} looks like a discount or growth factor. Give a yearly rate; if it is one, put % in its name.",
            "rate",
        )
    is_large = bool(_SHORT_RATE.looks_like_percent(rates))
    if (percent := marked or is_large) and not (marked and is_large):
        warn(f"{given.name}: read {name} as percent. It reaches {typical:.3g}.")
    return Layout(given.columns, flows.columns, tuple(signs), (), told or length, given.columns[column], 100.0**percent)


def _signs(flows: Series, total: str | None, subtract: Sequence[str]) -> list[float]:
    """Each column's part in the total. A column that sums up others must not be added to them."""
    totals = [name for name in flows.columns if _TOTAL.fullmatch(words(name))] if total is None else [total]
    if len(totals) > 1:
        raise InputError(f"{flows.title} has {' and '.join(totals)}. Name the one to use.", "total")
    if totals and subtract:
        raise InputError(f"has no part to play, as the column {totals[0]} is the total.", "subtract")
    if totals:
        return np.eye(len(flows.columns))[flows.position(totals[0], "total")].tolist()
    signs, sample = np.ones(len(flows.columns)), flows.values[..., :50].swapaxes(1, 2).reshape(-1, len(flows.columns))
    for column, name in enumerate(flows.columns):
        if not re.search(r"total|\b(net|sum|all)\b", words(name)):
            continue
        others = sample[:, (np.arange(len(signs)) != column) & (signs != 0)]
        parts = np.linalg.lstsq(others, sample[:, column])[0].round().clip(-1, 1)
        miss = np.abs(others @ parts - sample[:, column]).sum()
        if miss < 0.005 * np.abs(sample[:, column]).sum():
            warn(
                f"{flows.name}: left {name} out of the total, as it sums up other columns. To make it the total, name "
                "it with --total."
            )
            signs[column] = 0
    signs[[flows.position(name, "subtract") for name in subtract]] = -1
    return signs.tolist()


def _record(proxy: Proxy, outside: Array) -> dict[str, Any]:
    return {"seed": None, **range_record(int(outside.sum()), len(outside)), **origin(proxy)}


def _digest(series: Series) -> str:
    return hashlib.sha256(series.values.tobytes()).hexdigest()
