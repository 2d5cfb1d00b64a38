"""Risk-neutral valuation by the proxy, and with the proxy as a control variate for the full model.

The mean of the proxy over many scenarios, plus the mean of the full model less the proxy over a few, is unbiased
however poor the proxy. The better it is, the less the few add to the error.
"""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.table import TableSource
from riskpath.market import Scenarios
from riskpath.market.martingale import check_risk_neutral
from riskpath.market.scenarios import gather
from riskpath.market.shocks import BATCHES
from riskpath.parallel import Workers
from riskpath.proxy.exports import scenarios_for, unseen
from riskpath.proxy.model import Layout, ModelLike, as_proxy, range_record
from riskpath.proxy.studies.design import seed_from
from riskpath.proxy.studies.liability import Learned, basis_of, variables_of
from riskpath.proxy.studies.traded import market_of
from riskpath.proxy.tables import positions_in, read_series
from riskpath.proxy.training import origin
from riskpath.proxy.validation import Validation, validate_arrays
from riskpath.results import Result
from riskpath.stats import Estimate, batch_mean, estimates_table, known
from riskpath.va.inputs import GivenScenarios, Policies
from riskpath.va.kernel import COMPANY_COMPONENTS

_MOST_RUNS_BY_STEPS = 4_000_000
_STEPS_AT_ONCE = 1_000_000


class Control(NamedTuple):
    """What the full model's runs add."""

    validation: Validation
    proxy_alone: Estimate
    interval: tuple[float, float]
    """95% confidence, for the unbiased value."""
    runs_saved: float | None
    """How many times as many runs the full model alone would need for the same standard error."""


@dataclass(frozen=True, eq=False, repr=False)
class Valuation(Result):
    value: float
    standard_error: float
    """Without a `control`, it leaves out the proxy's own error."""
    components: dict[str, Estimate]
    present_values: Floats
    """The proxy's, by scenario."""
    control: Control | None
    record: dict[str, Any]

    def summary(self) -> dict[str, Any]:
        control = self.control and {
            "engine_runs": len(self.control.validation.ids),
            "proxy_alone": self.control.proxy_alone.summary(),
            "confidence_interval": self.control.interval,
            "runs_saved": self.control.runs_saved,
            "pv_r2": known(self.control.validation.pv_r2),
        }
        components = {name: estimate.summary() for name, estimate in self.components.items()}
        values = Estimate(self.value, self.standard_error).summary() | {"components": components}
        return {**values, "paths": len(self.present_values), "control_variate": control, **self.record}

    def table(self) -> dict[str, Any]:
        return estimates_table("component", {**self.components, "value": Estimate(self.value, self.standard_error)})

    def plot(self) -> Any:
        from riskpath.va.plots import ranked

        return ranked(self.present_values, "Present value")


def value(
    model: ModelLike,
    *,
    paths: int | None = None,
    check: "Policies | None" = None,
    engine_runs: int = 256,
    seed: int = 0,
    workers: Workers | None = None,
) -> Valuation:
    """On risk-neutral scenarios from the proxy's basis. With `check`, the engine runs those policies on
    `engine_runs` more, and the value is unbiased."""
    started, learned, workers = time.perf_counter(), Learned(model), workers or Workers()
    layout, engine = learned.layout, None if check is None else learned.engine(check)
    if not BATCHES <= engine_runs <= _MOST_RUNS_BY_STEPS // learned.steps:
        raise InputError(f"must be from {BATCHES} to {_MOST_RUNS_BY_STEPS // learned.steps:,}.", "engine runs")

    def reduce(scenarios: Scenarios, flows: Floats) -> Floats:
        return _present_values(layout, scenarios.discount(), flows)

    usual = 2 ** (14 + 2 * bool(engine) + (learned.steps <= 150))
    many = learned.scenarios(usual if paths is None else paths, seed)
    present, tested, batch = learned.run(many, reduce, workers.part(0, 1 + bool(engine))), None, None
    if engine is not None:
        few = learned.scenarios(engine_runs, seed_from(np.random.default_rng([seed, 4])))
        truth, batch = engine.flows(few, workers.part(1, 2), COMPANY_COMPONENTS), few.batch
        tested = validate_arrays(learned.proxy, few.ids, variables_of(gather(few), layout.variables), truth)
    record = learned.record() | {"seed": seed, "real_world": False, "seconds": time.perf_counter() - started}
    return _valuation(layout, present, many.batch, tested, batch, record)


