"""A large tree is grown in branches. It must be the tree that one pass would grow."""

import numpy as np
import polars as pl
import pytest
from samples import mixed, numeric, outcome

import hornbeam as hb
from hornbeam.train.trees import branches

ROWS = 3000


def with_wide_category(classes):
    X, y = mixed(ROWS, classes)
    random = np.random.default_rng(1)
    codes = (y.argsort().argsort() // 30 + random.integers(40, size=ROWS)) % 100
    return X.with_columns(shop=pl.Series([f"shop {code}" for code in codes])), y


@pytest.mark.parametrize(
    ("table", "classes", "settings"),
    [
        (mixed, 0, {}),
        (mixed, 2, {"max_depth": 5}),
        (lambda rows, classes: numeric(rows, classes=classes), 4, {"ccp_alpha": 0.002}),
        (mixed, 0, {"min_impurity_decrease": 0.003, "min_samples_split": 300}),
        (lambda rows, classes: numeric(rows), 0, {"monotonic_cst": [1, -1, 0, 1, 0, 0]}),
        (lambda rows, classes: numeric(rows), 0, {"leaves": "linear", "max_depth": 6}),
        (lambda rows, classes: with_wide_category(classes), 0, {}),
        (lambda rows, classes: with_wide_category(classes), 2, {"ccp_alpha": 0.001}),
    ],
)
def test_branches_make_the_same_tree(table, classes, settings, monkeypatch):
    X, y = table(ROWS, classes)
    weights = np.random.default_rng(2).integers(4, size=ROWS)
    family = hb.DecisionTreeClassifier if classes else hb.DecisionTreeRegressor
    whole = family(min_samples_leaf=2, **settings).fit(X, y, weights)
    monkeypatch.setattr(branches, "ROWS_WORTH_BRANCHES", 100)
    grafted = family(min_samples_leaf=2, n_jobs=3, **settings).fit(X, y, weights)
    assert grafted.get_n_leaves() == whole.get_n_leaves() > 4
    assert outcome(grafted, X) == pytest.approx(outcome(whole, X))
    assert grafted.feature_importances_ == pytest.approx(whole.feature_importances_)


def test_threads_do_not_change_a_tree_that_draws_its_columns(monkeypatch):
    monkeypatch.setattr(branches, "ROWS_WORTH_BRANCHES", 100)
    X, y = mixed(ROWS)
    one, three = (
        hb.DecisionTreeRegressor(min_samples_leaf=1, max_features=2, random_state=0, n_jobs=threads).fit(X, y)
        for threads in (1, 3)
    )
    assert one.to_json() == three.to_json()
