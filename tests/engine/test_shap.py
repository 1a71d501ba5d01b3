import math
from itertools import combinations

import numpy as np
import pytest
from samples import error_of, mixed, numeric, outcome

import hornbeam as hb
from hornbeam.explain.shap import shap_interaction_values
from hornbeam.model.paths import branch


def expected_given(model, tree, row, known, node=0):
    """The tree's mean output when only the `known` columns are followed."""
    left = int(tree.nodes[node]["child"])
    if left == node:
        return tree.values[tree.stats["entries"][:node].sum()]
    below = [expected_given(model, tree, row, known, child) for child in (left, left + 1)]
    right = branch(model, tree, node, True)
    (column,) = getattr(right.column, "operands", [right.column])
    place = model.schema.names.index(column.name)
    if place in known:
        cell = row[[place]] if column is right.column else right.column.compute(row[[place]])
        return below[int(right.matches(cell)[0])]
    return np.average(below, weights=tree.stats["weight"][left : left + 2])


@pytest.mark.parametrize("seed", range(4))
def test_shap_values_and_interactions_match_brute_force(seed):
    X, y = mixed(300, seed=seed)
    X = X[:, [0, 2, 3, 5, 6]]  # the last three have features derived from them
    tree = hb.DecisionTreeRegressor(max_depth=5, min_samples_leaf=2).fit(
        X, y, np.random.default_rng(seed).random(300)
    )
    rows = tree._encode(X[:5])
    interactions = shap_interaction_values(tree.model_, rows, 2)
    for row, found, pairs in zip(rows, tree.shap_values(X[:5]), interactions, strict=True):
        worth = {
            known: expected_given(tree.model_, tree.model_.ensemble.tree(0), row, known)
            for size in range(6)
            for known in combinations(range(5), size)
        }
        shapley = [
            sum(
                (worth[tuple(sorted((*known, column)))] - value) / (5 * math.comb(4, len(known)))
                for known, value in worth.items()
                if column not in known
            )
            for column in range(5)
        ]
        np.testing.assert_allclose(found, shapley, atol=1e-12)
        np.testing.assert_allclose(pairs.sum(axis=1), shapley, atol=1e-12)
        for pair in combinations(range(5), 2):
            index = sum(
                (-1) ** len({*pair} - {*known}) * value / (8 * math.comb(3, len({*known} - {*pair})))
                for known, value in worth.items()
            )
            np.testing.assert_allclose([pairs[pair], pairs.T[pair]], index, atol=1e-12)


def test_contributions_add_up_in_a_very_deep_tree():
    random = np.random.default_rng(0)
    X, y = random.random((1000, 100)) < 0.02, random.random(1000)
    tree = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, y)
    assert tree.get_depth() > 60
    np.testing.assert_allclose(
        tree.shap_values(X[:100]).sum(axis=1) + tree.expected_value_, tree.predict(X[:100]), atol=1e-10
    )


@pytest.mark.parametrize(
    ("name", "classes", "shape"),
    [
        ("RandomForestRegressor", 0, ()),
        ("RandomForestClassifier", 2, (2,)),
        ("ExtraTreesClassifier", 3, (3,)),
        ("GradientBoostingClassifier", 2, ()),
        ("GradientBoostingClassifier", 3, (3,)),
    ],
)
def test_values_are_shaped_as_in_the_shap_package_and_add_up(name, classes, shape):
    X, y = mixed(classes=classes)
    model = getattr(hb, name)(20, random_state=0).fit(X, y)
    values, total = (
        model.shap_values(X[:70]),
        model.decision_function(X[:70]) if "Boosting" in name else outcome(model, X[:70]),
    )
    assert values.shape == (70, 7, *shape)
    np.testing.assert_allclose(values.sum(axis=1) + model.expected_value_, total, atol=1e-10)
    pairs = shap_interaction_values(model.model_, model._encode(X[:9]), 1)
    assert pairs.shape == (9, 7, 7, *shape)
    np.testing.assert_allclose(pairs, pairs.swapaxes(1, 2), atol=1e-10)
    np.testing.assert_allclose(pairs.sum(axis=2), values[:9], atol=1e-10)


def test_linear_leaves_are_refused():
    X, y = numeric()
    assert "constant leaves" in error_of(
        lambda: hb.DecisionTreeRegressor(leaves="linear").fit(X, y).shap_values(X)
    )


def test_an_explanation_tells_the_path_and_adds_up():
    X, y = np.arange(100.0)[:, None], np.repeat(["low", "high"], 50)
    told = hb.DecisionTreeClassifier().fit(X, y).explain(X, 70)
    assert [step.text for step in told.steps] == ["x0 >= 50"] and told.prediction == "high"
    assert told.baseline + told.contributions[0].contribution == pytest.approx(told.probability)


def test_partial_dependence_is_the_mean_prediction():
    X, y = numeric(300)
    forest = hb.RandomForestRegressor(10, random_state=0).fit(X, y)
    dependence = forest.partial_dependence(X, 0)
    assert dependence.means[:, 0] == pytest.approx(
        [
            forest.predict(np.column_stack([np.full(300, value), X[:, 1:]])).mean()
            for value in dependence.values
        ]
    )


def test_intervals_cover_and_widen_with_the_noise():
    random = np.random.default_rng(0)
    X = random.random((9000, 3))
    y = X[:, 0] * 5 + random.normal(size=9000) * (0.2 + 2 * (X[:, 1] > 0.5))
    lower, upper = (
        hb.RandomForestRegressor(random_state=0).fit(X[:4000], y[:4000]).predict_interval(X[4000:]).T
    )
    noisy = X[4000:, 1] > 0.5
    assert (
        0.88 < np.mean((lower <= y[4000:]) & (y[4000:] <= upper)) < 0.92
        and (upper - lower)[noisy].mean() > 1.5 * (upper - lower)[~noisy].mean()
    )
