"""The walk and the sweep against a walk in Python, on random trees. And whole fits in poisoned memory."""

import numpy as np
import pytest
from samples import mixed, outcome

import hornbeam as hb
from hornbeam.model.ensemble import NODE, STAT, EnsembleBuilder, Tree, place_sets, thresholds_of, wide_splits
from hornbeam.predict.predictions import block_sums, walk_block
from hornbeam.predict.sweep import sweeper_for

LEVELS = [0, 0, 5, 64, 200]
"""How many codes each column has; 0 for a number."""
WIDE_WORDS = 4
NUMBERS = [-np.inf, -1.5, -0.0, 0.0, 0.25, 3.0, np.inf]


def random_tree(random, splits, output):
    size = 2 * splits + 1
    nodes, stats, leaves = np.zeros(size, NODE), np.ones(size, STAT), [0]
    nodes["child"], thresholds_of(nodes)[:] = np.arange(size), np.inf
    for left in range(1, size, 2):
        index, feature = leaves.pop(random.integers(len(leaves))), random.integers(len(LEVELS))
        leaves += [left, left + 1]
        stats["entries"][index] = 0
        if LEVELS[feature]:
            nodes[index] = (
                random.integers(2**64, dtype=np.uint64),
                left,
                feature,
                LEVELS[feature] > 64,
                True,
            )
        else:
            nodes[index] = (
                random.choice(NUMBERS[1:]).view(np.uint64),
                left,
                feature,
                random.integers(2),
                False,
            )
    sizes = np.full(len(wide_splits(nodes)), WIDE_WORDS)
    place_sets(nodes, sizes)
    sets = random.integers(2**64, size=sizes.sum(), dtype=np.uint64)
    return Tree(nodes, stats, np.full(splits + 1, output, np.uint16), random.normal(size=splits + 1), sets)


def naive_leaf(tree, row):
    index = 0
    while (node := tree.nodes[index])["child"] != index:
        cell = row[node["feature"]]
        if node["is_set"] and node["missing_right"]:
            words = tree.sets.reshape(-1, WIDE_WORDS)[list(wide_splits(tree.nodes)).index(index)]
            right = int(words[int(cell) // 64]) >> int(cell) % 64 & 1
        elif node["is_set"]:
            right = int(node["cut"]) >> int(cell) & 1
        else:
            right = node["missing_right"] if np.isnan(cell) else cell > thresholds_of(node)
        index = int(node["child"]) + int(right)
    return index


@pytest.mark.parametrize("rows", [1, 63, 530])
def test_both_predictors_reach_the_naive_leaves(rows):
    random = np.random.default_rng(rows)
    trees = [random_tree(random, splits, splits % 2) for splits in (0, 1, 6, 31, 90, 255, 700, 2, 4)]
    builder = EnsembleBuilder(len(trees))
    for tree in trees:
        builder.add(tree)
    ensemble = builder.build(np.zeros(2), averaged=False)
    block = np.column_stack([random.choice(codes or [*NUMBERS, np.nan], rows) for codes in LEVELS])
    leaves = np.array([[naive_leaf(tree, row) for tree in trees] for row in block])
    expected = np.zeros((rows, 2))
    for tree, reached in zip(trees, leaves.T, strict=True):
        expected[:, tree.outputs[0]] += tree.values[np.cumsum(tree.is_leaf)[reached] - 1]

    sums, found = np.zeros((rows, 2)), np.empty(leaves.shape, np.int64)
    walk_block(ensemble, block, sums)
    walk_block(ensemble, block, np.empty((rows, 0)), found)
    assert (found == leaves).all() and (sums == expected).all()
    assert (expected == sweeper_for(ensemble, 1000).add_up(block, 2).T).all()
    own_values = ensemble.values[ensemble.entry_starts[leaves + ensemble.tree_starts[:-1]]]
    assert (own_values == sweeper_for(ensemble, 1000).add_up(block, None).T).all()


@pytest.mark.parametrize("depth", [255, 600])
def test_chains_and_many_thresholds_of_one_column(depth):
    random = np.random.default_rng(depth)
    builder, block = EnsembleBuilder(4), random.normal(size=(2000, 1))
    block[::50] = np.nan
    for side in (0, 1, 0, 1):
        size, lefts = 2 * depth + 1, np.arange(1, 2 * depth, 2)
        nodes, stats, splits = np.zeros(size, NODE), np.ones(size, STAT), np.append(0, lefts[:-1] + side)
        nodes["child"], thresholds_of(nodes)[:] = np.arange(size), np.inf
        nodes["child"][splits], stats["entries"][splits] = lefts, 0
        nodes["missing_right"][splits] = side
        thresholds_of(nodes)[splits] = np.sort(
            random.choice(block[1:50, 0].tolist() + random.normal(size=900).tolist(), depth)
        )[:: 2 * side - 1]
        builder.add(Tree(nodes, stats, np.zeros(depth + 1, np.uint16), random.normal(size=depth + 1)))
    ensemble, walked = builder.build(np.zeros(1), averaged=False), np.zeros((2000, 1))
    walk_block(ensemble, block, walked)
    assert (block_sums(ensemble, block) == walked).all()
    assert (sweeper_for(ensemble, 2000) is None) == (depth > 255)


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"])
@pytest.mark.parametrize("classes", [0, 4])
def test_a_fit_reads_no_memory_that_it_has_not_written(family, classes, monkeypatch):
    X, y = mixed(900, classes)
    size = {} if family == "DecisionTree" else {"n_estimators": 6}
    model = getattr(hb, family + ("Classifier" if classes else "Regressor"))(random_state=0, **size)

    def results():
        return outcome(model.fit(X, y), X).tobytes(), model.shap_values(X[:9]).tobytes()

    poisoned = results()
    monkeypatch.setattr(np, "empty", np.zeros)
    assert results() == poisoned
