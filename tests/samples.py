"""Seeded tables and helpers that several test files share."""

import datetime
import sqlite3

import numpy as np
import polars as pl
import pytest

from hornbeam import HornbeamError
from hornbeam.model.sql import identifier

AWKWARD_NAME = 'a"[b], <c'
AWKWARD_LEVELS = ["O'Brien", "</script>", "=1+1", "back\\slash", "plain"]


def numeric(rows=600, columns=6, classes=0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=rows) / 2
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def mixed(rows=500, classes=0, seed=0):
    """Every kind of column, with gaps and awkward text."""
    random = np.random.default_rng(seed)
    level, wide, days = (
        random.integers(5, size=rows),
        random.integers(90, size=rows),
        random.integers(400, size=rows),
    )
    amount, count, flag = (
        random.normal(size=rows).round(2),
        random.integers(20, size=rows),
        random.random(rows) < 0.4,
    )
    seconds = random.integers(10**7, size=rows)
    frame = pl.DataFrame(
        {
            AWKWARD_NAME: amount,
            "count": count,
            "level": np.array(AWKWARD_LEVELS)[level],
            "wide": [f"w{each}" for each in wide],
            "flag": flag,
            "day": [datetime.date(2023, 1, 1) + datetime.timedelta(int(each)) for each in days],
            "moment": [
                datetime.datetime(2023, 1, 1) + datetime.timedelta(seconds=int(each)) for each in seconds
            ],
        }
    )
    frame = pl.DataFrame(
        [cells.scatter(np.flatnonzero(random.random(rows) < 0.1), None) for cells in frame.get_columns()]
    )
    y = (
        amount
        + count / 8
        + (level % 2) * 1.5
        + (wide % 3)
        + flag
        + days / 150
        + seconds / 4e6
        + random.normal(size=rows) / 2
    )
    y += 2 * frame["count"].is_null().to_numpy()
    if classes:
        y = np.array(
            [f"class '{each}" for each in np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))]
        )
    return frame, y


def into_sqlite(frame, path=":memory:", name="data"):
    connection = sqlite3.connect(path)
    declared = (
        identifier(column) + " BOOLEAN" * (dtype == pl.Boolean) for column, dtype in frame.schema.items()
    )
    connection.execute(f"CREATE TABLE {identifier(name)} ({', '.join(declared)})")
    rows = [[str(cell) if isinstance(cell, datetime.date) else cell for cell in row] for row in frame.rows()]
    connection.executemany(f"INSERT INTO {identifier(name)} VALUES ({', '.join('?' * frame.width)})", rows)
    connection.commit()
    return connection


def outcome(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def error_of(action):
    """The message of the HornbeamError that `action` must raise."""
    with pytest.raises(HornbeamError) as caught:
        action()
    assert "\n" not in str(caught.value)
    return str(caught.value)
