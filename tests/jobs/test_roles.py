"""Weights, exposure and monotone constraints on the command line."""

import io
import sqlite3

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import hornbeam as hb
from hornbeam.jobs.fit import fit_source
from hornbeam.jobs.learner import Learner
from hornbeam.jobs.roles import Roles

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.ExtrapolationWarning")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, rows = np.random.default_rng(0), 2000
    age, years = random.integers(18, 80, rows), random.choice([0, 0.1, 0.5, 1, 2], rows)
    lapsed = random.random(rows) < 0.15 + age / 400 + np.sin(age / 3) / 10
    table = pl.DataFrame(
        {
            "age": age,
            "region": random.choice(["north", "south"], rows),
            "years": years,
            "claims": random.poisson(years * 12 / age),
            "state": np.where(lapsed, "lapsed", "renewed"),
            "w": np.where(lapsed, 4.0, 1.0) * (np.arange(rows) % 10 > 0),
        }
    )
    table.write_csv("t.csv")
    return table


def test_exposure_reaches_predictions_measures_and_sql(cli, table):
    fit = cli("fit", "t.csv", "--target", "claims", "--exposure", "years", "--drop", "w", "-o", "m", "--json")
    assert "years" not in fit.json["columns"] and fit.json["metrics"]["deviance"] > 0
    assert fit.json["rows"] == (table["years"] > 0).sum()
    predicted = pl.read_csv(io.StringIO(cli("predict", "m", "t.csv").out))["prediction"].to_numpy()
    years, claims = table["years"].to_numpy(), table["claims"].to_numpy()
    assert predicted == pytest.approx(hb.load("m").predict(table, exposure=1) * years)
    assert predicted.sum() == pytest.approx(claims.sum(), rel=0.005)

    measured = cli("evaluate", "m", "t.csv", "--by", "region", "--json").json
    assert measured["deviance"] == pytest.approx(
        metrics.mean_poisson_deviance(claims[years > 0], predicted[years > 0])
    )
    assert sum(each["predicted_total"] for each in measured["by"]["groups"].values()) == pytest.approx(
        predicted.sum()
    )
    assert "Poisson deviance" in cli("evaluate", "m", "t.csv").out

    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(table.columns)})")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", table.rows())
    assert [row[-1] for row in database.execute(hb.load("m").to_sql("t", "sqlite"))] == pytest.approx(
        predicted
    )
    database.close()

    table.drop("years").write_csv("bare.csv")
    assert '"years"' in cli("predict", "m", "bare.csv", status=2).err
    assert "exposure" in cli("predict", "m", "t.csv", "--interval", 0.9, status=2).err


@pytest.mark.parametrize("method", ["boosting", "forest", "tree"])
def test_weights_reach_the_model_and_its_measures(table, method):
    fit = fit_source(
        "t.csv", "state", Learner(method, {"min_samples_leaf": 40}, 0, Roles(weight="w")), positive="lapsed"
    )
    _, actual, shares, weights = fit._held_out
    assert fit.rows == 1800 and "w" not in fit.columns and 'Weighted by "w"' in str(fit)
    assert fit.weighted.auc == pytest.approx(
        metrics.roc_auc_score(actual, shares[:, 1], sample_weight=weights)
    )
    assert fit.weighted.log_loss == pytest.approx(metrics.log_loss(actual, shares, sample_weight=weights))
    assert fit.weighted.mean_probability == pytest.approx(fit.weighted.base_rate, abs=0.05)
    assert fit.weighted.base_rate > 0.5 > fit.metrics.base_rate


def test_amounts_are_measured_by_weight(table):
    fit = fit_source("t.csv", "age", Learner("boosting", {"n_estimators": 9}, 0, Roles(weight="w")))
    _, actual, predicted, weights = fit._held_out
    assert fit.metrics.mae == pytest.approx(
        metrics.mean_absolute_error(actual, predicted, sample_weight=weights)
    )
    assert fit.metrics.r2 == pytest.approx(metrics.r2_score(actual, predicted, sample_weight=weights))


