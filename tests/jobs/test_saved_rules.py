import json
import zipfile

import duckdb
import numpy as np
import polars as pl
import pytest
from samples import error_of, into_sqlite, mixed

import hornbeam as hb


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("tree", [False, True])
def test_a_row_gets_the_first_rule_that_it_meets(classes, tree, cli, tmp_path):
    X, y = mixed(3000, classes=classes, seed=classes)
    table, path = X.with_columns(y=y), tmp_path / "rules.model"
    table[:2500].write_parquet(tmp_path / "old.parquet")
    data = table[2500:].drop("y")
    data.write_parquet(tmp_path / "new.parquet")
    found = cli(
        "rules", tmp_path / "old.parquet", "--target", "y", "-o", path, "--json", *["--tree"] * tree
    ).json
    whens = " ".join(f"WHEN {rule['sql']} THEN {number}" for number, rule in enumerate(found["rules"], 1))
    expected = [row[0] for row in duckdb.sql(f"SELECT CASE {whens} END FROM data").fetchall()]
    assert len(set(expected)) > 3

    cli("predict", path, tmp_path / "new.parquet", "-o", tmp_path / "out.parquet")
    labelled = pl.read_parquet(tmp_path / "out.parquet")
    assert labelled.columns == [*data.columns, "segment", "rule", "segment_rate"]
    assert labelled["segment"].to_list() == hb.load(path).predict(data)["segment"].to_list() == expected
    assert labelled["rule"].to_list() == [
        number and found["rules"][number - 1]["text"] for number in expected
    ]
    query = cli("export", path, "--format", "sql", "--dialect", "sqlite").out
    assert query.count("AS segment") == 1
    assert [row[-1] for row in into_sqlite(data).execute(query)] == expected
    exported = json.loads(cli("export", path, "--format", "json").out)
    assert [rule["conditions"] for rule in exported["rules"]] == [
        rule["conditions"] for rule in found["rules"]
    ]


def test_rules_and_models_refuse_a_table_with_no_rows_alike(cli, tmp_path):
    X, y = mixed(1000)
    X.with_columns(y=y).write_parquet(old := tmp_path / "old.parquet")
    X[:0].write_parquet(empty := tmp_path / "empty.parquet")
    cli("rules", old, "--target", "y", "-o", rules := tmp_path / "rules")
    cli("fit", old, "--target", "y", "--model", "tree", "-o", tree := tmp_path / "tree")
    for saved in (rules, tree):
        assert 'empty.parquet" has no rows.' in cli("predict", saved, empty, status=2).err
        with pytest.raises(hb.HornbeamError, match="The data has no rows"):
            hb.evaluate(saved, X.with_columns(y=y)[:0])


def shop(rows, seed, a=0.6, b=0.5, c=0.4):
    random = np.random.default_rng(seed)
    table = pl.DataFrame({name: random.random(rows) < 0.1 for name in "abc"})
    return table.with_columns(y=random.random(rows) < np.select(list(table), [a, b, c], 0.1))


def test_evaluate_says_whether_each_rule_still_holds(cli, tmp_path):
    found = hb.find_rules(shop(9000, 0), "y")
    found.save(tmp_path / "r.model")
    later = shop(20_000, 1, b=0.18, c=0.1)
    later.write_csv(tmp_path / "later.csv")
    checked = cli("evaluate", tmp_path / "r.model", tmp_path / "later.csv", "--json").json["rules"]
    assert [(rule["text"], rule["verdict"]) for rule in checked] == [
        ("a is true", "holds"),
        ("b is true", "weaker"),
        ("c is true", "fails"),
    ]
    assert [rule["rate"] for rule in checked] == pytest.approx(
        [later.filter(name)["y"].mean() for name in "abc"]
    )
    assert "2 of 3 rules" in hb.evaluate(found, later).to_html()
    assert {rule.verdict for rule in hb.evaluate(found, later.filter(a=False)[:12]).rules} == {"unclear"}


def test_what_a_list_cannot_do_is_refused(churn, cli, tmp_path):
    path = tmp_path / "r.model"
    cli("rules", churn, "--target", "churn", "-o", path)
    assert "list of rules" in cli("predict", path, churn, "--interval", "0.9", status=2).err
    assert "list of rules" in cli("export", path, "--format", "dot", status=2).err
    assert "is an input" in cli("rules", churn, "--target", "churn", "-o", churn, status=2).err
    assert "lacks columns" in error_of(lambda: hb.load(path).predict({"age": [30]}))
    header = json.loads(zipfile.ZipFile(path).read("model.json"))
    header["rules"][0]["conditions"][0]["codes"] = [99]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(header))
    assert "damaged" in error_of(lambda: hb.load(path))


def test_an_empty_list_gives_no_row_a_segment(tmp_path):
    data = shop(500, 0, 0.1, 0.1, 0.1)
    hb.find_rules(data, "y").save(tmp_path / "r.model")
    loaded = hb.load(tmp_path / "r.model")
    assert loaded.predict(data)["segment"].null_count() == 500
    assert {row[-1] for row in duckdb.sql(loaded.to_sql()).fetchall()} == {None}


def test_a_rule_that_meets_no_row_is_named(caplog):
    random = np.random.default_rng(0)
    discount = random.integers(30, size=2000)
    table = pl.DataFrame({"discount": discount, "late": random.random(2000) < 0.1 + 0.5 * (discount >= 20)})
    found = hb.find_rules(table, "late")
    with caplog.at_level("INFO", "hornbeam"):
        found.predict(table)
        assert "meets none" not in caplog.text
        found.predict(table.with_columns(pl.col("discount") / 100))
    assert "Rule 1 meets none of the 2,000 rows" in caplog.text


def test_a_rule_on_a_date_that_is_never_wrong_gets_a_caution():
    random = np.random.default_rng(0)
    days = random.integers(700, size=3000)
    table = pl.DataFrame({"day": np.datetime64("2020-01-01") + days, "y": random.random(3000) < 0.3})
    assert "never wrong" in str(hb.find_rules(table.with_columns(pl.col("y") | pl.Series(days > 600)), "y"))
