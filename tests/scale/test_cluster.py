"""Fits on a real cluster of worker processes, compared with local ones."""

import gc
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from samples import mixed, numeric
from sklearn.metrics import brier_score_loss

import hornbeam as hb
from hornbeam.cluster import boosting, forests, parts, shards, workers


@contextmanager
def cluster_of(count, threads=1, **options):
    with (
        LocalCluster(
            n_workers=count,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=parts.ANY_LOCAL_PORT,
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def shared():
    patience = {"distributed.deploy.lost-worker-timeout": "10m"}  # or a slow restart would be given up
    with dask.config.set(patience), cluster_of(2, threads=2) as client:
        yield client


@pytest.fixture
def client(shared):
    """A worker that a test killed comes back."""
    shared.wait_for_workers(2, timeout=300)
    return shared


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """Eight Parquet files, and the table that they hold."""
    folder, random = tmp_path_factory.mktemp("events"), np.random.default_rng(0)
    x, user = random.normal(size=(4000, 6)), random.integers(300, size=4000)
    table = pd.DataFrame(x, columns=list("abcdef")).assign(
        user=user, weight=random.integers(4, size=4000) / 3, clicked=x[:, 0] > 0.5
    )
    for number in range(8):
        table[number * 500 : (number + 1) * 500].to_parquet(folder / f"{number}.parquet", index=False)
    return folder, table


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


def test_workers_have_forgotten_a_fit_when_it_returns(client):
    """Or predicting at once for the same table could hang."""
    _, _, lazy_X, lazy_y = frames(0)
    hb.GradientBoostingRegressor(2).fit(lazy_X, lazy_y)
    keys = client.run(lambda dask_worker: [str(key) for key in dask_worker.state.tasks])
    assert not [key for own in keys.values() for key in own if key.startswith(("hold", "assemble"))]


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
    monkeypatch.setattr(forests, "_share_count", lambda *_: 3)
    X, y = numeric(24_000)
    y = y > 0
    order = np.argsort(y[:18_000])
    sharded = hb.RandomForestClassifier(60, random_state=0).fit(
        da.from_array(X[order], chunks=(3000, 2)), da.from_array(y[order], chunks=5000)
    )
    local = hb.RandomForestClassifier(60, max_samples=1 / 3, random_state=0)
    losses = [
        brier_score_loss(y[18_000:], model.predict_proba(X[18_000:])[:, 1])
        for model in (sharded, local.fit(X[order], y[order]))
    ]
    assert losses[0] < 1.03 * losses[1]


def test_bad_requests_name_their_cause(client):
    X, y = (da.from_array(each, chunks=50) for each in numeric(200))
    for model, arguments, cause in [
        (hb.DecisionTreeRegressor(), (X, y), "single tree"),
        (hb.RandomForestRegressor(), (X, y, np.ones(200)), "sample_weight must be a Dask"),
        (hb.RandomForestRegressor(), (X, y, y), "not negative"),
        (hb.RandomForestRegressor(), (X, y, y * 0), "weight above zero"),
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


def test_the_manuals_example_fits_from_files(client, events):
    lazy, table = dd.read_parquet(events[0]), events[1]
    local, spread = (hb.GradientBoostingClassifier(3, random_state=0) for _ in range(2))
    spread.fit(lazy.drop(columns="clicked"), lazy["clicked"])
    assert_same_trees(local.fit(table.drop(columns="clicked"), table["clicked"]), spread)


SHUFFLES = [
    lambda table: table.map_partitions(lambda part: part.sample(frac=1)),
    lambda table: table.shuffle("user", shuffle_method="disk"),
    lambda table: table.shuffle("user", shuffle_method="p2p"),
]


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_labels_and_weights_stay_with_their_rows(client, events, shuffle):
    """Half of the labels are wrong, and those have no weight."""
    lazy, table = shuffle(dd.read_parquet(events[0])), events[1]
    is_right = lazy["b"] > 0
    model = hb.GradientBoostingClassifier(3, learning_rate=1.0)
    model.fit(lazy[["a", "c"]], lazy["clicked"] == is_right, is_right.astype(float), lazy["user"])
    assert model.score(table[["a", "c"]], table["clicked"]) > 0.98


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_arrays_that_each_repeat_a_shuffle_are_refused(client, events, shuffle):
    lazy = shuffle(dd.read_parquet(events[0]))
    X, y = lazy[["a", "c"]], lazy["clicked"]
    for data in [
        (X.values, y.values),
        (X, y.values),
        (X.values, y),
        (X.to_dask_array(True), y.to_dask_array(True)),
    ]:
        with pytest.raises(hb.HornbeamError, match="X and y each repeat a shuffle"):
            hb.GradientBoostingClassifier(2).fit(*data)


def test_arrays_whose_rows_are_sure_to_match_are_fitted(client, events):
    plain = dd.from_pandas(events[1][["a", "clicked"]].astype(float), npartitions=3)
    shuffled = SHUFFLES[0](plain)
    kept, one = shuffled.persist(), shuffled.values
    pairs = [(each[["a"]].values, each["clicked"].values) for each in (plain, plain.sample(frac=0.5), kept)]
    for X, y in [*pairs, (plain[["a"]].values, plain["clicked"]), (one[:, :1], one[:, 1])]:
        model = hb.GradientBoostingClassifier(3, learning_rate=1.0).fit(X, y)
        assert model.score(events[1][["a"]].to_numpy(), events[1]["clicked"]) > 0.98


def test_collections_that_were_shuffled_apart_are_refused(client, events):
    lazy = dd.read_parquet(events[0])
    shuffled = lazy.map_partitions(lambda part: part.sample(frac=1))
    with pytest.raises(hb.HornbeamError, match="X and y hold their rows in different orders"):
        hb.RandomForestClassifier(2).fit(shuffled[["a"]], lazy["clicked"])


@pytest.mark.parametrize(
    ("kind", "class_weight"),
    [(hb.GradientBoostingClassifier, "balanced"), (hb.RandomForestClassifier, {True: 3})],
)
def test_weights_give_the_local_model(client, events, kind, class_weight):
    local, spread = (
        kind(3, class_weight=class_weight, random_state=0).fit(
            each[["a", "b"]], each["clicked"] ^ (each["c"] > 1), each["weight"]
        )
        for each in (events[1], dd.read_parquet(events[0]))
    )
    X = events[1][["a", "b"]]
    np.testing.assert_allclose(spread.predict_proba(X), local.predict_proba(X), atol=1e-6)


def test_groups_stop_boosting_from_learning_users_by_heart(client, events):
    lazy = dd.read_parquet(events[0])
    X, y = lazy[["user", "a"]], lazy["user"] ** 3 % 307 / 307
    rounds = [
        hb.GradientBoostingRegressor(
            15, max_depth=4, learning_rate=0.5, early_stopping=True, n_iter_no_change=3, random_state=0
        )
        .fit(X, y, groups=groups)
        .tuned_["n_estimators"]
        for groups in (None, lazy["user"])
    ]
    assert rounds[1] < 5 < rounds[0]


def test_predict_takes_dates_as_text_and_filled_gaps(client, events, tmp_path):
    table = events[1][["a", "b"]].assign(day=np.datetime_as_string(np.arange(4000).astype("datetime64[D]")))
    table["b"] = table["b"].where(table["b"] > 0)
    for number in range(8):
        table[number * 500 : (number + 1) * 500].assign(unused=1).to_parquet(tmp_path / f"{number}.parquet")
    model = hb.GradientBoostingRegressor(5).fit(table, np.arange(4000) + table["b"].fillna(9) * 300)
    lazy = dd.read_parquet(tmp_path)
    assert model.predict(lazy).compute().tolist() == model.predict(table).tolist()
    filled = lazy[table.columns].fillna({"b": 0})
    assert model.predict(filled).compute().tolist() == model.predict(table.fillna({"b": 0})).tolist()
    with pytest.raises(hb.HornbeamError, match="lacks"):
        model.predict(lazy[["a", "b"]])


def kill_one(client):
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)


@pytest.mark.parametrize("classes", [0, 3])
def test_boosting_survives_a_lost_worker_unchanged(client, tmp_path, monkeypatch, caplog, classes):
    X, y = mixed(4000, classes)
    for number, rows in enumerate(X.drop("day").with_columns(y=pl.Series(y)).iter_slices(1000)):
        rows.write_parquet(tmp_path / f"{number}.parquet")
    lazy = dd.read_parquet(tmp_path)
    kind = hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor
    settings = {"max_depth": 3, "subsample": 0.7, "random_state": 0} | ({} if classes else {"loss": "huber"})
    whole = kind(5, **settings).fit(lazy.drop(columns="y"), lazy["y"])
    tell, levels = boosting.ClusterRows.tell, []

    def tell_and_kill(rows, method, *arguments):
        levels.append(method == "advance")
        if levels[-1] and sum(levels) == (
            30 if classes else 10
        ):  # within a tree, and for classes not a round's first
            kill_one(client)
        return tell(rows, method, *arguments)

    monkeypatch.setattr(boosting.ClusterRows, "tell", tell_and_kill)
    survivor = kind(5, **settings).fit(lazy.drop(columns="y"), lazy["y"])
    assert "A worker was lost" in caplog.text
    assert_same_trees(whole, survivor)
    assert survivor.feature_importances_.tolist() == whole.feature_importances_.tolist()


@pytest.mark.parametrize("shares", [1, 2])
def test_a_forest_survives_a_lost_worker_unchanged(client, events, tmp_path, monkeypatch, shares):
    monkeypatch.setattr(forests, "_share_count", lambda *_: shares)
    lazy = dd.read_parquet(events[0])
    data = lazy[list("abcd")], lazy["e"] + lazy["a"], lazy["weight"], lazy["user"]
    whole = hb.RandomForestRegressor(6, random_state=0).fit(*data)
    mark = tmp_path / "killed"

    def grow_or_die(*arguments):
        model = forests._grow(*arguments)  # the worker's, which is not patched
        if arguments[-1].start and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return model

    monkeypatch.setattr(forests, "_grow", grow_or_die)
    assert_same_trees(whole, hb.RandomForestRegressor(6, random_state=0).fit(*data))
    assert mark.exists()


def test_a_fit_leaves_nothing_on_the_workers(client, events):
    gc.collect()  # the tracebacks of earlier tests' errors
    lazy = dd.read_parquet(events[0])
    for kind in (hb.GradientBoostingClassifier, hb.RandomForestClassifier):
        kind(2).fit(lazy[["a"]], lazy["clicked"])
    for _ in range(200):
        if not any(client.run(lambda dask_worker: len(shards.HELD) + len(dask_worker.data)).values()):
            return
        time.sleep(0.05)
    pytest.fail("rows are still held")


def test_an_adaptive_cluster_starts_from_no_workers_and_keeps_those_that_hold_rows(events, caplog):
    lazy, table = dd.read_parquet(events[0]), events[1]
    local, spread = (hb.GradientBoostingClassifier(20, random_state=0) for _ in range(2))
    with cluster_of(0, processes=False, protocol="tcp://") as client:
        client.cluster.adapt(minimum=0, maximum=2, interval="50ms", wait_count=1, target_duration="10ms")
        spread.fit(lazy[["a", "b"]], lazy["clicked"])
    assert_same_trees(local.fit(table[["a", "b"]], table["clicked"]), spread)
    assert "was lost" not in caplog.text


def test_a_cluster_that_never_has_workers_is_an_error(events, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 0)
    lazy = dd.read_parquet(events[0])
    with cluster_of(0), pytest.raises(hb.HornbeamError, match="no workers"):
        hb.GradientBoostingClassifier().fit(lazy[["a"]], lazy["clicked"])


def test_ctrl_c_on_a_local_cluster_gives_status_130_alone(events, tmp_path):
    words = [
        "fit",
        events[0],
        "--target",
        "b",
        "--model",
        "boosting",
        "--trees",
        "99999",
        "--cluster",
        "local",
    ]
    command = [sys.executable, "-m", "hornbeam", *words, "-o", tmp_path / "model"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert any("Checking the columns" in line for line in iter(process.stderr.readline, ""))
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.stderr.read().strip() == "" and process.wait() == 130
    running = psutil.wait_procs(children, timeout=5)[1]
    assert children and all(each.status() == psutil.STATUS_ZOMBIE for each in running)
