import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import error_of

import hornbeam as hb
from benchmarks import forecasting

SAVED = Path(__file__).parents[1] / "estimators" / "saved"


def fitted(y, t=None, **settings):
    return hb.Forecaster(**settings).fit(
        pl.DataFrame({"t": np.arange(len(y)) if t is None else t, "y": y}), target="y", time="t"
    )


@pytest.mark.parametrize(("walks", "shared"), [(False, 0), (True, 0), (False, 1)])
def test_the_totals_interval_allows_for_errors_that_move_together(walks, shared):
    """Noise cancels in a sum, where a random walk's errors, or those that all series share, mostly do not."""
    random = np.random.default_rng(0)
    futures = random.normal(size=(2000, 1 if shared else 8, 6))
    noise = random.normal(size=(1 if shared else 8, 400)) + np.zeros((8, 1))
    noise, futures = (each.cumsum(axis=-1) if walks else each for each in (noise, futures))
    low, high = np.quantile(futures.mean(axis=1).sum(axis=1) * 8, [0.05, 0.95])
    table = {"s": np.repeat(np.arange(8), 400), "t": np.tile(np.arange(400), 8), "y": 1000 + noise.ravel()}
    result = hb.Forecaster(1, horizon=6).fit(table, target="y", time="t", series="s").forecast(6)
    assert result.total_lower < result.total < result.total_upper
    assert 0.8 < (result.total_upper - result.total_lower) / (high - low) < 2


def test_the_total_of_one_value_has_that_values_interval():
    result = fitted(np.random.default_rng(0).lognormal(size=60)).forecast(1)
    assert (result.total_lower, result.total_upper) == pytest.approx(result.table["lower", "upper"].row(0))


def test_a_short_line_goes_on_and_takes_new_observations(tmp_path):
    forecaster = fitted([10, 12, 14, 16])
    assert forecaster.predict(2)["value"].to_list() == pytest.approx([18, 20])
    forecaster.save(tmp_path / "model")
    updated = hb.load(tmp_path / "model").update(pl.DataFrame({"t": [4, 5], "y": [18, 20]})).predict(2)
    assert updated.select("time", "value").to_numpy() == pytest.approx(np.array([[6, 22], [7, 24]]))


def test_lags_go_by_time_and_rows_may_come_in_any_order():
    assert fitted([14, 2, 6, 16, 4], [7, 1, 3, 8, 2]).predict(2).select(
        "time", "value"
    ).to_numpy() == pytest.approx(np.array([[9, 18], [10, 20]]))


def test_lines_exact_noisy_and_bent():
    x = np.linspace(0, 10, 100)

    def error(y, truth):
        return np.abs(fitted(y[:70], x[:70], horizon=30).predict(30)["value"].to_numpy() - truth[70:]).mean()

    bent = np.where(x < 4, x / 2, 2 + 1.5 * (x - 4))
    assert error(x / 2, x / 2) < 1e-6 and error(bent, bent) < 1e-6
    assert (
        np.mean([error(x / 2 + np.random.default_rng(seed).normal(0, 0.3, 100), x / 2) for seed in range(20)])
        < 0.12
    )


def test_a_random_walks_interval_grows_with_the_root_of_the_step():
    lasts = [
        fitted(np.random.default_rng(seed).normal(size=300).cumsum(), level=0.95).predict(16).row(-1)
        for seed in range(10)
    ]
    assert 6.5 < np.median([(upper - lower) / 2 for *_, lower, upper in lasts]) < 9.5


@pytest.mark.parametrize("transform", ["auto", "log", "rate", "difference", "none"])
def test_pooled_scales_with_zeros_do_not_blow_up(transform, tmp_path):
    random, scales = np.random.default_rng(0), 10.0 ** np.arange(-3, 9).repeat(3)
    values = random.poisson(2, (36, 50)) * scales[:, None]
    values[5] = 0
    table = pl.DataFrame(
        {"s": np.arange(36).repeat(50), "t": np.tile(np.arange(50), 36), "y": values.ravel()}
    )
    forecaster = hb.Forecaster(transform=transform).fit(table, target="y", time="t", series="s")
    result = forecaster.predict(6)
    relative = result["value"].to_numpy().reshape(36, 6) / scales[:, None]
    assert result["lower"].min() >= 0 and 0.3 < np.delete(relative, 5, axis=0).min() < relative.max() < 5
    forecaster.save(tmp_path / "model")
    assert hb.load(tmp_path / "model").predict(6).equals(result)


