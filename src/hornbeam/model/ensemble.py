"""Trees as flat arrays. A single tree is an ensemble of one."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

NODE = np.dtype(
    [
        # The bits of a float64 threshold (greater values go right), or the levels that go right.
        ("cut", "<u8"),
        ("child", "<u4"),  # within the tree; the right child is the next node, and a leaf names itself
        ("feature", "<u2"),
        ("missing_right", "?"),
        ("is_set", "?"),
    ],
    align=True,
)
STAT = np.dtype([("weight", "<f8"), ("rows", "<i4"), ("entries", "<i4"), ("impurity", "<f4")])

Link = Literal["identity", "logistic", "softmax", "exp"]


class Tree(NamedTuple):
    """Children follow their parent. Each leaf owns `entries` (output, value) pairs, in node order."""

    nodes: np.ndarray  # NODE
    stats: np.ndarray  # STAT
    outputs: np.ndarray  # uint16
    values: np.ndarray  # float64

    @property
    def is_leaf(self) -> np.ndarray:
        return self.nodes["child"] == np.arange(len(self.nodes))

    @property
    def depth(self) -> int:
        depth, level, is_split = 0, np.zeros(1, np.int64), ~self.is_leaf
        while len(left := self.nodes["child"][level[is_split[level]]]):
            depth, level = depth + 1, np.concatenate([left, left + 1])
        return depth


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The prediction is link(base + the sum of the leaves reached), or their mean if `averaged`.

    Leaves are sparse, so a leaf costs only as much as the classes that it holds.
    """

    nodes: np.ndarray
    stats: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    tree_starts: np.ndarray  # int64 (trees + 1,)
    base: np.ndarray  # float64 (outputs,)
    averaged: bool = True
    link: Link = "identity"
    # Categories with too many levels for a set are split by a threshold on each code's score.
    level_scores: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def join(
        cls,
        trees: list[Tree],
        base: np.ndarray,
        level_scores: dict[int, np.ndarray],
        averaged: bool = True,
        link: Link = "identity",
    ) -> "Ensemble":
        """Take over `trees` and empty the list, so that memory never holds two copies of them all."""
        starts = np.cumsum([0] + [len(tree.nodes) for tree in trees])
        joined = [np.empty(sum(map(len, parts)), parts[0].dtype) for parts in zip(*trees, strict=True)]
        ends = [len(array) for array in joined]
        while trees:
            for number, part in enumerate(trees.pop()):
                # Bytes, because NumPy copies records one field at a time.
                joined[number][ends[number] - len(part) : ends[number]].view(np.uint8)[:] = part.view(np.uint8)
                ends[number] -= len(part)
        nodes, stats, outputs, values = joined
        return cls(nodes, stats, outputs, values, starts, base, averaged, link, level_scores)

    def __len__(self) -> int:
        return len(self.tree_starts) - 1

    def tree(self, number: int) -> Tree:
        first, last = self.tree_starts[number : number + 2]
        entries = slice(self.entry_starts[first], self.entry_starts[last])
        return Tree(self.nodes[first:last], self.stats[first:last], self.outputs[entries], self.values[entries])

    @cached_property
    def entry_starts(self) -> np.ndarray:
        """Where each node's entries begin, and where the last one's end."""
        starts = np.zeros(len(self.nodes) + 1, np.uint32)
        np.cumsum(self.stats["entries"], out=starts[1:], dtype=np.uint32)
        return starts

    @cached_property
    def has_sets(self) -> bool:
        return bool(self.nodes["is_set"].any())
