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
    return Condition.of_split(
        model.schema.columns[place], tree.nodes[node], model.ensemble.level_scores.get(place), right
    )


def walk(model: Model, tree: Tree, with_paths: bool = True) -> Iterator[Step]:
    """Every node: a parent, then all on its left, then all on its right."""
    pending = [Step(0, -1, 0, None, [])]
    while pending:
        yield (step := pending.pop())
        left = int(tree.nodes[step.node]["child"])
        for right in (True, False) if left != step.node else ():
            condition = branch(model, tree, step.node, right)
            pending.append(
                Step(
                    left + right,
                    step.node,
                    step.depth + 1,
                    condition,
                    merge([*step.path, condition]) if with_paths else [],
                )
            )
