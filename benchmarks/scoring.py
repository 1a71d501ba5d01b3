"""Scoring many rows, and explaining them, beside the fastest peers."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import catboost
import daal4py.mb
import numpy as np
import pandas as pd
import sklearnex.ensemble
import xgboost

import hornbeam as hb

from .forests import ydf_forest
from .measure import CORES, Sheet, command, race
from .tables import load

TABLES = ["higgs_7500", "california_housing", "adult", "electricity", "flights", "bank_marketing"]
TABLES_WITH_TEXT = ["adult", "bank_marketing", "flights", "credit_scoring", "gss_wages", "health_insurance"]
SETTINGS = {"n_estimators": 300, "max_depth": 6, "learning_rate": 0.1}
FOREST_TREES = 50
MOST_ROWS, SCORED_ROWS, EXPLAINED_ROWS = 20_000, 100_000, 20_000
XGBOOST_EXPLAINED_ROWS = 2000
"""Its time is in proportion to the rows, so fewer will do. Woodelf's is not."""

WOODELF = """
import sys, time, pandas, xgboost, woodelf
booster, rows = xgboost.Booster(model_file=sys.argv[1]), pandas.read_csv(sys.argv[2])
start = time.perf_counter()
woodelf.WoodelfExplainer(booster).shap_values(rows, verbose=False)
print(time.perf_counter() - start)
"""
XGBOOST = """
import sys, time, pandas, xgboost
booster, rows = xgboost.Booster(model_file=sys.argv[1]), pandas.read_csv(sys.argv[2])
some = xgboost.DMatrix(rows[: int(sys.argv[3])])
start = time.perf_counter()
booster.predict(some, pred_contribs=True)
print((time.perf_counter() - start) * len(rows) / some.num_row())
"""


def drawn(count, among):
    return np.random.default_rng(0).integers(len(among), size=count)


def boosted(table):
    """Ours and XGBoost's."""
    X, y = table.arrays[0], table.y_train
    ours = table.pick(hb, "GradientBoosting")(**SETTINGS, early_stopping=False, random_state=0)
    return ours.fit(X, y), table.pick(xgboost, "XGB")(**SETTINGS, n_jobs=CORES).fit(X, y)


def batch_prediction():
    def row(table):
        X, held_out = table.arrays
        ours, extreme = boosted(table)
        cat = table.pick(catboost, "CatBoost")(**SETTINGS, verbose=0, allow_writing_files=False)
        cat.fit(X, table.y_train)
        rows = held_out[drawn(SCORED_ROWS, held_out)]
        by_column = np.asfortranarray(rows, np.float32)
        seconds, *rivals = race(
            partial(table.predict, ours, rows),
            partial(table.predict, cat, rows),
            partial(table.predict, cat, by_column),
            partial(table.predict, daal4py.mb.convert_model(extreme.get_booster()), rows),
            partial(table.predict, extreme, rows),
            repeats=7,
        )
        losses = [table.loss(ours, held_out) / table.loss(peer, held_out) for peer in (cat, extreme)]
        return table.name, seconds * 1000, *(rival / seconds for rival in rivals), *losses

    peers = [
        "CatBoost",
        "CatBoost, float32 by column",
        "oneDAL",
        "XGBoost",
        "loss / CatBoost",
        "loss / XGBoost",
    ]
    title = f"{SCORED_ROWS:,} rows through 300 trees of depth 6"
    Sheet(title, "table", "ms", *(f"{peer} ratio" for peer in peers)).fill(map(row, load(TABLES, MOST_ROWS)))


def forest_prediction():
    def row(table):
        frame, held_out = table.frame.iloc[: table.cut], table.frame.iloc[table.cut :]
        ours, dal = (
            table.pick(module, "RandomForest")(FOREST_TREES, min_samples_leaf=1, n_jobs=CORES, random_state=0)
            for module in (hb, sklearnex.ensemble)
        )
        ours.fit(frame, table.y_train)
        dal.fit(table.arrays[0], table.y_train)
        google = ydf_forest(table, frame.assign(y=table.y_train), FOREST_TREES)
        rows = held_out.iloc[drawn(SCORED_ROWS // 2, held_out)]
        levels = {
            name: cells.cat.categories for name, cells in table.frames[0].select_dtypes("category").items()
        }

        def encode_and_predict():
            codes = {name: own.get_indexer(rows[name]) for name, own in levels.items()}
            return table.predict(dal, rows.assign(**codes).fillna(-1).to_numpy(float))

        seconds, *rivals = race(
            partial(table.predict, ours, rows), encode_and_predict, partial(google.predict, rows)
        )
        loss = table.loss(ours, held_out) / table.loss(dal, table.arrays[1])
        return table.name, seconds * 1000, min(rivals) / seconds, loss

    title = f"{SCORED_ROWS // 2:,} rows with text through {FOREST_TREES} full-depth trees"
    sheet = Sheet(title, "table", "ms", "faster of oneDAL and ydf ratio", "loss / oneDAL ratio")
    sheet.fill(map(row, load(TABLES_WITH_TEXT, MOST_ROWS)))


def bulk_shap():
    """WOODELF_PYTHON has woodelf-explainer and XGBoost. XGBOOST_PYTHON may have a newer XGBoost than this one."""
    peers = {"XGBoost": (os.environ.get("XGBOOST_PYTHON", sys.executable), XGBOOST)}
    if python := os.environ.get("WOODELF_PYTHON"):
        peers["Woodelf"] = (python, WOODELF)
    else:
        print("(Woodelf skipped: set WOODELF_PYTHON to a Python that has woodelf-explainer and xgboost)")

    def row(table):
        held_out = table.arrays[1]
        ours, extreme = boosted(table)
        rows = held_out[drawn(EXPLAINED_ROWS, held_out)]
        (seconds,) = race(partial(ours.shap_values, rows))
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder) / "model.json", Path(folder) / "rows.csv"
            booster = extreme.get_booster()
            booster.feature_names = [f"x{place}" for place in range(rows.shape[1])]
            booster.save_model(files[0])
            pd.DataFrame(rows, columns=booster.feature_names).to_csv(files[1], index=False)
            rivals = [
                float(command(python, "-c", script, *files, XGBOOST_EXPLAINED_ROWS)().split()[-1])
                for python, script in peers.values()
            ]
        nodes = len(ours.model_.ensemble.nodes) / sum(tree.count("\n") for tree in booster.get_dump())
        return table.name, seconds, *(rival / seconds for rival in rivals), nodes

    title = f"SHAP values of {EXPLAINED_ROWS:,} rows in 300 trees of depth 6"
    sheet = Sheet(title, "table", "s", *(f"{peer} ratio" for peer in peers), "nodes ratio")
    sheet.fill(map(row, load(TABLES, MOST_ROWS)))
