"""An ensemble as ONNX's TreeEnsemble operator.

A leaf there adds to one output. So a tree whose leaves add to several is written once for each, without the
branches that add nothing to it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..model.ensemble import Ensemble, Tree, levels_going_right, thresholds_of
from ..model.schema import Schema
from ..support.errors import HornbeamError
from .onnx_features import Features
from .onnx_graph import ML, Graph, Tensor

AT_MOST, MEMBER = 0, 6
"""The operator's modes. A row takes the true branch if its cell is at most the threshold, or in the set."""
LARGEST_FILE = 2**31
BYTES_PER_SPLIT = 44
"""With its leaf, and at the most."""
NO_CODE = -1.0


class Splits(NamedTuple):
    """Each field has an element for each node of a tree."""

    feature: np.ndarray
    mode: np.ndarray
    threshold: np.ndarray
    missing_is_true: np.ndarray
    if_true: np.ndarray
    if_false: np.ndarray
    members: np.ndarray  # of objects: a set's codes and then NaN


class Part(NamedTuple):
    """One tree for one output. Branches are numbered among all parts' splits, or all parts' leaves."""

    root: int
    splits: Splits
    true_is_leaf: np.ndarray
    false_is_leaf: np.ndarray
    leaf_values: np.ndarray
    output: int


def sums_of(graph: Graph, features: Features, ensemble: Ensemble, schema: Schema) -> Tensor:
    """(rows, outputs), as `predict_sums` gives them."""
    parts = list(_parts(ensemble, schema))
    used = np.unique(np.concatenate([part.splits.feature for part in parts]))
    block = graph.side_by_side(features.as_number(schema.features[place]) for place in used)
    sets = [members for part in parts for members in part.splits.members[part.splits.mode == MEMBER]]
    sums = block.then(
        "TreeEnsemble",
        domain=ML,
        n_targets=len(ensemble.base),
        tree_roots=[part.root for part in parts],
        nodes_modes=np.concatenate([part.splits.mode for part in parts]),
        nodes_splits=np.concatenate([part.splits.threshold for part in parts]),
        leaf_weights=np.concatenate([part.leaf_values for part in parts]),
        membership_values=np.concatenate(sets) if sets else None,
    )
    for name, arrays in {
        "nodes_featureids": (np.searchsorted(used, part.splits.feature) for part in parts),
        "nodes_missing_value_tracks_true": (part.splits.missing_is_true for part in parts),
        "nodes_truenodeids": (part.splits.if_true for part in parts),
        "nodes_falsenodeids": (part.splits.if_false for part in parts),
        "nodes_trueleafs": (part.true_is_leaf for part in parts),
        "nodes_falseleafs": (part.false_is_leaf for part in parts),
        "leaf_targetids": (np.full(len(part.leaf_values), part.output) for part in parts),
    }.items():
        graph.add_integers(name, arrays)
    return (sums / float(len(ensemble)) if ensemble.averaged else sums) + ensemble.base


def _parts(ensemble: Ensemble, schema: Schema) -> Iterator[Part]:
    split_count = leaf_count = size = 0
    for tree in map(ensemble.tree, range(len(ensemble))):
        splits, parents = _splits(tree, schema), _parents(tree)
        owners = np.repeat(np.arange(len(tree.nodes)), tree.stats["entries"])
        for output in np.unique(tree.outputs).tolist():
            leaves, values = owners[tree.outputs == output], np.zeros(len(tree.nodes))
            values[leaves] = tree.values[tree.outputs == output]
            part = _part(splits, _ancestors(parents, leaves), values, output, split_count, leaf_count)
            split_count += len(part.true_is_leaf)
            leaf_count += len(part.leaf_values)
            size += sum(members.nbytes for members in part.splits.members[part.splits.mode == MEMBER])
            if size + split_count * BYTES_PER_SPLIT > LARGEST_FILE:
                raise HornbeamError(
                    "The model is too large for an ONNX file, which holds 2 GB. Fit fewer or smaller trees."
                )
            yield part


def _splits(tree: Tree, schema: Schema) -> Splits:
    """A leaf is a split with itself on both sides, which is how the operator spells a tree of one node."""
    nodes, is_split = tree.nodes, ~tree.is_leaf
    is_set = nodes["is_set"] & is_split
    members, right_is_true = np.empty(len(nodes), object), np.zeros(len(nodes), bool)
    for place in np.flatnonzero(is_set).tolist():
        codes = schema.features[nodes["feature"][place]].unseen_code + 1
        goes_right = levels_going_right(nodes[place], tree.sets)[:codes]
        right_is_true[place] = np.count_nonzero(goes_right) * 2 < codes  # the shorter list
        listed = np.flatnonzero(goes_right == right_is_true[place])
        members[place] = np.append(listed if len(listed) else NO_CODE, np.nan)
    left = nodes["child"].astype(np.int64)
    return Splits(
        feature=np.where(is_split, nodes["feature"], 0),
        mode=np.where(is_set, MEMBER, AT_MOST).astype(np.uint8),
        threshold=np.where(is_split & ~is_set, thresholds_of(nodes), 0.0),
        missing_is_true=~(is_set | nodes["missing_right"]),
        if_true=left + right_is_true,
        if_false=left + (is_split & ~right_is_true),
        members=members,
    )


def _parents(tree: Tree) -> np.ndarray:
    """The root is its own."""
    parents, splits = np.zeros(len(tree.nodes), np.int64), np.flatnonzero(~tree.is_leaf)
    left = tree.nodes["child"][splits]
    parents[left] = parents[left + 1] = splits
    return parents


def _ancestors(parents: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """A flag for each node that lies above any of these."""
    is_above = np.zeros(len(parents), bool)
    while len(nodes := parents[nodes][~is_above[parents[nodes]]]):
        is_above[nodes] = True
    return is_above


def _part(
    splits: Splits, is_kept: np.ndarray, values: np.ndarray, output: int, first_split: int, first_leaf: int
) -> Part:
    kept = Splits(*(field[is_kept] for field in splits))
    is_leaf = np.zeros(len(values), bool)
    is_leaf[kept.if_true] = is_leaf[kept.if_false] = True
    if len(values) > 1:
        is_leaf &= ~is_kept
    numbers = np.where(is_leaf, first_leaf + np.cumsum(is_leaf), first_split + np.cumsum(is_kept)) - 1
    return Part(
        root=first_split,
        splits=kept._replace(if_true=numbers[kept.if_true], if_false=numbers[kept.if_false]),
        true_is_leaf=is_leaf[kept.if_true],
        false_is_leaf=is_leaf[kept.if_false],
        leaf_values=values[is_leaf],
        output=output,
    )
