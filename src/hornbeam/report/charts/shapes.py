"""Charts of an additive model's terms: curves over their columns' distributions, and grids for pairs."""

import math
from typing import Any

from ...explain.shapes import Shape, Shapes
from ...model.condition import Condition
from ..vega import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    Spec,
    amount,
    chart,
    charts_of,
    label,
    layer,
    moment,
    sized_by,
    with_rows,
)

MOST_CHARTS = 40
HEIGHT, STRIP_HEIGHT, LEVEL_HEIGHT = 200, 34, 22
FARTHEST_TAIL = 0.25
"""The first and last ranges are drawn no wider than this share of the others, so an outlier cannot squeeze them."""
NARROWEST_BAR = 0.015
"""As a share of the axis. A range of one value, such as a pile of zeros, has no width of its own."""
ROOM_FOR_BANDS = 0.15
NO_EFFECT = "rgba(160, 160, 160, 0.1)"  # faint in either theme
TIPS = [{"field": name} for name in ("where", "adds", "rows")]


@charts_of.register
def of_shapes(shapes: Shapes) -> dict[str, Spec]:
    moving = [shape for shape in shapes.terms if len(shape.entries) > 1]
    # Each on a scale of its own, a weak term would look as large as a strong one.
    charts, scale = {}, _curves_scale(_values(moving, columns=1))
    colours = _pairs_scale(_values(moving, columns=2))
    for place, shape in enumerate(moving[:MOST_CHARTS], 1):
        notes = [f"Term {place} of {len(moving):,}; {MOST_CHARTS} are drawn."] * (len(moving) > MOST_CHARTS)
        if len(shape.columns) == 1 and len(shapes.outputs) > len(PALETTE):
            notes.append(f"The first {len(PALETTE)} of {len(shapes.outputs):,} classes.")
        spec = _grid(shape, shapes, colours) if len(shape.columns) > 1 else _curve(shape, shapes, scale)
        spec["title"]["subtitle"] = notes
        charts[f"shape: {shape.name}"] = spec
    return charts


def _values(terms: list[Shape], columns: int) -> list[float]:
    entries = [entry for shape in terms if len(shape.columns) == columns for entry in shape.entries]
    return [0.0, *(value for entry in entries for value in entry.values)]


def _pairs_scale(values: list[float]) -> Spec:
    reach = max(map(abs, values)) or 1
    return {"domain": [-reach, 0, reach], "range": [BLUE, NO_EFFECT, ORANGE], "interpolate": "rgb"}


def _curves_scale(values: list[float]) -> Spec:
    room = ROOM_FOR_BANDS * (max(values) - min(values))
    return {"domain": [min(values) - room, max(values) + room], "clamp": True}


def _curve(shape: Shape, shapes: Shapes, scale: Spec) -> Spec:
    adds = amount("adds", f"adds to the {shapes.unit}", **scale)
    rows = [
        {"where": entry.text, "rows": entry.rows, "output": str(output)}
        | {"adds": value, "low": value - error, "high": value + error, "condition": entry.conditions[0]}
        for entry in shape.entries
        for output, value, error in zip(
            shapes.outputs[: len(PALETTE)], entry.values, entry.errors, strict=False
        )
    ]
    band = [{"field": name, "type": "quantitative", "format": ".4~r"} for name in ("low", "high")]
    shared: dict[str, Any] = {"tooltip": [*TIPS, *band]}
    if len(shapes.outputs) > 1:
        shared = {"color": label("output"), "tooltip": [{"field": "output"}, *shared["tooltip"]]}
    conditions: list[Any] = [row.pop("condition") for row in rows]
    if len({each.high for each in conditions} - {None}) < 3:
        return _dots(shape, rows, conditions, adds, shared)
    return _steps(shape.name, rows, conditions, adds, shared)


def _short(condition: Condition, name: str) -> str:
    """Without the column's name, where that comes first."""
    return str(condition.as_trained()).removeprefix(f"{name} ").removeprefix("is ")


