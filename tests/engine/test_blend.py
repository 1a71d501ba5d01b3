"""Default boosting: a blend with derived columns that is still one ordinary model."""

import json

import numpy as np
import polars as pl
import pytest
from samples import into_sqlite, numeric, outcome

import hornbeam as hb
from hornbeam.model.schema import Target
from hornbeam.train.blending.weights import blend_weights
from hornbeam.train.boosting import booster
from hornbeam.train.boosting.losses import loss_for
from hornbeam.train.boosting.options import BoostingOptions
from hornbeam.train.outcome import outcome_of

CLASH = np.random.default_rng(99).normal(size=(41, 41))


def loans(rows, seed):
    """The outcome turns on a ratio and on a pair of categories, and on neither's parts alone."""
    random = np.random.default_rng(seed)
    income = random.lognormal(10, 1, rows).round()
    debt = (income * random.random(rows)).round()
    shop, product = random.integers(40, size=(2, rows)) ** 2 // 40
    X = pl.DataFrame(
        {
            "income": income,
            "debt": debt,
            "age": random.integers(18, 80, rows),
            "shop": [f"shop {each}" if each else None for each in shop],
            "product": [f"product {each}" for each in product],
            "noise": random.normal(size=rows),
        }
    )
    return X, 3 * (debt / income > 0.4) + CLASH[shop, product] + X["age"].to_numpy() / 30 + random.normal(
        size=rows
    ) / 4


@pytest.fixture(scope="module")
def blend():
    return hb.GradientBoostingRegressor(random_state=0, n_jobs=1).fit(*loans(4000, 0))


def test_it_finds_a_ratio_and_a_pair_that_plain_boosting_misses(blend):
    plain = hb.GradientBoostingRegressor(subsample=0.8, random_state=0).fit(*loans(4000, 0))
    new, truth = loans(4000, 1)
    assert 1 - blend.score(new, truth) < 0.85 * (1 - plain.score(new, truth))
    derived = {(each["operation"], *sorted(each["of"])) for each in json.loads(blend.to_json())["derived"]}
    assert {("ratio", "debt", "income"), ("pair_score", "product", "shop")} <= derived
    assert "members" not in plain.tuned_ and json.loads(plain.to_json())["derived"] == []
    assert (
        blend.n_estimators_
        == blend.tuned_["n_estimators"]
        == sum(each["n_estimators"] for each in blend.tuned_["members"])
    )


def test_it_saves_exports_and_explains_in_the_users_columns(blend, tmp_path):
    new = loans(60, 2)[0].with_columns(pl.col("product").replace("product 0", "new"))
    new[0, "income"], new[1, "debt"] = 0.0, None
    predicted = blend.predict(new)
    blend.save(tmp_path / "m")
    assert (hb.load(tmp_path / "m").predict(new) == predicted).all()
    values = blend.shap_values(new)
    assert values.shape == new.shape and values.sum(axis=1) + blend.expected_value_ == pytest.approx(
        predicted
    )
    assert len(blend.feature_importances_) == new.width
    in_sqlite = [row[-1] for row in into_sqlite(new).execute(blend.to_sql("data", "sqlite"))]
    assert in_sqlite == pytest.approx(predicted, abs=1e-9)


def test_the_json_holds_every_pairs_score(blend):
    (pair,) = [each for each in json.loads(blend.to_json())["derived"] if each["operation"] == "pair_score"]
    X, y = loans(4000, 0)
    means = (
        X.with_columns(y=y).group_by(pair["of"]).agg(pl.col("y").mean(), pl.len()).filter(pl.col("len") > 20)
    )
    scores = {(first, second): score for first, second, score in pair["pairs"]}
    assert np.corrcoef(means["y"], [scores[row[:2]] for row in means.rows()])[0, 1] > 0.99


def test_it_is_the_same_on_any_number_of_threads(blend):
    X, y = loans(4000, 0)
    assert (
        hb.GradientBoostingRegressor(random_state=0, n_jobs=3).fit(X, y).predict(X) == blend.predict(X)
    ).all()


def test_it_keeps_a_monotone_constraint():
    X, y = loans(1500, 3)
    model = hb.GradientBoostingClassifier(monotonic_cst={"debt": 1, "income": -1}, random_state=0).fit(
        X, y > 3.5
    )
    for name, sign in (("debt", 1), ("income", -1)):
        steps = [
            model.decision_function(X[:100].with_columns(pl.lit(value).alias(name)))
            for value in np.geomspace(100, 1e6, 40)
        ]
        assert (sign * np.diff(steps, axis=0)).min() >= -1e-12 and np.ptp(steps, axis=0).min() > 0.5


def test_weights_come_near_the_best_and_drop_a_useless_member():
    random = np.random.default_rng(0)
    actual = random.normal(size=5000)
    scores = actual + random.normal(size=(3, 1, 5000)) * np.array([1, 2, 30])[:, None, None]
    loss = loss_for(BoostingOptions(), outcome_of(Target("y"), actual), actual.min())
    assert blend_weights(loss, scores, actual, None) == pytest.approx([0.8, 0.2, 0], abs=0.05)


@pytest.mark.parametrize("classes", [0, 3])
def test_curves_join_the_blend_where_the_truth_is_a_sum_of_slopes(classes, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(2600, 10))
    y = 50 + X.sum(axis=1) + random.normal(size=len(X))
    y = np.digitize(y, [49, 52]) if classes else y
    family = hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor
    model, plain = (family(random_state=0, **more).fit(X[:600], y[:600]) for more in ({}, {"subsample": 0.8}))
    assert model.tuned_["members"][-1]["additive"] and model.tuned_["members"][-1]["weight"] > 0.3
    assert 1 - model.score(X[600:], y[600:]) < 0.9 * (1 - plain.score(X[600:], y[600:]))
    model.save(tmp_path / "m")
    assert (outcome(hb.load(tmp_path / "m"), X) == outcome(model, X)).all()
    *_, last = model.staged_predict(X[:50])
    assert last == pytest.approx(model.predict(X[:50]))
    scores = model.decision_function(X[:50]) if classes else model.predict(X[:50])
    assert model.shap_values(X[:50]).sum(axis=1) + model.expected_value_ == pytest.approx(scores)


def test_a_blend_may_be_curves_alone(monkeypatch):
    monkeypatch.setattr(booster, "blend_weights", lambda loss, scores, *_: np.eye(len(scores))[-1])
    X, y = numeric(400)
    model = hb.GradientBoostingRegressor(random_state=0).fit(X, 100 + y)
    assert model.tuned_["members"] == [{"n_estimators": 6, "additive": True, "weight": 1.0}]
    assert model.predict(X).mean() == pytest.approx(100 + y.mean(), abs=0.1)
