"""Does a model still hold? Measures by period or group, and columns that have shifted."""

import datetime

import numpy as np
import polars as pl
import pytest
from samples import mixed
from sklearn import metrics

import hornbeam as hb


def sales(rows, seed, moved=0.0):
    random = np.random.default_rng(seed)
    main, minor = random.normal(size=(2, rows)) + np.array([[moved], [2 * moved]])
    columns = {"minor": minor, "main": main, "steady": random.normal(size=rows)}
    return pl.DataFrame(columns | {"y": random.random(rows) < 1 / (1 + np.exp(1 - 2 * main - minor / 2))})


def shifted(model, X):
    return [column.name for column in model.shift(X).shifted]


def test_shifted_columns_are_named_most_important_first_by_every_door(cli, tmp_path):
    for name, table in {"old": sales(4000, 0), "same": sales(2000, 1), "later": sales(2000, 2, 0.7)}.items():
        table.write_csv(tmp_path / name)
    cli("fit", tmp_path / "old", "--target", "y", "--trees", 20, "-o", model := tmp_path / "m")
    assert "hifted" not in cli("predict", model, tmp_path / "same").err
    told = cli("predict", model, tmp_path / "later").err
    assert told.index('"main" (PSI') < told.index('"minor" (PSI') and "steady" not in told
    same, later = (
        cli("evaluate", model, tmp_path / name, "--json").json["shift"] for name in ("same", "later")
    )
    assert [
        [each["shifted"] for each in (*found["columns"], found["base_rate"])] for found in (same, later)
    ] == [
        [False, False, False, False],
        [True, True, False, True],
    ]
    assert shifted(hb.load(model), hb.read_table(tmp_path / "later")) == ["main", "minor"]


def test_the_index_is_the_textbook_one():
    old, new = sales(2000, 0), sales(5000, 1, 0.5)
    model = hb.DecisionTreeClassifier().fit(old["main", "minor"], old["y"])
    for column in model.shift(new).columns:
        edges = np.quantile(old[column.name], np.arange(1, 10) / 10)
        shares = np.bincount(np.digitize(new[column.name], edges)) / len(new)
        assert column.psi == pytest.approx(((shares - 0.1) * np.log(shares / 0.1)).sum(), rel=0.08)


def test_rows_from_the_same_source_are_not_called_shifted_however_few():
    alarms = 0
    for seed, rows in enumerate([60, 300, 3000] * 5):
        model = hb.DecisionTreeRegressor(max_depth=4).fit(*mixed(rows, seed=seed))
        alarms += sum(bool(shifted(model, mixed(size, seed=99 + seed)[0])) for size in (1, 40, 200, 3000))
    assert alarms <= 1


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("level", pl.when(pl.col("flag")).then(pl.lit("other")).otherwise("level"), "new levels"),
        ("count", pl.when(pl.col("flag")).then("count"), "missing"),
        ("flag", pl.col("flag") | (pl.col("count") < 14), '"False"'),
        ("day", pl.col("day") + datetime.timedelta(200), "up to 20"),
    ],
)
def test_every_kind_of_change_is_seen_and_put_in_words(column, change, words):
    model = hb.GradientBoostingRegressor(20, random_state=0).fit(*mixed(3000))
    (found,) = model.shift(mixed(2000, seed=1)[0].with_columns(change.alias(column))).shifted
    assert found.name == column and found.change.startswith((words, '"True"'))


def shops(levels, rows, seed, prefix="shop"):
    codes = np.random.default_rng(seed).integers(levels, size=rows)
    return pl.DataFrame({"shop": [f"{prefix} {code}" for code in codes]}), codes % 2 * 1.0


@pytest.mark.parametrize("levels", [100, 500, 4000])
def test_a_wide_category_whose_levels_are_all_new_gets_no_all_clear(levels):
    model = hb.DecisionTreeRegressor(max_depth=2).fit(*shops(levels, 20_000, 0))
    assert "no column has shifted" in model.shift(shops(levels, 2000, 1)[0]).headline
    renamed = model.shift(shops(levels, 2000, 1, "store")[0])
    assert renamed.columns[0].new_levels == 1 and '"shop"' in renamed.headline
    assert renamed.headline.startswith("Shifted" if levels <= 500 else "A shift cannot be ruled out")


