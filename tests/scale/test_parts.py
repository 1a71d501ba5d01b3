"""A table read in parts gives the model that it gives whole, however it is divided."""

import types

import numpy as np
import polars as pl
import pytest
from samples import mixed, numeric

import hornbeam as hb
from hornbeam.jobs import fit as fitting
from hornbeam.jobs import fit_in_parts as large
from hornbeam.predict.predictions import predict_point
from hornbeam.support import memory
from hornbeam.tables.cells import cells_of
from hornbeam.tables.frames import frame_of
from hornbeam.tables.reading import parquet
from hornbeam.train import part_rows
from hornbeam.train.binning.part_summary import Part
from hornbeam.train.boosting.options import BoostingOptions
from hornbeam.train.fit_parts import fit_parts
from hornbeam.train.placement import Batches


def fitted(X, y, cuts, **settings):
    ends = list(zip([0, *cuts], [*cuts, len(y)], strict=True))
    parts = [Part(frame_of(X[start:stop]), cells_of(y[start:stop], "y")) for start, stop in ends]
    return fit_parts(Batches(lambda: parts, 2), "y", False, BoostingOptions(**settings), 0, 2000)


@pytest.mark.parametrize("seed", range(3))
def test_the_division_into_parts_changes_nothing(seed, monkeypatch):
    monkeypatch.setattr(part_rows, "LEVEL_SCORING_ROWS", 8000)
    X, y = mixed(20_000, seed=seed)
    cuts = np.sort(np.random.default_rng(seed).integers(20_000, size=4)).tolist()
    whole, divided = (fitted(X, y, each, max_depth=3, learning_rate=0.3) for each in ([], [0, *cuts]))
    assert whole.model.ensemble.nodes.tolist() == divided.model.ensemble.nodes.tolist()
    assert whole.model.ensemble.values.tolist() == divided.model.ensemble.values.tolist()
    assert whole.model.schema == divided.model.schema and abs(len(divided.outcome) - 2000) < 10


def test_sampled_bins_lose_nothing_and_ranges_are_exact():
    X, y = numeric(60_000)
    X[5, 0], X[7, 0] = np.inf, np.nan
    # In small steps, the loss would mostly show in which round luck first finds the pure interaction.
    settings = {"n_estimators": 60, "learning_rate": 0.3, "max_depth": 6}
    tested = fitted(X[:40_000], y[:40_000], [15_000], **settings)
    whole = hb.GradientBoostingRegressor(**settings, random_state=0).fit(X[:40_000], y[:40_000])
    errors = [
        each - y[40_000:] for each in (predict_point(tested.model, X[40_000:], 1), whole.predict(X[40_000:]))
    ]
    assert np.mean(errors[0] ** 2) < 1.03 * np.mean(errors[1] ** 2)
    assert tested.model.schema == whole.model_.schema


def test_a_wide_category_of_noise_does_not_leak():
    X, y = numeric(8000)
    X = pl.DataFrame(X).with_columns(
        noise=pl.Series(np.random.default_rng(5).integers(4000, size=8000)).cast(str)
    )
    assert fitted(X, y, [3000], n_estimators=30).model.importances[-1] < 0.02


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_large_csv_and_parquet_give_the_same_model(cli, tmp_path, monkeypatch, model):
    monkeypatch.setattr(fitting, "LARGE_CELLS", 0)
    monkeypatch.setattr(large, "SAMPLE_ROWS", 5000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1)
    X, y = mixed(9000, 3)
    X = X.select("count", "wide", "flag", "day", amount=X[:, 0])
    table = X.with_columns(id=pl.int_range(9000), y=pl.Series(y).scatter([3, 4], None))
    table.write_csv(tmp_path / "data.csv"), table.write_parquet(tmp_path / "data.parquet")
    words = ["--target", "y", "--positive", min(y), "--model", model, "--trees", 20, "--json", "-o"]
    for kind in ("csv", "parquet"):
        result = cli("fit", tmp_path / f"data.{kind}", *words, tmp_path / kind).json
        assert (
            abs(result["rows"] - 7199) < 5
            and result["columns"] == X.columns
            and result["metrics"]["auc"] > 0.8
        )
    first, second = (hb.load(tmp_path / kind) for kind in ("csv", "parquet"))
    assert (first.predict_proba(X) == second.predict_proba(X)).all() and str(min(y)) in first.classes_


@pytest.mark.parametrize(
    ("free", "cause"), [(10_000, "A fit to 2,000 rows"), (500_000, "100 trees like the first")]
)
def test_a_fit_too_large_for_memory_is_refused(monkeypatch, free, cause):
    monkeypatch.setattr(memory, "NEGLIGIBLE_BYTES", 0)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: types.SimpleNamespace(available=free))
    with pytest.raises(hb.HornbeamError, match=f"{cause}.* would need about"):
        hb.RandomForestRegressor(min_samples_leaf=1).fit(*numeric(2000))