def test_a_threshold_is_chosen_by_weight(cli, table):
    """Weighted probabilities break even at a half. Judged by rows alone, they would seem far too high."""
    words = ("--weight", "w", "--positive", "lapsed", "--false-negative-cost", 1, "--json")
    fit = cli("fit", "t.csv", "--target", "state", *words, "-o", "m").json
    assert fit["threshold_choice"]["threshold"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("positive", ["lapsed", "renewed"])
@pytest.mark.parametrize(("option", "sign"), [("--increasing", 1), ("--decreasing", -1)])
def test_constraints_speak_of_the_positive_class(cli, table, positive, option, sign):
    words = ("--drop", "w", "--positive", positive, option, "AGE", "--trees", 20)
    cli("fit", "t.csv", "--target", "state", *words, "-o", "m")
    model = hb.load("m")
    shares = model.predict_proba(pl.concat([table[0]] * 62).with_columns(age=np.arange(18, 80)))
    steps = sign * np.diff(shares[:, list(model.classes_).index(positive)])
    assert steps.min() >= 0 and (steps.max() > 0 or (sign > 0) != (positive == "lapsed"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--weight", "region"), "must hold numbers"),
        (("--weight", "claims"), "is the target"),
        (("--exposure", "w"), "exposure is zero"),
        (("--exposure", "years", "--model", "forest"), "log link"),
        (("--increasing", "region", "--task", "regression"), "no order"),
        (("--increasing", "age", "--decreasing", "age"), "both name"),
        (("--increasing", "aeg"), '"age"'),
        (("--loss", "gamma"), "above zero"),
    ],
)
def test_misuse_is_named(cli, table, words, complaint):
    assert complaint in cli("fit", "t.csv", "--target", "claims", *words, "-o", "m", status=2).err


def test_a_weighted_model_is_evaluated_by_its_weights_or_says_that_it_is_not(cli, table):
    fit = ["fit", "t.csv", "--weight", "w", "--model", "tree", "--only", "age"]
    cli(*fit, "--target", "state", "--positive", "lapsed", "-o", "m")
    model, weights = hb.load("m"), table["w"].to_numpy()
    truth, shares = table["state"] == "lapsed", model.predict_proba(table)[:, 0]
    expected = pytest.approx(metrics.brier_score_loss(truth, shares, sample_weight=weights))
    measured = cli("evaluate", "m", "t.csv", "--json").json
    assert measured["weighted"]["brier"] == expected and measured["rows"] == np.count_nonzero(weights)
    assert hb.evaluate(model, table, table["state"]).weighted.brier == expected
    assert hb.evaluate(model, table[["age"]], table["state"], weight=weights).weighted.brier == expected
    assert hb.evaluate(model, table.rename({"w": "v"}), weight="v").weighted.brier == expected

    bare = hb.evaluate(model, table.drop("w"))
    assert bare.weighted is None and any("each row once" in notice for notice in bare.notices)
    assert '"typo"' in cli("evaluate", "m", "t.csv", "--weight", "typo", status=2).err
    assert (
        "each row once" in cli("audit", "t.csv", "--target", "state", "--group", "region", "--model", "m").err
    )

    cli(*fit, "--target", "claims", "--task", "regression", "-o", "m")
    north = table.filter(region="north")
    error = metrics.mean_absolute_error(
        north["claims"], hb.load("m").predict(north), sample_weight=north["w"]
    )
    measured = hb.evaluate("m", "t.csv", by="region")
    assert measured.by.groups["north"].mae == pytest.approx(error) and 'weighted by "w"' in str(measured)


def test_an_audit_multiplies_by_the_exposure(cli, table):
    cli(
        "fit", "t.csv", "--target", "claims", "--exposure", "years", "--only", "age", "--trees", 20, "-o", "m"
    )
    north = table.filter(pl.col("years") > 0, region="north")
    errors = hb.load("m").predict(north, exposure=north["years"]) - north["claims"].to_numpy()
    audit = cli("audit", "t.csv", "--target", "claims", "--group", "region", "--model", "m", "--json").json
    assert audit["groups"]["north"]["mae"] == pytest.approx(np.abs(errors).mean())


def test_evaluate_gives_the_cost_of_a_model_that_was_saved_with_costs(cli, table):
    terms = ["--positive", "lapsed", "--false-negative-cost", 5, "--model", "tree"]
    cli("fit", "t.csv", "--target", "state", "--only", "age", *terms, "-o", "m")
    missed, alarms = (
        ((table["state"] == actual).to_numpy() & (hb.load("m").predict(table) != actual)).mean()
        for actual in ("lapsed", "renewed")
    )
    assert cli("evaluate", "m", "t.csv", "--json").json["cost"] == pytest.approx(5 * missed + alarms)


def test_thresholds_reuse_the_folds_that_measured_the_fit(cli, table, monkeypatch):
    fitted, fit = [], Learner.fit

    def recorded(self, problem, rows=None):
        fitted.append(None if rows is None else rows.tobytes())
        return fit(self, problem, rows)

    monkeypatch.setattr(Learner, "fit", recorded)
    cli(
        "fit",
        "t.csv",
        "--target",
        "state",
        "--drop",
        "w",
        "--model",
        "tree",
        "--false-negative-cost",
        5,
        "-o",
        "m",
    )
    assert len(fitted) == len(set(fitted)) == 6
