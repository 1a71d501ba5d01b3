"""Additive models beside InterpretML's EBM, and scorecards beside OptBinning's.

Those two need an environment of their own, with pandas and pyarrow. HORNBEAM_GLASSBOX_PYTHON names its interpreter.
"""

import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import hornbeam as hb

from .accuracy import MOST_ROWS, kept, measured
from .measure import Sheet, command
from .tables import load, synthetic

SMALL_TABLES = (
    "sacramento german_credit orange_juice british_vote saratoga abalone doctor_visits credit_scoring spambase "
    "page_blocks remote_work telco_churn"
).split()
CREDIT_TABLES = ("credit_scoring", "german_credit", "lending_club")
PEER = """
import json, sys, time, numpy as np, pandas as pd
X, T = (pd.read_parquet(f"{sys.argv[1]}/{part}") for part in ("training", "testing"))
y, classify = np.load(f"{sys.argv[1]}/y.npy"), sys.argv[2] == "True"
%s
start = time.process_time()
model.fit(X, y)
seconds = time.process_time() - start
print(json.dumps([(model.predict_proba(T) if classify else model.predict(T)).tolist(), seconds]))
"""
EBM = """
from interpret import glassbox
model = getattr(glassbox, "ExplainableBoosting" + ("Classifier" if classify else "Regressor"))(n_jobs=1)
"""
OPTBINNING = """
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
text = list(X.select_dtypes("category"))
X, T = (part.astype(dict.fromkeys(text, object)) for part in (X, T))
best = {"iv": {"strategy": "highest", "top": %d}}
binning = BinningProcess(list(X), categorical_variables=text, selection_criteria=best)
model = Scorecard(binning, LogisticRegression(max_iter=1000))
fit = model.fit
model.fit = lambda X, y: fit(X, y, metric_missing="empirical")
"""


class NoPeerError(Exception):
    pass


def from_peer(setup, table):
    """Its predictions for the test rows, and the CPU seconds of its fit."""
    if not (python := os.environ.get("HORNBEAM_GLASSBOX_PYTHON")):
        raise NoPeerError
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in zip(("training", "testing"), table.frames, strict=True):
            frame.to_parquet(Path(folder) / name)
        np.save(Path(folder) / "y.npy", table.y_train)
        printed = command(python, "-c", PEER % setup, folder, table.classify, OMP_NUM_THREADS="1")()
    predicted, seconds = json.loads(printed.splitlines()[-1])
    return np.array(predicted), seconds


def explainable_boosting(table):
    predicted, seconds = from_peer(EBM, table)
    actual = table.y_test[:, None] == np.unique(table.y_train) if table.classify else table.y_test
    return float(((predicted - actual) ** 2).sum() / len(actual)), seconds


def beside_peers(row, names):
    for table in load(names, MOST_ROWS):
        try:
            yield row(table)
        except NoPeerError:
            print(f"({table.name} skipped: set HORNBEAM_GLASSBOX_PYTHON)")


def additive():
    def row(table):
        standard, standard_seconds = kept(explainable_boosting, table)
        model = table.pick(hb, "Additive")(random_state=0, n_jobs=1)
        model.fit(table.frames[0][:200], table.y_train[:200])  # loads the kernels
        loss, seconds = measured(table, model)
        pairs = model.tuned_["interactions"]
        return (
            table.name,
            pairs,
            seconds,
            standard_seconds,
            standard_seconds / seconds,
            float(loss / standard),
        )

    columns = ("table", "pairs", "CPU s", "EBM CPU s", "speed ratio", "loss / EBM ratio")
    Sheet("The additive model against EBM, on one thread", *columns).fill(beside_peers(row, SMALL_TABLES))


def scorecards():
    def row(table):
        card = hb.AdditiveClassifier(random_state=0).fit(table.frames[0], table.y_train).scorecard()
        sheet = card.sheet()

        def peer(table):
            chances = from_peer(OPTBINNING % len(sheet.columns), table)[0][:, 1]
            return roc_auc_score(table.y_test, chances)

        peer.__name__ = f"optbinning_{len(sheet.columns)}"
        aucs = (
            sheet.auc,
            roc_auc_score(table.y_test, card.decision_function(table.frames[1])),
            kept(peer, table),
        )
        return table.name, len(sheet.columns), *(f"{each:.4f}" for each in aucs)

    columns = ("table", "columns", "printed AUC", "test AUC", "OptBinning test AUC")
    Sheet("Scorecards", *columns).fill(beside_peers(row, CREDIT_TABLES))


def large_additive():
    def row(rows):
        table, model = synthetic(rows * 5 // 4), hb.AdditiveClassifier(random_state=0)
        loss, seconds = measured(table, model)
        start = time.process_time()
        model.predict_proba(table.frames[0])
        return f"{rows:,}", seconds, time.process_time() - start, model.tuned_["interactions"], float(loss)

    columns = ("rows", "fit CPU s", "predict CPU s", "pairs (one is planted)", "Brier score")
    Sheet("The additive model on large tables", *columns).fill(map(row, (200_000, 2_000_000)))
