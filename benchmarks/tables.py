"""The tables that benchmarks run on: public ones if they are at hand, and synthetic ones."""

import json
import os
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(os.environ.get("HORNBEAM_TABLES", Path(__file__).parents[2] / "shared" / "data"))


@cache
def manifest():
    path = FOLDER / "manifest.json"
    return {entry["name"]: entry for entry in json.loads(path.read_text())} if path.exists() else {}


class Table:
    """Shuffled rows, split 80/20."""

    def __init__(self, name, frame, y, classify, cut=None):
        self.name, self.frame, self.classify = name, frame, classify
        self.y = pd.factorize(y, sort=True)[0] if classify else np.asarray(y, float)
        self.cut = cut or int(len(y) * 0.8)
        self.y_train, self.y_test = self.y[: self.cut], self.y[self.cut :]

    @cached_property
    def frames(self):
        """Training and test rows, with text as categories."""
        text = self.frame.select_dtypes(exclude="number").columns
        frame = self.frame.astype(dict.fromkeys(text, "category"))
        return frame.iloc[: self.cut], frame.iloc[self.cut :]

    @cached_property
    def arrays(self):
        """Training and test rows as every peer can take them: ordinal codes, and -1 for missing cells."""
        frame = pd.concat(self.frames)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.codes
        matrix = np.ascontiguousarray(frame.fillna(-1).to_numpy(float))
        return matrix[: self.cut], matrix[self.cut :]

    def predict(self, model, X):
        return model.predict_proba(X) if self.classify else model.predict(X)

    def loss(self, model, X):
        """The Brier score summed over classes, or the mean squared error."""
        predicted = self.predict(model, X)
        if not self.classify:
            return np.mean((predicted - self.y_test) ** 2)
        hits = np.asarray(model.classes_) == self.y_test[:, None]
        return np.mean(((predicted - hits) ** 2).sum(axis=1) + ~hits.any(axis=1))

    def pick(self, module, family):
        return getattr(module, family + ("Classifier" if self.classify else "Regressor"))


def synthetic(rows, columns=28, classify=True):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) + X[:, 4:12].sum(axis=1) / 3
    y = signal + random.normal(size=rows) * 0.7
    frame = pd.DataFrame(X, columns=[f"x{place}" for place in range(columns)])
    return Table(f"synthetic {rows:,} x {columns}", frame, y > np.median(y) if classify else y, classify)


def load(names, most_rows=None):
    """Yield tables by name, or synthetic ones by their number of rows. Absent tables are skipped aloud."""
    for name in names:
        if isinstance(name, int):
            yield synthetic(name)
        elif entry := manifest().get(name):
            frame = pd.read_parquet(FOLDER / entry["file"]).drop(columns=entry["drop_for_benchmarks"])
            frame = frame.dropna(subset=entry["target"]).sample(frac=1, random_state=0).iloc[:most_rows]
            y = frame.pop(entry["target"])
            yield Table(name, frame, y, entry["task"] != "regression")
        else:
            print(f"({name} skipped: set HORNBEAM_TABLES to a folder that holds it)")
