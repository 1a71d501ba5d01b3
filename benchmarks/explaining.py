"""SHAP values, intervals and linear leaves."""

from functools import partial

import numpy as np
import shap
import sklearn.ensemble

import hornbeam as hb

from .measure import Sheet, race
from .tables import load

REGRESSIONS = ["california_housing", "bike_sharing_hourly", "flights"]


def shap_values():
    def row(table):
        (X, held_out), y = table.arrays, table.y_train
        ours, plain = (
            table.pick(module, "RandomForest")(20, min_samples_leaf=5, n_jobs=1, random_state=0).fit(X, y)
            for module in (hb, sklearn.ensemble)
        )
        explainer, rows = shap.TreeExplainer(plain), held_out[:200]
        seconds, rival = race(
            partial(ours.shap_values, rows), partial(explainer.shap_values, rows), patience=3
        )
        nodes = len(ours.model_.ensemble.nodes) / sum(tree.tree_.node_count for tree in plain)
        return table.name, seconds, rival / seconds, nodes

    sheet = Sheet("SHAP values of 200 rows, on one thread", "table", "s", "speed ratio", "nodes ratio")
    sheet.fill(map(row, load(["adult", "california_housing", "electricity"], most_rows=30_000)))


def regression():
    def row(table):
        (X, held_out), y = table.frames, table.y_train
        flat, linear = (
            hb.RandomForestRegressor(leaves=kind, random_state=0) for kind in ("constant", "linear")
        )
        seconds = race(partial(flat.fit, X, y), partial(linear.fit, X, y), patience=2)
        low, high = flat.predict_interval(held_out, 0.9).T
        covered = float(np.mean((low <= table.y_test) & (table.y_test <= high)))
        return (
            table.name,
            covered,
            table.loss(linear, held_out) / table.loss(flat, held_out),
            seconds[1] / seconds[0],
        )

    columns = ("table", "held by 90% intervals", "linear / constant loss ratio", "time ratio")
    Sheet("Regression forests", *columns).fill(map(row, load(REGRESSIONS, most_rows=50_000)))
