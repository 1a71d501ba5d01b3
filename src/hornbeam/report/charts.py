"""The charts, as Vega-Lite specifications. The page draws them, and Python gets them as Altair objects."""

from ..comparison.results import Comparison
from ..fairness.audit_result import Audit
from ..fairness.trade_off import TradeOff
from ..forecast.results import Forecast
from ..rules.results import Rules
from ..scoring.dependence import Dependence
from ..scoring.explanation_result import MOST_SHOWN, Explanation, cell_text
from ..scoring.importance import Importances
from ..scoring.metrics import ClassificationMetrics, RegressionMetrics
from .vega import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    Spec,
    amount,
    chart,
    guide,
    label,
    layer,
    moment,
    with_rows,
)

MOST_BARS = 12
MOST_GROUPS = 20
MOST_CURVES = 6
ROW_HEIGHT = 26
AUDIT_TITLES = {
    "fpr": "False-positive rate",
    "fnr": "False-negative rate",
    "mae": "Mean absolute error",
    "bias": "Bias",
}


def _share(field: str, title: str) -> Spec:
    return amount(field, title, shares=True, domain=[0, 1])


def of_classes(metrics: ClassificationMetrics) -> dict[str, Spec]:
    charts = {}
    diagonal = guide([0, 1], [0, 1])
    if roc := metrics._curves.get("roc"):
        curve = layer(
            "line",
            x=_share("fpr", "false-positive rate"),
            y=_share("tpr", "true-positive rate"),
            order={"field": "tpr"},
        )
        charts["roc"] = chart(f"ROC curve: AUC {metrics.auc:.3f}", roc, curve, diagonal)
    if points := metrics._curves.get("calibration"):
        curve = layer(
            "line",
            {"point": True},
            x=_share("score", "probability given"),
            y=_share("observed", "how often it came true"),
        )
        charts["calibration"] = chart("Calibration: honest on the diagonal", points, curve, diagonal)
    return charts


def of_amounts(metrics: RegressionMetrics) -> dict[str, Spec]:
    curve = metrics._curve
    rows = [dict(zip(curve, values, strict=True)) for values in zip(*curve.values(), strict=True)]
    x = amount("predicted", "predicted")
    y = amount("actual", "actual: mean and middle 80%")
    ends = [rows[0]["predicted"], rows[-1]["predicted"]]
    band = layer("area", {"opacity": 0.18}, x=x, y=y | {"field": "low"}, y2={"field": "high"})
    line = layer("line", {"point": True}, x=x, y=y)
    spec = chart("Predicted against actual", rows, band, line, guide(ends, ends), height=300)
    return {"predicted_against_actual": spec}


def of_importances(importances: Importances) -> Spec:
    x = amount("importance", "loss added by shuffling the column", shares=True, zero=True)
    bars = layer("bar", x=x, y=label("name"))
    rows = [each for each in importances.columns[:MOST_BARS] if each.importance > 0]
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
        y = label("value") | {"sort": "-x"}
        dots = layer("circle", {"size": 70, "opacity": 1}, x=mean, y=y, **colour)
        return chart(dependence.column, rows, dots, height=19 * len(dependence.values))
    x = amount("value") if dependence.kind == "number" else moment("value")
    return chart(dependence.column, rows, layer("line", {"point": True}, x=x, y=mean, **colour), height=180)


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
    rate = amount("rate", "held-out rate", shares=bool(result.classes))
    y = label("rule")
    marks = (
        layer("rule", x=rate | {"field": "low"}, x2={"field": "high"}, y=y),
        layer("circle", {"size": 80, "opacity": 1}, x=rate, y=y),
        layer("tick", {"color": GREY}, x=rate | {"field": "average"}, y=y),
    )
    return chart("Each rule against the average", rows, *marks, height=ROW_HEIGHT * len(rows))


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
    y = amount("score", result.score, shares=result.score == "accuracy")
    dots = layer(
        "point",
        {"filled": True, "size": 80, "opacity": 0.9},
        x=x,
        y=y,
        color=label("kind"),
        shape=label("kind"),
        tooltip={"field": "model"},
    )
    recommended = [row for row in rows if row["model"] == result.recommended]
    ring = with_rows(
        layer("point", {"size": 340, "color": "#000", "strokeWidth": 1.5}, x=x, y=y), recommended
    )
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
    x = amount("contribution", f"change in {result.unit}", shares=result.unit == "probability", zero=True)
    bars = layer("bar", x=x, y=label("column") | {"axis": {"labelLimit": 190}}, color=colour)
    return chart("What each column adds", rows, bars, height=ROW_HEIGHT * len(rows))


def of_audit(result: Audit) -> dict[str, Spec]:
    charts = {measure: _of_measure(result, measure) for measure in AUDIT_TITLES if measure in result.gaps}
    curves = [
        point | {"group": name}
        for name, rates in list(result.groups.items())[:MOST_CURVES]
        if not rates.small
        for point in rates.calibration
    ]
    if curves:
        lines = layer(
            "line",
            {"point": True},
            x=amount("score", "score"),
            y=amount("observed", "share that was positive", shares=True),
            color=label("group"),
            strokeDash=label("group"),
        )
        charts["calibration_by_group"] = chart("Does a score mean the same for all?", curves, lines)
    return charts


def _of_measure(result: Audit, measure: str) -> Spec:
    estimates = {name: rates.estimates[measure] for name, rates in list(result.groups.items())[:MOST_GROUPS]}
    rows = [
        {"group": name, "value": each.value, "low": each.interval[0], "high": each.interval[1]}
        for name, each in estimates.items()
    ]
    x = amount("value", "with its 95% interval", shares=result.positive is not None, zero=True)
    y = label("group")
    intervals = layer("rule", {"strokeWidth": 2}, x=x | {"field": "low"}, x2={"field": "high"}, y=y)
    dots = layer("circle", {"size": 90, "opacity": 1}, x=x, y=y)
    return chart(AUDIT_TITLES[measure], rows, intervals, dots, height=ROW_HEIGHT * len(rows))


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
        x=amount("gap", "widest gap, on held-out rows", shares=True, zero=True),
        y=amount("accuracy", "accuracy", shares=True),
        color=label("rule"),
        shape=label("rule"),
    )
    return chart("What a smaller gap costs", rows, dots, height=280)


def of_forecast(result: Forecast) -> dict[str, Spec]:
    if result.table["time"].dtype.is_temporal():
        x = moment("time")
    else:
        x = amount("time") | {"axis": {"format": "~f", "tickCount": 5}}
    y = amount("value", result.target)
    kinds = ["history", "forecast", "linear regression", "flat forest"]
    colour = label("method") | {"scale": {"domain": kinds, "range": ["#333333", BLUE, GREEN, ORANGE]}}
    dashes = label("method") | {"scale": {"domain": kinds, "range": [[1, 0], [1, 0], [6, 3], [2, 2]]}}
    lines = layer("line", {"strokeWidth": 1.8}, x=x, y=y, color=colour, strokeDash=dashes)
    band = layer("area", {"opacity": 0.18}, x=x, y=y | {"field": "lower"}, y2={"field": "upper"})
    charts = {}
    for name in result._history["series"].unique(maintain_order=True):
        history, future, contrasts = (
            frame.filter(frame["series"].eq_missing(name)).to_dicts()
            for frame in (result._history, result.table, result._contrasts)
        )
        rows = [
            *(row | {"method": "history"} for row in history),
            *contrasts,
            *(row | {"method": "forecast"} for row in future),
        ]
        charts[str(name)] = chart(str(name), rows, with_rows(band, future), lines, height=300)
    return charts
