"""Whole commands beside the scripts that they replace, and reading beside pandas."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import psycopg

import hornbeam as hb

from .measure import Sheet, command, peak_megabytes, race
from .postgres import for_sqlalchemy, server_if_installed, upload
from .tables import FOLDER, manifest

HORNBEAM = (sys.executable, "-m", "hornbeam")
TABLES = ("adult", "bank_marketing", "covertype", "diabetes_130", "electricity", "flights")
COMMAND_ROWS = 50_000
WARMING_ROWS = 5000
SCRIPT = """
import pickle, sys, pandas as pd
from sklearn.{0} import {1} as Model
table = pd.read_csv(sys.argv[1]).dropna(subset=sys.argv[2])
y = table.pop(sys.argv[2])
for name in table.select_dtypes(exclude="number"):
    table[name] = table[name].astype("category").cat.codes
model = Model({2}).fit(table, y)
if sys.argv[3:]:
    pickle.dump(model, open(sys.argv[3], "wb"))
"""


def public(name):
    return pl.read_parquet(FOLDER / manifest()[name]["file"])


def commands():
    if not manifest():
        return print("(commands skipped: they need the public tables)")
    with tempfile.TemporaryDirectory() as name:
        # Both sides get the bytecode that pip would have compiled, whatever installed them.
        run = partial(command, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=name)
        _forests(run, Path(name))
        _other_commands(run, Path(name))
    return None


def _forests(run, folder):
    sheet = Sheet("`fit --model forest`, from start to exit", "table", "rows", "s", "script s", "time ratio")
    path, model = folder / "table.csv", folder / "model"
    for name in TABLES:
        entry = manifest()[name]
        table = public(name).drop(entry["drop_for_benchmarks"])
        rival = "RandomForest" + ("Regressor" if entry["task"] == "regression" else "Classifier")
        runs = (
            run(*HORNBEAM, "fit", path, "--target", entry["target"], "--model", "forest", "-o", model),
            run(
                sys.executable,
                "-c",
                SCRIPT.format("ensemble", rival, "n_jobs=-1"),
                path,
                entry["target"],
                model,
            ),
        )
        table.sample(WARMING_ROWS, seed=0).write_csv(path)
        race(*runs, repeats=1)
        (table := table.sample(min(COMMAND_ROWS, len(table)), seed=0)).write_csv(path)
        ours, theirs = race(*runs, patience=10)
        sheet.add(name, f"{len(table):,}", ours, theirs, ours / theirs)
    sheet.close()


def _other_commands(run, folder):
    sheet = Sheet("Other commands, from start to exit", "command", "s", "script s", "time / script")
    adult, flights, model = (folder / file for file in ("adult.csv", "flights.csv", "model"))
    public("adult").write_csv(adult)
    public("flights").write_csv(flights)
    fit = partial(run, *HORNBEAM, "fit", adult, "--target", "income", "-o", model)
    forest = SCRIPT.format("ensemble", "RandomForestClassifier", "n_jobs=-1")
    blend, rival = race(fit(), run(sys.executable, "-c", forest, adult, "income", model))
    sheet.add("`fit` on adult", blend, rival, blend / rival)
    (cold,) = race(fit(HORNBEAM_CACHE_DIR=str(folder)), repeats=1)
    sheet.add("the same, compiling first", cold, rival, cold / rival)
    (compared,) = race(run(*HORNBEAM, "compare", adult, "--target", "income"))
    sheet.add("`compare` on adult", compared, rival, compared / rival)
    tree = run(sys.executable, "-c", SCRIPT.format("tree", "DecisionTreeRegressor", ""), flights, "arr_delay")
    rules, rival = race(run(*HORNBEAM, "rules", flights, "--target", "arr_delay"), tree)
    sheet.add("`rules` on flights", rules, rival, rules / rival)
    words = "--target", "arr_delay", "--model", "forest", "--trees", 20, "-o", model
    fit = partial(run, *HORNBEAM, "fit", flights, *words)
    page, bare = race(fit("--report", folder / "report.html"), fit(), patience=10)
    sheet.add("A forest of flights with `--report`, beside none", page, bare, page / bare)


def reading():
    if not manifest():
        return print("(reading skipped: it needs the public tables)")
    sheet = Sheet("Reading 1M rows of CSV", "table", "s", "speed ratio", "memory / file size")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name in (*TABLES, "higgs_7500"):
            public(name).sample(1_000_000, with_replacement=True, seed=0).write_csv(path)
            ours, theirs = race(partial(hb.read_table, path), partial(pd.read_csv, path), repeats=5)
            idle, busy = (
                peak_megabytes(sys.executable, f"from hornbeam import read_table{call}")
                for call in ("", f"; read_table({str(path)!r})")
            )
            sheet.add(name, ours, theirs / ours, (busy - idle) * 2**20 / path.stat().st_size)
        sheet.close()
        sheet = Sheet("Reading other sources, of 1M rows unless stated", "source", "s", "speed / pandas")
        public("adult").sample(1_000_000, with_replacement=True, seed=0).write_ndjson(path)
        ours, theirs = race(partial(hb.read_table, path), partial(pd.read_json, path, lines=True))
        sheet.add("adult as JSON Lines", ours, theirs / ours)
        public("adult").head(20_000).write_excel(path := Path(folder) / "table.xlsx")
        ours, theirs = race(partial(hb.read_table, path), partial(pd.read_excel, path))
        sheet.add("20,000 rows of adult as xlsx", ours, theirs / ours)
    with server_if_installed() as url:
        if url:
            with psycopg.connect(url) as connection:
                upload(connection, "adult", public("adult").sample(1_000_000, with_replacement=True, seed=0))
            ours, theirs = race(
                partial(hb.read_table, url, table="adult"),
                partial(pd.read_sql, "SELECT * FROM adult", for_sqlalchemy(url)),
            )
            sheet.add("adult in PostgreSQL", ours, theirs / ours)
    return None


def sql():
    """Planning is nearly all of the time for so few rows, so it shows how that grows with the model."""
    sheet = Sheet("SQL of a five-class model on text columns, 100 rows in DuckDB", "rounds", "kB", "s")
    random = np.random.default_rng(0)
    codes = {f"c{levels}": random.integers(levels, size=3000) for levels in (4, 9, 12, 30, 200)}
    X = pl.DataFrame(codes).cast(pl.String)
    y = (codes["c12"] + codes["c200"] % 2 + random.integers(2, size=3000)) % 5
    database = duckdb.connect()
    database.register("data", X[:100])
    for rounds in (10, 40, 160):
        query = hb.GradientBoostingClassifier(rounds, max_depth=4).fit(X, y).to_sql("data", "duckdb")
        (seconds,) = race(lambda query=query: database.execute(query).fetchall())
        sheet.add(str(rounds), len(query) / 1000, seconds)
