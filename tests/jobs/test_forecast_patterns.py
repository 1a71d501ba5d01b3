"""Hourly, daily and weekly series, slow products and inputs: each against the truth that made it."""

import holidays
import numpy as np
import pandas as pd
import pytest
from samples import error_of

import hornbeam as hb
from benchmarks import forecasting
from hornbeam.forecast.patterns.smoothing import Runs


@pytest.fixture
def random():
    return np.random.default_rng(0)


def fit(table, horizon=None, holidays=None, **roles):
    series = "s" if "s" in table else None
    forecaster = hb.Forecaster(horizon=horizon, holidays=holidays)
    return forecaster.fit(pd.DataFrame(table), target="y", time="t", series=series, **roles)


def values(table, horizon, **options):
    return fit(table, horizon, **options).predict(horizon)["value"].to_numpy()


def stacked(times, rows):
    return {"s": np.arange(len(rows)).repeat(len(times)), "t": np.tile(times, len(rows)), "y": np.ravel(rows)}


def test_decayed_sums_match_their_definition(random):
    edges, x = np.array([0, 1, 9, 30]), random.normal(size=30)
    owners = np.repeat(np.arange(3), np.diff(edges))
    for cycle in (1, 4):
        apart = np.subtract.outer(np.arange(30), np.arange(30))
        weights = 0.5 ** (np.abs(apart) / cycle / 3) * (apart % cycle == 0) * (owners[:, None] == owners)
        assert Runs(edges).behind(x, 3, cycle) == pytest.approx((weights * (apart >= 0)) @ x)
        assert Runs(edges).around(x, 3, cycle) == pytest.approx((weights * (apart != 0)) @ x)


@pytest.mark.parametrize("frequency", ["D", "W", "MS"])
@pytest.mark.parametrize("chance", [0.03, 0.15, 1])
def test_the_totals_of_slow_products_are_unbiased(random, frequency, chance):
    times = pd.date_range("2005-01-01", periods=200, freq=frequency)
    sizes = random.poisson(0.8, (40, 200)) if chance == 1 else 1 + random.poisson(9, (40, 200))
    sales = sizes * (random.random((40, 200)) < chance)
    table = fit(stacked(times, sales), 12).predict(12)
    assert table["value"].mean() == pytest.approx(sales.mean(), rel=0.13)
    assert (table["lower"] == 0).all() and (table["upper"] >= table["value"]).all()


def test_two_years_of_noise_show_no_special_dates(random):
    means = random.lognormal(0, 1, (60, 1))
    found = values(stacked(pd.date_range("2020", periods=730), random.poisson(means, (60, 730))), 28)
    assert found.sum() == pytest.approx(28 * means.sum(), rel=0.03)
    assert (found.reshape(60, 28) / means).max() < 2


def test_one_series_keeps_a_peak_of_its_own(random):
    t = pd.date_range("2019-01-01", "2023-02-20")
    truth = np.full((6, len(t)), 100.0)
    truth[0, (t.month == 2) & (t.day == 14)] = 400
    found = values(stacked(t[:-14], random.poisson(truth)[:, :-14]), 14).reshape(6, 14)
    assert found == pytest.approx(truth[:, -14:], rel=0.2)


def test_noisy_monthly_amounts_are_forecast_at_their_mean(random):
    amounts = 100 * random.lognormal(-(0.8**2) / 2, 0.8, (60, 60))
    assert values(stacked(pd.date_range("2019", periods=60, freq="MS"), amounts), 6).mean() == pytest.approx(
        100, rel=0.07
    )


def test_the_day_and_the_week_are_learnt_together(random):
    t = pd.date_range("2023-01-02", periods=168 * 11, freq="h")
    peak = np.where(t.day_of_week < 5, 8, 14)
    truth = 20 + 300 * np.exp(-((t.hour.to_numpy() - peak) ** 2) / 6)
    y = random.poisson(truth)
    result = fit({"t": t[:-168], "y": y[:-168]}, 168).forecast(168)
    table, rmse = result.table, {each.method: each.rmse for each in result.backtest}
    assert np.sqrt(np.mean((table["value"].to_numpy() - truth[-168:]) ** 2)) < 5
    assert rmse["trees"] < rmse["same time last week"] < rmse["seasonal naive"]
    lower, upper = table["lower"].to_numpy(), table["upper"].to_numpy()
    assert (
        0.83 < np.mean((lower <= y[-168:]) & (y[-168:] <= upper)) < 0.97 and upper.max() < 1.25 * truth.max()
    )
    # Counts vary with the root of their mean, so a peak's interval is about four times a night's.
    widths, is_peak = upper - lower, truth[-168:] > 250
    assert 2.5 < widths[is_peak].mean() / widths[truth[-168:] < 25].mean() < 5.5


