import datetime
import json

import numpy as np
import polars as pl
import pytest
from samples import error_of
from sklearn import datasets

import hornbeam as hb
from hornbeam.problem.name_hints import time_columns
from hornbeam.screening import suspects
from hornbeam.support.interface import command_line

LEFT_OUT = ("id", "leak", "constant")


def verdicts(data, target):
    return {column.name: column.verdict for column in hb.check_columns(data, target).columns}


def test_each_kind_of_planted_column():
    random, rows = np.random.default_rng(0), 3000
    days, plan = np.sort(random.integers(700, size=rows)), random.normal(size=rows) * 50
    y = (random.random(rows) < 0.3) | (days > 650)
    table = pl.DataFrame(
        {
            "counter": np.arange(rows) + 5,
            "ticket": [f"T{each:x}" for each in random.integers(2**40, size=rows)],
            "customer_id": random.integers(10**9, size=rows),
            "height": random.normal(size=rows),
            "income": random.integers(10_000, 900_000, rows),
            "copy": np.where(y, "gone", "here"),
            "refund": np.where(y & (random.random(rows) < 0.2), random.random(rows), np.nan),
            "reason": np.where(y, random.choice(["price", "moved", "other"], rows), "Not applicable"),
            "strong": y + random.normal(size=rows) / 4,
            "plan": plan,
            "result": plan + y * 3 + random.random(rows),
            "day": [datetime.date(2022, 1, 1) + datetime.timedelta(int(each)) for each in days],
            "same": 1,
            "y": y,
        }
    )
    table = table.with_columns(refunded=pl.col("refund").is_not_nan())
    expected = {
        "id": "counter ticket customer_id",
        "ok": "height income",
        "leak": "copy refund reason refunded",
        "suspect": "strong plan result day",
        "constant": "same",
    }
    assert verdicts(table, "y") == {
        name: verdict for verdict, names in expected.items() for name in names.split()
    }
    check = hb.check_columns(table, "y")
    assert "proxy for time" in check["counter"].evidence
    assert "drop=['strong', 'plan', 'result', 'day']" in str(check)
    with command_line():
        assert "--drop strong --drop plan --drop result --drop day" in str(check)


def test_recodings_of_an_amount():
    random = np.random.default_rng(0)
    price, group = random.lognormal(size=2000), random.integers(3, size=2000)
    table = pl.DataFrame(
        {
            "log": np.log(price),
            "band": np.digitize(price, [1, 2]).astype(str),
            "group": group.astype(str),
            "price": price,
        }
    )
    assert verdicts(table, "price") == {"log": "leak", "band": "leak", "group": "ok"}
    assert verdicts(table.select("group", price=group * 10 + random.random(2000)), "price") == {
        "group": "suspect"
    }


def test_a_wide_table_does_not_try_every_pair():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1000, 1000)), random.random(1000) < 0.4
    X[:, 700] = X[:, 300] + (y + random.random(1000) / 2) / 10
    assert len(suspects._pairs(X.T, random.random(1000))) < 2000
    found = verdicts(pl.DataFrame(X).with_columns(y=y), "y")
    assert {name for name, verdict in found.items() if verdict != "ok"} == {"column_300", "column_700"}


def test_keep_puts_a_column_back(churn):
    assert [column.name for column in hb.find_rules(churn, "churn").left_out] == [
        "customer_id",
        "exit_reason",
    ]
    assert hb.find_rules(churn, "churn", keep=["Exit_Reason"]).rules[0].text == "exit_reason is not missing"
    assert "keep=" in error_of(lambda: hb.find_rules(churn, "churn", only=["customer_id", "exit_reason"]))


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer, datasets.load_diabetes]
)
def test_nothing_informative_is_left_out_of_classic_tables(load):
    assert not set(verdicts(load(as_frame=True).frame, "target").values()) & set(LEFT_OUT)


def test_compas(public):
    found = verdicts(public / "raw" / "compas-scores-two-years.csv", "two_year_recid")
    assert {found[name] for name in ("id", "name", "c_case_number")} == {"id"}
    assert {verdict for name, verdict in found.items() if name.startswith(("r_", "vr_", "is_recid"))} == {
        "leak"
    }
    assert {
        found[name]
        for name in ("event", "end", "compas_screening_date", "screening_date", "v_screening_date")
    } == {"suspect"}
    assert {found[name] for name in ("age", "sex", "priors_count")} == {"ok"}


