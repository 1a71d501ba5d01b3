"""Default fits on the public tables, beside other libraries' defaults."""

import json
import os
import time
from importlib.util import find_spec
from pathlib import Path

import catboost
import lightgbm
import numpy as np
from sklearn import ensemble
from sklearn.model_selection import KFold

import hornbeam as hb

from .measure import Sheet
from .tables import Table, load, manifest, synthetic

NEARLY_PERFECT = ("mushroom", "nursery", "skin_segmentation")  # ratios of losses near zero mean nothing
MOST_ROWS = 20_000
MANY_CLASSES_BY_TEXT = 15


def suite():
    return load([name for name in manifest() if name not in NEARLY_PERFECT] or [MOST_ROWS], MOST_ROWS)


def measured(table, model, convert=lambda part: part, **options):
    """The test loss, and CPU seconds of the fit."""
    X, held_out = map(convert, table.frames)
    start = time.process_time()
    model.fit(X, table.y_train, **options)
    seconds = time.process_time() - start
    return table.loss(model, held_out), seconds


def kept(peer, table):
    """Peers take a quarter of an hour in all, so HORNBEAM_PEER_RESULTS may name a folder that keeps their results."""
    if not (folder := os.environ.get("HORNBEAM_PEER_RESULTS")):
        return peer(table)
    path = Path(folder) / f"{peer.__name__}-{table.name}.json"
    if not path.exists():
        path.write_text(json.dumps(peer(table)))
    return json.loads(path.read_text())


def text_columns(table):
    return list(table.frames[0].select_dtypes("category"))


def as_codes(part):
    return part.assign(**{name: part[name].cat.codes for name in part.select_dtypes("category")})


def plain_names(part):
    return part.set_axis([f"x{place}" for place in range(part.shape[1])], axis=1)


def cat_boost(table, threads=1):
    text = text_columns(table)
    # Its target statistics take many minutes for many classes.
    is_slow = table.classify and table.y.max() > 1 and (table.y.max() + 1) * len(text) > MANY_CLASSES_BY_TEXT
    settings = {"verbose": 0, "allow_writing_files": False} | ({"one_hot_max_size": 64} if is_slow else {})
    return measured(
        table, table.pick(catboost, "CatBoost")(cat_features=text, thread_count=threads, **settings), as_codes
    )


class BaggedLightGBM:
    """Five fits, each stopped early on the fold that it leaves out."""

    def __init__(self, table):
        self.table = table

    def fit(self, X, y):
        self.classes_, self.models = np.unique(y), []
        for training, held in KFold(5, shuffle=True, random_state=0).split(X):
            if self.table.classify:
                held = held[np.isin(y[held], y[training])]
            model = self.table.pick(lightgbm, "LGBM")(
                n_estimators=2000, learning_rate=0.05, n_jobs=1, verbose=-1
            )
            stop = lightgbm.early_stopping(50, verbose=False)
            self.models.append(
                model.fit(X.iloc[training], y[training], eval_set=[(X.iloc[held], y[held])], callbacks=[stop])
            )

    def predict(self, X):
        return np.mean([model.predict(X) for model in self.models], axis=0)

    def predict_proba(self, X):
        shares = np.zeros((len(X), len(self.classes_)))
        for model in self.models:
            shares[:, np.searchsorted(self.classes_, model.classes_)] += model.predict_proba(X) / len(
                self.models
            )
        return shares


def bagged_lightgbm(table):
    return measured(table, BaggedLightGBM(table), plain_names)


def chimera_boost(table):
    import chimeraboost

    places = [table.frames[0].columns.get_loc(name) for name in text_columns(table)]
    model = table.pick(chimeraboost, "ChimeraBoost")(random_state=0, thread_count=1)
    return measured(table, model, lambda part: as_codes(part).to_numpy(float), cat_features=places or None)


def best_sklearn_forest(table):
    X, held_out = table.arrays
    forests = (
        table.pick(ensemble, "RandomForest")(min_samples_leaf=size, random_state=0) for size in (1, 5, 20)
    )
    return min(table.loss(forest.fit(X, table.y_train), held_out) for forest in forests)


def default_boosting():
    peers = [bagged_lightgbm, *([chimera_boost] if find_spec("chimeraboost") else [])]
    names = [
        f"{name} / CatBoost ratio" for name in ("loss", "bagged LightGBM", "ChimeraBoost")[: 1 + len(peers)]
    ]
    sheet = Sheet("Default boosting", "table", "CPU s", "CatBoost CPU s", *names)
    for table in suite():
        loss, seconds = measured(table, table.pick(hb, "GradientBoosting")(random_state=0, n_jobs=1))
        standard, standard_seconds = kept(cat_boost, table)
        losses = [loss, *(kept(peer, table)[0] for peer in peers)]
        sheet.add(table.name, seconds, standard_seconds, *(float(each / standard) for each in losses))
    sheet.close()
    ours, theirs = (sum(row[place] for row in sheet.rows) for place in (1, 2))
    wins = sum(row[3] < 1 for row in sheet.rows)
    print(
        f"\nLower than CatBoost on {wins} of {len(sheet.rows)}, in {ours:.0f} CPU seconds against {theirs:.0f}."
    )


def forest_accuracy():
    def row(table):
        loss = measured(table, table.pick(hb, "RandomForest")(random_state=0))[0]
        return table.name, float(loss / kept(best_sklearn_forest, table))

    Sheet("The default forest against scikit-learn's best leaf size", "table", "loss ratio").fill(
        map(row, suite())
    )


def awkward_tables():
    yield synthetic(2500, columns=2000)
    table = synthetic(10_000, classify=False)
    yield Table("100 classes", table.frame, table.y.argsort().argsort() // 100, classify=True)


def awkward_defaults():
    def row(table):
        loss, seconds = measured(table, hb.GradientBoostingClassifier(random_state=0, n_jobs=1))
        standard, standard_seconds = kept(cat_boost, table)
        return table.name, seconds, standard_seconds, standard_seconds / seconds, float(loss / standard)

    columns = ("table", "CPU s", "CatBoost CPU s", "times faster", "loss / CatBoost")
    Sheet("Default boosting on many columns or classes", *columns).fill(map(row, awkward_tables()))


def large_defaults():
    """From 500,000 rows on, the default keeps its trials and makes no final fit."""
    from hornbeam.train.boosting import booster

    def row(rows):
        table, plenty = synthetic(rows * 5 // 4), booster.PLENTY_OF_ROWS
        loss, seconds = measured(table, hb.GradientBoostingClassifier(random_state=0))
        booster.PLENTY_OF_ROWS = 10 * rows
        refitted, refit_seconds = measured(table, hb.GradientBoostingClassifier(random_state=0))
        booster.PLENTY_OF_ROWS = plenty
        standard, standard_seconds = kept(cat_boost, table)
        return (
            f"{rows:,}",
            seconds,
            refit_seconds,
            standard_seconds,
            float(loss / refitted),
            float(loss / standard),
        )

    columns = (
        "rows",
        "CPU s",
        "refit CPU s",
        "CatBoost CPU s",
        "loss / refit ratio",
        "loss / CatBoost ratio",
    )
    Sheet("Default boosting on large tables", *columns).fill(map(row, (500_000, 2_000_000)))
