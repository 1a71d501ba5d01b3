"""Exports are executed, and compared with `predict`."""

import json
import sqlite3
import subprocess
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest
from samples import AWKWARD_NAME, into_sqlite, mixed, numeric, outcome

import hornbeam as hb
from benchmarks.postgres import upload
from hornbeam.model.decision import GroupThresholds


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def execute(request):
    """Run a model's SQL on a frame, check its probabilities, and return the predictions in the frame's order."""

    def run(model, frame, more_columns=0, wanted="prediction"):
        X, classes = frame, getattr(model, "classes_", ())
        frame = frame.with_columns(position=pl.int_range(len(frame)))
        if request.param == "sqlite":
            connection = into_sqlite(frame)
        elif request.param == "duckdb":
            connection = duckdb.connect()
            connection.register("data", frame)
        else:
            connection = request.getfixturevalue("database")
            connection.execute("DROP TABLE IF EXISTS data")
            upload(connection, "data", frame)
        cursor = connection.execute(model.to_sql("data", request.param))
        names = [column[0] for column in cursor.description]
        rows = sorted(cursor.fetchall(), key=lambda row: row[frame.width - 1])
        assert names[: frame.width] == frame.columns and names[-1] == "prediction"
        assert len(names) == frame.width + 1 + more_columns + len(classes)
        if len(classes):
            shares = slice(frame.width, -1 - more_columns)
            assert names[shares] == [f"probability_{label}" for label in classes]
            assert_same(np.array([row[shares] for row in rows]), model.predict_proba(X))
        return np.array([row[names.index(wanted)] for row in rows])

    return run


def assert_same(found, expected):
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
    else:
        assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("classes", [0, 3])
def test_sql_adds_up_many_trees(execute, classes):
    X, y = mixed(300, classes=classes)
    family = hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor
    model = family(n_estimators=70, max_depth=2, random_state=0).fit(X, y)
    assert_same(execute(model, X), model.predict(X))


def test_a_large_query_comes_with_a_notice(caplog):
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    hb.DecisionTreeRegressor(max_depth=3).fit(X, X[:, 0]).to_sql("data")
    assert "The query is" not in caplog.text
    query = hb.RandomForestRegressor(n_estimators=2, min_samples_leaf=1).fit(X, X[:, 0]).to_sql("data")
    assert f"The query is {len(query) / 1e6:.1f} MB" in caplog.text and "n_estimators" in caplog.text


def strangers(seed):
    """New rows, with NaN, infinity and unseen levels too."""
    X = mixed(200, seed=seed + 100)[0]
    return X.with_columns(
        X[AWKWARD_NAME].scatter([0, 1, 2], [np.nan, np.inf, -np.inf]),
        X["level"].scatter(range(3, 20), "new"),
        X["wide"].scatter(range(10, 30), "new"),
    )


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "GradientBoosting"])
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("gaps", [False, True])
def test_sql_equals_predict(execute, family, classes, gaps):
    X, y = mixed(classes=classes, seed=classes)
    kept = X.select(pl.all_horizontal(pl.all().is_not_null()) | gaps).to_series().to_numpy()
    model = getattr(hb, family + ("Classifier" if classes else "Regressor"))(
        min_samples_leaf=3, random_state=0
    )
    model.set_params(**{"n_estimators": 5} if family != "DecisionTree" else {}).fit(X.filter(kept), y[kept])
    assert_same(execute(model, strangers(classes)), model.predict(strangers(classes)))


@pytest.mark.parametrize("gaps", [False, True])
def test_sql_for_an_additive_model_with_pairs(execute, gaps):
    X, y = mixed(3000)
    odd_level, odd_wide = (X[name].rank("dense").fill_null(0) % 2 for name in ("level", "wide"))
    y += (
        4
        * (odd_level * (X[AWKWARD_NAME].fill_null(0) > 0) + odd_wide * X["flag"].fill_null(False)).to_numpy()
    )
    kept = X.select(pl.all_horizontal(pl.all().is_not_null()) | gaps).to_series().to_numpy()
    model = hb.AdditiveRegressor(random_state=0).fit(X.filter(kept), y[kept])
    assert any(" & " in name and "level" in name for name in model.term_names_)
    assert_same(execute(model, strangers(0)), model.predict(strangers(0)))


def test_sql_for_a_thousand_trees(execute):
    X, y = numeric(100, 3)
    X = pl.DataFrame(X)
    model = hb.RandomForestRegressor(1100, max_depth=1, min_samples_leaf=1).fit(X, y)
    assert_same(execute(model, X), model.predict(X))


