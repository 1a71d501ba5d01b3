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
    return described | {
        "range": [None if end is None else column.decode(end) for end in (column.low, column.high)]
    }


def nested_tree(model: Model, number: int, continuations: list[dict[str, Any]]) -> dict[str, Any]:
    facts = NodeFacts(model, number)
    holders: dict[int, dict[str, Any]] = {}
    for step in walk(model, facts.tree, with_paths=False):
        condition = step.condition.to_dict() if step.condition else None
        node = {
            "id": step.node,
            "rule": condition["text"] if condition else "all rows",
            "condition": condition,
        }
        node = holders[step.node] = plain(node | facts.describe(step.node))
        if step.depth:
            holders[step.parent].setdefault("children", []).append(node)
        if (
            step.depth
            and step.depth % DEEPEST_NESTING == 0
            and facts.tree.nodes[step.node]["child"] != step.node
        ):
            holders[step.node] = dict(node)
            node["continued"] = len(continuations)
            continuations.append(holders[step.node])
    return holders[0]


def to_json(model: Model) -> str:
    ensemble, rule = model.ensemble, model.thresholds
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
        "thresholds": rule
        and {
            "columns": [column.name for column in rule.columns],
            "positive": model.target.classes[model.target.positive],
            "constraint": rule.constraint,
            "groups": rule.by_name(),
        },
    }
    trees = [nested_tree(model, number, continuations) for number in range(len(ensemble))]
    return json.dumps(plain(head) | {"trees": trees, "continuations": continuations}, allow_nan=False)
