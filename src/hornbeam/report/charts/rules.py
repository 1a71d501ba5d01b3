"""Charts of rules."""

from itertools import accumulate

from ...rules.rule_list import Rules
from ...support.text import is_defined
from ..vega import (
    GREY,
    ROW_HEIGHT,
    Spec,
    amount,
    chart,
    charts_of,
    guide,
    label,
    layer,
)


@charts_of.register
def of_rules(result: Rules) -> dict[str, Spec]:
    rows = [
        {
            "rule": f"{number}. {rule.text}",
            "rate": rule.rate,
            "low": rule.interval[0],
            "high": rule.interval[1],
            "average": rule.average,
        }
        for number, rule in enumerate(result.rules, 1)
    ]
    rate = amount("rate", "held-out rate", shares=bool(result.classes))
    y = label("rule")
    marks = (
        layer("rule", x=rate | {"field": "low"}, x2={"field": "high"}, y=y),
        layer("circle", {"size": 80, "opacity": 1}, x=rate, y=y),
        layer("tick", {"color": GREY}, x=rate | {"field": "average"}, y=y),
    )
    rates = chart("Each rule against the average", rows, *marks, height=ROW_HEIGHT * len(rows))
    return {"rules": rates} | _gains(result)


def _gains(result: Rules) -> dict[str, Spec]:
    """What working down the list catches. Only rules above the average are there to be worked through."""
    above = [rule for rule in result.rules if rule.side == "above"] if result.coverage else []
    if not above or len(result.classes) > 2 or not all(is_defined(rule.added.case_share) for rule in above):
        return {}
    covered = accumulate((rule.added.share for rule in above), initial=0.0)
    caught = accumulate((rule.added.case_share for rule in above), initial=0.0)
    rows = [
        {"rules": number, "covered": share, "caught": case_share}
        for number, (share, case_share) in enumerate(zip(covered, caught, strict=True))
    ]
    x = amount("covered", f"share of {result.row_name}s", shares=True)
    y = amount("caught", f"share of the {'cases' if result.classes else 'total'}", shares=True)
    curve = layer("line", {"point": True}, x=x, y=y)
    numbers = layer(
        "text", {"dy": -11}, x=x, y=y, text={"field": "rules", "type": "nominal", "title": "up to rule"}
    )
    chance = guide([0, rows[-1]["covered"]], [0, rows[-1]["covered"]])
    numbers["transform"] = [{"filter": "datum.rules > 0"}]
    return {
        "gains": chart("Gains, rule by rule", rows, curve, numbers, chance, note="The dashed line is chance")
    }
