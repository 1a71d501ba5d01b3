"""Large Parquet files on one machine, and boosting on Dask workers."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hornbeam as hb

from .measure import CORES, Sheet, peak_megabytes, race

COLUMNS, ROUNDS, FILE_ROWS = 28, 50, 500_000
SETTINGS = {"n_estimators": ROUNDS, "max_depth": 6, "learning_rate": 0.1}
OURS = """
from hornbeam.cli import run
assert not run(["fit", "{folder}", "--target", "y", "--model", "boosting", "--trees", "{rounds}",
                "--max-depth", "6", "-o", "{folder}.model"])
"""
THEIRS = """
import polars as pl, {module}
table = pl.scan_parquet("{folder}")
y, X = table.select("y").collect()["y"].to_numpy(), table.drop("y").collect().to_numpy()
{module}.{model}.fit(X, y)
"""
PEERS = {
    "lightgbm": f"LGBMClassifier(**{SETTINGS}, num_leaves=64, verbose=-1)",
    "xgboost": f"XGBClassifier(**{SETTINGS})",
}


def block(seed):
    random = np.random.default_rng(seed)
    X = random.standard_normal((COLUMNS, FILE_ROWS), np.float32)
    signal = X[0] * X[1] + np.sin(2 * X[2]) + np.abs(X[3]) + X[4:12].sum(axis=0) / 3
    y = signal + random.normal(size=FILE_ROWS) * 0.7 > 0.8
    return pl.DataFrame({f"x{place}": column for place, column in enumerate(X)} | {"y": y.astype(np.int8)})


def written(parent, rows):
    (folder := Path(parent) / str(rows)).mkdir()
    for seed in range(rows // FILE_ROWS):
        block(seed).write_parquet(folder / f"{seed:03}.parquet", compression="uncompressed")
    return folder


def large_files():
    sheet = Sheet("Boosting from Parquet files", "rows x 28", "program", "s", "MB", "memory / float32 table")

    def add(rows, name, script):
        start = time.perf_counter()
        memory = peak_megabytes(sys.executable, script)
        sheet.add(
            f"{rows:,}", name, time.perf_counter() - start, memory, memory * 2**20 / (rows * COLUMNS * 4)
        )

    with tempfile.TemporaryDirectory() as parent:
        for rows in (1_000_000, 10_000_000):
            folder = written(parent, rows)
            add(rows, "hornbeam fit", OURS.format(folder=folder, rounds=ROUNDS))
        for module, model in PEERS.items():
            add(rows, module, THEIRS.format(folder=folder, module=module, model=model))


def cluster():
    import dask.dataframe as dd
    import lightgbm.dask
    import xgboost.dask
    from distributed import Client, LocalCluster, wait

    models = {
        "Hornbeam": hb.GradientBoostingClassifier(**SETTINGS, random_state=0),
        "xgboost.dask": xgboost.dask.DaskXGBClassifier(**SETTINGS),
        "lightgbm.dask": lightgbm.dask.DaskLGBMClassifier(**SETTINGS, num_leaves=64, verbose=-1),
    }
    held_out = block(10**6).to_pandas()
    actual = held_out.pop("y")
    workers = LocalCluster(n_workers=2, threads_per_worker=max(CORES // 2, 1), dashboard_address=None)
    with tempfile.TemporaryDirectory() as parent, workers, Client(workers):
        table = dd.read_parquet(written(parent, 5_000_000)).persist()
        wait(table)
        X, y = table.drop(columns="y"), table["y"]
        models["Hornbeam"].fit(X.partitions[:2], y.partitions[:2])  # loads the kernels on the workers
        seconds = race(*(partial(model.fit, X, y) for model in models.values()))
        small = dd.from_pandas(held_out[:20_000].assign(y=actual), npartitions=2).persist()
        parts = [
            race(*(partial(_fit, rounds, data) for rounds in (1, 21)), repeats=1) for data in (table, small)
        ]
    shares = (
        models["Hornbeam"].predict_proba(held_out)[:, 1],
        models["xgboost.dask"].get_booster().inplace_predict(held_out),
        models["lightgbm.dask"].booster_.predict(held_out),
    )
    sheet = Sheet("Boosting 5M x 28 on two workers", "program", "fit s", "time / Hornbeam", "Brier score")
    for name, taken, share in zip(models, seconds, shares, strict=True):
        sheet.add(name, taken, taken / seconds[0], float(np.mean((share - actual) ** 2)))
    sheet = Sheet("The parts of a fit on two workers", "rows", "reading and coding s", "each round s")
    for rows, (one, many) in zip(("5,000,000", "20,000"), parts, strict=True):
        sheet.add(rows, one, (many - one) / 20)


def _fit(rounds, table):
    hb.GradientBoostingClassifier(**SETTINGS | {"n_estimators": rounds}).fit(
        table.drop(columns="y"), table["y"]
    )
