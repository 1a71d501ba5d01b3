"""Boosting beside LightGBM and XGBoost."""

import lightgbm
import xgboost

import hornbeam as hb

from .measure import CORES, Sheet, race
from .tables import load

TABLES = [
    "higgs_7500",
    "california_housing",
    "letter",
    "adult",
    "electricity",
    "flights",
    "covertype",
    1_000_000,
]
DEPTH, RATE = 6, 0.1


def rounds_for(table):
    return 100 if len(table.y) > 100_000 or (table.y.max() > 1 and table.classify) else 200


def equal_settings(table):
    X, held_out = table.arrays
    y = table.y_train
    rounds = rounds_for(table)
    shared = {"n_estimators": rounds, "max_depth": DEPTH, "learning_rate": RATE}
    ours, alone = (
        table.pick(hb, "GradientBoosting")(**shared, early_stopping=False, n_jobs=threads, random_state=0)
        for threads in (CORES, 1)
    )
    light = table.pick(lightgbm, "LGBM")(**shared, num_leaves=2**DEPTH, n_jobs=CORES, verbose=-1)
    extreme = table.pick(xgboost, "XGB")(**shared, n_jobs=CORES)
    fit, one_thread, *rivals = race(
        *(lambda model=model: model.fit(X, y) for model in (ours, alone, light, extreme))
    )
    losses = [table.loss(ours, held_out) / table.loss(peer, held_out) for peer in (light, extreme)]
    return (
        table.name,
        rounds,
        fit,
        min(rivals) / fit,
        *losses,
        one_thread / fit,
    )


def boosting():
    columns = [
        "table",
        "rounds",
        "fit s",
        "fit ratio",
        "loss / LightGBM ratio",
        "loss / XGBoost ratio",
        "threads ratio",
    ]
    Sheet("Boosting at equal settings", *columns).fill(map(equal_settings, load(TABLES)))
