"""Seeded tables with the quirks of real ones: the default fit beside LightGBM's, and the figure that `fit` prints."""

import json
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import hornbeam as hb
from hornbeam.cli import run

from .measure import Sheet
from .tables import Table, load

ROWS = 12_000
INTERVAL_TABLES = (
    "california_housing",
    "bike_sharing_hourly",
    "abalone",
    "gss_wages",
    "baseball",
    "doctor_visits",
)


def noise(random, rows=ROWS):
    return pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))


def flips(random, log_odds):
    return (random.random(len(log_odds)) < 1 / (1 + np.exp(-np.asarray(log_odds)))).astype(int)


def named(codes):
    return [f"level {code}" for code in codes]


def skewed_count(random):
    count = np.floor(random.lognormal(1, 2.5, ROWS))
    return noise(random).assign(
        count=count, y=flips(random, np.select([count == 0, count == 1, count < 4], [0.4, -0.8, -1.7], -3))
    )


def slope_by_level(random):
    X, level = noise(random), random.integers(300, size=ROWS)
    return X.assign(level=named(level), y=np.where(level % 2, 2, -2) * X.a + random.normal(size=ROWS))


def levels_decide_classes(random):
    level = random.integers(100, size=ROWS)
    y = np.where(random.random(ROWS) < 0.8, level * 7 % 8, random.integers(8, size=ROWS))
    return noise(random).assign(level=named(level), y=named(y))


def wide_noise(random):
    X = noise(random)
    return X.assign(**{name: named(random.integers(3000, size=ROWS)) for name in "fg"}, y=flips(random, X.a))


def every_row_twice(random):
    X = noise(random, ROWS // 2)
    return pd.concat([X.assign(y=flips(random, X.a))] * 2)


def visits_of_people(random):
    X, person = noise(random, ROWS // 10), np.repeat(np.arange(ROWS // 10), 10)
    luck = 2 * random.normal(size=len(X))
    visits = X.iloc[person].assign(e=random.normal(size=ROWS), person=named(person + random.integers(10**9)))
    return visits.assign(y=flips(random, visits.a + visits.e + luck[person]))


def one_wild_target(random):
    X = noise(random)
    return X.assign(y=2 * X.a + X.b + 0.3 * random.normal(size=ROWS))


def mostly_zero(random):
    X = noise(random)
    return X.assign(
        y=(X.a > 1.5) * (random.random(ROWS) < 0.95) * np.exp(3 + 0.5 * X.b + 0.3 * random.normal(size=ROWS))
    )


def claims(random):
    X = noise(random)
    return X.assign(y=flips(random, X.a - 1.2) * random.lognormal(3 + X.b / 2, 0.7))


def rare_outcome(random):
    X = noise(random)
    return X.assign(y=flips(random, X.a + X.b / 2 - 5))


def rare_decisive_level(random):
    X, level = noise(random), random.integers(200, size=ROWS)
    return X.assign(level=named(level), y=flips(random, X.a / 2 - 3 + 7 * (level == 17)))


def rare_decisive_tail(random):
    X = noise(random)
    return X.assign(y=X.a + 15 * (X.b > 2.7) + random.normal(size=ROWS))


KINDS = (
    skewed_count,
    slope_by_level,
    levels_decide_classes,
    wide_noise,
    every_row_twice,
    visits_of_people,
    one_wild_target,
    mostly_zero,
    rare_outcome,
    rare_decisive_level,
    rare_decisive_tail,
)


def printed_fit(frame, folder):
    """The metrics that the command prints, and its model."""
    frame.to_csv(folder / "table.csv", index=False)
    with (folder / "fit.json").open("w") as out, redirect_stdout(out):
        run(
            [
                "fit",
                str(folder / "table.csv"),
                "--target",
                "y",
                "--model",
                "boosting",
                "--json",
                "-o",
                str(folder / "model"),
            ]
        )
    return json.loads((folder / "fit.json").read_text())["metrics"], hb.load(folder / "model")


def hard_table(kind):
    training = kind(np.random.default_rng(0))
    new = pd.concat([kind(np.random.default_rng(seed)) for seed in (1, 2, 3)])
    if kind is one_wild_target:
        training.loc[5, "y"] = 999_999
    both = pd.concat([training, new], ignore_index=True).drop(columns="person", errors="ignore")
    y = both.pop("y")
    table = Table(kind.__name__, both, y, y.dtype != float, cut=len(training))
    with tempfile.TemporaryDirectory() as folder:
        shown, model = printed_fit(training.assign(y=table.y_train), Path(folder))
    X, held_out = table.frames
    peer = table.pick(lightgbm, "LGBM")(verbose=-1).fit(X, table.y_train)
    measure = "auc" if table.classify else "mae"
    real = hb.evaluate(model, new, table.y_test).to_dict()[measure]
    return (
        kind.__name__.replace("_", " "),
        float(table.loss(model, new) / table.loss(peer, held_out)),
        measure.upper(),
        shown[measure],
        real,
    )


def hard_tables():
    columns = ("table", "loss / LightGBM ratio", "measure", "as printed", "on new rows")
    Sheet("Tables with the quirks of real ones", *columns).fill(map(hard_table, KINDS))


def coverage(table):
    X, held_out = table.frames
    cells = [table.name]
    for kind in (hb.RandomForestRegressor, hb.GradientBoostingRegressor):
        model = kind(random_state=0).fit(X, table.y_train)
        low, high = model.predict_interval(held_out, 0.9).T
        inside = (low <= table.y_test) & (table.y_test <= high)
        fifths = np.array_split(inside[np.argsort(model.predict(held_out))], 5)
        cells += [f"{inside.mean():.1%}", f"{min(each.mean() for each in fifths):.0%}"]
    return cells


def intervals():
    frame = pd.concat([claims(np.random.default_rng(seed)) for seed in (0, 1)], ignore_index=True)
    y = frame.pop("y")
    tables = [*load(INTERVAL_TABLES, 20_000), Table("claims, 73% zeros", frame, y, classify=False)]
    columns = ("table", "forest", "its worst fifth", "boosting", "its worst fifth")
    Sheet("Coverage of 90% intervals", *columns).fill(map(coverage, tables))
