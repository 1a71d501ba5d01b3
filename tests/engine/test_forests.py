import numpy as np
import pytest
import sklearn.ensemble
from samples import mixed, numeric, outcome

import hornbeam as hb


@pytest.mark.parametrize(
    "name",
    ["DecisionTreeClassifier", "RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier"],
)
def test_one_seed_gives_the_same_bits_on_any_number_of_threads(name, tmp_path):
    X, y = mixed(1500, classes=3 * ("Classifier" in name))
    results = set()
    for threads in (1, 2, 3):
        model = getattr(hb, name)(random_state=7, n_jobs=threads).fit(X, y)
        model.save(tmp_path / "model")
        results.add(((tmp_path / "model").read_bytes(), outcome(model, X).tobytes()))
    assert len(results) == 1


def test_a_bootstrap_is_the_size_of_the_table_or_of_max_samples():
    X, y = numeric(2000)
    for max_samples, draws in ((None, 2000), (0.25, 500), (70, 70)):
        ensemble = (
            hb.RandomForestRegressor(5, max_samples=max_samples, min_samples_leaf=1, random_state=0)
            .fit(X, y)
            .model_.ensemble
        )
        roots = ensemble.stats[ensemble.tree_starts[:-1]]
        assert (roots["weight"] == draws).all()
        assert roots["rows"].mean() == pytest.approx(2000 * (1 - np.exp(-draws / 2000)), rel=0.03)


def test_out_of_bag_predictions_use_only_trees_that_did_not_see_the_row():
    X, y = numeric(300)
    forest = hb.RandomForestRegressor(4, min_samples_leaf=1, oob_score=True, random_state=0).fit(X, y)
    ensemble = forest.model_.ensemble
    votes = ensemble.values[ensemble.entry_starts[forest.apply(X) + ensemble.tree_starts[:-1]]]
    unseen = votes != y[:, None]  # a full tree gives a row that it saw its own target
    expected = (votes * unseen).sum(axis=1) / np.where(unseen.any(axis=1), unseen.sum(axis=1), np.nan)
    np.testing.assert_allclose(forest.oob_prediction_, expected)
    scored = ~np.isnan(expected)
    assert 20 < (~scored).sum() < 80
    assert forest.oob_score_ == pytest.approx(1 - np.mean((expected - y)[scored] ** 2) / y[scored].var())


def test_held_out_importance_does_not_favour_the_row_number():
    random = np.random.default_rng(0)
    signal = random.integers(2, size=4000)
    X, y = np.column_stack([signal, np.arange(4000)]), signal ^ (random.random(4000) < 0.25)
    forest = hb.RandomForestClassifier(min_samples_leaf=1, random_state=0).fit(X[::2], y[::2])
    importance = forest.permutation_importance(X[1::2], y[1::2])
    assert forest.feature_importances_[1] > 0.5 and abs(importance["x1"]) < 0.08 < 0.3 < importance["x0"]


def test_a_thousand_classes_take_little_room(tmp_path):
    X, y = numeric(3000)[0], np.arange(3000) % 1000
    for leaf in (1, "auto"):
        forest = hb.RandomForestClassifier(3, min_samples_leaf=leaf, random_state=0).fit(X, y)
        forest.save(tmp_path / "model")
        assert (tmp_path / "model").stat().st_size < 3e6
        np.testing.assert_allclose(forest.predict_proba(X[:50]).sum(axis=1), 1)


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "ExtraTrees"])
def test_defaults_give_honest_probabilities_on_noisy_data(family):
    random = np.random.default_rng(0)
    X = random.integers(12, size=(9000, 3))
    truth = 0.3 + 0.3 * (X[:, 0] > 5)
    model = getattr(hb, family + "Classifier")(random_state=0).fit(
        X[:4000], (random.random(9000) < truth)[:4000]
    )
    assert np.abs(model.predict_proba(X[4000:])[:, 1] - truth[4000:]).mean() < 0.05
    assert family != "DecisionTree" or model.get_n_leaves() <= 4


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {0: 1, 1: 9}])
def test_class_weights_mean_what_they_do_in_scikit_learn(class_weight):
    X, y = numeric(2000)
    y = (y > 1.8) * 1
    ours, theirs = (
        module.RandomForestClassifier(
            60, max_depth=2, min_samples_leaf=1, max_features=None, class_weight=class_weight, random_state=0
        )
        .fit(X, y)
        .predict_proba(X)[:, 1]
        for module in (hb, sklearn.ensemble)
    )
    assert np.abs(ours - theirs).mean() < 0.03
