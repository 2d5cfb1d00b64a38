"""Arrays drawn as Plotly figures, in one style."""

from riskpath.charts.figures import Axis, bars, fan, lines, money, points

__all__ = ["Axis", "bars", "fan", "lines", "money", "points"]
