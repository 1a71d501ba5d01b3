import datetime

import duckdb
import numpy as np
import polars as pl
import pytest
from samples import into_sqlite, mixed

import hornbeam as hb
from hornbeam.model.condition import Condition, merge
from hornbeam.model.schema import Column
from hornbeam.model.sql_conditions import where_clause


def inputs(rows, seed=0):
    random = np.random.default_rng(seed)
    columns = {
        "a": random.random(rows),
        "b": random.integers(60, size=rows),
        "c": random.choice(list("uvwxyz"), rows),
        "d": random.normal(50, 10, rows),
        "e": random.random(rows),
    }
    return pl.DataFrame(columns), random


def found(rules):
    return {frozenset(map(str, rule.conditions)) for rule in rules.rules}


@pytest.mark.parametrize("kind", ["binary", "rare", "amount", "classes"])
def test_planted_rules_come_back_exactly(kind):
    table, random = inputs(60_000 if kind == "rare" else 20_000)
    first, second = (
        ((table["a"] > 0.7) & (table["b"] <= 22)).to_numpy(),
        (table["c"].is_in(["x", "z"]) & (table["d"] > 60)).to_numpy(),
    )
    chance = random.random(len(table))
    y = {
        "binary": chance < np.where(first | second, 0.8, 0.1),
        "rare": chance < np.where(first | second, 0.06, 0.001),
        "amount": 5 * first + 3 * second + random.normal(size=len(table)),
        "classes": np.where(
            first & (chance < 0.8),
            "first",
            np.where(
                second & (chance < 0.8), "second", random.choice(["first", "second", "neither"], len(table))
            ),
        ),
    }[kind]
    planted = {frozenset({"a > 0.7", "b <= 22"}), frozenset({'c in {"x", "z"}', "d > 60"})}
    rules = found(hb.find_rules(table.with_columns(y=y), "y"))
    assert planted <= rules if kind == "classes" else planted == rules


def test_dates_and_gaps_read_as_such():
    table, random = inputs(8000)
    days = pl.Series(
        [datetime.date(2024, 1, 1) + datetime.timedelta(int(each)) for each in random.integers(90, size=8000)]
    )
    table = table.with_columns(day=days, e=table["e"].set(pl.Series(random.random(8000) < 0.1), None))
    risky = ((days >= datetime.date(2024, 3, 1)) | table["e"].is_null()).to_numpy()
    assert found(
        hb.find_rules(table.with_columns(y=random.random(8000) < np.where(risky, 0.7, 0.1)), "y")
    ) == {frozenset({"day >= 2024-03-01"}), frozenset({"e is missing"})}


@pytest.mark.parametrize("kind", ["binary", "rare", "skewed"])
def test_noise_gives_no_rule(kind):
    reports = []
    for seed in range(20):
        table, random = inputs(1500, seed)
        y = (
            random.lognormal(size=1500)
            if kind == "skewed"
            else random.random(1500) < (0.02 if kind == "rare" else 0.4)
        )
        reports.append(hb.find_rules(table.with_columns(y=y), "y"))
    assert sum("No reliable rule found" in str(report) for report in reports) >= 19


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tree", [False, True])
def test_a_rules_sql_selects_exactly_its_rows(seed, tree):
    X, y = mixed(2500, classes=[0, 2, 3][seed % 3], seed=seed)
    data = X.with_columns(y=y)
    result = hb.find_rules(data, "y", tree=tree)
    assert len(result.rules) >= 3
    tests = {
        into_sqlite(data): [where_clause(rule.conditions, {}, "sqlite") for rule in result.rules],
        duckdb.connect().register("data", data): [rule.sql for rule in result.rules],
    }
    for connection, clauses in tests.items():
        counts = [
            connection.execute(f"SELECT count(*) FROM data WHERE {each}").fetchone()[0] for each in clauses
        ]
        assert counts == [rule.all_rows for rule in result.rules]
    assert sum(counts) == 2500 if tree else max(len(rule.conditions) for rule in result.rules) <= 3


def test_figures_come_from_the_latest_rows_when_asked():
    table, random = inputs(6000)
    days = pl.Series([datetime.date(2020, 1, 1) + datetime.timedelta(each // 6) for each in range(6000)])
    table = table.with_columns(day=days, y=random.random(6000) < 0.1 + 0.6 * (table["b"] >= 30).to_numpy())
    rule = hb.find_rules(table, "y", split_by="day").rules[0]
    held = table[4200:]
    matched = held.filter(pl.col("b") >= 30)["y"]
    assert (rule.text, rule.rows, rule.value) == ("b >= 30", len(matched), [(~matched).sum(), matched.sum()])
    assert (rule.rate, rule.lift, rule.impurity) == pytest.approx(
        (matched.mean(), matched.mean() / held["y"].mean(), 2 * matched.var(ddof=0))
    )
    assert rule.interval[0] < rule.rate < rule.interval[1]


def test_holding_out_whole_groups_exposes_a_rule_that_only_knows_them():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(80), 50)
    table = pl.DataFrame(
        {"person": person, "trait": random.random(80)[person], "y": (random.random(80) < 0.5)[person]}
    )
    assert hb.find_rules(table, "y", drop=["person"], split_by="none").rules
    for options in ({}, {"drop": ["person"]}, {"split_by": "person"}):
        result = hb.find_rules(table, "y", **options)
        assert not result.rules and result.held_out == 'in whole groups of "person"'


def test_conditions_on_one_column_merge():
    column = Column("a", "number")
    assert [str(each) for each in merge([Condition(column, high=10.0), Condition(column, high=5.0)])] == [
        "a <= 5"
    ]
    assert [
        str(each)
        for each in merge(
            [Condition(column, high=10.0, missing=True), Condition(column, low=2.5, missing=True)]
        )
    ] == ["(2.5 < a <= 10 or missing)"]


def test_compare_recommends_the_simplest_model_within_noise():
    table, random = inputs(3000)
    step = hb.compare(
        table.with_columns(y=random.random(3000) < 0.2 + 0.5 * (table["b"] >= 30).to_numpy()), "y"
    )
    assert step.recommended == "gini tree, depth 1" and "no more than noise" in step.findings[-1]
    assert not {model.name: model.within_noise for model in step.models}["gini tree, leaves of 1"]
    noise = hb.compare(table.with_columns(y=(y := random.normal(size=3000))), "y")
    assert noise.recommended == "the mean" and noise.models[0].loss == pytest.approx(y.std(), rel=0.01)


@pytest.mark.parametrize(("share", "low", "expected"), [(0.3, 0.2, 'x is "B"'), (0.1, 0.05, 'x is "A"')])
def test_an_effect_is_found_when_most_rows_are_on_its_high_side(share, low, expected):
    random = np.random.default_rng(0)
    is_low = random.random(4500) < share
    table = {"x": np.where(is_low, "A", "B"), "y": random.random(4500) < np.where(is_low, low, 0.38)}
    assert [rule.text for rule in hb.find_rules(table, "y").rules] == [expected]
