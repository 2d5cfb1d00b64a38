"""A proxy against the truth, on scenarios that it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.proxy.model import Layout, Proxy
from riskpath.results import Result, blank_where_nan
from riskpath.stats import known, tail_mean

TAILS = {"mean": 0.0, "cte70": 0.7, "cte95": 0.95, "cte98": 0.98}
_WORST = 3


def r_squared(truth: Floats, estimate: Floats, pooled: bool = False) -> Array:
    """Over scenarios, the last axis, and with `pooled` over the first too, each step about its own mean.

    It is NaN where the truth does not vary.
    """
    axes = (0, -1) if pooled else -1
    spread = np.sum((truth - truth.mean(axis=-1, keepdims=True)) ** 2, axis=axes)
    varies = spread > 1e-20 * np.sum(truth**2, axis=axes)
    return np.where(varies, 1 - np.sum((estimate - truth) ** 2, axis=axes) / np.where(varies, spread, 1), np.nan)


def r2_text(score: float | None) -> str:
    """Rounded down, so that it never claims more than was measured."""
    return f"{np.floor(score * 1e6) / 1e6:.4%}" if score is not None and np.isfinite(score) else "constant"


def comparison(truth: float, proxy: float) -> dict[str, float | None]:
    """The error is a share of the truth, and positive where the proxy is higher."""
    return {"exact": truth, "proxy": proxy, "error": (proxy - truth) / abs(truth) if truth else None}


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """`truth` and `estimate` are by step, component and scenario."""

    layout: Layout
    ids: Array
    discount: Floats
    truth: Floats
    estimate: Floats
    outside: Array

    def present_values(self) -> tuple[Floats, Floats]:
        """The truth's and the proxy's, by component and scenario, with the total last."""
        both = np.einsum("ts,ktcs->kcs", self.discount, np.stack([self.truth, self.estimate]))
        truth, estimate = np.concatenate([both, self.layout.total(both)[:, None]], axis=1)
        return truth, estimate

    @property
    def pv_r2(self) -> float:
        """Of the total's present value, or of its plain sum where no rate is known."""
        return float(r_squared(*self.present_values())[-1])

    def r2_by_step(self) -> Floats:
        """Of the total flow."""
        return r_squared(self.layout.total(self.truth), self.layout.total(self.estimate))

    def worst(self) -> Array:
        """The positions of the scenarios with the largest errors in present value."""
        truth, estimate = self.present_values()
        return np.argsort(-np.abs(estimate[-1] - truth[-1]), kind="stable")[:_WORST]

    def summary(self) -> dict[str, Any]:
        truth, estimate = self.present_values()
        by_step, batch = r_squared(self.truth, self.estimate), np.arange(len(self.ids))
        scores = zip(r_squared(truth, estimate), r_squared(self.truth, self.estimate, True), by_step.T, strict=False)
        key = "sum_r2" if self.layout.rate is None else "pv_r2"
        return {
            "scenarios": len(self.ids),
            "pv_r2": None,
            key: known(self.pv_r2),
            "r2_by_step": blank_where_nan(self.r2_by_step()),
            "components": {
                name: {key: known(whole), "flow_r2": known(flows), "r2_by_step": blank_where_nan(steps)}
                for name, (whole, flows, steps) in zip(self.layout.components, scores, strict=True)
            },
            "errors": {
                name: comparison(*(tail_mean(values[-1], level, batch).value for values in (truth, estimate)))
                for name, level in TAILS.items()
            },
            "worst": [{"scenario": self.ids[at], **comparison(truth[-1, at], estimate[-1, at])} for at in self.worst()],
            "outside_range": int(self.outside.sum()),
        }

    def table(self) -> dict[str, Any]:
        truth, estimate = self.present_values()
        return {"scenario": self.ids, "exact": truth[-1], "proxy": estimate[-1], "outside_range": self.outside}

    def plot(self) -> Any:
        from riskpath.proxy.plots import errors_by_value

        return errors_by_value(self)


def validate_arrays(proxy: Proxy, ids: Array, values: Floats, flows: Floats) -> Validation:
    layout, (estimate, outside) = proxy.layout, proxy.respond(values)
    shown = len(layout.components)
    return Validation(layout, ids, layout.discount(values), flows[:, :shown], estimate[:, :shown], outside)