def _dots(shape: Shape, rows: list[Spec], conditions: list[Condition], adds: Spec, shared: Spec) -> Spec:
    """For levels, or a few ranges. A dot's area shows its rows."""
    for row, condition in zip(rows, conditions, strict=True):
        row["level"] = _short(condition, shape.name)
    if conditions[0].column.kind == "category":
        rows.sort(key=lambda row: -row["adds"])
    y = label("level")
    band = layer(
        "rule",
        {"opacity": 0.35, "strokeWidth": 3},
        x=adds | {"field": "low"},
        x2={"field": "high"},
        y=y,
        **shared,
    )
    dots = layer("circle", {"opacity": 1}, x=adds, y=y, size=sized_by("rows"), **shared)
    return chart(shape.name, rows, band, dots, height=LEVEL_HEIGHT * len(shape.entries) + 10)


def _steps(name: str, rows: list[Spec], conditions: list[Condition], adds: Spec, shared: Spec) -> Spec:
    """The grey strip at the foot is the distribution. Missing cells are named in the title."""
    column, cuts = conditions[0].column, sorted({each.high for each in conditions if each.high is not None})
    tail = FARTHEST_TAIL * (cuts[-1] - cuts[0])
    least = max(-math.inf if column.low is None else column.low, cuts[0] - tail)
    greatest = min(math.inf if column.high is None else column.high, cuts[-1] + tail)
    ranges, gaps, is_time = [], [], column.kind == "date" or column.clock
    for row, each in zip(rows, conditions, strict=True):
        if each.low == math.inf:
            gaps.append(f"{row['adds']:+g}")
            continue
        ends = least if each.low is None else each.low, greatest if each.high is None else each.high
        start, end = (own * 1000 if is_time else own + column.origin for own in ends)
        ranges.append(row | {"from": start, "to": end})
    along = moment("from", "%H:%M" if column.clock else None) if is_time else amount("from", nice=False)
    x = {"x": along, "x2": {"field": "to"}}
    y = adds | {"scale": adds["scale"] | {"range": [HEIGHT - STRIP_HEIGHT - 4, 0]}}
    band = layer("rect", {"opacity": 0.18}, **x, y=y | {"field": "low"}, y2={"field": "high"}, **shared)
    curve = layer("rule", {"strokeWidth": 2.5, "strokeCap": "square"}, **x, y=y, **shared)
    heading = f"{name} (missing: {gaps[0]})" if len(gaps) == 1 else name
    strip = _strip([row for row in ranges if row["output"] == ranges[0]["output"]], x, shared["tooltip"])
    return chart(heading, ranges, strip, band, curve, height=HEIGHT)


def _strip(ranges: list[Spec], x: Spec, tips: list[Spec]) -> Spec:
    """Bars whose areas show the rows."""
    narrowest = NARROWEST_BAR * (ranges[-1]["to"] - ranges[0]["from"])
    widths = [max(row["to"] - row["from"], narrowest) for row in ranges]
    densities = [row["rows"] / width for row, width in zip(ranges, widths, strict=True)]
    bars = [
        row | {"to": row["from"] + width, "top": HEIGHT - STRIP_HEIGHT * density / max(densities)}
        for row, width, density in zip(ranges, widths, densities, strict=True)
    ]
    top = {"field": "top", "type": "quantitative", "scale": None, "axis": None}
    drawn = layer("rect", {"color": GREY, "opacity": 0.3}, **x, y=top, y2={"value": HEIGHT}, tooltip=tips)
    return with_rows(drawn, bars)


def _grid(shape: Shape, shapes: Shapes, colours: Spec) -> Spec:
    """Of several outputs, the one that the pair moves most."""
    output = max(
        range(len(shapes.outputs)),
        key=lambda at: sum(abs(entry.values[at]) * entry.rows for entry in shape.entries),
    )
    rows = [
        {"where": entry.text, "adds": entry.values[output], "rows": entry.rows}
        | dict(zip("xy", map(_short, entry.conditions, shape.columns), strict=True))
        for entry in shape.entries
    ]
    cells = layer(
        "rect",
        x=label("x") | {"axis": {"labelAngle": -40}, "title": shape.columns[0]},
        y=label("y") | {"title": shape.columns[1]},
        color={"field": "adds", "type": "quantitative", "scale": colours},
        tooltip=TIPS,
    )
    heading = shape.name + (f", for {shapes.outputs[output]}" if len(shapes.outputs) > 1 else "")
    return chart(heading, rows, cells, height=HEIGHT)
