"""Split finding against brute force and against scikit-learn."""

from itertools import combinations

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from samples import numeric, outcome

import hornbeam as hb


def loss(y, weights, criterion):
    total = weights.sum()
    if criterion == "squared_error":
        return (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    shares = np.bincount(y, weights) / total
    shares = shares[shares > 0]
    return total * (1 - (shares**2).sum() if criterion == "gini" else -(shares * np.log2(shares)).sum())


def split_loss(left, y, weights, criterion):
    return sum(loss(y[side], weights[side], criterion) for side in (left, ~left) if side.any())


def every_split(column, is_category):
    missing, values = np.isnan(column), np.unique(column[~np.isnan(column)])
    if is_category:
        sides = [
            np.isin(column, chosen)
            for size in range(len(values) + 1)
            for chosen in combinations(values, size)
        ]
    else:
        sides = [column <= value for value in values]
    return sides + [side | missing for side in sides]


@pytest.mark.parametrize("seed", range(150))
def test_a_stump_is_the_best_of_all_splits(seed):
    random = np.random.default_rng(seed)
    rows, classes = int(random.choice([4, 9, 16, 17, 60, 300, 700])), int(random.choice([0, 2, 3, 11]))
    criterion = str(random.choice(["gini", "entropy"])) if classes else "squared_error"
    X = random.integers(random.choice([2, 6, 70, 5000], size=3), size=(rows, 3)).astype(float)
    min_leaf = int(random.choice([1, 1, 2, 7]))
    categorical = [0] if classes <= 2 and min_leaf == 1 and seed % 3 == 0 else []
    X[:, categorical] %= 6
    X[random.random(X.shape) < random.choice([0, 0.2])] = np.nan
    y = random.integers(classes, size=rows) if classes else random.normal(size=rows)
    weights = [
        np.ones(rows),
        random.integers(1, 5, rows) * 1.0,
        random.integers(1, 90, rows) * 1.0,
        random.random(rows),
    ][seed % 4]
    family = hb.DecisionTreeClassifier if classes else hb.DecisionTreeRegressor
    tree = family(
        criterion=criterion, max_depth=1, min_samples_leaf=min_leaf, categorical_features=categorical
    ).fit(X, y, weights)

    allowed = [
        left
        for place in range(3)
        for left in every_split(X[:, place], place in categorical)
        if min_leaf <= left.sum() <= rows - min_leaf
    ]
    best = min(
        (split_loss(left, y, weights, criterion) for left in allowed), default=loss(y, weights, criterion)
    )
    assert split_loss(tree.apply(X) == 1, y, weights, criterion) == pytest.approx(best, rel=1e-8, abs=1e-9)


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize(
    "settings",
    [
        {"min_samples_leaf": 3},
        {"min_samples_leaf": 0.02},
        {"min_samples_split": 30, "min_samples_leaf": 4},
        {"max_depth": 4, "min_samples_leaf": 4},
        {"max_leaf_nodes": 23, "min_samples_leaf": 4},
        {"min_impurity_decrease": 0.004, "min_samples_leaf": 4},
        {"ccp_alpha": 0.006, "min_samples_leaf": 4},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("classes", "criterion"), [(0, "squared_error"), (2, "gini"), (2, "entropy"), (5, "gini"), (5, "entropy")]
)
def test_a_tree_makes_scikit_learns_splits(settings, classes, criterion):
    X, y = numeric(900, classes=classes)
    X, weights = (
        X.astype(np.float32),
        np.random.default_rng(1).random(len(y)) + 0.5,
    )  # odd weights leave no ties
    name = "DecisionTreeClassifier" if classes else "DecisionTreeRegressor"
    if classes:
        settings = {"max_depth": 4} | settings | {"min_samples_leaf": 15}
    ours, theirs = (
        getattr(module, name)(criterion=criterion, **settings).fit(X, y, weights)
        for module in (hb, sklearn.tree)
    )
    assert same_partition(ours.apply(X), theirs.apply(X))
    np.testing.assert_allclose(outcome(ours, X), outcome(theirs, X), atol=1e-12)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.015)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())


@pytest.mark.parametrize("classes", [0, 40])
def test_a_tree_is_exact_beyond_sixteen_bits_of_values(classes):
    X, y = numeric(70_000, 3, classes)
    X = X.astype(np.float32)
    name = "DecisionTreeClassifier" if classes else "DecisionTreeRegressor"
    ours, theirs = (
        getattr(module, name)(max_depth=3, min_samples_leaf=50).fit(X, y) for module in (hb, sklearn.tree)
    )
    assert same_partition(ours.apply(X), theirs.apply(X))


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_forest_is_as_accurate_as_scikit_learns(family, classes):
    X, y = numeric(6000, classes=classes)
    name = family + ("Classifier" if classes else "Regressor")
    truth = np.eye(classes)[y[2000:]] if classes else y[2000:]
    ours, theirs = (
        np.mean(
            (
                outcome(
                    getattr(module, name)(60, min_samples_leaf=2, random_state=0).fit(X[:2000], y[:2000]),
                    X[2000:],
                )
                - truth
            )
            ** 2
        )
        for module in (hb, sklearn.ensemble)
    )
    assert ours < 1.03 * theirs


def test_buckets_do_not_blur_a_sharp_edge():
    x = np.arange(3000.0)[:, None]
    forest = hb.RandomForestClassifier(1, max_depth=1, min_samples_leaf=1, bootstrap=False).fit(
        x, x[:, 0] > 1234
    )
    assert (forest.predict(x) == (x[:, 0] > 1234)).all()


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"])
@pytest.mark.parametrize("leaf", [1, "auto"])
@pytest.mark.parametrize("classes", [0, 2])
def test_monotone_constraints_hold(family, leaf, classes):
    X, y = numeric(800, 3, classes)
    X[::9, 0] = np.nan
    model = getattr(hb, family + ("Classifier" if classes else "Regressor"))(
        min_samples_leaf=leaf, monotonic_cst=[1, -1, 0], random_state=0
    ).fit(X, y)
    for column, sign in ((0, 1), (1, -1)):
        grid = np.repeat(X[:40], 50, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 50), 40)
        steps = sign * np.diff(outcome(model, grid).reshape(40, 50, -1)[:, :, -1])
        assert steps.min() >= -1e-12 and (column or steps.max() > 0)


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_a_small_node_that_follows_a_large_one_reads_none_of_its_keys(classes):
    """Lopsided splits leave large ranks just past a node's rows. Bounds checks catch a read of them."""
    random = np.random.default_rng(classes)
    X, y = random.normal(size=(20_000, 3)), random.standard_cauchy(20_000)
    y = (np.abs(y) > 30) * random.integers(1, classes, size=len(y)) if classes else y
    kind = hb.DecisionTreeClassifier if classes else hb.DecisionTreeRegressor
    assert kind(min_samples_leaf=1).fit(X, y).predict(X) == pytest.approx(y)
