"""Cash-flow testing: realised flows along planning scenarios of twenty quarters."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.files.long_table import long_index
from riskpath.market.planning import QUARTERS
from riskpath.parallel import Workers
from riskpath.proxy.model import Layout, ModelLike
from riskpath.proxy.studies.liability import Learned, Liability
from riskpath.proxy.validation import Validation, r_squared
from riskpath.results import Result, blank_where_nan
from riskpath.va.inputs import Policies
from riskpath.va.kernel import COMPANY_COMPONENTS
from riskpath.va.scenario_sets import planning_scenarios


@dataclass(frozen=True, eq=False, repr=False)
class CashFlowTest(Result):
    layout: Layout
    """Its step is a quarter, or a year if the proxy's is."""
    ids: Array
    flows: Floats
    """By period, component and scenario."""
    exact: Floats | None
    outgo: Floats
    """Each component's sign in the net flow."""
    record: dict[str, Any]

    @property
    def period(self) -> str:
        return "year" if self.layout.length == 1 else "quarter"

    @property
    def worst(self) -> int:
        """The position of the scenario that costs most."""
        return int(self.layout.total(self.flows).sum(axis=0).argmax())

    def scores(self) -> dict[str, Floats]:
        """R² in each period: of the total, and of the net flow of all components."""
        if self.exact is None:
            return {}
        return {
            "r2_by_period": r_squared(self.layout.total(self.exact), self.layout.total(self.flows)),
            "net_r2_by_period": r_squared(self.outgo @ self.exact, self.outgo @ self.flows),
        }

    def summary(self) -> dict[str, Any]:
        total = self.layout.total(self.flows)
        spread = {"lowest": total.min(axis=1), "median": np.median(total, axis=1), "highest": total.max(axis=1)}
        about = {"scenarios": len(self.ids), "period": self.period, "worst_scenario": self.ids[self.worst]}
        scores = {name: blank_where_nan(score) for name, score in self.scores().items()}
        return {**about, "total": spread, **scores, **self.record}

    def table(self) -> dict[str, Any]:
        both = {"": self.flows} | ({} if self.exact is None else {"exact_": self.exact})
        return long_index(self.ids, len(self.flows)) | {
            prefix + name: flows[:, index].T.ravel()
            for prefix, flows in both.items()
            for index, name in enumerate(self.layout.components)
        }

    def plot(self) -> Any:
        from riskpath.proxy.studies.plots import planned_flows

        return planned_flows(self)


def cash_flow_test(
    model: ModelLike,
    paths: int | Sequence[Mapping[str, Any]] = 256,
    *,
    check: "Policies | None" = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> CashFlowTest:
    """`paths` is a number to spread over the six planning factors, or each path's factors. With `check`, the engine
    runs those policies on the same paths."""
    started, learned, workers = time.perf_counter(), Learned(model), workers or Workers()
    engine = None if check is None else learned.engine(check).shortened(planning_horizon(learned))
    plans = planning_scenarios(learned.basis, paths, seed=seed).first(planning_horizon(learned))
    layout, length = learned.layout, learned.basis.length
    flows = _by_quarter(learned.flows(plans, workers)[:, : len(layout.components)], length)
    exact = None if engine is None else _by_quarter(engine.flows(plans, workers, COMPANY_COMPONENTS), length)
    record = learned.record() | {"seed": plans.seed, "seconds": time.perf_counter() - started}
    return CashFlowTest(replace(layout, length=max(length, 0.25)), plans.ids, flows, exact, learned.outgo, record)


def planning_horizon(liability: Liability) -> int:
    return min(QUARTERS // 4 * liability.per_year, liability.steps)


def planning_validation(tested: Validation) -> Validation:
    """The same by quarter, where its steps are months."""
    length = tested.layout.length or 1.0
    merged = max(round(0.25 / length), 1)
    ends = np.minimum(np.arange(merged, len(tested.truth) + merged, merged), len(tested.truth)) - 1
    truth, estimate = _by_quarter(tested.truth, length), _by_quarter(tested.estimate, length)
    layout = replace(tested.layout, length=length * merged)
    return replace(tested, layout=layout, discount=tested.discount[ends], truth=truth, estimate=estimate)


def _by_quarter(flows: Floats, length: float) -> Floats:
    return np.add.reduceat(flows, range(0, len(flows), max(round(0.25 / length), 1)))
