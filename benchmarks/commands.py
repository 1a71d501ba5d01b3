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
    sheet = Sheet("Commands, from start to exit", "command", "s", "script s", "time / script")
    with tempfile.TemporaryDirectory() as name:
        adult, flights, model = (Path(name) / file for file in ("adult.csv", "flights.csv", "model"))
        public("adult").write_csv(adult)
        public("flights").write_csv(flights)
        fit = partial(command, *HORNBEAM, "fit", adult, "--target", "income", "-o", model)
        script = command(
            sys.executable,
            "-c",
            SCRIPT.format("ensemble", "RandomForestClassifier", "n_jobs=-1"),
            adult,
            "income",
            model,
        )
        forest = fit("--model", "forest")
        forest()
        warm, blend, rival = race(forest, fit(), script)
        sheet.add("`fit --model forest` on adult", warm, rival, warm / rival)
        sheet.add("`fit` on adult", blend, rival, blend / rival)
        (cold,) = race(fit(HORNBEAM_CACHE_DIR=name), repeats=1)
        sheet.add("the same, compiling first", cold, rival, cold / rival)
        script = command(
            sys.executable, "-c", SCRIPT.format("tree", "DecisionTreeRegressor", ""), flights, "arr_delay"
        )
        rules, rival = race(command(*HORNBEAM, "rules", flights, "--target", "arr_delay"), script)
        sheet.add("`rules` on flights", rules, rival, rules / rival)
        words = "--target", "arr_delay", "--model", "forest", "--trees", 20, "-o", model
        fit = partial(command, *HORNBEAM, "fit", flights, *words)
        page, bare = race(fit("--report", Path(name) / "report.html"), fit(), patience=10)
        sheet.add("A forest of flights with `--report`, beside none", page, bare, page / bare)
    return None


def reading():
    if not manifest():
        return print("(reading skipped: it needs the public tables)")
    sheet = Sheet("Reading 1M rows", "source", "s", "speed / pandas", "memory / file size")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("adult", "flights", "higgs_7500"):
            public(name).sample(1_000_000, with_replacement=True, seed=0).write_csv(
                path := Path(folder) / "table.csv"
            )
            ours, theirs = race(partial(hb.read_table, path), partial(pd.read_csv, path), repeats=5)
            idle, busy = (
                peak_megabytes(sys.executable, f"from hornbeam import read_table{call}")
                for call in ("", f"; read_table({str(path)!r})")
            )
            sheet.add(f"{name} as CSV", ours, theirs / ours, (busy - idle) * 2**20 / path.stat().st_size)
        public("adult").sample(1_000_000, with_replacement=True, seed=0).write_ndjson(path)
        ours, theirs = race(partial(hb.read_table, path), partial(pd.read_json, path, lines=True))
        sheet.add("adult as JSON Lines", ours, theirs / ours, "")
        public("adult").head(20_000).write_excel(path := Path(folder) / "table.xlsx")
        ours, theirs = race(partial(hb.read_table, path), partial(pd.read_excel, path))
        sheet.add("20,000 rows of adult as xlsx", ours, theirs / ours, "")
    with server_if_installed() as url:
        if url:
            with psycopg.connect(url) as connection:
                upload(connection, "adult", public("adult").sample(1_000_000, with_replacement=True, seed=0))
            ours, theirs = race(
                partial(hb.read_table, url, table="adult"),
                partial(pd.read_sql, "SELECT * FROM adult", for_sqlalchemy(url)),
            )
            sheet.add("adult in PostgreSQL", ours, theirs / ours, "")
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
