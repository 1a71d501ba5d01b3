"""Log-link losses and sparse matrices, beside LightGBM."""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import log_loss, mean_tweedie_deviance

import hornbeam as hb

from .measure import CORES, Sheet, peak_megabytes, race
from .tables import load

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
TABLES = {
    "poisson": ["doctor_visits", "bike_sharing_hourly", "abalone"],
    "gamma": ["california_housing", "gss_wages", "check_times"],
    "tweedie": ["doctor_visits", "bike_sharing_hourly", "gss_wages"],
}
EQUAL = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1, "n_jobs": CORES}
LIGHT = {"num_leaves": 2 ** EQUAL["max_depth"], "verbose": -1}


def policies(loss, rows=200_000):
    """Simulated insurance, with exposures from a day to twenty years. The later half is held out."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 8)), columns=list("abcdefgh"))
    region = random.integers(20, size=rows)
    X["region"] = pd.Categorical(region)
    exposure = np.exp(random.uniform(np.log(1 / 365), np.log(20), rows))
    risk = 0.4 * X.a + 0.3 * np.abs(X.b) + 0.3 * (X.c > 0) * X.d + random.normal(size=20)[region] / 4
    mean = exposure * np.exp(risk.to_numpy() - 1.5)
    claims = random.poisson(mean)
    y = {"poisson": claims, "gamma": random.gamma(2, 500 * mean), "tweedie": random.gamma(2 * claims, 500)}[
        loss
    ]
    halves = slice(rows // 2), slice(rows // 2, None)
    return "simulated policies", *((X[half], y[half], exposure[half]) for half in halves)


def cases(loss):
    yield policies(loss)
    for table in load(TABLES[loss], 20_000):
        X, held_out = table.frames
        yield table.name, (X, table.y_train, None), (held_out, table.y_test, None)


def fit_light(model, X, y, exposure):
    """Return how to predict. Given an offset, LightGBM does not start from the mean, so that goes in too."""
    if exposure is None:
        model.fit(X, y)
        return lambda X, _: model.predict(X)
    rate = y.sum() / exposure.sum()
    model.fit(X, y, init_score=np.log(rate * exposure))
    return lambda X, exposure: model.predict(X) * rate * exposure


def log_link():
    warnings.simplefilter("ignore", hb.ExtrapolationWarning)
    columns = ("deviance / LightGBM ratio", "total / actual", "LightGBM's", "fit ratio")
    sheet = Sheet("Log-link losses: defaults, then speed at equal settings", "loss", "table", *columns)
    for loss, power in POWERS.items():
        for name, (X, y, exposure), (X_new, y_new, exposure_new) in cases(loss):
            ours = hb.GradientBoostingRegressor(loss=loss, random_state=0).fit(X, y, exposure=exposure)
            peer = fit_light(lightgbm.LGBMRegressor(objective=loss, n_jobs=CORES, verbose=-1), X, y, exposure)
            predicted = [predict(X_new, exposure_new) for predict in (ours.predict, peer)]
            own, other = (mean_tweedie_deviance(y_new, each, power=power) for each in predicted)
            seconds, rival = race(
                partial(hb.GradientBoostingRegressor(loss=loss, **EQUAL).fit, X, y, exposure=exposure),
                partial(fit_light, lightgbm.LGBMRegressor(objective=loss, **EQUAL, **LIGHT), X, y, exposure),
            )
            totals = (f"{each.sum() / y_new.sum():.3f}" for each in predicted)
            sheet.add(loss, name, own / other, *totals, rival / seconds)
    sheet.close()


def wide_matrix(values, rows=220_000, columns=20_000, per_row=50):
    """Ones in columns as uneven as words are, or any amounts in columns that are equally full."""
    random, size = np.random.default_rng(0), rows * per_row
    places = (columns * random.random(size) ** (3 if values == "ones" else 1)).astype(np.int32)
    X = sparse.csr_matrix((random.random(size), places, np.arange(0, size + 1, per_row)), (rows, columns))
    X.sum_duplicates()
    if values == "ones":
        X.data[:] = 1
    signal = X @ (random.normal(size=columns) * (np.arange(columns) < 300))
    return X, signal + random.normal(size=rows) * signal.std() / 2 > np.median(signal)


PATIENCE = 45
"""Seconds. A fit that takes longer is abandoned, and its memory so far is reported."""
SCRIPT = """
import atexit, os, sys, threading, time, numpy, scipy.sparse, {library}
X, y = scipy.sparse.load_npz("{folder}/X.npz"), numpy.load("{folder}/y.npy")
model = {library}.{model}
fit, start = threading.Thread(target=model.fit, args=(X, y), daemon=True), time.perf_counter()
fit.start()
fit.join({patience})
result = [time.perf_counter() - start]
if not fit.is_alive():
    result += list(model.predict_proba(scipy.sparse.load_npz("{folder}/new.npz"))[:, 1])
numpy.save("{folder}/result.npy", result)
atexit.register(lambda: (sys.stdout.flush(), os._exit(0)))
"""


def sparse_matrices(rows=200_000, new_rows=2000):
    sheet = Sheet("200,000 x 20,000 with 50 cells a row", "cells", "model", "fit s", "peak MB", "log loss")
    models = [
        ("hornbeam", f"GradientBoostingClassifier(**{EQUAL})"),
        ("lightgbm", f"LGBMClassifier(**{EQUAL | LIGHT})"),
    ]
    for values in ("ones", "amounts"):
        X, y = wide_matrix(values, rows + new_rows)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            sparse.save_npz(folder / "X.npz", X[:rows], compressed=False)
            sparse.save_npz(folder / "new.npz", X[rows:], compressed=False)
            np.save(folder / "y.npy", y[:rows])
            for library, model in models:
                script = SCRIPT.format(
                    library=library, model=model, folder=folder.as_posix(), patience=PATIENCE
                )
                megabytes = peak_megabytes(sys.executable, script)
                seconds, *shares = np.load(folder / "result.npy").tolist()
                if shares:
                    sheet.add(values, library, seconds, megabytes, log_loss(y[rows:], shares))
                else:
                    sheet.add(values, library, f"over {PATIENCE}", f"over {megabytes:,.0f}", "")