def test_a_december_peak_and_the_yearly_swing_are_learnt(random):
    t = pd.date_range("2019-01-01", "2023-12-31")
    is_peak = (t.month == 12) & (t.day >= 20) & (t.day <= 24)
    truth = np.array(
        100 + 40 * np.sin(t.day_of_year / 365 * 6.283) + 10 * (t.day_of_week >= 5) + 200 * is_peak
    )
    found = values({"t": t[:-60], "y": (truth + random.normal(0, 3, len(t)))[:-60]}, 60)
    assert found == pytest.approx(truth[-60:], rel=0.1)


def test_christmas_has_few_births(public):
    births = pd.read_parquet(public / "series" / "births.parquet").rename(columns={"time": "t"})
    found = values(births[births["t"] < "1986-12-15"], 14)[10]
    assert found == pytest.approx(births.set_index("t")["y"]["1986-12-25"], rel=0.06)


def test_public_holidays_move_with_easter(random):
    t = pd.date_range("2020-06-01", "2024-04-14")
    is_off = t.isin(pd.to_datetime(list(holidays.country_holidays("DE", years=range(2020, 2025)))))
    truth = np.where(is_off, 30.0, 100.0)
    table = {"t": t[:-28], "y": (truth * random.normal(1, 0.03, len(t)))[:-28]}
    result = fit(table, 28, "de").forecast(28)
    assert is_off[-28:].sum() == 2 and result.table["value"].to_numpy() == pytest.approx(
        truth[-28:], rel=0.12
    )
    assert (result.drivers[0].name, result.drivers[0].effect) == (
        "public holidays",
        pytest.approx(-140, rel=0.15),
    )
    assert '"Narnia"' in error_of(lambda: hb.Forecaster(holidays="Narnia"))
    assert '"BY"' in error_of(lambda: hb.Forecaster(holidays="DE-BYY"))
    assert "need dates" in error_of(lambda: fit({"t": range(30), "y": range(30)}, holidays="US"))


@pytest.mark.parametrize("frequency", ["D", "W", "MS"])
def test_inputs_get_their_full_effect_and_are_named_as_drivers(random, frequency):
    t = pd.date_range("2001-01-01", periods=212, freq=frequency)
    offer, price = random.random(212) < 0.1, random.uniform(8, 12, 212)
    offer[-24:] = np.arange(24) >= 20
    truth = 500 * np.where(offer, 3, 1) * (price / 10) ** -2
    y = np.where(np.arange(212) < 200, truth * random.normal(1, 0.03, 212), np.nan)
    result = fit({"t": t, "y": y, "offer": offer, "price": price}, 12, inputs=["offer", "price"]).forecast(12)
    assert result.table["value"].to_numpy() == pytest.approx(truth[-12:], rel=0.1)
    first = result.drivers[0]
    assert first.name == "offer" and first.effect == pytest.approx(truth[-4:].sum() * 2 / 3, rel=0.15)
    assert result.total_before == pytest.approx(y[188:200].sum())
    assert result.total_before + sum(each.effect for each in result.drivers) == pytest.approx(result.total)
    assert f"total {result.table['value'].sum():,.0f}" in str(result).splitlines()[0] and '"offer" (+' in str(
        result
    )


@pytest.mark.parametrize(("frequency", "season"), [("D", 7), ("MS", 12)])
def test_a_new_series_borrows_its_season_and_its_width(random, frequency, season):
    t = pd.date_range("2010-01-01", periods=84 + season, freq=frequency)
    shape = 1 + 0.5 * np.sin(2 * np.pi * np.arange(len(t)) / season)
    table = pd.DataFrame(stacked(t[:84], 100 * shape[:84] * random.normal(1, 0.05, (6, 84))))
    newcomer = pd.DataFrame({"s": [9], "t": t[83:84], "y": 28 * shape[83:84]})
    found = fit(pd.concat([table, newcomer]), season).predict(season).tail(season)
    assert found["value"].to_numpy() == pytest.approx(28 * shape[84:], rel=0.1)
    assert 0.1 < ((found["upper"] - found["lower"]) / found["value"]).mean() < 0.6