def test_the_new_levels_that_a_long_tail_always_brings_are_not_called_a_shift():
    (old, y), (new, _) = shops(1000, 800, 0), shops(1000, 2000, 1)
    shift = hb.DecisionTreeRegressor(max_depth=2).fit(old, y).shift(new)
    assert not shift.shifted
    assert shift.columns[0].new_levels == pytest.approx(1 - np.isin(new["shop"], old["shop"]).mean())


@pytest.mark.parametrize("usual", [0, 1])
def test_a_rare_flag_that_becomes_common_is_seen(usual):
    random = np.random.default_rng(0)
    old, new = (np.abs(usual - (random.random((3000, 1)) < share)) * 1.0 for share in (0.04, 0.3))
    assert shifted(hb.DecisionTreeRegressor().fit(old, old[:, 0]), new) == ["x0"]


def test_bank_marketings_later_rows_have_shifted_and_a_random_split_has_not(public):
    table = pl.read_parquet(public / "bank_marketing.parquet").drop("duration")
    for rows, has_shifted in ((table, True), (table.sample(fraction=1, shuffle=True, seed=0), False)):
        model = hb.GradientBoostingClassifier(30, random_state=0).fit(
            rows[:36_000].drop("y"), rows[:36_000]["y"]
        )
        assert (
            ("month" in shifted(model, rows[36_000:])) == bool(shifted(model, rows[36_000:])) == has_shifted
        )


@pytest.mark.parametrize(
    ("days", "period"),
    [(15, "%Y-%m-%d"), (100, "week of %Y-%m-%d"), (500, "%Y-%m"), (1500, "%Y Q%q"), (4000, "%Y")],
)
def test_measures_by_period_are_those_of_its_rows(days, period, cli, tmp_path):
    old = sales(1000, 0)
    hb.RandomForestClassifier(10, random_state=0).fit(old.drop("y"), old["y"]).save(tmp_path / "m")
    when = pl.Series(np.datetime64("1969-11-05") + np.random.default_rng(0).integers(days, size=3000))
    new = sales(3000, 1).with_columns(when=when)
    new.write_csv(tmp_path / "new.csv", date_format="%d/%m/%Y" if days > 100 else None)
    words = "--by", "When", "--threshold", 0.3, "--json"
    found = cli("evaluate", tmp_path / "m", tmp_path / "new.csv", *words).json["by"]["groups"]
    names = (when.dt.truncate("1w") if "week" in period else when).dt.strftime(period).to_numpy()
    scores, y = hb.load(tmp_path / "m").predict_proba(new)[:, 1], new["y"].to_numpy()
    assert list(found) == sorted(set(names))
    for name, own in found.items():
        rows = names == name
        assert own["auc"] == pytest.approx(metrics.roc_auc_score(y[rows], scores[rows]))
        assert own["confusion"] == metrics.confusion_matrix(y[rows], scores[rows] >= 0.3).tolist()


def test_amounts_by_group_from_python_with_the_group_that_moved():
    old, new = sales(2000, 0), pl.concat([sales(500, 1), sales(400, 2, 1.0)])
    model = hb.GradientBoostingRegressor(20, random_state=0).fit(old["minor", "steady"], old["main"])
    team = np.repeat(["as before", "moved"], [500, 400])
    apart = hb.evaluate(model, new, new["main"], by=team).by
    assert apart.groups["moved"].mae == pytest.approx(
        np.abs(model.predict(new) - new["main"].to_numpy())[500:].mean()
    )
    assert [[each.name for each in shift.shifted] for shift in apart.shifts.values()] == [[], ["minor"]]
    whole = hb.evaluate(model, new.with_columns(team=team), by="team").by
    assert whole.to_dict()["groups"] == apart.to_dict()["groups"]
