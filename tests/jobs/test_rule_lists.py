"""The list as an analyst reads it: its order, its figures and its wording."""

import datetime
import json

import duckdb
import numpy as np
import polars as pl
import pytest

import hornbeam as hb
from hornbeam.problem import large_sources


def texts(result, side=None):
    return [rule.text for rule in result.rules if side in (None, rule.side)]


def matches(rule, data):
    return duckdb.sql(f"SELECT coalesce({rule.sql}, false) AS met FROM data").fetchnumpy()["met"]


def test_what_each_rule_adds_is_counted_on_the_held_out_rows(churn):
    data = hb.read_table(churn)
    data = data.with_columns(day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(6000) // 6))
    result = hb.find_rules(data, "churn", split_by="day")
    held = data[4200:]
    y, is_open = (held["churn"] == "yes").to_numpy(), np.ones(1800, bool)
    sides = [rule.side for rule in result.rules]
    assert sides == sorted(sides) and set(sides) == {"above", "below"}
    assert result.overall == pytest.approx((data["churn"] == "yes").mean())
    for rule in result.rules:
        met = matches(rule, held)
        added = met & is_open
        assert (rule.share, rule.case_share, rule.added.rows, rule.added.rate) == pytest.approx(
            (met.mean(), y[met].sum() / y.sum(), added.sum(), y[added].mean())
        )
        assert (rule.lift > 1) == (rule.added.rate > y.mean()) == (rule.side == "above")
        is_open &= ~met
    above = np.any([matches(rule, held) for rule in result.rules if rule.side == "above"], axis=0)
    assert f"cover {above.mean():.0%} of the held-out rows and {y[above].sum() / y.sum():.0%} of" in str(
        result
    )
    assert result.coverage["rest"].rows == is_open.sum()


def test_segments_come_strongest_first():
    random = np.random.default_rng(0)
    table = pl.DataFrame({name: random.integers(10, size=9000) for name in "abc"})
    chance = np.select([table["c"] == 9, table["a"] >= 8, table["b"] <= 1], [0.9, 0.6, 0.4], 0.05)
    assert texts(hb.find_rules(table.with_columns(y=random.random(9000) < chance), "y")) == [
        "c >= 9",
        "a >= 8",
        "b <= 1",
    ]


def test_a_heavy_tail_does_not_hide_a_rule():
    found = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        age = random.integers(18, 80, 8000)
        cost = (random.random(8000) < 0.15) * np.where(age < 25, 5000, 1000) * (1 + random.pareto(1.3, 8000))
        found += "age <= 24" in texts(
            hb.find_rules({"age": age, "x": random.normal(size=8000), "y": cost}, "y")
        )
    assert found >= 6


def test_parts_of_dates_make_rules():
    random, start = np.random.default_rng(0), datetime.datetime(2023, 1, 1)
    at = pl.Series([start + datetime.timedelta(hours=each) for each in range(5000)])
    by_day, on_sunday = at.dt.hour().is_between(9, 17).to_numpy(), (at.dt.weekday() == 7).to_numpy()
    data = pl.DataFrame({"at": at, "y": 500 + 2000 * by_day + 4000 * on_sunday + random.normal(0, 200, 5000)})
    result = hb.find_rules(data.select("at", y=500 + 2000 * by_day + random.normal(0, 200, 5000)), "y")
    assert texts(result, "above") == ["9 <= hour of at <= 17"]
    result = hb.find_rules(data, "y")
    assert 'weekday of at is "Sunday"' in texts(result, "above")
    assert [matches(rule, data).sum() for rule in result.rules] == [rule.all_rows for rule in result.rules]


def test_a_ratio_appears_only_where_it_is_clearly_better():
    random = np.random.default_rng(0)
    income, debt = random.lognormal(10, 0.6, 8000).round(), random.lognormal(8.6, 0.6, 8000).round()
    chance = random.random(8000)

    def rules_for(risky):
        return texts(hb.find_rules({"income": income, "debt": debt, "y": chance < 0.1 + 0.5 * risky}, "y"))

    assert rules_for(debt / income > 0.4) == ["debt / income > 0.4"]
    assert not any("/" in text or " - " in text for text in rules_for((debt > 6000) & (income < 20_000)))


def test_a_close_alternative_is_named():
    random = np.random.default_rng(0)
    fibre = random.random(5000) < 0.3
    table = {
        "line": np.where(fibre, "fibre", "copper"),
        "charge": np.where(fibre, 90, 50) + random.normal(0, 9, 5000),
        "y": random.random(5000) < 0.1 + 0.5 * fibre,
    }
    rule = hb.find_rules(table, "y").rules[0]
    assert rule.text == 'line is "fibre"' and rule.alternative.text.startswith("charge > 7")
    other = table["charge"] > float(rule.alternative.text.split()[-1])
    assert rule.alternative.overlap == pytest.approx((other & fibre).sum() / (other | fibre).sum(), abs=0.01)
    assert hb.find_rules(table | {"charge": random.random(5000)}, "y").rules[0].alternative is None


def test_a_mean_near_zero_has_no_multiples():
    random = np.random.default_rng(0)
    x = random.random(3000)
    result = hb.find_rules({"x": x, "y": 0.1 + 4 * (x > 0.8) - 4 * (x < 0.2) + random.normal(size=3000)}, "y")
    assert [(rule["side"], rule["lift"]) for rule in result.to_dict()["rules"]] == [
        ("above", None),
        ("below", None),
    ]
    assert "x the average" not in str(result)


def test_a_tree_on_noise_is_valid_json(cli, tmp_path):
    random = np.random.default_rng(0)
    pl.DataFrame({name: random.normal(size=200) for name in "ay"}).write_csv(tmp_path / "t.csv")
    result = cli("rules", tmp_path / "t.csv", "--target", "y", "--tree", "--json")
    assert result.json["tree"]["samples"] == 60 and "time" not in result.err


def test_all_rows_counts_those_without_a_target(churn):
    data = hb.read_table(churn).with_columns(churn=pl.when(pl.col("age") > 25).then("churn"))
    rules = hb.find_rules(data, "churn").rules
    assert rules and [rule.all_rows for rule in rules] == [matches(rule, data).sum() for rule in rules]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_large_source_is_sampled_and_still_counted_whole(churn, kind, monkeypatch, tmp_path):
    data, path = hb.read_table(churn), tmp_path / f"t.{kind}"
    getattr(data, f"write_{kind}")(path)
    monkeypatch.setattr(large_sources, "LARGE_CELLS", 0)
    monkeypatch.setattr(large_sources, "SAMPLE_ROWS", 5000)
    result = hb.find_rules(path, "churn")
    assert result.search_rows + result.held_out_rows == 5000 and "drawn from all 6,000" in str(result)
    assert [rule.all_rows for rule in result.rules] == [matches(rule, data).sum() for rule in result.rules]
    assert len(result.rules) > 2 and hb.check_columns(path, "churn")["exit_reason"].verdict == "leak"


def test_public_tables_read_as_an_expert_expects(public):
    targets = {entry["name"]: entry["target"] for entry in json.loads((public / "manifest.json").read_text())}
    names = "telco_churn credit_scoring bank_marketing lending_club california_housing german_credit".split()
    found = {name: hb.find_rules(public / f"{name}.parquet", targets[name]) for name in names}
    for result in found.values():
        assert result.rules[0].side == "above" and result.rules[0].share < 0.4 and len(result.rules) >= 3
        assert not any(" not in " in rule.text or abs(rule.lift - 1) < 0.05 for rule in result.rules)
    telco, credit = found["telco_churn"], found["credit_scoring"]
    assert any(
        "Fiber optic" in each.text and "tenure <=" in each.text and each.rate > 0.65
        for each in telco.rules[:3]
    )
    assert any('Contract is "Two year"' in text for text in texts(telco, "below"))
    assert all(
        any(each in text for text in texts(credit, "above")) for each in ('Records is "yes"', '"partime"')
    )
    assert (
        found["lending_club"][0].rate > 0.15
        and min(rule.rate for rule in found["lending_club"].rules) < 0.015
    )
    alone = [rule.side for rule in found["california_housing"].rules if rule.text.count(" ") == 2]
    assert len(alone) == len(set(alone))
