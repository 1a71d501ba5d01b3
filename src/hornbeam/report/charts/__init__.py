"""The charts, as Vega-Lite specifications. The page draws them, and Python gets them as Altair objects."""

from ..vega import charts_of
from . import audits, explanations, forecasts, measures, rules, shapes

__all__ = ["audits", "charts_of", "explanations", "forecasts", "measures", "rules", "shapes"]
