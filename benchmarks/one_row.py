"""One row or record at a time, beside CatBoost, oneDAL and lleaves."""

import os
import tempfile
import timeit
import warnings
from pathlib import Path

import catboost
import daal4py
import lightgbm
import numpy as np

import hornbeam as hb

from .measure import Sheet, command
from .tables import load

TABLES = ["higgs_7500", "california_housing", "adult", "electricity", "bike_sharing_hourly", "flights"]
SETTINGS = {"n_estimators": 300, "max_depth": 6, "learning_rate": 0.1}
TRAINING_ROWS, ROWS, REPEATS = 8000, 100, 30
PEER_PYTHON = "HORNBEAM_LLEAVES_PYTHON"


def microseconds(predict, rows):
    """For each call, in the quickest pass. The rows differ, so that no branch is learnt by heart."""
    seconds = timeit.repeat(lambda: [predict(row) for row in rows], number=1, repeat=REPEATS)
    return min(seconds) / len(rows) * 1e6


def answering(table, model):
    return model.predict_proba if table.classify else model.predict


def boosted(table, X):
    model = table.pick(hb, "GradientBoosting")(**SETTINGS, early_stopping=False, random_state=0)
    return model.fit(X, table.y_train)


def in_lleaves(booster, rows):
    if not (python := os.environ.get(PEER_PYTHON)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        model, data = Path(folder, "model.txt"), Path(folder, "rows.npy")
        booster.save_model(model)
        np.save(data, rows)
        return float(
            command(python, "-P", Path(__file__).with_name("one_row_lleaves.py"), model, data, REPEATS)()
        )


def numpy_row(table):
    X, held_out = table.arrays
    rows = [row[None] for row in held_out[:ROWS]]
    ours = boosted(table, X)
    light = table.pick(lightgbm, "LGBM")(**SETTINGS, num_leaves=64, verbose=-1).fit(X, table.y_train)
    own = microseconds(answering(table, ours), rows)
    onedal = microseconds(answering(table, daal4py.mb.convert_model(light)), rows)
    compiled = in_lleaves(light.booster_, held_out[:ROWS])
    loss = table.loss(ours, held_out) / table.loss(light, held_out)
    return table.name, own, onedal / own, compiled / own if compiled else "", loss


def record(table):
    """CatBoost gets its quickest form of a record: a list in the order of the columns, with no gap in its text."""
    X, held_out = table.frames
    text = list(X.select_dtypes("category"))
    filled, filled_held_out = (
        each.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "")) for each in (X, held_out)
    )
    ours = boosted(table, X)
    cat = table.pick(catboost, "CatBoost")(
        **SETTINGS, cat_features=text, verbose=0, allow_writing_files=False
    )
    answer = answering(table, cat.fit(filled, table.y_train))
    own = microseconds(ours.predict_one, held_out[:ROWS].to_dict("records"))
    rival = microseconds(
        lambda row: answer(row, thread_count=1), filled_held_out[:ROWS].to_numpy(object).tolist()
    )
    frame = microseconds(answering(table, ours), [held_out.iloc[[row]] for row in range(ROWS)])
    return table.name, own, rival / own, frame, table.loss(ours, held_out) / table.loss(cat, filled_held_out)


def one_row():
    warnings.simplefilter("ignore", hb.ExtrapolationWarning)
    if not os.environ.get(PEER_PYTHON):
        print(f"\nlleaves is skipped: set {PEER_PYTHON} to a Python that has it.")
    tables = list(load(TABLES, most_rows=TRAINING_ROWS))
    columns = ["table", "µs", "oneDAL ratio", "lleaves ratio", "loss / LightGBM ratio"]
    Sheet("One NumPy row, 300 trees of depth 6", *columns).fill(map(numpy_row, tables))
    columns = ["table", "predict_one µs", "CatBoost ratio", "pandas row µs", "loss / CatBoost ratio"]
    Sheet("One record, 300 trees of depth 6", *columns).fill(map(record, tables))
