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
    with_rows,
)

MOST_CHARTS = 40
HEIGHT, STRIP_HEIGHT, LEVEL_HEIGHT = 200, 34, 22
FARTHEST_TAIL = 0.25
"""The first and last ranges are drawn no wider than this share of the others, so an outlier cannot squeeze them."""


@charts_of.register
def of_shapes(shapes: Shapes) -> dict[str, Spec]:
    moving = [shape for shape in shapes.terms if len(shape.entries) > 1]
    charts = {}
    for place, shape in enumerate(moving[:MOST_CHARTS], 1):
        notes = [f"Term {place} of {len(moving):,}; {MOST_CHARTS} are drawn."] * (len(moving) > MOST_CHARTS)
        if len(shape.columns) == 1 and len(shapes.outputs) > len(PALETTE):
            notes.append(f"The first {len(PALETTE)} of {len(shapes.outputs):,} classes.")
        spec = charts[f"shape: {shape.name}"] = _drawn(shape, shapes)
        spec["title"]["subtitle"] = notes
    return charts


def _drawn(shape: Shape, shapes: Shapes) -> Spec:
    title = f"adds to the {shapes.unit}"
    if len(shape.columns) > 1:
        return _grid(shape, shapes)
    rows = [
        {"where": entry.text, "rows": entry.rows, "output": str(output)}
        | {"adds": value, "low": value - error, "high": value + error, "condition": entry.conditions[0]}
        for entry in shape.entries
        for output, value, error in zip(
            shapes.outputs[: len(PALETTE)], entry.values, entry.errors, strict=False
        )
    ]
    shared: dict[str, Any] = {"tooltip": [{"field": name} for name in ("where", "adds", "rows")]}
    if len(shapes.outputs) > 1:
        shared["color"] = label("output")
    conditions: list[Any] = [row.pop("condition") for row in rows]
    if len({each.high for each in conditions} - {None}) < 3:
        return _dots(shape, rows, conditions, title, shared)
    return _steps(shape.name, rows, conditions, title, shared)


def _short(condition: Condition, name: str) -> str:
    """Without the column's name, where that comes first."""
    return str(condition.as_trained()).removeprefix(f"{name} ").removeprefix("is ")


def _dots(shape: Shape, rows: list[Spec], conditions: list[Condition], title: str, shared: Spec) -> Spec:
    """For levels, or a few ranges. A dot's area shows its rows."""
    for row, condition in zip(rows, conditions, strict=True):
        row["level"] = _short(condition, shape.name)
    if conditions[0].column.kind == "category":
        rows.sort(key=lambda row: -row["adds"])
    y, size = (
        label("level"),
        {"field": "rows", "type": "quantitative", "legend": None, "scale": {"range": [15, 220]}},
    )
    band = layer(
        "rule",
        {"opacity": 0.35, "strokeWidth": 3},
        x=amount("low", title, zero=True),
        x2={"field": "high"},
        y=y,
        **shared,
    )
    dots = layer("circle", {"opacity": 1}, x=amount("adds", title, zero=True), y=y, size=size, **shared)
    return chart(shape.name, rows, band, dots, height=LEVEL_HEIGHT * len(shape.entries) + 10)


def _steps(name: str, rows: list[Spec], conditions: list[Condition], title: str, shared: Spec) -> Spec:
    """The grey strip at the foot is the distribution. Missing cells are named in the title."""
    column, cuts = conditions[0].column, sorted({each.high for each in conditions if each.high is not None})
    tail = FARTHEST_TAIL * (cuts[-1] - cuts[0])
    least = max(-math.inf if column.low is None else column.low, cuts[0] - tail)
    greatest = min(math.inf if column.high is None else column.high, cuts[-1] + tail)
    ranges, gaps, is_date = [], [], column.kind == "date"
    for row, each in zip(rows, conditions, strict=True):
        if each.low == math.inf:
            gaps.append(f"{row['adds']:+g}")
            continue
        ends = least if each.low is None else each.low, greatest if each.high is None else each.high
        start, end = (own * 1000 if is_date else own + column.origin for own in ends)
        ranges.append(row | {"from": start, "to": end, "density": row["rows"] / max(end - start, 1e-300)})
    x = {"x": moment("from") if is_date else amount("from", nice=False), "x2": {"field": "to"}}
    densest = max(row["density"] for row in ranges)
    strip = [row | {"top": HEIGHT - STRIP_HEIGHT * row["density"] / densest} for row in ranges]
    top = {"field": "top", "type": "quantitative", "scale": None, "axis": None}
    distribution = layer(
        "rect", {"color": GREY, "opacity": 0.3}, **x, y=top, y2={"value": HEIGHT}, tooltip=shared["tooltip"]
    )
    above_strip: Spec = {"range": [HEIGHT - STRIP_HEIGHT - 4, 0], "zero": True}
    band = layer(
        "rect", {"opacity": 0.18}, **x, y=amount("low", title, **above_strip), y2={"field": "high"}, **shared
    )
    curve = layer("rule", {"strokeWidth": 2.5}, **x, y=amount("adds", title, **above_strip), **shared)
    heading = f"{name} (missing: {gaps[0]})" if len(gaps) == 1 else name
    own_strip = with_rows(distribution, [row for row in strip if row["output"] == strip[0]["output"]])
    return chart(heading, ranges, own_strip, band, curve, height=HEIGHT)


def _grid(shape: Shape, shapes: Shapes) -> Spec:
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
    reach = max(abs(entry.values[output]) for entry in shape.entries) or 1
    colours = {"domain": [-reach, 0, reach], "range": [BLUE, "#ffffff", ORANGE], "interpolate": "rgb"}
    cells = layer(
        "rect",
        x=label("x") | {"axis": {"labelAngle": -40}, "title": shape.columns[0]},
        y=label("y") | {"title": shape.columns[1]},
        color={"field": "adds", "type": "quantitative", "scale": colours},
        tooltip=[{"field": name} for name in ("where", "adds", "rows")],
    )
    heading = shape.name + (f", for {shapes.outputs[output]}" if len(shapes.outputs) > 1 else "")
    return chart(heading, rows, cells, height=HEIGHT)