def test_public_tables(public):
    flagged, entities = {}, {}
    for entry in json.loads((public / "manifest.json").read_text()):
        check = hb.check_columns(public / entry["file"], entry["target"])
        found = {column.name: column.verdict for column in check.columns}
        entities |= {entry["name"]: check.entity.column} if check.entity else {}
        assert [name for name, verdict in found.items() if verdict in ("id", "leak")] == entry["id_columns"]
        flagged[entry["name"]] = {name for name, verdict in found.items() if verdict == "suspect"}
    assert {"casual", "registered"} <= flagged["bike_sharing_hourly"] and "arr_time" in flagged["flights"]
    assert entities == {"diabetes_130": "patient_nbr", "verbal_aggression": "id", "movielens": "movieId"}


def test_flags_that_are_set_only_with_the_outcome_are_suspects():
    random = np.random.default_rng(0)
    mode = random.choice(3, 6000, p=[0.97, 0.015, 0.015])
    table = {
        "heat": (mode == 1) * 1,
        "power": np.where(mode == 2, "yes", "no"),
        "worn": random.random(6000) < np.where(mode > 0, 0.6, 0.01),
        "y": mode > 0,
    }
    assert verdicts(table, "y") == {"heat": "suspect", "power": "suspect", "worn": "ok"}


def test_account_numbers_are_ids_and_large_amounts_are_not():
    random = np.random.default_rng(0)
    turnover = random.integers(2 * 10**8, 9 * 10**8, 2000)
    table = {
        "acc": 708_000_000 + random.choice(120_000_000, 2000, replace=False),
        "assets": random.lognormal(19, 2, 2000).astype(int),
        "turnover": turnover,
        "y": random.random(2000) < turnover / 1.5e9,
    }
    assert verdicts(table, "y") == {"acc": "id", "assets": "ok", "turnover": "ok"}


@pytest.mark.parametrize("rows", [30, 230, 20_000])
@pytest.mark.parametrize("name", ["sales_2023", "last_year", "x"])
def test_the_previous_periods_value_is_no_copy(name, rows):
    random = np.random.default_rng(0)
    last = random.lognormal(10, 3, rows)
    now = (last * random.lognormal(0.02, 0.045, rows)).round(2)
    found = verdicts({name: last.round(2), "with_tax": (now * 1.2).round(2), "sales_2024": now}, "sales_2024")
    assert found[name] in ("ok", "suspect") and found["with_tax"] == "leak"


@pytest.mark.parametrize("is_amount", [False, True])
def test_a_leave_one_out_mean_is_a_suspect(is_amount):
    random = np.random.default_rng(0)
    y = random.normal(size=4000) if is_amount else (random.random(4000) < 0.3) * 1
    table = pl.DataFrame({"shop": random.integers(400, size=4000), "x": random.random(4000), "y": y})
    others = (pl.col("y").sum().over("shop") - pl.col("y")) / (pl.len().over("shop") - 1)
    assert verdicts(table.with_columns(rate=others), "y") == {"shop": "ok", "x": "ok", "rate": "suspect"}


def test_a_kept_leak_is_named_in_the_terminal_and_on_the_page(churn):
    result = hb.find_rules(churn, "churn", keep=["exit_reason"])
    assert all(
        "was kept as asked, though it looks like a leak" in each for each in (str(result), result.to_html())
    )


def test_clocks_durations_and_rates_do_not_count_time():
    counting = ("t", "time", "TimeStep", "unix_time", "order_date", "date_time", "fiscal year", "week")
    others = ("dep_time", "air_time", "time_in_hospital", "day_of_week", "hours_per_week", "price")
    assert time_columns([*counting, *others]) == counting


def test_the_headline_counts_the_verdicts():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"y": random.integers(2, size=200), "x": random.random(200), "row": range(200)})
    table = table.with_columns(one=1, two=2)
    assert "on 200 rows: 1 ID, 2 constants, no leak." in str(hb.check_columns(table, "y"))
    assert "on 200 rows: 1 leak, 1 ID, 2 constants." in str(
        hb.check_columns(table.with_columns(copy="y"), "y")
    )
