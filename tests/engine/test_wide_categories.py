"""Categories with more levels than one word has bits."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import error_of, outcome

import hornbeam as hb
from hornbeam.model.ensemble import SET_START_BITS, wide_splits
from hornbeam.model.paths import walk
from hornbeam.model.storage import save_model

FAMILIES = ["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"]


def table(rows, levels, seed, numbers=2):
    random = np.random.default_rng(seed)
    codes = random.integers(levels, size=rows)
    X = pd.DataFrame(random.normal(size=(rows, numbers))).add_prefix("x")
    return X.assign(product=np.char.add("p", codes.astype(str))), codes, random


def slopes(rows, levels, seed=0):
    """The sign of a slope depends on the level, so no level's mean says anything. R² can reach 0.8."""
    X, codes, random = table(rows, levels, seed)
    return X, np.where(codes % 2, 2, -2) * X["x0"].to_numpy() + random.normal(size=rows)


def classes(rows, levels, seed=0):
    """Each level has its own of 8 classes. Accuracy can reach 0.825."""
    X, codes, random = table(rows, levels, seed)
    return X, np.where(random.random(rows) < 0.8, codes * 5 % 8, random.integers(8, size=rows))


def estimator(family, kind="Regressor", **settings):
    size = {"n_estimators": 12} if family in ("RandomForest", "ExtraTrees") else {}
    return getattr(hb, family + kind)(random_state=0, **size | settings)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("levels", "rows"), [(63, 4000), (100, 8000), (1000, 40_000)])
def test_a_slope_that_depends_on_the_level_is_learnt(family, levels, rows):
    least = 0.4 if family == "DecisionTree" else 0.65  # no first split shows the way, so one tree needs luck
    assert estimator(family).fit(*slopes(rows, levels)).score(*slopes(5000, levels, seed=1)) > least


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("levels", "rows"), [(100, 3000), (300, 6000), (7000, 70_000)])
def test_levels_that_decide_many_classes_are_learnt(family, levels, rows):
    rounds = {"n_estimators": 10, "early_stopping": False} if family == "GradientBoosting" else {}
    model = estimator(family, "Classifier", **rounds).fit(*classes(rows, levels))
    assert model.score(*classes(5000, levels, seed=1)) > 0.79


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("levels", [100, 2000])
def test_a_column_of_noise_costs_next_to_nothing(family, levels):
    X, _, random = table(16_000, levels, seed=2)
    y = X["x0"].to_numpy() + random.normal(size=len(X))
    with_noise, without = (
        estimator(family).fit(own[:6000], y[:6000]).score(own[6000:], y[6000:])
        for own in (X, X[["x0", "x1"]])
    )
    assert with_noise > without - 0.015


def test_out_of_bag_figures_hold_on_new_rows():
    forest = estimator("RandomForest", n_estimators=60, oob_score=True).fit(*slopes(6000, 200))
    assert len(forest.model_.ensemble.sets)
    assert forest.oob_score_ == pytest.approx(forest.score(*slopes(20_000, 200, seed=1)), abs=0.025)


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_threads_do_not_change_the_model(family):
    X, y = slopes(30_000, 300)
    one, three = (estimator(family, n_estimators=6, n_jobs=n).fit(X, y).model_.ensemble for n in (1, 3))
    assert len(one.sets) and one.sets.tobytes() == three.sets.tobytes()
    assert one.values.tobytes() == three.values.tobytes()


def with_oddities(X):
    """Missing cells, and levels of one row each."""
    product = X["product"].astype(object)
    product[::17], product[5:200:9] = None, [f"once{number}" for number in range(22)]
    return X.assign(product=product)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("DecisionTree", {}),
        ("DecisionTree", {"max_leaf_nodes": 9, "min_samples_leaf": 5}),
        ("ExtraTrees", {"n_estimators": 3, "min_samples_leaf": 30}),
        ("GradientBoosting", {"n_estimators": 8, "early_stopping": False}),
    ],
)
def test_every_reader_of_a_wide_set_agrees(family, settings, tmp_path):
    X, y = slopes(4000, 130)
    X = with_oddities(X)
    fitted = estimator(family, **settings).fit(X, y)
    new = with_oddities(slopes(400, 140, seed=1)[0])
    model, predicted = fitted.model_, fitted.predict(new)
    assert len(model.ensemble.sets)

    fitted.save(tmp_path / "model")
    assert (hb.load(tmp_path / "model").predict(new) == predicted).all()
    assert fitted.predict(new[:3]) == pytest.approx(predicted[:3])  # too few rows to sweep
    assert fitted.shap_values(new).sum(axis=1) + fitted.expected_value_ == pytest.approx(predicted)
    assert '"p1"' in json.dumps(json.loads(fitted.to_json()))

    block, leaves = fitted._encode(new), fitted.apply(new).reshape(len(new), -1)
    for number in range(len(model.ensemble)):
        tree = model.ensemble.tree(number)
        for step in walk(model, tree):
            if tree.is_leaf[step.node]:
                meets = [
                    each.matches(block[:, model.schema.names.index(each.column.name)]) for each in step.path
                ]
                assert (np.all(meets, axis=0) == (leaves[:, number] == step.node)).all()


def test_a_set_sends_training_rows_where_the_grower_did():
    X, y = classes(3000, 500)
    X = with_oddities(X)
    tree = estimator("DecisionTree", "Classifier", min_samples_leaf=40).fit(X, y)
    grown = tree.model_.ensemble.tree(0)
    assert len(grown.sets)
    assert (
        np.bincount(tree.apply(X), minlength=len(grown.nodes)) == grown.stats["rows"] * grown.is_leaf
    ).all()


def test_an_unseen_level_follows_the_larger_branch():
    X, y = classes(6000, 100)
    common = np.arange(6000) % 3 > 0
    X.loc[common, "product"], y[common] = "common", 3
    tree = estimator("DecisionTree", "Classifier").fit(X, y)
    assert outcome(tree, X[:1].assign(product="new")).argmax() == 3


def test_a_set_of_the_wrong_size_is_refused(tmp_path):
    model = estimator("DecisionTree").fit(*slopes(4000, 130)).model_
    nodes = model.ensemble.nodes.copy()
    nodes["cut"][wide_splits(nodes)[-1]] -= 1 << SET_START_BITS
    save_model(
        replace(model, ensemble=replace(model.ensemble, nodes=nodes, sets=model.ensemble.sets[:-1])),
        tmp_path / "m",
    )
    assert "a set does not suit its column" in error_of(lambda: hb.load(tmp_path / "m"))
