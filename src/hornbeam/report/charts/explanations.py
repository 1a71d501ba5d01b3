"""Charts of what drives a model."""

from typing import Any

import numpy as np

from ...explain.dependence import MOST_POINTS, Dependence
from ...explain.explanation import MOST_SHOWN, Explanation, cell_text
from ...explain.importance import Importances
from ...jobs.drivers import Drivers
from ...support.errors import quote
from ..labels import shortened, shortened_apart
from ..vega import (
    BLUE,
    ORANGE,
    PALETTE,
    TITLE_WIDTH,
    Spec,
    amount,
    chart,
    charts_of,
    clock_reading,
    label,
    layer,
    moment,
    relabelled,
)

MOST_BARS = 12
MOST_LINES = len(PALETTE)
CURVE_HEIGHT = 180
LINE_PAIR_HEIGHT = 34


def _largest_of(drawn: int, columns: int) -> str:
    return f"The largest {drawn} of {columns:,} columns" * (drawn < columns)


@charts_of.register
def of_importances(importances: Importances) -> dict[str, Spec]:
    x = amount("importance", "loss added by shuffling it", shares=True, zero=True)
    bars = layer("bar", x=x, y=label("name"))
    rows = [each for each in importances.columns[:MOST_BARS] if each.importance > 0]
    note = _largest_of(len(rows), len(importances.columns))
    return {"importance": chart("What the model relies on", rows, bars, height=22 * len(rows), note=note)}


@charts_of.register
def of_drivers(drivers: Drivers) -> dict[str, Spec]:
    """On one scale, or a weak column's noise would look as large as a strong one's effect."""
    dependences = [each for each in drivers.dependences() if each.means.size]
    ends = [float(end(each.means)) for each in dependences for end in (np.min, np.max)]
    return {
        name: spec
        for each in dependences
        for name, spec in of_dependence(each, domain=[min(ends), max(ends)], nice=True).items()
    }


@charts_of.register
def of_dependence(dependence: Dependence, **scale: Any) -> dict[str, Spec]:
    shares, outputs = dependence.are_shares, dependence.outputs
    moves = dependence.means.max(axis=0, initial=-np.inf) - dependence.means.min(axis=0, initial=np.inf)
    drawn = np.sort(np.argsort(-moves, kind="stable")[:MOST_LINES])
    values, x = _along(dependence)
    rows = [
        {"value": value, "output": outputs[place], "mean": means[place]}
        for value, means in zip(values, dependence.means, strict=True)
        for place in drawn
    ]
    notes = [f"The {len(drawn)} of {len(outputs):,} {'classes' if shares else 'quantiles'} that move most."]
    notes *= len(drawn) < len(outputs)
    mean = amount("mean", f"mean {'probability' if shares else 'prediction'}", shares, **scale)
    colour = (
        {"color": label("output") | {"legend": {"columns": _legend_columns(outputs)}}}
        if len(outputs) > 1
        else {}
    )
    height = CURVE_HEIGHT
    if dependence.kind == "category":
        marks = layer("circle", {"size": 70, "opacity": 1}, x=mean, y=x | {"sort": "-x"}, **colour)
        height = 19 * len(dependence.values)
        notes += [f"Its {MOST_POINTS} commonest levels."] * (len(dependence.values) == MOST_POINTS)
    else:
        marks = layer("line", {"point": True}, x=x, y=mean, **colour)
    spec = chart(dependence.column, rows, marks, height=height, note=" ".join(notes))
    return {f"dependence: {dependence.column}": spec}


def _along(dependence: Dependence) -> tuple[list[Any], Spec]:
    """The column's values as they are drawn, and their axis."""
    if times := dependence._clock_times:
        return [clock_reading(f"1970-01-01T{time}") for time in times], moment("value", "%H:%M")
    if dependence.kind == "date":
        return list(map(clock_reading, dependence.values)), moment("value")
    return dependence.values, amount("value") if dependence.kind == "number" else label("value")


def _legend_columns(names: list[str]) -> int:
    return max(TITLE_WIDTH // (max(map(len, names)) + 4), 2)


@charts_of.register
def of_explanation(result: Explanation) -> dict[str, Spec]:
    moving = [each for each in result.contributions if each.contribution]
    drawn = {f"{each.column} = {cell_text(each.value)}": each for each in moving[:MOST_SHOWN]}
    rows = [
        {
            "column": text,
            "contribution": each.contribution,
            "way": "raises" if each.contribution > 0 else "lowers",
        }
        for text, each in drawn.items()
    ]
    names = shortened_apart(each.column for each in drawn.values())
    lines = {
        text: [names[each.column], f"= {shortened(cell_text(each.value))}"] for text, each in drawn.items()
    }
    y = label("column") | {"axis": relabelled(lines) | {"labelOffset": -6}}
    colour = label("way") | {"scale": {"domain": ["raises", "lowers"], "range": [ORANGE, BLUE]}}
    title = f"change in {result.unit}" + ("" if result.outcome is None else f" of {quote(result.outcome)}")
    x = amount("contribution", title, shares=result.unit == "probability", zero=True)
    bars, note = layer("bar", x=x, y=y, color=colour), _largest_of(len(rows), len(moving))
    return {
        "contributions": chart(
            "What each column adds", rows, bars, height=LINE_PAIR_HEIGHT * len(rows), note=note
        )
    }