def test_sql_at_the_thresholds_and_for_big_integers(execute):
    X = pl.DataFrame({"x": [0.1, 0.2] * 2, "big": [2**60, 2**60, 2**60 + 1, 2**60 + 1]})
    model = hb.DecisionTreeRegressor().fit(X, [0, 1, 2, 3])
    assert execute(model, X.with_columns(x=pl.Series([0.15, np.nextafter(0.15, 1)] * 2))).tolist() == [
        0,
        1,
        2,
        3,
    ]


@pytest.fixture(scope="module")
def staircase():
    X = pl.DataFrame({"x": np.arange(1500)})
    return hb.DecisionTreeClassifier(min_samples_leaf=1).fit(X, np.arange(1500) % 2), X


def test_sql_for_a_very_deep_tree(execute, staircase):
    assert_same(execute(*staircase), np.arange(1500) % 2)


def test_a_very_deep_tree_needs_no_recursion(staircase):
    tree, _ = staircase
    described = json.loads(tree.to_json())
    assert (
        tree.get_depth() == 1499
        and len(tree.to_text().splitlines()) == 2999
        and tree.to_dot().count("->") == 2998
    )
    assert (
        follow(described, {"x": 1001})["prediction"] == 1 and follow(described, {"x": 700})["prediction"] == 0
    )


def test_a_misspelt_column_is_an_error_in_sqlite():
    model = hb.DecisionTreeClassifier().fit(pl.DataFrame({"size": [1, 2]}), [0, 1])
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        into_sqlite(pl.DataFrame({"other": [1]})).execute(model.to_sql("data", "sqlite"))


def value_for(condition, row):
    if "derived" not in condition:
        return row[condition["column"]]
    (name,), operation = condition["derived"]["of"], condition["derived"]["operation"]
    if row[name] is None:
        return None
    layout = {"weekday": "%A", "month": "%B"}.get(operation)
    return row[name].strftime(layout) if layout else getattr(row[name], operation)


def holds(condition, value):
    if value is None:
        return condition["missing"]
    if "in" in condition or "not_in" in condition:
        return value in condition["in"] if "in" in condition else value not in condition["not_in"]
    value = value if isinstance(value, int | float) else str(value)
    return ("above" not in condition or value > condition["above"]) and (
        "at_most" not in condition or value <= condition["at_most"]
    )


def follow(described, row):
    node = described["trees"][0]
    while children := (described["continuations"][node["continued"]] if "continued" in node else node).get(
        "children"
    ):
        (node,) = [
            child for child in children if holds(child["condition"], value_for(child["condition"], row))
        ]
    return node


def test_json_is_enough_to_predict_from():
    X, y = mixed(classes=3)
    tree = hb.DecisionTreeClassifier(min_samples_leaf=4).fit(X, y)
    described, new = json.loads(tree.to_json()), mixed(300, seed=5)[0]
    np.testing.assert_allclose(
        [follow(described, row)["probabilities"] for row in new.rows(named=True)], outcome(tree, new)
    )
    root = described["trees"][0]
    assert root["value"] == np.unique(y, return_counts=True)[1].tolist() and root["samples"] == 500
    assert root["impurity"] == pytest.approx(2 / 3, abs=1e-4)


def test_graphviz_shows_awkward_text_as_it_is(program):
    X = pl.DataFrame({AWKWARD_NAME: ["&lt;\\N", "b"]})
    drawn = subprocess.run(
        [program("dot"), "-Tsvg"],
        input=hb.DecisionTreeClassifier().fit(X, [0, 1]).to_dot(),
        text=True,
        capture_output=True,
        check=True,
    )
    assert "a&quot;[b], &lt;c is &quot;&amp;lt;\\N&quot;" in drawn.stdout


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "GradientBoosting"])
def test_sql_for_linear_leaves(execute, family):
    X, y = mixed()
    model = getattr(hb, family + "Regressor")(leaves="linear", max_depth=3, random_state=0)
    model.set_params(**{"n_estimators": 5} if family != "DecisionTree" else {}).fit(X, y)
    assert model.model_.slopes
    np.testing.assert_allclose(execute(model, strangers(0)), model.predict(strangers(0)), atol=1e-8)


