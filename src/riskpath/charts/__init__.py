"""Arrays drawn as Plotly figures, in one style."""

from riskpath.charts.figures import Axis, bars, boxes, fan, heat, lines, money, name_ticks, points, regions

__all__ = ["Axis", "bars", "boxes", "fan", "heat", "lines", "money", "name_ticks", "points", "regions"]
