"""Numbers, gaps, levels and weights that trip up tree libraries."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import error_of, numeric

import hornbeam as hb

FAMILIES = ["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"]


def fit(family, x, y, kind="Classifier", weights=None, **settings):
    """On rows repeated so that every tree of an ensemble sees them all."""
    copies = 1 if family == "DecisionTree" else 40
    x = np.asarray(x)
    model = getattr(hb, family + kind)(min_samples_leaf=1, random_state=0, **settings)
    return model.fit(
        np.tile(x.reshape(len(x), -1), (copies, 1)),
        np.tile(y, copies),
        None if weights is None else np.tile(weights, copies),
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (1_700_000_000 + np.arange(4), [0, 0, 1, 1]),
        (np.datetime64("2023-11-14T22:13:20") + np.arange(4), [0, 0, 1, 1]),
        (np.array([2**53, 2**53 + 1]), [0, 1]),
        (np.array([2**64 - 2, 2**64 - 1], np.uint64), [0, 1]),
        ([0, 1e-8], [0, 1]),
        ([1e308, 1.7e308], [0, 1]),
        ([-1.7e308, 1.7e308], [0, 1]),
        ([1.0, np.nextafter(1.0, 2)], [0, 1]),
        ([0, 5e-324], [0, 1]),
        ([1, 2, np.inf], [0, 0, 1]),
        ([-np.inf, np.inf, np.nan], [0, 1, 2]),
        ([1, 2, np.nan, np.nan], [0, 0, 1, 1]),
    ],
    ids=str,
)
def test_close_and_extreme_values_fit_exactly(family, x, y):
    model = fit(family, x, y)
    assert model.predict(np.asarray(x)[:, None]).tolist() == y
    json.loads(model.to_json(), parse_constant=pytest.fail)


def test_integers_that_cannot_be_told_apart_are_refused():
    assert "cannot be told apart" in error_of(lambda: fit("DecisionTree", [0, 2**60, 2**60 + 1], [0, 0, 1]))


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9), (1e200, 0), (1e-200, 0)])
def test_the_targets_scale_does_not_change_the_splits(scale, shift):
    X, y = numeric(400, classes=2)
    plain, scaled = (
        hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, target) for target in (y, y * scale + shift)
    )
    assert (plain.apply(X) == scaled.apply(X)).all()
    assert (scaled.predict(X) == y * scale + shift).all()


def test_one_huge_target_leaves_the_other_rows_their_splits():
    x, y = np.arange(300.0)[:, None], (np.arange(300) >= 120) * 1.0
    y[-1] = 1e12
    assert (hb.DecisionTreeRegressor(min_samples_leaf=1).fit(x, y).predict(x) == y).all()


def test_printed_cuts_are_short_and_real():
    tree = fit("DecisionTree", [0.001, 0.002, 0.003, 0.004], [0, 1, 1, 0])
    assert "x0 <= 0.0015" in tree.to_text() and "x0 <= 0.0035" in tree.to_text()
    assert tree.predict(
        [[0.0015], [np.nextafter(0.0015, 1)], [0.0035], [np.nextafter(0.0035, 1)]]
    ).tolist() == [0, 1, 1, 0]


def test_a_split_on_missingness_says_so():
    assert "x0 is missing: 1 100%" in fit("DecisionTree", [1, 2, np.nan, np.nan], [0, 0, 1, 1]).to_text()


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1]])
def test_a_first_gap_follows_the_larger_child(y):
    assert fit("DecisionTree", [1.0, 2, 3, 4], y).predict([[np.nan]]) == np.median(y)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("larger", ["a", "b"])
def test_an_unseen_level_follows_the_larger_child(family, larger):
    model = fit(family, [larger] * 90 + ["c"] * 20, [0] * 90 + [1] * 20)
    assert model.predict(np.array([["z"], ["c"]])).tolist() == [0, 1]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("leaf", [1, "auto"])
@pytest.mark.parametrize("levels", [62, 63, 300, 7000])
def test_many_levels_with_four_rows_each(family, leaf, levels):
    codes = np.tile(np.arange(levels), 4)
    X, y = pl.DataFrame({"code": codes.astype(str)}), np.random.default_rng(0).integers(2, size=levels)[codes]
    assert (
        getattr(hb, family + "Classifier")(min_samples_leaf=leaf, random_state=0).fit(X, y).score(X, y) > 0.95
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wide_category_of_noise_does_not_crowd_out_the_signal(family):
    random = np.random.default_rng(0)
    X = pl.DataFrame({"x": random.random(6000), "noise": random.integers(1000, size=6000).astype(str)})
    y = (X["x"].to_numpy() > 0.5) ^ (random.random(6000) < 0.2)
    assert (
        getattr(hb, family + "Classifier")(random_state=0).fit(X[:4000], y[:4000]).score(X[4000:], y[4000:])
        > 0.77
    )


def test_levels_are_matched_by_value():
    codes = np.random.default_rng(0).integers(6, size=300) * 10
    y, frame = codes % 20 == 0, pd.DataFrame({"code": pd.Categorical(codes)})
    forest = hb.RandomForestClassifier(10, random_state=0).fit(frame, y)
    reordered = pd.DataFrame({"code": pd.Categorical(codes, categories=[50, 40, 30, 20, 10, 0])})
    for X in (reordered, codes[:, None], codes[:, None] * 1.0, pl.DataFrame({"code": codes.astype(str)})):
        assert (forest.predict(X) == y).all()
    assert forest.predict(pd.DataFrame({"code": pd.Categorical([20])})).tolist() == [True]


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_are_frequencies(family):
    assert fit(family, [0, 0], [0, 1], weights=[1, 99]).predict_proba([[0]])[0, 1] == pytest.approx(
        0.99, abs=1e-12 if family in ("DecisionTree", "ExtraTrees") else 0.005
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("leaf", [1, "auto"])
def test_zero_tiny_and_negative_weights(family, leaf):
    X, y = numeric(300)
    kept = np.arange(300) % 3 > 0

    def predictions(rows, weights):
        return (
            getattr(hb, family + "Regressor")(min_samples_leaf=leaf, random_state=0)
            .fit(X[rows], y[rows], weights)
            .predict(X)
        )

    assert (predictions(..., kept * 1.0) == predictions(kept, None)).all()
    assert (predictions(..., np.full(300, 1e-6)) == predictions(..., None)).all()
    assert "negative" in error_of(lambda: predictions(..., np.where(kept, 1, -1)))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_constant_column_and_a_class_of_one_row(family):
    model = getattr(hb, family + "Classifier")(random_state=0).fit(
        np.zeros((100, 1)), ["no"] * 69 + ["yes"] * 30 + ["rare"]
    )
    assert model.classes_.tolist() == ["no", "rare", "yes"] and model.predict([[0]]).tolist() == ["no"]
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.69, 0.01, 0.3]], atol=0.02)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_a_missing_target_is_refused(kind):
    assert "missing in 1 row" in error_of(lambda: fit("DecisionTree", [1, 2, 3], [0, 1, np.nan], kind))
