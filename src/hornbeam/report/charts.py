"""The charts, as Vega-Lite specifications. The page draws them, and Python gets them as Altair objects."""

from typing import Any

from ..comparison.results import Comparison
from ..fairness.audit_result import Audit
from ..fairness.trade_off import TradeOff
from ..forecast.results import Forecast
from ..results import plain
from ..rules.results import Rules
from ..scoring.dependence import Dependence
from ..scoring.explanation import MOST_SHOWN, Explanation, cell_text
from ..scoring.importance import Importances
from ..scoring.metrics import ClassificationMetrics, RegressionMetrics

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


def chart(title: str, rows: Any, *layers: Spec, height: int = 240) -> Spec:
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


def amount(field: str, title: str | None = None, shares: bool = False, **scale: Any) -> Spec:
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": scale if "type" in scale else {"zero": False} | scale,
        "axis": {"tickCount": 5} | ({"format": "~%"} if shares else {}),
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
    return line | {"data": {"values": [{"x": a, "y": b} for a, b in zip(x, y, strict=True)]}}


def of_classes(metrics: ClassificationMetrics) -> dict[str, Spec]:
    charts = {}
    unit: dict[str, Any] = {"shares": True, "domain": [0, 1]}
    if roc := metrics._curves.get("roc"):
        curve = layer(
            "line",
            x=amount("fpr", "false-positive rate", **unit),
            y=amount("tpr", "true-positive rate", **unit),
            order={"field": "tpr"},
        )
        charts["roc"] = chart(f"ROC curve: AUC {metrics.auc:.3f}", roc, curve, guide([0, 1], [0, 1]))
    if points := metrics._curves.get("calibration"):
        curve = layer(
            "line",
            {"point": True},
            x=amount("score", "probability given", **unit),
            y=amount("observed", "how often it came true", **unit),
        )
        charts["calibration"] = chart(
            "Calibration: honest on the diagonal", points, curve, guide([0, 1], [0, 1])
        )
    return charts


def of_amounts(metrics: RegressionMetrics) -> dict[str, Spec]:
    rows = [
        dict(zip(metrics._curve, values, strict=True))
        for values in zip(*metrics._curve.values(), strict=True)
    ]
    x = amount("predicted", "predicted")
    ends = [rows[0]["predicted"], rows[-1]["predicted"]]
    band = layer(
        "area", {"opacity": 0.18}, x=x, y=amount("low", "actual: mean and middle 80%"), y2={"field": "high"}
    )
    line = layer("line", {"point": True}, x=x, y=amount("actual", "actual: mean and middle 80%"))
    return {
        "predicted_against_actual": chart(
            "Predicted against actual", rows, band, line, guide(ends, ends), height=300
        )
    }


def of_importances(importances: Importances) -> Spec:
    bars = layer(
        "bar", x=amount("importance", "loss added by shuffling the column", True, zero=True), y=label("name")
    )
    rows = [each for each in importances.columns[:12] if each.importance > 0]
    return chart("What the model relies on", rows, bars, height=22 * len(rows))


def of_dependence(dependence: Dependence, shares: bool) -> Spec:
    outputs = dependence.outputs[: len(PALETTE)]
    rows = [
        {"value": value, "output": output, "mean": mean}
        for value, means in zip(dependence.values, dependence.means, strict=True)
        for output, mean in zip(outputs, means, strict=False)
    ]
    mean = amount("mean", f"mean {'probability' if shares else 'prediction'}", shares)
    colour = {"color": label("output")} if len(outputs) > 1 else {}
    if dependence.kind == "category":
        return chart(
            dependence.column,
            rows,
            layer("circle", {"size": 70, "opacity": 1}, x=mean, y=label("value") | {"sort": "-x"}, **colour),
            height=19 * len(dependence.values),
        )
    x = amount("value") if dependence.kind == "number" else _moment("value")
    return chart(dependence.column, rows, layer("line", {"point": True}, x=x, y=mean, **colour), height=180)


def _moment(field: str) -> Spec:
    return {
        "field": field,
        "type": "temporal",
        "title": None,
        "scale": {"type": "utc"},
        "axis": {"tickCount": 5},
    }


def of_rules(result: Rules) -> Spec:
    rows = [
        {
            "rule": rule.text,
            "rate": rule.rate,
            "low": rule.interval[0],
            "high": rule.interval[1],
            "average": rule.average,
        }
        for rule in result.rules
    ]
    rate = amount("rate", "held-out rate", bool(result.classes))
    y = label("rule")
    marks = (
        layer("rule", x=rate | {"field": "low"}, x2={"field": "high"}, y=y),
        layer("circle", {"size": 80, "opacity": 1}, x=rate, y=y),
        layer("tick", {"color": GREY}, x=rate | {"field": "average"}, y=y),
    )
    return chart("Each rule against the average", rows, *marks, height=26 * len(rows))


