"""Trees as flat arrays. A single tree is an ensemble of one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

NODE = np.dtype(
    [
        # The bits of a float64 threshold (greater values go right), or the levels that go right.
        # For a wide set: how many words it has, and below that where they start in `sets`.
        ("cut", "<u8"),
        ("child", "<u4"),  # within the tree; the right child is the next node, and a leaf names itself
        ("feature", "<u2"),
        ("missing_right", "?"),  # a set has a bit for missing cells, and there this marks a wide one
        ("is_set", "?"),
    ],
    align=True,
)
STAT = np.dtype([("weight", "<f8"), ("rows", "<i4"), ("entries", "<i4"), ("impurity", "<f4")])

SPARE_ROOM = 1.25
SET_START_BITS = 40
NO_SETS = np.empty(0, np.uint64)


def thresholds_of(nodes: np.ndarray | np.void) -> np.ndarray:
    """The cuts of one node or many, read as thresholds. They mean nothing where the split is a set."""
    return nodes["cut"].view(np.float64)


def wide_splits(nodes: np.ndarray) -> np.ndarray:
    """The places of the splits whose set of levels does not fit their cut."""
    return np.flatnonzero(nodes["is_set"] & nodes["missing_right"])


def set_sizes(nodes: np.ndarray) -> np.ndarray:
    """How many words each wide set has."""
    return (nodes["cut"][wide_splits(nodes)] >> SET_START_BITS).astype(np.int64)


def place_sets(nodes: np.ndarray, sizes: np.ndarray | None = None) -> None:
    """Point each wide split at its set, where those of these nodes lie end to end."""
    sizes = set_sizes(nodes) if sizes is None else sizes
    nodes["cut"][wide_splits(nodes)] = (sizes << SET_START_BITS) + np.cumsum(sizes) - sizes


def levels_going_right(node: np.void, sets: np.ndarray) -> np.ndarray:
    """A flag for each code of a set's category, and then some to spare."""
    words = np.array([node["cut"]])
    if node["missing_right"]:
        size, start = divmod(int(node["cut"]), 1 << SET_START_BITS)
        words = sets[start : start + size]
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(bool)


class Tree(NamedTuple):
    """Children follow their parent. Each leaf owns `entries` (output, value) pairs, in node order."""

    nodes: np.ndarray  # NODE
    stats: np.ndarray  # STAT
    outputs: np.ndarray  # uint16
    values: np.ndarray  # float64
    sets: np.ndarray = NO_SETS  # uint64: the wide sets, in node order

    @property
    def is_leaf(self) -> np.ndarray:
        return self.nodes["child"] == np.arange(len(self.nodes))

    @property
    def depth(self) -> int:
        depth = 0
        level = np.zeros(1, np.int64)
        is_split = ~self.is_leaf
        while len(left := self.nodes["child"][level[is_split[level]]]):
            depth, level = depth + 1, np.concatenate([left, left + 1])
        return depth

    def alone(self, outputs: int) -> "Ensemble":
        return Ensemble(*self, tree_starts=np.array([0, len(self.nodes)]), base=np.zeros(outputs))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """It gives base + the sum of the leaves reached, or their mean if `averaged`.

    Leaves are sparse, so a leaf costs only as much as the classes that it holds.
    """

    nodes: np.ndarray
    stats: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    sets: np.ndarray
    tree_starts: np.ndarray  # int64 (trees + 1,)
    base: np.ndarray  # float64 (outputs,)
    averaged: bool = True

    def __len__(self) -> int:
        return len(self.tree_starts) - 1

    def tree(self, number: int) -> Tree:
        first, last = self.tree_starts[number : number + 2]
        entries = slice(self.entry_starts[first], self.entry_starts[last])
        nodes, sets = self.nodes[first:last], NO_SETS
        if len(self.sets) and len(wide := wide_splits(nodes)):
            start = int(nodes["cut"][wide[0]]) % (1 << SET_START_BITS)
            nodes, sets = nodes.copy(), self.sets[start : start + set_sizes(nodes).sum()]
            place_sets(nodes)
        return Tree(nodes, self.stats[first:last], self.outputs[entries], self.values[entries], sets)

    @cached_property
    def entry_starts(self) -> np.ndarray:
        """Where each node's entries begin, and where the last one's end."""
        starts = np.zeros(len(self.nodes) + 1, np.uint32)
        np.cumsum(self.stats["entries"], out=starts[1:], dtype=np.uint32)
        return starts

    @cached_property
    def has_sets(self) -> bool:
        return bool(self.nodes["is_set"].any())


class EnsembleBuilder:
    """Collects trees as they arrive, so that memory never holds two copies of them all."""

    def __init__(self, expected_additions: int) -> None:
        self.expected_additions, self.additions = expected_additions, 0
        self.starts, self.used = [0], [0] * len(Tree._fields)
        self.buffers = [np.empty(0, np.uint8) for _ in Tree._fields]

    def add(self, tree: Tree, sizes: list[int] | None = None) -> None:
        """With `sizes`, `tree` is a run of several."""
        for size in sizes or [len(tree.nodes)]:
            self.starts.append(self.starts[-1] + size)
        self.additions += 1
        for number, part in enumerate(tree):
            start, end = self.used[number], self.used[number] + part.nbytes
            if end > len(self.buffers[number]):
                # Room for the trees to come costs nothing until it is written.
                growth = max(self.expected_additions / self.additions, 1)
                larger = np.empty(int(end * SPARE_ROOM * growth), np.uint8)
                larger[:start] = self.buffers[number][:start]
                self.buffers[number] = larger
            self.buffers[number][start:end] = part.view(np.uint8)  # NumPy copies records a field at a time
            self.used[number] = end

    def build(self, base: np.ndarray, averaged: bool = True) -> Ensemble:
        parts = zip(self.buffers, self.used, (NODE, STAT, np.uint16, np.float64, np.uint64), strict=True)
        nodes, stats, outputs, values, sets = (buffer[:used].view(dtype) for buffer, used, dtype in parts)
        if len(sets):
            place_sets(nodes)
        return Ensemble(
            nodes,
            stats,
            outputs,
            values,
            sets,
            tree_starts=np.array(self.starts),
            base=base,
            averaged=averaged,
        )


def concatenate(ensembles: list[Ensemble]) -> Ensemble:
    """All their trees, with the first one's other settings."""
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in ensembles]) for name in Tree._fields
    }
    place_sets(arrays["nodes"])
    sizes = np.concatenate([np.diff(each.tree_starts) for each in ensembles])
    return replace(ensembles[0], **arrays, tree_starts=np.append(0, np.cumsum(sizes)))
