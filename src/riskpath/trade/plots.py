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


def over_time(
    times: Array, series: Mapping[str, Floats], up: charts.Axis, lead: bool = True, reduce: Any = None
) -> Figure:
    """A long run is drawn at evenly spaced bars, or as `reduce` of each stretch between them."""
    starts = np.arange(0, len(times), -(-len(times) // _MOST_POINTS))
    ends = np.append(starts[1:], len(times)) - 1
    drawn = {
        name: (values[ends] if reduce is None else reduce.reduceat(values, starts)).tolist()
        for name, values in series.items()
    }
    figure = charts.lines(times[ends].astype(str).tolist(), drawn, charts.Axis(""), up, list(series)[: int(lead)])
    return figure.update_traces(line_width=1.5).update_yaxes(rangemode="normal", dtick=None)


def growth(times: Array, records: Mapping[str, Record]) -> Figure:
    curves = {name: record.equity for name, record in records.items()}
    return over_time(times, curves, charts.Axis("What 1 became", ",.3~r", log=np.ptp(list(curves.values())) > 3))


def underwater(times: Array, records: Mapping[str, Record]) -> Figure:
    return over_time(
        times,
        {name: record.underwater for name, record in records.items()},
        charts.Axis("Below the peak", ".1~%"),
        reduce=np.minimum,
    )


def equity_curves(run: "Backtest") -> Figure:
    return growth(run.times, run.records)


def price_curves(prices: Prices) -> Figure:
    return over_time(prices.times, dict(zip(prices.names, prices.close, strict=True)), charts.Axis("Price", ",.5~r"))


def positions_on_price(run: "Backtest") -> Figure:
    if len(run.positions) > 1:
        return over_time(
            run.times, dict(zip(run.prices.names, run.positions, strict=True)), charts.Axis("Weight", ".0%"), False
        )
    starts, close = np.arange(0, len(run.times), -(-len(run.times) // _MOST_POINTS)), run.prices.close[0, run.first :]
    sides = np.round(run.positions[0, starts])
    series = {
        name: (run.times[starts][sides == side].astype(str).tolist(), close[starts][sides == side])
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
    places = np.arange(1, len(run.member_sharpes) + 1)
    return charts.bars(
        places.tolist(),
        np.sort(run.member_sharpes),
        run.record.sharpe,
        "Their vote",
        charts.Axis("Seeds, from worst to best"),
        charts.Axis("Sharpe ratio", ".2f"),
    )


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
        samples.setdefault(trader, {})[group] = figures[figure]
    return charts.boxes(samples, charts.Axis(title, ".3~r"))
