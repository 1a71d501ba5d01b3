"""One tree as the data that the page's scripts draw and walk. Splits go in the model's own encoding."""

import heapq
from typing import Any

import numpy as np

from ..export.nodes import NodeFacts
from ..model.condition import Condition
from ..model.derived import Derived
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import LARGEST_FLOAT, SECONDS_PER_DAY, Column
from ..support.errors import count_of, quote
from ..support.results import plain
from ..support.text import percent
from .vega import BLUE, GREY, ORANGE, PALETTE

MOST_NODES = 8001
MOST_DEPTH = 200  # browsers fail on elements that are nested much deeper
MOST_CHARACTERS = 1_300_000
MOST_COLOURS = 6  # those of the palette that show on light and on dark

Node = dict[str, Any]


def tree_data(model: Model, captions: dict[int, str] | None = None) -> dict[str, Any]:
    """The nodes with the most rows, as far as the page's size allows. `captions` replace the training figures."""
    facts = NodeFacts(model, 0)
    nodes = _largest_nodes(facts, captions)
    legend, colours = _colours(facts, list(nodes))
    slopes = [
        (model.schema.names[place], centre)
        for place, centre in zip(model.slopes.columns, model.slopes.centres, strict=True)
    ]
    used = {node["right"]["column"] for node in nodes.values() if "right" in node} | dict(slopes).keys()
    name, mean = quote(model.target.name), "" if model.target.classes else "Mean "
    data = {
        "nodes": [node | {"colour": colour} for node, colour in zip(nodes.values(), colours, strict=True)],
        "fields": [_field(column) for column in model.schema.columns if column.name in used],
        "slopes": slopes,
        "legend": legend,
        "lead": f"{mean}{name} in this leaf:" if captions and not slopes else f"Prediction for {name}:",
    }
    return plain(data)


def _largest_nodes(facts: NodeFacts, captions: dict[int, str] | None) -> dict[int, Node]:
    """By their numbers in the tree, in the page's order."""
    model, tree = facts.model, facts.tree

    def describe(node: int, label: str) -> Node:
        rows = int(tree.stats[node]["rows"])
        return {
            "label": label,
            "caption": captions[node] if captions else _caption(facts, node, rows),
            "rows": rows,
            "value": [str(model.target.classes[facts.decided[node]])]
            if model.target.classes
            else (facts.values[node] + model.ensemble.base).tolist(),
        }

    nodes = {0: describe(0, "all rows")}
    pending = [(0, 0, 0)]  # minus its rows, the node, and its depth
    characters = 0
    while pending:
        _, node, depth = heapq.heappop(pending)
        left = int(tree.nodes[node]["child"])
        if left == node:
            continue
        if len(nodes) >= MOST_NODES or depth >= MOST_DEPTH or characters > MOST_CHARACTERS:
            nodes[node]["cutShort"] = True
            continue
        sides = [branch(model, tree, node, right) for right in (False, True)]
        nodes[node] |= {"child": len(nodes), "right": _split(sides[1])}
        for child, side in enumerate(sides, left):
            nodes[child] = describe(child, str(side.as_trained()))
            heapq.heappush(pending, (-nodes[child]["rows"], child, depth + 1))
        characters += len(str([nodes[left], nodes[left + 1], nodes[node]["right"]]))
    return nodes


def _caption(facts: NodeFacts, node: int, rows: int) -> str:
    target, rule = facts.model.target, facts.model.thresholds
    if not target.classes:
        return facts.caption(node)
    chosen = facts.decided[node]
    spoken = target.positive if len(target.classes) == 2 else chosen
    text = f"{percent(facts.probabilities[node, spoken], 0)} chance of {quote(target.classes[spoken])}"
    if rule and rule.shared is None:
        text += ", decided by its group's threshold"
    elif len(target.classes) == 2:
        text += f", so {quote(target.classes[chosen])}"
    return f"{text}; {count_of(rows, 'row')}"


def _colours(facts: NodeFacts, nodes: list[int]) -> tuple[list[tuple[str, str]], list[str | int]]:
    """The legend, and each node's colour, or else its percentage of the way between the legend's two."""
    target = facts.model.target
    if len(target.classes) > 2:
        decided = facts.decided[nodes]
        present, sizes = np.unique(decided, return_counts=True)
        commonest = np.sort(present[np.argsort(-sizes, kind="stable")[:MOST_COLOURS]])
        own = dict(zip(commonest.tolist(), PALETTE, strict=False))
        legend = [(quote(target.classes[place]), colour) for place, colour in own.items()]
        if others := len(present) - len(own):
            legend.append((f"{others:,} more", GREY))
        return legend, [own.get(place, GREY) for place in decided.tolist()]
    if len(target.classes) < 2:
        levels, ends = facts.values[nodes, 0], ["low", "high"]
    else:
        levels = facts.probabilities[nodes, target.positive]
        ends = [f"{end} chance of {quote(target.classes[target.positive])}" for end in ("lower", "higher")]
    way = np.interp(levels, [levels.min(), levels.max()], [0, 100])
    return list(zip(ends, (BLUE, ORANGE), strict=True)), way.round().astype(int).tolist()


def _split(right: Condition) -> dict[str, Any]:
    """What sends an encoded cell to the right."""
    column = right.column
    split: dict[str, Any] = {"column": column.name, "missing": right.missing}
    if isinstance(column, Derived):
        split |= {"column": column.operands[0].name, "part": column.operation}
    if right.low is not None:
        return split | {"above": np.clip(right.low, -LARGEST_FLOAT, LARGEST_FLOAT)}
    others = set(range(1, column.unseen_code)) - right.codes
    listed = len(right.codes) <= len(others)
    return split | {"codes": sorted(right.codes if listed else others), "listed": listed}


def _field(column: Column) -> dict[str, Any]:
    ends = [] if column.kind == "category" or column.low is None else [column.low, column.high or 0.0]
    return {
        "name": column.name,
        "kind": "clock" if column.clock else column.kind,
        "levels": list(map(str, column.levels)),
        "origin": str(column.origin),  # a JavaScript number cannot hold every integer
        "utc": column.utc,
        "hasTime": column.kind == "date" and (column.utc or column.step != SECONDS_PER_DAY),
        "range": ends,
        "rangeText": " to ".join(column.spell(_rounded(column.decode(end))) for end in ends),
    }


def _rounded(value: str | int | float) -> str | int | float:
    return float(f"{value:.6g}") if isinstance(value, float) else value