@pytest.mark.parametrize(
    ("times", "season", "following"),
    [
        (
            pl.date_range(
                datetime.date(2020, 1, 1), datetime.date(2024, 1, 1), "1mo", eager=True
            ).dt.month_end(),
            12,
            datetime.date(2024, 2, 29),
        ),
        (
            pl.date_range(datetime.date(2015, 1, 1), datetime.date(2024, 1, 1), "3mo", eager=True),
            4,
            datetime.date(2024, 4, 1),
        ),
        (pl.Series(np.busday_offset("2024-01-01", np.arange(40))), 5, datetime.date(2024, 2, 26)),
        (
            pl.datetime_range(datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 6), "1h", eager=True),
            24,
            datetime.datetime(2024, 1, 6, 1),
        ),
        (np.arange(70), 7, 70),
    ],
)
def test_the_frequency_and_season_are_inferred(times, season, following):
    forecaster = fitted(10.0 + np.arange(len(times)) % season, times)
    assert forecaster.season_length_ == season and forecaster.predict(1).row(0)[1:3] == (
        following,
        pytest.approx(10 + len(times) % season),
    )


def test_known_inputs_are_used_and_required():
    random = np.random.default_rng(0)
    offer = random.random(126) < 0.3
    y = 50 + 20 * offer + random.normal(size=126)
    table = pl.DataFrame({"t": np.arange(126), "y": y, "offer": offer})
    forecaster = hb.Forecaster().fit(table[:120], target="y", time="t", inputs=["offer"])
    assert np.abs(forecaster.predict(6, table[120:].drop("y"))["value"].to_numpy() - y[120:]).max() < 4
    assert '"offer"' in error_of(lambda: forecaster.predict(6))


def test_times_that_repeat_or_are_uneven_are_refused():
    assert "more than once" in error_of(lambda: fitted([1, 2, 3], [1, 2, 2]))
    assert "not evenly spaced" in error_of(lambda: fitted([1, 2, 3], [0, 2, 5]))


def test_m3_quarterly():
    members = forecasting.competition("M3", "quarterly")
    smape, _, coverage = forecasting.scores(members, *forecasting.forecast(members))
    assert smape < 8.95 and 0.85 < coverage < 0.95


def test_the_airline_file_needs_no_options(cli, public):
    found = cli(
        "forecast",
        public / "raw" / "airline-passengers.csv",
        "--target",
        "Passengers",
        "--horizon",
        12,
        "--json",
    ).json
    july = found["forecast"][6]
    assert (
        july["time"] == "1961-07-01"
        and july["lower"] < july["value"] < july["upper"]
        and 620 < july["value"] < 720
    )
    assert {"naive", "seasonal naive", "linear regression", "flat forest"} < {
        each["method"] for each in found["backtest"]
    }


def test_made_up_periods_do_not_overwrite_a_column_of_that_name():
    forecaster = hb.Forecaster().fit(pl.DataFrame({"period": 500.0 + 2 * np.arange(40)}), target="period")
    assert forecaster.predict(2)["value"].to_list() == pytest.approx([580, 582])


@pytest.mark.parametrize(
    "index",
    [pd.date_range("2020-01", periods=30, freq="MS"), pd.period_range("2020-01", periods=30, freq="M")],
)
def test_the_time_may_be_a_pandas_index(index):
    forecaster = hb.Forecaster().fit(pd.DataFrame({"y": np.arange(30.0)}, index), target="y")
    assert str(forecaster.predict(1)["time"][0]) == "2022-07-01"


def test_a_file_of_version_2_forecasts_as_it_did():
    expected = json.loads((SAVED / "v2-forecaster.json").read_text())
    found = hb.load(SAVED / "v2-forecaster.hb").forecast(4).to_dict()["forecast"]
    assert_frame_equal(pl.DataFrame(found), pl.DataFrame(expected), rel_tol=1e-7)


def test_a_file_of_version_1_saved_again_keeps_its_forecasts(tmp_path):
    first = hb.load(SAVED / "v1-forecaster.hb")
    first.save(tmp_path / "again")
    assert hb.load(tmp_path / "again").predict(4).equals(first.predict(4))
