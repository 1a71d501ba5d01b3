"""One tree as the data that the page's script draws and walks."""

import heapq
from typing import Any

from ..export.nodes import NodeFacts
from ..model.condition import Condition
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import Column
from ..support.results import plain

MOST_NODES = 8001
MOST_CHARACTERS = 1_300_000
CHARACTERS_PER_SPLIT = 120
LONGEST_LABEL = 110


def tree_data(model: Model, captions: dict[int, str] | None = None) -> dict[str, Any]:
    """The nodes with the most rows, as far as the page's size allows. `captions` replace the training figures."""
    target = model.target
    nodes = _largest_nodes(model, captions)
    used = {name for node in nodes if "right" in node for name in _columns_of(node["right"])}
    used |= {model.schema.names[place] for place in model.slopes.columns}
    data = {
        "nodes": nodes,
        "columns": [_column_data(column) for column in model.schema.columns if column.name in used],
        "classes": list(map(str, target.classes)),
        "slopes": [
            (model.schema.names[place], centre)
            for place, centre in zip(model.slopes.columns, model.slopes.centres, strict=True)
        ],
        "target": target.name,
        "positive": target.positive,
        "heldOut": captions is not None and not model.slopes,
    }
    return plain(data)


def _largest_nodes(model: Model, captions: dict[int, str] | None) -> list[dict[str, Any]]:
    facts = NodeFacts(model, 0)
    tree = facts.tree

    def describe(node: int, label: str) -> dict[str, Any]:
        value, level = _value_and_level(model, facts, node)
        return {
            "label": label if len(label) <= LONGEST_LABEL else f"{label[:LONGEST_LABEL]}...",
            "caption": captions[node] if captions else facts.caption(node),
            "rows": int(tree.stats[node]["rows"]),
            "value": value,
            "level": float(f"{level:.4g}"),
        }

    nodes = [describe(0, "all rows")]
    pending = [(0, 0, 0)]  # minus its rows, the node, and its place in `nodes`
    characters = 0
    while pending:
        _, node, place = heapq.heappop(pending)
        left = int(tree.nodes[node]["child"])
        if left == node:
            continue
        if len(nodes) >= MOST_NODES or characters > MOST_CHARACTERS:
            nodes[place]["cutShort"] = True
            continue
        nodes[place] |= {"child": len(nodes), "right": _condition_data(branch(model, tree, node, right=True))}
        for child, right in ((left, False), (left + 1, True)):
            heapq.heappush(pending, (-int(tree.stats[child]["rows"]), child, len(nodes)))
            nodes.append(describe(child, str(branch(model, tree, node, right).as_trained())))
        characters += CHARACTERS_PER_SPLIT + len(str(nodes[-2:])) + len(str(nodes[place]["right"]))
    return nodes


def _value_and_level(model: Model, facts: NodeFacts, node: int) -> tuple[list[float], float]:
    """What the node predicts (its outputs, or a class and its share), and the figure that colours it."""
    if not model.target.classes:
        outputs = (facts.values[node] + model.ensemble.base).tolist()
        return outputs, outputs[0]
    shares = facts.probabilities[node]
    level = shares[model.target.positive] if len(shares) == 2 else shares.max()
    return [int(facts.decided[node]), float(shares[facts.decided[node]])], level


def _condition_data(condition: Condition) -> dict[str, Any]:
    """Levels and bounds go as text, as the form gives them. A JavaScript number cannot hold every integer."""
    described = condition.to_dict()
    del described["text"]
    levels = {key: list(map(str, described[key])) for key in ("in", "not_in") if key in described}
    return described | levels | {key: str(described[key]) for key in ("above", "at_most") if key in described}


def _columns_of(condition: dict[str, Any]) -> list[str]:
    return condition["derived"]["of"] if "derived" in condition else [condition["column"]]


def _column_data(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": list(map(str, column.levels)),
        "origin": str(column.origin),
    }
