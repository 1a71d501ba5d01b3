"""Skewed counts, repeated rows, groups, time, and rare, wild or zero-heavy targets."""

import datetime
import logging

import numpy as np
import polars as pl
import pytest
from samples import error_of, outcome
from sklearn.metrics import log_loss, roc_auc_score

import hornbeam as hb
from hornbeam.model.schema import Column, Target
from hornbeam.tables.frames import frame_of
from hornbeam.train.binning.bins import Bins
from hornbeam.train.binning.sketch import Sketch
from hornbeam.train.copies import with_copies_grouped
from hornbeam.train.outcome import outcome_of
from hornbeam.train.rows import Bagging, cross_validation, hold_out

CLASSIFIERS = [hb.DecisionTreeClassifier, hb.RandomForestClassifier, hb.GradientBoostingClassifier]
ENSEMBLES = [hb.RandomForestRegressor, hb.GradientBoostingRegressor]


def logistic(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5))
    return X, (random.random(rows) < 1 / (1 + np.exp(-X[:, 0]))).astype(int)


def mostly_zero(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5))
    pays = (X[:, 0] > 1.5) & (random.random(rows) < 0.95)
    return X, pays * np.exp(3 + 0.5 * X[:, 1] + 0.3 * random.normal(size=rows))


def people(count, visits, seed):
    """Each person's columns and luck stay the same over their visits."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 4))
    y = random.random(count) < 1 / (1 + np.exp(-X[:, 0]))
    person = np.repeat(np.arange(count), visits)
    return np.column_stack([X[person], random.normal(size=len(person))]), y[person].astype(int), person


@pytest.mark.parametrize("seed", range(12))
def test_bins_go_by_rows_and_a_heavy_value_has_its_own(seed):
    random = np.random.default_rng(seed)
    values = np.floor(random.lognormal(random.uniform(0, 3), random.uniform(1.5, 3), 30_000))
    values[random.random(len(values)) < 0.05 * (seed % 3)] = 77.5
    most = int(random.choice([16, 63, 255]))
    bins = Bins.of(Sketch.of(Column("x", "number"), values), most)
    sizes = np.bincount(np.searchsorted(bins.highest[1:], values))
    is_single = bins.lowest[1:] == bins.highest[1:]
    assert 0.85 * most <= len(sizes) <= most and sizes[~is_single].max() < 2 * len(values) / most


@pytest.mark.parametrize("seed", range(6))
def test_a_sketch_counts_the_same_however_the_rows_are_divided(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random(5000) < 0.3, 0, random.standard_cauchy(5000).round(seed))
    column = Column("x", "number")
    whole, merged = Sketch.of(column, values, 300), Sketch.of(column, values[:0], 300)
    for part in np.split(values, np.sort(random.integers(5000, size=5))):
        merged = merged.merged(Sketch.of(column, part, 300), 300)
    assert whole.column == merged.column and len(whole.ends) <= 300
    for sketch in (whole, merged):
        assert sketch.highest.tolist() == whole.highest.tolist()
        assert sketch.ends.tolist() == np.searchsorted(np.sort(values), sketch.highest, "right").tolist()


def test_the_commonest_values_of_a_skewed_count_are_told_apart():
    random = np.random.default_rng(0)
    x = np.floor(random.lognormal(1, 2.5, 60_000))
    y = random.random(len(x)) < np.select([x == 0, x == 1, x < 4], [0.6, 0.3, 0.15], 0.05)
    model = hb.GradientBoostingClassifier(random_state=0).fit(x[:, None], y)
    assert model.predict_proba([[0], [1], [2], [5]])[:, 1] == pytest.approx([0.6, 0.3, 0.15, 0.05], abs=0.03)


def test_one_more_row_does_not_coarsen_the_bins():
    x = np.arange(1001.0)[:, None]
    errors = []
    for rows in (1000, 1001):
        model = hb.GradientBoostingRegressor(60, learning_rate=0.5, min_samples_leaf=1).fit(
            x[:rows], x[:rows, 0]
        )
        errors.append(np.abs(model.predict(x) - x[:, 0]).mean())
    assert errors[1] < 1.1 * errors[0]


@pytest.mark.parametrize("seed", range(4))
def test_noise_with_thousands_of_levels_does_not_flatter_the_out_of_bag_score(seed):
    X, y = logistic(20_000, seed)
    levels = np.random.default_rng(seed + 50).integers(
        [3000, 3000, 200][: 2 + seed % 2], size=(20_000, 2 + seed % 2)
    )
    X = pl.DataFrame(levels.astype(str)).with_columns(x=X[:, 0])
    forest = hb.RandomForestClassifier(50, oob_score=True, random_state=0).fit(X[:10_000], y[:10_000])
    shown = roc_auc_score(y[:10_000], forest.oob_decision_function_[:, 1])
    assert shown < roc_auc_score(y[:10_000], X["x"][:10_000]) + 0.01
    real = roc_auc_score(y[10_000:], forest.predict_proba(X[10_000:])[:, 1])
    assert real > roc_auc_score(y[10_000:], X["x"][10_000:]) - 0.02


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("copies", [2, 5])
def test_repeated_rows_fit_as_well_as_single_ones(kind, copies):
    (X, y), (new, truth) = logistic(2000, 0), logistic(10_000, 1)
    once, repeated = (
        kind(random_state=0).fit(np.tile(X, (each, 1)), np.tile(y, each)) for each in (1, copies)
    )
    assert log_loss(truth, repeated.predict_proba(new)) < log_loss(truth, once.predict_proba(new)) + 0.012


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_repeated_rows_do_not_flatter_a_coin_flip(model, cli, tmp_path):
    X, _ = logistic(2000, 0)
    table = pl.DataFrame(X.round(3)).with_columns(y=np.random.default_rng(1).integers(2, size=2000))
    pl.concat([table, table[:1200]]).write_csv(tmp_path / "t.csv")
    result = cli(
        "fit", tmp_path / "t.csv", "--target", "y", "--model", model, "-o", tmp_path / "m", "--json"
    ).json
    assert result["metrics"]["auc"] < 0.57 and "identical rows" in result["measured_on"]


@pytest.mark.parametrize(
    ("levels", "noise"), [((2, 3, 4), 0.2), ((300,), 0.0), ((30, 30), 0.0), ((40, 40, 9), 0.3)]
)
def test_rows_that_repeat_by_chance_stay_apart(levels, noise):
    random = np.random.default_rng(0)
    X = random.integers(levels, size=(5000, len(levels)))
    y = (X.sum(axis=1) % 2 == 0) ^ (random.random(5000) < noise)
    assert with_copies_grouped(frame_of(X), outcome_of(Target("y", (0, 1)), y * 1.0)).groups is None


@pytest.mark.parametrize("seed", range(6))
def test_every_split_keeps_groups_whole_and_time_in_order(seed):
    random = np.random.default_rng(seed)
    keys, y = random.integers(random.choice([3, 40, 400]), size=900), random.integers(2, size=900) * 1.0
    grouped, timed = (outcome_of(Target("y", (0, 1)), y, **{name: keys}) for name in ("groups", "times"))
    for training, testing in [hold_out(grouped, 0.3, seed), *cross_validation(grouped, 5, seed)]:
        assert set(keys[training]).isdisjoint(keys[testing]) and len(training) + len(testing) == 900
    for training, testing in [hold_out(timed, 0.3, seed), *cross_validation(timed, 5, seed)]:
        assert keys[training].max() < keys[testing].min()
    counts = np.empty(900, np.uint32)
    Bagging(grouped, True, None, False, False).draw(np.array([seed], np.uint64), counts)
    assert len(set(zip(keys, counts, strict=True))) == len(set(keys)) and counts.any()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_groups_govern_the_tuning(kind):
    (X, y, person), (new, truth, _) = people(400, 10, 0), people(3000, 1, 1)
    losses = [
        log_loss(truth, kind(random_state=0).fit(X, y, groups=each).predict_proba(new))
        for each in (person, None)
    ]
    assert losses[0] < 0.65 < losses[1]


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
@pytest.mark.parametrize("words", [[], ["--split-by", "person"], ["--drop", "person"]])
def test_a_command_holds_out_whole_people_and_gives_the_estimators_model(model, words, cli, tmp_path):
    X, y, person = people(300, 8, 2)
    inputs = pl.DataFrame(X.round(4))
    inputs.with_columns(person=person + 1000, y=y).write_csv(tmp_path / "t.csv")
    result = cli(
        "fit", tmp_path / "t.csv", "--target", "y", "--model", model, *words, "-o", tmp_path / "m", "--json"
    ).json
    assert result["metrics"]["auc"] < 0.86 and '"person"' in result["measured_on"]
    estimator = CLASSIFIERS[["tree", "forest", "boosting"].index(model)](random_state=0).fit(
        inputs, y, groups=person
    )
    assert (hb.load(tmp_path / "m").predict_proba(inputs) == estimator.predict_proba(inputs)).all()


def test_compare_splits_as_asked(tmp_path):
    X, y, person = people(150, 8, 3)
    table = pl.DataFrame(X).with_columns(person=person, y=y)
    best = {
        by: min(
            each.loss for each in hb.compare(table, "y", split_by=by, drop=["person"] * (by == "none")).models
        )
        for by in ("person", "none")
    }
    assert best["none"] < 0.05 and best["person"] > 0.15
    assert "held out" in error_of(lambda: hb.DecisionTreeClassifier().fit(X, y, groups=np.zeros(len(y))))


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_dates_as_groups_validate_on_the_latest_rows(kind):
    """A slow column tells each day's luck, which later days do not share."""
    random = np.random.default_rng(0)
    day = np.repeat(np.arange(400), 20)
    X = np.column_stack([random.normal(size=8000), random.normal(size=400)[day]])
    y = random.random(8000) < 1 / (1 + np.exp(-X[:, 0] - 3 * random.normal(size=400)[day]))
    dates = pl.Series([datetime.date(2020, 1, 1) + datetime.timedelta(int(each)) for each in day[:5000]])
    losses = [
        log_loss(y[5000:], kind(random_state=0).fit(X[:5000], y[:5000], groups=each).predict_proba(X[5000:]))
        for each in (dates, None)
    ]
    assert losses[0] < 0.71 < losses[1]