def of_comparison(result: Comparison) -> Spec:
    rows = [
        {
            "model": each.name,
            "kind": f"{each.criterion} tree" if each.criterion else each.family,
            "nodes": each.nodes,
            "loss": each.loss,
            "score": each.score,
        }
        for each in result.models
    ]
    x = amount("nodes", "nodes", type="log")
    y = amount("score", result.score, result.score == "accuracy")
    dots = layer(
        "point",
        {"filled": True, "size": 80, "opacity": 0.9},
        x=x,
        y=y,
        color=label("kind"),
        shape=label("kind"),
        tooltip={"field": "model"},
    )
    ring = layer("point", {"size": 340, "color": "#000", "strokeWidth": 1.5}, x=x, y=y) | {
        "data": {"values": [row for row in rows if row["model"] == result.recommended]}
    }
    return chart("By size, the recommended one ringed", rows, dots, ring, height=300)


def of_explanation(result: Explanation) -> Spec:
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
    x = amount("contribution", f"change in {result.unit}", result.unit == "probability", zero=True)
    return chart(
        "What each column adds",
        rows,
        layer("bar", x=x, y=label("column") | {"axis": {"labelLimit": 190}}, color=colour),
        height=26 * len(rows),
    )


def of_audit(result: Audit) -> dict[str, Spec]:
    titles = {
        "fpr": "False-positive rate",
        "fnr": "False-negative rate",
        "mae": "Mean absolute error",
        "bias": "Bias",
    }
    charts = {}
    for measure in (each for each in titles if each in result.gaps):
        estimates = {name: rates.estimates[measure] for name, rates in list(result.groups.items())[:20]}
        rows = [
            {"group": name, "value": each.value, "low": each.interval[0], "high": each.interval[1]}
            for name, each in estimates.items()
        ]
        x = amount("value", "with its 95% interval", result.positive is not None, zero=True)
        y = label("group")
        marks = (
            layer("rule", {"strokeWidth": 2}, x=x | {"field": "low"}, x2={"field": "high"}, y=y),
            layer("circle", {"size": 90, "opacity": 1}, x=x, y=y),
        )
        charts[measure] = chart(titles[measure], rows, *marks, height=26 * len(rows))
    curves = [
        point | {"group": name}
        for name, rates in list(result.groups.items())[:6]
        if not rates.small
        for point in rates.calibration
    ]
    if curves:
        lines = layer(
            "line",
            {"point": True},
            x=amount("score", "score"),
            y=amount("observed", "share that was positive", True),
            color=label("group"),
            strokeDash=label("group"),
        )
        charts["calibration_by_group"] = chart("Does a score mean the same for all?", curves, lines)
    return charts


def of_trade_off(result: TradeOff) -> Spec:
    points = [("thresholds by group", each) for each in result.curve] + [
        ("before", result.before),
        ("best shared threshold", result.shared),
        ("chosen", result.after),
    ]
    rows = [{"rule": name, "gap": each.gap, "accuracy": each.accuracy} for name, each in points]
    dots = layer(
        "point",
        {"filled": True, "size": 110, "opacity": 0.9},
        x=amount("gap", "widest gap, on held-out rows", True, zero=True),
        y=amount("accuracy", "accuracy", True),
        color=label("rule"),
        shape=label("rule"),
    )
    return chart("What a smaller gap costs", rows, dots, height=280)


def of_forecast(result: Forecast) -> dict[str, Spec]:
    charts = {}
    x = (
        _moment("time")
        if result.table["time"].dtype.is_temporal()
        else amount("time") | {"axis": {"format": "~f", "tickCount": 5}}
    )
    kinds = ["history", "forecast", "linear regression", "flat forest"]
    style = {
        "color": label("method") | {"scale": {"domain": kinds, "range": ["#333333", BLUE, GREEN, ORANGE]}},
        "strokeDash": label("method")
        | {"scale": {"domain": kinds, "range": [[1, 0], [1, 0], [6, 3], [2, 2]]}},
    }
    for name in result._history["series"].unique(maintain_order=True):
        history, future, contrasts = (
            frame.filter(frame["series"].eq_missing(name)).to_dicts()
            for frame in (result._history, result.table, result._contrasts)
        )
        rows = (
            [row | {"method": "history"} for row in history]
            + contrasts
            + [row | {"method": "forecast"} for row in future]
        )
        y = amount("value", result.target)
        band = layer("area", {"opacity": 0.18}, x=x, y=y | {"field": "lower"}, y2={"field": "upper"}) | {
            "data": {"values": plain(future)}
        }
        charts[str(name)] = chart(
            str(name), rows, band, layer("line", {"strokeWidth": 1.8}, x=x, y=y, **style), height=300
        )
    return charts
