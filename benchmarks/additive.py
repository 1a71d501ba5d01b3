"""Additive models beside InterpretML's EBM, and scorecards beside OptBinning's.

Those two need an environment of their own, with pandas and pyarrow. HORNBEAM_GLASSBOX_PYTHON names its interpreter.
"""

import json
import os
import tempfile
import time
from pathlib import Path
from textwrap import indent

import numpy as np
from sklearn.metrics import roc_auc_score

import hornbeam as hb

from .accuracy import MOST_ROWS, kept, measured
from .measure import Sheet, command
from .tables import Table, load, synthetic

SMALL_TABLES = (
    "sacramento german_credit orange_juice british_vote saratoga abalone doctor_visits credit_scoring spambase "
    "page_blocks remote_work telco_churn"
).split()
CREDIT_TABLES = ("credit_scoring", "german_credit", "lending_club")
FOLDS = 5
PEER = """
import json, sys, time, numpy as np, pandas as pd
classify, results = sys.argv[1] == "True", []
for folder in sys.argv[2:]:
    X, T = (pd.read_parquet(f"{folder}/{part}") for part in ("training", "testing"))
    y = np.load(f"{folder}/y.npy")
%s
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    results.append([(model.predict_proba(T) if classify else model.predict(T)).tolist(), seconds])
print(json.dumps(results))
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


def from_peer(setup, tables):
    """For each table, its predictions for the test rows and the CPU seconds of its fit."""
    if not (python := os.environ.get("HORNBEAM_GLASSBOX_PYTHON")):
        raise NoPeerError
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(tempfile.mkdtemp(dir=root)) for _ in tables]
        for folder, table in zip(folders, tables, strict=True):
            for name, frame in zip(("training", "testing"), table.frames, strict=True):
                frame.to_parquet(folder / name)
            np.save(folder / "y.npy", table.y_train)
        program = PEER % indent(setup, "    ")
        printed = command(python, "-c", program, tables[0].classify, *folders, OMP_NUM_THREADS="1")()
    return [(np.array(predicted), seconds) for predicted, seconds in json.loads(printed.splitlines()[-1])]


def explainable_boosting(table):
    ((predicted, seconds),) = from_peer(EBM, [table])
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


def folds_of(table):
    orders = (np.roll(np.arange(len(table.y)), fold * len(table.y_test)) for fold in range(FOLDS))
    return [Table(table.name, table.frame.iloc[order], table.y[order], table.classify) for order in orders]


def scorecards():
    """One split's AUC moves by 0.03 on these tables, so each figure is a mean over folds."""

    def row(table):
        folds = folds_of(table)
        cards = [hb.Scorecard(random_state=0).fit(each.frames[0], each.y_train) for each in folds]
        columns = max(len(card.sheet().columns) for card in cards)

        def aucs_of(chances):
            return [roc_auc_score(each.y_test, own[:, 1]) for each, own in zip(folds, chances, strict=True)]

        def peer(_):
            return aucs_of(chances for chances, _ in from_peer(OPTBINNING % columns, folds))

        peer.__name__ = f"optbinning_{columns}_in_{FOLDS}_folds"
        ours = aucs_of(card.predict_proba(each.frames[1]) for card, each in zip(cards, folds, strict=True))
        aucs = [card.sheet().auc for card in cards], ours, kept(peer, table)
        wins = np.count_nonzero(np.greater(ours, aucs[-1]))
        return table.name, columns, *(f"{np.mean(each):.3f}" for each in aucs), f"{wins} of {FOLDS}"

    columns = ("table", "columns", "printed AUC", "test AUC", "OptBinning test AUC", "folds won")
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
