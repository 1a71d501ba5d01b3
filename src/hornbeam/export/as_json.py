"""A model as nested JSON, in the shape that D3's `hierarchy` reads."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..model.condition import Condition
from ..model.derived import Derived
from ..model.ensemble import NODE, thresholds_of
from ..model.fitted import Model
from ..model.schema import EXACT_INTEGERS, Column
from ..support.results import plain
from .nodes import NodeFacts

STAND_IN = 0.7182818284590452
STAND_IN_BITS = int(np.float64(STAND_IN).view(np.uint64))
DEEPEST_NESTING = 100
"""JSON parsers recurse. A deeper subtree continues in a list at the top level."""


def describe_column(column: Column) -> dict[str, Any]:
    described: dict[str, Any] = {"name": column.name, "kind": column.kind, "has_missing": column.has_missing}
    if column.kind == "category":
        return described | {"levels": column.levels}
    ends = [None if end is None else column.decode(end) for end in (column.low, column.high)]
    return described | {"range": ends}


def describe_derived(feature: Derived) -> dict[str, Any]:
    described = describe_column(feature) | feature.recipe()
    if feature.operation != "pair_score":
        return described
    firsts, seconds = ((None, *operand.levels) for operand in feature.operands)
    return described | {
        "pairs": [(firsts[first], seconds[second], score) for first, second, score in feature.pairs()]
    }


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


class _Conditions:
    """The keys `rule` and `condition` of each side of a split, as text. Writing them is most of an export's work."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_continuous = [column.is_plain and not column.step for column in model.schema.columns]
        self.is_continuous += [False] * len(model.schema.derived)
        self.written: dict[tuple[int, int, bool], list[list[str]]] = {}

    def of_splits(self, splits: np.ndarray, sets: np.ndarray) -> Iterator[list[str]]:
        keys = zip(*(splits[name].tolist() for name in ("feature", "cut", "missing_right")), strict=True)
        for (place, cut, missing_right), threshold in zip(keys, thresholds_of(splits).tolist(), strict=True):
            # Such splits differ only in their number, so one is written with a stand-in and serves for all.
            is_alike = self.is_continuous[place] and threshold % 1 > 0
            key = (place, STAND_IN_BITS if is_alike else cut, missing_right)
            if (
                key not in self.written or self.model.schema.features[place].set_words
            ):  # each tree has its own
                self.written[key] = self._sides(*key, sets)
            number = repr(threshold)
            yield [number.join(parts) for parts in self.written[key]]

    def _sides(self, place: int, cut: int, missing_right: bool, sets: np.ndarray) -> list[list[str]]:
        column = self.model.schema.features[place]
        node = np.array([(cut, 0, place, missing_right, column.kind == "category")], NODE)[0]
        sides = (Condition.of_split(column, node, right, sets).to_dict() for right in (False, True))
        texts = (json.dumps({"rule": side["text"], "condition": side})[1:-1] for side in sides)
        return [text.split(repr(STAND_IN)) if self.is_continuous[place] else [text] for text in texts]


def _items(array: np.ndarray) -> list[str]:
    """Each row as JSON. One call for all of them is many times quicker than one for each."""
    if array.ndim == 1:
        return json.dumps(array.tolist())[1:-1].replace("NaN", "null").split(", ")
    return [f"[{row}]" for row in json.dumps(array.tolist())[2:-2].split("], [")]


def _figures(facts: NodeFacts) -> dict[str, list[str]]:
    """For each key of a node but its condition and children: every node's value."""
    model, stats = facts.model, facts.tree.stats
    impurities = stats["impurity"]
    figures = {
        "samples": _items(stats["rows"]),
        "weight": _items(stats["weight"]),
        "impurity": [f"{each:.7g}" if math.isfinite(each) else "null" for each in impurities.tolist()],
    }
    if model.slopes:
        figures["formula"] = [json.dumps(facts.formula(node)) for node in range(len(stats))]
        return figures | {"value": _items(facts.values)}
    if not facts.predicts_class:
        return figures | {"value": _items(facts.values[:, facts.tree.outputs[0]])}
    shares = facts.probabilities
    # The counts are those of the rows, without the share of doubt that a tuned model adds through its base.
    counts = facts.observed_shares * stats["weight"][:, None]
    counts = counts.round(6) if counts.max() < EXACT_INTEGERS else counts
    labels = [json.dumps(plain(label)) for label in model.target.classes]
    return figures | {
        "value": _items(
            counts.astype(np.int64) if (counts % 1 == 0).all() and counts.max() < EXACT_INTEGERS else counts
        ),
        "probabilities": _items(shares),
        "prediction": [labels[place] for place in facts.decided.tolist()],
    }


def _tree_text(facts: NodeFacts, conditions: _Conditions, continuations: list[str]) -> str:
    tree = facts.tree
    lefts, splits = tree.nodes["child"].tolist(), np.flatnonzero(~tree.is_leaf)
    tests, depths = ['"rule": "all rows", "condition": null'] * len(lefts), [0] * len(lefts)
    if not facts.model.ensemble.averaged and not facts.model.slopes:
        tests[0] += f', "output": {tree.outputs[0]}'
    for node, sides in zip(splits.tolist(), conditions.of_splits(tree.nodes[splits], tree.sets), strict=True):
        left = lefts[node]
        tests[left], tests[left + 1] = sides
        depths[left] = depths[left + 1] = depths[node] + 1
    figures = _figures(facts)
    template = '{"id": %d, %s' + "".join(f', "{key}": %s' for key in figures)
    texts = [template % row for row in zip(range(len(lefts)), tests, *figures.values(), strict=True)]
    for node in splits[::-1].tolist():  # children follow their parent
        left, own = lefts[node], texts[node]
        texts[node] = f'{own}, "children": [{texts[left]}}}, {texts[left + 1]}}}]'
        texts[left] = texts[left + 1] = ""
        if node and depths[node] % DEEPEST_NESTING == 0:
            continuations.append(texts[node] + "}")
            texts[node] = f'{own}, "continued": {len(continuations) - 1}'
    return texts[0] + "}"


def to_json(model: Model) -> str:
    ensemble = model.ensemble
    continuations: list[str] = []
    head = {
        "format": "hornbeam-json",
        "version": 2,
        "method": model.method,
        "target": model.target.name,
        "classes": model.target.classes,
        "columns": [describe_column(column) for column in model.schema.columns],
        "derived": [describe_derived(each) for each in model.schema.derived if not each.ranks_levels],
        "combine": "mean" if ensemble.averaged else "sum",
        "base": ensemble.base,
        "link": model.link,
        "quantiles": model.target.quantiles,
        "slopes": [
            {"column": model.schema.names[place], "centre": centre + model.schema.columns[place].origin}
            for place, centre in zip(model.slopes.columns, model.slopes.centres, strict=True)
        ],
        "thresholds": describe_thresholds(model),
    }
    conditions = _Conditions(model)
    trees = [
        _tree_text(NodeFacts(model, number), conditions, continuations) for number in range(len(ensemble))
    ]
    lists = f'"trees": [{", ".join(trees)}], "continuations": [{", ".join(continuations)}]'
    return f"{json.dumps(plain(head))[:-1]}, {lists}}}"
