"""The annuity charts, shared by `.plot()` and the reports."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from riskpath import charts
from riskpath.arrays import Floats
from riskpath.market.martingale import Martingale
from riskpath.va.columns import RIDERS, title_of
from riskpath.va.holder import Outcome

_YEAR = charts.Axis("Year")


def ranked(values: Floats, title: str) -> Figure:
    levels = np.linspace(0, 1, min(len(values), 500) + 1)
    lines = {title: np.quantile(values, levels)}
    return charts.lines(
        levels.tolist(), lines, charts.Axis("Scenarios, from best to worst", ".0%"), charts.money(title), [title]
    )


def yearly_flows(yearly: Mapping[str, Floats]) -> Figure:
    lines = {title_of(name): flows for name, flows in yearly.items()}
    return charts.lines(range(1, len(yearly["gmdb"]) + 1), lines, _YEAR, charts.money("Mean flow in the year"))


def key_rates(rho: Mapping[int, float]) -> Figure:
    return charts.lines(
        list(rho),
        {"Rho": list(rho.values())},
        charts.Axis("Key term, years"),
        charts.Axis("For one basis point", ",.4~r"),
        ["Rho"],
    )


def value_by_fee(tried: Mapping[float, float]) -> Figure:
    return charts.lines(
        list(tried), {"Value": list(tried.values())}, charts.Axis("Rider fee", ".2%"), charts.money("Value"), ["Value"]
    )


def holder_policy(outcome: Outcome, guarantee: float) -> Figure:
    shown = outcome.accounts <= 2.5
    names = ["Takes nothing", "Takes up to the contractual amount", "Takes more, with a penalty", "Surrenders"]
    accounts, left = guarantee * outcome.accounts[shown], guarantee * outcome.guarantees[1:]
    choices = outcome.choices[1:, shown]
    return charts.regions(
        accounts,
        left,
        choices,
        names[: max(choices.max() + 1, 3)],
        charts.money("Account"),
        charts.money("Guarantee left"),
    )


def account_and_bases(steps: Mapping[str, Any]) -> Figure:
    bases = {f"{rider.upper()} base": steps[f"{rider}_base"] for rider in RIDERS if steps[f"{rider}_base"].any()}
    return charts.lines(
        steps["years"], {"Account": steps["account_end"], **bases}, _YEAR, charts.money("For one policy"), ["Account"]
    )


def martingale_ratios(test: Martingale) -> Figure:
    lines = {title_of(name): [each.value for each in row] for name, row in test.ratios.items()}
    figure = charts.lines(test.years.tolist(), lines, _YEAR, charts.Axis("Discounted mean (should be 1)", ".3f"))
    return figure.update_yaxes(rangemode="normal")
