"""A model as nested JSON, in the shape that D3's `hierarchy` reads."""

import json
from typing import Any

from ..model.fitted import Model
from ..model.paths import walk
from ..model.schema import Column
from ..results import plain
from .nodes import NodeFacts

DEEPEST_NESTING = 100
"""JSON parsers recurse. A deeper subtree continues in a list at the top level."""


def describe_column(column: Column) -> dict[str, Any]:
    described: dict[str, Any] = {"name": column.name, "kind": column.kind, "has_missing": column.has_missing}
    if column.kind == "category":
        return described | {"levels": column.levels}
    ends = [None if end is None else column.decode(end) for end in (column.low, column.high)]
    return described | {"range": ends}


def describe_thresholds(model: Model) -> dict[str, Any] | None:
    rule = model.thresholds
    if rule is None:
        return None
    return {
        "columns": [column.name for column in rule.columns],
        "positive": model.target.classes[model.target.positive],
        "constraint": rule.constraint,
        "groups": rule.by_name(),
    }


def nested_tree(model: Model, number: int, continuations: list[dict[str, Any]]) -> dict[str, Any]:
    facts = NodeFacts(model, number)
    holders: dict[int, dict[str, Any]] = {}
    for step in walk(model, facts.tree, with_paths=False):
        condition = step.condition.to_dict() if step.condition else None
        rule = condition["text"] if condition else "all rows"
        node = plain({"id": step.node, "rule": rule, "condition": condition} | facts.describe(step.node))
        holders[step.node] = node
        if not step.depth:
            continue
        holders[step.parent].setdefault("children", []).append(node)
        if step.depth % DEEPEST_NESTING == 0 and facts.tree.nodes[step.node]["child"] != step.node:
            holders[step.node] = dict(node)
            node["continued"] = len(continuations)
            continuations.append(holders[step.node])
    return holders[0]


def to_json(model: Model) -> str:
    ensemble = model.ensemble
    continuations: list[dict[str, Any]] = []
    head = {
        "format": "hornbeam-json",
        "version": 1,
        "method": model.method,
        "target": model.target.name,
        "classes": model.target.classes,
        "columns": [describe_column(column) for column in model.schema.columns],
        "combine": "mean" if ensemble.averaged else "sum",
        "base": ensemble.base,
        "link": ensemble.link,
        "quantiles": model.target.quantiles,
        "slopes": [
            {"column": model.schema.names[place], "centre": centre + model.schema.columns[place].origin}
            for place, centre in zip(ensemble.slope_columns, ensemble.centres, strict=True)
        ],
        "thresholds": describe_thresholds(model),
    }
    trees = [nested_tree(model, number, continuations) for number in range(len(ensemble))]
    return json.dumps(plain(head) | {"trees": trees, "continuations": continuations}, allow_nan=False)
