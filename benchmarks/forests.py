"""Trees and forests beside oneDAL, ydf and scikit-learn."""

import pickle
import sys
import tempfile
from pathlib import Path

import sklearn.ensemble
import sklearn.tree
import sklearnex.ensemble
import ydf

import hornbeam as hb

from .accuracy import NEARLY_PERFECT
from .measure import CORES, Sheet, peak_megabytes, race
from .tables import load, manifest

TABLES = [
    "adult",
    "bank_marketing",
    "electricity",
    "letter",
    "california_housing",
    "flights",
    "covertype",
    1_000_000,
]


def tree_count(rows):
    return 100 if rows < 100_000 else 20 if rows < 700_000 else 10


def by_name(X):
    return {f"x{place}": column.copy() for place, column in enumerate(X.T)}


def ydf_forest(table, labelled, trees):
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if table.classify else ydf.Task.REGRESSION,
        num_trees=trees,
        max_depth=-1,
        min_examples=1,
        winner_take_all=False,
        compute_oob_performances=False,
        num_threads=CORES,
    )
    return learner.train(labelled, verbose=0)


def full_forests(table):
    (X, held_out), y = table.arrays, table.y_train
    trees = tree_count(len(X))
    ours, dal, plain = (
        table.pick(module, "RandomForest")(trees, min_samples_leaf=1, n_jobs=CORES, random_state=0)
        for module in (hb, sklearnex.ensemble, sklearn.ensemble)
    )
    fit, dal_fit = race(lambda: ours.fit(X, y), lambda: dal.fit(X, y))
    plain.fit(X, y)
    google = ydf_forest(table, by_name(X) | {"y": y}, trees)
    columns = by_name(held_out)
    batch, *rivals = race(
        lambda: table.predict(ours, held_out),
        lambda: table.predict(dal, held_out),
        lambda: google.predict(columns),
        repeats=5,
    )
    row, dal_row = race(
        lambda: table.predict(ours, held_out[:1]), lambda: table.predict(dal, held_out[:1]), repeats=50
    )
    with tempfile.TemporaryDirectory() as folder:
        ours.save(Path(folder) / "model")
        size = (Path(folder) / "model").stat().st_size / len(pickle.dumps(plain))
    losses = [table.loss(ours, held_out) / table.loss(peer, held_out) for peer in (plain, dal)]
    return table.name, trees, fit, dal_fit / fit, *losses, min(rivals) / batch, dal_row / row, size


def forest():
    columns = [
        "table",
        "trees",
        "fit s",
        "fit ratio",
        "loss / scikit-learn ratio",
        "loss / oneDAL ratio",
        "predict ratio",
        "one row ratio",
        "file / pickle ratio",
    ]
    Sheet("Full-depth forests", *columns).fill(map(full_forests, load(TABLES)))


def single_trees(table):
    (X, held_out), y = table.arrays, table.y_train
    ours, plain = (table.pick(module, "DecisionTree")(min_samples_leaf=1) for module in (hb, sklearn.tree))
    entropy = hb.DecisionTreeClassifier(criterion="entropy", min_samples_leaf=1)
    fit, plain_fit, *by_entropy = race(
        lambda: ours.fit(X, y), lambda: plain.fit(X, y), *[lambda: entropy.fit(X, y)] * table.classify
    )
    return (
        table.name,
        fit,
        plain_fit / fit,
        table.loss(ours, held_out) / table.loss(plain, held_out),
        by_entropy[0] / fit if by_entropy else "",
    )


def tree():
    Sheet(
        "One full-depth tree", "table", "fit s", "fit ratio", "loss ratio", "entropy / Gini time ratio"
    ).fill(map(single_trees, load(TABLES)))


def default_forests(table):
    X, held_out = table.arrays
    frame, held_out_frame = table.frames
    y = table.y_train
    ours = table.pick(hb, "RandomForest")(random_state=0)
    dal = table.pick(sklearnex.ensemble, "RandomForest")(n_jobs=CORES)
    fit, dal_fit = race(lambda: ours.fit(frame, y), lambda: dal.fit(X, y), patience=5)
    return table.name, fit, dal_fit / fit, table.loss(ours, held_out_frame) / table.loss(dal, held_out)


def default_forest():
    tables = load([name for name in manifest() if name not in NEARLY_PERFECT] or [20_000], most_rows=50_000)
    Sheet("The self-tuning forest", "table", "fit s", "fit ratio", "loss / oneDAL ratio").fill(
        map(default_forests, tables)
    )


def forest_memory():
    script = """
import numpy as np, {module} as module
X = np.random.default_rng(0).normal(size=({rows}, 28))
y = X[:, :8].sum(axis=1) + X[:, 9] * X[:, 10] > 0
module.RandomForestClassifier({trees}, min_samples_leaf=1, n_jobs=-1).fit(X, y)
"""
    sheet = Sheet("Peak memory of a process that fits a forest", "rows x 28", "trees", "MB", "memory ratio")
    for rows, trees in ((100_000, 100), (1_000_000, 10), (1_000_000, 40)):
        ours, plain = (
            peak_megabytes(sys.executable, script.format(module=module, rows=rows, trees=trees))
            for module in ("hornbeam", "sklearn.ensemble")
        )
        sheet.add(f"{rows:,}", trees, ours, ours / plain)
