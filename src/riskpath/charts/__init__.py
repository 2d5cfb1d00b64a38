"""Arrays drawn as Plotly figures, in one style."""

from riskpath.charts.figures import Axis, bars, fan, lines, money, name_ticks, points, regions

__all__ = ["Axis", "bars", "fan", "lines", "money", "name_ticks", "points", "regions"]
