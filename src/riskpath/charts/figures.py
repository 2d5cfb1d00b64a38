"""Lines, points, fans, bars and regions."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from riskpath.arrays import Array, Floats

_BLUE, _RED, _INK = "#1f5fa8", "#d1342f", "#222"
# Okabe and Ito's colours, which readers with any colour vision can tell apart.
_OTHERS = ("#56b4e9", "#0072b2", "#e69f00", "#009e73", "#8c8c8c", "#cc79a7", "#8a6d3b")


class Axis(NamedTuple):
    title: str
    format: str = ""
    log: bool = False


def money(title: str) -> Axis:
    return Axis(title, ",.0f")


def lines(
    x: Sequence[float], series: Mapping[str, Array], across: Axis, up: Axis, leading: Sequence[str] = ()
) -> Figure:
    """Up to two `leading` series are drawn boldly and on top, the second dashed so that both show where they agree."""
    bold = dict(zip(leading, ({"color": _INK, "width": 3.5}, {"color": _RED, "width": 3, "dash": "dot"}), strict=False))
    colours = cycle(_OTHERS)
    traces = [
        _line(
            x,
            y,
            name,
            line=bold.get(name) or {"color": next(colours), "width": 1.6},
            zorder=int(name in bold),
        )
        for name, y in series.items()
    ]
    return _figure(traces, across, up)


def points(series: Mapping[str, tuple[Array, Array]], across: Axis, up: Axis) -> Figure:
    """Each series is its x and its y. The first is drawn on top."""
    traces = [
        _line(x, y, name, mode="markers", marker={"color": colour, "size": 5, "opacity": 0.7}, zorder=-index)
        for index, ((name, (x, y)), colour) in enumerate(zip(series.items(), cycle((_BLUE, *_OTHERS[2:]))))
    ]
    return _figure(traces, across, up).update_layout(hovermode="closest", showlegend=len(series) > 1)


def fan(
    x: Sequence[int], rows: Floats, percentiles: Sequence[int], across: Axis, up: Axis, of: str = "lives"
) -> Figure:
    """Bands between matching low and high percentiles, around the middle one."""
    traces = []
    for band in range(len(rows) // 2):
        edge = {"line": {"width": 0, "color": _BLUE}, "legendgroup": str(band)}
        for row, fill in ((band, None), (-1 - band, "tonexty")):
            hover = f"{percentiles[row]}% have less than %{{y}}<extra></extra>"
            name = f"{percentiles[-1 - band] - percentiles[band]}% of {of}"
            shade = {"fill": fill, "fillcolor": f"rgba(31, 95, 168, {0.15 * (band + 1):.2f})"}
            traces.append(_line(x, rows[row], name, showlegend=bool(fill), hovertemplate=hover, **edge, **shade))
    traces.append(_line(x, rows[len(rows) // 2], "Median", line={"color": _BLUE, "width": 3}))
    return _figure(traces, across, up)


def bars(x: Sequence[int], heights: Floats, threshold: float, label: str, across: Axis, up: Axis) -> Figure:
    """Bars against a labelled level, in red where they do not reach it."""
    colours = np.where(heights < threshold, _RED, _BLUE).tolist()
    columns = {
        "type": "bar",
        "x": list(x),
        "y": heights.tolist(),
        "marker": {"color": colours},
        "name": up.title,
    }
    level = _line([x[0] - 0.5, x[-1] + 0.5], [threshold] * 2, label, line={"color": _INK}, hoverinfo="skip")
    return _figure([columns | {"showlegend": False}, level], across, up)


def regions(
    x: Array, y: Array, kinds: Array, names: Sequence[str], across: Axis, up: Axis, marks: "Array | None" = None
) -> Figure:
    """`kinds[y, x]` indexes `names`, with NaN for no cell. Cells where `marks` is true get a cross."""
    shades = ("#dbe7f5", "#6fa3d8", "#f2c572", "#d9827f")
    scale = [[(index + edge) / len(shades), shade] for index, shade in enumerate(shades) for edge in (0, 1)]
    gaps = dict.fromkeys(("xgap", "ygap"), int(len(x) < 30 > len(y)))
    cells = {"type": "heatmap", "x": list(x), "y": list(y), "z": np.asarray(kinds, float).tolist(), "hoverinfo": "x+y"}
    traces = [cells | {"zmin": -0.5, "zmax": len(shades) - 0.5, "colorscale": scale, "showscale": False, **gaps}]
    for name, shade in zip(names, shades, strict=False):
        traces.append(
            _line([np.nan], [np.nan], name, mode="markers", marker={"color": shade, "size": 14, "symbol": "square"})
        )
    if marks is not None and marks.any():
        rows, columns = np.nonzero(marks)
        cross = {"color": _RED, "size": 11, "symbol": "x"}
        traces.append(
            _line(
                np.array(x)[columns].tolist(), np.array(y)[rows].tolist(), "Not optimal", mode="markers", marker=cross
            )
        )
    figure = _figure(traces, across, up).update_layout(hovermode="closest")
    return figure.update_yaxes(rangemode="normal", showgrid=False, zeroline=False).update_xaxes(showgrid=False)


def heat(x: Sequence[Any], rows: Mapping[str, Array], across: Axis) -> Figure:
    """Shares from 0 to 1, in a named row each."""
    names, shares = [html.escape(name, False) for name in rows], [list(row) for row in rows.values()]
    cells = {
        "type": "heatmap",
        "x": list(x),
        "y": names,
        "z": shares,
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#fff"], [1, _BLUE]],
    }
    figure = _figure([cells | {"name": "", "zhoverformat": ".2f"}], across, Axis("")).update_yaxes(
        type="category", autorange="reversed"
    )
    return figure.update_layout(hovermode="closest", height=max(300, 120 + 22 * len(names)))


def boxes(samples: Mapping[str, Mapping[str, Sequence[float]]], up: Axis) -> Figure:
    """For each series, a box in each group."""
    traces = [
        {
            "type": "box",
            "name": name,
            "x": [group for group, values in groups.items() for _ in values],
            "y": [value for values in groups.values() for value in values],
            "marker": {"color": colour, "size": 4},
        }
        for (name, groups), colour in zip(samples.items(), cycle((_BLUE, *_OTHERS[2:])))
    ]
    return (
        _figure(traces, Axis(""), up).update_layout(boxmode="group", hovermode="closest").update_xaxes(type="category")
    )


def name_ticks(figure: Figure, names: Sequence[Any]) -> Figure:
    """Labels the places 1, 2, 3 and so on along the bottom."""
    return figure.update_xaxes(
        tickvals=list(range(1, len(names) + 1)), ticktext=[html.escape(str(name), False) for name in names]
    )


def _line(x: Sequence[float], y: Array, name: str, **style: Any) -> dict[str, Any]:
    # Plotly reads tags in names.
    return {
        "type": "scatter",
        "mode": "lines",
        "x": list(x),
        "y": list(y),
        "name": html.escape(name, False),
        **style,
    }


def _figure(traces: list[dict[str, Any]], across: Axis, up: Axis) -> Figure:
    def axis(about: Axis) -> dict[str, Any]:
        scale = {"type": "log", "dtick": 1} if about.log else {}
        formats = {"tickformat": about.format, "hoverformat": about.format}
        return {
            "title": {"text": about.title, "standoff": 14},
            "gridcolor": "#e8e8e8",
            "automargin": True,
            "ticklabelstandoff": 5,
            **formats,
            **scale,
        }

    layout = {
        "template": "none",
        "xaxis": axis(across) | {"zeroline": False},
        "yaxis": axis(up) | {"rangemode": "tozero"},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": _INK},
        "hovermode": "x unified",
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "margin": {"l": 80, "r": 16, "t": 30, "b": 50},
        "height": 420,
    }
    return Figure(traces, layout)
