"""Charts of rules."""

from ...rules.rule_list import Rules
from ..vega import (
    GREY,
    ROW_HEIGHT,
    Spec,
    amount,
    chart,
    charts_of,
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
    return {"rules": chart("Each rule against the average", rows, *marks, height=ROW_HEIGHT * len(rows))}
