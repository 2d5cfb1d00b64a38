"""A proxy against the truth, shared by `.plot()` and the reports."""

from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure

from riskpath import charts
from riskpath.arrays import Floats
from riskpath.files.long_table import STEP_LENGTHS
from riskpath.proxy.model import Layout
from riskpath.proxy.validation import Validation, r_squared

_MOST_POINTS = 2000


def amount(title: str) -> charts.Axis:
    """Another model's flows may be billions, or fractions of one policy."""
    return charts.Axis(title, ",.4~r")


def step_axis(layout: Layout) -> charts.Axis:
    return charts.Axis(next((name.title() for name, length in STEP_LENGTHS.items() if length == layout.length), "Step"))


def errors_by_value(validation: Validation, baseline: Validation | None = None) -> Figure:
    series = {}
    for name, each in (("Proxy", validation), ("Plain LSTM", baseline)):
        if each is not None:
            truth, estimate = (values[-1, :_MOST_POINTS] for values in each.present_values())
            series[name] = (truth, estimate - truth)
    measure = "present value" if validation.layout.rate else "sum of flows"
    return charts.points(series, amount(f"The full model's {measure}"), amount("Error; positive is too high"))


def unexplained_by_step(validation: Validation) -> Figure:
    scores = dict(zip(validation.layout.components, r_squared(validation.truth, validation.estimate).T, strict=True))
    scores = {name: row for name, row in scores.items() if np.isfinite(row).any()} | {"All": validation.r2_by_step()}
    lines = {name: np.clip(1 - row, 1e-8, 10) for name, row in scores.items()}
    up = charts.Axis("1 - R² (lower is better)", ".0e", log=True)
    return charts.lines(range(1, len(validation.truth) + 1), lines, step_axis(validation.layout), up, ["All"])


def path_against_truth(layout: Layout, truth: Floats | None, estimate: Floats, title: str = "Total flow") -> Figure:
    lines = {"Proxy": estimate} if truth is None else {"Full model": truth, "Proxy": estimate}
    figure = charts.lines(range(1, len(estimate) + 1), lines, step_axis(layout), amount(title), list(lines))
    return figure.update_layout(height=300)


def mean_flows(layout: Layout, flows: Floats, title: str = "Mean flow") -> Figure:
    lines = dict(zip(layout.components, flows.mean(axis=2).T, strict=True))
    return charts.lines(range(1, len(flows) + 1), lines, step_axis(layout), amount(title))


def learning_curve(errors: Sequence[float]) -> Figure:
    up = charts.Axis("Tuning error, in standard deviations", log=True)
    return charts.lines(range(len(errors)), {"Error": errors}, charts.Axis("Round of training"), up, ["Error"])
