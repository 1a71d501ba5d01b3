"""Growing one large tree on many threads. Its branches share no rows, so each is grown apart and grafted on."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...kernels.depthwise.records import Settings
from ...kernels.split.records import LEAF, NOT_WIDE
from ...support.threads import in_order
from .grower import Grower

ROWS_WORTH_BRANCHES = 50_000
STAGES = (0.7, 0.25, 0.06, 0.0)
"""Each splits the nodes with at least this share of the rows. They are fixed, so threads cannot change the tree."""


class Branch(NamedTuple):
    nodes: np.ndarray  # GROWN: its root, and then the nodes that are new to the tree
    sets: np.ndarray


class Trunk(NamedTuple):
    """The tree so far, as other threads see it."""

    nodes: np.ndarray
    halves: list[np.ndarray]
    seed: int


def grow_whole(grower: Grower, settings: Settings, seed: int, threads: int) -> None:
    """Leave a tree of all rows in this thread's `grower`."""
    rows = len(grower.outcome)
    stages = STAGES if rows >= ROWS_WORTH_BRANCHES and not settings.max_leaves else STAGES[-1:]
    limits = [settings._replace(min_split=max(settings.min_split, int(rows * share))) for share in stages]
    grower.seed(seed)
    grower.grow(limits[0], np.ones(rows, np.uint32), grower.outcome.weights)
    for earlier, stage in pairwise(limits):
        nodes = grower.grown[: grower.size]
        sizes = np.where((nodes["child"] == LEAF) & (nodes["depth"] < stage.max_depth), nodes["rows"], 0)
        leaves = np.flatnonzero((stage.min_split <= sizes) & (sizes < earlier.min_split))
        leaves = leaves[np.argsort(-sizes[leaves], kind="stable")].tolist()
        grow = partial(_grow_branch, grower, stage, Trunk(nodes, _halves(grower), seed))
        for leaf, branch in zip(leaves, in_order(grow, leaves, threads, stop=grower.stop), strict=True):
            _graft(grower, leaf, branch)


def _halves(grower: Grower) -> list[np.ndarray]:
    return [array.reshape(2, -1) for array in grower.sample]


def _grow_branch(grower: Grower, settings: Settings, trunk: Trunk, leaf: int) -> Branch:
    """Kernels write past a node's rows, so the branch is grown on a copy of them."""
    root = trunk.nodes[leaf]
    start, rows, depth = (int(root[name]) for name in ("start", "rows", "depth"))
    spans = [array[:: -1 if depth % 2 else 1, start : start + rows] for array in trunk.halves]
    for own, span in zip(_halves(grower), spans, strict=True):
        own[0, :rows] = span[0]
    least_gain = settings.min_gain * float(trunk.nodes[0]["weight"] / root["weight"])
    settings = settings._replace(max_depth=settings.max_depth - depth, min_gain=least_gain)
    grower.seed(int(np.random.default_rng([trunk.seed, leaf]).integers(2**63)))
    grower.grow_loaded(settings, rows, (float(root["lower"]), float(root["upper"])))
    for own, span in zip(_halves(grower), spans, strict=True):
        span[:] = own[:, :rows]
    nodes = grower.grown[: grower.size].view(np.uint8).copy().view(root.dtype)
    nodes["start"] += start
    nodes["depth"] += depth
    return Branch(nodes, grower.scratch.sets[: grower.scratch.set_words[0]].copy())


def _graft(grower: Grower, leaf: int, branch: Branch) -> None:
    nodes, scratch = branch.nodes, grower.scratch
    splits = np.flatnonzero(nodes["child"] != LEAF)
    nodes["child"][splits] += grower.size - 1
    if len(branch.sets):
        used = int(scratch.set_words[0])
        wide = splits[grower.table.codes.levels.number[nodes["feature"][splits]] != NOT_WIDE]
        nodes["right_levels"][wide] += used
        scratch.set_words[0] += len(branch.sets)
        grower.scratch = scratch._replace(sets=np.append(scratch.sets[:used], branch.sets))
    grower.grown[leaf] = nodes[0]
    grower.grown[grower.size :][: len(nodes) - 1].view(np.uint8)[:] = nodes[1:].view(np.uint8)
    grower.size += len(nodes) - 1
