"""The way from a tree's root to one of its nodes."""

from typing import NamedTuple

import numpy as np

from ..model.ensemble import Tree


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
