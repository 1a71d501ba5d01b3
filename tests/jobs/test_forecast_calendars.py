"""The times that a forecast is for. pandas' own ranges say what they should be."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import error_of

import hornbeam as hb

MONTHS = pd.date_range("2016-01-01", periods=63, freq="MS")
WEEKS = pd.date_range("2019-11-04", periods=63, freq="W-MON")  # 2020 has 53 weeks
DAYS = pd.date_range("2023-10-30", periods=66)
QUARTERS = pd.date_range("2010-01-01", periods=43, freq="QS")


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(params=["frame", "file"])
def given(request, tmp_path):
    """A table as it is, or written as CSV."""

    def give(columns):
        if request.param == "frame":
            return pd.DataFrame(columns)
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    return give


def times_of(table):
    return [pd.Timestamp(each) for each in table["time"]]


@pytest.mark.parametrize(
    ("times", "spell"),
    [
        (MONTHS, lambda t: {"month": t.strftime("%Y%m").astype(int)}),
        (MONTHS, lambda t: {"when": t.strftime("%b-%y")}),
        (DAYS, lambda t: {"date": t.strftime("%Y%m%d").astype(int)}),
        (WEEKS, lambda t: {"when": t.strftime("%G-W%V")}),
        (WEEKS, lambda t: {"week": t.strftime("%G%V").astype(int)}),
        (WEEKS, lambda t: {"year": t.isocalendar().year.array, "week": t.isocalendar().week.array}),
        (MONTHS, lambda t: {"year": t.year, "month": t.month}),
        (MONTHS, lambda t: {"Month": t.strftime("%B"), "Year": t.year}),
        (QUARTERS, lambda t: {"year": t.year, "quarter": [f"Q{each}" for each in t.quarter]}),
        (DAYS, lambda t: {"year": t.year, "month": t.month, "day": t.day}),
        (pd.date_range("2016", periods=63, freq="BME"), lambda t: {"t": t}),
        (pd.date_range("2016-03", periods=63, freq="BMS"), lambda t: {"t": t}),
        (pd.date_range("2016", periods=33, freq="BQE"), lambda t: {"t": t}),
        (pd.date_range("2016", periods=33, freq="4W"), lambda t: {"t": t}),
    ],
)
def test_the_usual_spellings_of_periods_are_read(times, spell, given):
    y = np.arange(len(times)) + 10.0
    forecaster = hb.Forecaster(horizon=3).fit(given(spell(times[:-4]) | {"y": y[:-4]}), target="y")
    table = forecaster.update(given(spell(times[-4:-3]) | {"y": y[-4:-3]})).predict(3)
    assert times_of(table) == list(times[-3:]) and table["value"].to_numpy() == pytest.approx(
        y[-3:], rel=0.02
    )


def test_a_counter_is_not_taken_for_dates():
    table = {"t": np.arange(202401, 202441), "y": np.arange(40.0)}
    assert hb.Forecaster().fit(table, target="y").predict(1)["time"][0] == 202441


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2018-01-01", "2024-04-01", freq="MS", tz="Europe/Berlin"),
        pd.date_range("2023-01-01", "2023-10-31", tz="Europe/Berlin"),
        pd.date_range("2023-01-01", "2023-11-07", tz="America/New_York"),
        pd.date_range("2023-01-02", "2023-04-04", freq="B", tz="Asia/Tokyo"),
        pd.date_range("2023-01-02", "2023-04-04", freq="B", tz="Asia/Kolkata"),
        pd.date_range("2023-03-15", "2023-10-29 03:00", freq="h", tz="Europe/Berlin"),
    ],
)
def test_the_calendar_is_the_local_one(times, given, random, tmp_path):
    truth = np.array(
        100 + 10 * (times.month if times.freqstr == "MS" else times.day_of_week) + 5 * times.hour
    )
    table = given({"t": times[:-4], "y": (truth + random.normal(0, 0.3, len(times)))[:-4]})
    hb.Forecaster(horizon=4).fit(table, target="y").save(tmp_path / "f")
    found = hb.load(tmp_path / "f").predict(4)
    assert [each.isoformat() for each in times_of(found)] == [each.isoformat() for each in times[-4:]]
    assert found["value"].to_numpy() == pytest.approx(truth[-4:], abs=3)


def test_local_days_stored_in_utc(random):
    days = pd.date_range("2023-01-01", "2023-07-10", tz="Europe/Berlin")
    table = pd.DataFrame({"t": days[:-2].tz_convert("UTC"), "y": random.normal(size=len(days) - 2)})
    assert times_of(hb.Forecaster().fit(table, target="y").predict(2)) == list(days[-2:])
    winter = hb.Forecaster().fit(table[:40], target="y", time_zone="Europe/Berlin").predict(1)
    assert str(winter["time"][0]) == "2023-02-10 00:00:00+01:00"
    assert '"Mars"' in error_of(lambda: hb.Forecaster().fit(table, target="y", time_zone="Mars"))


def test_an_hour_may_come_twice_on_a_local_clock(given):
    hours = pd.date_range("2023-10-01", "2023-11-20", freq="h", tz="Europe/Berlin").tz_localize(None)
    result = hb.Forecaster().fit(given({"t": hours[:-3], "y": hours.hour[:-3] + 50}), target="y").forecast(3)
    assert times_of(result.table) == list(hours[-3:]) and "clocks go back" in str(result)
    assert result.table["value"].to_numpy() == pytest.approx([72, 73, 50], abs=0.5)


@pytest.mark.parametrize(
    ("times", "is_open", "said"),
    [
        (
            pd.date_range("2023-01-02", "2023-03-01", freq="h"),
            lambda t: (t.hour >= 8) & (t.hour <= 17),
            "Monday to Sunday 08:00 to 17:00",
        ),
        (
            pd.date_range("2023-01-02", "2023-01-12", freq="h"),
            lambda t: (t.hour >= 8) & (t.hour <= 17),
            "08:00 to 17:00",
        ),
        (pd.date_range("2023-01-02", "2023-08-01"), lambda t: t.day_of_week < 6, "Monday to Saturday"),
        (
            pd.date_range("2023-02-01", "2023-04-10", freq="30min", tz="Europe/London"),
            lambda t: (t.hour >= 9) & (t.hour < np.array([17] * 5 + [13, 0])[t.day_of_week]),
            "Monday to Friday 09:00 to 16:30; Saturday 09:00 to 12:30",
        ),
    ],
)
def test_only_periods_that_occur_are_forecast(times, is_open, said, random):
    t = times[is_open(times)]
    truth = 100.0 + 80 * (t.hour == 12) + 40 * (t.day_of_week == 5) * (len(t) > 150)
    table = pd.DataFrame({"t": t, "y": truth + random.normal(0, 2, len(t))})[:-24]
    result = hb.Forecaster(horizon=24).fit(table, target="y").forecast(24)
    assert times_of(result.table) == list(t[-24:]) and said in str(result)
    assert result.table["value"].to_numpy() == pytest.approx(truth[-24:], rel=0.06)


def test_an_extract_without_its_zeros(random):
    days = pd.date_range("2023-01-01", periods=300)
    sales = (random.random((12, 300)) < 0.28) * random.gamma(3, 86, (12, 300))
    whole = pd.DataFrame({"s": np.arange(12).repeat(300), "t": np.tile(days, 12), "y": sales.ravel()})
    extract = whole[whole["y"] > 0]
    results = {
        gaps: hb.Forecaster().fit(extract, target="y", series="s", gaps=gaps).forecast(14)
        for gaps in ("auto", "missing")
    }
    assert results["auto"].table["value"].mean() == pytest.approx(72, rel=0.1)
    assert results["missing"].table["value"].mean() == pytest.approx(258, rel=0.1)
    assert "taken as zero" in str(results["auto"]) and "ends before the others" in str(results["missing"])
    for result in results.values():
        assert sorted(set(times_of(result.table))) == list(pd.date_range("2023-10-28", periods=14))


def test_lost_readings_are_not_zeros(random):
    table = pd.DataFrame({"t": pd.date_range("2023", periods=300), "y": random.normal(100, 5, 300)})
    result = hb.Forecaster().fit(table.sample(frac=0.7, random_state=0), target="y").forecast(7)
    assert result.table["value"].mean() == pytest.approx(100, abs=3) and "taken as unknown" in str(result)


@pytest.mark.parametrize(("period", "rule"), [("day", "D"), ("week", "W-MON"), ("month", "MS")])
def test_transactions_are_added_up(period, rule, random):
    seconds = np.sort(random.uniform(0, 800.5 * 86400, 40_000)).round()
    sales = pd.DataFrame(
        {"t": pd.Timestamp("2022-01-01") + pd.to_timedelta(seconds, "s"), "y": random.gamma(2, 5, 40_000)}
    )
    assert 'sum_by="day"' in error_of(lambda: hb.Forecaster().fit(sales, target="y"))
    sums = sales.resample(rule, on="t", label="left", closed="left")["y"].sum()
    result = hb.Forecaster().fit(sales, target="y", sum_by=period).forecast(3)
    # The last period is not over, so it is the first to be forecast.
    assert times_of(result.table)[0] == sums.index[-1] and f"only part of the {period}" in str(result)
    assert result.total_before == pytest.approx(sums[-4:-1].sum())
    assert result.table["value"].mean() == pytest.approx(sums[1:-1].mean(), rel=0.06)
    later = hb.Forecaster().fit(sales[:30_000], target="y", sum_by=period).update(sales[30_000:]).forecast(3)
    assert later.total_before == pytest.approx(result.total_before)


def test_a_saved_forecaster_takes_fresh_history_on_the_command_line(cli, random, tmp_path):
    days = pd.date_range("2023-01-01", periods=125)
    y = np.where(np.arange(125) < 115, 100, 150) * (1 + days.day_of_week / 10) * random.normal(1, 0.02, 125)
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "y": y})
    old, new, saved = tmp_path / "old.csv", tmp_path / "new.csv", tmp_path / "saved"
    table[:120].to_csv(old, index=False)
    table[120:].to_csv(new, index=False)  # 01/05/2023 to 05/05/2023, which alone could be months
    cli("forecast", old, "--target", "y", "--horizon", 7, "--holidays", "US", "--save", saved)
    found = cli(
        "forecast", new, "--model", saved, "--target", "y", "--json", "-o", tmp_path / "out.parquet"
    ).json
    expected = hb.load(saved).update(pd.DataFrame({"day": days, "y": y})).predict(7)
    assert found["forecast"][0]["time"] == "2023-05-06"
    assert pl.read_parquet(tmp_path / "out.parquet")["value"].to_numpy() == pytest.approx(
        expected["value"].to_numpy()
    )
    assert "--holidays" in cli("forecast", new, "--model", saved, "--holidays", "DE", status=2).err
    assert "is an input" in cli("forecast", new, "--model", saved, "--save", saved, status=2).err
    assert "--target" in cli("forecast", new, status=2).err
