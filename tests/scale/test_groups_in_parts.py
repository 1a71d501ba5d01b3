"""Weights, groups and times govern a table in parts as they govern a whole one."""

import datetime

import numpy as np
import polars as pl
import pytest
from samples import numeric

import hornbeam as hb
from hornbeam.jobs import fit as fitting
from hornbeam.predict.predictions import predict_point
from hornbeam.tables.cells import Cells, cells_of
from hornbeam.tables.frames import frame_of
from hornbeam.tables.reading import parquet
from hornbeam.train import part_rows
from hornbeam.train.binning.part_summary import Part
from hornbeam.train.boosting.options import BoostingOptions
from hornbeam.train.fit_parts import fit_parts
from hornbeam.train.placement import Batches
from hornbeam.train.split_keys import split_keys
from hornbeam.train.trees.forest import ForestOptions


def fitted(X, y, options, weights=None, groups=None, testing=0, parts=4):
    def part(rows):
        return Part(
            frame_of(X[rows]),
            cells_of(y[rows], "y"),
            None if weights is None else weights[rows],
            None if groups is None else cells_of(groups[rows], "groups"),
        )

    divided = list(map(part, np.array_split(np.arange(len(y)), parts)))
    return fit_parts(Batches(lambda: divided, 1), "y", False, options, 0, testing)


def visits(patients=500, rows=6000):
    """The target is a patient's own, and nothing about a new patient tells it."""
    random = np.random.default_rng(0)
    patient = random.integers(patients, size=rows)
    traits, level = random.normal(size=(patients, 3)), random.normal(size=patients)
    return patient, traits[patient], level[patient] + random.normal(size=rows) * 0.1


def test_a_heavy_value_has_its_own_bin():
    random = np.random.default_rng(0)
    count = np.where(
        random.random(60_000) < 0.6, random.integers(6, size=60_000), 6 + random.random(60_000) * 1e6
    )
    y = np.where(count < 6, count % 2, 0.5)
    model = fitted(count[:, None], y, BoostingOptions(n_estimators=30, learning_rate=0.5)).model
    assert predict_point(model, np.arange(6.0)[:, None], 1) == pytest.approx([0, 1] * 3, abs=0.01)


@pytest.mark.parametrize("scale", [1, 0.37])
def test_weights_give_the_whole_tables_model(scale):
    X, y = numeric(3000)
    weights = np.random.default_rng(0).integers(4, size=3000) * float(scale)
    weights[:750] = 0  # all of one part
    for options, kind in [
        (BoostingOptions(n_estimators=5), hb.GradientBoostingRegressor),
        (ForestOptions(n_estimators=5), hb.RandomForestRegressor),
    ]:
        whole = kind(5, random_state=0).fit(X, y, sample_weight=weights)
        assert predict_point(fitted(X, y, options, weights).model, X, 1).tolist() == whole.predict(X).tolist()


def test_validation_rows_keep_their_weights():
    """The rows that count are pure signal, and the many that hardly count have the opposite one."""
    random = np.random.default_rng(0)
    x, counts = random.normal(size=(4000, 1)), random.random(4000) < 0.2
    y = np.where(counts, x[:, 0], -x[:, 0])
    model = fitted(x, y, BoostingOptions(), np.where(counts, 1, 1e-4)).model
    assert predict_point(model, np.array([[1.0]]), 1) == pytest.approx(1, abs=0.1)


def test_a_group_has_one_key_whatever_its_part_holds():
    whole, with_gap = np.array([7, -3, 2**53 - 1]), np.array([2.0**53 - 1, np.nan, np.nan, -3, 7])
    first, second = split_keys(cells_of(whole, ""), 0), split_keys(cells_of(with_gap, ""), 1)
    assert first.tolist() == second[[4, 3, 0]].tolist() and len(set(second)) == 5
    assert len(set(split_keys(cells_of(10**18 + np.arange(1000), ""), 0))) == 1000
    one, other = (Cells("category", np.arange(2), labels) for labels in (("a", "b"), ("b", "a")))
    assert split_keys(one, 0).tolist() == split_keys(other, 1)[::-1].tolist()


@pytest.mark.parametrize("patients", [3, 500])
def test_whole_groups_are_held_out_however_the_table_is_divided(patients):
    patient, X, y = visits(patients)
    X = np.column_stack([patient, X])
    one, many = (fitted(X, y, BoostingOptions(), groups=patient, testing=1200, parts=n) for n in (1, 7))
    held = np.isin(patient, many.matrix[:, 0])
    assert held.sum() == len(many.matrix) == pytest.approx(max(1200, 6000 / patients), rel=0.06)
    assert predict_point(one.model, X, 1).tolist() == predict_point(many.model, X, 1).tolist()
    assert patients == 3 or many.model.tuned["n_estimators"] < 30  # there is nothing to learn


def test_copies_of_a_row_stay_on_one_side_whatever_the_parts():
    """The target is noise, which only a copy of the row could tell."""
    random = np.random.default_rng(0)
    rows = random.permutation(9000) % 3000
    levels = random.choice(["a", "b", "c", None], 3000).tolist()
    X = pl.DataFrame({"x": random.normal(size=3000), "z": random.normal(size=3000), "level": levels})[rows]
    y = random.normal(size=3000)[rows]
    one, many = (fitted(X, y, BoostingOptions(), testing=1500, parts=n) for n in (1, 7))
    assert set(np.unique(many.matrix[:, 0], return_counts=True)[1]) == {3}
    assert one.matrix[:, 0].tolist() == many.matrix[:, 0].tolist()
    assert many.model.tuned["n_estimators"] < 30


