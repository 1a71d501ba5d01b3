import numpy as np
import pytest
from samples import numeric

import hornbeam as hb
from hornbeam.kernels.inference.node_values import node_values
from hornbeam.kernels.inference.shrinkage import new_trials, try_regularisers
from hornbeam.model.ensemble import thresholds_of


def naive_vote(tree, means, row, cutoff, strength):
    at, value = 0, means[0]
    while tree.nodes["child"][at] != at and (size := tree.stats["rows"][at]) >= cutoff:
        child = tree.nodes["child"][at] + (row[tree.nodes["feature"][at]] > thresholds_of(tree.nodes[at]))
        at, value = child, value + size / (size + strength) * (means[child] - means[at])
    return value


@pytest.mark.parametrize("classes", [2, 5])
def test_votes_under_every_cutoff_and_strength(classes):
    X, y = numeric(500, classes=classes)
    ensemble = hb.DecisionTreeClassifier(min_samples_leaf=1).fit(X[:400], y[:400]).model_.ensemble
    tree, outputs = ensemble.tree(0), len(ensemble.base)
    means, block, rows = node_values(tree, outputs), X[400:], np.arange(0, 100, 2, dtype=np.uint32)
    trials = new_trials(len(block), outputs, np.array([512, 64, 8, 2]), np.array([0.0, 1.0, 10.0, 100.0]))
    trials = trials.cleared(4)
    try_regularisers(tree.nodes, tree.stats, tree.sets, means, block.T.copy(), rows.copy(), trials)
    expected = np.zeros_like(trials.sums)
    for place, cutoff in enumerate(trials.cutoffs):
        for lane, strength in enumerate(trials.strengths):
            expected[place, rows, :, lane] = [
                naive_vote(tree, means, block[row], cutoff, strength) for row in rows
            ]
    assert trials.sums == pytest.approx(expected)
    assert trials.squares == pytest.approx((expected**2).sum(axis=2))
