import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import error_of, mixed, numeric, outcome
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hornbeam as hb

ESTIMATORS = [
    getattr(hb, family + kind)()
    for family in ("DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting")
    for kind in ("Classifier", "Regressor")
]


def declared_failures(estimator):
    """Those that scikit-learn declares for its own counterpart: resampled rows are not repeated rows."""
    if type(estimator).__name__.startswith(("RandomForest", "GradientBoosting")):
        checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
        return dict.fromkeys(checks, "weights are not equivalent to repeated rows")
    return {}


@parametrize_with_checks(
    [
        clone(each).set_params(n_estimators=10) if hasattr(each, "n_estimators") else each
        for each in ESTIMATORS
    ],
    expected_failed_checks=declared_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_arrow,
        lambda X: X.to_pandas(use_pyarrow_extension_array=True),
        lambda X: X.to_pandas().convert_dtypes(),
        lambda X: X.to_pandas().astype(object),
    ],
)
def test_every_kind_of_frame_gives_the_same_model(convert):
    X, y = mixed(classes=3)
    expected = hb.RandomForestClassifier(10, random_state=0).fit(X, y)
    model = hb.RandomForestClassifier(10, random_state=0).fit(convert(X), pd.Series(y))
    assert (outcome(model, convert(X)) == outcome(expected, X)).all()
    assert (outcome(model, X[3:4]) == outcome(expected, X)[3]).all()


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int16),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
    ],
)
def test_every_kind_of_array_gives_the_same_model(convert):
    X, y = numeric()
    X = (X * 20).round()
    first, second = (
        hb.RandomForestRegressor(5, random_state=0).fit(each, y).predict(each) for each in (X, convert(X))
    )
    assert (first == second).all()


def test_columns_are_matched_by_name():
    X, y = mixed()
    forest = hb.RandomForestRegressor(5).fit(X, y)
    assert (forest.predict(X[X.columns[::-1]].with_columns(extra=1)) == forest.predict(X)).all()
    assert '"count"' in error_of(lambda: forest.predict(X.rename({"count": "total"})))
    assert "holds text" in error_of(lambda: forest.predict(X.with_columns(count=pl.lit("many"))))


def test_pipelines_searches_and_pickles():
    X, y = numeric(classes=2)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), hb.RandomForestClassifier(20, random_state=0)),
        {"randomforestclassifier__max_depth": [1, 8]},
    ).fit(X, y)
    assert search.best_params_ == {"randomforestclassifier__max_depth": 8}
    assert (pickle.loads(pickle.dumps(search)).predict_proba(X) == search.predict_proba(X)).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 0},
        {"min_samples_leaf": "many"},
        {"criterion": "gini"},
        {"max_features": 1.5},
        {"n_estimators": 0},
        {"ccp_alpha": -1},
        {"n_jobs": 0},
        {"monotonic_cst": [1]},
        {"categorical_features": ["nope"]},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(settings):
    assert next(iter(settings)) in error_of(lambda: hb.RandomForestRegressor(**settings).fit(*numeric(60)))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_wide_frame_is_read_as_its_columns_are_one_at_a_time(library, monkeypatch):
    random = np.random.default_rng(0)
    columns = {f"x{place}": random.normal(size=300) for place in range(60)}
    columns["x1"][::7] = np.nan
    columns |= {
        "whole": random.integers(5, size=300),
        "long": 2**60 + np.arange(300),
        "text": random.choice(list("abc"), 300),
    }
    y = (
        columns["x0"]
        + columns["whole"]
        + (columns["text"] == "a")
        + np.arange(300) % 2
        + np.isnan(columns["x1"])
    )
    model = hb.RandomForestRegressor(10, min_samples_leaf=1, random_state=0).fit(
        library.DataFrame(columns), y
    )
    reordered = library.DataFrame({"other": y} | dict(reversed(columns.items())))
    stacked = model.predict(reordered)
    monkeypatch.setattr("hornbeam.tables.encoding.MANY_COLUMNS", 1000)
    assert (stacked == model.predict(reordered)).all()


def test_dates_in_another_spelling_than_iso_get_a_notice(caplog):
    days = pd.date_range("2020-01-01", periods=100).strftime("%m/%d/%Y")
    hb.DecisionTreeRegressor().fit(pd.DataFrame({"day": days}), np.arange(100.0))
    assert "dates as text" in caplog.text
