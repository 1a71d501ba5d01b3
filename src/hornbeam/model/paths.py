"""Reading a tree as conditions, without recursion: trees can be thousands of levels deep."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .condition import Condition, merge
from .ensemble import Tree
from .fitted import Model


class Step(NamedTuple):
    node: int
    parent: int  # -1 at the root
    depth: int
    condition: Condition | None  # what leads here from the parent
    path: list[Condition]  # all that leads here, merged

    @property
    def rule(self) -> str:
        return str(self.condition.as_trained()) if self.condition else "all rows"


def branch(model: Model, tree: Tree, node: int, right: bool) -> Condition:
    place = int(tree.nodes[node]["feature"])
    return Condition.of_split(model.schema.features[place], tree.nodes[node], right, tree.sets)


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


class Turn(NamedTuple):
    parent: int
    child: int
    right: bool


def turns_to(tree: Tree, node: int) -> list[Turn]:
    """The root's turn comes first."""
    splits = np.flatnonzero(~tree.is_leaf)
    lefts = tree.nodes["child"]
    parents = np.zeros(len(lefts), np.intp)
    parents[lefts[splits]] = splits
    parents[lefts[splits] + 1] = splits
    turns = []
    while node:
        parent = int(parents[node])
        turns.append(Turn(parent, node, right=node != int(lefts[parent])))
        node = parent
    return turns[::-1]
