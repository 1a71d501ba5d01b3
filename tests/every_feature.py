"""Small fitted models of every kind, and awkward rows to score with them."""

import datetime
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import polars as pl
from samples import AWKWARD_NAME, mixed

import hornbeam as hb
from hornbeam.model import derived
from hornbeam.model.schema import Schema

BOOSTING = {"n_estimators": 12, "max_depth": 4, "learning_rate": 0.3, "early_stopping": False}
KINDS = {
    f"{family} {classes}": (family + ("Classifier" if classes else "Regressor"), classes, settings)
    for family, settings in {
        "DecisionTree": {},
        "RandomForest": {"n_estimators": 70},
        "ExtraTrees": {"n_estimators": 5},
        "GradientBoosting": BOOSTING,
    }.items()
    for classes in (0, 2, 9)
} | {
    "linear forest": ("RandomForestRegressor", 0, {"n_estimators": 5, "leaves": "linear"}),
    "linear boosting": ("GradientBoostingRegressor", 0, BOOSTING | {"leaves": "linear"}),
    "poisson": ("GradientBoostingRegressor", 0, BOOSTING | {"loss": "poisson"}),
    "exposure": ("GradientBoostingRegressor", 0, BOOSTING | {"loss": "tweedie"}),
    "quantiles": (
        "GradientBoostingRegressor",
        0,
        BOOSTING | {"loss": "quantile", "quantile": [0.4, 0.5, 0.6]},
    ),
}


@cache
def fitted(kind):
    name, classes, settings = KINDS[kind]
    X, y = mixed(1500, classes, seed=classes)
    model = getattr(hb, name)(min_samples_leaf=3, random_state=0, n_jobs=1, **settings)
    if kind == "exposure":
        return model.fit(X.with_columns(pl.col("count").fill_null(1) + 1), abs(y), exposure="count")
    return model.fit(X, y if classes else abs(y))


def new_rows():
    """With gaps, NaN, infinity and unseen levels."""
    X = mixed(200, seed=100)[0]
    return X.with_columns(
        X[AWKWARD_NAME].scatter([0, 1, 2], [np.nan, np.inf, -np.inf]),
        X["level"].scatter(range(3, 20), "new"),
        X["wide"].scatter(range(10, 30), "new"),
    )


@cache
def with_every_operation():
    """A forest that splits only on derived columns, and rows whose dates span eight centuries."""
    random, X = np.random.default_rng(0), pl.concat([new_rows()] * 5)
    edges = [datetime.datetime(year, 3, 1) for year in (1600, 1900, 1970, 2000, 2024, 2100, 2400)]
    moments = [edge + datetime.timedelta(seconds=shift) for edge in edges for shift in (-86_401, -0.5, 0)]
    X = X.with_columns(moment=pl.Series(random.integers(-(10**10), 10**10, len(X)) * 10**6).cast(pl.Datetime))
    X = X.with_columns(X["moment"].scatter(range(len(moments) + 1), [*moments, None]))
    plain = fitted("DecisionTree 0")
    amount, count, level, wide, _, _, moment = columns = plain.model_.schema.columns
    keys = np.unique(random.integers((level.unseen_code + 1) * (wide.unseen_code + 1), size=400))
    features = (
        *(derived.derive(operation, amount, count) for operation in derived.ARITHMETIC),
        *(derived.derive(operation, moment) for operation in derived.DATE_PARTS),
        *(derived.lookup(each, (wide,), random.random(wide.unseen_code + 1)) for each in ("score", "count")),
        derived.lookup("pair_score", (level, wide), random.normal(size=len(keys)), keys),
    )
    assert {feature.operation for feature in features} == set(get_args(derived.Operation))
    schema = Schema(columns, True, features)
    cells = schema.with_derived(plain._encode(X))[:, len(columns) :]
    model = hb.ExtraTreesRegressor(20, min_samples_leaf=1, random_state=0, n_jobs=1)
    ensemble = model.fit(cells, random.random(len(X))).model_.ensemble
    assert len(np.unique(ensemble.nodes["feature"])) == len(features)
    ensemble.nodes["feature"] += len(columns)
    model._adopt(replace(plain.model_, ensemble=ensemble, schema=schema))
    return model, X
