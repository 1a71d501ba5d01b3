"""Fits on a real cluster of worker processes, compared with local ones."""

import os
import signal
import threading
from contextlib import contextmanager

import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from samples import mixed, numeric
from sklearn.metrics import brier_score_loss

import hornbeam as hb
from hornbeam.cluster import boosting, forests


@contextmanager
def cluster_of(workers, threads=1):
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=threads, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=[(1, 2), (2, 1), (3, 1)], ids=str)
def client(request):
    with cluster_of(*request.param) as client:
        yield client


def frames(classes):
    X, y = mixed(6000, classes)
    X = X.drop("wide").to_pandas()
    both = dd.from_pandas(X.assign(y=y), npartitions=5)
    return X, y, both.drop(columns="y"), both["y"]


def assert_same_trees(first, second):
    for name in ("nodes", "values", "outputs", "sets", "tree_starts", "base"):
        assert getattr(first.model_.ensemble, name).tolist() == getattr(second.model_.ensemble, name).tolist()


@pytest.mark.parametrize("classes", [0, 3])
def test_boosting_is_the_local_model_bit_for_bit(client, classes):
    X, y, lazy_X, lazy_y = frames(classes)
    kind = hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor
    local, spread = (kind(4, subsample=0.7, max_features=0.6, random_state=1) for _ in range(2))
    assert_same_trees(local.fit(X, y), spread.fit(lazy_X, lazy_y))
    lazy = spread.predict(lazy_X)
    assert isinstance(lazy, da.Array) and (lazy.compute() == local.predict(X)).all()


def test_wide_sets_are_the_local_ones_bit_for_bit(client):
    random = np.random.default_rng(0)
    codes, x = random.integers(150, size=6000), random.normal(size=6000)
    both = pl.DataFrame({"x": x, "level": codes.astype(str), "y": np.where(codes % 2, x, -x)}).to_pandas()
    lazy = dd.from_pandas(both, npartitions=5)
    local, spread = (hb.GradientBoostingRegressor(6, random_state=1) for _ in range(2))
    local.fit(both[["x", "level"]], both["y"])
    assert_same_trees(local, spread.fit(lazy[["x", "level"]], lazy["y"]))
    assert len(local.model_.ensemble.sets)


def test_a_replicated_forest_is_the_local_one(client):
    X, y, lazy_X, lazy_y = frames(2)
    local, spread = (hb.RandomForestClassifier(10, random_state=1) for _ in range(2))
    assert_same_trees(local.fit(X, y), spread.fit(lazy_X, lazy_y))
    assert (spread.predict_proba(lazy_X).compute() == local.predict_proba(X)).all()
    np.testing.assert_allclose(spread.feature_importances_, local.feature_importances_)


def test_a_sharded_forest_is_not_harmed_by_sorted_rows(client, monkeypatch):
    monkeypatch.setattr(forests, "USABLE_MEMORY", 0)
    X, y = numeric(24_000)
    y = y > 0
    order = np.argsort(y[:18_000])
    sharded = hb.RandomForestClassifier(60, random_state=0).fit(
        da.from_array(X[order], chunks=(3000, 2)), da.from_array(y[order], chunks=5000)
    )
    local = hb.RandomForestClassifier(60, max_samples=1 / len(client.nthreads()), random_state=0)
    losses = [
        brier_score_loss(y[18_000:], model.predict_proba(X[18_000:])[:, 1])
        for model in (sharded, local.fit(X[order], y[order]))
    ]
    assert losses[0] < 1.03 * losses[1]


def test_bad_requests_name_their_cause(client):
    X, y = (da.from_array(each, chunks=50) for each in numeric(200))
    for model, arguments, cause in [
        (hb.DecisionTreeRegressor(), (X, y), "single tree"),
        (hb.RandomForestRegressor(), (X, y, np.ones(200)), "sample_weight"),
        (hb.RandomForestRegressor(), (X, y.compute()), "y must be a Dask"),
        (hb.RandomForestRegressor(), (X, da.where(y > 0, y, np.nan)), "missing"),
        (hb.GradientBoostingClassifier(), (X, y), "continuous"),
    ]:
        with pytest.raises(hb.HornbeamError, match=cause):
            model.fit(*arguments)


def test_the_command_line_gives_one_model_on_any_cluster(client, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("hornbeam.jobs.fit.LARGE_CELLS", 0)
    X, y = mixed(3000, 2)
    X.drop("day", "moment").with_columns(y=pl.Series(y)).write_parquet(data := tmp_path / "data.parquet")
    words = ["fit", data, "--target", "y", "--model", "boosting", "--trees", 4, "--json", "-o"]
    there = cli(*words, tmp_path / "there", "--cluster", client.scheduler.address).json
    assert there["rows"] == pytest.approx(2400, abs=5)
    assert cli(*words, tmp_path / "here").json["rows"] == pytest.approx(2400, abs=5)
    assert_same_trees(hb.load(tmp_path / "here"), hb.load(tmp_path / "there"))


def test_losing_a_worker_is_an_error_and_no_hang(monkeypatch):
    X, y = (da.from_array(each, chunks=1000) for each in numeric(4000))
    with cluster_of(2) as client:
        victim = next(iter(client.run(os.getpid).values()))
        killer = threading.Timer(0.3, os.kill, (victim, signal.SIGKILL))
        original = boosting.WorkerTeam.run

        def run_and_kill(*arguments):
            if not killer.ident:
                killer.start()
            return original(*arguments)

        monkeypatch.setattr(boosting.WorkerTeam, "run", run_and_kill)
        with pytest.raises(hb.HornbeamError, match="worker was lost"):
            hb.GradientBoostingRegressor(5000).fit(X, y)
