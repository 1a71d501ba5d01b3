"""One tree as the data that the page's script draws and walks."""

import heapq
from typing import Any

import numpy as np

from ..export.nodes import NodeFacts
from ..model.fitted import Model
from ..model.paths import branch
from ..results import plain

MOST_NODES = 8001
MOST_CHARACTERS = 1_300_000
LONGEST_LABEL = 110


def tree_data(model: Model, captions: dict[int, str] | None = None) -> dict[str, Any]:
    """The nodes with the most rows, as far as the page's size allows. `captions` replace the training figures."""
    facts = NodeFacts(model, 0)
    target = model.target
    ensemble = model.ensemble
    tree, used = facts.tree, set(ensemble.slope_columns)

    def describe(node: int, label: str) -> dict[str, Any]:
        shares = facts.probabilities(node) if target.classes else None
        value: Any = (
            (facts.values[node] + ensemble.base).tolist()
            if shares is None
            else [int(shares.argmax()), float(shares.max())]
        )
        level = value[0] if shares is None else shares[target.positive] if len(shares) == 2 else value[1]
        caption = captions[node] if captions else facts.caption(node)
        return {
            "label": label[:LONGEST_LABEL] + "..." * (len(label) > LONGEST_LABEL),
            "caption": caption,
            "rows": int(tree.stats[node]["rows"]),
            "value": value,
            "level": float(f"{level:.4g}"),
        }

    nodes = [describe(0, "all rows")]
    pending = [(0, 0, 0)]
    size = 0
    while pending:
        _, node, place = heapq.heappop(pending)
        record, left = tree.nodes[node], int(tree.nodes[node]["child"])
        if left == node:
            continue
        if len(nodes) >= MOST_NODES or size > MOST_CHARACTERS:
            nodes[place]["cutShort"] = True
            continue
        used.add(feature := int(record["feature"]))
        threshold = float(record["cut"].view(np.float64))
        test = (
            {"levels": str(int(record["cut"]))}
            if record["is_set"]
            else {"above": min(threshold, 1.7976931348623157e308)}
        )
        nodes[place] |= test | {
            "column": feature,
            "missingRight": bool(record["missing_right"]),
            "child": len(nodes),
        }
        for right in (False, True):
            heapq.heappush(pending, (-int(tree.stats[left + right]["rows"]), left + right, len(nodes)))
            nodes.append(describe(left + right, str(branch(model, tree, node, right).as_trained())))
        size += 120 + len(str(nodes[-2:]))

    columns = {}
    for place in sorted(used):
        column = model.schema.columns[place]
        columns[place] = {
            "name": column.name,
            "kind": column.kind,
            "levels": list(map(str, column.levels)),
            "origin": str(column.origin),
            "scores": ensemble.level_scores.get(place),
        }
    slopes = list(zip(ensemble.slope_columns, ensemble.centres, strict=True))
    return plain(
        {
            "nodes": nodes,
            "columns": columns,
            "classes": list(map(str, target.classes)),
            "slopes": slopes,
            "target": target.name,
            "positive": target.positive,
        }
    )
