"""Charts of how good models are."""

from ...jobs.comparison import Comparison
from ...jobs.evaluate import ModelEvaluation
from ...jobs.fit_result import Fit
from ...metrics.evaluation import ClassificationMetrics, RegressionMetrics
from ..vega import (
    Spec,
    amount,
    chart,
    charts_of,
    guide,
    label,
    layer,
    with_rows,
)


def _share(field: str, title: str) -> Spec:
    return amount(field, title, shares=True, domain=[0, 1])


@charts_of.register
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


@charts_of.register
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


@charts_of.register
def of_comparison(result: Comparison) -> dict[str, Spec]:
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
    return {"size": chart("By size, the recommended one ringed", rows, dots, ring, height=300)}


@charts_of.register
def of_evaluation(result: Fit | ModelEvaluation) -> dict[str, Spec]:
    parts: list[object] = [result.metrics, result.importances, *result.dependences()]
    parts += [result.audit, result.trade_off] if isinstance(result, Fit) else []
    return {name: spec for part in parts for name, spec in charts_of(part).items()}
