"""The studies' charts, shared by `.plot()` and the reports."""

import numpy as np
from plotly.graph_objects import Figure

from riskpath import charts
from riskpath.arrays import Floats
from riskpath.proxy.plots import amount, step_axis
from riskpath.proxy.studies.cash_flows import CashFlowTest
from riskpath.proxy.studies.distribution import PERCENTILES, Nested
from riskpath.proxy.studies.forecasting import Forecast
from riskpath.proxy.studies.hedging import Hedge

_YEAR = charts.Axis("Year")


def planned_flows(result: CashFlowTest) -> Figure:
    rows = np.percentile(result.layout.total(result.flows), PERCENTILES, axis=1)
    periods = range(1, rows.shape[1] + 1)
    return charts.fan(periods, rows, PERCENTILES, step_axis(result.layout), amount("Total flow"), "paths")


def value_by_year(result: Forecast) -> Figure:
    estimates = ({"Brute force": result.exact} if result.exact else {}) | {"Proxy": result.values}
    lines = {name: [each.value for each in row] for name, row in estimates.items()}
    assets = {"Backing assets": result.balance["backing_assets"]}
    return charts.lines(range(len(result.values)), lines | assets, _YEAR, amount("Value"), list(lines))


def value_fan(result: Nested) -> Figure:
    today = np.full((1, len(result.batch)), result.value)
    return fan_by_year([0, *result.years], np.vstack([today, result.values]), "Value")


def fan_by_year(years: list[int], figures: Floats, title: str) -> Figure:
    return charts.fan(years, np.percentile(figures, PERCENTILES, axis=1), PERCENTILES, _YEAR, amount(title), "paths")


def ranked_losses(result: Hedge) -> Figure:
    levels = np.linspace(0, 1, 501)
    lines = {kind.title(): np.quantile(losses, levels) for kind, losses in result.losses.items()}
    across = charts.Axis("Paths, from best to worst", ".0%")
    return charts.lines(levels.tolist(), lines, across, amount("Present value of the run-off's cost"), list(lines))
