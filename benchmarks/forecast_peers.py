"""Two LightGBM forecasters. This file also runs alone, since `mlforecast` needs an environment of its own."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

ORIGINS = 4


def splits(folder, entry, origins=ORIGINS):
    """The history and the outcome of each of the last horizons, by series and then by time."""
    table = pd.read_parquet(Path(folder) / entry["file"]).sort_values(["series", "time"], ignore_index=True)
    times, horizon = np.sort(table["time"].unique()), entry["horizon"]
    for back in range(origins, 0, -1):
        coming = times[len(times) - back * horizon :][:horizon]
        yield table[table["time"] < coming[0]], table[table["time"].isin(coming)]


def recipe(history, future, entry):
    """300 rounds on calendar columns, the series and the inputs, with the target over its series' mean."""
    from lightgbm import LGBMRegressor

    means = history.groupby("series")["y"].mean()

    def columns(rows):
        when = rows["time"].dt
        return rows[entry["inputs"]].assign(
            hour=when.hour,
            weekday=when.dayofweek,
            day=when.dayofyear,
            time=(rows["time"] - history["time"].min()).dt.total_seconds(),
            series=pd.Categorical(rows["series"], means.index),
        )

    model = LGBMRegressor(n_estimators=300, verbose=-1)
    model.fit(columns(history), history["y"] / history["series"].map(means))
    return model.predict(columns(future)) * future["series"].map(means).to_numpy()


def with_lags(history, future, entry):
    """`mlforecast`: the same booster on lags, rolling means, date features and the inputs."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import LocalStandardScaler

    step = pd.Series(np.sort(history["time"].unique())).diff().min()
    lags, dates = {
        1: ([1, 2, 3, 24, 48, 168], ["hour", "dayofweek", "dayofyear"]),
        24: ([1, 2, 3, 7, 14, 28], ["dayofweek", "day", "dayofyear"]),
        168: ([1, 2, 3, 4, 52], ["month", "dayofyear"]),
    }[step // pd.Timedelta(hours=1)]
    engine = MLForecast(
        LGBMRegressor(n_estimators=300, verbose=-1),
        freq=pd.tseries.frequencies.to_offset(step),
        lags=lags,
        lag_transforms={1: [RollingMean(lags[3]), RollingMean(lags[-1])]},
        date_features=dates,
        target_transforms=[LocalStandardScaler()],
    )
    rows = pd.concat([history, future])
    grid = pd.date_range(rows["time"].min(), rows["time"].max(), freq=step, name="time")
    whole = rows.set_index("time").groupby("series")[["y", *entry["inputs"]]]
    whole = whole.apply(lambda each: each.reindex(grid).ffill()).dropna().reset_index()  # lags allow no gaps
    is_past = whole["time"] <= history["time"].max()
    engine.fit(whole[is_past], id_col="series", time_col="time", static_features=[])
    coming = whole[~is_past].drop(columns="y")
    found = engine.predict(coming["time"].nunique(), X_df=coming if entry["inputs"] else None)
    return future.merge(found, on=["series", "time"], how="left")["LGBMRegressor"].to_numpy()


def run(method, folder, entry):
    """The forecasts of all the last horizons, end to end, and the seconds that they took."""
    parts = list(splits(folder, entry))
    start = time.perf_counter()
    forecasts = [method(history, future, entry) for history, future in parts]
    return np.concatenate(forecasts), time.perf_counter() - start


if __name__ == "__main__":
    entries = json.loads((Path(sys.argv[1]) / "manifest.json").read_text())
    run(with_lags, sys.argv[1], min(entries, key=lambda entry: entry["horizon"]))  # imports are not timed
    results = {entry["name"]: run(with_lags, sys.argv[1], entry) for entry in entries}
    print(json.dumps({name: (values.tolist(), seconds) for name, (values, seconds) in results.items()}))
