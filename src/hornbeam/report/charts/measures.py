"""Charts of how good models are."""

from ...jobs.breakdown import Breakdown, main_measure
from ...jobs.comparison import Comparison
from ...jobs.evaluate import ModelEvaluation
from ...jobs.fit_result import Fit
from ...metrics.class_measures import ClassificationMetrics
from ...metrics.measures import RegressionMetrics
from ...support.errors import quote
from ..vega import (
    BLACK,
    ROW_HEIGHT,
    YELLOW,
    Spec,
    amount,
    chart,
    charts_of,
    guide,
    label,
    layer,
    sized_by,
    with_rows,
)

LONGEST_LABEL = 20
MOST_SHIFTS = 8
SHIFT_SCALE = {"domain": [0, 0.5], "range": [0.06, 0.7], "clamp": True}  # opacity suits either theme


def _share(field: str, title: str, most: float = 1) -> Spec:
    return amount(field, title, shares=True, domain=[0, most])


@charts_of.register
def of_classes(metrics: ClassificationMetrics) -> dict[str, Spec]:
    charts = {}
    diagonal = guide([0, 1], [0, 1])
    if gains := metrics._curves.get("gains"):
        curve = layer(
            "line",
            x=_share("top", "share of rows, the likeliest first"),
            y=_share("recall", f"share of {quote(metrics.positive, LONGEST_LABEL)} cases caught"),
        )
        charts["gains"] = chart("Gains: chance is the diagonal", gains, curve, diagonal)
    if points := metrics._curves.get("calibration"):
        # A rare outcome's probabilities would all lie in one corner of the whole square.
        most = min(1.05 * max(max(each["score"], each["observed"]) for each in points), 1)
        subject = (
            "the likeliest class" if metrics.positive is None else quote(metrics.positive, LONGEST_LABEL)
        )
        curve = layer(
            "line",
            {"point": True},
            x=_share("score", f"probability given to {subject}", most),
            y=_share("observed", "how often it came true", most),
        )
        charts["calibration"] = chart(
            "Calibration: honest on the diagonal", points, curve, guide([0, most], [0, most])
        )
    if roc := metrics._curves.get("roc"):
        curve = layer(
            "line",
            x=_share("fpr", "false-positive rate"),
            y=_share("tpr", "true-positive rate"),
            order={"field": "tpr"},
        )
        charts["roc"] = chart(f"ROC curve: AUC {metrics.auc:.3f}", roc, curve, diagonal)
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
    note = "On the dashed line, the two agree"
    spec = chart("Predicted against actual", rows, band, line, guide(ends, ends), height=300, note=note)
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
    y = amount("loss", f"{result.loss}; lower is better")
    dots = layer(
        "point",
        {"filled": True, "size": 80, "opacity": 0.9},
        x=x,
        y=y,
        color=label("kind"),
        shape=label("kind"),
        detail=label("model"),
    )
    recommended = [row for row in rows if row["model"] == result.recommended]
    ring = with_rows(layer("point", {"size": 340, "color": BLACK, "strokeWidth": 1.5}, x=x, y=y), recommended)
    return {"size": chart("By size, the recommended one ringed", rows, dots, ring, height=300)}


@charts_of.register
def of_breakdown(result: Breakdown) -> dict[str, Spec]:
    measures = {name: main_measure(metrics) for name, metrics in result.shown.items()}
    kind, height = next(iter(measures.values()))[0], ROW_HEIGHT * len(measures)
    rows = [
        {"group": name, "value": value, "rows": result.groups[name].rows}
        for name, (_, value) in measures.items()
    ]
    shown = f"{len(rows)} of {len(result.groups):,} groups" * (len(rows) < len(result.groups))
    dots = layer(
        "circle",
        {"opacity": 1},
        x=amount("value", f"{kind}; a larger dot has more rows"),
        y=label("group"),
        size=sized_by("rows"),
    )
    charts = {"by_group": chart(f"{kind} in each", rows, dots, height=height, note=shown)}
    indices = [
        {"group": name, "column": column.name, "PSI": round(column.psi, 2), "shifted": column.shifted}
        for name in measures
        if name in result.shifts
        for column in result.other_columns(result.shifts[name])[:MOST_SHIFTS]
    ]
    if indices:
        shade = {"field": "PSI", "type": "quantitative", "scale": SHIFT_SCALE, "legend": None}
        x = label("column") | {"axis": {"labelAngle": -40}}
        cells = layer("rect", {"color": YELLOW}, x=x, y=label("group"), opacity=shade)
        marks = layer(
            "text",
            {"fontSize": 11},
            x=x,
            y=label("group"),
            text={"field": "PSI", "type": "quantitative"},
        )
        marks["transform"] = [{"filter": {"field": "shifted", "equal": True}}]
        title, note = "Shift of the main columns since training", "Real shifts show their PSI"
        charts["shift"] = chart(title, indices, cells, marks, height=height, note=note)
    return charts


@charts_of.register
def of_fit(result: Fit) -> dict[str, Spec]:
    return _of_parts(result.metrics, result.importances, result._drivers, result.audit, result.trade_off)


@charts_of.register
def of_evaluation(result: ModelEvaluation) -> dict[str, Spec]:
    return _of_parts(result.metrics, result.importances, result._drivers, result.by)


def _of_parts(*parts: object) -> dict[str, Spec]:
    return {name: spec for part in parts for name, spec in charts_of(part).items()}
