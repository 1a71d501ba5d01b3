"""One record, one row and a sparse matrix get exactly what a whole table gets."""

import datetime
import json
import tracemalloc
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from every_feature import KINDS, fitted, new_rows, with_every_operation
from samples import error_of, mixed, numeric, outcome

import hornbeam as hb
from hornbeam.estimators import serving
from hornbeam.support.errors import ExtrapolationWarning


def assert_one_by_one(model, X, records):
    answers = [model.predict_one(record) for record in records]
    assert [answer["prediction"] for answer in answers] == model.predict(X).tolist()
    if hasattr(model, "classes_"):
        expected = [dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(X)]
        assert [answer["probabilities"] for answer in answers] == expected
    assert model.predict(records).tolist() == model.predict(X).tolist()
    assert json.loads(json.dumps(answers))[0]["prediction"] == answers[0]["prediction"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(kind):
    model, X = fitted(kind), new_rows()
    X = X.drop_nulls("count") if kind == "exposure" else X
    assert_one_by_one(model, X, X.to_dicts())
    as_json = json.loads(json.dumps(X.to_dicts(), default=str))
    assert_one_by_one(model, X, [{k: v for k, v in each.items() if v is not None} for each in as_json])
    frame, expected = X.to_pandas().iloc[:, ::-1], outcome(model, X)
    assert_one_by_one(model, X, frame.to_dict("records"))
    for row in range(0, len(X), 7):
        assert model.predict_one(frame.iloc[row]) == model.predict_one(X.row(row, named=True))
        for one in (X[row], frame.iloc[[row]]):
            np.testing.assert_array_equal(outcome(model, one), expected[[row]], strict=True)


def test_every_derived_operation():
    model, X = with_every_operation()
    assert_one_by_one(model, X, X.to_dicts())


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_one_numpy_row(dtype, classes):
    X, y = numeric(classes=classes)
    X = np.asfortranarray(X * 9, dtype)
    kind = hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor
    model = kind(70, max_depth=5, learning_rate=0.1, early_stopping=False, n_jobs=1).fit(X, y)
    rows = np.concatenate([outcome(model, X[row : row + 1]) for row in range(len(X))])
    np.testing.assert_array_equal(rows, outcome(model, X), strict=True)
    assert "expecting 6 features" in error_of(lambda: model.predict(X[:1, :5]))
    assert (
        outcome(model.fit(X, y[::-1]), X[:1]).tolist() == outcome(model, X)[:1].tolist() != rows[:1].tolist()
    )


def test_a_record_is_tidied_as_a_files_row(cli, tmp_path):
    random = np.random.default_rng(0)
    spellings = {
        "Amount": ["12.5", " 7 ", "1,250.50", "$30", "n/a", "", "-999", "1e2", "(4)"],
        "plan": ["Gold", "gold ", "Silver", " ", "-999", "Bronze"],
        "since": ["2024-01-05", "25/03/2023", "04/03/2023", "5 Feb 2022", "", "2021-06-01 10:30"],
        "at": ["08:30", "9:15:30", "23:00", ""],
        "paid": ["true", "FALSE", "", "n/a"],
        "zone": ["1", "2.0", " 3", "NA"],
    }
    table = pl.DataFrame({name: random.choice(cells, 300) for name, cells in spellings.items()})
    data, saved, scored = (tmp_path / name for name in ("data.csv", "model.hb", "scored.csv"))
    weights = sum(table[name].rank("dense") % 97 for name in spellings).to_numpy()
    table.with_columns(y=weights + random.random(300)).write_csv(data)
    options = ["--model", "forest", "--missing", "-999", "--categorical", "zone"]
    cli("fit", data, "--target", "y", *options, "-o", saved)
    cli("predict", saved, data, "-o", scored)
    model, expected = hb.load(saved), pl.read_csv(scored, columns=["prediction"]).to_series().to_list()
    assert list(model.feature_names_in_) == list(spellings)
    records = table.rename({"Amount": " amount"}).to_dicts()
    assert model.predict(records).tolist() == expected
    assert [model.predict_one(record)["prediction"] for record in records[:40]] == expected[:40]
    assert 'row 2 holds "soon"' in error_of(
        lambda: model.predict([records[0], records[1] | {" amount": "soon"}])
    )
    assert "Give it one value" in error_of(lambda: model.predict_one(records[0] | {" amount": [1]}))
    assert "must be a dict" in error_of(lambda: model.predict_one([1, 2]))


def test_other_types_of_cell_and_nested_records():
    moment = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
    X = pl.DataFrame(
        {"a.big": [2**60, 2**60 + 1] * 4, "x": [1.0, 1, 2.5, 2.5] * 2, "t": [moment] * 4 + [None] * 4}
    ).with_columns(pl.col("t").fill_null(moment + datetime.timedelta(hours=1)))
    model = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, range(8))
    records = [
        {"a": {"big": 2**60 + 1}, "x": Decimal("2.5"), "t": "2024-01-01T14:00+02:00"},
        {"a.big": str(2**60 + 1), "x": True, "t": np.datetime64("2024-01-01T13:00")},
        {"a.big": 2**60, "x": np.int8(1), "t": pd.Timestamp("2024-01-01 08:00", tz="America/New_York")},
    ]
    assert [model.predict_one(record)["prediction"] for record in records] == [3, 5, 4]
    assert model.predict(records).tolist() == [3, 5, 4]


