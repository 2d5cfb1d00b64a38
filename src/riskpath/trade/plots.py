"""The trading charts, shared by `.plot()` and the reports."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from plotly.graph_objects import Figure

from riskpath import charts
from riskpath.arrays import Array, Floats
from riskpath.market.prices import Prices
from riskpath.trade.account import Record

if TYPE_CHECKING:
    from riskpath.trade.backtest import Backtest
    from riskpath.trade.experiments import Experiment

_MOST_POINTS = 3000
_FEW_DECADES = 4


def over_time(
    times: Array, series: Mapping[str, Floats], up: charts.Axis, lead: bool = True, reduce: Any = None
) -> Figure:
    """A long run is drawn at evenly spaced bars, or as `reduce` of each stretch between them."""
    starts = np.arange(0, len(times), -(-len(times) // _MOST_POINTS))
    ends = np.append(starts[1:], len(times)) - 1
    drawn = {}
    for name, values in series.items():
        # A series may end early.
        own_starts = starts[starts < len(values)]
        own_ends = np.minimum(ends[: len(own_starts)], len(values) - 1)
        drawn[name] = (values[own_ends] if reduce is None else reduce.reduceat(values, own_starts)).tolist()
    figure = charts.lines(times[ends].astype(str).tolist(), drawn, charts.Axis(""), up, list(series)[: int(lead)])
    return figure.update_traces(line_width=1.5).update_yaxes(rangemode="normal", dtick=None)


def growth(records: Mapping[str, Record]) -> Figure:
    """What 1 became in each record. The line of one that was wiped out ends there."""
    curves = {name: record.equity for name, record in records.items()}
    values = np.concatenate(list(curves.values()))
    # A log scale cannot show nothing left.
    logarithmic = bool(np.ptp(values) > 3 and values.min() > 0)
    figure = over_time(_longest(records), curves, charts.Axis("What 1 became", ",.3~r", log=logarithmic))
    if logarithmic and np.ptp(np.log10(values)) < _FEW_DECADES:
        # Plotly would label every digit, and the labels would overlap. This labels 1, 2 and 5.
        figure.update_yaxes(dtick="D2")
    return figure


def underwater(records: Mapping[str, Record]) -> Figure:
    falls = {name: record.underwater for name, record in records.items()}
    return over_time(_longest(records), falls, charts.Axis("Below the peak", ".1~%"), reduce=np.minimum)


def _longest(records: Mapping[str, Record]) -> Array:
    return max((record.times for record in records.values()), key=len)


def equity_curves(run: "Backtest") -> Figure:
    return growth(run.records)


def price_curves(prices: Prices) -> Figure:
    return over_time(prices.times, dict(zip(prices.names, prices.close, strict=True)), charts.Axis("Price", ",.5~r"))


def positions_on_price(run: "Backtest") -> Figure:
    times = run.record.times
    chosen = run.positions[:, : len(times)]
    if len(chosen) > 1:
        return over_time(times, dict(zip(run.prices.names, chosen, strict=True)), charts.Axis("Weight", ".0%"), False)
    starts, close = np.arange(0, len(times), -(-len(times) // _MOST_POINTS)), run.prices.close[0, run.first :]
    sides = np.round(chosen[0, starts])
    series = {
        name: (times[starts][sides == side].astype(str).tolist(), close[starts][sides == side])
        for side, name in ((1, "Long"), (-1, "Short"), (0, "In cash"))
        if side in sides
    }
    figure = charts.points(series, charts.Axis(""), charts.Axis("Price", ",.5~r"))
    return (
        figure.update_traces(marker_size=3, marker_opacity=1)
        .update_yaxes(rangemode="normal")
        .update_layout(showlegend=True, legend_itemsizing="constant")
    )


def turnover(run: "Backtest") -> Figure:
    totals = {
        name: record.traded.cumsum() for name, record in run.records.items() if name in ("Trader", "Moving average")
    }
    return over_time(run.times, totals, charts.Axis("Wealth traded so far, in multiples", ",.3~r"))


def by_cost(run: "Backtest") -> Figure:
    holding = [run.baselines["buy_and_hold"].sharpe] * len(run.by_cost)
    series = {"Trader": [record.sharpe for record in run.by_cost.values()], "Buy and hold": holding}
    return charts.lines(
        list(run.by_cost), series, charts.Axis("Cost", ".3~%"), charts.Axis("Sharpe ratio", ".2f"), ["Trader"]
    )


def members(run: "Backtest") -> Figure:
    """For a run that was not wiped out. Members that were have no ratio to draw."""
    sharpes = np.sort([sharpe for sharpe in run.member_sharpes if sharpe is not None])
    across = charts.Axis("Seeds, from worst to best")
    places = list(range(1, len(sharpes) + 1))
    return charts.bars(places, sharpes, run.record.standing, "Their vote", across, charts.Axis("Sharpe ratio", ".2f"))


def influence(run: "Backtest") -> Figure:
    return charts.heat(run.trader.starts.astype(str).tolist(), run.influence, charts.Axis("Fitted on"))


def validation_curves(curves: Mapping[int, list[float]]) -> Figure:
    series = {f"Window of {window}": curve for window, curve in curves.items()}
    return charts.lines(
        range(1, max(map(len, curves.values())) + 1),
        series,
        charts.Axis("Round"),
        charts.Axis("Mean return on validation entries", ".2%"),
    )


def spread_over_runs(found: "Experiment", figure: str, title: str) -> Figure:
    samples: dict[str, dict[str, list[float]]] = {}
    for (group, trader), figures in found.runs.items():
        samples.setdefault(trader, {})[group] = [value for value in figures[figure] if value is not None]
    return charts.boxes(samples, charts.Axis(title, ".3~r"))
