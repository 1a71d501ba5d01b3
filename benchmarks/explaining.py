"""Intervals and linear leaves."""

from functools import partial

import numpy as np

import hornbeam as hb

from .measure import Sheet, race
from .tables import load

REGRESSIONS = ["california_housing", "bike_sharing_hourly", "flights"]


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
