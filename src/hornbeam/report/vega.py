"""The small part of Vega-Lite that the charts are written in."""

from functools import singledispatch
from typing import Any

from ..support.results import plain

Spec = dict[str, Any]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#E69F00"
GREY = "#767676"
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW, "#000000", GREY]
CONFIG = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "mark": {"color": BLUE},
    "title": {"anchor": "start", "frame": "bounds", "fontSize": 14, "fontWeight": 600, "limit": 320},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": 400,
        "titleColor": "#555",
        "gridColor": "#ececec",
        "domain": False,
        "ticks": False,
        "labelPadding": 6,
        "labelLimit": 150,
    },
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "columns": 2},
}


ROW_HEIGHT = 26


@singledispatch
def charts_of(result: object) -> dict[str, Spec]:
    """Every chart of a result, by name. The modules of `charts` register their kinds of result."""
    return {}


def chart(title: str, rows: object, *layers: Spec, height: int = 240) -> Spec:
    return {
        "title": title,
        "width": "container",
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "data": {"values": plain(rows)},
        "layer": list(layers),
        "config": CONFIG,
    }


def layer(kind: str, mark: Spec | None = None, **encoding: Spec) -> Spec:
    return {"mark": {"type": kind, "tooltip": True} | (mark or {}), "encoding": encoding}


def with_rows(drawn: Spec, rows: object) -> Spec:
    """A layer that draws rows of its own, and not the chart's."""
    return drawn | {"data": {"values": plain(rows)}}


def amount(field: str, title: str | None = None, shares: bool = False, **scale: Any) -> Spec:
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": scale if "type" in scale else {"zero": False} | scale,
        "axis": {"tickCount": 5} | ({"format": "~%"} if shares else {}),
    }


def moment(field: str) -> Spec:
    return {
        "field": field,
        "type": "temporal",
        "title": None,
        "scale": {"type": "utc"},
        "axis": {"tickCount": 5},
    }


def label(field: str) -> Spec:
    return {"field": field, "type": "nominal", "title": None, "sort": None}


def guide(x: list[float], y: list[float]) -> Spec:
    line = layer(
        "line",
        {"color": GREY, "strokeDash": [4, 4], "strokeWidth": 1},
        x={"field": "x", "type": "quantitative"},
        y={"field": "y", "type": "quantitative"},
    )
    return with_rows(line, [{"x": a, "y": b} for a, b in zip(x, y, strict=True)])
