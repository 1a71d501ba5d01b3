"""ONNX files are checked against the standard, run in onnxruntime, and compared with `predict`."""

import datetime
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from every_feature import KINDS, fitted, new_rows, with_every_operation
from samples import error_of, mixed, numeric

import hornbeam as hb
from hornbeam.model.decision import GroupThresholds


def as_input(cells, is_text):
    if is_text:
        return cells.cast(pl.String).fill_null("").to_numpy().astype(object)
    return (cells.dt.epoch("us") / 1e6 if cells.dtype.is_temporal() else cells).cast(pl.Float64).to_numpy()


def run_file(path, frame):
    onnx.checker.check_model(path, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, settings)
    feed = {each.name: as_input(frame[each.name], "string" in each.type) for each in session.get_inputs()}
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, feed), strict=True))


@pytest.fixture
def run(tmp_path):
    def exported(model, frame):
        model.to_onnx(tmp_path / "model.onnx")
        return run_file(tmp_path / "model.onnx", frame)

    return exported


@pytest.fixture
def check(run):
    def compare(model, frame):
        found, expected = run(model, frame), model.predict(frame)
        if hasattr(model, "classes_"):
            np.testing.assert_allclose(found.pop("probabilities"), model.predict_proba(frame), atol=1e-12)
            assert found.pop("prediction").tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(found.pop("prediction"), expected, rtol=1e-10, atol=1e-12, strict=True)
        assert not found

    return compare


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(check, kind):
    check(fitted(kind), new_rows())


def test_every_derived_operation(check):
    check(*with_every_operation())


def test_cells_at_the_thresholds_and_the_ends_of_the_doubles(check):
    x = [-np.inf, -1e308, 0, 1e-300, 0.1, 0.2, 1_700_000_000, 1_700_000_001, 1.7e308, np.inf, np.nan]
    model = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(pl.DataFrame({"x": x}, strict=False), range(11))
    check(model, pl.DataFrame({"x": [*x, 0.15, np.nextafter(0.15, 1)]}, strict=False))


@pytest.mark.parametrize("labels", [[False, True], [3, 7], ["only", "only"]])
def test_labels_keep_their_type_and_a_tree_may_be_one_leaf(check, labels):
    X = pl.DataFrame({"_0": [1.0, 2.0] * 4, "_1": [0.0] * 8})
    check(hb.DecisionTreeClassifier(min_samples_leaf=1).fit(X, labels * 4), X)
    check(hb.DecisionTreeClassifier(min_samples_leaf=8).fit(X, labels * 4), X)


def test_a_very_deep_tree(check):
    X = pl.DataFrame({"x": np.arange(400)})
    check(hb.DecisionTreeClassifier(min_samples_leaf=1).fit(X, np.arange(400) % 3), X)


def test_one_threshold_for_the_first_class(check):
    model = hb.RandomForestClassifier(5, min_samples_leaf=3, random_state=0).fit(*mixed(classes=2))
    target = replace(model.model_.target, positive=0)
    model.model_ = replace(model.model_, target=target, thresholds=GroupThresholds.for_all(0.21))
    check(model, new_rows())


@pytest.mark.parametrize("names", [["region"], ["flag", "band"], ["wave"]])
def test_thresholds_by_group(check, run, names):
    X, y = mixed(classes=2)
    place = np.arange(len(X))
    waves = [datetime.date(2024, 1, 1 + each % 2) for each in place]
    X = X.with_columns(band=place % 2, wave=pl.Series(waves), region=np.array(["N", "S"])[place % 2])
    forest = hb.RandomForestClassifier(9, min_samples_leaf=3, random_state=0)
    model = hb.GroupThresholdClassifier(forest).fit(X.drop("region"), y, sensitive_features=X[names])
    assert len(set(model.thresholds_.values())) > 1
    check(model, X)
    strangers = X.with_columns(band=5, region=pl.lit("W"), wave=datetime.date(2020, 1, 1))
    with pytest.raises(Exception, match="No threshold was fitted"):
        run(model, strangers)


def test_the_command_keeps_what_the_training_file_meant(cli, tmp_path):
    X, y = numeric(300, 3)
    table = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).with_columns(
        pl.col("a").round(1).cast(pl.Float32), b=pl.when(pl.col("y") > 1).then(-999).otherwise("b")
    )
    data, model, out = (tmp_path / name for name in ("data.parquet", "model.hb", "model.onnx"))
    table.write_parquet(data)
    cli("fit", data, "--target", "y", "--model", "tree", "--missing", "-999", "-o", model)
    cli("predict", model, data, "-o", tmp_path / "scored.parquet")
    cli("export", model, "--format", "onnx", "-o", out)
    expected = pl.read_parquet(tmp_path / "scored.parquet")["prediction"].to_numpy()
    np.testing.assert_allclose(run_file(out, table)["prediction"], expected, rtol=1e-12)
    assert hb.load(model).predict(table).tolist() == expected.tolist()
    cli("export", model, "--format", "onnx", status=2)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ({"big": [2**60, 2**60 + 1] * 2}, "too large for ONNX"),
        ({"prediction": [1, 2] * 2}, "Rename it"),
        ({"text": ["", None, "a", None]}, "both empty text and missing"),
    ],
)
def test_what_cannot_be_expressed_is_refused(tmp_path, column, words):
    model = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(pl.DataFrame(column), [0, 1, 2, 3])
    assert words in error_of(lambda: model.to_onnx(tmp_path / "model.onnx"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "classes"),
    [("AdditiveRegressor", 0), ("AdditiveClassifier", 2), ("AdditiveClassifier", 3), ("Scorecard", 2)],
)
def test_additive_models_answer_alike_in_onnx_and_for_one_record(check, name, classes):
    model, rows = getattr(hb, name)(random_state=0).fit(*mixed(1000, classes)), new_rows()
    check(model, rows)
    answers = list(map(model.predict_one, rows.to_dicts()))
    assert [each["prediction"] for each in answers] == model.predict(rows).tolist()
    if classes:
        assert [[*each["probabilities"].values()] for each in answers] == model.predict_proba(rows).tolist()


def test_an_exposure_that_predict_refuses_gives_nan(run):
    rows = new_rows()[:4].with_columns(count=pl.Series([0.0, 2.0, -1.0, np.inf]))
    assert np.isnan(run(fitted("exposure"), rows)["prediction"]).tolist() == [False, False, True, True]