@pytest.mark.parametrize("kind", [hb.DecisionTreeRegressor, *ENSEMBLES])
@pytest.mark.parametrize("wild", [[9999], [999_999, -5000], [1e12] * 3])
def test_wild_targets_do_not_blunt_a_tuned_model(kind, wild, caplog):
    X, _ = logistic(6000, 0)
    y = 2 * X[:, 0] + X[:, 1] + 0.3 * np.random.default_rng(1).normal(size=6000)
    spoilt = np.append(wild, y[len(wild) : 4000])
    errors = [
        np.median(np.abs(kind(random_state=0).fit(X[:4000], each).predict(X[4000:]) - y[4000:]))
        for each in (y[:4000], spoilt)
    ]
    assert errors[1] < 1.2 * errors[0] and caplog.text.count("far beyond all others") == 1


def test_a_heavy_tail_is_not_wild(caplog):
    X, _ = logistic(3000, 0)
    for seed in range(5):
        hb.DecisionTreeRegressor().fit(X, np.random.default_rng(seed).lognormal(0, 2.5, 3000))
    hb.DecisionTreeRegressor().fit(X, (X[:, 0] > 3) * 1000.0)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("settings", "level"), [({"loss": "absolute_error"}, 0.5), ({"loss": "quantile"}, 0.9)]
)
def test_quantiles_of_a_target_that_is_mostly_zero(settings, level):
    new, truth = mostly_zero(20_000, 9)
    predicted = (
        hb.GradientBoostingRegressor(**settings, random_state=0).fit(*mostly_zero(10_000, 0)).predict(new)
    )
    amounts = np.exp(0.3 * np.random.default_rng(0).normal(size=100_000)) * (np.arange(100_000) % 20 > 0)
    ideal = (new[:, 0] > 1.5) * np.exp(3 + 0.5 * new[:, 1]) * np.quantile(amounts, level)
    losses = [np.mean((truth - each) * (level - (truth < each))) for each in (predicted, ideal)]
    assert losses[0] < 1.6 * losses[1]


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_intervals_hold_the_rare_rows_that_are_not_zero(kind, tmp_path):
    new, truth = mostly_zero(20_000, 9)
    model = kind(random_state=0).fit(*mostly_zero(10_000, 0))
    model.save(tmp_path / "m")
    bounds = hb.load(tmp_path / "m").predict_interval(new, 0.9)
    inside = (bounds[:, 0] <= truth) & (truth <= bounds[:, 1])
    assert inside[truth > 0].mean() > 0.8 and bounds.min() == 0 and np.median(np.diff(bounds)) < 0.5
    assert (bounds == model.predict_interval(new, 0.9)).all()