def value_files(
    model: ModelLike,
    scenarios: GivenScenarios,
    cash_flows: "TableSource | None" = None,
    *,
    real_world: bool = False,
    workers: Workers | None = None,
) -> Valuation:
    """The mean present value over your own scenarios.

    Parameters
    ----------
    model
        A proxy, or its file.
    scenarios
        They are taken to be independent and equally likely, and must pass the martingale test.
    cash_flows
        The full model's, for some scenarios chosen at random and not trained on. They make the value unbiased.
    real_world
        The scenarios have risk premia. The result is then an expected present value, and no market value.
    workers
        Threads and progress.
    """
    proxy = as_proxy(model)
    layout, given = proxy.layout, scenarios_for(proxy, scenarios)
    if layout.rate is None:
        raise InputError("was fitted with no rate, so it cannot discount. Fit it with one.", "the proxy")
    if len(given.values) < proxy.steps:
        raise InputError(f"has {len(given.values)} steps, and a value needs all {proxy.steps}.", given.name)
    market = market_of(proxy, given)
    if not real_world:
        check_risk_neutral(market, market.funds, basis_of(proxy).market.yields if proxy.about.get("basis") else None)
    tested = None
    if cash_flows is not None:
        flows = read_series(cash_flows, layout.components)
        few = given.pick(positions_in(given, flows, every=False))
        fresh = unseen(proxy, few)
        tested = validate_arrays(proxy, few.ids[fresh], few.values[..., fresh], flows.values[..., fresh])
    present, outside = [], 0
    for values in np.array_split(given.values, -(-given.values[:, 0].size // _STEPS_AT_ONCE), axis=-1):
        response = proxy.respond(values, workers)
        present.append(_present_values(layout, layout.discount(values), response.flows))
        outside += int(response.outside.sum())
    about = {"seed": None, "real_world": real_world, "rates_certain": market.rates_certain}
    record = about | range_record(outside, market.count) | origin(proxy)
    return _valuation(layout, np.hstack(present), market.batch, tested, tested and np.arange(len(tested.ids)), record)


def _present_values(layout: Layout, discount: Floats, flows: Floats) -> Floats:
    """By scenario, for each component in the total, and last the total."""
    present = np.einsum("ts,tcs->cs", discount, flows[:, : len(layout.signs)])
    return np.vstack([present, np.array(layout.signs) @ present])


def _valuation(
    layout: Layout,
    present: Floats,
    batch: Array,
    tested: Validation | None,
    tested_batch: Array,
    record: dict[str, Any],
) -> Valuation:
    estimates, control = [batch_mean(row, batch) for row in present], None
    if tested is not None:
        from scipy.special import stdtrit

        alone, misses = estimates[-1], _present_values(layout, tested.discount, tested.truth - tested.estimate)
        corrections = [batch_mean(row, tested_batch) for row in misses]
        estimates = [
            Estimate(many.value + few.value, float(np.hypot(many.standard_error, few.standard_error)))
            for many, few in zip(estimates, corrections, strict=True)
        ]
        mean, error = estimates[-1]
        reach = float(stdtrit(min(batch.max(), tested_batch.max()), 0.975)) * error
        # The full model's scenarios scatter as the proxy's do, so as many runs would give it the same error.
        saved = len(batch) * (alone.standard_error / error) ** 2 / len(tested_batch) if error else None
        control = Control(tested, alone, (mean - reach, mean + reach), saved)
    components = dict(zip(layout.components, estimates[:-1], strict=False))
    return Valuation(*estimates[-1], components, present[-1], control, record)