@pytest.mark.parametrize("settings", [{"loss": "poisson"}, {"loss": "quantile", "quantile": [0.1, 0.5, 0.9]}])
def test_sql_for_links(execute, settings):
    X, y = mixed()
    model = hb.GradientBoostingRegressor(4, max_depth=2, **settings).fit(X, np.abs(y))
    found = execute(model, X, more_columns=len(settings.get("quantile", ())))
    assert_same(found, np.median(model.predict(X).reshape(500, -1), axis=1))


@pytest.mark.parametrize(
    "estimator",
    [
        hb.RandomForestClassifier(8, max_depth=4, random_state=0),
        hb.GradientBoostingClassifier(5, max_depth=3),
    ],
)
@pytest.mark.parametrize("positive", ["class '0", "class '1"])
def test_sql_for_thresholds_by_group(execute, estimator, positive):
    X, y = mixed(classes=2)
    model = hb.GroupThresholdClassifier(estimator, "demographic_parity", positive=positive).fit(
        X.drop("level"), y, sensitive_features=X["level"]
    )
    assert_same(execute(model, X), model.predict(X))


@pytest.mark.parametrize("seed", range(8))
def test_sql_for_a_random_model_of_an_awkward_table(execute, seed):
    random = np.random.default_rng(seed)
    classes = int(random.choice([2, 3, 7]))
    X, y = mixed(300, classes=classes, seed=seed)
    family = ["GradientBoosting", "RandomForest", "ExtraTrees", "DecisionTree"][seed % 4]
    model = getattr(hb, f"{family}Classifier")(random_state=seed)
    model.set_params(**{"n_estimators": 6} if family != "DecisionTree" else {}).fit(X, y)
    shares = np.sort(model.predict_proba(strangers(seed)), axis=1)
    is_clear = shares[:, -1] - shares[:, -2] > 1e-12  # the order of a sum may settle a tie
    assert_same(execute(model, strangers(seed))[is_clear], model.predict(strangers(seed))[is_clear])


def test_sql_for_many_classes_and_extreme_scores(execute):
    X = pl.DataFrame({"x": np.arange(260) // 2})
    model = hb.GradientBoostingClassifier(1, learning_rate=1, max_depth=8, min_samples_leaf=1).fit(X, X["x"])
    model.model_.ensemble.base[0] += 2000
    assert_same(execute(model, X[:5]), model.predict(X[:5]))


@pytest.mark.parametrize("positive", [0, 1])
def test_sql_follows_one_threshold_for_all_rows(execute, positive):
    X, y = mixed(classes=2)
    model = hb.GradientBoostingClassifier(5, max_depth=3).fit(X, y)
    target = replace(model.model_.target, positive=positive)
    model.model_ = replace(model.model_, target=target, thresholds=GroupThresholds.for_all(0.4))
    is_positive = model.predict_proba(X)[:, positive] >= 0.4
    assert_same(execute(model, X), model.classes_[np.where(is_positive, positive, 1 - positive)])


def test_duckdb_makes_no_join_of_a_list_of_levels():
    X, y = mixed(classes=3)
    connection = duckdb.connect()
    connection.register("data", X)
    query = hb.GradientBoostingClassifier(10).fit(X[["level", "wide"]], y).to_sql("data", "duckdb")
    assert "JOIN" not in connection.execute(f"EXPLAIN {query}").fetchone()[1].upper()


def test_a_scorecards_sql_gives_its_points_and_reason_codes(execute):
    X, y = mixed(1500, classes=2)
    rows = strangers(0)
    for card in hb.Scorecard(random_state=0).fit(X, y), hb.Scorecard(1, random_state=0).fit(X, y == y[0]):
        assert_same(execute(card, rows, 5), card.predict(rows))
        assert_same(execute(card, rows, 5, "points"), card.points(rows))
        for rank, reasons in enumerate(card.reasons(rows, 4), 1):
            codes = [reason and reason.partition(":")[0] for reason in reasons]
            assert execute(card, rows, 5, f"reason_code_{rank}").tolist() == codes


def test_an_exposure_that_predict_refuses_gives_null(execute):
    X = pl.DataFrame({"x": [0.0, 1.0] * 20, "years": 2.0})
    model = hb.GradientBoostingRegressor(loss="poisson", n_estimators=3).fit(X, [1, 3] * 20, exposure="years")
    rows = pl.DataFrame({"x": 1.0, "years": [0.0, 1.5, -1.0, np.inf, np.nan, None]})
    assert execute(model, rows).tolist() == [*map(pytest.approx, model.predict(rows[:2])), *[None] * 4]
