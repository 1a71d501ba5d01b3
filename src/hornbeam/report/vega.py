"""The small part of Vega-Lite that the charts are written in."""

import json
import textwrap
from collections import Counter
from collections.abc import Mapping
from functools import singledispatch
from typing import Any

import numpy as np

from ..support.results import plain
from .labels import LONGEST_LABEL, shortened, shortened_apart

Spec = dict[str, Any]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#E69F00"
GREY = "#767676"
BLACK = "#000000"
PALETTE = [BLUE, ORANGE, GREEN, PURPLE, SKY, YELLOW, BLACK, GREY]
CONFIG = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "mark": {"color": BLUE},
    "rule": {"color": BLUE},
    "text": {"color": BLACK},
    "title": {"anchor": "start", "frame": "bounds", "fontSize": 14, "fontWeight": 600},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": 400,
        "titleColor": "#555",
        "gridColor": "#ececec",
        "domain": False,
        "ticks": False,
        "labelPadding": 6,
        "labelLimit": 220,
    },
    "axisX": {"labelSeparation": 6},
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "columns": 2, "labelLimit": 0},
}


ROW_HEIGHT = 26
TITLE_WIDTH = 42  # characters that fit a phone
LONGEST_KEY = 22
WHOLE_FROM = 1000


@singledispatch
def charts_of(result: object) -> dict[str, Spec]:
    """Every chart of a result, by name. The modules of `charts` register their kinds of result."""
    return {}


def chart(title: str, rows: object, *layers: Spec, height: int = 240, note: str = "") -> Spec:
    """The `note` goes below the title, and says what is left out."""
    values = plain(rows)
    tips = _tooltips([each for each in layers if "data" not in each], values)
    return {
        "title": {"text": wrapped(title), "subtitle": wrapped(note)},
        "width": "container",
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "data": {"values": values},
        "layer": [each if "data" in each else _legible(each, values, tips) for each in layers],
        "config": CONFIG,
    }


def wrapped(text: str) -> list[str] | str:
    return textwrap.wrap(text, TITLE_WIDTH) if len(text) > TITLE_WIDTH else text


def _tooltips(layers: list[Spec], rows: list[Spec]) -> list[Spec]:
    """One list for all layers, names first. The page's table of a chart's figures is made from it too."""
    channels = {
        channel["field"]: each["encoding"].get(name.removesuffix("2"), {}) | channel
        for each in layers
        for name, channel in each["encoding"].items()
        if "field" in channel and name != "order"
    }
    titles = Counter(channel.get("title") for channel in channels.values())
    tips = []
    for field, channel in channels.items():
        title = channel.get("title")
        tip = {"field": field, "type": "nominal", "title": title if title and titles[title] == 1 else field}
        if channel.get("type") == "quantitative":
            tip |= {"type": "quantitative", "format": _format(channel, [row.get(field) for row in rows])}
        elif channel.get("type") == "temporal":
            layout = channel["axis"].get("format", "%Y-%m-%d %H:%M")
            tip |= {"type": "temporal", "timeUnit": "utcyearmonthdatehoursminutes", "format": layout}
        tips.append(tip)
    return sorted(tips, key=lambda tip: tip["type"] == "quantitative")


def _format(channel: Spec, cells: list[Any]) -> str:
    if channel.get("axis", {}).get("format") == "~%":
        return ".3~p"
    sizes = [abs(cell) for cell in cells if isinstance(cell, int | float) and cell]
    if min(sizes, default=0) >= WHOLE_FROM:
        return ",.1~f"
    return ",.6~r" if max(sizes, default=0) >= WHOLE_FROM else ".4~r"


def _legible(drawn: Spec, rows: list[Spec], tips: list[Spec]) -> Spec:
    """A layer with tooltips, and with its long names shortened on axes and in legends."""
    encoding: Spec = {"tooltip": tips} | drawn["encoding"]
    for name, channel in drawn["encoding"].items():
        if name in ("x", "y", "color", "shape", "strokeDash") and channel.get("type") == "nominal":
            names = [cell for row in rows if isinstance(cell := row.get(channel["field"]), str)]
            place, most = ("axis", LONGEST_LABEL) if name in ("x", "y") else ("legend", LONGEST_KEY)
            short = {full: text for full, text in shortened_apart(names, most).items() if text != full}
            if short and channel.get(place, {}) is not None:
                encoding[name] = channel | {place: relabelled(short) | channel.get(place, {})}
        if name in ("x", "y") and channel.get("title"):
            encoding[name] = encoding[name] | {"title": shortened(channel["title"], TITLE_WIDTH)}
    return drawn | {"encoding": encoding}


def relabelled(texts: Mapping[str, str | list[str]]) -> Spec:
    """Options of an axis or legend that show some names as another text, or as lines."""
    names, shown = json.dumps(list(texts)), json.dumps(list(texts.values()))
    return {"labelExpr": f"{shown}[indexof({names}, datum.value)] || datum.label"}


def layer(kind: str, mark: Spec | None = None, **encoding: Spec | list[Spec]) -> Spec:
    return {"mark": {"type": kind} | (mark or {}), "encoding": encoding}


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


def clock_reading(date: object) -> int:
    """An ISO date as the number that `moment` draws. A browser would read its text in the reader's zone."""
    return int(np.datetime64(str(date).removesuffix("+00:00"), "ms").astype(np.int64))


def moment(field: str, layout: str | None = None) -> Spec:
    return {
        "field": field,
        "type": "temporal",
        "title": None,
        "scale": {"type": "utc"},
        "axis": {"tickCount": 5} | ({"format": layout} if layout else {}),
    }


def label(field: str) -> Spec:
    return {"field": field, "type": "nominal", "title": None, "sort": None}


def sized_by(field: str) -> Spec:
    return {"field": field, "type": "quantitative", "legend": None, "scale": {"range": [20, 200]}}


def guide(x: list[float], y: list[float]) -> Spec:
    line = layer(
        "line",
        {"color": GREY, "strokeDash": [4, 4], "strokeWidth": 1},
        x={"field": "x", "type": "quantitative"},
        y={"field": "y", "type": "quantitative"},
    )
    return with_rows(line, [{"x": a, "y": b} for a, b in zip(x, y, strict=True)])