@pytest.mark.parametrize("kind", ENSEMBLES)
@pytest.mark.parametrize("target", ["uneven noise", "claims"])
def test_intervals_follow_the_row(kind, target):
    random = np.random.default_rng(0)
    X = random.normal(size=(26_000, 4))
    y = X[:, 0] + random.normal(size=len(X)) * np.where(X[:, 1] > 0, 2, 0.3)
    if target == "claims":
        y = (random.random(len(X)) < 0.15 + 0.3 * (X[:, 1] > 0)) * random.lognormal(X[:, 0] / 2)
    model = kind(random_state=0).fit(X[:6000], y[:6000])
    new, truth = X[6000:], y[6000:]
    low, high = model.predict_interval(new).T
    inside = (low <= truth) & (truth <= high)
    parts = [*np.array_split(np.argsort(model.predict(new)), 5), new[:, 1] > 0, new[:, 1] <= 0]
    assert 0.88 <= inside.mean() <= 0.92 and min(inside[part].mean() for part in parts) > 0.83


@pytest.mark.parametrize("kind", [*CLASSIFIERS, hb.ExtraTreesClassifier])
@pytest.mark.parametrize("classes", [2, 40])
def test_tuned_probabilities_are_never_certain(kind, classes):
    X, _ = logistic(1500, 0)
    shares = (
        kind(random_state=0)
        .fit(X[:, :2], np.argsort(np.argsort(X[:, 0])) * classes // 1500)
        .predict_proba(X[:, :2])
    )
    assert 0 < shares.min() <= shares.max() < 1 and shares.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "stops"),
    [
        ({"n_iter_no_change": 5}, True),
        ({"validation": "latest"}, True),
        ({"n_iter_no_change": None}, False),
        ({"n_iter_no_change": None, "early_stopping": True}, False),
    ],
)
def test_early_stopping_follows_its_parameters(settings, stops):
    model = hb.GradientBoostingClassifier(400, **settings, random_state=0).fit(*logistic(1000, 0))
    assert (model.n_estimators_ < 400) == stops