@pytest.mark.parametrize(("frequency", "rows", "horizon"), [("D", 300, 90), ("W", 150, 40), ("h", 1500, 500)])
@pytest.mark.parametrize("start", [100, -500])
def test_a_trend_goes_on(random, frequency, rows, horizon, start):
    truth = start + 300 * np.arange(rows + horizon) / rows
    t = pd.date_range("2021-01-03", periods=rows, freq=frequency)
    found = values({"t": t, "y": truth[:rows] + random.normal(0, 8, rows)}, horizon)
    assert found[-7:].mean() - truth[rows] == pytest.approx(truth[-4] - truth[rows], rel=0.25)


@pytest.mark.parametrize("frequency", ["D", "W", "MS"])
def test_falling_sales_stop_at_zero(random, frequency):
    y = np.maximum(0, np.round(500 - 10 * np.arange(48) + random.normal(0, 10, 48)))
    table = fit({"t": pd.date_range("2020", periods=48, freq=frequency), "y": y}).predict(12)
    assert table["lower"].min() == 0 <= table["value"].min() and table["value"][-1] < 25


@pytest.mark.parametrize(("frequency", "season"), [("D", 7), ("MS", 12)])
@pytest.mark.parametrize("back", [1, 3, 10, 25])
def test_one_outlier_does_not_move_the_level(random, frequency, season, back):
    truth = 1000 + 200 * np.sin(2 * np.pi * np.arange(72) / season)
    y = truth[:60] + random.normal(0, 15, 60)
    y[-back] *= 10
    found = values({"t": pd.date_range("2019", periods=60, freq=frequency), "y": y}, 12)
    assert found == pytest.approx(truth[60:], rel=0.05)


@pytest.mark.parametrize("frequency", ["D", "MS"])
def test_a_step_to_a_new_level_is_no_outlier(random, frequency):
    y = np.where(np.arange(120) < 108, 100, 200) + random.normal(0, 3, 120)
    assert values({"t": pd.date_range("2010", periods=120, freq=frequency), "y": y}, 3).min() > 170


@pytest.mark.parametrize("frequency", ["D", "MS"])
@pytest.mark.parametrize("scale", [1e160, 1e-160])
def test_extreme_values_are_forecast_saved_and_loaded(random, frequency, scale, tmp_path):
    table = {"t": pd.date_range("2010", periods=90, freq=frequency), "y": random.normal(10, 1, 90) * scale}
    forecaster = fit(table)
    forecaster.save(tmp_path / "f")
    found = hb.load(tmp_path / "f").predict(3)
    assert found.equals(forecaster.predict(3))
    assert found.select("lower", "value", "upper").to_numpy() / scale == pytest.approx(
        np.tile([8.3, 10, 11.7], (3, 1)), abs=1
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_smooth_season_of_numbered_steps_is_not_off_by_one(seed):
    random = np.random.default_rng(seed)
    rows = 10 ** random.uniform(0, 6, (60, 1)) * (
        10 + np.sin(np.arange(120) * np.pi / 6) + random.normal(0, 0.3, (60, 120))
    )
    assert fit(stacked(np.arange(120), rows), 1).season_length_ == 12


@pytest.mark.parametrize(("name", "within"), [("pizzas", 0.05), ("m5_sample", 0.15), ("bikes", 0.05)])
def test_real_totals_and_intervals(public, name, within):
    entry = forecasting.business_sets()[name]
    rows, _ = forecasting.last_horizons(entry)
    assert rows["value"].sum() == pytest.approx(rows["y"].sum(), rel=within)
    assert 0.85 < rows["y"].between(rows["lower"], rows["upper"]).mean() < 0.95
    assert forecasting.rmse(rows["value"], rows["y"]) < 0.9 * forecasting.rmse(rows["naive"], rows["y"])
    assert rows["upper"].max() < 2 * rows["y"].max()


def test_hourly_intervals_hold_their_level_over_many_forecasts(public):
    """A day's misses come together, so a few forecasts say little about coverage."""
    rows, _ = forecasting.last_horizons(forecasting.business_sets()["electricity"], origins=130)
    assert rows["y"].between(rows["lower"], rows["upper"]).mean() == pytest.approx(0.9, abs=0.03)


def test_a_result_says_what_its_backtest_has_not_seen_and_what_it_filled_in(random, tmp_path):
    table = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=140), "y": 100 + random.normal(size=140)})
    fit(table[:120], 10).save(tmp_path / "saved")
    forecaster = hb.load(tmp_path / "saved")
    assert "gaps" not in (text := str(forecaster.forecast(10))) and "have not seen" not in text
    text = " ".join(str(forecaster.update(table[-3:]).forecast(10)).split())
    assert "in the next 10 days (2024-05-20 to 2024-05-29)" in text
    assert "70% are gaps filled by estimates" in text and "have not seen the latest 20 days" in text