def test_a_record_is_warned_of_new_levels_and_flat_predictions(caplog):
    model = hb.DecisionTreeRegressor(min_samples_leaf=1)
    model.fit(pl.DataFrame({"tenure": [1, 2, 3, 4], "plan": list("abab")}), [1, 2, 8, 9])
    model.predict_one({"tenure": 2, "plan": "z", "id": 1})
    assert 'never saw, in 1 row: "z"' in caplog.text
    assert '"id"' not in caplog.text
    for predict in (model.predict_one, lambda record: model.predict(pd.DataFrame([record]))):
        with pytest.warns(ExtrapolationWarning) as caught:
            predict({"tenure": 40, "plan": "a"})
        assert caught[0].filename == __file__


def test_an_absent_key_is_missing_and_is_named_once(caplog):
    X = pl.DataFrame({"Income": [1, 2, None, None], "Age": [5, 5, 5, 5]})
    model = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, [1, 2, 9, 9])
    assert model.predict_one({"Income": None, "Age": 5}) == {"prediction": 9} and not caplog.text
    assert (
        model.predict_one({"Age": 5, "id": 1}) == model.predict_one({"Age": 5, "id": 2}) == {"prediction": 9}
    )
    assert caplog.text.count('no key for "Income"') == 1
    assert model.predict([{"Age": 5, "incme": 1}]) == [9] and 'Is "incme" meant for "Income"?' in caplog.text
    assert model.predict_one({}) == {"prediction": 9} and '"Age"' in caplog.text


@pytest.mark.parametrize("names", [["size", "zone"], [0, 1]])
def test_a_pandas_row_is_a_record_and_no_table(names):
    X = pd.DataFrame(dict(zip(names, ([0.5, 0.5, 1.5, 1.5], [1, 2, 1, 2]), strict=True)))
    model = hb.DecisionTreeRegressor(min_samples_leaf=1, categorical_features=[1]).fit(X, range(4))
    assert [model.predict_one(X.iloc[row])["prediction"] for row in range(4)] == [0, 1, 2, 3]
    for record in (X.iloc[0], X.iloc[0].to_dict()):
        assert "call predict_one" in error_of(partial(model.predict, record))


def test_the_odd_row_beyond_the_range_gets_no_advice():
    X = np.arange(200.0)[:, None]
    model = hb.DecisionTreeRegressor().fit(X, X[:, 0])
    odd, many = (str(model.out_of_range(np.vstack([X, [[500]] * rows]))) for rows in (2, 3))
    assert "2 of 202" in odd and "linear" not in odd and "linear" in many


def test_thresholds_by_group(tmp_path):
    X, y = mixed(classes=2)
    forest = hb.RandomForestClassifier(9, min_samples_leaf=3, random_state=0)
    model = hb.GroupThresholdClassifier(forest).fit(X.drop("level"), y, sensitive_features=X["level"])
    assert_one_by_one(model, X, X.to_dicts())
    assert 'fitted for "new"' in error_of(lambda: model.predict_one(X.row(0, named=True) | {"level": "new"}))
    assert model.predict_one(X.to_pandas().iloc[0]) == model.predict_one(X.row(0, named=True))
    model.save(tmp_path / "model")
    assert_one_by_one(hb.load(tmp_path / "model"), X, X.to_dicts())


def test_a_sparse_matrix_is_never_dense_as_a_whole(monkeypatch):
    X = scipy.sparse.random_array((3000, 300), density=0.05, rng=0)
    dense = X.toarray()
    model = hb.RandomForestRegressor(30, min_samples_leaf=5, oob_score=True, n_jobs=1).fit(
        dense[:300], dense[:300, :9].sum(1)
    )
    monkeypatch.setattr(serving, "DENSE_CELLS", 30_000)
    for method in (model.predict, model.apply, model.predict_interval):
        np.testing.assert_array_equal(method(X), method(dense))
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.nbytes / 3


def test_infinite_cells_are_not_beyond_the_range():
    X = np.array([[-np.inf, 1, 2, 3, np.inf]]).T
    model = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, range(5))
    assert (model.out_of_range(X).beyond, model.out_of_range(X * 9).beyond) == (0, 3)


def test_explain_names_a_row_that_is_not_there():
    model = hb.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    assert "among 2 rows, not 2" in error_of(lambda: model.explain([[0], [1]], row=2))
