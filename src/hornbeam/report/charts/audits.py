"""Charts of audits and of thresholds by group."""

from ...fairness.audit_result import Audit
from ...fairness.trade_off import TradeOff
from ...support.errors import quote
from ..vega import (
    ROW_HEIGHT,
    Spec,
    amount,
    chart,
    charts_of,
    label,
    layer,
)

MOST_GROUPS = 20
MOST_CURVES = 6
LONGEST_LABEL = 20
LEAST_ACCURACY_RANGE = 0.02
"""On a narrower axis, a cost of a tenth of a point would fill the chart."""
AUDIT_TITLES = {
    "selection_rate": "Selection rate",
    "fpr": "False-positive rate",
    "fnr": "False-negative rate",
    "mae": "Mean absolute error",
    "bias": "Bias",
}


@charts_of.register
def of_audit(result: Audit) -> dict[str, Spec]:
    charts = {measure: _of_measure(result, measure) for measure in AUDIT_TITLES if measure in result.gaps}
    curves = [
        point | {"group": name}
        for name, rates in result.shown_groups(MOST_CURVES).items()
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
        note = _note(result, len({point["group"] for point in curves}))
        charts["calibration_by_group"] = chart(
            "Does a score mean the same for all?", curves, lines, note=note
        )
    return charts


def _of_measure(result: Audit, measure: str) -> Spec:
    estimates = {name: rates.estimates[measure] for name, rates in result.shown_groups(MOST_GROUPS).items()}
    rows = [
        {"group": name, "value": each.value, "low": each.interval[0], "high": each.interval[1]}
        for name, each in estimates.items()
    ]
    x = amount("value", "with its 95% interval", shares=result.positive is not None, zero=True)
    y = label("group")
    intervals = layer("rule", {"strokeWidth": 2}, x=x | {"field": "low"}, x2={"field": "high"}, y=y)
    dots = layer("circle", {"size": 90, "opacity": 1}, x=x, y=y)
    note = _note(result, len(rows))
    return chart(AUDIT_TITLES[measure], rows, intervals, dots, height=ROW_HEIGHT * len(rows), note=note)


def _note(result: Audit, drawn: int) -> str:
    """Which decisions a chart is of, and whether it leaves groups out."""
    notes = [] if result.positive is None else [f"for {quote(result.positive, LONGEST_LABEL)}"]
    notes += [] if result.threshold is None else [f"from a score of {result.threshold:g}"]
    notes += [f"{drawn} of {len(result.groups)} groups"] * (drawn < len(result.groups))
    return ", ".join(notes)


@charts_of.register
def of_trade_off(result: TradeOff) -> dict[str, Spec]:
    points = [("thresholds by group", each) for each in result.curve] + [
        ("before", result.before),
        ("best shared threshold", result.shared),
        ("chosen", result.after),
    ]
    rows = [{"rule": name, "gap": each.gap, "accuracy": each.accuracy} for name, each in points]
    accuracies = [each.accuracy for _, each in points]
    lowest = min(*accuracies, max(accuracies) - LEAST_ACCURACY_RANGE)
    dots = layer(
        "point",
        {"filled": True, "size": 110, "opacity": 0.9},
        x=amount("gap", "widest gap, on held-out rows", shares=True, zero=True),
        y=amount("accuracy", "accuracy", shares=True, domain=[lowest, max(accuracies)], nice=True),
        color=label("rule"),
        shape=label("rule"),
    )
    return {"trade_off": chart("What a smaller gap costs", rows, dots, height=280)}