@pytest.mark.parametrize("values", [4, 30])
def test_rows_that_match_by_chance_are_held_out_one_by_one(values):
    X = np.random.default_rng(0).integers(values, size=(20_000, 3))
    held = fitted(X, X.sum(axis=1), BoostingOptions(n_estimators=2), testing=2000).matrix
    assert held.tolist() == X[part_rows.PartRows([20_000], 0, 2000).uses(0) == part_rows.TESTING].tolist()


def test_of_one_large_group_only_some_rows_are_gathered():
    patient, X, y = visits(3)
    tested = fitted(X, y, BoostingOptions(n_estimators=2), groups=patient, testing=100)
    assert len(tested.matrix) == pytest.approx(200, abs=30) and tested.rows in 6000 - np.bincount(patient)
    with pytest.raises(hb.HornbeamError, match="only 1 group"):
        fitted(X, y, BoostingOptions(), groups=patient * 0)


def test_a_forest_is_tuned_on_whole_groups():
    patient, X, y = visits()
    fresh = np.random.default_rng(1).normal(size=(1000, 3))
    apart, together = (fitted(X, y, ForestOptions(n_estimators=30), groups=each) for each in (None, patient))
    assert predict_point(together.model, fresh, 1).std() < predict_point(apart.model, fresh, 1).std() / 2


def test_no_row_is_scored_by_its_own_group(monkeypatch):
    monkeypatch.setattr(part_rows, "LEVEL_SCORING_ROWS", 2500)
    patient, _, _ = visits()
    keys = split_keys(cells_of(patient, ""), 0)
    folds = part_rows.PartRows([6000]).folds(0, keys)
    assert len(set(zip(patient, folds, strict=True))) == len(set(patient)) and set(folds) == set(range(10))


def fit_large(cli, monkeypatch, table, path, *words):
    monkeypatch.setattr(fitting, "LARGE_CELLS", 0)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1)
    monkeypatch.delattr(fitting, "_fit_whole")
    (table.write_csv if path.suffix == ".csv" else table.write_parquet)(path)
    return cli("fit", path, "--target", "y", "--json", "-o", path.with_name("model"), *words).json


@pytest.mark.parametrize(
    ("suffix", "words"),
    [
        ("csv", ["--split-by", "patient"]),
        ("parquet", []),
        ("csv", ["--drop", "patient"]),
        ("parquet", ["--drop", "patient"]),
    ],
)
def test_the_command_line_holds_out_whole_entities_in_batches(cli, monkeypatch, tmp_path, suffix, words):
    patient, X, y = visits()
    table = pl.DataFrame(X).with_columns(patient=pl.Series([f"p{each}" for each in patient]), y=y)
    result = fit_large(cli, monkeypatch, table, tmp_path / f"visits.{suffix}", "--trees", 10, *words)
    assert 'in whole groups of "patient"' in result["measured_on"] and result["metrics"]["r2"] < 0.1


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_the_latest_dates_measure_the_model_and_are_then_put_back(cli, monkeypatch, tmp_path, model):
    random = np.random.default_rng(0)
    day, x = random.permutation(5000) // 50, random.normal(size=5000)
    dates = [datetime.date(2024, 1, 1) + datetime.timedelta(int(each)) for each in day]
    is_new = day >= 80
    table = pl.DataFrame({"day": dates, "x": x, "new": is_new, "y": np.where(is_new, -x, x)})
    words = ["--split-by", "day", "--model", model]
    result = fit_large(cli, monkeypatch, table, tmp_path / "days.csv", *words)
    assert result["measured_on"].startswith('1,000 rows held out from 2024-03-21 on, by "day"')
    assert result["metrics"]["r2"] < -1 and result["rows"] == 5000
    assert hb.load(tmp_path / "model").score(table.filter(is_new), -x[is_new]) > 0.3


def test_a_weight_column_counts_in_batches_and_in_their_measures(cli, monkeypatch, tmp_path):
    random = np.random.default_rng(0)
    x, counts = random.normal(size=5000), random.random(5000) < 0.3
    weight = pl.Series(np.where(counts, 2.5, 1e-4)).scatter(range(500), None)
    table = pl.DataFrame({"x": x, "z": x[::-1], "w": weight, "y": np.where(counts, x, -x)})
    words = ["--weight", "w", "--model", "boosting", "--trees", 60]
    result = fit_large(cli, monkeypatch, table, tmp_path / "weighted.csv", *words)
    assert result["columns"] == ["x", "z"] and result["rows"] == pytest.approx(3600, abs=5)
    assert result["metrics"]["r2"] > 0.9


def test_a_refit_in_time_adds_up_to_the_total():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = random.gamma(0.3, np.exp(X[:, 0] + X[:, 1]))
    days = np.datetime64("2020-01-01") + np.arange(3000) // 10
    model = fitted(X, y, BoostingOptions(loss="gamma"), groups=days).model
    assert predict_point(model, X, 1).sum() == pytest.approx(y.sum(), rel=0.002)
