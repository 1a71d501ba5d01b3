"""Reading a tree as conditions, without recursion: trees can be thousands of levels deep."""

from collections.abc import Iterator
from typing import NamedTuple

from .condition import Condition, merge
from .ensemble import Tree
from .fitted import Model


class Step(NamedTuple):
    node: int
    parent: int  # -1 at the root
    depth: int
    condition: Condition | None  # what leads here from the parent
    path: list[Condition]  # all that leads here, merged


def branch(model: Model, tree: Tree, node: int, right: bool) -> Condition:
    place = int(tree.nodes[node]["feature"])
    scores = model.ensemble.level_scores.get(place)
    return Condition.of_split(model.schema.columns[place], tree.nodes[node], scores, right)


def walk(model: Model, tree: Tree, with_paths: bool = True) -> Iterator[Step]:
    """Every node: a parent, then all on its left, then all on its right."""
    pending = [Step(node=0, parent=-1, depth=0, condition=None, path=[])]
    while pending:
        step = pending.pop()
        yield step
        left = int(tree.nodes[step.node]["child"])
        if left == step.node:
            continue
        for child in (left + 1, left):
            condition = branch(model, tree, step.node, right=child != left)
            path = merge([*step.path, condition]) if with_paths else []
            pending.append(Step(child, step.node, step.depth + 1, condition, path))