@pytest.mark.parametrize(
    ("weight", "draws"), [(None, 100), (5.0, 500), (1e-6, 100), (np.tile([1, 5], 500), 300)]
)
def test_a_share_of_samples_is_one_of_the_total_weight(weight, draws):
    forest = hb.RandomForestClassifier(1, max_samples=0.1, min_samples_leaf=1).fit(*logistic(1000, 0), weight)
    assert forest.model_.ensemble.stats[0]["weight"] == draws


def test_python_and_the_command_agree_on_labels(churn, cli, tmp_path, caplog):
    table = hb.read_table(churn, drop=["customer_id", "exit_reason"]).with_columns(
        pl.col("churn").replace({"yes": "bad", "no": "good"})
    )
    table.write_csv(tmp_path / "t.csv")
    cli("fit", tmp_path / "t.csv", "--target", "churn", "--model", "tree", "-o", tmp_path / "m")
    tree = hb.DecisionTreeClassifier(monotonic_cst={"tenure": 1}).fit(table.drop("churn"), table["churn"])
    assert tree.explain(table).outcome == hb.load(tmp_path / "m").explain(table).outcome == "bad"
    assert 'acts on the probability of "good"' in caplog.text
    assert '1 lets "bad" only get less likely' in caplog.text
    longer = table.with_columns(pl.col("tenure") + 12)
    assert (tree.predict_proba(longer)[:, 0] <= tree.predict_proba(table)[:, 0]).all()
    respelt = table.with_columns(pl.col("contract").str.to_lowercase() + " ")
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        assert (outcome(tree, respelt.to_pandas()) == outcome(tree, table)).all() and caplog.text == ""
        tree.predict(table.head(3).with_columns(contract=pl.lit("Weekly")))
    assert 'never saw, in 3 rows: "Weekly"' in caplog.text


def test_heavy_rows_take_part_in_tuning_a_forest():
    random = np.random.default_rng(0)
    X = random.integers(60, size=(6000, 3)) // [1, 10, 10]
    y = random.random(6000) < 0.15 + X[:, 0] / 400
    weights = np.where(y, 4.0, 1.0)
    forest = hb.RandomForestClassifier(random_state=0, oob_score=True).fit(X[:2000], y[:2000], weights[:2000])
    mean = np.average(forest.predict_proba(X[2000:])[:, 1], weights=weights[2000:])
    assert mean == pytest.approx(np.average(y[2000:], weights=weights[2000:]), abs=0.04)
    assert not np.isnan(forest.oob_decision_function_).any()
