"""Charts of what drives a model."""

from ...explain.dependence import Dependence
from ...explain.explanation import MOST_SHOWN, Explanation, cell_text
from ...explain.importance import Importances
from ..vega import (
    BLUE,
    ORANGE,
    PALETTE,
    ROW_HEIGHT,
    Spec,
    amount,
    chart,
    charts_of,
    label,
    layer,
    moment,
)

MOST_BARS = 12


@charts_of.register
def of_importances(importances: Importances) -> dict[str, Spec]:
    x = amount("importance", "loss added by shuffling the column", shares=True, zero=True)
    bars = layer("bar", x=x, y=label("name"))
    rows = [each for each in importances.columns[:MOST_BARS] if each.importance > 0]
    return {"importance": chart("What the model relies on", rows, bars, height=22 * len(rows))}


@charts_of.register
def of_dependence(dependence: Dependence) -> dict[str, Spec]:
    shares, name = dependence.are_shares, f"dependence: {dependence.column}"
    outputs = dependence.outputs[: len(PALETTE)]
    rows = [
        {"value": value, "output": output, "mean": mean}
        for value, means in zip(dependence.values, dependence.means, strict=True)
        for output, mean in zip(outputs, means, strict=False)
    ]
    mean = amount("mean", f"mean {'probability' if shares else 'prediction'}", shares)
    colour = {"color": label("output")} if len(outputs) > 1 else {}
    if dependence.kind == "category":
        y = label("value") | {"sort": "-x"}
        dots = layer("circle", {"size": 70, "opacity": 1}, x=mean, y=y, **colour)
        return {name: chart(dependence.column, rows, dots, height=19 * len(dependence.values))}
    x = amount("value") if dependence.kind == "number" else moment("value")
    return {
        name: chart(
            dependence.column, rows, layer("line", {"point": True}, x=x, y=mean, **colour), height=180
        )
    }


@charts_of.register
def of_explanation(result: Explanation) -> dict[str, Spec]:
    rows = [
        {
            "column": f"{each.column} = {cell_text(each.value)}",
            "contribution": each.contribution,
            "way": "raises" if each.contribution > 0 else "lowers",
        }
        for each in result.contributions[:MOST_SHOWN]
        if each.contribution
    ]
    colour = label("way") | {"scale": {"domain": ["raises", "lowers"], "range": [ORANGE, BLUE]}}
    x = amount("contribution", f"change in {result.unit}", shares=result.unit == "probability", zero=True)
    bars = layer("bar", x=x, y=label("column") | {"axis": {"labelLimit": 190}}, color=colour)
    return {"contributions": chart("What each column adds", rows, bars, height=ROW_HEIGHT * len(rows))}
