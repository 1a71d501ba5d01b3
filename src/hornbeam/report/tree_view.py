"""One tree as the data that the page's script draws and walks."""

import heapq
import sys
from typing import Any

import numpy as np

from ..export.nodes import NodeFacts
from ..model.ensemble import thresholds_of
from ..model.fitted import Model
from ..model.paths import branch
from ..support.results import plain

MOST_NODES = 8001
MOST_CHARACTERS = 1_300_000
CHARACTERS_PER_SPLIT = 120
LONGEST_LABEL = 110


def tree_data(model: Model, captions: dict[int, str] | None = None) -> dict[str, Any]:
    """The nodes with the most rows, as far as the page's size allows. `captions` replace the training figures."""
    ensemble, target = model.ensemble, model.target
    nodes = _largest_nodes(model, captions)
    used = {node["column"] for node in nodes if "column" in node} | set(ensemble.slope_columns)
    data = {
        "nodes": nodes,
        "columns": {place: _column_data(model, place) for place in sorted(used)},
        "classes": list(map(str, target.classes)),
        "slopes": list(zip(ensemble.slope_columns, ensemble.centres, strict=True)),
        "target": target.name,
        "positive": target.positive,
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
        nodes[place] |= _split_data(tree.nodes[node]) | {"child": len(nodes)}
        for child, right in ((left, False), (left + 1, True)):
            heapq.heappush(pending, (-int(tree.stats[child]["rows"]), child, len(nodes)))
            nodes.append(describe(child, str(branch(model, tree, node, right).as_trained())))
        characters += CHARACTERS_PER_SPLIT + len(str(nodes[-2:]))
    return nodes


def _value_and_level(model: Model, facts: NodeFacts, node: int) -> tuple[list[float], float]:
    """What the node predicts (its outputs, or a class and its share), and the figure that colours it."""
    if not model.target.classes:
        outputs = (facts.values[node] + model.ensemble.base).tolist()
        return outputs, outputs[0]
    shares = facts.probabilities[node]
    level = shares[model.target.positive] if len(shares) == 2 else shares.max()
    return [int(shares.argmax()), float(shares.max())], level


def _split_data(record: np.void) -> dict[str, Any]:
    routing = {"column": int(record["feature"]), "missingRight": bool(record["missing_right"])}
    if record["is_set"]:
        return {"levels": str(int(record["cut"]))} | routing  # a JavaScript number cannot hold 64 bits
    threshold = float(thresholds_of(record))
    return {"above": min(threshold, sys.float_info.max)} | routing  # JSON has no infinity


def _column_data(model: Model, place: int) -> dict[str, Any]:
    column = model.schema.columns[place]
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": list(map(str, column.levels)),
        "origin": str(column.origin),
        "scores": model.ensemble.level_scores.get(place),
    }
