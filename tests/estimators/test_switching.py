"""What a script written for another booster asks for."""

import numpy as np
import polars as pl
import pytest

import hornbeam as hb
from tests.samples import error_of, mixed, numeric

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.ExtrapolationWarning")
FIXED = {"learning_rate": 0.2, "max_depth": 4, "max_features": 0.7, "random_state": 0}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: hb.GradientBoostingClassifier(num_leaves=31), "'num_leaves'. Pass max_depth"),
        (lambda: hb.RandomForestClassifier(cat_features=[0]), "categorical_features"),
        (lambda: hb.GradientBoostingRegressor().fit([[0]], [0], eval_set=[]), "X_val and y_val"),
        (
            lambda: hb.GradientBoostingRegressor().fit([[0]], [0], cat_features=[]),
            "constructor categorical_f",
        ),
        (lambda: hb.DecisionTreeRegressor().fit([[0]], [0], eval_set=[]), "does not take"),
        (lambda: hb.GradientBoostingRegressor(max_dept=3), 'Did you mean "max_depth"'),
    ],
)
def test_a_peers_name_gets_ours(call, words):
    with pytest.raises(TypeError, match=words):
        call()


def test_a_search_over_a_peers_name_gets_ours():
    assert "l2_regularization" in error_of(lambda: hb.GradientBoostingRegressor().set_params(reg_lambda=1))


@pytest.mark.parametrize("classes", [2, 3])
def test_each_stage_is_the_model_of_that_many_rounds(classes):
    X, y = mixed(classes=classes)
    long, short = (hb.GradientBoostingClassifier(rounds, **FIXED).fit(X, y) for rounds in (8, 3))
    for method in ("predict_proba", "decision_function"):
        stages = list(getattr(long, f"staged_{method}")(X))
        assert len(stages) == 8 and stages[2] == pytest.approx(getattr(short, method)(X))
    assert np.array_equal(list(long.staged_predict(X))[2], short.predict(X))


@pytest.mark.parametrize("settings", [{}, {"leaves": "linear"}, {"loss": "quantile", "quantile": [0.2, 0.8]}])
def test_the_last_stage_is_the_prediction(settings):
    X, y = numeric(rows=300)
    model = hb.GradientBoostingRegressor(random_state=0, **settings).fit(X, y)
    stages = list(model.staged_predict(X))
    assert len(stages) == model.n_estimators_ and stages[-1] == pytest.approx(model.predict(X))


@pytest.mark.parametrize("loss", ["squared_error", "huber", "poisson", "log_loss"])
def test_a_warm_start_gives_the_model_of_one_fit(loss):
    X, y = mixed(classes=3 * (loss == "log_loss"))
    kind = hb.GradientBoostingClassifier if loss == "log_loss" else hb.GradientBoostingRegressor
    y = np.abs(y) if loss == "poisson" else y
    whole = kind(20, loss=loss, **FIXED).fit(X, y)
    warm = kind(8, loss=loss, warm_start=True, **FIXED).fit(X, y).set_params(n_estimators=20).fit(X, y)
    assert np.array_equal(warm.apply(X), whole.apply(X))
    assert warm.model_.ensemble.values == pytest.approx(whole.model_.ensemble.values, abs=1e-6)


def test_a_saved_default_model_goes_on_with_other_rows(tmp_path):
    X, y = mixed(rows=800)
    hb.GradientBoostingRegressor(random_state=0).fit(X, y).save(tmp_path / "m")
    model = hb.load(tmp_path / "m").set_params(warm_start=True)
    before, rounds = model.predict(X), model.n_estimators_
    assert f"{rounds} rounds" in error_of(lambda: model.fit(X, y))
    model.set_params(n_estimators=rounds + 60).fit(X[:100], y[:100] + 10).save(tmp_path / "m")
    model = hb.load(tmp_path / "m")
    assert list(model.staged_predict(X))[rounds - 1] == pytest.approx(before)
    assert np.mean(model.predict(X[:100]) - before[:100]) == pytest.approx(10, abs=1)


def test_a_warm_start_refuses_what_the_model_cannot_encode():
    X, y = pl.DataFrame({"town": ["a", "b"] * 20}), np.arange(40) % 2
    model = hb.GradientBoostingClassifier(2, warm_start=True).fit(X, y).set_params(n_estimators=4)
    assert '"c"' in error_of(lambda: model.fit(pl.DataFrame({"town": ["a", "c"] * 20}), y))
    assert "columns" in error_of(lambda: model.fit(X.rename({"town": "city"}), y))
    assert "classes" in error_of(lambda: model.fit(X, y + 1))


def paths_of(model):
    """The user's columns on each path from a root to a leaf."""
    ensemble, schema = model.model_.ensemble, model.model_.schema
    sources = [[place] for place in range(len(schema.columns))] + schema.sources
    for tree in map(ensemble.tree, range(len(ensemble))):
        above = {0: frozenset()}
        for index, node in enumerate(tree.nodes):
            if node["child"] == index:
                yield above[index]
            else:
                above[node["child"]] = above[node["child"] + 1] = above[index].union(sources[node["feature"]])


def test_paths_keep_to_the_sets_of_columns(tmp_path):
    X, y = numeric(columns=13)

    def paths(constraint):
        model = hb.GradientBoostingRegressor(interaction_cst=constraint, random_state=0).fit(X, y)
        model.save(tmp_path / "m")
        return set(paths_of(model))

    found, sets = paths([{0, 1}, ["x1", "x2"]]), [{0, 1}, {1, 2}, set(range(3, 13))]
    assert all(any(path <= each for each in sets) for path in found) and {1, 2} in found
    assert max(map(len, paths("pairwise"))) == 2 and max(map(len, paths("no_interactions"))) == 1
    assert '"x99"' in error_of(lambda: paths([["x99"]]))


def test_a_derived_feature_counts_as_its_column():
    model = hb.GradientBoostingRegressor(30, interaction_cst="no_interactions").fit(*mixed())
    assert model.model_.schema.derived and max(map(len, paths_of(model))) == 1
